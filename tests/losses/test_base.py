import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import compute_central_differences, fit_network

OUTPUTS = np.array([[1.0, 2], [0, -3]])


@pytest.mark.parametrize(
    "loss", [bp.SSE(), bp.SSE(half=True), bp.MSE(), bp.Huber(9), bp.CrossEntropy()], ids=repr
)
def test_loss_derivatives_match_central_differences(loss):
    target = np.eye(2)

    def compute_loss(flat_outputs):
        return loss.value(flat_outputs.reshape(2, 2), target)

    def compute_first_sample_gradient(flat_outputs):
        return loss.backward(flat_outputs.reshape(2, 2), target)[0]

    expected_gradient = compute_central_differences(compute_loss, OUTPUTS.ravel())
    assert_allclose(loss.backward(OUTPUTS, target).ravel(), expected_gradient, atol=1e-8)

    jacobian = compute_central_differences(compute_first_sample_gradient, OUTPUTS.ravel())
    expected_hessian = jacobian[:, :2]  # With respect to the first sample's outputs.
    curvature = loss.curvature(OUTPUTS, target)[0]
    hessian = curvature if curvature.ndim == 2 else np.diag(curvature)
    assert_allclose(hessian, expected_hessian, atol=1e-8)


def test_loss_does_not_broadcast_1d_target():
    target = np.array([1.0, 2])
    assert bp.SSE().value(np.array([[1.0], [2]]), target) == 0
    with pytest.raises(ValueError, match="shape"):
        bp.SSE().value(OUTPUTS, target)


@pytest.mark.parametrize(
    ("reduction", "built_in_loss"), [(np.sum, bp.SSE()), (np.mean, bp.MSE())], ids=["sum", "mean"]
)
def test_minimal_custom_loss_supports_chunks_and_sample_weights(reduction, built_in_loss, rng):
    class CustomLoss(bp.Loss):
        def value(self, y, target):
            return reduction((y - target) ** 2)

        def backward(self, y, target):
            return built_in_loss.backward(y, target)

    net = bp.mlp(1, 200, 1, seed=0)
    x, y, sample_weight = rng.random((3, 1200))
    objective = bp.Objective(net, CustomLoss(), x, y, sample_weight)
    reference = bp.Objective(net, built_in_loss, x, y, sample_weight)
    assert_allclose(objective.value(net.weights), reference.value(net.weights))
    assert_allclose(objective.gradient(net.weights), reference.gradient(net.weights))
    with pytest.raises(TypeError, match="no curvature"):
        fit_network(bp.LevenbergMarquardt(), net, x, y, loss=CustomLoss())
