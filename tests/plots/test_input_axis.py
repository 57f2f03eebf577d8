import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.dates import date2num
from numpy.testing import assert_allclose

import minibp as bp
from tests.plots.helpers import get_texts, render_figure

CODES = np.arange(45) % 3
COLUMNS = {
    "text": np.array(["oak", "ash", "elm"])[CODES],
    "numeric_categories": pd.Categorical(np.array([500, 7, 60])[CODES]),
    "boolean": CODES == 1,
    "date": np.array(["2001-01-01", "2002-06-01", "2001-05-01"], "datetime64[s]")[CODES],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_decision_regions_show_predicted_class_behind_each_sample(name, rng):
    x = pd.DataFrame({"noise": rng.normal(size=45), name: COLUMNS[name]})
    y = CODES == 1
    model = bp.Classifier(2, 1).fit(x, y)
    assert model.score(x, y) == 1
    (axes,) = render_figure(bp.plots.decision_regions(model, x[[name, "noise"]], y)).axes
    assert axes.get_ylabel() == name

    image = axes.images[0].get_array()
    left, right, bottom, top = axes.images[0].get_extent()
    for markers in axes.lines:
        fractions = (markers.get_xydata() - [left, bottom]) / [right - left, top - bottom]
        columns, rows = (fractions * len(image)).astype(int).T
        assert (image[rows, columns] == to_rgba(markers.get_color())).all()


@pytest.mark.parametrize("name", COLUMNS)
def test_curve_passes_through_predictions(name, rng):
    x = pd.DataFrame({name: COLUMNS[name]})
    y = (CODES == 1) + rng.normal(0, 0.01, 45)
    model = bp.Regressor(2, 1).fit(x, y)
    for inputs in (x, x[name]):
        samples, fit_line = render_figure(bp.plots.curve(model, inputs, y)).axes[0].lines
        curve_values = np.interp(samples.get_xdata(), *fit_line.get_data())
        assert_allclose(curve_values, model.predict(x), atol=0.02)


def test_curve_labels_each_category_at_its_samples():
    x = pd.DataFrame({"tree": COLUMNS["text"]})
    (axes,) = bp.plots.curve(bp.Regressor(2, 1).fit(x, CODES), x, CODES).axes
    names = {label.get_position()[0]: label.get_text() for label in axes.get_xticklabels()}
    assert [names[position] for position in axes.lines[0].get_xdata()] == list(x["tree"])


@pytest.mark.parametrize("name", COLUMNS)
def test_surface_names_non_numeric_column(name, rng):
    x = pd.DataFrame({"noise": rng.normal(size=45), name: COLUMNS[name]})
    with pytest.raises(ValueError, match=f"column '{name}'"):
        bp.plots.surface(bp.Regressor(2, 1).fit(x, CODES), (0, 1), (0, 1))


@pytest.mark.filterwarnings("ignore::minibp.DataWarning")
def test_decision_regions_skips_missing_values_and_names_empty_column(data):
    x = pd.DataFrame(data[0], columns=["a", "b"])
    y = x["a"] > 0
    x.loc[:5, "b"] = np.nan
    model = bp.Classifier(2, 1).fit(x, y)
    assert np.isfinite(bp.plots.decision_regions(model, x, y).axes[0].get_ylim()).all()
    with pytest.raises(ValueError, match="column 'b'"):
        bp.plots.decision_regions(model, x[:5], y[:5])


@pytest.mark.parametrize(
    ("start", "step", "expected_label"),
    [
        ("2020-01-01", (30, "D"), "2021"),
        ("2020-01-01T00:00:00.000", (10, "ms"), "2020-01-01\n00:00:00.390"),
        ("0001-01-01", (1, "D"), "0001-01-01"),
        ("9999-12-31T23:59:20", (1, "s"), "9999-12-31\n23:59:59"),
        ("0200-01-01", (90_000, "D"), "0200-01-01"),
        ("-4000-01-01", (9000, "D"), "-4000-01-01"),
        ("250000-01-01", (1, "D"), "250000-02-09"),
    ],
)
def test_plots_draw_any_date(start, step, expected_label, rng):
    dates = np.datetime64(start, "ms") + np.arange(40) * np.timedelta64(*step)
    x = pd.DataFrame({"date": dates, "noise": rng.normal(size=40)})
    y = np.arange(40) + rng.normal(size=40)
    regressor = bp.Regressor(2, 1).fit(x[["date"]], y)
    classifier = bp.Classifier(2, 1).fit(x, y > 20)
    for figure in (
        bp.plots.curve(regressor, x, y),
        bp.plots.effects(regressor, x),
        bp.plots.decision_regions(classifier, x, y > 20),
    ):
        assert expected_label in get_texts(render_figure(figure))


def test_date_axis_uses_matplotlib_date_coordinates():
    x = pd.DataFrame({"date": COLUMNS["date"]})
    (axes,) = bp.plots.curve(bp.Regressor(2, 1).fit(x, CODES), x, CODES).axes
    assert_allclose(axes.lines[0].get_xdata(), date2num(COLUMNS["date"]))
