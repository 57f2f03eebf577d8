"""Plots of a regression model: its predictions and its residuals."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
lazy from matplotlib import rcParams
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from minibp.data import Array, Data, as_array, as_matrix, drop_empty_rows, get_target_names
from minibp.estimators import Regressor
from minibp.estimators.uncertainty.prediction import predict_with_intervals
from minibp.metrics import Evaluation, Model, append_sigmoid_if_logits, evaluate
from minibp.plots.figure import (
    add_legend,
    escape_mathtext,
    format_minus,
    get_foreground_color,
    manage_figure,
    prepare_axes,
    prepare_axes_grid,
    truncate_label,
)
from minibp.plots.input_axis import as_table, encode_inputs, label_axis, make_grid, to_coordinates

_MAX_PANELS_PER_ROW = 4
_CURVE_GRID_SIZE = 400
_SURFACE_GRID_SIZE = 50  # The grid points along an input that is given as (low, high).
_INTERVAL_LEVEL = 0.95  # The coverage of a Regressor's band.


@manage_figure
def predicted_vs_actual(
    model: Model, x: Data, y: Data, *, output: int = 0, ax: Axes | None = None
) -> Figure:
    """Plot predicted against actual values, with R² in the title.

    A perfect fit lies on the diagonal.

    Parameters
    ----------
    model : Regressor or Network
        The fitted model.
    x : array-like or DataFrame of shape (n_samples, n_features)
        The inputs.
    y : array-like or DataFrame of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    output : int, default=0
        The index of the output to plot.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    actual, predicted = _evaluate_output(model, x, y, output)
    figure, axes = prepare_axes(ax)
    _draw_predicted_vs_actual(axes, actual, predicted)
    r2 = Evaluation(actual[:, None], predicted[:, None]).r2
    axes.set_title(format_minus(f"R² = {r2:.4f}"))
    return figure


@manage_figure
def regression(
    model: Model, sets: Mapping[Any, tuple[Data, Data]], *, output: int = 0, ax: Axes | None = None
) -> Figure:
    """Plot predicted against actual values for several data sets, like MATLAB's plotregression.

    Each set has a panel with the diagonal, the least-squares line and its equation, and the
    correlation coefficient R. R is undefined if the actual or the predicted values are constant,
    and so is the line if the actual values are.

    Parameters
    ----------
    model : Regressor or Network
        The fitted model.
    sets : dict of (x, y)
        The inputs and targets of each set, by name, such as ``{"train": train, "test": test}``.
    output : int, default=0
        The index of the output to plot.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. With several sets it must be a subplot, which the panels replace.
        If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    expected = "a dict of (x, y) by name, such as {'train': (x, y)}"
    if not isinstance(sets, Mapping):
        raise TypeError(f"sets must be {expected}; got {type(sets).__name__}.")
    if not sets:
        raise ValueError(f"sets is empty: pass {expected}.")
    evaluations = [_evaluate_set(model, name, pair, output) for name, pair in sets.items()]

    figure, panels = prepare_axes_grid(ax, len(sets), _MAX_PANELS_PER_ROW)
    for axes, name, (actual, predicted) in zip(panels, sets, evaluations):
        _draw_predicted_vs_actual(axes, actual, predicted)
        if np.ptp(actual) > 0:
            _draw_least_squares_line(axes, actual, predicted)
        axes.set_title(f"{truncate_label(name)}\n{_format_correlation(actual, predicted)}")
        if np.shape(sets[name][1])[1:] > (1,):
            axes.set(xlabel=f"actual, output {output}")
    return figure


@manage_figure
def by_row(model: Model, x: Data, y: Data, *, output: int = 0, ax: Axes | None = None) -> Figure:
    """Plot actual and predicted values against the sample index, as in a time series plot.

    Parameters
    ----------
    model : Regressor or Network
        The fitted model.
    x : array-like or DataFrame of shape (n_samples, n_features)
        The inputs.
    y : array-like or DataFrame of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    output : int, default=0
        The index of the output to plot.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    actual, predicted = _evaluate_output(model, x, y, output)
    figure, axes = prepare_axes(ax)
    (actual_line,) = axes.plot(actual, ".-", color=get_foreground_color(), linewidth=0.6)
    (predicted_line,) = axes.plot(predicted)
    axes.set(xlabel="sample index", ylabel=_get_target_label(y, output))
    add_legend(axes, [(actual_line, "actual"), (predicted_line, "predicted")])
    return figure


@manage_figure
def residuals(model: Model, x: Data, y: Data, *, output: int = 0, ax: Axes | None = None) -> Figure:
    """Plot the residuals, actual minus predicted, against the predicted values.

    A pattern in the residuals is structure that the model has not captured.

    Parameters
    ----------
    model : Regressor or Network
        The fitted model.
    x : array-like or DataFrame of shape (n_samples, n_features)
        The inputs.
    y : array-like or DataFrame of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    output : int, default=0
        The index of the output to plot.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    actual, predicted = _evaluate_output(model, x, y, output)
    figure, axes = prepare_axes(ax)
    axes.plot(predicted, actual - predicted, ".", alpha=0.6)
    axes.axhline(0, color=get_foreground_color(), linewidth=1)
    axes.set(xlabel="predicted", ylabel=format_minus("residual (actual - predicted)"))
    return figure


@manage_figure
def curve(model: Model, x: Data, y: Data, *, output: int = 0, ax: Axes | None = None) -> Figure:
    """Plot the fitted curve of a model with one input, together with the data.

    For a `Regressor`, a band shows the 95% prediction interval, and the input may be categorical,
    boolean or a date. Samples with a missing input are not drawn.

    Parameters
    ----------
    model : Regressor or Network
        The fitted model.
    x : array-like or DataFrame of shape (n_samples,) or (n_samples, 1)
        The inputs.
    y : array-like or DataFrame of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    output : int, default=0
        The index of the output to plot.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    x, y = drop_empty_rows(x, y)
    x = as_table(x)
    inputs, (column,) = encode_inputs(model, x, ["x"], "curve")
    actual, _ = _evaluate_output(model, x, y, output)
    coordinates, grid = make_grid(column, inputs[:, 0], _CURVE_GRID_SIZE)
    net: Any = append_sigmoid_if_logits(getattr(model, "network_", model))
    predicted = _select_output(net.predict(grid[:, None]), output)

    figure, axes = prepare_axes(ax)
    points = to_coordinates(column, inputs[:, 0])
    (data_markers,) = axes.plot(points, actual, ".", color=get_foreground_color())
    (fit_line,) = axes.plot(coordinates, predicted)
    legend_entries = [(data_markers, "data"), (fit_line, "fit")]
    if isinstance(model, Regressor):
        _, lower, upper = predict_with_intervals(
            net, model.interval_models_, grid[:, None], _INTERVAL_LEVEL
        )
        band = axes.fill_between(coordinates, lower[:, output], upper[:, output], alpha=0.2)
        legend_entries.append((band, f"{_INTERVAL_LEVEL:.0%} prediction interval"))
    label_axis(axes.xaxis, column, inputs[:, 0])
    axes.set_ylabel(_get_target_label(y, output))
    add_legend(axes, legend_entries)
    return figure


@manage_figure
def surface(
    model: Model | Callable[[Array], Data],
    x1: Data,
    x2: Data,
    *,
    title: str = "",
    output: int = 0,
    ax: Axes | None = None,
) -> Figure:
    """Plot a model or function of two inputs as a 3-D surface.

    Parameters
    ----------
    model : Regressor, Network or callable
        The fitted model, or a function from an array of shape (n_points, 2) to one of shape
        (n_points,) or (n_points, n_outputs). A `Regressor`'s columns must be numeric.
    x1, x2 : array-like of shape (n_values,)
        The grid values along each input. A pair (low, high) gives 50 evenly spaced values.
    title : str, default=""
        The title of the axes.
    output : int, default=0
        The index of the output to plot.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in, created with ``projection="3d"``. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    for column in getattr(model, "columns_", ()):
        if column.kind not in ("number", "left out"):
            raise ValueError(
                f"surface needs numeric inputs, but column {column.name!r} has the type "
                f"{column.kind!r}: use plots.effects."
            )
    x1_grid, x2_grid = np.meshgrid(_as_grid_values(x1, "x1"), _as_grid_values(x2, "x2"))
    points = np.column_stack([x1_grid.ravel(), x2_grid.ravel()])
    predict = model.predict if hasattr(model, "predict") else model
    predictions = predict(points)
    _check_surface_shape(np.shape(predictions), len(points), is_function=predict is model)
    z_grid = _select_output(predictions, output).reshape(x1_grid.shape)

    figure, axes = prepare_axes(ax, projection="3d")
    axes.plot_surface(x1_grid, x2_grid, z_grid, cmap=rcParams["image.cmap"], linewidth=0)
    axes.set(xlabel="x1", ylabel="x2", title=escape_mathtext(title))
    return figure


def _draw_predicted_vs_actual(axes: Any, actual: Array, predicted: Array) -> None:
    """Draw the samples, and the diagonal on which a perfect fit lies."""
    axes.plot(actual, predicted, ".", alpha=0.6)
    limits = [np.min([actual, predicted]), np.max([actual, predicted])]
    axes.plot(limits, limits, color=get_foreground_color(), linewidth=1)
    axes.set(xlabel="actual", ylabel="predicted")


def _draw_least_squares_line(axes: Any, actual: Array, predicted: Array) -> None:
    """Draw the regression line of `predicted` on non-constant `actual`, with its equation."""
    normalized = _normalize(actual)
    # Subtracting the first prediction makes the slope exactly 0 for a constant prediction.
    slope = normalized @ (predicted - predicted[0]) / (normalized @ normalized) / np.ptp(actual)
    intercept = predicted.mean() - slope * actual.mean()
    limits = np.array([actual.min(), actual.max()])
    (line,) = axes.plot(limits, slope * limits + intercept, "--")
    sign = "-" if intercept < 0 else "+"
    equation = f"y = {slope:.3g}x {sign} {abs(intercept):.3g}"
    add_legend(axes, [(line, format_minus(equation))])


def _format_correlation(actual: Array, predicted: Array) -> str:
    """Format the Pearson correlation coefficient R."""
    if np.ptp(actual) == 0 or np.ptp(predicted) == 0:
        return "R is undefined"
    correlation = np.corrcoef(_normalize(actual), _normalize(predicted))[0, 1]
    return format_minus(f"R = {correlation:.4f}")


def _normalize(values: Array) -> Array:
    """Centre non-constant `values` and divide by their range, so that squares cannot overflow."""
    scaled: Array = (values - values.min()) / np.ptp(values)
    return scaled - float(scaled.mean())


def _as_grid_values(values: Data, name: str) -> Array:
    """Return `values` as an array, expanding a pair (low, high) to evenly spaced values."""
    array = as_array(values, name)
    return np.linspace(array[0], array[1], _SURFACE_GRID_SIZE) if array.size == 2 else array


def _check_surface_shape(shape: tuple[int, ...], point_count: int, is_function: bool) -> None:
    """Raise ValueError unless predictions of this `shape` have one row per grid point."""
    has_one_row_per_point = len(shape) in (1, 2) and shape[0] == point_count
    # A square result from a user's function is almost certainly accidental broadcasting.
    is_broadcast = is_function and point_count != 1 and shape == (point_count, point_count)
    if is_broadcast or not has_one_row_per_point:
        raise ValueError(
            f"model returned shape {shape} for {point_count} points, but must return one row per "
            f"point: ({point_count},) or ({point_count}, n_outputs). Combining shapes (n, 1) and "
            "(n,) broadcasts to (n, n): write p[:, :1] instead of p[:, 0], or flatten the other "
            "operand with [:, 0]."
        )


def _evaluate_set(model: Model, name: object, pair: Any, output: int) -> tuple[Array, Array]:
    """Call `_evaluate_output` on an entry of `sets`, and put its `name` in any error message."""
    if not isinstance(pair, tuple | list):
        raise TypeError(f"sets[{name!r}] must be a pair (x, y); got {type(pair).__name__}.")
    if len(pair) != 2:
        raise ValueError(f"sets[{name!r}] must be a pair (x, y); got {len(pair)} items.")
    try:
        return _evaluate_output(model, pair[0], pair[1], output)
    except (TypeError, ValueError) as error:
        raise type(error)(f"Cannot plot sets[{name!r}]: {error}") from error


def _evaluate_output(model: Model, x: Data, y: Data, output: int) -> tuple[Array, Array]:
    """Return the actual and the predicted values of one output, each of shape (n_samples,)."""
    if hasattr(model, "classes_"):
        raise TypeError(
            "This plot needs a regression model, but model is a classifier: use plots.confusion."
        )
    evaluation = evaluate(model, x, y, classes=False)
    return _select_output(evaluation.actual, output), _select_output(evaluation.predicted, output)


def _select_output(values: Data, output: int) -> Array:
    matrix = as_matrix(values, "The predictions")
    output_count = matrix.shape[1]
    if not 0 <= output < output_count:
        raise ValueError(f"output must be from 0 to {output_count - 1}; got {output}.")
    return matrix[:, output]


def _get_target_label(y: Data, output: int) -> str:
    names = get_target_names(y)
    return escape_mathtext(names[output] if names else "y")
