"""A bar chart of an estimator's permutation importances."""

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from minibp.estimators import Classifier, Regressor
from minibp.plots.figure import manage_figure, prepare_axes, truncate_label
from minibp.plots.validation import check_fitted_estimator

_MAX_BARS = 20  # The maximum number of bars that remains legible.
_MAX_FULL_SIZE_LABELS = 10  # The number of bars above which their labels use a smaller font.
_MAX_LABEL_LENGTH = 22  # The characters of a column name.


@manage_figure
def relevance(model: Regressor | Classifier, *, ax: Axes | None = None) -> Figure:
    """Plot the permutation importance of each input column.

    The bars show ``model.relevance_``: the increase in out-of-fold loss when a column is permuted,
    as a percentage of the total. With more than 20 columns, the last bar sums the least important.

    Parameters
    ----------
    model : Regressor or Classifier
        The fitted estimator.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    check_fitted_estimator(model, "relevance")
    ranking = np.argsort(-model.relevance_, kind="stable")
    shown_count = len(ranking) if len(ranking) <= _MAX_BARS else _MAX_BARS - 1
    shown_indices, other_indices = np.split(ranking, [shown_count])
    names = [model.columns_[index].name for index in shown_indices]
    labels = [truncate_label(name, _MAX_LABEL_LENGTH) for name in names]
    importances = list(model.relevance_[shown_indices])
    colors = ["C0"] * shown_count
    if len(other_indices):
        labels.append(f"{len(other_indices):,} other columns")
        importances.append(model.relevance_[other_indices].sum())
        colors.append("grey")

    figure, axes = prepare_axes(ax)
    bar_count = len(labels)
    axes.barh(range(bar_count), 100 * np.array(importances), color=colors)
    axes.set_yticks(range(bar_count), labels)
    if bar_count > _MAX_FULL_SIZE_LABELS:
        axes.tick_params(axis="y", labelsize="x-small")
    xlabel = "permutation importance (%)"
    if len(model.shares_) > 1:
        xlabel += "\nover all outputs"
    axes.set(xlabel=xlabel, ylim=(bar_count - 0.4, -0.6))  # Inverted: the largest bar is on top.
    return figure
