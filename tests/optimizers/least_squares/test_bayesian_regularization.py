import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import fit_network


def test_noise_is_estimated_and_irrelevant_input_is_pruned(rng):
    x = rng.uniform(-1, 1, (300, 2))
    y, net = np.sin(3 * x[:, 0]) + rng.normal(0, 0.1, 300), bp.mlp(2, 20, 1, seed=0)
    optimizer = fit_network(bp.BayesianRegularization(), net, x, y, 300).optimizer
    assert 0.09 < optimizer.noise < 0.11
    assert 4 < optimizer.effective_weights < 20
    relevant_norm, irrelevant_norm = np.linalg.norm(net.params[0]["W"], axis=1)
    assert irrelevant_norm < 0.05 * relevant_norm
    assert bp.evaluate(net, x, np.sin(3 * x[:, 0])).rmse < 0.03


def test_noise_estimate_is_invariant_to_units(rng):
    x = rng.uniform(-1, 1, 100)
    y = np.sin(3 * x) + rng.normal(0, 0.1, 100)
    noises = []
    for scale, loss in ((1, bp.MSE()), (1e-9, bp.SSE()), (1e9, bp.SSE(half=True))):
        net = bp.mlp(1, 8, 1, seed=0, scale=(x, scale * y))
        result = fit_network(bp.BayesianRegularization(), net, x, scale * y, 40, loss)
        noises.append(result.optimizer.noise / scale)
    assert_allclose(noises, noises[0], rtol=1e-4)


def test_large_targets_are_not_treated_as_noise(rng):
    x = rng.uniform(-1, 1, 100)
    y = 1e4 * (3 + np.sin(3 * x) + rng.normal(0, 0.1, 100))
    optimizer = fit_network(
        bp.BayesianRegularization(), bp.mlp(1, 8, 1, seed=0), x, y, 200
    ).optimizer
    assert 800 < optimizer.noise < 1200


@pytest.mark.parametrize(("cycles", "trend"), [(3, 0), (6, 0), (5, 8)])
@pytest.mark.parametrize("seed", range(3))
def test_oscillations_are_not_treated_as_noise(cycles, trend, seed, rng):
    x = rng.random(250)
    y = np.cos(2 * np.pi * cycles * x) + trend * x + rng.normal(0, 0.1, 250)
    result = fit_network(
        bp.BayesianRegularization(), bp.mlp(1, 24, 1, seed=seed, scale=(x, y)), x, y, 200
    )
    assert 0.08 < result.optimizer.noise < 0.12


@pytest.mark.parametrize("loss", [bp.MSE(), bp.SSE(), bp.Huber(0.1)], ids=repr)
def test_small_sample_weights_are_relative_and_large_ones_are_counts(loss, rng):
    x, weight = rng.uniform(-1, 1, 50), rng.uniform(0.5, 1.5, 50)
    y, weight = x**2 + rng.normal(0, 0.1, 50), weight / weight.mean()

    def estimate_noise(x, y, weight):
        net, optimizer = bp.mlp(1, 3, 1, seed=0), bp.BayesianRegularization()
        return fit_network(optimizer, net, x, y, 40, loss, sample_weight=weight).optimizer.noise

    assert_allclose(estimate_noise(x, y, weight / 100), estimate_noise(x, y, weight), rtol=1e-4)
    assert_allclose(
        estimate_noise(x, y, [3] * 50), estimate_noise(x.repeat(3), y.repeat(3), None), rtol=1e-4
    )


def test_bayesian_regularization_estimates_noise_with_nonsmooth_loss(rng):
    class MeanAbsoluteError(bp.Loss):
        def value(self, y, target):
            return float(abs(y - target).mean())

        def backward(self, y, target):
            return np.sign(y - target) / y.size

        def curvature(self, y, target):
            return 1 / np.maximum(abs(y - target), 1e-6) / y.size

    x = np.linspace(-1, 1, 200)
    y = np.sin(3 * x) + rng.normal(0, 0.1, 200)
    net = bp.mlp(1, 6, 1, seed=0)
    result = fit_network(bp.BayesianRegularization(), net, x, y, 60, MeanAbsoluteError())
    assert 0.05 < result.optimizer.noise < 0.12
