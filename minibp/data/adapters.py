"""Adapters for pandas, polars and pyarrow. All library-specific reading of data is here.

No library is imported: each adapter calls only public methods of the object that it receives.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override


class DataFrameAdapter(ABC):
    """Uniform access to one library's DataFrames and single columns."""

    @abstractmethod
    def get_column_labels(self, frame: Any) -> Sequence[Any]:
        """Return the column labels, which need not be strings."""

    @abstractmethod
    def get_columns(self, frame: Any) -> Iterable[Any]:
        """Return the columns, in order."""

    @abstractmethod
    def is_categorical(self, column: Any) -> bool:
        """Return whether `column` has a categorical dtype."""

    @abstractmethod
    def column_to_numpy(self, column: Any) -> NDArray[Any]:
        """Return numbers, UTC datetimes or objects. A missing value is NaN, NaT, None or NA."""

    def frame_to_numpy(self, frame: Any) -> NDArray[Any]:
        """Return one 2-D array: numeric if every column is numeric, otherwise of dtype object."""
        columns = [self.column_to_numpy(column) for column in self.get_columns(frame)]
        if not all(column.dtype.kind in "iufb" and column.ndim == 1 for column in columns):
            columns = [np.fromiter(column, object, len(column)) for column in columns]
        return np.array(columns).reshape(len(columns), len(frame)).T

    @abstractmethod
    def take_columns(self, frame: Any, indices: list[int]) -> Any:
        """Return a DataFrame of the columns at the positions `indices`."""

    @abstractmethod
    def take_rows(self, data: Any, indices: NDArray[np.intp]) -> Any:
        """Return the rows of a DataFrame or a column at the positions `indices`."""


class PandasAdapter(DataFrameAdapter):
    """Adapter for a pandas DataFrame or Series."""

    @override
    def get_column_labels(self, frame: Any) -> Sequence[Any]:
        return list(frame.columns)

    @override
    def get_columns(self, frame: Any) -> Iterable[Any]:
        return (column for _, column in frame.items())

    @override
    def is_categorical(self, column: Any) -> bool:
        return bool(column.dtype.name.startswith(("category", "dictionary")))

    @override
    def column_to_numpy(self, column: Any) -> Any:
        if isinstance(column.dtype, np.dtype):
            return column.to_numpy()
        if self.is_categorical(column):
            # to_numpy would convert integer categories to floats if any value is missing.
            return np.fromiter(column.tolist(), object, len(column))
        if column.dtype.name.startswith("period"):
            column = column.dt.to_timestamp()
        if getattr(column.dtype, "tz", None) is not None:
            column = column.dt.tz_convert(None)
        return column.to_numpy()

    @override
    def frame_to_numpy(self, frame: Any) -> Any:
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes)):
            return frame.to_numpy()  # This can avoid a copy.
        return super().frame_to_numpy(frame)

    @override
    def take_columns(self, frame: Any, indices: list[int]) -> Any:
        return frame.iloc[:, indices]

    @override
    def take_rows(self, data: Any, indices: NDArray[np.intp]) -> Any:
        return data.iloc[indices]


class PolarsAdapter(DataFrameAdapter):
    """Adapter for a polars DataFrame or Series."""

    @override
    def get_column_labels(self, frame: Any) -> Any:
        return frame.columns

    @override
    def get_columns(self, frame: Any) -> Any:
        return frame.get_columns()

    @override
    def is_categorical(self, column: Any) -> bool:
        return column.dtype.base_type().__name__ in ("Categorical", "Enum")

    @override
    def column_to_numpy(self, column: Any) -> Any:
        if column.dtype.base_type().__name__ in ("Int128", "UInt128"):
            return np.array(column.to_list())  # to_numpy raises: numpy has no 128-bit integers.
        return column.to_numpy()

    @override
    def take_columns(self, frame: Any, indices: list[int]) -> Any:
        return frame[:, indices]

    @override
    def take_rows(self, data: Any, indices: NDArray[np.intp]) -> Any:
        return data[indices]


class ArrowAdapter(DataFrameAdapter):
    """Adapter for a pyarrow Table, RecordBatch, ChunkedArray or Array."""

    @override
    def get_column_labels(self, frame: Any) -> Sequence[Any]:
        return [label for label, _ in self._get_data_columns(frame)]

    @override
    def get_columns(self, frame: Any) -> Iterable[Any]:
        return [column for _, column in self._get_data_columns(frame)]

    def _get_data_columns(self, frame: Any) -> list[tuple[str, Any]]:
        """Return (label, column) pairs, without a stored pandas index, which is not a feature."""
        index_labels = (frame.schema.pandas_metadata or {}).get("index_columns", ())
        labeled_columns = zip(frame.column_names, frame.columns)
        return [(label, column) for label, column in labeled_columns if label not in index_labels]

    @override
    def is_categorical(self, column: Any) -> bool:
        return hasattr(column.type, "index_type")

    @override
    def column_to_numpy(self, column: Any) -> Any:
        if self.is_categorical(column):
            # to_numpy would replace a missing value with the last category.
            return np.fromiter(column.to_pylist(), object, len(column))
        return column.to_numpy(zero_copy_only=False)

    @override
    def take_columns(self, frame: Any, indices: list[int]) -> Any:
        labels = self.get_column_labels(frame)
        return frame.select([labels[index] for index in indices])

    @override
    def take_rows(self, data: Any, indices: NDArray[np.intp]) -> Any:
        return data.take(indices)


# Each key is an attribute that only that library has, on both its DataFrames and its columns.
_ADAPTER_BY_ATTRIBUTE = frozendict(
    iloc=PandasAdapter(), drop_nans=PolarsAdapter(), to_pylist=ArrowAdapter()
)


def get_adapter(data: Any) -> DataFrameAdapter | None:
    """Return the adapter for `data`, or None for an array or a list."""
    for attribute, adapter in _ADAPTER_BY_ATTRIBUTE.items():
        if hasattr(type(data), attribute):
            if hasattr(type(data), "collect"):
                raise TypeError(
                    f"A {type(data).__name__} is a query that has not been evaluated: "
                    "pass the result of its collect()."
                )
            return adapter
    return None


def is_period_type(value_type: type) -> bool:
    """Return whether `value_type` is pandas' Period, which minibp reads as its start time."""
    return hasattr(value_type, "to_timestamp")


def unwrap_pandas_time(value: Any) -> Any:
    """Convert a pandas Period, Timestamp or Timedelta to numpy, and leave other values unchanged.

    The result is in UTC, and keeps nanoseconds, which ``np.datetime64(value)`` would drop.
    """
    if is_period_type(type(value)):
        value = value.start_time
    return getattr(value, "asm8", value)


def is_two_dimensional(data: Any) -> bool:
    """Return True for a DataFrame or a 2-D array, and False for a single column or a list."""
    return len(getattr(data, "shape", ())) == 2
