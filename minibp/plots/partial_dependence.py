"""Partial dependence plots of an estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from minibp.data import Array, Data
from minibp.estimators import Classifier, Regressor
from minibp.estimators.preprocessing.columns import Column
from minibp.estimators.uncertainty.prediction import predict_with_intervals
from minibp.plots.figure import (
    MAX_LEGEND_NAME_LENGTH,
    add_legend,
    get_foreground_color,
    manage_figure,
    prepare_axes_grid,
    truncate_label,
)
from minibp.plots.input_axis import (
    get_category_names,
    is_categorical,
    set_category_ticks,
    set_date_ticks,
    to_coordinates,
)
from minibp.plots.validation import check_fitted_estimator, check_output_index

# The maximum numbers of panels, categories and classes that remain legible.
_MAX_DEFAULT_PANELS = 12
_MAX_CATEGORIES = 10
_MAX_CLASSES = 6

_MAX_BACKGROUND_SAMPLES = 24  # The samples that the prediction is averaged over.
_NUMERIC_GRID_SIZE = 30
_DATE_GRID_SIZE = 150
_HISTOGRAM_BIN_COUNT = 20
_HISTOGRAM_HEIGHT = 0.12  # The height of the histogram, as a fraction of the axes height.
# The limits of a numeric axis. They are quantiles because one outlier would compress the rest.
_AXIS_QUANTILES = (0.01, 0.99)
_INTERVAL_LEVEL = 0.95  # The coverage of a Regressor's band.
_BAND_QUANTILES = (0.1, 0.9)  # The quantiles of the probabilities that bound a Classifier's band.


@manage_figure
def effects(
    model: Regressor | Classifier,
    x: Data,
    columns: str | int | Sequence[str | int] | None = None,
    *,
    output: int = 0,
    ax: Axes | None = None,
) -> Figure:
    """Plot the partial dependence of the prediction on each input column.

    Each panel varies one column, and averages the prediction over up to 24 samples of `x`. For a
    `Regressor`, the band is the mean 95% prediction interval. For a `Classifier`, it spans the
    10th to 90th percentile of the class probability. Grey bars are a histogram of the column.

    Parameters
    ----------
    model : Regressor or Classifier
        The fitted estimator.
    x : array-like or DataFrame of shape (n_samples, n_features)
        The inputs that give the range of each column and the samples to average over.
    columns : str, int or sequence of them, default=None
        The names or indices of the columns to plot. If None, the 12 columns with the highest
        permutation importance.
    output : int, default=0
        The index of the output to plot, for a multi-output `Regressor`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. With several columns it must be a subplot, which the panels replace.
        If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    check_fitted_estimator(model, "effects")
    encoded_x = model.encode(x)
    plottable_indices = rank_plottable_columns(model, encoded_x)
    if columns is None:
        column_indices = plottable_indices[:_MAX_DEFAULT_PANELS]
    else:
        column_indices = _resolve_column_indices(model, columns, plottable_indices)
    if not column_indices:
        raise ValueError(
            f"effects has nothing to plot for columns={columns!r}: it needs a column that the "
            "model uses and that has non-missing values in x."
        )
    check_output_index(model, output)

    panel_count = len(column_indices)
    figure, panels = prepare_axes_grid(ax, panel_count, max_columns=4 if panel_count > 9 else 3)
    draw_partial_dependence(panels, model, encoded_x, column_indices, output)
    if ax is None and columns is None and len(plottable_indices) > panel_count:
        figure.suptitle(f"The {panel_count} most important of {len(plottable_indices):,} columns")
    return figure


def rank_plottable_columns(model: Regressor | Classifier, encoded_x: Array) -> list[int]:
    """Return column indices by descending importance, without all-missing or constant columns."""
    ranking = np.argsort(-model.relevance_, kind="stable").tolist()
    return [
        index
        for index in ranking
        if not np.isnan(encoded_x[:, index]).all() and np.ptp(model.input_range_[:, index]) != 0
    ]


def draw_partial_dependence(
    panels: list[Any],
    model: Regressor | Classifier,
    encoded_x: Array,
    column_indices: list[int],
    output: int,
) -> None:
    """Draw the partial dependence on one column in each of the `panels`, with a shared y axis."""
    shuffled_indices = np.random.default_rng(0).permutation(len(encoded_x))
    background = encoded_x[shuffled_indices[:_MAX_BACKGROUND_SAMPLES]]
    for column_index, axes in zip(column_indices, panels):
        column = model.columns_[column_index]
        values = encoded_x[:, column_index]
        values = values[~np.isnan(values)]
        if is_categorical(column):
            grid, positions = _prepare_categorical_axis(axes, column, values)
        else:
            grid, positions = _prepare_numeric_axis(axes, column, values)

        grid_inputs = np.repeat(background[None], len(grid), axis=0)
        grid_inputs[:, :, column_index] = grid[:, None]
        curves = _compute_partial_dependence(model, grid_inputs, output)
        lines = _draw_curves(axes, positions, list(curves.values()), column)
        axes.set_xlabel(truncate_label(column.name))
        if axes is panels[0]:
            _label_curves(axes, model, lines, list(curves))
        else:
            axes.sharey(panels[0])
    panels[0].autoscale(axis="y")


def _resolve_column_indices(
    model: Regressor | Classifier, columns: Any, plottable_indices: list[int]
) -> list[int]:
    """Convert the `columns` argument of `effects` to a list of column indices."""
    if isinstance(columns, str | int | np.integer):
        columns = [columns]
    names = [column.name for column in model.columns_]
    indices = []
    for requested in columns:
        index = names.index(str(requested)) if str(requested) in names else requested
        if index not in range(len(names)):
            raise ValueError(
                f"The model has no column {requested!r}: columns must be indices or names "
                f"from {names}."
            )
        if index not in plottable_indices:
            raise ValueError(
                f"Cannot plot column {requested!r}: it was dropped or constant in fit, or all its "
                "values in x are missing. Remove it from columns."
            )
        indices.append(int(index))
    return indices


def _prepare_categorical_axis(axes: Any, column: Column, values: Array) -> tuple[Array, Any]:
    """Draw the category counts and ticks. Return the category codes and their x positions."""
    codes, counts = np.unique(values, return_counts=True)
    most_frequent = np.sort(np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES])
    grid = codes[most_frequent]
    positions = np.arange(len(grid))
    bar_heights = _HISTOGRAM_HEIGHT * counts[most_frequent] / counts.max()
    axes.bar(positions, bar_heights, **_get_histogram_style(axes))

    names = get_category_names(column)
    set_category_ticks(axes.xaxis, positions, [names[int(code)] for code in grid])
    axes.tick_params(axis="x", labelsize="small")
    if len(codes) > len(grid):
        axes.set_title(f"{len(grid)} most frequent of {len(codes):,} categories", fontsize="small")
    return grid, positions


def _prepare_numeric_axis(axes: Any, column: Column, values: Array) -> tuple[Array, Any]:
    """Draw the histogram of a numeric or date column. Return the grid and its x positions."""
    low, high = np.quantile(values, _AXIS_QUANTILES, method="nearest")
    is_date = column.kind == "date"
    distinct_values = np.unique(values.clip(low, high))
    if len(distinct_values) <= _NUMERIC_GRID_SIZE:
        grid = distinct_values  # A discrete column, such as a count, has no values in between.
    else:
        grid = np.linspace(low, high, _DATE_GRID_SIZE if is_date else _NUMERIC_GRID_SIZE)

    bin_edges = np.linspace(low, high, _HISTOGRAM_BIN_COUNT + 1)
    counts, _ = np.histogram(values, bin_edges)
    bar_heights = _HISTOGRAM_HEIGHT * np.r_[counts, 0] / counts.max()
    bar_edges = to_coordinates(column, bin_edges)
    axes.fill_between(bar_edges, bar_heights, step="post", **_get_histogram_style(axes))
    if is_date:
        set_date_ticks(axes.xaxis, column, low, high)
    return grid, to_coordinates(column, grid)


def _get_histogram_style(axes: Any) -> dict[str, Any]:
    """Return the style of grey background bars whose heights are fractions of the axes height."""
    return {
        "color": get_foreground_color(),
        "alpha": 0.2,
        "linewidth": 0,
        "transform": axes.get_xaxis_transform(),
        "zorder": 0,
    }


def _compute_partial_dependence(
    model: Regressor | Classifier, grid_inputs: Array, output: int
) -> dict[str, Array]:
    """Return the mean, lower bound and upper bound of each curve, (3, n_grid), by curve name.

    `grid_inputs` has the shape (n_grid, n_samples, n_features).
    """
    grid_size, sample_count, feature_count = grid_inputs.shape
    inputs = grid_inputs.reshape(-1, feature_count)
    if isinstance(model, Regressor):
        predictions = predict_with_intervals(
            model.network_, model.interval_models_, inputs, _INTERVAL_LEVEL
        )
        predictions = predictions[:, :, output].reshape(3, grid_size, sample_count)
        name = model.output_names_[output] if model.output_names_ else "y"
        return {name: predictions.mean(axis=2)}

    probabilities = model.network_.predict(inputs).reshape(grid_size, sample_count, -1)
    lower, upper = np.quantile(probabilities, _BAND_QUANTILES, axis=1)
    curves = np.array([probabilities.mean(axis=1), lower, upper])
    if len(model.classes_) == 2:
        return {f"P({model.classes_[1]})": curves[:, :, 1]}
    return {
        str(label): curves[:, :, class_index]
        for class_index, label in enumerate(model.classes_[:_MAX_CLASSES])
    }


def _draw_curves(axes: Any, positions: Any, curves: list[Array], column: Column) -> list[Any]:
    """Draw each (mean, lower, upper) as a line in a band, or as markers on bars."""
    lines = []
    for index, (mean, lower, upper) in enumerate(curves):
        color = f"C{index}"
        if is_categorical(column):
            offset = 0.6 * (index - (len(curves) - 1) / 2) / len(curves)  # Classes side by side.
            axes.vlines(positions + offset, lower, upper, color=color, alpha=0.25, linewidth=6)
            (line,) = axes.plot(positions + offset, mean, "o", color=color)
        else:
            axes.fill_between(positions, lower, upper, color=color, alpha=0.15, linewidth=0)
            marker = "o" if len(positions) == 1 else ""
            (line,) = axes.plot(positions, mean, color=color, marker=marker)
        lines.append(line)
    return lines


def _label_curves(
    axes: Any, model: Regressor | Classifier, lines: list[Any], names: list[str]
) -> None:
    """Set the y label, and add a legend if there is one curve per class."""
    if len(lines) == 1:
        quantity = truncate_label(names[0])
    else:
        labels = [name[:MAX_LEGEND_NAME_LENGTH] for name in names]
        add_legend(axes, list(zip(lines, labels)))
        quantity = "probability"
        if isinstance(model, Classifier) and len(model.classes_) > _MAX_CLASSES:
            quantity += f" (first {_MAX_CLASSES} classes)"
    axes.set_ylabel(f"partial dependence of\n{quantity}")
