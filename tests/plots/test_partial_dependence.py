import matplotlib.pyplot as plt
import numpy as np
import pytest

import minibp as bp
from tests.plots.helpers import MARKUP_NAME, MIXED_X, ignore_missing_glyphs, render_figure

pytestmark = ignore_missing_glyphs


def test_effects_draws_numeric_curve_and_category_names(regressor):
    figure = render_figure(bp.plots.effects(regressor, MIXED_X, [MARKUP_NAME, "colour"]))
    numeric_axes, categorical_axes = figure.axes
    grid, partial_dependence = numeric_axes.lines[0].get_data()
    coefficient, _ = np.polyfit(grid, partial_dependence, 1)
    assert coefficient == pytest.approx(1, abs=0.15)
    tick_labels = {label.get_text() for label in categorical_axes.get_xticklabels()}
    assert tick_labels == set(MIXED_X["colour"].dropna())


def test_effects_omits_dropped_column_by_default(regressor):
    assert len(render_figure(bp.plots.effects(regressor, MIXED_X)).axes) == 4


def test_effects_replaces_ax_with_at_most_12_panels(wide_regressor, wide_x):
    figure, (left_axes, _) = plt.subplots(1, 2)
    returned_figure = bp.plots.effects(wide_regressor, wide_x, ax=left_axes)
    assert len(returned_figure.axes) == len(figure.axes) == 13


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": "weight"}, "no column 'weight'"),
        ({"columns": "name"}, "'name': it was dropped"),
        ({"output": 1}, "output must be from 0 to 0; got 1"),
    ],
    ids=["unknown_column", "dropped_column", "output_out_of_range"],
)
def test_effects_rejects_invalid_arguments(arguments, message, regressor):
    with pytest.raises(ValueError, match=message):
        bp.plots.effects(regressor, MIXED_X, **arguments)
