"""Samples together with their loss. Sample weights are applied here and nowhere else."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minibp.data import Array, Indices, make_read_only
from minibp.losses import Loss
from minibp.objective.sobolev import CentralDifferences

_GATHER_ELEMENT_COUNT = 2**15  # Inputs that are copied at a time for shuffled mini-batches.


@dataclass(slots=True)
class Batch:
    """The whole training set, a chunk of it, or a mini-batch.

    Attributes
    ----------
    loss : Loss
        The loss on these samples.
    is_mean : bool
        True if `loss` is a mean over the samples, and False if it is a sum.
    x : ndarray of shape (n_samples, n_features)
        The input of the first trainable layer. With `slope_layer` the shape is
        (n_samples, 1 + 2 * n_inputs, n_features).
    target : ndarray of shape (n_samples, n_targets)
        The target outputs, followed by any target slopes.
    weight : ndarray of shape (n_samples,) or None
        Sample weights. Under a mean loss, those of the whole training set average 1.
    slope_layer : CentralDifferences or None
        For Sobolev training, the extra last layer that computes the slopes.
    mean_duplicate_count : float
        The number of observations that one sample represents, on average.
    fraction : float
        Under a mean loss, the fraction of the samples that a chunk holds; otherwise 1. With this
        factor the losses of the chunks add up to the loss of the whole.
    target_scale : float
        The root mean square of the factors that the user's targets were divided by.
    """

    loss: Loss
    is_mean: bool
    x: Array
    target: Array
    weight: Array | None
    slope_layer: CentralDifferences | None = None
    mean_duplicate_count: float = 1.0
    fraction: float = 1.0
    target_scale: float = 1.0

    @classmethod
    def from_arrays(
        cls,
        weight: Array | None,
        loss: Loss,
        x: Array,
        target: Array,
        slope_layer: CentralDifferences | None = None,
    ) -> Batch:
        """Drop the samples of weight 0. Weights that average under 1 are taken as relative."""
        is_mean = loss.is_mean(target[:1])
        mean_duplicate_count = 1.0
        if weight is not None:
            is_used = weight > 0
            x, target, weight = x[is_used], target[is_used], weight[is_used]
            mean_duplicate_count = max(float(weight.mean()), 1.0)
            weight = (weight / weight.mean() if is_mean else weight).astype(x.dtype)
        x, target = make_read_only(x.view()), make_read_only(target.view())
        return cls(loss, is_mean, x, target, weight, slope_layer, mean_duplicate_count)

    @property
    def n_out(self) -> int:
        """The number of network outputs. Further columns of `target` are slopes."""
        return self.slope_layer.n_out if self.slope_layer else self.target.shape[1]

    @property
    def inputs(self) -> Array:
        """`x` without the perturbed rows of Sobolev training, (n_samples, n_features)."""
        return self.x[:, 0] if self.slope_layer else self.x

    @property
    def output_targets(self) -> Array:
        """`target` without any slopes, (n_samples, n_outputs)."""
        return self.target[:, : self.n_out]

    def take_rows(self, index: slice | Indices, is_chunk: bool = False) -> Batch:
        """Return the samples at `index`, as a data set of their own or as a chunk of this one."""
        x = self.x[index]
        return Batch(
            self.loss,
            self.is_mean,
            x,
            self.target[index],
            None if self.weight is None else self.weight[index],
            self.slope_layer,
            self.mean_duplicate_count,
            len(x) / len(self.x) if is_chunk and self.is_mean else 1.0,
            self.target_scale,
        )

    def iterate_minibatches(self, size: int, rng: np.random.Generator | None) -> Iterator[Batch]:
        """Yield `size` samples at a time, shuffled by `rng` unless it is None."""
        order = None if rng is None else rng.permutation(len(self.x))
        # Indexing by an array costs more than slicing, so many mini-batches are gathered at once.
        gather_size = size * max(1, _GATHER_ELEMENT_COUNT // self.x[:size].size)
        for start in range(0, len(self.x), gather_size):
            block = slice(start, start + gather_size)
            gathered = self.take_rows(block if order is None else order[block])
            for offset in range(0, len(gathered.x), size):
                yield gathered.take_rows(slice(offset, offset + size))

    def value(self, y: Array) -> float:
        """Return the weighted loss of the outputs `y`."""
        if self.weight is None:
            return self.fraction * float(self.loss.value(y, self.target))
        total = float(self.weight @ self.loss.row_values(y, self.target))
        return self.fraction * total / (len(y) if self.is_mean else 1)

    def backward(self, y: Array) -> Array:
        """Return dL/dy of the weighted loss."""
        dy = self.loss.backward(y, self.target)
        if dy.shape != y.shape:
            raise ValueError(
                f"{type(self.loss).__name__}.backward returned shape {dy.shape}, but must return "
                f"the shape of the outputs, {y.shape}."
            )
        return self._apply_weights(dy)

    def curvature(self, y: Array) -> Array:
        """Return d²L/dy² in float64. The slopes along each input get a row of their own."""
        C = self._apply_weights(np.asarray(self.loss.curvature(y, self.target), np.float64))
        return C.reshape(-1, self.n_out, *C.shape[2:]) if self.slope_layer else C

    def _apply_weights(self, per_sample: Array) -> Array:
        if self.weight is not None:
            per_sample = (per_sample.T * self.weight).T
        return per_sample if self.fraction == 1 else per_sample * self.fraction
