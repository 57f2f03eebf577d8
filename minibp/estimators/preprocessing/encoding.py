"""The model's first layer: scaling, imputation, one-hot encoding and cyclical encoding."""

import math
from collections.abc import Sequence
from copy import replace

import numpy as np

from minibp.data import Array
from minibp.estimators.preprocessing.columns import Column
from minibp.layers import Feature, Features

# The maximum number of categories per column with a feature each. All others share one feature.
_MAX_ONE_HOT_CATEGORIES = 250
_SCALE_QUANTILES = (0.05, 0.95)  # The quantiles whose distance determines a numeric column's scale.
# The distance between those two quantiles of a normal distribution, in standard deviations.
_NORMAL_QUANTILE_RANGE = 3.29
# The number of periods that dates must span to get a cyclical encoding. Over fewer, a cycle cannot
# be distinguished from a trend.
_MIN_PERIOD_COUNT = 1.5
# The quantile of the differences between consecutive dates that counts as their sampling interval.
_SAMPLING_INTERVAL_QUANTILE = 0.25
_SECONDS_PER_DAY = 86_400
_CYCLE_PERIODS = frozendict(
    day=_SECONDS_PER_DAY, week=7 * _SECONDS_PER_DAY, year=365.2425 * _SECONDS_PER_DAY
)


def build_preprocessor(
    columns: Sequence[Column], x: Array, duplicate_counts: Array
) -> tuple[Features, list[Column]]:
    """Fit the preprocessing layer that all learners share to the encoded matrix `x`.

    `duplicate_counts` is the number of original rows that each row of `x` represents. Returns the
    layer, and the columns with `has_missing` and `became` set.
    """
    features, fitted_columns = [], []
    for column_index, (column, values) in enumerate(zip(columns, x.T)):
        if column.kind != "left out":
            column_features, column = _build_features(
                column_index, column, values, duplicate_counts
            )
            features += column_features
        fitted_columns.append(column)
    if not features:  # Every column is constant, but the layer needs an output.
        features = [Feature(0, gain=0)]
    return Features(len(columns), tuple(features)), fitted_columns


def estimate_feature_count(columns: Sequence[Column]) -> int:
    """Return the feature count after one-hot encoding, without missing indicators and cycles."""
    return sum(min(len(column.levels), _MAX_ONE_HOT_CATEGORIES) or 1 for column in columns)


def _build_features(
    column_index: int, column: Column, values: Array, duplicate_counts: Array
) -> tuple[list[Feature], Column]:
    """Return the features of column `column_index`, and the column with its encoding described."""
    is_present = ~np.isnan(values)
    if column.kind == "category":
        features, description = _build_one_hot_features(
            column_index, column, values[is_present], duplicate_counts[is_present]
        )
    else:
        features, description = _build_numeric_features(column_index, column, values[is_present])

    missing_count = len(values) - int(is_present.sum())
    if missing_count:
        if column.kind == "category":  # Missing is then a category of its own.
            features = [feature._replace(fill=0) for feature in features]
        # The interval from low to high is empty, so this feature is 1 only for a missing value.
        features.append(Feature(column_index, "level", low=1, high=0, fill=1))
        description += f"; missing indicator ({missing_count:,} missing)"
    return features, replace(column, has_missing=missing_count > 0, became=description)


def _build_one_hot_features(
    column_index: int, column: Column, codes: Array, duplicate_counts: Array
) -> tuple[list[Feature], str]:
    """Return a feature per frequent category and one for all the others, and a description.

    A missing value is imputed with each feature's mean, which is its category's frequency.
    """
    counts = np.bincount(codes.astype(np.intp), duplicate_counts, len(column.levels))
    frequent_count = min(int((counts > 1).sum()), _MAX_ONE_HOT_CATEGORIES)
    infrequent_count = len(counts) - frequent_count
    code_ranges = [(code, code) for code in range(frequent_count)]
    if infrequent_count:
        code_ranges.append((frequent_count, len(counts) - 1))

    features = []
    for low, high in code_ranges:
        frequency = counts[low : high + 1].sum() / counts.sum()
        features.append(Feature(column_index, "level", low=low, high=high, fill=frequency))
    description = f"one-hot, {len(counts):,} {'category' if len(counts) == 1 else 'categories'}"
    if infrequent_count > 1:
        description += f" ({infrequent_count:,} infrequent ones grouped)"
    return features, description


def _build_numeric_features(
    column_index: int, column: Column, values: Array
) -> tuple[list[Feature], str]:
    """Return the features of a numeric, boolean or date column, and a description.

    The scale comes from quantiles, which are robust to outliers. A missing value is imputed with
    the median.
    """
    # Dividing before subtracting avoids overflow near the largest float.
    probabilities = [0, 0.5, 1, *_SCALE_QUANTILES]
    minimum, median, maximum, low, high = np.quantile(values / 2, probabilities) * 2
    if maximum / 2 - minimum / 2 <= np.spacing(abs(median)):
        return [], "constant (unused)"
    scale = high / _NORMAL_QUANTILE_RANGE - low / _NORMAL_QUANTILE_RANGE
    if not scale or ((values == minimum) | (values == maximum)).all():  # Binary, or nearly so.
        scale = maximum - minimum
    features = [Feature(column_index, centre=median, gain=1 / scale)]
    if column.kind != "date":
        return features, "numeric" if column.kind == "number" else "binary"

    cycle_names = []
    for name, period in _CYCLE_PERIODS.items():
        if _is_cycle_resolved(values, period):
            cycle_names.append(name)
            for origin in (0, -period / 4):  # Sine and cosine.
                features.append(
                    Feature(column_index, "wave", centre=origin, gain=math.tau / period)
                )
    if cycle_names:
        return features, f"timestamp; cyclical encoding ({', '.join(cycle_names)})"
    return features, "timestamp"


def _is_cycle_resolved(timestamps: Array, period: float) -> bool:
    """Return whether the timestamps span enough periods, with over two samples per period."""
    times = np.unique(timestamps)
    if np.ptp(times) <= _MIN_PERIOD_COUNT * period:
        return False
    return bool(np.quantile(np.diff(times), _SAMPLING_INTERVAL_QUANTILE) < period / 2)
