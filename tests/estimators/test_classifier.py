import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp


def make_rings(rng, row_count):
    """Return points in a square, with a string label for each of three concentric regions."""
    x = rng.uniform(-1, 1, (row_count, 2))
    ring_indices = np.digitize(np.hypot(*x.T), [0.6, 0.9])
    return x, pd.Series(np.array(["内", "middle", "outer"])[ring_indices])


def test_fit_learns_string_labels_and_network_outputs_probabilities(rng):
    model = bp.Classifier(members=4).fit(*make_rings(rng, 250))
    x, y = make_rings(rng, 500)
    assert model.classes_.tolist() == ["middle", "outer", "内"]
    assert model.score(x, y) == np.mean(model.predict(x) == y) > 0.92
    assert_allclose(model.predict_proba(x).sum(axis=1), 1)
    assert_allclose(model.network_.predict(x), model.predict_proba(x))
    assert model.blind_accuracy_ > model.line_accuracy_ + 0.3
    assert "Cross-validated accuracy" in model.summary()


def test_predict_proba_is_near_uniform_for_random_labels(rng):
    model = bp.Classifier().fit(rng.normal(size=(100, 4)), rng.integers(2, size=100))
    assert abs(model.predict_proba(rng.uniform(-2, 2, (200, 4))) - 0.5).mean() < 0.12


def test_fit_keeps_class_with_one_sample(data):
    x, _ = data
    y = np.where(x[:, 0] > 0, 7, -1)
    y[0] = 99
    model = bp.Classifier(members=2).fit(x, y)
    assert_array_equal(model.classes_, [-1, 7, 99])
    assert model.score(x, y) > 0.9


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 4, "only one class"),
        (["a", 1, 2, "b"], "mixes string and non-string labels"),
        ([0.1, 0.2, 0.3, 0.4], "use Regressor"),
        (np.eye(4), "argmax"),
    ],
)
def test_fit_rejects_invalid_labels(y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bp.Classifier().fit(np.eye(4), y)


@pytest.mark.parametrize("missing_label", [None, np.nan, ""])
def test_fit_drops_row_with_missing_label(missing_label, data):
    x, _ = data
    y = [missing_label, *np.where(x[1:, 0] > 0, "yes", "no").tolist()]
    with pytest.warns(bp.DataWarning, match=r"missing target are dropped \(row indices: 0"):
        model = bp.Classifier(3, 1).fit(x, y)
    assert model.classes_.tolist() == ["no", "yes"]


@pytest.mark.parametrize("model", [bp.Classifier(), bp.Classifier(hidden=8)], ids=repr)
def test_fit_reproduces_parity_truth_table(model):
    x = (np.arange(16)[:, None] >> np.arange(4)) % 2
    y = x.sum(axis=1) % 2
    assert model.fit(x, y).score(x, y) == 1


def test_predict_proba_matches_label_frequencies_of_repeated_inputs(rng):
    probabilities = rng.uniform(0.1, 0.9, 40)
    x = np.tile(np.arange(40), 100)[:, None]
    model = bp.Classifier().fit(x, rng.random(4000) < probabilities[x[:, 0]])
    assert abs(model.predict_proba(x[:40])[:, 1] - probabilities).mean() < 0.06


@pytest.mark.slow
def test_fit_thirty_classes_approaches_bayes_accuracy(rng):
    centres = rng.normal(0, 2, (30, 8))
    y = rng.integers(30, size=3000)
    x = centres[y] + rng.normal(size=(3000, 8))
    nearest_centres = ((x[2000:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    bayes_accuracy = np.mean(nearest_centres == y[2000:])
    model = bp.Classifier().fit(x[:2000], y[:2000])
    assert model.score(x[2000:], y[2000:]) > bayes_accuracy - 0.03
