"""Inputs and predictions that the serialization tests share."""

from pathlib import Path

import numpy as np

import minibp as bp

SAVED_DIRECTORY = Path(__file__).parents[1] / "saved"  # Files that earlier releases wrote.
X = np.random.default_rng(0).uniform(-1, 1, (30, 3))


def collect_predictions(model, x=X):
    """Return the model's numeric predictions, including a Regressor's stds and intervals."""
    if isinstance(model, bp.Regressor):
        mean, std = model.predict(x, return_std=True)
        lower, upper = model.predict_interval(x)
        return np.array([mean, std, lower, upper])
    if isinstance(model, bp.Classifier):
        return model.predict_proba(x)
    return model.predict(x)
