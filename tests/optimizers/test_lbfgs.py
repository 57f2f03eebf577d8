import numpy as np
import scipy.optimize

import minibp as bp
from tests.helpers import make_sincos_grid
from tests.optimizers.quadratic import assert_first_steps


def test_lbfgs_first_step_has_unit_length():
    assert_first_steps(bp.LBFGS(), [0])


def test_lbfgs_gradient_count_is_close_to_scipy(monkeypatch):
    x, y = make_sincos_grid(13)
    tolerance = 1e-3
    gradient_count = 0
    compute_gradient = bp.Point.compute_gradient

    def compute_and_count_gradient(point):
        nonlocal gradient_count
        gradient_count += 1
        return compute_gradient(point)

    def stop_at_tolerance(intermediate_result):
        if intermediate_result.fun <= tolerance:
            raise StopIteration

    monkeypatch.setattr(bp.Point, "compute_gradient", compute_and_count_gradient)
    ratios = []
    for seed in range(9):
        net = bp.mlp(2, 12, 1, seed=seed, scale=(x, y))
        objective = bp.Objective(net, bp.MSE(), x, y)
        scipy_result = scipy.optimize.minimize(
            objective.value,
            net.weights,
            method="L-BFGS-B",
            jac=objective.gradient,
            callback=stop_at_tolerance,
            options={"ftol": 0, "gtol": 0},
        )
        gradient_count = 0
        assert bp.Trainer(bp.MSE(), bp.LBFGS(), bp.LossBelow(tolerance)).fit(net, x, y).converged
        ratios.append(gradient_count / scipy_result.njev)
    assert 0 < np.median(ratios) <= 1.3
