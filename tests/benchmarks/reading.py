"""The time to convert a large DataFrame, against its own library's conversion to numpy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import minibp as bp
from tests.benchmarks.report import print_header, print_row
from tests.benchmarks.timing import time_interleaved

ROW_COUNT = 1_000_000
# Each library's DataFrame constructor, and its conversion to a new float64 array.
LIBRARIES: dict[str, tuple[Callable[..., Any], Callable[[Any], bp.Array]]] = {
    "pandas": (pd.DataFrame, lambda frame: frame.to_numpy(np.float64, copy=True)),
    "polars": (pl.DataFrame, lambda frame: frame.to_numpy(writable=True)),
    "pyarrow": (
        pa.table,
        lambda frame: np.asarray(frame.to_batches()[0].to_tensor(row_major=False)),
    ),
}


def compute_finite_mask(to_numpy: Callable[[Any], bp.Array], frame: object) -> np.ndarray:
    return np.isfinite(to_numpy(frame))


def main() -> None:
    print_header(
        "A million rows of 20 columns: time relative to the library's conversion and np.isfinite",
        "library, columns",
        "Network input",
        "encode",
    )
    rng = np.random.default_rng(0)
    float_columns = {f"c{index}": rng.random(ROW_COUNT) for index in range(20)}
    integer_columns = {f"c{index}": rng.integers(100, size=ROW_COUNT) for index in range(10)}
    column_sets = {"floats": float_columns, "half integers": float_columns | integer_columns}
    model = bp.Regressor(hidden=2, members=1)
    model.fit(pd.DataFrame(float_columns)[:50], float_columns["c0"][:50])
    for library_name, (make_frame, to_numpy) in LIBRARIES.items():
        for column_set_name, columns in column_sets.items():
            frame = make_frame(columns)
            calls = {
                "library": partial(compute_finite_mask, to_numpy, frame),
                "network": partial(bp.mlp(20, 1).check_inputs, frame),
                "encode": partial(model.encode, frame),
            }
            times = time_interleaved(calls, repeat_count=5)
            print_row(
                f"{library_name}, {column_set_name}",
                times["network"] / times["library"],
                times["encode"] / times["library"],
            )
