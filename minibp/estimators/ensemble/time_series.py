"""Detecting a time series or a trend from the autocorrelation of consecutive rows."""

import numpy as np

from minibp.data import Array, Indices
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.ridge import Ridge
from minibp.estimators.preprocessing.feature_transforms import (
    build_piecewise_linear_features,
    find_continuous_columns,
    select_top_features,
)
from minibp.layers import Feature, Features

# The lag-1 autocorrelation of the residuals above which the rows are a time series.
_MIN_RESIDUAL_AUTOCORRELATION = 0.5
# The lag-1 autocorrelation of the target above which it has a trend or is a random walk.
_MIN_TARGET_AUTOCORRELATION = 0.6
_MIN_Z_SCORE = 3  # The standard errors by which an autocorrelation must exceed 0 to be significant.
_MIN_ROWS = 30  # The minimum row count for estimating an autocorrelation.
# The minimum input count for detecting a time series. With fewer inputs, holding out a block only
# removes a section of a curve.
_MIN_FEATURES = 3
_MAX_ROWS = 5000  # The maximum number of rows that the autocorrelation is estimated on.
_MAX_FEATURES = 40  # The maximum input count of the additive model whose residuals are tested.
_BIN_COUNT = 4  # The linear pieces per continuous input of that model.
# The maximum number of distinct values per input of a grid design, as a multiple of √row_count. A
# square grid in two inputs has √row_count.
_GRID_VALUES_FACTOR = 1.5


def detect_serial_dependence(dataset: Dataset, distinct_indices: Indices) -> tuple[bool, bool]:
    """Return whether the rows at `distinct_indices` are a time series, and have a trend.

    The test for a time series uses residuals. The inputs and the target are unsuitable, since they
    are also autocorrelated in independent rows that are sorted.
    """
    dataset = dataset[distinct_indices[:_MAX_ROWS]]
    if len(dataset) < _MIN_ROWS or dataset.x.shape[1] < _MIN_FEATURES:
        return False, False
    # Class labels and designed experiments are usually sorted, and not in time order.
    if dataset.loss.takes_logits or _is_grid_design(dataset.x):
        return False, False
    residuals = _compute_additive_residuals(dataset)
    if _compute_autocorrelation(residuals) > _MIN_RESIDUAL_AUTOCORRELATION:
        return True, True
    return False, _compute_autocorrelation(dataset.y[:, 0]) > _MIN_TARGET_AUTOCORRELATION


def _is_grid_design(x: Array) -> bool:
    """Return whether every input takes only a few distinct values."""
    value_counts = 1 + np.count_nonzero(np.diff(np.sort(x, axis=0), axis=0), axis=0)
    return bool(value_counts.max() <= _GRID_VALUES_FACTOR * np.sqrt(len(x)))


def _compute_additive_residuals(dataset: Dataset) -> Array:
    """Return the leave-one-out residuals of a piecewise-linear additive model."""
    column_indices = select_top_features(dataset, _MAX_FEATURES)
    continuous_indices = np.intersect1d(column_indices, find_continuous_columns(dataset.x))
    bin_features = build_piecewise_linear_features(dataset.x, continuous_indices, _BIN_COUNT)
    basis = Features(dataset.x.shape[1], (*map(Feature, column_indices.tolist()), *bin_features))
    ridge = Ridge(basis.forward({}, dataset.x), dataset.sample_weight)
    residuals = ridge.compute_loo_residuals(dataset.y[:, 0])
    penalty_index = abs(residuals).mean(axis=0).argmin()
    return residuals[:, penalty_index]


def _compute_autocorrelation(values: Array) -> float:
    """Return the lag-1 rank autocorrelation, or 0 if it is not significantly above 0."""
    ranks = np.searchsorted(np.sort(values), values).astype(float)
    ranks -= ranks.mean()
    correlation = float(ranks[1:] @ ranks[:-1] / (ranks @ ranks or 1))
    return correlation if correlation > _MIN_Z_SCORE / np.sqrt(len(ranks)) else 0.0
