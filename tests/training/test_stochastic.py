from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import fit_network


@dataclass(frozen=True, eq=False)
class AddConstant(bp.Layer):
    constant: np.ndarray

    def forward(self, params, x):
        return x + self.constant

    def backward(self, params, x, y, dy):
        return dy


class GaussianNoise(bp.Linear):
    def make_training_layer(self, rng, input_shape):
        return AddConstant(rng.normal(0, 1, input_shape))


class Backtracking(bp.Optimizer):
    def step(self, objective, w):
        trial = w - objective.gradient(w)
        return trial if objective.value(trial) < objective.value(w) else w


def make_network(rate=0.3):
    return bp.Network(bp.Dense(2, 16), bp.Tanh(), bp.Dropout(rate), bp.Dense(16, 1), seed=0)


@pytest.mark.parametrize("batch_size", [None, 2000])
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("layer", [bp.Dropout(0.5), GaussianNoise()], ids=repr)
def test_input_noise_shrinks_a_linear_weight_as_in_closed_form(layer, is_nested, batch_size, rng):
    # Both layers add noise of variance 1 to inputs of ±1, so the best weight is 1 / (1 + 1).
    x = rng.choice([-1.0, 1.0], (10_000, 1))  # More rows than one chunk.
    layers = [layer, bp.Dense(1, 1, bias=False)]
    net = bp.Network(*([bp.Sum(layers)] if is_nested else layers), seed=0)
    fit_network(bp.SGD(0.1, batch_size), net, x, x, 30)
    assert_allclose(net.weights, 0.5, atol=0.02)


@pytest.mark.parametrize("batch_size", [None, 8])
def test_final_and_validation_losses_are_without_dropout(batch_size, data):
    net = make_network()
    result = fit_network(bp.Adam(0.01, batch_size), net, *data, 5, validation=data)
    expected = np.mean((net.predict(data[0])[:, 0] - data[1]) ** 2)
    assert_allclose([result.loss, result.history["validation_loss"][-1]], expected)


@pytest.mark.parametrize("batch_size", [None, 8])
def test_run_with_dropout_resumes_exactly(batch_size, data):
    optimizer = bp.Clipped(bp.Adam(0.01, batch_size), 1.0)
    uninterrupted, resumed = make_network(), make_network()
    fit_network(optimizer, uninterrupted, *data, 6)
    fit_network(optimizer, resumed, *data, 6, resume=fit_network(optimizer, resumed, *data, 2))
    assert_array_equal(resumed.weights, uninterrupted.weights)


@pytest.mark.parametrize(
    "optimizer",
    [
        bp.LevenbergMarquardt(),
        bp.BayesianRegularization(),
        bp.LBFGS(),
        bp.ScaledConjugateGradient(),
        bp.Clipped(bp.AdaptiveLR(bp.BatchGD(0.1)), 1.0),
        Backtracking(),
    ],
    ids=repr,
)
def test_optimizer_that_compares_losses_is_rejected(optimizer, data):
    net = make_network()
    with pytest.raises(ValueError, match=r"compares the loss.*Dropout\(rate=0.3\).*Adam"):
        fit_network(optimizer, net, *data)
    assert_array_equal(net.weights, make_network().weights)


def test_slopes_are_rejected_with_dropout(data):
    with pytest.raises(ValueError, match=r"slopes.*Dropout"):
        fit_network(bp.Adam(), make_network(), *data, slopes=np.zeros((40, 2)))


@pytest.mark.parametrize(
    "net",
    [make_network(0), bp.Network(bp.Frozen(make_network()[:3]), bp.Dense(16, 1), seed=0)],
    ids=["rate_0", "frozen"],
)
def test_inactive_dropout_allows_any_optimizer(net, data):
    assert fit_network(bp.LevenbergMarquardt(), net, *data, 50).loss < 1e-3


def test_error_names_the_stochastic_layer_inside_a_sum():
    net = bp.Network(bp.Sum(bp.Dense(1, 1), [bp.Dense(1, 3), bp.Dropout(0.5), bp.Dense(3, 1)]))
    with pytest.raises(ValueError, match="stochastic layer Dropout"):
        bp.Trainer(bp.MSE(), bp.LBFGS()).fit(net, [0, 1], [0, 1])
