"""A model of heteroscedastic noise: the residual scale, from the inputs and the prediction."""

import math
from copy import replace

import numpy as np

from minibp.data import Array, subsample_strided
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.ridge import Ridge
from minibp.estimators.preprocessing.feature_transforms import (
    build_piecewise_linear_features,
    find_continuous_columns,
    select_top_features,
)
from minibp.layers import Dense, Feature, Features
from minibp.network import Network

# The maximum input count and the bins per input. Both are small, because one residual is a noisy
# estimate of its scale.
_MAX_FEATURES = 40
_BIN_COUNT = 3
# The bin count and the height of the features of the prediction, which correlates with the scale
# more than any input does. A greater height weakens their ridge penalty.
_PREDICTION_BIN_COUNT = 6
_PREDICTION_BIN_HEIGHT = 2
# The slope at 0 and the bound of each smoothly clipped input. The bound is 3 standard deviations.
_INPUT_GAIN = 0.3
_INPUT_BOUND = 0.9
_MAX_ROWS = 20_000  # The maximum number of residuals that the model is fitted on.
# The offsets that keep each absolute residual positive: a fraction of their mean, and a constant.
_RELATIVE_OFFSET = 1e-3
_ABSOLUTE_OFFSET = 1e-16
_MAX_RESIDUAL_RATIO = 6.0  # A residual is clipped at this multiple of its expected magnitude.
# The maximum distance of a log scale from the log of the mean residual, which keeps exp finite.
_MAX_LOG_DEVIATION = 30
# The reduction of the summed loss that each step to a weaker ridge penalty must achieve. The
# minimum over many penalties is biased low, so without it noise would be fitted.
_MIN_LOSS_REDUCTION = 0.5
_NEWTON_STEP_COUNT = 4


def fit_log_scale_model(dataset: Dataset) -> tuple[Network, Array]:
    """Fit log E[y] by ridge regression; return the model and its leave-one-out predictions.

    ``dataset.y`` holds absolute residuals, and the last column of ``dataset.x`` the predictions.
    If the rows must be subsampled, the returned predictions are ``model.predict(dataset.x)``.
    """
    magnitudes = dataset.y[:, 0]
    magnitudes = magnitudes + _RELATIVE_OFFSET * dataset.compute_mean(magnitudes) + _ABSOLUTE_OFFSET
    log_mean = math.log(dataset.compute_mean(magnitudes))
    row_indices = subsample_strided(np.arange(len(dataset)), _MAX_ROWS)
    # Features are selected on the square roots, which outliers affect less.
    subsample = replace(dataset, y=np.sqrt(magnitudes)[:, None])[row_indices]
    magnitudes = magnitudes[row_indices]
    basis = _build_basis(subsample)
    ridge = Ridge(basis.forward({}, subsample.x), subsample.sample_weight)

    # Newton's method on the likelihood of a Laplace scale: each step fits a working response.
    log_scales = np.full(len(row_indices), log_mean)
    log_scale_bounds = log_mean - _MAX_LOG_DEVIATION, log_mean + _MAX_LOG_DEVIATION
    for _ in range(_NEWTON_STEP_COUNT):
        ratios = np.minimum(magnitudes * np.exp(-log_scales), _MAX_RESIDUAL_RATIO)
        response = log_scales + ratios - 1
        loo_log_scales = response[:, None] - ridge.compute_loo_residuals(response)
        loo_log_scales = loo_log_scales.clip(*log_scale_bounds)
        row_losses = loo_log_scales + magnitudes[:, None] * np.exp(-loo_log_scales)
        losses = subsample.compute_mean(row_losses)
        margins = _MIN_LOSS_REDUCTION * np.arange(len(losses)) / len(row_indices)
        penalty_index = int(np.argmin(losses - margins))
        log_scales = loo_log_scales[:, penalty_index]

    coef, intercept = ridge.fit(response, penalty_index)
    model = Network(basis, Dense.from_weights(coef[:, None], [intercept]), seed=0)
    if len(row_indices) < len(dataset):
        return model, model.predict(dataset.x)[:, 0]
    return model, log_scales


def _build_basis(dataset: Dataset) -> Features:
    """Return smoothly clipped and binned inputs, and finer bins of the prediction."""
    prediction_index = dataset.x.shape[1] - 1
    column_indices = select_top_features(dataset, _MAX_FEATURES, np.arange(prediction_index))
    clipped_inputs = [
        Feature(j, "soft", gain=_INPUT_GAIN, high=_INPUT_BOUND) for j in column_indices.tolist()
    ]
    continuous_indices = np.intersect1d(column_indices, find_continuous_columns(dataset.x))
    input_bins = build_piecewise_linear_features(dataset.x, continuous_indices, _BIN_COUNT)
    prediction_bins = build_piecewise_linear_features(
        dataset.x, np.array([prediction_index]), _PREDICTION_BIN_COUNT
    )
    scaled_bins = [
        feature._replace(gain=_PREDICTION_BIN_HEIGHT * feature.gain, high=_PREDICTION_BIN_HEIGHT)
        for feature in prediction_bins
    ]
    return Features(dataset.x.shape[1], (*clipped_inputs, *input_bins, *scaled_bins))
