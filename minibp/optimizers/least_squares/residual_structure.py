"""Distinguishing unfitted structure from noise: only it is correlated between neighbours."""

import math
from functools import cached_property

import numpy as np

from minibp.data import subsample_strided
from minibp.layers.primitives import compute_squared_distances
from minibp.objective import Objective, Point
from minibp.objective.batch import Batch

_MIN_Z_SCORE = 3  # The standard errors by which a significant correlation exceeds 0.
_MAX_PAIR_COUNT = 300  # More pairs detect a weaker correlation, but take longer.
_MAX_CANDIDATE_COUNT = 600  # The rows among which neighbours are searched.
_MIN_SQUARED_DISTANCE = 1e-12  # Closer rows may be copies, which also share their noise.


class StructureDetector:
    """Tests whether dL/dy is significantly correlated between rows and their nearest neighbours."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._tested_loss = math.inf
        self._excess_correlation = 0.0  # Over the significance threshold, at `_tested_loss`.

    def has_structure(self, point: Point) -> bool:
        """Return whether the residuals at `point` are more than noise."""
        # The correlation is the fraction of the loss that is structure, so a smaller relative
        # change of the loss leaves the last result valid.
        if not abs(point.loss / self._tested_loss - 1) < abs(self._excess_correlation):
            threshold = _MIN_Z_SCORE / math.sqrt(len(self._pair_batch.x) / 2)
            self._excess_correlation = self._compute_correlation(point) - threshold
            self._tested_loss = point.loss or math.inf
        return self._excess_correlation > 0

    def _compute_correlation(self, point: Point) -> float:
        pair_point = Point(point.net, self._pair_batch, 0.0, point.w)
        chunks = [dy for _, dy in pair_point.iterate_output_gradients()]
        first, second = np.concatenate(chunks, dtype=np.float64).reshape(2, -1)
        return float(2 * first.dot(second) / (first.dot(first) + second.dot(second) or 1))

    @cached_property
    def _pair_batch(self) -> Batch:
        """A subsample of the rows, followed by their nearest neighbours in the same order."""
        inputs = self._objective.inputs
        row_indices = subsample_strided(np.arange(len(inputs)), _MAX_CANDIDATE_COUNT)
        candidates = inputs[row_indices].astype(np.float64)
        ranges = np.ptp(candidates, axis=0)
        candidates /= np.where(ranges > 0, ranges, 1)
        queries = subsample_strided(np.arange(len(candidates)), _MAX_PAIR_COUNT)
        squared_distances = compute_squared_distances(candidates[queries], candidates.T)
        squared_distances[squared_distances < _MIN_SQUARED_DISTANCE] = np.inf
        neighbours = squared_distances.argmin(axis=1)
        return self._objective.batch.take_rows(row_indices[np.r_[queries, neighbours]])
