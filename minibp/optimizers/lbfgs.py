"""Limited-memory BFGS (Nocedal, 1980)."""

from collections import deque

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_count
from minibp.objective import Objective, Point
from minibp.optimizers.base import Search, Stalled
from minibp.optimizers.edits import EditDamping
from minibp.optimizers.line_search import find_wolfe_point


class LBFGS(Search):
    """Limited-memory BFGS, a quasi-Newton method with a strong Wolfe line search.

    Use it when a network has too many weights for `LevenbergMarquardt`. It always uses the full
    training set.

    Parameters
    ----------
    memory : int, default=10
        Number of recent correction pairs (weight change, gradient change) from which the inverse
        Hessian is approximated.
    """

    def __init__(self, memory: int = 10) -> None:
        self.memory = check_count("memory", memory)

    @override
    def start(self, w: Array) -> None:
        # Each entry is (s, y, sᵀy), for a weight change s and its gradient change y.
        self._corrections: deque[tuple[Array, Array, float]] = deque(maxlen=self.memory)
        self._edit_damping = EditDamping()

    @override
    def search(self, objective: Objective, here: Point) -> Point:
        if self._edit_damping.update(here):
            self._corrections.clear()
        direction = self._damp(self._apply_inverse_hessian(self._damp(-here.gradient)))
        derivative = float(here.gradient @ direction)
        accepted = here
        if derivative < 0:
            # Without curvature information, try a step of unit length along the gradient.
            initial_step_size = 1.0 if self._corrections else (-derivative) ** -0.5
            accepted = find_wolfe_point(objective, here, direction, initial_step_size)
        self._edit_damping.record_step(here, accepted)
        if accepted is here:
            if not self._corrections:
                raise Stalled("no step along the gradient reduces the loss")
            # The Hessian approximation is poor: restart from steepest descent.
            self._corrections.clear()
            return here

        s = accepted.w - here.w
        y = self._damp(accepted.gradient - here.gradient)
        sy = float(s @ y)
        # Only a pair with positive curvature keeps the approximation positive definite.
        if sy > np.finfo(s.dtype).tiny and y @ y > 0:
            self._corrections.append((s, y, sy))
        return accepted

    def _damp(self, vector: Array) -> Array:
        """Shrink in place the entries for the weights that a callback keeps editing."""
        if self._edit_damping.factors is not None:
            vector /= 1 + self._edit_damping.factors
        return vector

    def _apply_inverse_hessian(self, q: Array) -> Array:
        """Multiply `q` in place by the approximate inverse Hessian, by the two-loop recursion."""
        alphas = []
        for s, y, sy in reversed(self._corrections):
            alpha = float(s.dot(q)) / sy
            q -= alpha * y
            alphas.append(alpha)
        if self._corrections:
            _, y, sy = self._corrections[-1]
            q *= sy / float(y.dot(y))
        for s, y, sy in self._corrections:
            beta = float(y.dot(q)) / sy
            q += (alphas.pop() - beta) * s
        return q
