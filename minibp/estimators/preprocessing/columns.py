"""The fitted description of each input column, and the encoding of its values as numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np

from minibp.data import Array, Indices
from minibp.data.column_names import get_column_labels
from minibp.data.invalid_values import (
    MEASUREMENT_REGEX,
    TIME_FIX_HINT,
    describe_invalid_value,
    describe_invalid_values,
    format_invalid_value,
    is_numeric_text,
    is_numeric_type,
)
from minibp.data.parsing import ParsedColumn, as_category_label, as_date_if_period
from minibp.text import format_list, format_quoted_list, normalize_text

_MAX_MAGNITUDE = 1e308  # The largest valid absolute value, just below the largest float64.

# Templates of pandas code for `format_invalid_value`, in which {c} stands for the column.
_UNIT_FIX_HINT = (
    "{c} = pd.to_numeric({c}.str.extract('([-+.,0-9eE ]*[0-9])')[0]), if all have the same unit"
)
_BOOLEAN_FIX_HINT = "{c} = {c}.str.lower().map(dict(true=1, false=0))"
_CATEGORICAL_FIX_HINT = "; or, to treat the column as categorical, {c} = {c}.astype('category')"

# The word for each `Column.kind` that accepts no text, as in "the column was numeric in fit".
_DESCRIPTION_BY_KIND = frozendict(number="numeric", boolean="boolean", date="dates")


@dataclass(frozen=True)
class Column:
    """What a fitted estimator knows about one input column.

    Attributes
    ----------
    name : str
        The column name, or ``"column j"`` for column j of an array.
    kind : {"number", "boolean", "date", "category", "left out"}
        The inferred column type. "left out" means that the column was dropped.
    levels : tuple of str
        The categories of a categorical column, in order of decreasing frequency.
    has_missing : bool
        Whether the column had missing values in the training data.
    became : str
        A description of the column's encoding, as shown by ``summary()``.
    """

    name: str
    kind: Literal["number", "boolean", "date", "category", "left out"]
    levels: tuple[str, ...] = ()
    has_missing: bool = False
    became: str = ""

    def encode(self, parsed: ParsedColumn, notes: list[str]) -> Array:
        """Return the values as numbers, NaN if missing. Report unknown categories in `notes`."""
        if self.kind == "left out":
            return np.full(len(parsed.values), np.nan)
        if self.kind != "category":
            return (parsed.plain_column or parsed).values

        # Encode each distinct label once, and then look up the rows by their label codes.
        parsed = parsed.categorical_column or parsed
        is_present = ~parsed.missing_mask
        if parsed.labels:
            labels = parsed.labels
            codes = parsed.values[is_present].astype(np.intp)
        else:
            distinct, codes = np.unique(parsed.values[is_present], return_inverse=True)
            labels = [as_category_label(parsed.column_type, value) for value in distinct.tolist()]
        used_codes = np.flatnonzero(np.bincount(codes)).tolist()
        value_by_code = np.full(len(labels), np.nan)
        used_labels = [labels[code] for code in used_codes]
        value_by_code[used_codes] = self._find_category_indices(used_labels, notes)
        encoded = np.full(len(is_present), np.nan)
        encoded[is_present] = value_by_code[codes]
        return encoded

    def format_value(self, value: float) -> str:
        """Format an encoded number or date for a message."""
        return str(np.datetime64(round(value), "s")) if self.kind == "date" else f"{value:.6g}"

    def find_encoding_error(
        self, parsed: ParsedColumn, data: Any, column_label: object, is_training: bool
    ) -> str | None:
        """Describe a value that cannot be encoded, with a fix hint; None if all are valid."""
        if self.kind in ("category", "left out"):
            return None
        parsed = parsed.plain_column or parsed
        if parsed.labels:
            return self._describe_non_numeric_label(parsed, data, column_label, is_training)
        if not parsed.is_finite and np.isinf(parsed.values).any():
            row_index = int(np.isinf(parsed.values).argmax())
            description, fix_hint = describe_invalid_value(np.inf, _MAX_MAGNITUDE)
            return format_invalid_value(data, "x", column_label, row_index, description, fix_hint)
        is_type_mismatch = (parsed.column_type == "date") != (self.kind == "date")
        if is_type_mismatch and not parsed.missing_mask.all():
            return (
                f"column {column_label!r}: {parsed.column_type}s, but fit was given {self.kind}s."
            )
        return None

    def _describe_non_numeric_label(
        self, parsed: ParsedColumn, data: Any, column_label: object, is_training: bool
    ) -> str:
        """Describe a label that is not a number, in a `parsed` column that has text."""
        labels = parsed.labels
        used_codes = np.flatnonzero(count_labels(parsed.values, len(labels))).tolist()
        invalid_codes = [code for code in used_codes if not is_numeric_type(type(labels[code]))]
        index, description, fix_hint = describe_invalid_values(
            [labels[code] for code in invalid_codes], _MAX_MAGNITUDE
        )
        code = invalid_codes[index]
        text = format_category(labels[code])
        if MEASUREMENT_REGEX.fullmatch(text) and not is_numeric_text(text):
            fix_hint = TIME_FIX_HINT if ":" in text else _UNIT_FIX_HINT
        elif self.kind == "boolean":
            fix_hint = _BOOLEAN_FIX_HINT
        # Estimators encode categories themselves, so replace the advice to call get_dummies.
        fix_hint = fix_hint.split("; {t}")[0]
        if is_training:  # After fit, the column's kind is fixed.
            fix_hint += _CATEGORICAL_FIX_HINT
        row_index = int((parsed.values == code).argmax())
        return format_invalid_value(data, "x", column_label, row_index, description, fix_hint)

    def _find_category_indices(self, labels: Sequence[Any], notes: list[str]) -> list[float]:
        """Return each label's index in `levels`, or NaN if it is unknown.

        Without an exact match, a normalized one is used, and then a case-insensitive one if it is
        unambiguous. The `levels` of a file of version 2 are not normalized.
        """
        exact_indices = {level: float(index) for index, level in enumerate(self.levels)}
        normalized_indices: dict[str, float] = {}
        for level, index in exact_indices.items():
            normalized_indices.setdefault(normalize_text(level), index)
        casefolded_indices: dict[str, float] = {}
        for category, index in normalized_indices.items():
            key = category.casefold()
            casefolded_indices[key] = np.nan if key in casefolded_indices else index

        def find_index(label: Any) -> float:
            if (index := exact_indices.get(_format_label(label))) is not None:
                return index
            category = format_category(label)
            casefolded_index = casefolded_indices.get(category.casefold(), np.nan)
            return normalized_indices.get(category, casefolded_index)

        indices = list(map(find_index, labels))
        unknown = [
            _format_label(label) for label, index in zip(labels, indices) if math.isnan(index)
        ]
        if unknown:
            notes.append(
                f"In {format_column_name(self.name)}, the unknown categories "
                f"{format_quoted_list(unknown)} are treated as missing values."
            )
        return indices


def encode_columns(
    columns: Sequence[Column],
    parsed_columns: Sequence[ParsedColumn],
    data: Any,
    notes: list[str],
    *,
    is_training: bool,
) -> Array:
    """Return the encoded matrix, (n_samples, n_features), and append any warnings to `notes`.

    `data` is the table that `parsed_columns` came from. One `ValueError` names all invalid columns.
    Only if `is_training` does it suggest a categorical dtype.
    """
    column_labels = get_column_labels(data) or range(len(columns))
    errors = [
        column.find_encoding_error(parsed, data, column_label, is_training)
        for column, parsed, column_label in zip(columns, parsed_columns, column_labels)
    ]
    if any(errors):
        error_lines = format_list([error for error in errors if error], "\n  ")
        fix_hint = "Convert those values or replace them with NaN."
        if is_training:
            description = "look like numbers or dates"
            fix_hint += " To treat a column as categorical, give it a categorical dtype."
        else:
            kinds = {_DESCRIPTION_BY_KIND[column.kind] for column in compress(columns, errors)}
            description = f"were {' or '.join(sorted(kinds))} in fit"
        raise ValueError(
            f"x has columns that {description}, but have invalid values at\n"
            f"  {error_lines}\n{fix_hint}"
        )
    encoded = [column.encode(parsed, notes) for column, parsed in zip(columns, parsed_columns)]
    return np.array(encoded, np.float64).T


def count_labels(codes: Array, label_count: int) -> Indices:
    """Count the occurrences of each label code, ignoring NaN."""
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=label_count)


def format_column_name(name: str) -> str:
    """Return a `Column.name` for a message: "column 'city'", or "column 3" if it was generated."""
    return name if re.fullmatch(r"column \d+", name) else f"column {name!r}"


def format_category(label: Any) -> str:
    """Return a label's category name, in Unicode form NFC. A period is named by its start time."""
    return normalize_text(_format_label(as_date_if_period(label)))


def _format_label(label: Any) -> str:
    """Return a label as text. Surrounding whitespace is ignored, and 1.0 equals 1."""
    is_integral = isinstance(label, float | np.floating) and float(label).is_integer()
    return str(int(label) if is_integral else label).strip()
