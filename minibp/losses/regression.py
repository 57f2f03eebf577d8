"""Regression losses: each value beside its hand-written derivatives."""

import copy
from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_number
from minibp.losses.base import Loss, compute_residuals


@dataclass(frozen=True)
class SSE(Loss):
    """Sum of squared errors, Σe², with e = y - target.

    Parameters
    ----------
    half : bool, default=False
        If True, the loss is ½Σe², as in most textbooks.
    """

    half: bool = False

    mean = False
    squared = True

    @override
    def value(self, y: Array, target: Array) -> float:
        return _sum_squares(compute_residuals(y, target)) * (0.5 if self.half else 1.0)

    @override
    def backward(self, y: Array, target: Array) -> Array:
        if self.half:
            return compute_residuals(y, target)
        return 2 * compute_residuals(y, target)

    @override
    def curvature(self, y: Array, target: Array) -> Array:
        return np.full_like(y, 1.0 if self.half else 2.0)

    @override
    def row_values(self, y: Array, target: Array) -> Array:
        factor = 0.5 if self.half else 1.0
        losses: Array = (compute_residuals(y, target) ** 2).sum(axis=1) * factor
        return losses


@dataclass(frozen=True)
class MSE(Loss):
    """Mean squared error, Σe² / N, with e = y - target and N = n_samples * n_outputs."""

    mean = True
    squared = True

    @override
    def value(self, y: Array, target: Array) -> float:
        return _sum_squares(compute_residuals(y, target)) / y.size

    @override
    def backward(self, y: Array, target: Array) -> Array:
        return compute_residuals(y, target) * (2 / y.size)

    @override
    def curvature(self, y: Array, target: Array) -> Array:
        return np.full(y.shape, 2 / y.size)

    @override
    def row_values(self, y: Array, target: Array) -> Array:
        losses: Array = (compute_residuals(y, target) ** 2).mean(axis=1)
        return losses


@dataclass(frozen=True)
class Huber(Loss):
    """Huber loss: the mean of ½e² where |e| ≤ delta, and of delta (|e| - ½ delta) elsewhere.

    It is less sensitive to outliers than `MSE`.

    Parameters
    ----------
    delta : float, default=1.0
        The absolute error at which the loss changes from quadratic to linear, in the units of the
        target. Must be positive.
    """

    delta: float = 1.0

    mean = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", check_number("delta", self.delta))

    @override
    def value(self, y: Array, target: Array) -> float:
        # Not self.row_values: in a subclass that overrides value, that would call value again.
        return float(Huber.row_values(self, y, target).mean())

    @override
    def row_values(self, y: Array, target: Array) -> Array:
        absolute_errors = abs(compute_residuals(y, target))
        clipped_errors = np.minimum(absolute_errors, self.delta)
        losses: Array = (clipped_errors * (absolute_errors - clipped_errors / 2)).mean(axis=1)
        return losses

    @override
    def backward(self, y: Array, target: Array) -> Array:
        dy: Array = compute_residuals(y, target).clip(-self.delta, self.delta) / y.size
        return dy

    @override
    def curvature(self, y: Array, target: Array) -> Array:
        # Beyond delta the true curvature is 0, which gives no step length. Use delta / |e|, the
        # curvature of the tangent quadratic upper bound (iteratively reweighted least squares).
        return self.delta / np.maximum(abs(compute_residuals(y, target)), self.delta) / y.size

    @override
    def with_target_scale(self, scale: Array) -> Loss:
        scaled_loss = copy.copy(self)
        # One delta per output, which the methods above broadcast.
        object.__setattr__(scaled_loss, "delta", self.delta / scale)
        return scaled_loss


def _sum_squares(residuals: Array) -> float:
    """Return ``(residuals ** 2).sum()``, as a dot product in memory order."""
    vector = residuals.ravel("K")
    return float(vector.dot(vector))
