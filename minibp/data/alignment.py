"""Row selection that keeps inputs, targets and sample weights aligned."""

from typing import Any

import numpy as np

from minibp.data.adapters import get_adapter
from minibp.data.conversion import Indices, Mask, as_numpy, undo_string_coercion
from minibp.data.parsing import parse_columns


def check_same_index(**arguments: Any) -> None:
    """Raise ValueError if pandas `arguments` have the same index labels in different orders.

    minibp aligns rows by position, whereas a pandas user may expect alignment by label.
    """
    indexes = [(name, data.index) for name, data in arguments.items() if hasattr(data, "iloc")]
    for name, index in indexes[1:]:
        first_name, first_index = indexes[0]
        is_comparable = len(index) == len(first_index) and index.nlevels == first_index.nlevels
        if not is_comparable or index.equals(first_index):
            continue
        if index.isin(first_index).all() and first_index.isin(index).all():
            raise ValueError(
                f"{first_name} and {name} have the same index labels in a different order, so "
                f"their alignment is ambiguous. Pass {name}.loc[{first_name}.index] to align the "
                f"rows by label, or {name}.to_numpy() to align them by position."
            )


def drop_empty_rows(x: Any, y: Any, **row_arguments: Any) -> list[Any]:
    """Return `x`, `y` and `row_arguments` without the rows where all of `x` and `y` is missing.

    An argument with a different row count is not filtered, so the caller's validation reports it.
    """
    check_same_index(x=x, y=y, **row_arguments)
    arguments = [x, y, *row_arguments.values()]
    y_is_empty = _find_empty_rows(y, "y")
    if not y_is_empty.any():
        return arguments
    x_is_empty = _find_empty_rows(x, "x")
    row_count = len(y_is_empty)
    if len(x_is_empty) != row_count:
        return arguments

    nonempty_indices = np.flatnonzero(~(x_is_empty & y_is_empty))
    for position, (name, argument) in enumerate(zip(["x", "y", *row_arguments], arguments)):
        if argument is not None:
            data = as_indexable(argument, name)
            if len(data) == row_count:
                arguments[position] = take_rows(data, nonempty_indices)
    return arguments


def as_indexable(data: Any, name: str) -> Any:
    """Return a DataFrame, a column or an array unchanged, and convert other data to an array."""
    if get_adapter(data) or isinstance(data, np.ndarray):
        return data
    array = as_numpy(data, name)
    if array.dtype.kind != "U":
        return array
    objects = undo_string_coercion(array, data)
    return array if all(isinstance(value, str) for value in objects.flat) else objects


def take_rows(data: Any, indices: Indices) -> Any:
    """Return the rows at the positions `indices`. `data` is a result of `as_indexable`."""
    adapter = get_adapter(data)
    return adapter.take_rows(data, indices) if adapter else data[indices]


def _find_empty_rows(data: Any, name: str) -> Mask:
    """Return a mask of the rows whose values are all missing.

    As a fast path, a numeric array without NaN gives ``[False]``, whatever its row count.
    """
    if type(data) is np.ndarray and data.dtype.kind in "iufb" and not np.isnan(data).any():
        return np.zeros(1, bool)
    is_empty: Mask = np.all([column.missing_mask for column in parse_columns(data, name)], axis=0)
    return is_empty
