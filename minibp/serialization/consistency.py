"""Checking that the fitted attributes of a loaded estimator agree with each other."""

import numpy as np

from minibp.data import Array
from minibp.estimators import Classifier, Regressor
from minibp.estimators.uncertainty.prediction import predict_stds


def is_consistent(model: Regressor | Classifier) -> bool:
    """Return True if all fitted attributes of `model` agree on the input and output counts."""
    x = model.input_range_[:1]  # One valid sample: the minimum of each input.
    outputs = model.network_.predict(x)
    if isinstance(model, Classifier):
        return _has_consistent_inputs(model) and model.classes_.shape == outputs[0].shape
    return _has_consistent_outputs(model, x, outputs) and _has_consistent_inputs(model)


def _has_consistent_inputs(model: Regressor | Classifier) -> bool:
    n_in = model.n_features_in_
    return (
        model.network_.n_in == len(model.columns_) == n_in
        and model.input_range_.shape == (2, n_in)
        and model.relevance_.shape == (n_in,)
        and bool(np.isfinite(model.input_range_).all())
    )


def _has_consistent_outputs(model: Regressor, x: Array, outputs: Array) -> bool:
    output_counts = {
        outputs.shape[1],
        len(model.interval_models_),
        len(model.noise_),
        len(model.blind_rmse_),
        len(model.line_rmse_),
    }
    if model.output_names_:
        output_counts.add(len(model.output_names_))
    if model.is_target_1d_:
        output_counts.add(1)
    stds = predict_stds(model.network_, model.interval_models_, x, outputs)
    return len(output_counts) == 1 and bool(np.isfinite(stds).all())
