"""Column-wise parsing of mixed data: numbers, booleans, dates, categories, text, missing values.

In each function, `name` is the name of the argument in error messages.
"""

import datetime
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from minibp.data.adapters import get_adapter, is_period_type, is_two_dimensional, unwrap_pandas_time
from minibp.data.conversion import Array, Mask, as_array, as_numpy, undo_string_coercion
from minibp.data.invalid_values import is_missing, is_numeric_type

type ColumnType = Literal["number", "boolean", "date", "category", "text"]

_DATE_TYPES = (datetime.date, np.datetime64)
# The types that are encoded as seconds. A time of day is the duration since midnight.
_DURATION_TYPES = (datetime.timedelta, np.timedelta64, datetime.time)


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """One column, converted to numbers.

    Attributes
    ----------
    column_type : {"number", "boolean", "date", "category", "text"}
        "category" if the column has a categorical dtype, and "text" if no other type applies.
    values : ndarray of shape (n_samples,)
        NaN marks a missing value. A date is in seconds since 1970 UTC, and a duration is a
        "number" of seconds. For "category" and "text", the values are indices into `labels`.
    labels : sequence
        The distinct values of a "category" or "text" column. Empty for the other types.
    plain_column : ParsedColumn or None
        For a "category" column of numbers, booleans or dates, the same data without the
        categorical dtype.
    categorical_column : ParsedColumn or None
        For a "date" column of Period objects, the same data as a "category" column.
    """

    column_type: ColumnType
    values: Array
    labels: Sequence[Any] = ()
    plain_column: ParsedColumn | None = None
    categorical_column: ParsedColumn | None = None

    @cached_property
    def is_finite(self) -> bool:
        """True if no value is missing or infinite."""
        return bool(np.isfinite(self.values).all())

    @property
    def missing_mask(self) -> Mask:
        """True for each missing value."""
        return np.isnan(self.values)


def parse_table(data: Any, name: str) -> list[ParsedColumn]:
    """Parse the columns of a DataFrame, a 2-D array or a list of rows. Reject 1-D data."""
    if get_adapter(data) and is_two_dimensional(data):
        return parse_columns(data, name)
    array = as_raw_array(data, name)
    if array.ndim < 2:
        # scikit-learn's estimator checks match "Reshape your data".
        raise ValueError(
            f"{name} must have shape (n_samples, n_features), but has shape {array.shape}. "
            f"Reshape your data: {name}.reshape(-1, 1) if it is one feature, "
            f"{name}.reshape(1, -1) if it is one sample."
        )
    return [_parse_column(column, name) for column in array.T]


def parse_columns(data: Any, name: str) -> list[ParsedColumn]:
    """Parse the columns of 2-D data. A Series or other 1-D data is a single column."""
    adapter = get_adapter(data)
    # An empty DataFrame falls through to as_raw_array, which rejects it.
    if adapter and len(data) and all(getattr(data, "shape", ())):
        columns = adapter.get_columns(data) if is_two_dimensional(data) else [data]
        return [
            _parse_column(adapter.column_to_numpy(column), name, adapter.is_categorical(column))
            for column in columns
        ]
    array = as_raw_array(data, name)
    matrix = array.reshape(len(np.atleast_1d(array)), -1)
    return [_parse_column(column, name) for column in matrix.T]


def as_raw_array(data: Any, name: str) -> NDArray[Any]:
    """Return `data` as an array whose elements keep their types. Masked values become None."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        data = np.where(data.mask, np.array(None), data.data)
    array = as_numpy(data, name)
    if array.size == 0 or array.ndim > 2 or array.dtype.kind == "c":
        as_array(array, name)  # Raises the specific error for each of these cases.
    return undo_string_coercion(array, data)


def as_category_label(column_type: ColumnType, number: float) -> Any:
    """Convert a parsed value to a label that is the same for a plain and a categorical column."""
    if column_type == "date":
        timestamp = np.datetime64(round(number * 1e3), "ms")
        return np.datetime64(np.datetime_as_string(timestamp, "auto"))  # The coarsest exact unit.
    return bool(number) if column_type == "boolean" else number


def as_date_if_period(label: Any) -> Any:
    """Return the category label of a period's start time, and any other `label` unchanged."""
    return as_category_label("date", _as_number(label)) if is_period_type(type(label)) else label


def _parse_column(column: NDArray[Any], name: str, is_categorical: bool = False) -> ParsedColumn:
    if column.ndim > 1:
        raise TypeError(
            f"{name} has a column with several values per row: split it into scalar columns."
        )
    match column.dtype.kind:
        case "i" | "u" | "f":
            return ParsedColumn("number", column)
        case "b":
            return ParsedColumn("boolean", column.astype(np.float64))
        case "M":
            return ParsedColumn("date", (column - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        case "m":
            return ParsedColumn("number", column / np.timedelta64(1, "s"))
        case _:
            return _parse_object_column(column, name, is_categorical)


def _parse_object_column(column: NDArray[Any], name: str, is_categorical: bool) -> ParsedColumn:
    """Parse a column of Python objects, converting each distinct value only once."""
    codes, labels = factorize_column(column, name)
    is_present = np.array([not is_missing(label) and str(label).strip() != "" for label in labels])
    codes_or_nan = np.where(is_present[codes], codes, np.nan)
    present_types = {type(label) for label, present in zip(labels, is_present) if present}
    value_type = _infer_column_type(present_types)
    if value_type == "text":
        return ParsedColumn("category" if is_categorical else "text", codes_or_nan, labels)

    numbers = [
        _as_number(label) if present else np.nan for label, present in zip(labels, is_present)
    ]
    plain_column = ParsedColumn(value_type, np.array(numbers)[codes])
    if any(map(is_period_type, present_types)):
        # Periods stay labels, because files of version 2 name their categories as in "2020Q1".
        period_column = ParsedColumn("category", codes_or_nan, labels, plain_column)
        if is_categorical:
            return period_column
        return replace(plain_column, categorical_column=period_column)
    if not is_categorical:
        return plain_column

    category_labels = []
    for label, number, present in zip(labels, numbers, is_present):
        if type(label) is int:
            number = label  # A float would round a large integer.
        elif not present:
            number = 0  # A placeholder: no row refers to the label of a missing value.
        category_labels.append(as_category_label(value_type, number))
    return ParsedColumn("category", codes_or_nan, category_labels, plain_column)


def factorize_column(column: NDArray[Any], name: str) -> tuple[NDArray[Any], list[Any]]:
    """Return an integer code per row, and the distinct values in order of first appearance."""
    code_by_value: dict[Any, int] = {}
    try:
        codes = [code_by_value.setdefault(value, len(code_by_value)) for value in column.tolist()]
    except TypeError as error:
        # scikit-learn's estimator checks match "argument must be ... string ... number".
        raise TypeError(
            f"{name} has an element that is not a scalar ({error}): each argument must be a "
            "string, a date or a number."
        ) from None
    return np.array(codes), list(code_by_value)


def _infer_column_type(value_types: set[type]) -> ColumnType:
    """Infer a column's type from the Python types of its non-missing values."""
    if value_types and value_types <= {bool, np.bool_}:
        return "boolean"
    if all(is_numeric_type(cls) or issubclass(cls, _DURATION_TYPES) for cls in value_types):
        return "number"
    if all(issubclass(cls, _DATE_TYPES) or is_period_type(cls) for cls in value_types):
        return "date"
    return "text"


def _as_number(value: Any) -> float:
    """Convert a number to a float, and a date, a time of day or a duration to seconds."""
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.timestamp()
    if is_period_type(type(value)):
        value = unwrap_pandas_time(value)
    if isinstance(value, _DATE_TYPES):
        value = np.datetime64(value) - np.datetime64(0, "s")  # The duration since 1970.
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    return float(value)
