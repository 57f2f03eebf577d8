"""Steps on a subsample of a large data set, accepted only if the loss on all samples decreases."""

import math
from collections.abc import Callable

import numpy as np

from minibp.data import Array
from minibp.objective import Point
from minibp.objective.batch import Batch

_TARGETS_PER_WEIGHT = 16  # In the first subsample. With fewer, the steps fit its noise.
_MIN_TARGET_COUNT = 400  # Below this, Python's overhead dominates the time of a step.
_MAX_SUBSAMPLING_FACTOR = 100  # A smaller subsample saves nothing beside the pass over all samples.
_MAX_INPUT_ELEMENTS = 2**20  # A subsample is a copy: this is 8 MB.
# The subsample doubles if the loss reduction on all samples is below this fraction of its own.
_MIN_REDUCTION_RATIO = 0.3


class Subsampler:
    """Draws growing subsamples, until they would save little. The draws are deterministic."""

    def __init__(self) -> None:
        self._size_factor = 1
        self._draw_count = 0
        # The pass that accepts a point also gives the gradient norms for the next draw.
        self._cached_w: Array | None = None
        self._cached_norms: Array = np.empty(0)

    def search(self, current: Point, optimize: Callable[[Point, int], Point]) -> Point | None:
        """Return a point below `current`, or None if the step should use all samples.

        ``optimize(point, max_step_count)`` takes steps from a point on a subsample.
        """
        while size := self._choose_size(current):
            if self._cached_w is not current.w:
                self._cached_w, self._cached_norms = current.w, compute_gradient_norms(current)
            self._draw_count += 1
            rng = np.random.default_rng(self._draw_count)
            subsample = draw_subsample(current.batch, size, self._cached_norms, rng)
            # Together the steps cost about one pass over all samples.
            max_step_count = 3 + len(current.batch.x) // size // 10
            start = Point(current.net, subsample, current.weight_decay, current.w)
            end = optimize(start, max_step_count)

            trial = current.with_weights(end.w)
            trial_norms = compute_gradient_norms(trial)
            actual_reduction = current.value - trial.value
            if not actual_reduction > _MIN_REDUCTION_RATIO * (start.value - end.value):
                self._size_factor *= 2
            if actual_reduction > 0:
                self._cached_w, self._cached_norms = trial.w, trial_norms
                return trial
        self._cached_w, self._cached_norms = None, np.empty(0)
        return None

    def _choose_size(self, point: Point) -> int:
        """Return the number of samples in the next subsample, or 0 if it would save little."""
        sample_count, feature_count = point.batch.inputs.shape
        target_count = max(_TARGETS_PER_WEIGHT * point.w.size, _MIN_TARGET_COUNT)
        size = max(target_count // point.batch.n_out, sample_count // _MAX_SUBSAMPLING_FACTOR, 1)
        size *= self._size_factor
        is_too_large = 2 * size > sample_count or size * feature_count > _MAX_INPUT_ELEMENTS
        return 0 if is_too_large else size


def compute_gradient_norms(point: Point) -> Array:
    """Return the 1-norm of each sample's dL/dy. The same pass caches the loss of `point`."""
    norms = [abs(dy).sum(axis=1) for _, dy in point.iterate_output_gradients()]
    return np.concatenate(norms, dtype=np.float64)


def draw_subsample(batch: Batch, size: int, norms: Array, rng: np.random.Generator) -> Batch:
    """Draw `size` samples by importance sampling, weighted so that their loss is unbiased.

    Half of the probability is uniform, and half is proportional to the gradient `norms`, so that
    a rare region with large residuals is not missed.
    """
    probability = norms / (2 * norms.sum() or math.inf)
    probability += (1 - probability.sum()) / len(probability)
    stratified_quantiles = (np.arange(size) + rng.random(size)) / size
    indices = probability.cumsum()[:-1].searchsorted(stratified_quantiles)
    subsample = batch.take_rows(indices)
    weight = 1 / (probability[indices] * (len(probability) if batch.is_mean else size))
    if subsample.weight is not None:
        weight = weight * subsample.weight
    subsample.weight = weight.astype(batch.x.dtype)
    return subsample
