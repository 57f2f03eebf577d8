import numpy as np
import pytest

import minibp as bp
from tests.helpers import fit_network

OPTIMIZERS_THAT_DETECT_STALLS = [
    bp.LevenbergMarquardt(),
    bp.LevenbergMarquardt.classic(),
    bp.LBFGS(),
    bp.ScaledConjugateGradient(),
    bp.BayesianRegularization(),
]
SINE_TARGETS = np.sin(np.linspace(0, 9, 60))


@pytest.mark.parametrize(("x_scale", "expects_hint"), [(1, False), (1e4, True), (1e-4, True)])
def test_unconverged_run_suggests_rescale_only_for_unscaled_data(x_scale, expects_hint, net, data):
    x, y = data
    trainer = bp.Trainer(bp.MSE(), bp.Rprop(), bp.LossBelow(0) | bp.MaxEpochs(2))
    result = trainer.fit(net, x * x_scale, y)
    assert ("Rescale" in result.reason) == expects_hint


@pytest.mark.parametrize("optimizer", OPTIMIZERS_THAT_DETECT_STALLS, ids=repr)
@pytest.mark.parametrize("activation", [bp.Tanh(), bp.Sigmoid()], ids=repr)
@pytest.mark.parametrize(("x_min", "x_max"), [(1950, 2000), (1.6e9, 1.7e9), (0, 1e-9)])
def test_unscaled_inputs_are_fitted_or_diagnosed(optimizer, activation, x_min, x_max):
    x = np.linspace(x_min, x_max, 60)
    net = bp.mlp(1, 6, 1, activation=activation, seed=1)
    result = fit_network(optimizer, net, x, SINE_TARGETS, 200)
    is_fitted = result.loss < 1e-6
    is_diagnosed = not result.converged and "scale=(x, y)" in result.reason
    assert is_fitted or is_diagnosed


@pytest.mark.parametrize("stop", [bp.GradientBelow(1e-6), bp.EarlyStopping()], ids=repr)
def test_stall_criterion_at_constant_prediction_is_not_convergence(stop):
    x = np.linspace(1950, 2000, 60)
    y = SINE_TARGETS
    trainer = bp.Trainer(bp.MSE(), bp.BatchGD(0.05), stop)
    result = trainer.fit(bp.mlp(1, 6, 1, seed=1), x, y, validation=(x + 0.1, y + 0.3))
    assert not result.converged
    assert "is no better than a constant prediction" in result.reason


def test_zero_initialization_is_diagnosed_as_identical_units():
    net = bp.Network(bp.Dense(1, 4), bp.Tanh(), bp.Dense(4, 1))
    net.weights = np.zeros(13)
    result = fit_network(bp.LBFGS(), net, [-1, 0, 1], [1, 0, 1], 50)
    assert not result.converged
    assert "saturated or identical" in result.reason


@pytest.mark.parametrize("slope", [0, 0.02], ids=["constant targets", "linear targets"])
def test_global_minimum_on_unscaled_data_is_convergence(slope, rng):
    x = rng.uniform(1950, 2000, 200)
    y = 5 + slope * (x + rng.normal(0, 30, 200))
    assert fit_network(bp.LevenbergMarquardt(), bp.mlp(1, 1, seed=0), x, y, 500).converged


@pytest.mark.parametrize("y", [[3, 3, 3], [10, 11, 10]])
def test_stall_worse_than_best_constant_is_not_convergence(y):
    dead_relu_net = bp.Network(bp.Dense.from_weights([[1.0]], [-5.0]), bp.ReLU())
    result = bp.Trainer(bp.MSE(), bp.LBFGS()).fit(dead_relu_net, [-1, 0, 1], y)
    assert not result.converged
    assert "is no better than a constant prediction" in result.reason


@pytest.mark.parametrize("loss", [bp.MSE(), bp.Huber(1e6)], ids=repr)
def test_stall_with_one_unfitted_output_is_not_convergence(loss, rng):
    x = rng.uniform(-1, 1, (200, 2))
    y = x * [1000, 1]  # One linear unit can fit only the larger output.
    net = bp.mlp(2, 1, 2, activation=bp.Linear(), seed=0)
    y[:, 1] -= np.polyval(np.polyfit(x[:, 0], y[:, 1], 1), x[:, 0])
    result = bp.Trainer(loss, bp.LevenbergMarquardt()).fit(net, x, y)
    assert result.loss < 1
    assert not result.converged
    assert "Output 1 is no better than a constant prediction" in result.reason
