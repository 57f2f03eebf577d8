"""Inferring from the training data whether a column is numeric, categorical or to be dropped."""

from collections import Counter

import numpy as np

from minibp.data import Array, Indices
from minibp.data.invalid_values import MEASUREMENT_REGEX, is_numeric_text
from minibp.data.parsing import ParsedColumn
from minibp.estimators.preprocessing.columns import (
    Column,
    count_labels,
    format_category,
    format_column_name,
)
from minibp.text import format_quoted_list

# Text that denotes a missing value. Only some file readers convert it to NaN, so type inference
# ignores it.
_MISSING_VALUE_MARKERS = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."})
# The fraction of rows with a unique text value above which a column is dropped as an identifier.
_MAX_UNIQUE_FRACTION = 0.9


def infer_column(name: str, parsed: ParsedColumn, row_indices: Indices, notes: list[str]) -> Column:
    """Infer a column's type and categories from `row_indices`; append warnings to `notes`."""
    values = parsed.values[row_indices]
    if np.isnan(values).all():
        return Column(name, "left out", became="dropped: all values are missing")
    if parsed.column_type not in ("category", "text"):
        return Column(name, parsed.column_type)

    counts = _count_categories(values, parsed)
    if parsed.column_type == "text":
        unique_count = sum(count == 1 for count in counts.values())
        if _is_mostly_numeric(counts, unique_count):
            return Column(name, "number")  # `encode_columns` then raises, naming an invalid value.
        if unique_count > _MAX_UNIQUE_FRACTION * counts.total():
            return Column(name, "left out", became="dropped: text is nearly all unique")

    variant_counts = Counter(category.casefold() for category in counts)
    case_variants = sorted(
        category for category in counts if variant_counts[category.casefold()] > 1
    )
    if case_variants:
        notes.append(
            f"In {format_column_name(name)}, {format_quoted_list(case_variants)} differ only in "
            "letter case, and are treated as separate categories."
        )
    # Sorting by frequency makes the infrequent categories one contiguous range of indices.
    categories = sorted(counts, key=lambda category: (-counts[category], category))
    return Column(name, "category", tuple(categories))


def _count_categories(codes: Array, parsed: ParsedColumn) -> Counter[str]:
    """Count the categories that occur in `codes`. Several labels may be the same category."""
    counts: Counter[str] = Counter()
    for label, count in zip(parsed.labels, count_labels(codes, len(parsed.labels))):
        counts[format_category(label)] += int(count)
    return +counts  # Unary plus removes the zero counts.


def _is_mostly_numeric(counts: Counter[str], unique_count: int) -> bool:
    """Return whether over half of the non-missing text is numbers, dates or measurements."""
    present_count = sum(
        count for text, count in counts.items() if text.lower() not in _MISSING_VALUE_MARKERS
    )
    numeric_count = sum(count for text, count in counts.items() if is_numeric_text(text))
    # Text such as "3 kg" is categorical if it repeats. Otherwise it counts as numeric, so that the
    # user gets an error and the column is not dropped as an identifier.
    if unique_count > present_count / 2:
        numeric_count += sum(
            count for text, count in counts.items() if MEASUREMENT_REGEX.fullmatch(text)
        )
    return numeric_count > present_count / 2
