import numpy as np
from numpy.testing import assert_allclose

import minibp as bp
from minibp.objective import GaussNewton
from minibp.optimizers.least_squares.geodesic import compute_geodesic_rhs


def test_geodesic_rhs_matches_hand_calculation():
    net = bp.Network(bp.Dense(1, 1, bias=False), bp.Dense(1, 1, bias=False))  # y = a b x
    objective = bp.Objective(net, bp.SSE(half=True), [1], [0])
    rhs = compute_geodesic_rhs(GaussNewton(objective.at([2, 3])), np.array([1.0, 5]))
    assert_allclose(rhs, np.array([3, 2]) * (2 * 1 * 5))
