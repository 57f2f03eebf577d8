"""The linear system of a Levenberg–Marquardt step."""

from collections.abc import Callable
from functools import partial

import numpy as np

from minibp.data import Array
from minibp.objective import GaussNewton
from minibp.optimizers.least_squares.cholesky import Cholesky

type Solver = Callable[[Array], Array]

_MAX_DIRECT_SOLVE_SIZE = 160  # Above this, one factorization is faster than two direct solves.


def build_damped_solver(gauss_newton: GaussNewton, damping: Array) -> Solver:
    """Return a function that solves (JᵀCJ + diag(damping)) x = rhs."""
    if gauss_newton.weighted_jacobian is not None:
        return _build_woodbury_solver(gauss_newton.weighted_jacobian, damping)
    return _build_solver(gauss_newton.matrix.copy(), damping)


def _build_woodbury_solver(Jt: Array, damping: Array) -> Solver:
    """Use Woodbury's identity to solve a system with one equation per target, not per weight."""
    scale = damping**-0.5
    scaled_Jt = Jt * scale[:, None]
    solve_small_system = _build_solver(scaled_Jt.T.dot(scaled_Jt), 1.0)

    def solve(rhs: Array) -> Array:
        scaled_rhs = scale * rhs
        correction: Array = scaled_Jt.dot(solve_small_system(scaled_rhs.dot(scaled_Jt)))
        return scale * (scaled_rhs - correction)

    return solve


def _build_solver(matrix: Array, damping: Array | float) -> Solver:
    """Add `damping` to the diagonal of `matrix` in place, and return a solver for it."""
    matrix.reshape(-1)[:: len(matrix) + 1] += damping
    if len(matrix) > _MAX_DIRECT_SOLVE_SIZE:
        return Cholesky(matrix).solve
    return partial(np.linalg.solve, matrix)
