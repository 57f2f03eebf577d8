import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import minibp as bp
from tests.plots.helpers import (
    MARKUP_NAME,
    MATHTEXT_NAME,
    MIXED_X,
    MIXED_Y,
    ignore_missing_glyphs,
    render_figure,
)


def test_classifier_plots_escape_names_and_show_regions_and_counts(data):
    x = pd.DataFrame(data[0], columns=[MATHTEXT_NAME, "b"])
    y = np.where(x["b"] > 0, MATHTEXT_NAME, "low")
    model = bp.Classifier(2, 1).fit(x, y)
    regions_figure = bp.plots.decision_regions(model, x, y)
    confusion_figure = bp.plots.confusion(model, x, y)
    for figure in (regions_figure, confusion_figure, bp.plots.diagram(model.network_)):
        figure.canvas.draw()

    # The class depends only on the second input, which is the vertical axis.
    image = regions_figure.axes[0].images[0].get_array()
    assert (image[0, 0] == image[0, -1]).all()
    assert (image[0, 0] != image[-1, 0]).any()
    assert sum(int(text.get_text()) for text in confusion_figure.axes[0].texts) == 40


@ignore_missing_glyphs
@pytest.mark.parametrize("bin_edges", [[1], [0.5, 2]], ids=["binary", "multiclass"])
def test_roc_auc_matches_scikit_learn(bin_edges):
    y = np.array([MARKUP_NAME, "b", "c"])[np.digitize(MIXED_Y, bin_edges)]
    model = bp.Classifier(3, 1).fit(MIXED_X[:120], y[:120])
    expected_auc = roc_auc_score(y == model.classes_[-1], model.predict_proba(MIXED_X)[:, -1])
    legend = render_figure(bp.plots.roc(model, MIXED_X, y)).axes[0].get_legend()
    assert legend.texts[-1].get_text().endswith(f"AUC {expected_auc:.3f}")


def test_roc_rejects_regressor(regressor):
    with pytest.raises(TypeError, match="roc needs a classification model"):
        bp.plots.roc(regressor, MIXED_X, MIXED_Y)
