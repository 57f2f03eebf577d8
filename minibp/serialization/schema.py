"""The classes that a file may name, and the attribute that each file key is loaded into.

The keys are the file format (see docs/files.md), so they never change. To rename an attribute,
edit only the right-hand side of its entry.
"""

import datetime
from collections.abc import Callable
from decimal import Decimal

from minibp import layers, losses
from minibp.estimators import Classifier, Regressor
from minibp.estimators.ensemble.out_of_fold import OutOfFoldPredictions
from minibp.estimators.preprocessing.columns import Column
from minibp.estimators.uncertainty.intervals import IntervalModel
from minibp.estimators.uncertainty.posterior_std import PosteriorStd
from minibp.network import Frozen
from minibp.serialization.version1 import Version1IntervalModel

BUILT_IN_INITIALIZERS = (layers.Glorot, layers.He, layers.NguyenWidrow, layers.Uniform)

#: Public classes. Each is saved by its class name and its dataclass fields.
BUILT_IN_CLASSES: tuple[type, ...] = (
    layers.Dense,
    layers.Features,
    layers.Radial,
    layers.Rescale,
    layers.Sum,
    Frozen,
    layers.Dropout,
    layers.Exp,
    layers.Linear,
    layers.Log,
    layers.ReLU,
    layers.Sigmoid,
    layers.Softmax,
    layers.Tanh,
    losses.BinaryCrossEntropy,
    losses.CrossEntropy,
    losses.Huber,
    losses.MSE,
    losses.SSE,
    *BUILT_IN_INITIALIZERS,
)

#: Types that are saved as ``str(value)``, each with the function that parses the string.
STRING_PARSERS: frozendict[type, Callable[[str], object]] = frozendict(
    {
        datetime.date: datetime.date.fromisoformat,
        datetime.datetime: datetime.datetime.fromisoformat,
        datetime.time: datetime.time.fromisoformat,
        Decimal: Decimal,
    }
)

# Each table below maps a file key to an attribute name.

_COLUMN_ATTRIBUTES = {
    "name": "name",
    "kind": "kind",
    "levels": "levels",
    "gaps": "has_missing",
    "became": "became",
}
_OUT_OF_FOLD_ATTRIBUTES = {
    "keys": "row_hashes",
    "predictions": "predictions",
    "deviations": "stds",
}
_POSTERIOR_STD_ATTRIBUTES = {
    "net": "whitened_kernel",
    "noise": "noise_ratio",
    "amplitude": "amplitude",
    "usual": "reference_std",
}
_INTERVAL_MODEL_ATTRIBUTES = {
    "size": "scale_model",
    "doubt": "posterior_std",
    "bounds": "feature_bounds",
    "unexplained": "extrapolation_std",
    "scores": "residual_quantiles",
    "witnesses": "effective_sample_size",
    "centre": "target_offset",
    "unit": "target_scale",
    "non_negative": "is_non_negative",
}
_VERSION_1_INTERVAL_MODEL_ATTRIBUTES = {
    "nets": "members",
    "shares": "ensemble_weights",
    "tilts": "linear_coefs",
    "covariances": "covariances",
    "bounds": "feature_bounds",
    "noise": "noise_std",
    "unexplained": "extrapolation_std",
    "scores": "standardized_residuals",
    "unit": "target_scale",
}
_ESTIMATOR_ATTRIBUTES = {
    "network_": "network_",
    "columns_": "columns_",
    "n_features_in_": "n_features_in_",
    "has_string_names_": "has_string_names_",
    "input_range_": "input_range_",
    "relevance_": "relevance_",
    "outliers_": "outliers_",
    "shares_": "shares_",
    "notes_": "notes_",
    "blind_": "oof_predictions_",
}
_REGRESSOR_ATTRIBUTES = _ESTIMATOR_ATTRIBUTES | {
    "spreads_": "interval_models_",
    "flat_": "is_target_1d_",
    "output_names_": "output_names_",
    "noise_": "noise_",
    "blind_rmse_": "blind_rmse_",
    "line_rmse_": "line_rmse_",
}
_CLASSIFIER_ATTRIBUTES = _ESTIMATOR_ATTRIBUTES | {
    "classes_": "classes_",
    "blind_accuracy_": "blind_accuracy_",
    "line_accuracy_": "line_accuracy_",
}

#: The internal dataclasses of an estimator: record name in the file -> (class, attribute table).
RECORDS: frozendict[str, tuple[type, dict[str, str]]] = frozendict(
    {
        "column": (Column, _COLUMN_ATTRIBUTES),
        "blind": (OutOfFoldPredictions, _OUT_OF_FOLD_ATTRIBUTES),
        "doubt": (PosteriorStd, _POSTERIOR_STD_ATTRIBUTES),
        "spread": (IntervalModel, _INTERVAL_MODEL_ATTRIBUTES),
        "version 1 spread": (Version1IntervalModel, _VERSION_1_INTERVAL_MODEL_ATTRIBUTES),
    }
)

#: Estimator class -> table of its fitted attributes.
FITTED_ATTRIBUTES: frozendict[type, dict[str, str]] = frozendict(
    {Regressor: _REGRESSOR_ATTRIBUTES, Classifier: _CLASSIFIER_ATTRIBUTES}
)
