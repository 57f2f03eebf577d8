"""A diagram of a network's units and weights."""

import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from matplotlib import rcParams
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.figure import Figure

from minibp.data import Array, check_instance
from minibp.layers import Layer, Params, Radial, Sum, chain
from minibp.network import Frozen, Network
from minibp.plots.figure import (
    get_font_scale,
    get_foreground_color,
    manage_figure,
    prepare_axes,
    truncate_label,
)

# The maximum numbers of drawn units per layer and of drawn branches; the first ones are drawn. The
# branches of a Sum divide both limits among them.
_MAX_DRAWN_UNITS = 32
_MAX_DRAWN_BRANCHES = 16
_MIN_UNIT_LIMIT = 4  # The lower bound on a branch's share of _MAX_DRAWN_UNITS.
_MAX_ANNOTATED_PARAMETERS = 30  # The maximum parameter count at which parameter values are drawn.
_ANNOTATION_STYLE = frozendict(ha="center", va="center", fontsize="small")
_CAPTION_WIDTH = 20  # The characters per line of a caption.
_UNIT_SPACING = 1.2  # The distance between the centres of adjacent units, in diameters.
_POINTS_PER_INCH = 72

# Sizes in points, at the default font size.
_UNIT_DIAMETER = 9
_ANNOTATED_UNIT_DIAMETER = 30
_CAPTION_LINE_HEIGHT = 10
_COLUMN_WIDTH = 85
_AXIS_LABEL_HEIGHT = 60
_MAX_FIGURE_SIZE = 2400


@dataclass
class _UnitGroup:
    """The output units of one layer, shared by the elementwise layers that follow it."""

    layer_names: list[str]
    unit_count: int
    drawn_count: int
    #: The incoming edges, (n_in, n_out). None if each unit has one edge, from the same index.
    weights: Array | None = None
    #: The biases, possibly empty, if `weights` is the layer's own matrix "W". Otherwise None.
    biases: Array | None = None
    #: For a Sum, the groups of each drawn branch.
    branches: list[list[_UnitGroup]] = field(default_factory=list)

    def format_caption(self, is_in_branch: bool) -> str:
        """List the layers and the unit count: one per line, or compactly inside a branch."""
        if is_in_branch:
            names = [name for name, _ in itertools.groupby(self.layer_names)]  # Without repeats.
            return textwrap.fill(f"{', '.join(names)} ({self.unit_count})", _CAPTION_WIDTH)
        return "\n".join([*self.layer_names, f"({self.unit_count})"])


@manage_figure
def diagram(net: Network, *, ax: Axes | None = None) -> Figure:
    """Draw the units and weights of a network.

    Positive weights are blue, negative weights are red, and the line width shows the magnitude.
    With at most 30 parameters, the weights are printed on the edges and the biases in the units.
    A `Radial` layer is drawn in grey, as is any layer that changes the width without a weight
    matrix "W". The branches of a `Sum` are drawn one above the other, and dashed edges pass a
    value on unweighted. At most 32 units per layer and 16 branches are drawn; the captions give
    the full counts.

    Parameters
    ----------
    net : Network
        The network to draw. For an estimator, pass its ``network_``.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw in. If None, a new figure is created.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    check_instance("net", net, Network, "mlp(2, 9, 1) or an estimator's network_")
    if net.n_in is None:
        raise ValueError(
            "net.n_in is None, but diagram needs the input count: start net with a layer that "
            "has an n_in, such as Dense."
        )
    groups = [_UnitGroup(["input"], net.n_in, min(net.n_in, _MAX_DRAWN_UNITS))]
    _append_groups(groups, net.chain, net.n_in, "", _MAX_DRAWN_UNITS, _MAX_DRAWN_BRANCHES)
    column_count = _count_columns(groups)

    figure, axes = prepare_axes(ax)
    painter = _Painter(axes, _count_parameters(net.chain) <= _MAX_ANNOTATED_PARAMETERS)
    if ax is None:
        height = painter.measure_height(groups, is_in_branch=False) + _AXIS_LABEL_HEIGHT
        points = np.minimum([column_count * _COLUMN_WIDTH, height], _MAX_FIGURE_SIZE)
        figure.set_size_inches(
            *np.maximum(figure.get_size_inches(), get_font_scale() * points / _POINTS_PER_INCH)
        )
    input_points = _compute_unit_points(groups[0], x=0, top=1, bottom=0)
    painter.draw_units(input_points)
    painter.draw_groups(groups[1:], input_points, top=1, bottom=0, is_in_branch=False)
    painter.draw_input_names(input_points, net.input_names or ())

    x_positions = np.cumsum([_count_columns([group]) for group in groups]) - 1
    axes.set_xticks(x_positions, [group.format_caption(is_in_branch=False) for group in groups])
    axes.set(xlim=(-0.4, column_count - 0.6), ylim=(0, 1), yticks=[], frame_on=False)
    axes.grid(False)
    return figure


def _append_groups(
    groups: list[_UnitGroup],
    layers: chain.Chain,
    n_in: int,
    prefix: str,
    unit_limit: int,
    branch_limit: int,
) -> None:
    """Append the unit groups of `layers` to `groups`. `prefix` starts each layer's name."""
    flat_layers = list(_flatten_frozen_layers(layers, prefix))
    widths = chain.compute_widths([(layer, params) for _, layer, params in flat_layers], n_in)
    for (layer_prefix, layer, params), n_in, n_out in zip(flat_layers, widths, widths[1:]):
        name = layer_prefix + type(layer).__name__
        group = _UnitGroup([name], n_out, min(n_out, unit_limit))
        if isinstance(layer, Sum):
            branches = layer.get_chains(params)[:branch_limit]
            if len(branches) < len(layer.branches):
                group.layer_names.append(f"{len(branches)} of {len(layer.branches)} branches")
            limits = (
                max(unit_limit // len(branches), _MIN_UNIT_LIMIT),
                branch_limit // len(branches),
            )
            for branch in branches:
                group.branches.append([])
                _append_groups(group.branches[-1], branch, n_in, layer_prefix, *limits)
        elif np.shape(params.get("W", 0)) == (n_in, n_out):
            group.weights, group.biases = params["W"], params.get("b", np.empty(0))
        elif n_in != n_out or isinstance(layer, Radial):
            group.weights = np.broadcast_to(0.0, (n_in, n_out))
        elif groups:  # An elementwise layer has units of its own only at the start of a branch.
            groups[-1].layer_names.append(name)
            continue
        groups.append(group)


def _flatten_frozen_layers(
    layers: chain.Chain, prefix: str = ""
) -> Iterator[tuple[str, Layer, Params]]:
    """Yield (name prefix, layer, params), replacing each `Frozen` by the layers that it wraps."""
    for layer, params in layers:
        if isinstance(layer, Frozen):
            yield from _flatten_frozen_layers(layer.network.chain, "frozen ")
        else:
            yield prefix, layer, params


def _count_parameters(layers: chain.Chain) -> int:
    """Count the parameters of `layers`, including frozen ones."""
    parameter_count = 0
    for _, layer, params in _flatten_frozen_layers(layers):
        if isinstance(layer, Sum):
            parameter_count += sum(map(_count_parameters, layer.get_chains(params)))
        else:
            parameter_count += sum(array.size for array in params.values())
    return parameter_count


def _count_columns(groups: list[_UnitGroup]) -> int:
    """Count the columns of units that `groups` occupy. A Sum follows its longest branch."""
    return sum(1 + max(map(_count_columns, group.branches), default=0) for group in groups)


def _compute_unit_points(group: _UnitGroup, x: float, top: float, bottom: float) -> Array:
    """Return the (x, y) of each drawn unit, evenly spaced from `top` to `bottom`."""
    fractions = (np.arange(group.drawn_count) + 0.5) / group.drawn_count
    return np.column_stack([np.full(group.drawn_count, x), top - (top - bottom) * fractions])


class _Painter:
    """Draws unit groups in `axes`, with the parameter values if `is_annotated`."""

    def __init__(self, axes: Any, is_annotated: bool) -> None:
        self._axes = axes
        self._is_annotated = is_annotated
        self._diameter = _ANNOTATED_UNIT_DIAMETER if is_annotated else _UNIT_DIAMETER
        self._background = rcParams["figure.facecolor"]  # The axes have no frame.

    def measure_height(self, groups: list[_UnitGroup], is_in_branch: bool) -> float:
        """Return the height in points at which no units or captions of `groups` overlap."""
        heights = []
        for group in groups:
            line_count = group.format_caption(True).count("\n") + 2 if is_in_branch else 0
            heights.append(self._measure_units(group) + line_count * _CAPTION_LINE_HEIGHT)
            heights.append(sum(self.measure_height(branch, True) for branch in group.branches))
        return max(heights)

    def _measure_units(self, group: _UnitGroup) -> float:
        return _UNIT_SPACING * self._diameter * group.drawn_count

    def draw_groups(
        self, groups: list[_UnitGroup], source: Array, top: float, bottom: float, is_in_branch: bool
    ) -> Array:
        """Draw `groups` to the right of the units at `source`. Return the last units' points."""
        for group in groups:
            x = source[0, 0] + _count_columns([group])
            if is_in_branch:
                # The units and their caption are centred between top and bottom.
                scale = (top - bottom) / self.measure_height(groups, True)
                line_count = group.format_caption(True).count("\n") + 1
                middle = (top + bottom + scale * line_count * _CAPTION_LINE_HEIGHT) / 2
                radius = scale * self._measure_units(group) / 2
                points = _compute_unit_points(group, x, middle + radius, middle - radius)
                self._draw_caption(group, x, middle - radius)
            else:
                points = _compute_unit_points(group, x, top, bottom)

            if group.branches:
                self._draw_branches(group.branches, source, points, top, bottom)
            elif group.weights is None:
                self._draw_unweighted_edges(source, points)
            else:
                self._draw_weights(group.weights, group.biases, source, points)
            self.draw_units(points)
            source = points
        return source

    def draw_units(self, points: Array) -> None:
        """Draw a circle at each of the `points`."""
        area = (get_font_scale() * self._diameter) ** 2
        colors = {"facecolors": self._background, "edgecolors": get_foreground_color()}
        self._axes.scatter(*points.T, area, marker="o", zorder=3, **colors)

    def draw_input_names(self, points: Array, names: tuple[str, ...]) -> None:
        """Write the `names` to the left of the units at `points`."""
        offset = (-get_font_scale() * (self._diameter / 2 + 4), 0)
        for point, name in zip(points, names):
            label = truncate_label(name)
            self._axes.annotate(
                label, point, offset, textcoords="offset points", ha="right", va="center"
            )

    def _draw_caption(self, group: _UnitGroup, x: float, y: float) -> None:
        caption = group.format_caption(is_in_branch=True)
        self._draw_boxed_text(x, y, caption, ha="center", va="top", fontsize="x-small", zorder=2.5)

    def _draw_boxed_text(self, x: float, y: float, text: str, **style: Any) -> None:
        """Draw `text` on a box that hides the edges behind it."""
        box = {"facecolor": self._background, "edgecolor": "none", "pad": 1}
        self._axes.text(x, y, text, bbox=box, **style)

    def _draw_branches(
        self,
        branches: list[list[_UnitGroup]],
        source: Array,
        target: Array,
        top: float,
        bottom: float,
    ) -> None:
        """Draw `branches` one above the other, from the units at `source` to those at `target`."""
        offsets = np.cumsum([0, *(self.measure_height(branch, True) for branch in branches)])
        boundaries = top - (top - bottom) * offsets / offsets[-1]
        for branch, branch_top, branch_bottom in zip(branches, boundaries, boundaries[1:]):
            outputs = self.draw_groups(branch, source, branch_top, branch_bottom, is_in_branch=True)
            # The edges of a short branch stay horizontal until they have passed the other branches.
            corners = np.column_stack([np.full(len(outputs), target[0, 0] - 1), outputs[:, 1]])
            self._draw_unweighted_edges(outputs, corners, target)

    def _draw_unweighted_edges(self, *point_sets: Array) -> None:
        """Draw a dashed line through the points that have the same index in each set."""
        edges = list(zip(*point_sets))
        style: Any = {"colors": get_foreground_color(), "linewidths": 0.7, "linestyles": "--"}
        self._axes.add_collection(LineCollection(edges, alpha=0.6, **style))

    def _draw_weights(
        self, weights: Array, biases: Array | None, source: Array, target: Array
    ) -> None:
        """Draw `weights`, of shape (n_in, n_out), as edges from `source` to `target`."""
        edges = list(itertools.product(source, target))
        edge_weights = weights[: len(source), : len(target)].ravel()
        color_by_sign = np.array(["grey", "tab:blue", "tab:red"])  # Indexed by 0, 1 and -1.
        colors = color_by_sign[np.sign(edge_weights).astype(int)]
        widths = 0.3 + 2.5 * abs(edge_weights) / (abs(edge_weights).max() or 1)
        self._axes.add_collection(
            LineCollection(edges, colors=colors, linewidths=widths, alpha=0.7)
        )
        if not self._is_annotated or biases is None:
            return
        for (start, end), weight in zip(edges, edge_weights):
            x, y = 0.65 * start + 0.35 * end  # Off centre, because edges cross at the midpoint.
            self._draw_boxed_text(x, y, f"{weight:.3g}", **_ANNOTATION_STYLE)
        for (x, y), bias in zip(target, biases):
            self._axes.text(x, y, f"{bias:.2g}", zorder=4, **_ANNOTATION_STYLE)
