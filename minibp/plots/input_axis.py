"""A model's input column as a plot axis: its encoded values, grid, coordinates and ticks."""

import math
from typing import Any

import numpy as np
lazy from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from minibp.data import Array, Data, as_matrix, get_column_names, select_columns
from minibp.data.parsing import as_raw_array
from minibp.estimators import Classifier, Regressor
from minibp.estimators.preprocessing.columns import Column
from minibp.metrics import Model
from minibp.plots.figure import (
    MAX_TICK_LABEL_LENGTH,
    MAX_UNROTATED_LENGTH,
    escape_mathtext,
    truncate_label,
)
from minibp.text import format_count

_SECONDS_PER_DAY = 86_400
# The range of dates that get matplotlib's date ticks, which raise an error if they extend beyond
# the years 1 to 9999.
_DATE_LOCATOR_RANGE = np.array(["0100", "9900"], "datetime64[s]").astype(float)
_MAX_CATEGORY_TICKS = 20


def as_table(x: Data) -> Data:
    """Return a DataFrame unchanged, and other data as a 2-D array. 1-D data is one column."""
    if get_column_names(x):
        return x
    array = np.atleast_1d(as_raw_array(x, "x"))
    return array.reshape(len(array), -1)


def encode_inputs(
    model: Model, x: Data, default_names: list[str], plot_name: str
) -> tuple[Array, list[Column]]:
    """Return `x` as the matrix that the model's network takes, and a description of each column.

    `x` must have one column per entry of `default_names`, which name the columns of an array.
    """
    x = select_columns(x, getattr(getattr(model, "network_", model), "input_names", None), "x")
    names = get_column_names(x)
    if isinstance(model, Regressor | Classifier):
        inputs = model.encode(x)
        encodings = [(column.kind, column.levels) for column in model.columns_]
    else:
        inputs = as_matrix(x, "x")
        encodings = [("number", ())] * inputs.shape[1]

    expected_count = len(default_names)
    if inputs.shape[1] != expected_count:
        expected = format_count(expected_count, "column")
        raise ValueError(f"x must have {expected} for {plot_name}; got {inputs.shape[1]}.")
    columns = [Column(name, *encoding) for name, encoding in zip(names or default_names, encodings)]
    for column, values in zip(columns, inputs.T):
        if np.isnan(values).all():
            raise ValueError(
                f"{plot_name} cannot plot column {column.name!r}: it was dropped in fit, or all "
                "its values in x are missing or unknown categories."
            )
    return inputs, columns


def is_categorical(column: Column) -> bool:
    """Return whether the encoded values of `column` are category codes."""
    return column.kind in ("category", "boolean")


def get_category_names(column: Column) -> tuple[str, ...]:
    """Return the names of a categorical or boolean column's categories, indexed by their codes."""
    return column.levels or ("False", "True")


def make_grid(column: Column, values: Array, size: int, margin: float = 0) -> tuple[Array, Array]:
    """Return `size` evenly spaced axis coordinates, and the encoded input at each.

    The grid spans `values`, plus the fraction `margin` of their range on each side. Each category
    occupies an interval of width 1 around its code.
    """
    low, high = np.nanmin(values), np.nanmax(values)
    if is_categorical(column):
        coordinates = np.linspace(low - 0.5, high + 0.5, size)
        return coordinates, coordinates.round().clip(low, high)
    unit = _SECONDS_PER_DAY if column.kind == "date" else 1
    padding = margin * (high - low or unit)
    grid = np.linspace(low - padding, high + padding, size)
    return to_coordinates(column, grid), grid


def to_coordinates(column: Column, values: Array) -> Array:
    """Convert encoded `values` to axis coordinates. matplotlib counts dates in days."""
    if column.kind != "date":
        return values
    epoch_offset: float = date2num(np.datetime64(0, "s"))  # type: ignore[no-untyped-call]
    return values / _SECONDS_PER_DAY + epoch_offset


def label_axis(axis: Any, column: Column, values: Array) -> None:
    """Label `axis` with the column's name, and its ticks with the categories or dates."""
    axis.set_label_text(escape_mathtext(column.name))
    low, high = np.nanmin(values), np.nanmax(values)
    if column.kind == "date":
        set_date_ticks(axis, column, float(low), float(high))
    elif is_categorical(column):
        step = math.ceil((high - low + 1) / _MAX_CATEGORY_TICKS)
        codes = range(int(low), int(high) + 1, step)
        names = get_category_names(column)
        set_category_ticks(axis, codes, [names[code] for code in codes])


def set_category_ticks(axis: Any, positions: Any, names: list[str]) -> None:
    """Put the category `names` at `positions`, rotated if they would overlap."""
    is_crowded = axis.axis_name == "x" and sum(map(len, names)) > MAX_UNROTATED_LENGTH
    rotation = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    labels = [truncate_label(name, MAX_TICK_LABEL_LENGTH) for name in names]
    axis.set_ticks(positions, labels, **rotation)


def set_date_ticks(axis: Any, column: Column, low: float, high: float) -> None:
    """Put date ticks on an axis that shows the encoded dates from `low` to `high`."""
    span = high - low
    earliest, latest = _DATE_LOCATOR_RANGE
    if span >= 1 and earliest < low - span and high + span < latest:
        axis.axis_date()
        locator = AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return
    # numpy formats any date. Only the two ends are labelled, because the labels are long.
    ends = np.unique([low, high])
    unit = "ms" if 0 < span < 1 else "s"
    dates = (ends * (1000 if unit == "ms" else 1)).round().astype(f"datetime64[{unit}]")
    labels = [str(date).removesuffix("T00:00:00").replace("T", "\n") for date in dates]
    axis.set_ticks(to_coordinates(column, ends), labels)
