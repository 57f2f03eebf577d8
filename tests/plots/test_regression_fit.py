import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import linregress

import minibp as bp
from tests.plots.helpers import MATHTEXT_NAME, MIXED_X, MIXED_Y, get_texts, render_figure


@pytest.mark.parametrize(
    ("plot", "line_index", "expected_points"),
    [
        (bp.plots.predicted_vs_actual, 0, [[1, 2], [5, 4]]),
        (bp.plots.by_row, 1, [[0, 2], [1, 4]]),
        (bp.plots.residuals, 0, [[2, -1], [4, 1]]),
        (bp.plots.curve, 0, [[1, 1], [2, 5]]),
    ],
)
def test_regression_plot_draws_expected_points(plot, line_index, expected_points):
    net = bp.Network(bp.Dense.from_weights([[2.0]]))
    x = pd.DataFrame({MATHTEXT_NAME: [1, 2]})
    y = pd.Series([1, 5], name=MATHTEXT_NAME)
    figure = plot(net, x, y)
    figure.canvas.draw()
    assert_array_equal(figure.axes[0].lines[line_index].get_xydata(), expected_points)


def test_surface_z_limits_span_function_range():
    figure = bp.plots.surface(lambda x: 100 * x[:, 0], (0, 1), (0, 1), title=MATHTEXT_NAME)
    figure.canvas.draw()
    assert_allclose(figure.axes[0].get_zlim(), [0, 100], atol=10)


def test_surface_rejects_2d_axes():
    _, axes = plt.subplots()
    with pytest.raises(ValueError, match="projection='3d'"):
        bp.plots.surface(bp.mlp(2, 1), (0, 1), (0, 1), ax=axes)


@pytest.mark.parametrize(
    "function",
    [lambda x: x[:, :1] - x[:, 1], lambda x: x.T, lambda x: x.sum()],
    ids=["broadcast", "transposed", "scalar"],
)
def test_surface_rejects_function_with_wrong_output_shape(function):
    with pytest.raises(ValueError, match=r"model returned shape \(.*\) for 12 points"):
        bp.plots.surface(function, range(3), range(4))


IDENTITY_NET = bp.Network(bp.Dense.from_weights([[1.0]]))


def test_regression_matches_scipy_for_each_set(rng):
    net = bp.mlp(2, 3, 2, seed=0)
    names = ["train", MATHTEXT_NAME, 3, "d", "e"]
    sets = {name: (rng.normal(size=(9, 2)), rng.normal(size=(9, 2))) for name in names}
    figure = render_figure(bp.plots.regression(net, sets, output=1))
    for axes, (name, (x, y)) in zip(figure.axes, sets.items(), strict=True):
        predicted = net.predict(x)[:, 1]
        expected = linregress(y[:, 1], predicted)
        assert axes.get_xlabel() == "actual, output 1"
        samples, diagonal, fit_line = axes.lines
        assert_array_equal(samples.get_data(), [y[:, 1], predicted])
        assert_array_equal(*diagonal.get_data())
        line_x, line_y = fit_line.get_data()
        assert_allclose(line_y, expected.slope * line_x + expected.intercept)
        title = axes.get_title().replace(r"\$", "$").replace("−", "-")
        assert title == f"{name}\nR = {expected.rvalue:.4f}"


@pytest.mark.parametrize(
    ("predicted", "actual", "expected_texts"),
    [
        ([-1, -3, -5], [0, 1, 2], ["y = −2x − 1", "a\nR = −1.0000"]),
        ([0.1, 0.1, 0.1], [0, 1, 3], ["y = 0x + 0.1", "a\nR is undefined"]),
        ([1, 2, 3], [0.1, 0.1, 0.1], ["a\nR is undefined"]),
        ([1], [1], ["a\nR is undefined"]),
        ([1e200, 3e200], [1e200, 2e200], ["a\nR = 1.0000"]),
        ([1e-200, 3e-200], [1e-200, 2e-200], ["a\nR = 1.0000"]),
    ],
    ids=["negative", "constant_prediction", "constant_target", "single_row", "huge", "tiny"],
)
def test_regression_shows_equation_and_correlation(predicted, actual, expected_texts):
    texts = get_texts(render_figure(bp.plots.regression(IDENTITY_NET, {"a": (predicted, actual)})))
    assert set(expected_texts) <= set(texts)
    assert "nan" not in "".join(texts)


def test_regression_of_regressor_replaces_ax(regressor):
    figure, axes = plt.subplots()
    sets = {"a": (MIXED_X[:50], MIXED_Y[:50]), "b": (MIXED_X[50:], MIXED_Y[50:])}
    assert bp.plots.regression(regressor, sets, ax=axes) is figure
    assert_allclose(figure.axes[1].lines[0].get_ydata(), regressor.predict(MIXED_X[50:]))


@pytest.mark.parametrize(
    ("pair", "error_type", "message"),
    [
        (([], []), ValueError, "empty"),
        ((pd.DataFrame({"a": []}), pd.Series([])), ValueError, "empty"),
        (([1, 2], [1]), ValueError, "2 rows"),
        (([1], [1], [1]), ValueError, "3 items"),
        (np.ones((2, 2)), TypeError, "pair"),
        (None, TypeError, "pair"),
    ],
)
def test_regression_names_invalid_set_and_leaves_ax_unchanged(pair, error_type, message):
    figure, axes = plt.subplots()
    with pytest.raises(error_type, match=rf"sets\['held out'\].*{message}"):
        bp.plots.regression(IDENTITY_NET, {"a": ([1, 2], [1, 2]), "held out": pair}, ax=axes)
    assert figure.axes == [axes]
    assert not axes.lines


def test_regression_rejects_empty_dict_and_list():
    with pytest.raises(ValueError, match="sets is empty"):
        bp.plots.regression(IDENTITY_NET, {})
    with pytest.raises(TypeError, match="sets must be a dict"):
        bp.plots.regression(IDENTITY_NET, [([1], [1])])
