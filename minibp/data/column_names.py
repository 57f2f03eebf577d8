"""Reading a DataFrame's column names, and matching columns to the names seen in training.

A column's label is the object that the library stores, which in pandas can have any type.
Its name is that label as a string.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from minibp.data.adapters import get_adapter, is_two_dimensional
from minibp.text import format_list, normalize_text


def get_column_labels(data: Any) -> list[Any]:
    """Return a DataFrame's column labels, or an empty list for other data."""
    adapter = get_adapter(data)
    return list(adapter.get_column_labels(data)) if adapter and is_two_dimensional(data) else []


def get_column_names(data: Any) -> tuple[str, ...] | None:
    """Return a DataFrame's column names, or None for other data."""
    return tuple(map(str, get_column_labels(data))) or None


def get_target_names(data: Any) -> tuple[str, ...] | None:
    """Return a DataFrame's column names or a Series' name, or None if `data` has neither."""
    if not get_adapter(data) or is_two_dimensional(data):
        return get_column_names(data)
    series_name = getattr(data, "name", None)
    return None if series_name in (None, "") else (str(series_name),)


def select_columns(data: Any, expected_names: tuple[str, ...] | None, name: str) -> Any:
    """Return the columns `expected_names` of a DataFrame, in that order.

    If either side has no names, return `data` unchanged, so that columns match by position.
    `name` is the name of the argument in error messages.
    """
    if expected_names is None:
        return data
    adapter = get_adapter(data)
    if adapter is None:
        return data
    is_series = hasattr(data, "iloc") and not is_two_dimensional(data)
    may_be_row = is_series and len(expected_names) > 1
    if may_be_row and all(find_name_indices(expected_names, list(map(str, data.index)))):
        data = data.to_frame().T  # The Series is one row of a DataFrame, such as frame.iloc[0].
    actual_names = get_column_names(data)
    if actual_names is None or actual_names == expected_names:
        return data

    matches = find_name_indices(expected_names, actual_names)
    missing_names = [label for label, indices in zip(expected_names, matches) if not indices]
    if missing_names:
        if _is_default_numbering(actual_names) or _is_default_numbering(expected_names):
            return data
        raise ValueError(
            f"{name} lacks the columns [{format_list(list(map(repr, missing_names)))}] that were "
            f"used in training; it has [{format_list(list(map(repr, actual_names)))}]. Add or "
            f"rename them, or pass {name}.to_numpy() to match columns by position."
        )
    column_indices = [indices[0] for indices in matches]
    use_counts = Counter(column_indices)
    duplicate_names = sorted(
        {
            label
            for label, indices in zip(expected_names, matches)
            if len(indices) > 1 or use_counts[indices[0]] > 1
        }
    )
    if duplicate_names:
        raise ValueError(
            f"The columns of {name} cannot be matched by name, because {duplicate_names} occur "
            "more than once. Make the names unique, or keep the column order used in training."
        )
    return adapter.take_columns(data, column_indices)


def find_name_indices(names: Sequence[str], available_names: Sequence[str]) -> list[list[int]]:
    """Return, for each of `names`, the indices of its matches in `available_names`.

    Without an exact match, names match if they are equal after Unicode normalization.
    """
    exact_indices = defaultdict(list)
    normalized_indices = defaultdict(list)
    for index, name in enumerate(available_names):
        exact_indices[name].append(index)
        normalized_indices[normalize_text(name)].append(index)
    return [exact_indices[name] or normalized_indices[normalize_text(name)] for name in names]


def _is_default_numbering(names: tuple[str, ...]) -> bool:
    """Return whether `names` are "0", "1", "2", ..., which pandas assigns to unnamed columns."""
    return names == tuple(map(str, range(len(names))))
