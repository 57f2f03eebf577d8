"""An estimator's training data: parsed, encoded, deduplicated and cleared of sentinel values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minibp.data import (
    Array,
    Data,
    Indices,
    Mask,
    as_sample_weight,
    check_same_row_count,
    get_column_names,
)
from minibp.data.adapters import is_two_dimensional
from minibp.data.labels import find_first_equivalents
from minibp.data.parsing import ParsedColumn, parse_columns, parse_table
from minibp.estimators.limits import COLUMN_LIMIT, ELEMENT_LIMIT, FEATURE_LIMIT, check_limit
from minibp.estimators.preprocessing.columns import Column, encode_columns, format_column_name
from minibp.estimators.preprocessing.duplicates import find_first_duplicates, hash_rows
from minibp.estimators.preprocessing.encoding import build_preprocessor, estimate_feature_count
from minibp.estimators.preprocessing.sentinels import find_sentinel_values
from minibp.estimators.preprocessing.type_inference import infer_column
from minibp.layers import Features
from minibp.network import Network
from minibp.text import format_count, format_list, format_quoted_list

# The mean number of distinct targets per distinct input from which the data is a frequency table,
# whose equal rows are independent observations and not copies.
_FREQUENCY_TABLE_TARGETS_PER_INPUT = 1.5
# The names that CSV readers give to columns whose header is blank.
_GENERATED_NAME_PATTERN = r"|Unnamed: \d+|_duplicated_\d+|column_\d+"


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The deduplicated training rows. "Original" rows are those that were passed to `fit`."""

    columns: list[Column]
    preprocessor: Features
    #: The encoded inputs, (n_rows, n_features), with NaN for missing and sentinel values.
    x: Array
    #: The targets, (n_rows, n_outputs), with NaN where a row is not used for that output.
    y: Array
    sample_weight: Array
    #: The number of observations that each row represents.
    duplicate_counts: Array
    #: For each original row, the index of its deduplicated row, or -1 if it was dropped.
    row_indices: Indices
    #: True for each row that had a sentinel value.
    has_sentinel: Mask
    row_hashes: NDArray[np.uint64]
    #: Warnings about the data, such as dropped rows, one sentence each.
    notes: list[str]

    @classmethod
    def from_table(
        cls, data: Data, y: Array, sample_weight: Data | None, is_target_numeric: bool
    ) -> TrainingData:
        """Prepare the raw inputs `data` and the targets `y`, (n_samples, n_outputs).

        Missing targets are NaN. Only numeric targets, not class indices, can be sentinel values.
        """
        notes: list[str] = []
        parsed_columns = _parse_inputs(data, y)
        has_no_target = np.isnan(y).all(axis=1)
        original_weight = as_sample_weight(sample_weight, len(y), dropped_mask=has_no_target)
        if original_weight is None:
            original_weight = np.ones(len(y))
        usable_indices = _find_usable_rows(parsed_columns, y, original_weight, notes)
        columns = _infer_columns(data, parsed_columns, usable_indices, notes)
        # Discard the notes: only rows that are not used can have unknown categories.
        x = encode_columns(columns, parsed_columns, data, notes=[], is_training=True)

        first_indices, inverse, is_frequency_table = _deduplicate(
            x[usable_indices], y[usable_indices]
        )
        unique_indices = usable_indices[first_indices]
        row_indices = np.full(len(y), -1)
        row_indices[usable_indices] = inverse
        merged_weight = np.bincount(inverse, original_weight[usable_indices]).astype(float)
        if is_frequency_table:  # A weight above 1 then counts observations.
            duplicate_counts = np.maximum(merged_weight, 1)
        else:
            duplicate_counts = np.bincount(inverse).astype(float)
        row_hashes = hash_rows(x, y)[unique_indices]

        x, y, has_sentinel = _remove_sentinel_values(
            columns, x, y, unique_indices, is_target_numeric, notes
        )
        preprocessor, columns = build_preprocessor(columns, x, duplicate_counts)
        return cls(
            columns=columns,
            preprocessor=preprocessor,
            x=x,
            y=y,
            sample_weight=merged_weight,
            duplicate_counts=duplicate_counts,
            row_indices=row_indices,
            has_sentinel=has_sentinel,
            row_hashes=row_hashes,
            notes=notes,
        )

    @cached_property
    def features(self) -> Array:
        """The output of `preprocessor` for `x`."""
        return Network(self.preprocessor, seed=0).predict(self.x)

    @property
    def first_original_indices(self) -> Indices:
        """For each deduplicated row, the index of its first original row."""
        indices, first_indices = np.unique(self.row_indices, return_index=True)
        return first_indices[indices >= 0]

    def find_original_rows(self, mask: Mask) -> Indices:
        """Return the indices of all original rows whose deduplicated row is marked in `mask`."""
        return np.flatnonzero((self.row_indices >= 0) & mask[self.row_indices])


def encode_groups(groups: Data | None, training_data: TrainingData) -> Indices | None:
    """Encode `groups` as one integer ID per deduplicated row, for grouped cross-validation."""
    if groups is None:
        return None
    parsed_columns = parse_columns(groups, "groups")
    label_count = len(parsed_columns[0].values)
    row_count = len(training_data.row_indices)
    requirement = f"groups needs one label for each of the {row_count} rows of x"
    if len(parsed_columns) > 1:
        raise ValueError(f"{requirement}, in one column; got {len(parsed_columns)} columns.")
    if label_count != row_count:
        raise ValueError(f"{requirement}; got {format_count(label_count, 'label')}.")
    row_indices = training_data.first_original_indices
    labels: NDArray[Any] = parsed_columns[0].values[row_indices]
    missing_mask = np.isnan(labels)
    if missing_mask.any():
        raise ValueError(f"groups has a missing label at row {row_indices[missing_mask.argmax()]}.")
    if parsed_columns[0].labels:
        labels = find_first_equivalents(parsed_columns[0].labels)[labels.astype(np.intp)]
    distinct_labels, group_ids = np.unique(labels, return_inverse=True)
    if len(distinct_labels) < 2:
        raise ValueError(
            "groups needs at least 2 distinct labels for cross-validation; "
            f"got {len(distinct_labels)}."
        )
    return group_ids


def _parse_inputs(data: Data, y: Array) -> list[ParsedColumn]:
    """Parse `data`, and check its size against the limits and against `y`."""
    if is_two_dimensional(data):  # Parsing an oversized table would take too long.
        shape = np.shape(data)
        check_limit(COLUMN_LIMIT, shape[1])
        check_limit(ELEMENT_LIMIT, shape[0] * shape[1])
    parsed_columns = parse_table(data, "x")
    check_limit(COLUMN_LIMIT, len(parsed_columns))
    shape = len(parsed_columns[0].values), len(parsed_columns)
    check_same_row_count(np.broadcast_to(0.0, shape), y)  # The check reads only the shape.
    return parsed_columns


def _find_usable_rows(
    parsed_columns: Sequence[ParsedColumn], y: Array, sample_weight: Array, notes: list[str]
) -> Indices:
    """Return the indices of the rows with a positive weight and at least one target.

    Rows with a missing target are reported in `notes`, unless they are entirely empty.
    """
    is_missing = np.isnan(y)
    has_weight = sample_weight > 0
    incomplete_indices = np.flatnonzero(is_missing.any(axis=1) & has_weight)
    if incomplete_indices.size:
        missing_inputs = [np.isnan(parsed.values[incomplete_indices]) for parsed in parsed_columns]
        is_empty = np.all(missing_inputs, axis=0) & is_missing[incomplete_indices].all(axis=1)
        if reported_indices := incomplete_indices[~is_empty].tolist():
            notes.append(
                "Rows with a missing target are dropped "
                f"(row indices: {format_list(reported_indices)})."
            )
    min_target_count = int((~is_missing[has_weight]).sum(axis=0).min())
    if min_target_count < 2:
        raise ValueError(  # scikit-learn's estimator checks match "1 sample".
            "fit needs at least 2 samples with a sample_weight above 0 and a target that is not "
            f"NaN; got {format_count(min_target_count, 'sample')}."
        )
    return np.flatnonzero(~is_missing.all(axis=1) & has_weight)


def _infer_columns(
    data: Data, parsed_columns: Sequence[ParsedColumn], row_indices: Indices, notes: list[str]
) -> list[Column]:
    """Infer the column types from `row_indices`, and check that the columns can be trained on."""
    names = get_column_names(data) or [f"column {index}" for index in range(len(parsed_columns))]
    columns = [
        infer_column(name, parsed, row_indices, notes)
        for name, parsed in zip(names, parsed_columns)
    ]
    _check_header(names, parsed_columns)
    if all(column.kind == "left out" for column in columns):
        raise ValueError(
            f"x has nothing to learn from: each of its columns, {format_quoted_list(names)}, is "
            "empty or text that is nearly all unique. If x was read from a file, check the "
            "separator."
        )
    feature_count = estimate_feature_count(columns)
    check_limit(FEATURE_LIMIT, feature_count)
    check_limit(ELEMENT_LIMIT, feature_count * len(row_indices))
    return columns


def _check_header(names: Sequence[str], parsed_columns: Sequence[ParsedColumn]) -> None:
    """Reject a table with generated column names whose first row is the real header."""
    has_generated_name = any(re.fullmatch(_GENERATED_NAME_PATTERN, name) for name in names[1:])
    if has_generated_name and all(map(_is_first_value_unique_text, parsed_columns)):
        raise ValueError(
            f"x has the column names {format_quoted_list(names)}, and its first row looks like a "
            "header. Skip the lines above the header when reading the file."
        )


def _is_first_value_unique_text(parsed: ParsedColumn) -> bool:
    return parsed.column_type == "text" and bool((parsed.values == parsed.values[0]).sum() == 1)


def _deduplicate(x: Array, y: Array) -> tuple[Indices, Indices, bool]:
    """Return the rows to keep, each row's index among them, and whether it is a frequency table.

    Duplicates add no information, so they are merged into one row with their total weight. All
    rows of a frequency table are kept.
    """
    input_ids = find_first_duplicates(x)
    row_ids = find_first_duplicates(np.column_stack([input_ids, y]))
    first_indices = np.unique(row_ids)
    threshold = _FREQUENCY_TABLE_TARGETS_PER_INPUT * len(np.unique(input_ids))
    if len(first_indices) < 2 or len(first_indices) >= threshold:
        return np.arange(len(x)), np.arange(len(x)), True
    return first_indices, np.searchsorted(first_indices, row_ids), False


def _remove_sentinel_values(
    columns: Sequence[Column],
    x: Array,
    y: Array,
    row_indices: Indices,
    is_target_numeric: bool,
    notes: list[str],
) -> tuple[Array, Array, Mask]:
    """Return `x` and `y` at `row_indices`, with sentinels as NaN, and a mask of changed rows."""
    matrix = np.column_stack([x[row_indices], y[row_indices]])
    is_numeric = [column.kind in ("number", "date") for column in columns]
    is_numeric += [is_target_numeric] * y.shape[1]
    sentinel_mask = find_sentinel_values(matrix, np.array(is_numeric))
    for index in np.flatnonzero(sentinel_mask.any(axis=0)).tolist():
        if index < len(columns):
            name = format_column_name(columns[index].name)
            action = "treated as missing"
        else:
            name = "y"
            action = "dropped"
        locations = [
            f"{matrix[row_index, index]:g} at row {row_indices[row_index]}"
            for row_index in np.flatnonzero(sentinel_mask[:, index])
        ]
        notes.append(
            f"In {name}, extreme outliers (probably sentinel values) are {action}: "
            f"{format_list(locations)}."
        )
    matrix[sentinel_mask] = np.nan
    x, y = np.split(matrix, [len(columns)], axis=1)
    return x, y, sentinel_mask.any(axis=1)
