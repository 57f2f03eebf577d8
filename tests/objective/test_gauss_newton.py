import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from minibp.objective import GaussNewton


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_float32_matrix_keeps_gradient_exact_at_any_scale(scale, rng):
    net = bp.Network(bp.mlp(4, 12, 1, seed=0), bp.Rescale(0, [scale], 0))
    objective = bp.Objective(
        net, bp.MSE(), rng.normal(size=(3000, 4)), scale * rng.normal(size=3000)
    )
    with np.errstate(all="ignore"):
        model = GaussNewton(objective.at(net.weights), use_float32=True)
    assert_allclose(model.gradient, objective.gradient(net.weights), rtol=1e-10)
    assert_allclose(
        model.matrix / scale**2, objective.gauss_newton(net.weights) / scale**2, atol=1e-5
    )
