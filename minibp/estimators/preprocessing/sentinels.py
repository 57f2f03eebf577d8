"""Detecting sentinel values such as -999: extreme outliers that no other column explains."""

import numpy as np

from minibp.data import Array, Indices, Mask, subsample_strided

# The minimum number of values in a column for detecting outliers by their spacing.
_MIN_ROW_COUNT = 8
# The maximum fraction of the rows in each tail that can be sentinels. A more frequent value can be
# learned by the model.
_MAX_SENTINEL_FRACTION = 0.05
# The minimum distance from an outlier to the other values, as a multiple of their range.
_MIN_SPACING_RATIO = 3.0
# In a discrete column, such as counts, that minimum is raised to this factor divided by the number
# of distinct values.
_DISCRETE_SPACING_FACTOR = 100
# The minimum -log(probability) of an outlier under the extrapolated tail of the other values.
_TAIL_LOG_PROBABILITY_THRESHOLD = 7.0
# That tail is estimated from row_count // _TAIL_SIZE_DIVISOR values, and at least _MIN_TAIL_SIZE.
_TAIL_SIZE_DIVISOR = 10
_MIN_TAIL_SIZE = 3

# The minimum correlation with the outlier's column for another column to explain the outlier.
_MIN_CORRELATION = 0.3
# The minimum ratio of that column's z-score in the outlier's row to its most extreme other one.
_MIN_EXTREMENESS_RATIO = 1.5
_MAX_CORRELATION_ROWS = 5000  # The subsample size for estimating correlations.

_MIN_NEIGHBOUR_Z_SCORE = 3.0  # The z-score above which an outlier's nearest neighbour is extreme.
_MAX_CLUSTER_TEST_ROWS = 100  # The maximum number of outliers whose neighbours are examined.


def find_sentinel_values(matrix: Array, is_numeric: Mask) -> Mask:
    """Return a mask of the sentinel values in `matrix`, whose columns are inputs and targets.

    Only the columns marked in `is_numeric`, of shape (n_columns,), are searched.
    """
    mask = np.zeros(matrix.shape, bool)
    for column_index in np.flatnonzero(is_numeric).tolist():
        mask[:, column_index] = _find_outliers(matrix[:, column_index])
    if not mask.any():
        return mask

    inliers = np.ma.masked_invalid(np.where(mask, np.nan, matrix))
    z_scores = ((matrix - inliers.mean(axis=0)) / inliers.std(axis=0)).filled(0)
    z_scores = np.nan_to_num(z_scores, posinf=0, neginf=0)
    inlier_z_scores = np.where(mask, 0, z_scores)
    for column_index in np.flatnonzero(mask.any(axis=0)).tolist():
        row_indices = np.flatnonzero(mask[:, column_index])
        is_explained = _is_explained_by_correlated_column(
            matrix, z_scores, inlier_z_scores, row_indices, column_index
        )
        is_clustered = _is_outlier_cluster(z_scores, inlier_z_scores, row_indices, column_index)
        mask[row_indices, column_index] = ~(is_explained | is_clustered)
    return mask


def _find_outliers(values: Array) -> Mask:
    """Return a mask of the values that lie far above or far below all the others."""
    is_outlier = np.zeros(len(values), bool)
    ascending = np.sort(values[~np.isnan(values)])
    if len(ascending) < _MIN_ROW_COUNT:
        return is_outlier
    max_outlier_count = max(int(_MAX_SENTINEL_FRACTION * len(ascending)), 1)
    distinct_count = len(np.unique(ascending))
    min_spacing_ratio = max(_MIN_SPACING_RATIO, _DISCRETE_SPACING_FACTOR / distinct_count)
    for sign in (1, -1):  # The upper tail, and then the lower tail with its sign flipped.
        descending = sign * ascending[::-sign]
        distances = descending - np.median(descending)
        next_values = descending[1 : max_outlier_count + 1]
        spacings = descending[:max_outlier_count] - next_values
        inlier_ranges = next_values - descending[-1 - max_outlier_count]
        is_separated = (spacings > min_spacing_ratio * inlier_ranges) & (inlier_ranges > 0)
        for rank in np.flatnonzero(is_separated)[::-1].tolist():
            if _is_beyond_tail(distances, rank):
                is_outlier[sign * values >= descending[rank]] = True
                break
    return is_outlier


def _is_beyond_tail(distances: Array, rank: int) -> bool:
    """Return whether ``distances[rank]`` is improbable under the tail of the smaller distances.

    `distances` are measured from the median, and sorted in descending order.
    """
    tail = distances[rank + 1 :][: max(len(distances) // _TAIL_SIZE_DIVISOR, _MIN_TAIL_SIZE)]
    log_tail = np.log(tail[tail > 0])
    if not log_tail.size:
        return True
    tail_index = log_tail.mean() - log_tail[-1]  # The Hill estimator: larger for a heavier tail.
    log_excess = np.log(distances[rank]) - log_tail[0]
    return bool(log_excess > _TAIL_LOG_PROBABILITY_THRESHOLD * tail_index)


def _is_explained_by_correlated_column(
    matrix: Array, z_scores: Array, inlier_z_scores: Array, row_indices: Indices, column_index: int
) -> Mask:
    """Return per outlier row whether a correlated column is extreme, with the expected sign."""
    subsample = subsample_strided(inlier_z_scores, _MAX_CORRELATION_ROWS)
    correlations = subsample.T @ subsample[:, column_index] / len(subsample)
    outlier_z_scores = z_scores[row_indices]
    other_z_scores = np.delete(inlier_z_scores, row_indices, axis=0)
    is_above = outlier_z_scores > _MIN_EXTREMENESS_RATIO * other_z_scores.max(axis=0)
    is_below = outlier_z_scores < _MIN_EXTREMENESS_RATIO * other_z_scores.min(axis=0)
    relative_signs = np.sign(outlier_z_scores * outlier_z_scores[:, [column_index]])
    is_consistent = relative_signs * correlations > _MIN_CORRELATION
    # The same value in two columns of a row is one missing-value code, and explains nothing.
    is_different = matrix[row_indices] != matrix[row_indices, column_index][:, None]
    is_explained: Mask = ((is_above | is_below) & is_consistent & is_different).any(axis=1)
    return is_explained


def _is_outlier_cluster(
    z_scores: Array, inlier_z_scores: Array, row_indices: Indices, column_index: int
) -> bool:
    """Return whether the nearest neighbours of most outlier rows are also extreme in the column.

    Such outliers are a real peak in one region of the data, whereas sentinel values are scattered.
    """
    other_z_scores = np.delete(inlier_z_scores, column_index, axis=1)
    if not other_z_scores.any():
        return False
    squared_norms = (other_z_scores**2).sum(axis=1)
    has_extreme_neighbour = []
    for row_index in row_indices[:_MAX_CLUSTER_TEST_ROWS]:
        # Squared distances, up to a constant.
        distances = squared_norms - 2 * other_z_scores @ other_z_scores[row_index]
        distances[row_index] = np.inf
        signed_z_scores = np.sign(z_scores[row_index, column_index]) * z_scores[:, column_index]
        neighbour_z_score = signed_z_scores[distances.argmin()]
        # The neighbour must be an outlier itself, or among the next most extreme rows.
        has_extreme_neighbour.append(
            neighbour_z_score > _MIN_NEIGHBOUR_Z_SCORE
            and (signed_z_scores > neighbour_z_score).sum() <= len(row_indices) + 1
        )
    return bool(np.mean(has_extreme_neighbour) > 0.5)
