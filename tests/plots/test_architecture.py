import itertools

import numpy as np
from matplotlib.collections import LineCollection, PathCollection

import minibp as bp
from tests.plots.helpers import get_texts, render_figure


def test_diagram_annotates_weights_and_biases_of_small_network():
    figure = bp.plots.diagram(bp.Network(bp.Dense.from_weights([[0.5], [-2]], [3]), bp.Tanh()))
    assert [text.get_text() for text in figure.axes[0].texts] == ["0.5", "-2", "3"]


def get_unit_points(axes):
    return np.concatenate(
        [units.get_offsets() for units in axes.collections if isinstance(units, PathCollection)]
    )


def get_edges(axes):
    collections = [edges for edges in axes.collections if isinstance(edges, LineCollection)]
    return [edge for edges in collections for edge in edges.get_segments()]


def test_diagram_draws_units_and_weights_of_nested_frozen_and_skip_branches():
    inner = bp.Network(bp.Sum(bp.Dense.from_weights([[7.0]], [8.0]), bp.Linear()))
    hidden_branch = [
        bp.Dense.from_weights([[1.0, 2.0]], [3.0, 4.0]),
        bp.Tanh(),
        bp.Dense.from_weights([[5.0], [6.0]], [0.5]),
    ]
    net = bp.Network(bp.Sum(hidden_branch, bp.Frozen(inner), bp.Linear()))
    (axes,) = render_figure(bp.plots.diagram(net)).axes

    texts = [text.get_text() for text in axes.texts]
    assert {*"12345678", "0.5", "Dense, Tanh (2)", "frozen Dense (1)", "Linear (1)"} <= set(texts)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["input\n(1)", "Sum\n(1)"]
    units = set(map(tuple, get_unit_points(axes)))
    assert len(units) == 1 + 3 + 3 + 1 + 1  # The input, the three branches, and the output.
    edges = get_edges(axes)
    assert len(edges) == 5 + 2 + 5  # Weights, skip connections, and the terms of both sums.
    assert {tuple(point) for edge in edges for point in edge[[0, -1]]} == units


def test_diagram_counts_frozen_parameters_inside_sum():
    net = bp.Network(bp.Sum(bp.Frozen(bp.mlp(1, 20, 1)), bp.Linear()))
    assert all("(" in text.get_text() for text in bp.plots.diagram(net).axes[0].texts)


def test_diagram_limits_units_and_branches_of_large_sum():
    branch = [bp.Dense(50, 200), bp.Tanh(), bp.Dense(200, 1)]
    figure = render_figure(bp.plots.diagram(bp.Network(bp.Sum(*[branch] * 40))))
    assert "Sum\n16 of 40 branches\n(1)" in get_texts(figure)
    assert "Dense, Tanh (200)" in get_texts(figure)
    assert len(get_edges(figure.axes[0])) < 2500


def test_diagram_of_estimator_has_no_overlapping_captions(regressor):
    figure = bp.plots.diagram(regressor.network_)
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) > regressor.n_features_in_
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
