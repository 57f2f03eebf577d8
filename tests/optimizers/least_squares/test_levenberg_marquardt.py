import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests import datasets
from tests.helpers import fit_network, make_sincos_grid
from tests.optimizers.quadratic import assert_first_steps


class Exponential(bp.Layer):
    def forward(self, params, x):
        return np.exp(x)

    def backward(self, params, x, y, dy):
        return dy * y


def make_nist_network(name, b):
    dense = bp.Dense.from_weights
    if name == "MGH17":
        return bp.Network(dense([-b[3:]]), Exponential(), dense(b[1:3, None], b[:1]))
    if name == "Lanczos3":
        return bp.Network(dense([-b[1::2]]), Exponential(), dense(b[::2, None]))
    return bp.Network(dense([b[2:]], -b[1:2]), bp.Sigmoid(), dense([b[:1]]))


@pytest.mark.skipif(datasets.DATA_DIRECTORY is None, reason=datasets.SKIP_REASON)
@pytest.mark.parametrize("name", ["MGH17", "Lanczos3", "Rat42"])
@pytest.mark.parametrize("start", [0, 1])
def test_nist_certified_residuals_are_reached_to_six_digits(name, start):
    x, y, starts, certified = datasets.load_nist(name)
    result = bp.Trainer(bp.SSE(), bp.LevenbergMarquardt()).fit(
        make_nist_network(name, starts[start]), x, y
    )
    assert_allclose(result.loss, certified, rtol=1e-6)
    assert result.converged


def test_epoch_count_is_invariant_to_units_and_loss():
    epochs = []
    for scale in (1e-6, 1, 1e6):
        x, y = (scale * array for array in make_sincos_grid(19))
        for loss, count in ((bp.MSE(), 1), (bp.SSE(), 361)):
            stop = bp.LossBelow(1e-7 * scale**2 * count)
            net = bp.mlp(2, 20, 1, seed=0, scale=(x, y))
            epochs.append(bp.Trainer(loss, bp.LevenbergMarquardt(), stop).fit(net, x, y).epochs)
    assert np.ptp(epochs) <= 1
    assert max(epochs) < 50


def test_constant_and_duplicate_columns_converge(data, rng):
    x, y = np.c_[data[0], data[0][:, 0], np.full(40, 3)], data[1] + rng.normal(0, 0.1, 40)
    net = bp.mlp(4, 2, 1, seed=0, scale=(x, y))
    result = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt()).fit(net, x, y)
    assert result.converged
    assert "stalled" in result.reason


@pytest.mark.parametrize("activation", [bp.Tanh(), bp.ReLU()])
def test_deep_network_interpolates_few_samples(activation, rng):
    net = bp.mlp(3, 10, 10, 10, 2, activation=activation, seed=0)
    x, y = rng.normal(size=(8, 3)), rng.normal(size=(8, 2))
    assert fit_network(bp.LevenbergMarquardt(), net, x, y, 100).loss < 1e-20


def test_system_beyond_memory_limit_is_rejected():
    with pytest.raises(ValueError, match=r"200,001 x 200,001 .* GB.*LBFGS"):
        fit_network(bp.LevenbergMarquardt(), bp.mlp(200_000, 1), np.ones((1, 200_000)), [1])


def test_subclass_step_override_is_used(data):
    class FixedFirstWeight(bp.LevenbergMarquardt):
        def step(self, objective, w):
            w = super().step(objective, w)
            w[0] = 0.25
            return w

    net = bp.mlp(2, 3, 1, seed=0)
    fit_network(FixedFirstWeight(), net, *data)
    assert net.weights[0] == 0.25


@pytest.mark.parametrize(
    ("optimizer", "expected_weights"),
    [
        (bp.LevenbergMarquardt.classic(), [1e-3 / 1.001, 1e-3 / 1.001 * 1e-4 / 1.0001]),
        # A damped step, followed by a damped solve for the output layer.
        (bp.LevenbergMarquardt(), [(0.1 / 1.1) ** 2]),
    ],
    ids=repr,
)
def test_levenberg_marquardt_first_steps_match_formula(optimizer, expected_weights):
    assert_first_steps(optimizer, expected_weights)
