"""Classification losses: each value beside its hand-written derivatives."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.layers import Layer, Sigmoid
from minibp.layers.activations import softmax
from minibp.layers.primitives import compute_outer_products
from minibp.losses.base import Loss, compute_residuals

_ROW_SUM_TOLERANCE = 1e-6  # The amount by which the sum of a one-hot row may differ from 1.


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """Softmax cross-entropy: the mean over the samples of -Σ target · log softmax(y).

    The outputs y are logits, one per class. Targets are class indices 0, 1, 2, … or one-hot rows.
    End the network with `Dense`, because this loss applies the softmax itself.
    """

    mean = True
    takes_logits = True

    @override
    def value(self, y: Array, target: Array) -> float:
        # Not self.row_values: in a subclass that overrides value, that would call value again.
        return float(CrossEntropy.row_values(self, y, target).mean())

    @override
    def row_values(self, y: Array, target: Array) -> Array:
        shifted = y - y.max(axis=1, keepdims=True)  # Prevents overflow in exp.
        log_p = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        losses: Array = -(self._as_one_hot(y, target) * log_p).sum(axis=1)
        return losses

    @override
    def backward(self, y: Array, target: Array) -> Array:
        return (softmax(y) - self._as_one_hot(y, target)) / len(y)

    @override
    def curvature(self, y: Array, target: Array) -> Array:
        # (diag(p) - p pᵀ) / n. Each row sums to 0, so the diagonal is computed from the other
        # entries: p (1 - p) would lose all precision near p = 1.
        p = softmax(y.astype(np.float64))
        hessian = compute_outer_products(p, p / -len(y))
        diagonal = np.arange(y.shape[1])
        hessian[:, diagonal, diagonal] = 0
        hessian[:, diagonal, diagonal] = -hessian.sum(axis=2)
        return hessian

    @override
    def targets(self, target: Array, n_out: int) -> Array:
        if n_out < 2:
            raise ValueError(
                "CrossEntropy needs one output per class, so at least 2, but the network has "
                f"{n_out}."
            )
        if target.size == len(target):
            return _encode_one_hot(target.ravel(), n_out)
        target = super().targets(target, n_out)
        is_invalid = (abs(target.sum(axis=1) - 1) > _ROW_SUM_TOLERANCE) | (target < 0).any(axis=1)
        if is_invalid.any():
            raise ValueError(
                f"Row {is_invalid.argmax()} of y is not one-hot: its entries must be non-negative "
                "and sum to 1. Class indices are also accepted."
            )
        return target

    def _as_one_hot(self, y: Array, target: Array) -> Array:
        """Return `target` as one-hot rows with the shape of `y`."""
        target = np.asarray(target)
        if target.shape == y.shape:
            return target
        return self.targets(target, y.shape[1]).astype(y.dtype)


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """Binary cross-entropy: the mean of -t log p - (1 - t) log(1 - p), with p = sigmoid(y).

    The mean is over every element of the target t. Each output is the logit of one binary label,
    and targets lie in [0, 1]. End the network with `Dense`; after training,
    ``Network(net, Sigmoid())`` predicts the probabilities.
    """

    mean = True
    takes_logits = True
    binary = True

    @override
    def value(self, y: Array, target: Array) -> float:
        return float(BinaryCrossEntropy.row_values(self, y, target).mean())

    @override
    def row_values(self, y: Array, target: Array) -> Array:
        # The equivalent form y ([y > 0] - t) + log(1 + exp(-|y|)) cannot overflow.
        is_positive = (y > 0).astype(y.dtype)
        linear_term: Array = (y * compute_residuals(is_positive, target)).mean(axis=1)
        return linear_term + np.log1p(np.exp(-abs(y))).mean(axis=1)

    @override
    def backward(self, y: Array, target: Array) -> Array:
        p = np.exp(-np.logaddexp(0, -y))  # sigmoid(y)
        return compute_residuals(p, target) / y.size

    @override
    def curvature(self, y: Array, target: Array) -> Array:
        # p (1 - p), written in terms of the odds so that it stays accurate near p = 1.
        odds = np.exp(-abs(y.astype(np.float64)))
        hessian: Array = odds / (1 + odds) ** 2 / y.size
        return hessian

    @override
    def includes_layer(self, layer: Layer) -> bool:
        return isinstance(layer, Sigmoid) or super().includes_layer(layer)

    @override
    def targets(self, target: Array, n_out: int) -> Array:
        target = super().targets(target, n_out)
        is_invalid = (target < 0) | (target > 1)
        if is_invalid.any():
            row_index = is_invalid.any(axis=1).argmax()
            raise ValueError(
                f"y has {target[is_invalid][0]:g} at row {row_index}, but BinaryCrossEntropy takes "
                "targets from 0 to 1: 0 for the negative class and 1 for the positive class."
            )
        return target


def _encode_one_hot(class_indices: Array, class_count: int) -> Array:
    """Validate `class_indices` and encode them as one-hot rows, (n_samples, class_count)."""
    is_fractional = class_indices != class_indices // 1
    is_out_of_range = (class_indices < 0) | (class_indices >= class_count)
    if is_fractional.any() or is_out_of_range.any():
        row_index = is_out_of_range.argmax()
        if is_fractional.any():
            row_index = is_fractional.argmax()
            fix_hint = "Use MSE for continuous targets."
        elif class_indices.min() >= 1 and class_indices.max() == class_count:
            fix_hint = "Subtract 1 if your class indices start at 1."
        else:
            fix_hint = "Number the classes from 0, and give the network one output per class."
        raise ValueError(
            f"y has {class_indices[row_index]:g} at row {row_index}, but a network with "
            f"{class_count} outputs takes the class indices 0 to {class_count - 1}. {fix_hint}"
        )
    return np.array(class_indices[:, None] == np.arange(class_count), np.float64)
