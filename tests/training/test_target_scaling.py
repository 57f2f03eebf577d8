import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import fit_network
from tests.optimizers.test_every_optimizer import every_optimizer

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (60, 2))
Y = np.c_[np.sin(2 * X[:, 0]), X[:, 0] * X[:, 1]] + RNG.normal(0, 0.1, (60, 2))
WIDE_Y = Y * [1e3, 1e-2] + [5e3, 1]

unit_changes = st.lists(st.tuples(st.floats(-6, 6), st.floats(-100, 100)), min_size=4, max_size=4)


class LogCosh(bp.Loss):
    def value(self, y, target):
        return float((np.logaddexp(y - target, target - y) - np.log(2)).mean())

    def backward(self, y, target):
        return np.tanh(y - target) / y.size


class QuarticError(bp.Loss):
    def value(self, y, target):
        return float(np.mean((y - target) ** 4))

    def backward(self, y, target):
        return 4 * (y - target) ** 3 / y.size


class RelativeError(bp.Loss):
    def value(self, y, target):
        return float(np.mean((y / target - 1) ** 2))

    def backward(self, y, target):
        return 2 * (y / target - 1) / target / y.size


def fit_weights(optimizer, x, y, loss=None, **keywords):
    net = bp.mlp(2, 5, y.shape[1], seed=0, scale=(x, y))
    fit_network(optimizer, net, x, y, 8, loss, **keywords)
    return net.weights


@every_optimizer
@settings(max_examples=5)
@given(changes=unit_changes)
def test_fit_is_invariant_to_scale_and_shift_of_every_column(optimizer, changes):
    exponents, shifts = np.transpose(changes)
    columns = (np.c_[X, Y] + shifts) * 10**exponents
    expected = fit_weights(optimizer, X, Y)
    assert_allclose(fit_weights(optimizer, columns[:, :2], columns[:, 2:]), expected, atol=1e-6)


@pytest.mark.parametrize("loss", [bp.SSE(), QuarticError()], ids=["SSE", "QuarticError"])
def test_invariance_holds_with_weight_decay_and_sample_weights(loss):
    keywords = {"weight_decay": 0.1, "sample_weight": np.arange(60)}
    expected = fit_weights(bp.Adam(0.1, 16), X, Y, loss, **keywords)
    assert_allclose(fit_weights(bp.Adam(0.1, 16), X, WIDE_Y, loss, **keywords), expected)


def test_invariance_holds_with_slopes():
    slopes = RNG.normal(size=(60, 2, 2))
    expected = fit_weights(bp.BatchGD(0.1), X, Y, slopes=slopes)
    actual = fit_weights(bp.BatchGD(0.1), X, WIDE_Y, slopes=slopes * [[1e3], [1e-2]])
    assert_allclose(actual, expected, atol=1e-6)


def test_huber_delta_is_in_the_units_of_the_target():
    y = np.r_[np.zeros(9), 1000.0]
    x = np.zeros(10)
    net = bp.mlp(1, 1, seed=0, scale=(x, y))
    fit_network(bp.LevenbergMarquardt(), net, x, y, 100, bp.Huber(18))
    assert_allclose(net.predict([0]), 2, rtol=1e-6)  # 9 times the residual balances delta.


def test_custom_loss_keeps_its_threshold_in_the_units_of_the_target():
    y = np.r_[np.zeros(9), 1000.0]
    x = np.zeros(10)
    net = bp.mlp(1, 1, seed=0, scale=(x, y))
    fit_network(bp.LBFGS(), net, x, y, 100, LogCosh())
    assert_allclose(net.predict([0]), np.arctanh(1 / 9), rtol=1e-4)


def test_loss_that_depends_on_the_target_is_minimized_in_original_units():
    y = np.array([100.0, 200.0])
    net = bp.mlp(1, 1, seed=0, scale=([0, 0], y))
    fit_network(bp.LBFGS(), net, [0, 0], y, 50, RelativeError())
    assert_allclose(net.predict([0]), (1 / y).sum() / (1 / y**2).sum(), rtol=1e-6)


@pytest.mark.parametrize("y", [WIDE_Y, WIDE_Y[:, :1]], ids=["two_outputs", "one_output"])
@pytest.mark.parametrize("loss", [bp.MSE(), bp.Huber(50)], ids=repr)
def test_reported_values_are_in_original_units(loss, y):
    net = bp.mlp(2, 5, y.shape[1], seed=0, scale=(X, y))

    def check_state(state):
        assert_allclose(state.outputs, net.predict(X))
        assert_allclose(state.targets, y)
        assert_allclose(state.loss, loss.value(net.predict(X), y))
        assert_allclose(state.objective.loss(state.weights), state.loss)
        assert_allclose(state.validation_loss, loss.value(net.predict(X[:9]), y[:9]))

    trainer = bp.Trainer(loss, bp.Adam(0.1), bp.MaxEpochs(3), [check_state])
    result = trainer.fit(net, X, y, validation=(X[:9], y[:9]))
    assert_allclose(result.loss, loss.value(net.predict(X), y))


def test_mini_batch_loss_is_in_original_units():
    net = bp.mlp(2, 5, 2, seed=0, scale=(X, WIDE_Y))
    history = fit_network(bp.SGD(1e-12, 7), net, X, WIDE_Y, 1).history["loss"]
    assert_allclose(history[1], np.mean((net.predict(X) - WIDE_Y) ** 2))


def test_state_gradient_is_that_of_the_reported_loss_for_one_output():
    y = WIDE_Y[:, 0]
    net = bp.mlp(2, 5, 1, seed=0, scale=(X, y))
    expected = bp.Objective(net, bp.MSE(), X, y).gradient(net.weights)
    gradients = []
    callbacks = [lambda state: gradients.append(state.gradient)]
    bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(0), callbacks).fit(net, X, y)
    assert_allclose(gradients[0], expected)


def test_early_stopping_selects_the_same_epoch_in_any_units():
    best_epochs = []
    for y in (Y, WIDE_Y, Y * [1e-2, 1e3]):
        net = bp.mlp(2, 10, 2, seed=0, scale=(X, y))
        trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt.classic(), bp.EarlyStopping(5))
        best_epochs.append(trainer.fit(net, X[:30], y[:30], (X[30:], y[30:])).best_epoch)
    assert len(set(best_epochs)) == 1


def test_constant_and_reversed_outputs_are_fitted():
    y = np.c_[np.full(60, 7.0), 100 * X[:, 0]]
    net = bp.Network(bp.Dense(2, 2), bp.Rescale(0, [0, -50], [7, 0]), seed=0)
    result = fit_network(bp.LevenbergMarquardt(), net, X, y, 100)
    assert_allclose(net.predict(X), y, atol=1e-9)
    assert result.converged
