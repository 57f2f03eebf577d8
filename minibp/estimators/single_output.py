"""Fitting one output of a Regressor: target scaling, ensemble, intervals and outliers."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np

from minibp.data import Array, Indices, Mask
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.fitting import EnsembleResult, FitOptions, fit_ensemble
from minibp.estimators.learners.bayesian_mlp import BayesianMLPLearner
from minibp.estimators.learners.composition import sum_networks
from minibp.estimators.preprocessing.target_transform import TargetTransform, build_inverse_layer
from minibp.estimators.preprocessing.training_data import TrainingData
from minibp.estimators.uncertainty.intervals import IntervalModel, fit_interval_model
from minibp.estimators.uncertainty.posterior_std import fit_posterior_std
from minibp.layers import Dense
from minibp.losses import MSE, Huber, Loss
from minibp.network import Network

# The residual, in standard deviations, above which a row is an outlier. One normal residual in
# 150,000 is larger.
_OUTLIER_STDS = 4.5
# The minimum residual of an outlier, as a fraction of the target's half-range. It keeps the tiny
# residuals of noise-free data from being reported.
_MIN_OUTLIER_RESIDUAL = 1e-3
# The standard deviation of normal residuals over their median absolute value, which is robust to
# outliers.
_MAD_TO_STD = 1.48
_MAX_NOISE_ESTIMATION_ROWS = 1000
# The index of the architecture that estimates the noise: Nguyen–Widrow, with one hidden layer on a
# small problem.
_NOISE_ESTIMATION_MEMBER_INDEX = 1
# The loss scale as a multiple of the median absolute residual: 2 standard deviations of a normal.
_LOSS_SCALE_FACTOR = 3
# The smallest factor by which one trial fit may multiply the loss scale.
_MIN_LOSS_SCALE_RATIO = 0.1


@dataclass(frozen=True, eq=False)
class OutputResult:
    """One fitted output. Errors are in the original units, and arrays cover all training rows."""

    #: Predicts the scaled target; ``interval_model.target_transform`` inverts the scaling.
    ensemble: EnsembleResult
    interval_model: IntervalModel
    cv_rmse: float
    linear_cv_rmse: float
    #: The part of `cv_rmse` that more rows would not remove.
    noise: float
    outlier_mask: Mask
    #: Out-of-fold predictions and standard deviations, (2, n_samples); NaN for a missing target.
    oof_means_and_stds: Array


def fit_single_output(
    training_data: TrainingData,
    output_index: int,
    loss: Loss,
    group_ids: Indices | None,
    options: FitOptions,
) -> OutputResult:
    """Fit column `output_index` of the targets, on the rows where it is not missing."""
    row_count, output_count = training_data.y.shape
    row_indices = np.flatnonzero(~np.isnan(training_data.y[:, output_index]))
    y = training_data.y[row_indices, output_index : output_index + 1]
    sample_weight = training_data.sample_weight[row_indices]
    sample_weight = sample_weight / sample_weight.mean()
    dataset = Dataset(training_data.features[row_indices], y, sample_weight, loss)
    dataset, transform, loss_scale = _scale_target(dataset, options.seed)

    progress_prefix = f"output {output_index + 1} of {output_count}, " if output_count > 1 else ""
    ensemble = fit_ensemble(
        dataset,
        training_data.duplicate_counts[row_indices],
        None if group_ids is None else group_ids[row_indices],
        target_zero=transform.transform(np.zeros(1)).item(),
        options=options,
        progress_prefix=progress_prefix,
    )
    cv_rmse = _compute_rmse(dataset, ensemble.oof_predictions)
    linear_cv_rmse = _compute_rmse(dataset, ensemble.linear_oof_predictions)

    folds = ensemble.validator.folds
    posterior_std, oof_relative_stds = fit_posterior_std(ensemble)
    interval_model, oof_stds = fit_interval_model(
        dataset,
        ensemble.oof_predictions,
        posterior_std=posterior_std,
        oof_relative_stds=oof_relative_stds,
        # The groups of a time series are its blocks, which are too few to fit a scale model on.
        group_ids=folds.duplicate_ids if folds.is_time_series else folds.group_ids,
        extrapolation_std=linear_cv_rmse,
        target_transform=transform,
        is_non_negative=bool(y.min() >= 0),
    )
    noise = cv_rmse
    if posterior_std is not None:  # Exclude the part of the error that is due to a lack of rows.
        noise_fraction = posterior_std.noise_ratio / dataset.compute_mean(oof_relative_stds**2)
        noise *= float(np.sqrt(noise_fraction))

    outlier_mask = np.zeros(row_count, bool)
    min_outlier_residual = _MIN_OUTLIER_RESIDUAL / loss_scale
    outlier_mask[row_indices] = _find_outliers(ensemble, oof_stds, min_outlier_residual)
    oof_means_and_stds = np.full((2, row_count), np.nan)
    oof_means = transform.inverse_transform(ensemble.oof_predictions[:, 0])
    oof_means_and_stds[0, row_indices] = oof_means
    oof_means_and_stds[1, row_indices] = transform.scale * oof_stds
    return OutputResult(
        ensemble=ensemble,
        interval_model=interval_model,
        cv_rmse=transform.scale * cv_rmse,
        linear_cv_rmse=transform.scale * linear_cv_rmse,
        noise=transform.scale * noise,
        outlier_mask=outlier_mask,
        oof_means_and_stds=oof_means_and_stds,
    )


def join_outputs(outputs: Sequence[OutputResult]) -> Network:
    """Return one network whose output j is the ensemble of ``outputs[j]``, in original units."""
    networks = [output.ensemble.network for output in outputs]
    if len(networks) > 1:
        # A one-hot weight matrix routes each ensemble to its own column of the sum.
        networks = [
            Network(network, Dense.from_weights(one_hot[None]), seed=0)
            for network, one_hot in zip(networks, np.eye(len(networks)))
        ]
    transforms = [output.interval_model.target_transform for output in outputs]
    return Network(sum_networks(networks), build_inverse_layer(*transforms), seed=0)


def _scale_target(dataset: Dataset, seed: int) -> tuple[Dataset, TargetTransform, float]:
    """Return the scaled dataset, its transform, and the transform's scale in half-ranges.

    The target is mapped to [-1, 1]. For a loss other than squared error it is then divided by
    about twice the noise, the unit in which a loss such as `Huber` expects its residuals.
    """
    transform = TargetTransform.from_range(dataset.y)
    dataset = replace(dataset, y=transform.transform(dataset.y))
    if dataset.loss.squared:
        return dataset, transform, 1.0
    loss_scale = _estimate_loss_scale(dataset, seed)
    dataset = replace(dataset, y=dataset.y / loss_scale)
    return dataset, replace(transform, scale=transform.scale * loss_scale), loss_scale


def _estimate_loss_scale(dataset: Dataset, seed: int) -> float:
    """Return about twice the standard deviation of the noise, refined over robust trial fits."""
    median = float(np.median(dataset.y))
    scale = 1.0
    for loss in (MSE(), Huber(), Huber(), Huber()):
        trial = replace(dataset, y=TargetTransform(median, scale).transform(dataset.y), loss=loss)
        trial = trial.subsample(_MAX_NOISE_ESTIMATION_ROWS, seed)
        checkpoints = BayesianMLPLearner().train(
            trial, seed + 1, timeout=np.inf, member_index=_NOISE_ESTIMATION_MEMBER_INDEX
        )
        median_residual = np.median(abs(checkpoints[-1].predict(trial.x) - trial.y))
        scale *= float(np.clip(_LOSS_SCALE_FACTOR * median_residual, _MIN_LOSS_SCALE_RATIO, 1))
    return scale


def _compute_rmse(dataset: Dataset, predictions: Array) -> float:
    return float(np.sqrt(dataset.compute_mean((dataset.y - predictions)[:, 0] ** 2)))


def _find_outliers(ensemble: EnsembleResult, oof_stds: Array, min_residual: float) -> Mask:
    """Mark the rows that have a large residual both out of fold and under the refitted model."""
    dataset = ensemble.validator.dataset
    oof_residuals = abs(dataset.y - ensemble.oof_predictions)[:, 0]
    median_ratio = np.median(oof_residuals / oof_stds)
    thresholds = _OUTLIER_STDS * _MAD_TO_STD * median_ratio * oof_stds + min_residual
    is_outlier: Mask = oof_residuals > thresholds
    row_indices = np.flatnonzero(is_outlier)
    if row_indices.size:
        refit_predictions = ensemble.network.predict(dataset.x[row_indices])
        refit_residuals = abs(dataset.y[row_indices] - refit_predictions)[:, 0]
        is_outlier[row_indices] = refit_residuals > thresholds[row_indices] / 2
    return is_outlier
