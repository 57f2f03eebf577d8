"""Parsing regression targets."""

import numpy as np

from minibp.data import Array, Data, as_array
from minibp.data.parsing import parse_columns


def parse_targets(y: Data) -> Array:
    """Return the targets as floats of shape (n_samples, n_outputs), with NaN where missing."""
    columns = []
    for parsed in parse_columns(y, "y"):
        if parsed.column_type in ("text", "date"):
            _as_numeric_targets(y)  # Raises an error that names a non-numeric value.
        if parsed.labels:  # A categorical column of numbers. The code -1 selects the appended NaN.
            value_by_code = np.append(_as_numeric_targets(parsed.labels), np.nan)
            codes = np.nan_to_num(parsed.values, nan=-1).astype(int)
            columns.append(value_by_code[codes])
        else:
            columns.append(parsed.values)
    return as_array(np.array(columns, np.float64).T, "y", allow_nan=True)


def _as_numeric_targets(values: Data) -> Array:
    """Convert `values` to floats. If that fails, the error also suggests `Classifier`."""
    try:
        return as_array(values, "y")
    except ValueError as error:
        raise ValueError(f"{error}\nIf y holds class labels, use Classifier.") from None
