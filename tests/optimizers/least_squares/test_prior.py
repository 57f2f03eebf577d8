import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import minibp as bp
from minibp.optimizers.least_squares import prior
from tests.helpers import fit_network

TEST_X = np.linspace(-0.9, 0.9, 500)


def compute_truth(x):
    return np.exp(-4 * x**2) + x / 2


def compute_worst_error(make_network, loss=None, x_scale=1, y_scale=1):
    """Return the largest test RMSE over noisy samples, in units of `y_scale`."""
    errors = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = np.r_[-1, 1, rng.uniform(-1, 1, 43)]
        y = compute_truth(x) + rng.normal(0, 0.1, len(x))
        net = make_network(seed)
        fit_network(bp.LevenbergMarquardt(), net, x * x_scale, y * y_scale, 500, loss)
        predictions = net.predict(TEST_X * x_scale)[:, 0] / y_scale
        errors.append(np.sqrt(np.mean((predictions - compute_truth(TEST_X)) ** 2)))
    return max(errors)


def make_mlp(seed):
    return bp.mlp(1, 12, 1, seed=seed)


def make_residual_network(seed):
    return bp.Network(bp.Sum(bp.Dense(1, 1), make_mlp(0).layers), seed=seed)


@pytest.mark.parametrize(
    "make_network",
    [make_mlp, make_residual_network, lambda seed: bp.Network(make_mlp(seed))],
    ids=["mlp", "sum", "nested"],
)
@pytest.mark.parametrize("loss", [bp.MSE(), bp.SSE(), bp.Huber(0.2)], ids=repr)
def test_noisy_fit_is_within_the_noise_between_samples(make_network, loss):
    assert compute_worst_error(make_network, loss) < 0.15


@pytest.mark.parametrize(("x_scale", "y_scale"), [(10, 0.1), (500, 1e4)])
def test_prior_follows_the_scale_of_unscaled_data(x_scale, y_scale):
    assert compute_worst_error(make_mlp, None, x_scale, y_scale) < 0.15


def test_noisy_fit_has_spikes_without_the_prior(monkeypatch):
    monkeypatch.setattr(prior, "_MAX_NOISE_FRACTION", 0)
    assert compute_worst_error(make_mlp) > 1


def test_linear_model_reaches_ordinary_least_squares(rng):
    x = np.vander(rng.uniform(0, 1, 30), 5)[:, :-1]
    y = x[:, -1] + rng.normal(0, 0.3, 30)
    net = bp.mlp(4, 1, seed=0)
    fit_network(bp.LevenbergMarquardt(), net, x, y, 200)
    assert_allclose(net.weights, np.linalg.lstsq(np.c_[x, np.ones(30)], y)[0], rtol=1e-5)


def test_well_determined_network_reaches_the_unpenalized_minimum(rng):
    x = rng.uniform(-1, 1, 60)
    y = np.tanh(3 * x) + rng.normal(0, 0.1, 60)
    net = bp.mlp(1, 1, 1, seed=0)
    fit_network(bp.LevenbergMarquardt(), net, x, y, 200)
    assert np.linalg.norm(bp.Objective(net, bp.MSE(), x, y).gradient(net.weights)) < 1e-8


def test_weight_decay_replaces_the_prior(rng):
    x = rng.uniform(-1, 1, 40)
    y = compute_truth(x) + rng.normal(0, 0.1, 40)
    net = make_mlp(0)
    fit_network(bp.LevenbergMarquardt(), net, x, y, 500, weight_decay=1e-3)
    objective = bp.Objective(net, bp.MSE(), x, y, weight_decay=1e-3)
    minimum = scipy.optimize.minimize(objective.value, net.weights, jac=objective.gradient).fun
    assert objective.value(net.weights) == pytest.approx(minimum, rel=1e-4)


def test_noise_free_step_function_gets_the_large_weights_that_it_needs():
    x = np.linspace(-1, 1, 40)
    assert fit_network(bp.LevenbergMarquardt(), bp.mlp(1, 3, 1, seed=0), x, x > 0, 300).loss < 1e-10


@pytest.mark.parametrize("seed", range(3))
def test_exact_oscillating_data_is_not_mistaken_for_noise(seed):
    x = np.linspace(0, 2, 250)
    net = bp.mlp(1, 28, 1, seed=seed, scale=(x, None))
    assert fit_network(bp.LevenbergMarquardt(), net, x, np.cos(28 * x), 500).loss < 1e-6


@pytest.mark.parametrize("copy_count", [1, 20])
def test_sample_weights_and_copies_do_not_weaken_the_prior(copy_count):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = np.r_[-1, 1, rng.uniform(-1, 1, 33)]
        y = compute_truth(x) + rng.normal(0, 0.1, len(x))
        x, y = np.repeat([x, y], copy_count, axis=1)
        net = make_mlp(seed)
        fit_network(bp.LevenbergMarquardt(), net, x, y, 500, sample_weight=np.full(len(x), 100))
        assert np.sqrt(np.mean((net.predict(TEST_X)[:, 0] - compute_truth(TEST_X)) ** 2)) < 0.15
