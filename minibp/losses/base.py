"""The base class of all loss functions."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from minibp.data import Array
from minibp.fast_paths import reset_inherited_fast_paths
from minibp.layers import Layer
from minibp.text import format_count

# The relative change of a loss under a shift that counts as rounding error.
_SHIFT_TOLERANCE = 1e-9


class Loss(ABC):
    """Base class of loss functions, which measure the error of the outputs `y` against `target`.

    A subclass implements `value` and `backward`. The loss must be a sum or a mean of one term per
    sample.

    Attributes
    ----------
    mean : bool or None, default=None
        The reduction over the samples: True for a mean, False for a sum. If None, `is_mean`
        detects it numerically.
    squared : bool, default=False
        True if the loss is a multiple of the sum of squared errors, which enables least-squares
        fast paths.
    takes_logits : bool, default=False
        True if the outputs are class logits and each sample's term is a negative log-probability.
    binary : bool, default=False
        True if each logit has its own binary label (multi-label classification), and each sample's
        term is the mean over its labels.

    Notes
    -----
    In a subclass that overrides `value`, the inherited `squared` and `row_values` revert to the
    defaults, because they describe the parent's loss. Overriding `backward` or `curvature` also
    resets `squared`.
    """

    mean: ClassVar[bool | None] = None
    squared: ClassVar[bool] = False
    takes_logits: ClassVar[bool] = False
    binary: ClassVar[bool] = False

    @abstractmethod
    def value(self, y: Array, target: Array) -> float:
        """Compute the loss L.

        Parameters
        ----------
        y : ndarray of shape (n_samples, n_outputs)
            The network's outputs.
        target : ndarray of shape (n_samples, n_outputs)
            The targets.

        Returns
        -------
        float
            The loss L.
        """

    @abstractmethod
    def backward(self, y: Array, target: Array) -> Array:
        """Compute dL/dy, the gradient of the loss with respect to the outputs.

        Parameters
        ----------
        y : ndarray of shape (n_samples, n_outputs)
            The network's outputs.
        target : ndarray of shape (n_samples, n_outputs)
            The targets.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            The gradient dL/dy.
        """

    def curvature(self, y: Array, target: Array) -> Array:
        """Compute d²L/dy², the Hessian of the loss with respect to each sample's outputs.

        Only `LevenbergMarquardt` and `BayesianRegularization` need it.

        Parameters
        ----------
        y : ndarray of shape (n_samples, n_outputs)
            The network's outputs.
        target : ndarray of shape (n_samples, n_outputs)
            The targets.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs) or (n_samples, n_outputs, n_outputs)
            The diagonal of each Hessian, or the full matrix if the outputs interact.

        Raises
        ------
        TypeError
            If the subclass does not implement it.
        """
        raise TypeError(
            f"{type(self).__name__} has no curvature(y, target) method, which Levenberg-Marquardt "
            "needs. Add one, or train with LBFGS()."
        )

    def row_values(self, y: Array, target: Array) -> Array:
        """Compute the loss of each sample separately, so that sample weights can be applied.

        The default calls `value` once per sample. Override it only for speed.

        Parameters
        ----------
        y : ndarray of shape (n_samples, n_outputs)
            The network's outputs.
        target : ndarray of shape (n_samples, n_outputs)
            The targets.

        Returns
        -------
        ndarray of shape (n_samples,)
            The per-sample losses.
        """
        row_pairs = zip(y[:, None], target[:, None])
        return np.array([self.value(y_row, target_row) for y_row, target_row in row_pairs])

    def targets(self, target: Array, n_out: int) -> Array:
        """Validate the targets and convert them to one column per output.

        Parameters
        ----------
        target : ndarray of shape (n_samples,) or (n_samples, n_columns)
            The targets as passed to `fit`.
        n_out : int
            The number of network outputs.

        Returns
        -------
        ndarray of shape (n_samples, n_out)
            The targets in the form that `value` and `backward` take.

        Raises
        ------
        ValueError
            If the targets do not match `n_out` or are invalid for this loss.
        """
        target = target.reshape(len(target), -1)
        if target.shape[1] != n_out:
            raise ValueError(
                f"y has {format_count(target.shape[1], 'column')}, but the network has "
                f"{format_count(n_out, 'output')}. "
                "y needs one row per sample and one column per output."
            )
        return target

    def is_mean(self, target: Array) -> bool:
        """Return `mean`, or detect the reduction if `mean` is None.

        Duplicating every sample doubles a sum and leaves a mean unchanged.

        Parameters
        ----------
        target : ndarray of shape (n_samples, n_outputs)
            Valid targets at which to evaluate the loss.

        Returns
        -------
        bool
            True if the loss is a mean over the samples, False if it is a sum.
        """
        if self.mean is not None:
            return self.mean
        # Use several arbitrary outputs: a loss may be 0 near the target and undefined far from it.
        offset = 10 * (abs(target) + 1)
        trial_outputs = (target * 0.7 + 0.1, target + offset, target - offset)

        def compute_trial_losses(repeat_count: int) -> Array:
            losses = [
                self.value(y.repeat(repeat_count, axis=0), target.repeat(repeat_count, axis=0))
                for y in trial_outputs
            ]
            return np.array(losses)

        with np.errstate(all="ignore"):
            original_losses = compute_trial_losses(1)
            duplicated_losses = compute_trial_losses(2)
            mismatch_if_mean = np.nansum(abs(duplicated_losses - original_losses))
            mismatch_if_sum = np.nansum(abs(duplicated_losses - 2 * original_losses))
        return bool(mismatch_if_mean < mismatch_if_sum)

    def noise(self, y: Array, target: Array, weight: Array | None) -> Array | None:
        """Compute the effective residuals from which the noise level is estimated.

        Each residual counts in proportion to its gradient: in full under squared error, and only
        partly if `Huber` treats it as an outlier. Only `BayesianRegularization` needs it.

        Parameters
        ----------
        y : ndarray of shape (n_samples, n_outputs)
            The network's outputs.
        target : ndarray of shape (n_samples, n_outputs)
            The targets.
        weight : ndarray of shape (n_samples,) or None
            The sample weights, or None for equal weights.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs) or None
            The effective residuals, or None if the loss has no noise level, as in classification.
        """
        if self.takes_logits:
            return None
        dy = self.backward(y, target)
        residuals: Array = dy / self.estimate_typical_curvature(y, target, weight)
        return residuals

    def estimate_typical_curvature(self, y: Array, target: Array, weight: Array | None) -> float:
        """Estimate one representative d²L/dy²: the median of dL/dy divided by the residual.

        The curvature at ``y = target`` is unsuitable in general, because a loss such as the
        absolute error is not differentiable there.

        Parameters
        ----------
        y : ndarray of shape (n_samples, n_outputs)
            The network's outputs.
        target : ndarray of shape (n_samples, n_outputs)
            The targets.
        weight : ndarray of shape (n_samples,) or None
            The sample weights, or None for equal weights.

        Returns
        -------
        float
            The typical curvature, or 1.0 if no gradient has the sign of its residual.
        """
        if self.squared or self.takes_logits:
            return float(self.curvature(target, target).max())
        if not (abs(y - target) > 0).any():
            y = target + 1  # A perfect fit has no residual to divide by.
        dy = self.backward(y, target)
        residuals = y - target
        has_same_sign = dy * residuals > 0
        if not has_same_sign.any():
            return 1.0
        ratios = dy[has_same_sign] / residuals[has_same_sign]
        row_indices = has_same_sign.nonzero()[0]
        ratio_weights = None if weight is None else weight[row_indices]
        return float(np.quantile(ratios, 0.5, method="inverted_cdf", weights=ratio_weights))

    def includes_layer(self, layer: Layer) -> bool:
        """Return whether the loss applies `layer` itself, as `CrossEntropy` applies `Softmax`.

        Parameters
        ----------
        layer : Layer
            The output layer of a network.

        Returns
        -------
        bool
            True if a network trained with this loss must not end in `layer`.
        """
        return self.takes_logits and layer.gives_probabilities

    def with_target_scale(self, scale: Array) -> Loss:
        """Return the loss to minimize when outputs and targets are divided by `scale`.

        The default returns this loss, and is used only if the loss is a power of the residuals.
        Any other has a threshold in the target's units, as `Huber` has `delta`, and is minimized
        in those units unless it overrides this method.

        Parameters
        ----------
        scale : ndarray of shape (n_outputs,)
            The positive divisor of each output.

        Returns
        -------
        Loss
            The loss on the scaled outputs and targets.
        """
        return self

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        reset_inherited_fast_paths(
            cls, Loss, squared=["value", "backward", "curvature"], row_values=["value"]
        )


def compute_residuals(y: Array, target: Array) -> Array:
    """Return ``y - target``, with the shape of `y`."""
    if type(target) is not np.ndarray or target.shape != y.shape:
        if np.shape(target) not in (y.shape, y.shape[:1]) or np.size(target) != y.size:
            raise ValueError(
                f"target must have the shape {y.shape} of the outputs y, not {np.shape(target)}."
            )
        # Broadcasting (n, 1) against (n,) would give n² residuals.
        target = np.reshape(target, y.shape)
    residuals: Array = y - target
    return residuals


def is_residual_loss(loss: Loss, target: Array) -> bool:
    """Return whether `loss` depends only on ``y - target``, by shifting both away from `target`."""
    if loss.squared or loss.takes_logits:
        return loss.squared
    target = target.astype(np.float64)
    spread = np.ptp(target, axis=0)
    spread = np.where(spread > 0, spread, 1 + abs(target[0]))
    y = target + spread * np.cos(np.arange(target.size)).reshape(target.shape) / 2
    with np.errstate(all="ignore"):
        expected = loss.value(y, target)
        for shift in (3 * spread, 9 * spread):
            shifted_target = np.zeros_like(target) + shift
            actual = loss.value(y - target + shifted_target, shifted_target)
            if not math.isclose(actual, expected, rel_tol=_SHIFT_TOLERANCE):
                return False
    return True
