import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import Gain, Softsign


@pytest.mark.parametrize("layer", [Softsign(), Gain()], ids=repr)
def test_custom_layer_derivatives_match_central_differences(layer, rng):
    assert bp.check_layer(layer, rng.normal(size=(6, 3))) < 1e-6


def test_layer_subclass_does_not_inherit_fast_paths(data):
    class DoubledDense(bp.Dense):
        def forward(self, params, x):
            return 2 * super().forward(params, x)

        def backward(self, params, x, y, dy):
            return 2 * super().backward(params, x, y, dy)

        def gradients(self, params, x, y, dy):
            return super().gradients(params, x, y, 2 * dy)

    x, y = data
    net = bp.Network(DoubledDense(2, 1), seed=0)
    design_matrix = np.c_[x, np.ones(40)]
    gauss_newton = bp.Objective(net, bp.SSE(half=True), x, y).gauss_newton(net.weights)
    assert_allclose(gauss_newton, 4 * design_matrix.T @ design_matrix)
    assert bp.check_layer(DoubledDense(2, 1), x) < 1e-6
