"""Helpers for all plots: managing figures, axes and legends, and following matplotlib's style."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt
lazy from matplotlib import rcParams
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import Formatter

from minibp.plots.fonts import add_fallback_fonts

# The maximum number of plotted points for a legend with loc="best", which takes seconds on more.
_MAX_POINTS_FOR_BEST_LEGEND = 50_000
MAX_TICK_LABEL_LENGTH = 14  # The characters of a category name on an axis.
MAX_UNROTATED_LENGTH = 24  # The total characters of the x tick labels above which they are rotated.
MAX_LEGEND_NAME_LENGTH = 20  # The characters of a class name in a legend.
_DEFAULT_FONT_SIZE = 10  # matplotlib's default, in points.
_PANEL_SIZE = (3.3, 2.9)  # The width and height of one panel, in inches at the default font size.
_MIN_FIGURE_SIZE = (5, 3.6)  # The minimum width and height of a grid of panels, in the same unit.


def manage_figure[**P](plot: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate a plot function: add fallback fonts to its figure, or close it after an error."""

    @functools.wraps(plot)
    def draw_plot(*args: P.args, **kwargs: P.kwargs) -> Figure:
        ax = kwargs.get("ax")
        if not isinstance(ax, Axes | None):
            raise TypeError(f"ax must be one matplotlib Axes or None; got {type(ax).__name__}.")
        existing_numbers = set(plt.get_fignums())
        try:
            figure = plot(*args, **kwargs)
            add_fallback_fonts(figure)
        except BaseException:
            for number in set(plt.get_fignums()) - existing_numbers:
                plt.close(number)
            raise
        return figure

    return draw_plot


def prepare_axes(ax: Axes | None, projection: str | None = None) -> tuple[Figure, Any]:
    """Return the figure and the axes to draw in, creating both if `ax` is None."""
    if ax is None:
        ax = plt.figure(layout="constrained").add_subplot(projection=projection)
    elif projection and ax.name != projection:
        raise ValueError(f"ax must be created with projection={projection!r}; got {ax.name!r}.")
    parent: Any = ax.figure
    return parent.figure, ax  # The parent may be a SubFigure, whose `figure` is the root.


def prepare_axes_grid(
    ax: Axes | None, panel_count: int, max_columns: int
) -> tuple[Figure, list[Any]]:
    """Return a figure and a grid of `panel_count` axes. If `ax` is given, the grid replaces it."""
    if ax is not None and panel_count == 1:
        figure, axes = prepare_axes(ax)
        return figure, [axes]
    column_count = min(max_columns, panel_count)
    row_count = math.ceil(panel_count / column_count)
    parent: Any
    if ax is None:
        grid_size = np.multiply(_PANEL_SIZE, (column_count, row_count))
        figsize = tuple(get_font_scale() * np.maximum(grid_size, _MIN_FIGURE_SIZE))
        parent = plt.figure(layout="constrained", figsize=figsize)
        grid_spec = parent.add_gridspec(row_count, column_count)
    else:
        subplot_spec = ax.get_subplotspec()
        if subplot_spec is None:
            raise ValueError(
                f"ax must be a subplot, as from plt.subplots(), to hold {panel_count} panels."
            )
        parent = ax.figure
        grid_spec = subplot_spec.subgridspec(row_count, column_count)
        ax.remove()
    return parent.figure, [parent.add_subplot(grid_spec[index]) for index in range(panel_count)]


def add_legend(ax: Axes, entries: Sequence[tuple[Any, object]]) -> None:
    """Add a legend of (artist, label) pairs."""
    point_count = sum(np.size(line.get_xdata()) for line in ax.lines)
    is_slow = rcParams["legend.loc"] == "best" and point_count > _MAX_POINTS_FOR_BEST_LEGEND
    legend = ax.legend(
        [artist for artist, _ in entries],
        ["-"] * len(entries),
        loc="upper right" if is_slow else None,
        fontsize="small" if rcParams["legend.fontsize"] == "medium" else None,
    )
    # Labels are set afterwards, because Axes.legend skips any that start with an underscore.
    for text, (_, label) in zip(legend.get_texts(), entries):
        text.set_text(escape_mathtext(label))


def get_foreground_color() -> Any:
    """Return the colour that contrasts with the current style's background: by default, black."""
    return rcParams["text.color"]


def get_color_count() -> int:
    """Return the number of curves after which the current style's colours repeat."""
    return len(rcParams["axes.prop_cycle"])


def get_font_scale() -> float:
    """Return the current font size as a multiple of matplotlib's default, 10 points."""
    return float(rcParams["font.size"]) / _DEFAULT_FONT_SIZE


def format_minus(text: str) -> str:
    """Replace the hyphens in `text` by minus signs, if ``axes.unicode_minus`` is set."""
    return Formatter.fix_minus(text)


def escape_mathtext(label: object) -> str:
    """Escape dollar signs, so that matplotlib does not parse `label` as mathtext."""
    return str(label).replace("$", r"\$") if rcParams["text.parse_math"] else str(label)


def truncate_label(label: object, max_length: int = 28) -> str:
    """Shorten `label` to `max_length` characters, and escape it."""
    text = " ".join(str(label).split())
    if len(text) > max_length:
        # Remove the middle, because similar names usually differ at the start or the end.
        head_length = max_length // 2
        tail_length = head_length - 1
        text = f"{text[:head_length]}…{text[-tail_length:]}"
    return escape_mathtext(text)
