import pytest

import minibp as bp
from tests.plots.helpers import render_figure


def test_relevance_truncates_names_and_aggregates_least_important_columns(wide_regressor):
    axes = render_figure(bp.plots.relevance(wide_regressor)).axes[0]
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert labels[0].endswith(" 7")
    assert labels[-1] == "31 other columns"
    assert max(map(len, labels)) == 22


def test_relevance_rejects_network(regressor):
    with pytest.raises(TypeError, match="Regressor or a Classifier"):
        bp.plots.relevance(regressor.network_)
