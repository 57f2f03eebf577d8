"""Sample data for the tests of input handling: small arrays, DataFrames and CSV files."""

import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

X = np.array([[0.0, 1], [1, 0], [1, 1], [0, 0], [1, 0]])
Y = np.array([1.0, 1, 0, 0, 1])

# Each function converts a pyarrow Table to one of the supported DataFrame types.
FRAME_CONVERTERS = {
    "pandas": pa.Table.to_pandas,
    "arrow-backed pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "arrow": lambda table: table,
    "chunked arrow": lambda table: pa.concat_tables([table[:1], table[1:]]),
    "arrow batch": lambda table: table.to_batches()[0],
}
parametrize_frame_types = pytest.mark.parametrize(
    "convert_frame", FRAME_CONVERTERS.values(), ids=FRAME_CONVERTERS
)

CSV_READERS = {"pandas": pd.read_csv, "polars": pl.read_csv, "arrow": pyarrow.csv.read_csv}


def make_csv_lines(separator=",", decimal_separator=".", date_format="%Y%m%d"):
    """Return a header and 30 rows of five mixed-type inputs and one target."""

    def format_field(value):
        text = str(value)
        if isinstance(value, float):
            text = text.replace(".", decimal_separator)
        return f'"{text}"' if separator in text else text

    rng = np.random.default_rng(0)
    rows = [["size", "count", "on", "kind", "day", "y"]]
    for index in range(30):
        size = round(rng.random(), 3)
        count = int(rng.integers(9))
        date = datetime.date(2024, 1, 1) + datetime.timedelta(index)
        target = round(size**2 + count / 9, 3)
        rows.append([size, count, index % 3 > 0, "ab"[index % 2], f"{date:{date_format}}", target])
    return [separator.join(map(format_field, row)) for row in rows]


def read_csv_lines(library, lines):
    """Return x and y. The last column is y; a single column is both x and y."""
    frame = CSV_READERS[library](io.BytesIO("\n".join(lines).encode()))
    target_index = frame.shape[1] - 1
    input_indices = list(range(max(target_index, 1)))
    if library == "arrow":
        return frame.select(input_indices), frame[target_index]
    indexer = getattr(frame, "iloc", frame)
    return indexer[:, input_indices], indexer[:, target_index]


def make_frame_with_text(strings):
    """Return 30 rows: a numeric column "a", and a column "t" that cycles through `strings`."""
    return pl.DataFrame({"a": np.linspace(0, 1, 30), "t": np.resize(strings, 30).tolist()})
