"""Geodesic acceleration: a second-order correction of the step (Transtrum and Sethna, 2012)."""

import math
from collections.abc import Iterator

from minibp.data import Array
from minibp.objective import GaussNewton

_PROBE_FRACTION = 0.3  # The second derivative is a finite difference over this much of the step.


def compute_geodesic_rhs(gauss_newton: GaussNewton, step: Array) -> Array:
    """Return JᵀC y'', where y'' is the second derivative of the outputs along `step`."""
    h = _PROBE_FRACTION
    change = (
        gauss_newton.point.with_weights(gauss_newton.point.w + h * step).predictions
        - gauss_newton.predictions
    )
    # change ≈ h J step + ½ h² y''
    return (gauss_newton.back_propagate(change) / h - gauss_newton.multiply_matrix(step)) * (2 / h)


def iterate_trial_points(
    w: Array, step: Array, acceleration: Array, metric: Array
) -> Iterator[tuple[float, Array]]:
    """Yield three decreasing step lengths t, each with w + t step + t² acceleration / 2.

    Backtracking along this curve costs one forward pass, where a new damping would cost two passes
    and two solves. Norms are weighted by `metric`.
    """
    acceleration_norm = math.sqrt(metric.dot(acceleration**2))
    step_norm = math.sqrt(metric.dot(step**2))
    if not acceleration_norm <= 4 * step_norm:
        return  # Such a step tends to lead to a worse local minimum, so it is damped instead.
    # A tighter limit is a little faster, but generalizes worse from few samples.
    max_length = 1.0 if acceleration_norm <= 2 * step_norm else 2 * step_norm / acceleration_norm
    for t in (max_length, max_length / 2, max_length / 4):
        yield t, w + t * step + t * t / 2 * acceleration
