"""Loaders for the public data sets in the directory given by the MINIBP_DATA variable."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import minibp as bp

Split = tuple[bp.Array, bp.Array, bp.Array, bp.Array]  # x_train, y_train, x_test, y_test

DATA_DIRECTORY = Path(os.environ["MINIBP_DATA"]) if os.environ.get("MINIBP_DATA") else None
SKIP_REASON = "set MINIBP_DATA to the directory of public data sets"
# The number of leading rows that form the training set. The remaining rows are the test set.
TRAINING_ROW_COUNTS = {
    "air-quality": 120,
    "turbine": 361,
    "noisy-five": 942,
    "wheat": 5166,
    "stock": 205,
    "flood": 251,
    "auction": 137,
    "enzyme": None,  # Leave-one-out cross-validation.
}


def _split_rows(matrix: bp.Array, test_indices: object) -> Split:
    """Split a matrix whose last column is the target."""
    train = np.delete(matrix, test_indices, axis=0)
    test = matrix[test_indices]
    return train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]


def load_uci(name: str) -> Iterator[Split]:
    """Yield the predefined splits of a UCI regression data set."""
    matrix = np.loadtxt(DATA_DIRECTORY / "uci" / f"{name}.txt")
    for test_indices in np.loadtxt(DATA_DIRECTORY / "uci" / f"{name}.test-rows.txt", dtype=int):
        yield _split_rows(matrix, test_indices)


def load_user_table(name: str) -> list[Split]:
    """Return the splits of a data set in `TRAINING_ROW_COUNTS`."""
    path = DATA_DIRECTORY / "tables" / f"{name}.csv"
    matrix = np.loadtxt(path, delimiter=",", skiprows=1, encoding="utf-8")
    if TRAINING_ROW_COUNTS[name] is None:
        return [_split_rows(matrix, [index]) for index in range(len(matrix))]
    return [_split_rows(matrix, np.arange(TRAINING_ROW_COUNTS[name], len(matrix)))]


def load_proben1(name: str) -> Split:
    """Return a PROBEN1 classification problem, with its validation rows in the training set."""
    lines = (DATA_DIRECTORY / "proben1" / f"{name}.dt").read_text().splitlines()
    header_values = [int(line.split("=")[1]) for line in lines[:7]]
    boolean_input_count, real_input_count, _, _, training_count, validation_count, _ = header_values
    input_count = boolean_input_count + real_input_count
    matrix = np.loadtxt(lines[7:])
    class_indices = matrix[:, input_count:].argmax(axis=1)
    test_indices = np.arange(training_count + validation_count, len(matrix))
    return _split_rows(np.column_stack([matrix[:, :input_count], class_indices]), test_indices)


def load_nist(name: str) -> tuple[bp.Array, bp.Array, bp.Array, float]:
    """Return x, y, the two starting points and the certified residual sum of squares."""
    lines = (DATA_DIRECTORY / "nist" / f"{name}.dat").read_text().splitlines()
    starting_values = [line.split()[2:4] for line in lines[40:] if line.lstrip().startswith("b")]
    certified_sse = next(line for line in lines if line.startswith("Residual Sum")).split()[-1]
    y, x = np.loadtxt(lines[60:]).T
    return x, y, np.array(starting_values, float).T, float(certified_sse)
