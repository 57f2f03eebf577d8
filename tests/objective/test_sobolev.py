import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import Softsign, compute_central_differences, fit_network, random_networks
from tests.optimizers.test_every_optimizer import every_optimizer

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (12, 3)) * [1, 2, 0.5]
Y = RNG.normal(size=(12, 2))
SLOPES = RNG.normal(size=(12, 2, 3))
WEIGHT = RNG.integers(1, 4, 12)
SLOPES[RNG.random(SLOPES.shape) < 0.3] = np.nan


def compute_values_and_slopes(x):
    a, b = x.T
    return np.sin(2 * a) * b, np.c_[2 * np.cos(2 * a) * b, np.sin(2 * a)]


def compute_residuals(net, w):
    """The compute_residuals that count, with the slopes taken by back-propagation."""
    net = net.copy()
    net.weights = w
    slope_residuals = np.nan_to_num(net.input_jacobian(X) - SLOPES) * np.ptp(X, axis=0) / 2
    return np.c_[net.predict(X) - Y, slope_residuals.reshape(12, -1)]


@given(random_networks)
def test_loss_scales_known_slopes_by_input_range(net):
    objective = bp.Objective(net, bp.SSE(), X, Y, slopes=SLOPES)
    assert_allclose(
        objective.loss(net.weights), np.sum(compute_residuals(net, net.weights) ** 2), 1e-5
    )


@pytest.mark.parametrize("is_chunked", [False, True])
def test_gradient_and_gauss_newton_match_finite_differences(is_chunked, monkeypatch):
    net = bp.mlp(3, 4, 2, seed=0, scale=(X, Y))
    if is_chunked:
        net.chunk_row_count = 35
        monkeypatch.setattr("minibp.objective.jacobian._MAX_BLOCK_ELEMENTS", 1000)
    objective, w = bp.Objective(net, bp.MSE(), X, Y, WEIGHT, slopes=SLOPES), net.weights
    root = np.sqrt(2 * WEIGHT / WEIGHT.sum() / 2)[:, None]
    J = compute_central_differences(lambda w: (root * compute_residuals(net, w)).ravel(), w)
    assert_allclose(
        objective.gradient(w), J.T @ (root * compute_residuals(net, w)).ravel(), atol=1e-6
    )
    assert_allclose(objective.gauss_newton(w), J.T @ J, atol=1e-5)
    batch_losses = [
        objective.get_batch_fraction(batch) * batch.loss(w) for batch in objective.batches(5, RNG)
    ]
    assert_allclose(sum(batch_losses), objective.loss(w))


@every_optimizer
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_optimizer_fits_slopes_through_custom_layer(optimizer, dtype, data):
    x, (y, slopes) = data[0], compute_values_and_slopes(data[0])
    net = bp.mlp(2, 8, 1, activation=Softsign(), seed=0, dtype=dtype)
    initial_error = np.std(net.input_jacobian(x)[:, 0] - slopes)
    fit_network(optimizer, net, x, y, 200, slopes=slopes)
    assert np.std(net.input_jacobian(x)[:, 0] - slopes) < 0.7 * initial_error


def test_fit_is_invariant_to_input_scale_and_offset(data):
    x, (y, slopes), weights = data[0], compute_values_and_slopes(data[0]), []
    for scale, offset in (([1, 1], 0), ([1000, 1], 0), ([1, 1], 1e7)):
        net = bp.mlp(2, 6, 1, seed=0, scale=(x * scale + offset, y))
        fit_network(bp.LevenbergMarquardt(), net, x * scale + offset, y, 8, slopes=slopes / scale)
        weights.append(net.weights)
    assert_allclose(weights[1:], [weights[0]] * 2, atol=1e-5)


@pytest.mark.parametrize("optimizer", [bp.Adam(0.1, 8), bp.BayesianRegularization()], ids=repr)
def test_all_nan_slopes_equal_no_slopes(optimizer, data):
    nets = [bp.mlp(2, 4, 1, seed=0) for _ in range(2)]
    loss = bp.Huber(0.3)
    fit_network(optimizer, nets[0], *data, 8, loss)
    fit_network(optimizer, nets[1], *data, 8, loss, slopes=np.full((40, 2), np.nan))
    assert_allclose(nets[0].weights, nets[1].weights, atol=1e-7)


def test_validation_loss_includes_slopes_only_if_given():
    net = bp.mlp(3, 4, 2, seed=0)
    residuals = compute_residuals(net, net.weights)
    for validation_slopes, expected in (((), residuals[:1, :2]), ((SLOPES[:1],), residuals[:1])):
        result = fit_network(
            bp.Adam(),
            net,
            X,
            Y,
            0,
            bp.SSE(),
            slopes=SLOPES,
            validation=(X[:1], Y[:1], *validation_slopes),
        )
        assert_allclose(result.history["validation_loss"], np.sum(expected**2))


def test_slope_columns_are_matched_by_name_or_rejected(data):
    x, (y, slopes) = pd.DataFrame(data[0], columns=["a", "b"]), compute_values_and_slopes(data[0])
    net, named_slopes = bp.mlp(2, 3, 1, scale=(x, y)), pd.DataFrame(slopes, columns=["a", "b"])
    losses = [
        bp.Objective(net, bp.MSE(), frame, y, slopes=frame_slopes).loss(net.weights)
        for frame, frame_slopes in ((x, slopes), (x[["b", "a"]], named_slopes[["b", "a"]]))
    ]
    assert losses[0] == losses[1]
    with pytest.raises(ValueError, match="another order"):
        bp.Objective(net, bp.MSE(), x[["b", "a"]], y, slopes=slopes)


class RelativeError(bp.MSE):
    def value(self, y, target):
        return float(np.mean((y / target - 1) ** 2))


@pytest.mark.parametrize(
    ("loss", "slopes", "message"),
    [
        (bp.MSE(), SLOPES.transpose(0, 2, 1), r"must be \(12, 2, 3\)"),
        (bp.MSE(), SLOPES[:, 0], "shape"),
        (bp.MSE(), SLOPES + np.inf, "infinite at row 0"),
        (bp.MSE(), "steep", "numbers"),
        (bp.CrossEntropy(), SLOPES, "CrossEntropy cannot be used with slopes"),
        (RelativeError(), SLOPES, "RelativeError cannot be used with slopes"),
    ],
)
def test_invalid_slopes_are_rejected(loss, slopes, message):
    with pytest.raises(ValueError, match=message):
        fit_network(bp.Adam(), bp.mlp(3, 2), X, np.eye(2)[WEIGHT % 2], loss=loss, slopes=slopes)


def test_slopes_are_accurate_over_six_decades():
    net, x = bp.Network(bp.Log(), bp.Dense.from_weights([[1.0]])), np.logspace(0, 6, 12)
    loss = bp.Objective(net, bp.MSE(), x, np.log(x), slopes=1 / x).loss(net.weights)
    assert loss < 1e-8 * np.mean((5e5 / x) ** 2)


def test_kink_at_sample_keeps_gradient_bounded():
    net = bp.Network(bp.Dense.from_weights([[1.0]], [1e-6]), bp.ReLU())
    objective = bp.Objective(net, bp.MSE(), [-1, 0, 1], [0, 0, 1], slopes=[0, 0, 1])
    assert abs(objective.gradient(net.weights)).max() < 1


def test_smooth_peak_is_not_treated_as_kink():
    x, dense = np.array([0.0, 0.4, 0.5, 1.0]), bp.Dense.from_weights
    net = bp.Network(dense([[8.0, -8.0]], [-3.0, 5.0]), bp.Tanh(), dense([[1.0], [1.0]]))
    objective = bp.Objective(net, bp.MSE(), x, [0, 1, 1, 0], slopes=[0, 5, 1, 0])
    w, steps = net.weights, 1e-4 * np.eye(6)
    expected = [(objective.value(w + h) - objective.value(w - h)) / 2e-4 for h in steps]
    assert_allclose(objective.gradient(w), expected, atol=1e-5)
