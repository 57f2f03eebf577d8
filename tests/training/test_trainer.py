import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import Gain, fit_network
from tests.optimizers.test_every_optimizer import every_optimizer


class NanBackwardReLU(bp.Layer):
    def forward(self, params, x):
        return np.maximum(x, 0)

    def backward(self, params, x, y, dy):
        return dy * y / y  # 0 / 0 wherever x is negative.


class InfiniteGradientGain(Gain):
    def gradients(self, params, x, y, dy):
        return {"gain": np.full(3, np.inf)}


class NanBackwardLoss(bp.MSE):
    def backward(self, y, target):
        return y * np.nan


def test_fit_confirms_mini_batch_convergence_on_full_training_set(net, data):
    result = bp.Trainer(bp.MSE(), bp.SGD(0.15), bp.LossBelow(0.01)).fit(net, *data)
    assert result.loss == pytest.approx(bp.evaluate(net, *data).rmse ** 2)
    assert result.loss <= 0.01


def test_fit_applies_sample_weight_to_mini_batches():
    net = bp.Network(bp.Dense.from_weights([[0.0]]), seed=0)
    fit_network(bp.SGD(0.002), net, [1, 1], [0, 1], 2000, sample_weight=[1, 3])
    assert_allclose(net.weights, 0.75, atol=0.01)


def test_fit_shuffles_with_network_seed(data):
    def compute_final_loss(seed):
        net = bp.Network(bp.Dense.from_weights([[1], [1]]), seed=seed)
        return fit_network(bp.SGD(0.1), net, *data).loss

    assert compute_final_loss(1) == compute_final_loss(1) != compute_final_loss(2)


@pytest.mark.parametrize("optimizer", [bp.LBFGS(), bp.LevenbergMarquardt(), bp.BatchGD(0.01)])
def test_weight_decay_matches_ridge_regression_and_is_excluded_from_loss(optimizer, data):
    x, y = data
    net = bp.mlp(2, 1, seed=0)
    result = fit_network(optimizer, net, x, y, 300, bp.SSE(half=True), weight_decay=5)
    design = np.c_[x, np.ones(40)]
    ridge_weights = np.linalg.solve(design.T @ design + 5 * np.eye(3), design.T @ y)
    assert_allclose(net.weights, ridge_weights, atol=1e-7)
    assert_allclose(result.loss, np.sum((design @ ridge_weights - y) ** 2) / 2)


@every_optimizer
@pytest.mark.parametrize(
    ("layer", "loss", "error_source"),
    [
        (NanBackwardReLU(), bp.MSE(), "NanBackwardReLU.backward"),
        (InfiniteGradientGain(), bp.MSE(), "InfiniteGradientGain.gradients"),
        (bp.Tanh(), NanBackwardLoss(), "NanBackwardLoss.backward"),
    ],
)
def test_fit_reports_source_of_non_finite_gradient(optimizer, layer, loss, error_source, data):
    net = bp.mlp(2, 3, 1, activation=layer, seed=0)
    initial_weights = net.weights.copy()
    with pytest.raises(bp.DivergenceError, match=error_source):
        fit_network(optimizer, net, *data, loss=loss)
    assert_array_equal(net.weights, initial_weights)


def test_keyboard_interrupt_leaves_weights_of_last_completed_epoch(net, data):
    class InterruptedSGD(bp.SGD):
        def start(self, w):
            self.step_count = 0

        def direction(self, grad):
            self.step_count += 1
            if self.step_count == 100:  # Halfway through epoch 3, at 40 steps per epoch.
                raise KeyboardInterrupt
            return -grad

    expected_net = net.copy()
    fit_network(bp.SGD(0.1), expected_net, *data, 2)
    with pytest.raises(KeyboardInterrupt):
        fit_network(InterruptedSGD(0.1), net, *data, 9)
    assert_array_equal(net.weights, expected_net.weights)


@pytest.mark.parametrize("failing_epoch", [0, 2])
def test_callback_exception_propagates_and_leaves_current_weights(failing_epoch, net, data):
    def raise_at_epoch(state):
        if state.epoch == failing_epoch:
            raise ZeroDivisionError

    expected_net = net.copy()
    fit_network(bp.Adam(), expected_net, *data, failing_epoch)
    with pytest.raises(ZeroDivisionError):
        bp.Trainer(bp.MSE(), bp.Adam(), callbacks=[bp.Progress(), raise_at_epoch]).fit(net, *data)
    assert_array_equal(net.weights, expected_net.weights)
