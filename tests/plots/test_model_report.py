from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.plots.helpers import MARKUP_NAME, MIXED_X, MIXED_Y, ignore_missing_glyphs, render_figure

pytestmark = ignore_missing_glyphs


def test_report_uses_out_of_fold_predictions_for_reordered_training_samples(regressor):
    figure = render_figure(bp.plots.report(regressor, MIXED_X[::-1], MIXED_Y[::-1]))
    assert "out-of-fold" in figure.get_suptitle()
    actual, predicted = figure.axes[0].lines[0].get_data()
    assert_allclose(np.sqrt(np.mean((actual - predicted) ** 2)), regressor.blind_rmse_)


def test_report_uses_model_predictions_for_new_samples(regressor):
    figure = bp.plots.report(regressor, MIXED_X, MIXED_Y + 0.01)
    assert "out-of-fold" not in figure.get_suptitle()
    assert_allclose(figure.axes[0].lines[0].get_ydata(), regressor.predict(MIXED_X))


@pytest.mark.parametrize("bin_edges", [[1], [0.5, 2]], ids=["binary", "multiclass"])
def test_report_shows_cross_validated_accuracy_for_training_samples(bin_edges):
    x = MIXED_X[:120]
    y = np.array([MARKUP_NAME, "b", "c"])[np.digitize(MIXED_Y[:120], bin_edges)]
    model = bp.Classifier(3, 1).fit(x, y)
    figure = render_figure(bp.plots.report(model, x, y))
    assert figure.axes[0].get_title() == f"accuracy {model.blind_accuracy_:.1%}"


def test_report_treats_chance_duplicates_of_training_samples_as_new(rng):
    x = rng.integers(3, size=(400, 2))
    y = x[:, 0] + rng.normal(size=400) > 1
    model = bp.Classifier(2, 1).fit(x[:300], y[:300])
    assert "out-of-fold" in bp.plots.report(model, x[:300], y[:300]).get_suptitle()
    assert "out-of-fold" not in bp.plots.report(model, x[300:], y[300:]).get_suptitle()


def test_report_drops_sentinel_target_that_fit_excluded(data):
    x, y = data
    y[0] = -999
    with pytest.warns(bp.DataWarning):
        model = bp.Regressor(3, 1).fit(x, y)
    assert "on 39 of 40 samples" in bp.plots.report(model, x, y).get_suptitle()


def test_report_rejects_unfitted_estimator():
    with pytest.raises(ValueError, match="not fitted"):
        bp.plots.report(bp.Regressor(), MIXED_X, MIXED_Y)


def test_report_rejects_version_1_model():
    model = bp.load(Path(__file__).parents[1] / "saved" / "regressor-1.npz")
    with pytest.raises(ValueError, match="refit"):
        bp.plots.report(model, np.zeros((2, 3)), [0, 1])
