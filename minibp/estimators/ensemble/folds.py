"""Assigning rows to cross-validation folds, so that dependent rows are in the same fold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minibp.data import Array, Indices, iterate_blocks
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.time_series import detect_serial_dependence
from minibp.estimators.preprocessing.duplicates import find_first_duplicates
from minibp.estimators.preprocessing.feature_transforms import build_robust_transform
from minibp.layers.primitives import compute_squared_distances

_FOLD_COUNT = 5  # The number of folds, which is doubled for a small sample.
# The number of distinct inputs below which a dataset is a small sample: its cross-validated losses
# are too noisy to select candidates by.
_SMALL_SAMPLE_SIZE = 30
# The number of contiguous blocks of a time series. With so few, hardly any row has a neighbour in
# another block.
_TIME_BLOCK_COUNT = 10
# The maximum distance from a row to its near-duplicates, in standard deviations of the inputs.
_MAX_DUPLICATE_DISTANCE = 0.1
# The minimum ratio of a row's distance to any other row over its distance to its near-duplicates.
_MIN_SEPARATION_RATIO = 5.0
_MAX_DUPLICATE_NEIGHBOURS = 32  # The nearest neighbours that are examined for each row.
_DUPLICATE_WINDOW_ROWS = 512  # The rows whose pairwise distances are computed at a time.
# The rows that a distance ratio needs: a row, a near-duplicate and another row.
_MIN_WINDOW_ROWS = 3


@dataclass(frozen=True, eq=False)
class Folds:
    """A grouped k-fold split. Each array has one entry per row."""

    #: The fold in which the row is held out.
    fold_ids: Indices
    #: Rows with the same ID are not independent, and are in the same fold.
    group_ids: Indices
    #: The index of the first row with the same or nearly the same inputs.
    duplicate_ids: Indices
    is_time_series: bool
    #: True if the target varies slowly along the rows, so that later rows will leave its range.
    has_trend: bool

    @property
    def count(self) -> int:
        """The number of folds."""
        return int(self.fold_ids.max()) + 1

    @cached_property
    def is_small_sample(self) -> bool:
        """True if there are too few distinct inputs to select candidates by cross-validation."""
        return _is_small_sample(self.duplicate_ids)

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        user_group_ids: Indices | None,
        is_time_series: bool | None,
        seed: int,
    ) -> Folds:
        """Split `dataset`. If `is_time_series` is None, it is detected from the data."""
        preprocessor = build_robust_transform(dataset.x, np.arange(dataset.x.shape[1]))
        duplicate_ids = _find_near_duplicates(preprocessor.forward({}, dataset.x))
        has_trend = bool(is_time_series)
        # Rows sorted by group would look like a time series, so groups disable the detection.
        if is_time_series is None and user_group_ids is None:
            is_time_series, has_trend = detect_serial_dependence(dataset, np.unique(duplicate_ids))
        is_time_series = bool(is_time_series)

        group_ids = _choose_groups(duplicate_ids, user_group_ids, is_time_series)
        max_fold_count = 2 * _FOLD_COUNT if _is_small_sample(duplicate_ids) else _FOLD_COUNT
        fold_count = min(int(group_ids.max()) + 1, max_fold_count)
        if is_time_series:  # Consecutive blocks cycle through the folds.
            fold_ids = group_ids % fold_count
        else:
            fold_ids = _assign_stratified_folds(dataset.y, group_ids, fold_count, seed)
        return cls(fold_ids, group_ids, duplicate_ids, is_time_series, has_trend)


def _is_small_sample(duplicate_ids: Indices) -> bool:
    return len(np.unique(duplicate_ids)) < _SMALL_SAMPLE_SIZE


def _choose_groups(
    duplicate_ids: Indices, user_group_ids: Indices | None, is_time_series: bool
) -> Indices:
    """Return consecutive IDs for the coarsest grouping that still leaves enough groups to split."""
    row_count = len(duplicate_ids)
    # The groupings in order of preference: each keeps more rows together than the next.
    if user_group_ids is None:
        groupings = [duplicate_ids]
    else:
        groupings = [_merge_groupings(duplicate_ids, user_group_ids), user_group_ids]
    if is_time_series:
        block_ids = np.arange(row_count) * _TIME_BLOCK_COUNT // row_count
        fallbacks = [block_ids] if user_group_ids is None else groupings
        groupings = [_merge_groupings(grouping, block_ids) for grouping in groupings] + fallbacks

    for group_ids in groupings[:-1]:
        if np.bincount(group_ids).max() <= row_count / 2:
            break
    else:  # The last grouping may be unbalanced. If it is a single group, split by row.
        group_ids = groupings[-1] if np.ptp(groupings[-1]) else np.arange(row_count)
    return np.unique(group_ids, return_inverse=True)[1]


def _assign_stratified_folds(y: Array, group_ids: Indices, fold_count: int, seed: int) -> Indices:
    """Return each row's fold, such that every fold spans the range of the targets.

    The groups are sorted by mean target or class, and each consecutive `fold_count` of them get a
    random permutation of the folds.
    """
    rng = np.random.default_rng(seed)
    group_sizes = np.bincount(group_ids)
    group_count = len(group_sizes)
    targets = y @ np.arange(1, y.shape[1] + 1)  # A one-hot row becomes its class number.
    group_means = np.bincount(group_ids, targets) / group_sizes
    order = np.lexsort((rng.random(group_count), group_means))
    strata = np.tile(np.arange(fold_count), (group_count // fold_count + 1, 1))
    fold_by_group = np.empty(group_count, np.intp)
    fold_by_group[order] = rng.permuted(strata, axis=1).flat[:group_count]
    return fold_by_group[group_ids]


def _find_near_duplicates(x: Array) -> Indices:
    """Return for each row the first index among the rows much closer to it than all others."""
    row_count, n_in = x.shape
    first_equal_indices = find_first_duplicates(x)
    distinct_indices = np.unique(first_equal_indices)
    # Near-duplicates are close in any projection, so a window of the sorted rows contains them.
    projections = x[distinct_indices] @ np.cos(np.arange(n_in))
    sorted_indices = distinct_indices[np.argsort(projections, kind="stable")]
    duplicate_ids = np.arange(row_count)
    for window in iterate_blocks(len(sorted_indices), _DUPLICATE_WINDOW_ROWS):
        row_indices = sorted_indices[window]
        if len(row_indices) < _MIN_WINDOW_ROWS:
            continue
        squared_distances = compute_squared_distances(x[row_indices], x[row_indices].T)
        squared_distances = np.ascontiguousarray(squared_distances)
        nearest = np.sort(squared_distances, axis=1)[:, 1 : _MAX_DUPLICATE_NEIGHBOURS + 1]
        # A row's cluster ends at the last close neighbour that meets the separation ratio.
        inner, outer = nearest[:, :-1], nearest[:, 1:]
        is_close = inner < _MAX_DUPLICATE_DISTANCE**2
        is_boundary = is_close & (outer > _MIN_SEPARATION_RATIO**2 * inner)
        squared_radii = np.where(is_boundary, inner, -1).max(axis=1, keepdims=True)
        clustered = np.flatnonzero(squared_radii >= 0)
        is_in_cluster = squared_distances[clustered] <= squared_radii[clustered]
        cluster_indices = np.where(is_in_cluster, row_indices, row_count)
        duplicate_ids[row_indices[clustered]] = cluster_indices.min(axis=1, initial=row_count)
    return np.minimum(duplicate_ids, np.arange(row_count))[first_equal_indices]


def _merge_groupings(first_ids: Indices, second_ids: Indices) -> Indices:
    """Return the connected components of the rows, which are linked if they share either ID."""
    component_ids = np.arange(len(first_ids))
    while True:
        previous_ids = component_ids
        for group_ids in (first_ids, second_ids):
            min_id_by_group = np.full(group_ids.max() + 1, len(component_ids))
            np.minimum.at(min_id_by_group, group_ids, component_ids)
            component_ids = min_id_by_group[group_ids]
        component_ids = component_ids[component_ids]  # Pointer jumping shortens long chains.
        if (component_ids == previous_ids).all():
            return component_ids
