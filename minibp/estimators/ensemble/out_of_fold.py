"""The out-of-fold predictions for the training rows, which a fitted estimator keeps for reports."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from minibp.data import Array, Indices
from minibp.estimators.preprocessing.duplicates import hash_rows


@dataclass(frozen=True, eq=False)
class OutOfFoldPredictions:
    """Out-of-fold predictions, indexed by a hash of each training row's inputs and targets."""

    row_hashes: NDArray[np.uint64]
    #: Targets or class probabilities, (n_samples, n_outputs).
    predictions: Array
    #: The predictive standard deviations of a Regressor, in the same shape; None for a Classifier.
    stds: Array | None

    def find_rows(self, x: Array, y: Array) -> Indices:
        """Return the training row index of each row of encoded `x` and `y`, or -1 for a new row."""
        hashes = hash_rows(x, y)
        order = np.argsort(self.row_hashes, kind="stable")
        if len(np.unique(self.row_hashes)) < len(order):
            # Training rows coincide by chance, so new rows would match them too. Only the complete
            # training set, in any order, is recognized.
            if not np.array_equal(np.sort(hashes), self.row_hashes[order]):
                return np.full(len(x), -1)
            ranks = np.argsort(np.argsort(hashes, kind="stable"))
            return order[ranks]
        indices = order[np.searchsorted(self.row_hashes, hashes, sorter=order) % len(order)]
        return np.where(self.row_hashes[indices] == hashes, indices, -1)
