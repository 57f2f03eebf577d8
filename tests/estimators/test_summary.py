import numpy as np
import pandas as pd
import pytest

import minibp as bp
from minibp.estimators.summary import format_learner_name
from tests.helpers import make_mixed_type_frame


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("line", "linear model"),
        ("line, clipped", "linear model (clipped inputs)"),
        ("small, on the line", "Bayesian MLP (on linear residuals)"),
        ("wide, trained longer, on the logarithm", "ReLU MLP (extended training, log target)"),
        ("radial", "Gaussian process"),
        ("a line and small networks", "linear model and Bayesian MLPs"),
        ("unknown", "unknown"),
    ],
)
def test_format_learner_name_translates_key(key, expected):
    assert format_learner_name(key) == expected


def test_summary_lists_ensemble_weights_per_output(data):
    x, y = data
    model = bp.Regressor(3, 1).fit(x, pd.DataFrame({"lift": y, "drag": np.cos(2 * x[:, 0])}))
    model.shares_ = [{"line": 0.25, "small, on the line": 0.75}, {"radial": 1.0}]
    assert model.summary().splitlines()[1:3] == [
        "Ensemble weights for lift: 25% linear model; 75% Bayesian MLP (on linear residuals)",
        "Ensemble weights for drag: 100% Gaussian process",
    ]


def test_summary_html_is_a_table_with_escaped_column_names():
    x, y = make_mixed_type_frame(0, 200)
    x = x.rename(columns={"size": "_<b>$\\frac{ & $"})
    html = bp.Regressor().fit(x, y).summary()._repr_html_()
    assert "<td>_&lt;b&gt;<span>$</span>" in html
    assert "<th>permutation importance</th>" in html
