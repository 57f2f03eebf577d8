"""Tests that every optimizer must pass. To test a new optimizer, add it to OPTIMIZERS."""

import copy
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import Gain, Softsign, fit_network, make_sincos_grid

OPTIMIZERS = [
    bp.BatchGD(0.2),
    bp.SGD(0.1, batch_size=8),
    bp.Momentum(0.1),
    bp.Momentum(0.2, damped=True),
    bp.Momentum(0.05, batch_size=16, nesterov=True),
    bp.DecayingLR(bp.Momentum(0.2, 0.95)),
    bp.AdaptiveLR(bp.BatchGD(0.01)),
    bp.AdaptiveLR(bp.Momentum(0.01, damped=True)),
    bp.Adam(0.01),
    bp.Scheduled(bp.Clipped(bp.Momentum(0.1, batch_size=16), 0.5), math.erf),
    bp.Clipped(bp.AdaptiveLR(bp.BatchGD(0.01)), 0.5),
    bp.Adam(0.01, batch_size=16),
    bp.Rprop(),
    bp.ScaledConjugateGradient(),
    bp.LBFGS(),
    bp.LevenbergMarquardt(),
    bp.LevenbergMarquardt.classic(),
    bp.BayesianRegularization(),
]
FULL_BATCH_OPTIMIZERS = [optimizer for optimizer in OPTIMIZERS if optimizer.batch_size is None]
every_optimizer = pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)

UNIFORM_X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
CLASS_LABELS = np.digitize(UNIFORM_X.sum(axis=1), [-0.4, 0.4])
XOR_X = np.tile([[-1, -1], [-1, 1], [1, -1], [1, 1]], (8, 1))
SINCOS_X, SINCOS_Y = make_sincos_grid(9)


@every_optimizer
@pytest.mark.parametrize(
    ("layer_sizes", "x", "y", "loss", "tolerance"),
    [
        pytest.param((2, 1), UNIFORM_X, UNIFORM_X @ [1, -2] + 0.5, bp.MSE(), 1e-6, id="quadratic"),
        pytest.param((2, 6, 1), XOR_X, XOR_X[:, 0] != XOR_X[:, 1], bp.MSE(), 1e-3, id="xor"),
        pytest.param((2, 12, 1), SINCOS_X / 2, SINCOS_Y / 2, bp.MSE(), 0.03, id="sin + cos"),
        pytest.param((2, 6, 3), UNIFORM_X, CLASS_LABELS, bp.CrossEntropy(), 0.1, id="classifier"),
    ],
)
def test_optimizer_reaches_loss_tolerance(optimizer, layer_sizes, x, y, loss, tolerance):
    trainer = bp.Trainer(loss, optimizer, bp.LossBelow(tolerance) | bp.MaxEpochs(20_000))
    assert trainer.fit(bp.mlp(*layer_sizes, seed=0), x, y).converged


@every_optimizer
def test_optimizer_resumes_exactly_after_pickling(optimizer, data):
    uninterrupted_net = bp.mlp(2, 12, 1, seed=0)
    expected = fit_network(optimizer, uninterrupted_net, *data, 50)

    resumed_net = bp.mlp(2, 12, 1, seed=0)
    partial = fit_network(optimizer, resumed_net, *data, 30)
    resumed_net, partial = pickle.loads(pickle.dumps((resumed_net, partial)))
    resumed = fit_network(optimizer, resumed_net, *data, 50, resume=partial)

    assert_array_equal(resumed_net.weights, uninterrupted_net.weights)
    assert resumed.history["loss"] == expected.history["loss"]
    assert resumed.history["seconds"][:31] == partial.history["seconds"]
    assert (np.diff(resumed.history["seconds"]) >= 0).sum() == resumed.epochs == expected.epochs
    assert partial.epochs == 30 < resumed.epochs


@pytest.mark.parametrize("optimizer", FULL_BATCH_OPTIMIZERS, ids=repr)
@pytest.mark.parametrize("loss", [bp.MSE(), bp.SSE(half=True), bp.Huber(0.2)], ids=repr)
def test_optimizer_treats_integer_sample_weight_as_repeated_rows(optimizer, loss, data):
    x, y = data[0][:8], data[1][:8]
    counts = [0, 1, 2, 3, 1, 0, 1, 2]
    weighted_net = bp.mlp(2, 3, 1, seed=0)
    fit_network(optimizer, weighted_net, x, y, 3, loss, 0.01, sample_weight=counts)
    repeated_net = bp.mlp(2, 3, 1, seed=0)
    fit_network(optimizer, repeated_net, x.repeat(counts, axis=0), y.repeat(counts), 3, loss, 0.01)
    assert_allclose(weighted_net.weights, repeated_net.weights, rtol=1e-8, atol=1e-8)


@every_optimizer
def test_optimizer_trains_custom_float32_layers_and_is_not_modified(optimizer, data):
    net = bp.Network(bp.Dense(2, 3), Softsign(), Gain(), bp.Dense(3, 1), seed=0, dtype=np.float32)
    pickled_optimizer = pickle.dumps(optimizer)
    dtypes = set()

    def record_dtypes(state):
        copy.deepcopy(state)  # A callback must be able to copy the state.
        dtypes.update([state.weights.dtype, state.outputs.dtype, state.gradient.dtype])

    result = bp.Trainer(bp.MSE(), optimizer, bp.MaxEpochs(20), [record_dtypes]).fit(net, *data)
    assert result.loss < result.history["loss"][0]
    assert dtypes == {np.dtype(np.float32)}
    assert pickle.dumps(optimizer) == pickled_optimizer


CONSTANT_TARGET_CASES = ["one row", "constant targets", "zero targets"]


def make_degenerate_data(case, x, y):
    return {
        "one row": (x[:1], y[:1]),
        "constant targets": (x, np.full_like(y, 5.0)),
        "zero targets": (x, np.zeros_like(y)),
        "duplicate rows": (np.ones_like(x), y),
        "saturated": (x, y),
    }[case]


@every_optimizer
@pytest.mark.parametrize("case", CONSTANT_TARGET_CASES)
def test_optimizer_preserves_exact_initial_fit(optimizer, case, data):
    x, y = make_degenerate_data(case, *data)
    net = bp.mlp(2, 2, 1, seed=0, scale=(x, y))  # Its output scaling reproduces a constant target.
    result = fit_network(optimizer, net, x, y, 60)
    assert result.loss == result.history["loss"][0] == 0
    assert np.isfinite(net.predict(x)).all()


@every_optimizer
@pytest.mark.parametrize("case", [*CONSTANT_TARGET_CASES, "duplicate rows", "saturated"])
def test_optimizer_reduces_loss_on_degenerate_problem(optimizer, case, data):
    x, y = make_degenerate_data(case, *data)
    # Output scaling would fit a constant target before the first step.
    net = bp.mlp(2, 2, 1, seed=0, scale=None if case in CONSTANT_TARGET_CASES else (x, y))
    if case == "saturated":
        net.params[1]["W"][:] *= 1e6
    result = fit_network(optimizer, net, x, y, 60)

    # The output bias alone can reduce the MSE to the variance of y.
    initial_excess_loss = result.history["loss"][0] - np.var(y)
    assert initial_excess_loss > 0
    assert result.loss - np.var(y) < 0.5 * initial_excess_loss
    assert np.isfinite(net.predict(x)).all()
