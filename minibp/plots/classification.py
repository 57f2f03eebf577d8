"""Plots of a classification model: decision regions, the confusion matrix and ROC curves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_rgba_array
lazy from matplotlib.figure import Figure

from minibp.data import Array, Data, drop_empty_rows
from minibp.estimators import Regressor
from minibp.layers.activations import softmax
from minibp.metrics import Model, append_sigmoid_if_logits, evaluate, get_predicted_class
from minibp.plots.figure import (
    MAX_LEGEND_NAME_LENGTH,
    MAX_TICK_LABEL_LENGTH,
    MAX_UNROTATED_LENGTH,
    add_legend,
    get_font_scale,
    get_foreground_color,
    manage_figure,
    prepare_axes,
    truncate_label,
)
from minibp.plots.input_axis import encode_inputs, label_axis, make_grid, to_coordinates

_REGION_GRID_SIZE = 300  # Grid points along each input.
_REGION_MARGIN = 0.05  # The margin of that grid, as a fraction of each input's range.
# The class count up to which a confusion matrix has the default font size. Above it, the size in
# points is _TOTAL_FONT_SIZE / class_count, and at least _MIN_FONT_SIZE.
_MAX_FULL_SIZE_CLASSES = 8
_TOTAL_FONT_SIZE = 90
_MIN_FONT_SIZE = 3
_MAX_ROC_LEGEND_ENTRIES = 10  # The maximum size of the legend. A larger one would cover the curves.


@manage_figure
def decision_regions(model: Model, x: Data, y: Data, *, ax: Axes | None = None) -> Figure:
    """Plot the decision regions of a classification model with two inputs.

    The background colour is the predicted class, and each sample's colour is its actual class.
    A `Classifier`'s columns may be categorical, boolean or dates. Samples with a missing input are
    not drawn.

    Parameters
    ----------
    model : Classifier or Network
        The fitted model.
    x : array-like or DataFrame of shape (n_samples, 2)
        The inputs.
    y : array-like of shape (n_samples,) or (n_samples, n_classes)
        The class labels. For a `Network`, class indices or one-hot rows.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    x, y = drop_empty_rows(x, y)
    evaluation: Any = evaluate(model, x, y, classes=True)
    inputs, (x1_column, x2_column) = encode_inputs(model, x, ["x1", "x2"], "decision_regions")
    x1, x2 = inputs.T
    x1_coordinates, x1_grid = make_grid(x1_column, x1, _REGION_GRID_SIZE, _REGION_MARGIN)
    x2_coordinates, x2_grid = make_grid(x2_column, x2, _REGION_GRID_SIZE, _REGION_MARGIN)
    grid_points = np.array(np.meshgrid(x1_grid, x2_grid)).reshape(2, -1).T
    net: Any = getattr(model, "network_", model)
    grid_classes = get_predicted_class(append_sigmoid_if_logits(net).predict(grid_points))

    figure, axes = prepare_axes(ax)
    colors = to_rgba_array([f"C{index}" for index in range(len(evaluation.classes))])
    image = colors[grid_classes.reshape(_REGION_GRID_SIZE, _REGION_GRID_SIZE)]
    extent = (*x1_coordinates[[0, -1]], *x2_coordinates[[0, -1]])
    axes.imshow(image, extent=extent, origin="lower", aspect="auto", alpha=0.25)
    points = np.column_stack([to_coordinates(x1_column, x1), to_coordinates(x2_column, x2)])
    legend_entries = []
    for class_index, label in enumerate(evaluation.classes):
        class_points = points[evaluation.actual == class_index]
        (markers,) = axes.plot(*class_points.T, ".", color=colors[class_index])
        legend_entries.append((markers, label))
    label_axis(axes.xaxis, x1_column, x1)
    label_axis(axes.yaxis, x2_column, x2)
    add_legend(axes, legend_entries)
    return figure


@manage_figure
def confusion(model: Model, x: Data, y: Data, *, ax: Axes | None = None) -> Figure:
    """Plot the confusion matrix, with actual classes as rows and predicted classes as columns.

    Parameters
    ----------
    model : Classifier or Network
        The fitted model.
    x : array-like or DataFrame of shape (n_samples, n_features)
        The inputs.
    y : array-like of shape (n_samples,) or (n_samples, n_classes)
        The class labels. For a `Network`, class indices or one-hot rows.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    evaluation: Any = evaluate(model, x, y, classes=True)
    counts = evaluation.confusion
    class_count = len(counts)
    figure, axes = prepare_axes(ax)
    axes.imshow(counts, cmap="Blues", vmin=0, origin="upper")
    axes.grid(False)  # Grid lines would cross the counts.
    font_size = None
    if class_count > _MAX_FULL_SIZE_CLASSES:
        font_size = get_font_scale() * max(_TOTAL_FONT_SIZE / class_count, _MIN_FONT_SIZE)
    for row_index, column_index in np.argwhere(counts):
        count = counts[row_index, column_index]
        color = "white" if count > counts.max() / 2 else "black"  # To contrast with "Blues".
        axes.text(
            column_index, row_index, count, ha="center", va="center", color=color, size=font_size
        )

    labels = [truncate_label(label, MAX_TICK_LABEL_LENGTH) for label in evaluation.classes]
    is_crowded = sum(map(len, labels)) > MAX_UNROTATED_LENGTH
    axes.set_xticks(range(class_count), labels, rotation=90 if is_crowded else 0)
    axes.set_yticks(range(class_count), labels)
    if font_size:
        axes.tick_params(labelsize=font_size)
    axes.set(
        xlabel="predicted class",
        ylabel="actual class",
        title=f"accuracy {evaluation.accuracy:.1%}",
    )
    return figure


@manage_figure
def roc(model: Model, x: Data, y: Data, *, ax: Axes | None = None) -> Figure:
    """Plot the receiver operating characteristic (ROC) curve, labelled with its AUC.

    With more than two classes, one one-vs-rest curve is drawn per class.

    Parameters
    ----------
    model : Classifier or Network
        The fitted model.
    x : array-like or DataFrame of shape (n_samples, n_features)
        The inputs.
    y : array-like of shape (n_samples,) or (n_samples, n_classes)
        The class labels, of at least two classes. For a `Network`, class indices or one-hot rows.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    if isinstance(model, Regressor):
        raise TypeError(
            "roc needs a classification model, but model is a Regressor: "
            "use plots.predicted_vs_actual."
        )
    x, y = drop_empty_rows(x, y)
    evaluation: Any = evaluate(model, x, y, classes=True)
    scores = _predict_scores(model, x)
    output_count = scores.shape[1]
    positive_classes = range(output_count) if output_count > 2 else [1]

    figure, axes = prepare_axes(ax)
    legend_entries = []
    aucs = []
    for class_index in positive_classes:
        is_positive = evaluation.actual == class_index
        if is_positive.all() or not is_positive.any():
            continue
        class_scores = scores[:, 0] if output_count == 1 else scores[:, class_index]
        false_positive_rate, true_positive_rate = _compute_roc_curve(is_positive, class_scores)
        auc = np.trapezoid(true_positive_rate, false_positive_rate)
        aucs.append(auc)
        (line,) = axes.plot(false_positive_rate, true_positive_rate)
        class_name = str(evaluation.classes[class_index])[:MAX_LEGEND_NAME_LENGTH]
        legend_entries.append((line, f"{class_name}: AUC {auc:.3f}"))
    if not legend_entries:
        raise ValueError("y must contain at least 2 classes for roc, one of them known to model.")

    axes.plot([0, 1], [0, 1], ":", color=get_foreground_color(), linewidth=1)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    if len(legend_entries) <= _MAX_ROC_LEGEND_ENTRIES:
        add_legend(axes, legend_entries)
    else:
        axes.set_title(f"{len(aucs)} classes, mean AUC {np.mean(aucs):.3f}")
    return figure


def _predict_scores(model: Model, x: Data) -> Any:
    """Return scores of shape (n_samples, n_outputs) that rank the samples within each column."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(x)
    outputs = model.predict(x)
    # Multiclass logits have an arbitrary offset per sample, which softmax removes.
    return softmax(outputs) if outputs.shape[1] > 1 else outputs


def _compute_roc_curve(is_positive: NDArray[np.bool], scores: Array) -> tuple[Array, Array]:
    """Return the false and true positive rates at each threshold, from the highest down."""
    # Samples with tied scores share one threshold.
    _, threshold_indices = np.unique(-scores, return_inverse=True)
    false_positives = np.bincount(threshold_indices, weights=~is_positive).cumsum()
    true_positives = np.bincount(threshold_indices, weights=is_positive).cumsum()
    false_positive_rate = np.r_[0, false_positives / false_positives[-1]]
    true_positive_rate = np.r_[0, true_positives / true_positives[-1]]
    return false_positive_rate, true_positive_rate
