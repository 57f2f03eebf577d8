"""The data that a learner trains on: preprocessed inputs, one target, sample weights and a loss."""

from copy import replace
from dataclasses import dataclass

import numpy as np

from minibp.data import Array, Indices, Mask
from minibp.losses import Loss

TINY = 1e-300  # A positive lower bound for a divisor, or for the argument of a logarithm.


@dataclass(frozen=True, eq=False)
class Dataset:
    """One supervised problem. Indexing selects rows and renormalizes their weights."""

    #: Inputs near unit scale, (n_samples, n_features).
    x: Array
    #: Targets, (n_samples, 1); one-hot, (n_samples, n_classes), if `loss` takes logits.
    y: Array
    #: Sample weights with a mean of 1, (n_samples,).
    sample_weight: Array
    loss: Loss

    def __getitem__(self, row_selection: Mask | Indices) -> Dataset:
        sample_weight = self.sample_weight[row_selection]
        sample_weight = sample_weight / sample_weight.mean()
        return Dataset(self.x[row_selection], self.y[row_selection], sample_weight, self.loss)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def nonuniform_sample_weight(self) -> Array | None:
        """The `sample_weight` argument for a `Trainer`: None if all weights are equal."""
        return self.sample_weight if np.ptp(self.sample_weight) else None

    def compute_mean(self, values: Array) -> Array:
        """Return the weighted mean of `values` along their first axis, the samples."""
        mean: Array = self.sample_weight @ values / self.sample_weight.sum()
        return mean

    def subsample(self, max_row_count: int, seed: int) -> Dataset:
        """Return at most `max_row_count` rows, drawn at random without replacement."""
        if len(self) <= max_row_count:
            return self
        rng = np.random.default_rng(seed)
        return self[rng.choice(len(self), max_row_count, replace=False)]

    def aggregate_by_group(self, group_ids: Indices) -> Dataset:
        """Return one row per group, in the order of the IDs: the weighted mean of its rows."""
        group_index = np.unique(group_ids, return_inverse=True)[1]
        group_weight = np.bincount(group_index, self.sample_weight).astype(float)

        def compute_group_means(matrix: Array) -> Array:
            sums = [np.bincount(group_index, self.sample_weight * column) for column in matrix.T]
            means: Array = (np.array(sums) / group_weight).T
            return means

        return replace(
            self,
            x=compute_group_means(self.x),
            y=compute_group_means(self.y),
            sample_weight=group_weight / group_weight.mean(),
        )
