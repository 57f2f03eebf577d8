import numpy as np
import pytest

import minibp as bp

pytestmark = pytest.mark.filterwarnings("ignore::minibp.ExtrapolationWarning")


def test_predict_proba_is_calibrated(rng):
    x = rng.normal(size=(3600, 4))
    true_probabilities = 1 / (1 + np.exp(-2 * x[:, 0] * x[:, 1]))
    labels = rng.random(3600) < true_probabilities
    predicted = bp.Classifier().fit(x[:1600], labels[:1600]).predict_proba(x[1600:])[:, 1]
    expected = true_probabilities[1600:]
    for quintile in np.array_split(np.argsort(predicted), 5):
        assert predicted[quintile].mean() == pytest.approx(expected[quintile].mean(), abs=0.07)
