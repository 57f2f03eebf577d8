import numpy as np
from numpy.testing import assert_allclose

import minibp as bp
from minibp.objective import GaussNewton
from minibp.optimizers.least_squares.damped_system import build_damped_solver
from tests.helpers import fit_network


def test_woodbury_step_matches_full_system(rng):
    net = bp.mlp(3, 12, 2, seed=0)
    objective = bp.Objective(net, bp.MSE(), rng.normal(size=(9, 3)), rng.normal(size=(9, 2)))
    model, damping = GaussNewton(objective.at(net.weights)), rng.uniform(1e-6, 1e-3, 74)
    assert model.weighted_jacobian.shape == (74, 18)
    system = objective.gauss_newton(net.weights) + np.diag(damping)
    expected = np.linalg.solve(system, objective.gradient(net.weights))
    assert_allclose(build_damped_solver(model, damping)(model.gradient), expected, atol=1e-8)


def test_underdetermined_fit_reaches_machine_precision(rng):
    x, y = rng.uniform(-1, 1, (20, 3)), rng.normal(size=20)
    assert fit_network(bp.LevenbergMarquardt(), bp.mlp(3, 40, 1, seed=0), x, y, 100).loss < 1e-28
