"""Scaled conjugate gradient (Møller, 1993)."""

import math

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.objective import Objective, Point
from minibp.optimizers.base import Search, Stalled

_INITIAL_DAMPING = 5e-7
_MIN_FINITE_DIFFERENCE_STEP = 5e-5


class ScaledConjugateGradient(Search):
    """Conjugate gradient method without a line search. MATLAB calls it ``trainscg``.

    The step size comes from the curvature along the search direction, estimated with one extra
    gradient evaluation. A damping term λ is added to that curvature, and adapts to how well the
    quadratic model predicted the previous step. It always uses the full training set.
    """

    @override
    def start(self, w: Array) -> None:
        self.damping = _INITIAL_DAMPING
        self._accepted_step_count = 0
        # None restarts the method from the negative gradient.
        self._direction: Array | None = None
        # pᵀHp / ‖p‖² along the search direction p. It is reused after a rejected step.
        self._curvature: float | None = None

    @override
    def search(self, objective: Objective, here: Point) -> Point:
        w = here.w
        value = here.value
        gradient = here.gradient
        machine_epsilon = float(np.finfo(w.dtype).eps)
        p = -gradient if self._direction is None else self._direction
        descent_rate = -float(gradient @ p)
        squared_norm = float(p @ p)
        if squared_norm == 0:
            raise Stalled("the gradient is zero")

        # Estimate the curvature by a finite difference of gradients, and damp it to be positive.
        if self._curvature is None:
            distance = max(_MIN_FINITE_DIFFERENCE_STEP, math.sqrt(machine_epsilon))
            sigma = distance / math.sqrt(squared_norm)
            gradient_change = objective.gradient(w + sigma * p) - gradient
            self._curvature = float(p @ gradient_change) / sigma / squared_norm
        if self._curvature + self.damping <= 0:
            self.damping = -2 * self._curvature
        damped_curvature = self._curvature + self.damping

        # Minimize the quadratic model along p. Each `not` below makes NaN count as a failure.
        step_size = descent_rate / (damped_curvature * squared_norm) if damped_curvature else 0.0
        predicted_reduction = step_size * descent_rate / 2
        if not predicted_reduction > machine_epsilon * abs(value) / 4:
            if self._direction is None:
                raise Stalled("no step along the gradient reduces the loss")
            self._direction = None
            self._curvature = None
            return here
        trial = objective.at(w + step_size * p)

        # Adapt the damping to the ratio of actual to predicted reduction.
        reduction_ratio = (value - trial.value) / predicted_reduction
        if reduction_ratio >= 0.75:
            self.damping /= 4
        elif not reduction_ratio >= 0.25:
            growth = 1 - reduction_ratio if math.isfinite(reduction_ratio) else 4
            self.damping += damped_curvature * growth
        if not reduction_ratio >= 0:
            return here

        # Choose the next conjugate direction, with a restart every n_weights steps.
        self._accepted_step_count += 1
        beta = float(trial.gradient @ (trial.gradient - gradient)) / descent_rate
        is_restart = self._accepted_step_count % w.size == 0
        self._direction = None if is_restart else beta * p - trial.gradient
        self._curvature = None
        return trial
