"""Prediction intervals for one output of a Regressor, from its out-of-fold residuals."""

import math
from copy import replace
from dataclasses import dataclass

import numpy as np

from minibp.data import Array, Indices
from minibp.estimators.dataset import Dataset
from minibp.estimators.preprocessing.target_transform import TargetTransform
from minibp.estimators.uncertainty.posterior_std import PosteriorStd
from minibp.estimators.uncertainty.residual_scale import fit_log_scale_model
from minibp.layers import Feature, Features
from minibp.network import Network

_MAX_QUANTILE_COUNT = 2001  # The residual quantiles that a model stores.
# The minimum sample size for inferring from non-negative targets that new ones are non-negative.
_MIN_NON_NEGATIVE_SAMPLE_SIZE = 30
# The value of _measure_extrapolation one standard deviation beyond the training range, which is
# about where ExtrapolationWarning starts.
_EXTRAPOLATION_THRESHOLD = 0.5
# The upper bound on the two-sided tail probability that tails are extrapolated from. It keeps the
# logarithm of that probability away from 0.
_MAX_REFERENCE_PROBABILITY = 0.5


@dataclass(frozen=True, eq=False)
class IntervalModel:
    """Models a new target as the prediction plus a local scale times a standardized residual.

    The local scale is the exponential of `scale_model`, adjusted by `posterior_std` if there is
    one, and it grows outside `feature_bounds`. Methods take preprocessed inputs `x`, and take and
    return targets in their original units. The fields are in scaled units.
    """

    #: The log of the residual scale, from the inputs and the scaled prediction.
    scale_model: Network
    posterior_std: PosteriorStd | None
    #: The minimum and the maximum of each training input, (2, n_features).
    feature_bounds: Array
    #: The standard deviation added per unit of distance outside them: the linear baseline's RMSE.
    extrapolation_std: float
    #: Evenly spaced quantiles of the standardized residuals, with a root mean square of 1.
    residual_quantiles: Array
    #: The number of independent residuals behind those quantiles.
    effective_sample_size: float
    #: The fields of `target_transform`.
    target_offset: float
    target_scale: float
    #: True if no training target was negative.
    is_non_negative: bool

    @property
    def target_transform(self) -> TargetTransform:
        """The map from the target's original units to the scaled units that it was fitted in."""
        return TargetTransform(self.target_offset, self.target_scale)

    def predict_std(self, x: Array, mean: Array) -> Array:
        """Return the standard deviation of a new target about the prediction `mean`."""
        inputs = np.column_stack([x, self.target_transform.transform(mean)])
        scale = np.exp(self.scale_model.predict(inputs)[:, 0])
        if self.posterior_std is not None:
            scale = self.posterior_std.adjust_scale(x, scale)
        extrapolation_std = self.extrapolation_std * self._measure_extrapolation(x)
        std: Array = self.target_scale * np.hypot(scale, extrapolation_std)
        return std

    def predict_interval(self, x: Array, mean: Array, level: float) -> tuple[Array, Array]:
        """Return the lower and upper bounds that cover a new target with probability `level`."""
        std = self.predict_std(x, mean)
        lower_quantile, upper_quantile = self.get_quantile_bounds(level)
        lower = mean + lower_quantile * std
        upper = mean + upper_quantile * std
        if not self.is_non_negative:
            return lower, upper
        # Targets may still be negative outside the training range, or if the sample was small.
        is_extrapolating = self._measure_extrapolation(x) > _EXTRAPOLATION_THRESHOLD
        is_small_sample = self.effective_sample_size < _MIN_NON_NEGATIVE_SAMPLE_SIZE
        may_be_negative = (is_extrapolating | is_small_sample) & (mean < 0)
        minimum = np.where(may_be_negative, -np.inf, 0)
        return np.maximum(lower, minimum), np.maximum(upper, minimum)

    def get_quantile_bounds(self, level: float) -> tuple[float, float]:
        """Return the standardized residuals that each cut off a tail of (1 - `level`) / 2."""
        quantiles = self.residual_quantiles
        tail = (1 - level) / 2
        # A new residual is equally likely to fall in each of the n + 1 intervals between n others.
        min_tail = 1 / (min(self.effective_sample_size, len(quantiles)) + 1)
        probabilities = np.linspace(min_tail, 1 - min_tail, len(quantiles))
        lower, upper = np.interp([tail, 1 - tail], probabilities, quantiles).tolist()
        if tail < min_tail:  # The sample is too small for `level`: extend the tails exponentially.
            reference_probability = min(2 * min_tail, _MAX_REFERENCE_PROBABILITY)
            factor = math.log(2 * tail) / math.log(reference_probability)
            # The extreme residuals of a small sample may underestimate a tail.
            min_magnitude = math.sqrt(-math.log(2 * min_tail))
            lower = factor * min(lower, -min_magnitude)
            upper = factor * max(upper, min_magnitude)
        return float(lower), float(upper)

    def _measure_extrapolation(self, x: Array) -> Array:
        """Return d² / (1 + d), where d is each row's distance from the box `feature_bounds`."""
        distance: Array = np.linalg.norm(x - x.clip(*self.feature_bounds), axis=1)
        return distance * distance / (1 + distance)


def fit_interval_model(
    dataset: Dataset,
    oof_predictions: Array,
    *,
    posterior_std: PosteriorStd | None,
    oof_relative_stds: Array,
    group_ids: Indices,
    extrapolation_std: float,
    target_transform: TargetTransform,
    is_non_negative: bool,
) -> tuple[IntervalModel, Array]:
    """Return the interval model, and each row's leave-one-out standard deviation in scaled units.

    `posterior_std` and `oof_relative_stds` come from `fit_posterior_std`. Rows with the same entry
    in `group_ids` have dependent residuals, and count as one observation of the scale.
    """
    residuals = (dataset.y - oof_predictions)[:, 0]
    magnitudes = replace(
        dataset,
        x=np.column_stack([dataset.x, oof_predictions]),
        y=abs(residuals / oof_relative_stds)[:, None],
    )
    scale_model, group_log_scales = fit_log_scale_model(magnitudes.aggregate_by_group(group_ids))
    group_index = np.unique(group_ids, return_inverse=True)[1]
    scales = np.exp(group_log_scales)[group_index] * oof_relative_stds

    sample_weight = dataset.sample_weight
    kish_sample_size = float(sample_weight.sum() ** 2 / (sample_weight**2).sum())
    quantile_count = min(max(round(kish_sample_size), 1), _MAX_QUANTILE_COUNT)
    probabilities = (np.arange(quantile_count) + 0.5) / quantile_count
    quantiles = np.quantile(
        residuals / scales, probabilities, method="inverted_cdf", weights=sample_weight
    )

    # Move the root mean square of the quantiles into the scale, making that a standard deviation.
    rms = math.sqrt(np.mean(quantiles**2)) or 1.0
    scale_model.params[1]["b"][:] += math.log(rms)
    log_stds = group_log_scales + math.log(rms)
    clipping = Features(1, (Feature(0, low=float(log_stds.min()), high=float(log_stds.max())),))
    interval_model = IntervalModel(
        scale_model=Network(scale_model, clipping, seed=0),
        posterior_std=posterior_std,
        feature_bounds=np.array([dataset.x.min(axis=0), dataset.x.max(axis=0)]),
        extrapolation_std=extrapolation_std,
        residual_quantiles=quantiles / rms,
        effective_sample_size=float(min(kish_sample_size, len(group_log_scales))),
        target_offset=target_transform.offset,
        target_scale=target_transform.scale,
        is_non_negative=is_non_negative,
    )
    return interval_model, scales * rms
