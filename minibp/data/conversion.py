"""Conversion of lists, arrays and DataFrames to validated numpy arrays.

In each function, `name` is the name of the argument in error messages.
"""

import math
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from minibp.data.adapters import get_adapter, is_two_dimensional
from minibp.data.invalid_values import build_invalid_values_error, is_missing, is_numeric_type
from minibp.text import format_count, quote_text

type Array = NDArray[np.floating[Any]]
"""An array of floats. Inside minibp, rows are samples."""
type Data = ArrayLike
"""User input: a list, an array of any real dtype, or a DataFrame or column of pandas, polars
or pyarrow."""
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# The maximum size of a dense matrix that minibp allocates: 2 GB as float64.
MAX_ELEMENT_COUNT = 250_000_000
_MAX_FLOAT_BY_ITEMSIZE = frozendict(
    {4: np.float64(np.finfo(np.float32).max), 8: np.finfo(np.float64).max}
)
_MIN_LARGE_ARRAY_SIZE = 4096  # The array size from which the range check avoids a temporary array.


def as_array(data: Data, name: str, itemsize: int = 8, *, allow_nan: bool = False) -> Array:
    """Return `data` as an array of finite real numbers that fit a float of `itemsize` bytes.

    A numeric array keeps its dtype and is not copied, so the result must not be modified.
    With `allow_nan`, NaN is valid too.
    """
    array = data if type(data) is np.ndarray else as_numpy(data, name)
    if array.size == 0:
        # scikit-learn's estimator checks match this wording.
        contents = "0 feature(s)" if array.ndim == 2 and len(array) else "no samples"
        raise ValueError(
            f"{name} is empty: it has {contents} (shape={array.shape}) "
            "while a minimum of 1 is required. If it was read from a file, check the separator."
        )
    if array.ndim > 2:
        raise ValueError(
            f"{name} has shape {array.shape}, but must be 1-D or 2-D, with one row per sample: "
            f"flatten each sample with {name}.reshape(len({name}), -1)."
        )

    numbers = array
    if array.dtype.kind == "O":
        value_types = set(map(type, array.flat)) - {NoneType}  # None converts to NaN.
        if all(map(is_numeric_type, value_types)):
            numbers = array.astype(np.float64)
    dtype_kind = numbers.dtype.kind
    max_magnitude = _MAX_FLOAT_BY_ITEMSIZE[itemsize]
    if dtype_kind in "iub":
        return numbers
    if dtype_kind == "f":
        if _is_in_range(numbers, max_magnitude):
            return numbers
        if allow_nan:
            as_array(np.where(np.isnan(numbers), 0, numbers), name, itemsize)  # Check the rest.
            return numbers
    if dtype_kind == "c":
        raise ValueError(
            f"Complex data not supported: pass {name}.real and {name}.imag as columns."
        )
    raise build_invalid_values_error(data, undo_string_coercion(array, data), name, max_magnitude)


def _is_in_range(numbers: Array, max_magnitude: float) -> bool:
    """Return whether no number is NaN or exceeds `max_magnitude` in absolute value."""
    if numbers.size >= _MIN_LARGE_ARRAY_SIZE:
        with np.errstate(all="ignore"):
            # If every finite value of the dtype is in range, a finite sum proves it in one pass.
            if np.finfo(numbers.dtype).max <= max_magnitude and np.isfinite(numbers.sum()):
                return True
        numbers = np.array([numbers.min(), numbers.max()])
    return bool(float(np.maximum.reduce(np.abs(numbers), axis=None)) <= max_magnitude)


def as_numpy(data: Any, name: str) -> Array:
    """Return `data` as an array of any dtype, rejecting input that np.asarray would corrupt."""
    if adapter := get_adapter(data):
        return (
            adapter.frame_to_numpy(data)
            if is_two_dimensional(data)
            else adapter.column_to_numpy(data)
        )
    if data is None:
        if name == "y":  # scikit-learn's estimator checks match this wording.
            raise ValueError("This call requires y to be passed, but the target y is None.")
        raise ValueError(f"{name} is None: pass a list, an array or a DataFrame.")
    if hasattr(data, "toarray"):
        element_count = math.prod(data.shape)
        if element_count > MAX_ELEMENT_COUNT:
            raise ValueError(
                f"{name} is sparse, and would have {element_count:,} elements as a dense matrix. "
                f"The limit is {MAX_ELEMENT_COUNT:,}. Regressor and Classifier accept categorical "
                "columns without one-hot encoding."
            )
        data = data.toarray()
    if hasattr(data, "filled") and np.ma.is_masked(data):
        position = np.argwhere(np.atleast_1d(data.mask))[0]
        column_index = position[1] if len(position) > 1 else 0
        raise ValueError(
            f"{name} has a masked value at row {position[0]}, column {column_index}. "
            f"Drop those rows from both x and y, or pass {name}.filled(value)."
        )
    try:
        return np.asarray(data)
    except ValueError as error:
        lengths = [np.size(np.array(row, dtype=object)) for row in data]
        ragged_index = next((i for i, length in enumerate(lengths) if length != lengths[0]), 0)
        raise ValueError(
            f"{name} is ragged: row 0 has {lengths[0]} values and row {ragged_index} has "
            f"{lengths[ragged_index]}. Every row needs the same number of scalar values."
        ) from error


def undo_string_coercion(array: NDArray[Any], data: Any) -> NDArray[Any]:
    """Return `array`, or, if it has a string dtype, its source `data` as an object array.

    A single string in a list makes numpy convert every element to a string. In the object array,
    each element keeps its original type.
    """
    return np.asarray(data, dtype=object) if array.dtype.kind in "UST" else array


def as_matrix(data: Data, name: str) -> Array:
    """Return `data` as C-contiguous float64 (n_samples, n_columns). 1-D data is one column."""
    array = np.ascontiguousarray(as_array(data, name), dtype=np.float64)
    return array.reshape(len(array), -1)


def as_labels(data: Data, name: str) -> NDArray[Any]:
    """Return class labels of any type as an array, rejecting missing labels and mixed types."""
    labels = as_numpy(data, name)
    if labels.dtype.kind in "fc" or labels.size == 0:
        return as_array(labels, name)
    if labels.dtype.kind not in "OUMm":
        return labels
    values = undo_string_coercion(labels, data).ravel()
    for row_index, label in enumerate(values):
        if is_missing(label):
            raise ValueError(
                f"{name} has a missing label (NaN) at row {row_index}: drop that row from x and y."
            )
        if isinstance(label, str) != isinstance(values[0], str):
            raise TypeError(
                f"{name} mixes string and non-string labels, such as {quote_text(values[0])} "
                f"and {quote_text(label)}: "
                "convert them all to strings."
            )
    # Numbers have dtype object only if they were categorical, or had missing values, now dropped.
    if labels.dtype.kind == "O" and all(map(is_numeric_type, set(map(type, values)))):
        return np.array(labels.tolist())
    return labels


def as_sample_weight(
    data: Data | None, row_count: int, dropped_mask: Mask | None = None
) -> Array | None:
    """Return validated sample weights of shape (row_count,), or None if `data` is None.

    `dropped_mask` masks the rows that the caller will drop. Their weights may be NaN.
    """
    if data is None:
        return None
    array = as_array(data, "sample_weight", allow_nan=True)
    is_scalar_for_single_row = array.ndim == 0 and row_count == 1
    if array.shape not in ((row_count,), (row_count, 1)) and not is_scalar_for_single_row:
        raise ValueError(
            f"sample_weight has shape {array.shape}, but needs one weight per sample: "
            f"({row_count},)."
        )
    array = array.ravel()
    if dropped_mask is not None:
        array = np.where(dropped_mask & np.isnan(array), 1, array)
    weight = as_matrix(array, "sample_weight")
    if weight.min() < 0:
        raise ValueError(
            f"sample_weight is negative at row {weight.argmin()} ({weight.min():g}): "
            "use 0 to exclude a sample."
        )
    if not weight.any():
        raise ValueError("sample_weight is all zero: at least one weight must be above zero.")
    return weight[:, 0]


def check_same_row_count(x: Array, y: Array) -> None:
    """Raise ValueError unless `x` and `y` have the same number of rows."""
    if len(x) == len(y):
        return
    message = f"x has {format_count(len(x), 'row')} and y has {len(y)}."
    for name, array, other_row_count in (("x", x, len(y)), ("y", y, len(x))):
        looks_transposed = is_two_dimensional(array) and array.shape[1] == other_row_count > len(
            array
        )
        if looks_transposed:
            raise ValueError(
                f"{message} Rows are samples, but {name} has {other_row_count} columns: "
                f"if it holds one sample per column, as in MATLAB, pass {name}.T."
            )
    raise ValueError(f"{message} Each sample needs one row in both.")


def make_read_only(array: Array) -> Array:
    """Clear the writeable flag of `array`, in place, and return `array`."""
    array.setflags(write=False)
    return array
