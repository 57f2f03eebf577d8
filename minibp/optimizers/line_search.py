"""A line search for the strong Wolfe conditions (Nocedal and Wright, 2006, chapter 3)."""

import math
from typing import NamedTuple

from minibp.data import Array
from minibp.objective import Objective, Point

_MAX_TRIALS = 25
_SUFFICIENT_DECREASE_FACTOR = 1e-4  # c₁ of the Armijo condition.
_CURVATURE_FACTOR = 0.9  # c₂ of the curvature condition.
_EXPANSION_FACTOR = 4  # The step size grows by this until a minimum is bracketed.


class _Trial(NamedTuple):
    """The objective's value and directional derivative at one step size."""

    step_size: float
    value: float
    derivative: float


def find_wolfe_point(
    objective: Objective, current: Point, direction: Array, step_size: float
) -> Point:
    """Search along `direction` for a point that satisfies the strong Wolfe conditions.

    The first trial is at `step_size`. If no trial satisfies both conditions, return the lowest
    one with sufficient decrease, or `current` itself if there is none.
    """
    origin = _Trial(0.0, current.value, float(current.gradient @ direction))
    best_point = current
    # `low` is the best trial so far. Once `high` is set, the two bracket an acceptable step size.
    low = origin
    high = None
    for _ in range(_MAX_TRIALS):
        point = objective.at(current.w + step_size * direction)
        try:
            derivative = float(point.gradient @ direction)
        except FloatingPointError:
            if point.value < origin.value:
                raise
            derivative = math.nan  # The gradient overflowed far beyond the minimum.
        trial = _Trial(step_size, point.value, derivative)

        armijo_bound = origin.value + _SUFFICIENT_DECREASE_FACTOR * step_size * origin.derivative
        is_improvement = trial.value <= armijo_bound and trial.value < low.value
        if not is_improvement:
            high = trial
        elif abs(derivative) <= -_CURVATURE_FACTOR * origin.derivative:
            return point
        else:
            if derivative * (step_size - low.step_size) >= 0:  # The trial passed a minimum.
                high = low
            low = trial
            best_point = point

        step_size = _EXPANSION_FACTOR * step_size if high is None else _interpolate_cubic(low, high)
        if step_size == low.step_size:
            break
    return best_point


def _interpolate_cubic(low: _Trial, high: _Trial) -> float:
    """Return the step size that minimizes the cubic through both values and derivatives."""
    width = high.step_size - low.step_size
    try:
        d1 = low.derivative + high.derivative - 3 * (high.value - low.value) / width
        d2 = math.copysign(math.sqrt(d1 * d1 - low.derivative * high.derivative), width)
        fraction = 1 - (high.derivative + d2 - d1) / (high.derivative - low.derivative + 2 * d2)
    except ValueError, ZeroDivisionError:  # The cubic has no minimum: bisect.
        fraction = 0.5
    # Stay off both ends, so that the bracket shrinks. After an overflow, stay close to `low`.
    fraction = min(max(fraction, 0.02), 0.9) if math.isfinite(fraction) else 0.1
    return low.step_size + width * fraction
