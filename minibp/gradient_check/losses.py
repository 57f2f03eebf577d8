"""Checks of a loss: that it is a sum or a mean over the rows, then its derivatives."""

from functools import partial

import numpy as np

from minibp.data import Array, Mask
from minibp.gradient_check.finite_differences import CentralDifferences, GradientError, is_close
from minibp.losses import Loss

_CURVATURE_TOLERANCE = 1e-3  # The maximum relative error of a curvature, which only sets a step.
_ROUNDING_ERROR = 1e-14  # The relative error of `backward`.
# The three step sizes for the Hessian, since no single one suits every scale: a fraction of the
# magnitudes plus a minimum, a fraction of the residual, and a constant.
_MAGNITUDE_STEP_FRACTION = 1e-7
_MIN_STEP_SIZE = 1e-12
_RESIDUAL_STEP_FRACTION = 1e-3
_ABSOLUTE_STEP_SIZE = 1e-5


def check_loss_derivatives(loss: Loss, y: Array, target: Array, rng: np.random.Generator) -> float:
    """Return the largest relative error of `loss.backward`, or raise if any check fails."""
    name = type(loss).__name__
    # A loss may be flat where the fit is good, but not far from the target.
    distant_y = target + rng.normal(size=y.shape) * (1 + abs(target))
    for outputs in (y.copy(), distant_y):
        _check_reduction(name, loss, outputs, target)
        compute_terms = partial(_compute_value_as_matrix, loss, outputs, target)
        differences = CentralDifferences(compute_terms, outputs, rng)
        error = differences.compare(f"{name}: backward (dL/dy)", loss.backward(outputs, target))
        if differences.is_conclusive:
            if type(loss).curvature is not Loss.curvature:
                _check_curvature(name, loss, outputs, target)
            return error
    raise GradientError(
        f"{name}: every derivative is zero, so nothing was compared. Pass targets y at which the "
        "loss varies; a loss whose gradient is zero everywhere cannot be used for training."
    )


def _compute_value_as_matrix(loss: Loss, y: Array, target: Array) -> Array:
    return np.array([[loss.value(y, target)]])


def _check_reduction(name: str, loss: Loss, y: Array, target: Array) -> None:
    """Raise unless `value` is the sum or mean of per-row losses, as `mean` and `row_values` say."""
    value = loss.value(y, target)
    row_values = Loss.row_values(loss, y, target)  # The base class calls `value` on each row.
    is_sum = is_close(value, row_values.sum())
    is_mean = is_close(value, row_values.mean())
    if not (is_sum or is_mean):
        raise GradientError(
            f"{name}: value is neither the sum nor the mean of the per-row losses, so its rows "
            "interact, as in a root mean square. Mini-batches and sample weights need one term "
            "per row."
        )
    if loss.mean is not None and not (is_mean if loss.mean else is_sum):
        reduction = "sum" if is_sum else "mean"
        raise GradientError(
            f"{name} declares mean = {loss.mean}, but its value is a {reduction} over the rows. "
            f"Set mean = {not loss.mean}: mini-batches and sample weights rely on it."
        )
    if not is_close(loss.row_values(y, target), row_values):
        raise GradientError(f"{name}: row_values differs from value called on each row separately.")


def _check_curvature(name: str, loss: Loss, y: Array, target: Array) -> None:
    """Raise unless each row's curvature is the Hessian or that of a quadratic upper bound."""
    curvature = _compute_curvature_matrices(name, loss, y, target)
    dy = loss.backward(y, target)
    is_correct = np.zeros(len(y), bool)
    step_sizes = (
        _MAGNITUDE_STEP_FRACTION * (abs(y) + abs(target)) + _MIN_STEP_SIZE,
        _RESIDUAL_STEP_FRACTION * abs(y - target),
        np.full(y.shape, _ABSOLUTE_STEP_SIZE),
    )
    for h in step_sizes:
        forward_hessian = _estimate_hessian(loss, y, target, h)
        backward_hessian = _estimate_hessian(loss, y, target, -h)
        hessian = (forward_hessian + backward_hessian) / 2
        rounding_error = _ROUNDING_ERROR * abs(dy).max() / h.min(axis=1)
        # Where the second derivative is discontinuous, the value on either side passes.
        for estimate in (forward_hessian, backward_hessian, hessian):
            is_correct |= _is_row_close(
                _clip_diagonal(curvature), _clip_diagonal(estimate), rounding_error
            )
        is_correct |= _is_quadratic_upper_bound(loss, y, target, dy, curvature, hessian)
    if not is_correct.all():
        row_index = is_correct.argmin()
        j, k = np.unravel_index(abs(curvature - hessian)[row_index].argmax(), hessian.shape[1:])
        entry = row_index, j, k
        raise GradientError(
            f"{name}: curvature is wrong. At row {row_index}, for outputs {j} and {k}, it is "
            f"{curvature[entry]:.6g}, but the second derivative is {hessian[entry]:.6g}. "
            "Return the second derivative or, where it is larger, the curvature of the quadratic "
            "upper bound, backward / (y - target). Divide either by the same count as backward."
        )


def _compute_curvature_matrices(name: str, loss: Loss, y: Array, target: Array) -> Array:
    """Return `loss.curvature` with shape (n_samples, n_outputs, n_outputs)."""
    curvature: Array = np.asarray(loss.curvature(y, target))
    sample_count, output_count = y.shape
    matrix_shape = (sample_count, output_count, output_count)
    if curvature.shape not in (y.shape, matrix_shape):
        raise GradientError(
            f"{name}: curvature returned shape {curvature.shape}, but must have shape {y.shape}, "
            f"or {matrix_shape} if the outputs interact."
        )
    return curvature if curvature.ndim == 3 else curvature[:, :, None] * np.eye(output_count)


def _estimate_hessian(loss: Loss, y: Array, target: Array, h: Array) -> Array:
    """Return one-sided differences of `backward`, with shape (n_samples, n_outputs, n_outputs)."""
    dy = loss.backward(y, target)
    columns = []
    for k, unit_vector in enumerate(np.eye(y.shape[1])):
        perturbed_y = y + h * unit_vector
        columns.append((loss.backward(perturbed_y, target) - dy) / (perturbed_y - y)[:, [k]])
    return np.stack(columns, axis=2)


def _is_quadratic_upper_bound(
    loss: Loss, y: Array, target: Array, dy: Array, curvature: Array, hessian: Array
) -> Mask:
    """Return, per row, whether `curvature` is that of a quadratic upper bound tangent at `y`.

    Such a quadratic has at least the curvature of the loss. Either its minimum is at the target,
    or it is tangent again at the reflection of `y`: about the target, or about 0 for a logit.
    """
    min_diagonal = (1 - _CURVATURE_TOLERANCE) * hessian.diagonal(0, 1, 2)
    is_large_enough = (curvature.diagonal(0, 1, 2) >= min_diagonal).all(axis=1)
    residual = y - target
    reflected_y = -y if loss.takes_logits else target - residual
    secants = ((residual, dy), (y - reflected_y, dy - loss.backward(reflected_y, target)))
    is_bound = np.zeros(len(y), bool)
    for y_change, gradient_change in secants:
        matches_secant = _is_row_close(np.matvec(curvature, y_change), gradient_change, 0)
        is_bound |= is_large_enough & y_change.any(axis=1) & matches_secant
    return is_bound


def _clip_diagonal(matrices: Array) -> Array:
    """Return `matrices` with negative diagonal entries set to 0, as the optimizers treat them."""
    is_diagonal = np.eye(matrices.shape[1], dtype=bool)
    clipped: Array = np.where(is_diagonal, np.maximum(matrices, 0), matrices)
    return clipped


def _is_row_close(actual: Array, expected: Array, absolute_tolerance: Array | float) -> Mask:
    """Return, per row, whether the arrays agree within `_CURVATURE_TOLERANCE`."""
    actual = actual.reshape(len(actual), -1)
    expected = expected.reshape(len(expected), -1)
    tolerance = _CURVATURE_TOLERANCE * abs(expected).max(axis=1) + absolute_tolerance
    is_within_tolerance: Mask = abs(actual - expected).max(axis=1) <= tolerance
    is_within_tolerance &= np.isfinite(expected).all(axis=1)
    return is_within_tolerance
