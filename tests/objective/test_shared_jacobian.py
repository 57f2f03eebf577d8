import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from minibp.objective.shared_jacobian import SharedJacobian


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("loss", [bp.MSE(), bp.SSE()], ids=repr)
def test_shared_jacobian_matrix_matches_finite_differences(loss, bias, rng):
    layers = (
        bp.Dense(3, 5, bias),
        bp.Sigmoid(),
        bp.Dense(5, 4, bias),
        bp.Rescale(0, [1, 2, 3, 4], 0),
    )
    net, x, weight = bp.Network(*layers, seed=0), rng.normal(size=(40, 3)), rng.random(40)
    objective = bp.Objective(net, loss, x, rng.normal(size=(40, 4)), weight)
    assert SharedJacobian.from_point(objective.at(net.weights))
    steps = 1e-6 * np.eye(net.weights.size)
    perturbed_outputs = [
        [objective.at(net.weights + sign * step).outputs for step in steps] for sign in (1, -1)
    ]
    J = np.subtract(*perturbed_outputs) / 2e-6
    scale = 2 / (4 * weight.sum()) if loss.mean else 2
    expected = scale * np.einsum("ank,n,bnk->ab", J, weight, J)
    assert_allclose(objective.gauss_newton(net.weights), expected, atol=1e-7 * expected.max())
