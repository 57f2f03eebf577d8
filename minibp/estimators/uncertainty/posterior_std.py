"""Epistemic uncertainty: the posterior standard deviation of a Gaussian process."""

from copy import replace
from dataclasses import dataclass

import numpy as np

from minibp.data import Array, iterate_blocks
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.fitting import EnsembleResult
from minibp.estimators.learners.gaussian_process import GaussianProcessLearner, build_rbf_network
from minibp.network import Network

# The minimum ratio of noise to signal variance. The posterior variance is a difference of two
# numbers near 1, so rounding error would dominate a smaller one.
_MIN_NOISE_RATIO = 1e-10
# The minimum ensemble weight and the maximum input count at which the process's noise estimate is
# reliable. With more inputs all rows are far apart, and noise is attributed to the signal.
_MIN_RELIABLE_WEIGHT = 0.25
_MAX_RELIABLE_INPUTS = 20
# The out-of-fold RMSE, as a fraction of the target's standard deviation, below which the noise
# estimate is reliable regardless of those two limits.
_MAX_RELIABLE_RELATIVE_RMSE = 0.1
# The variance that is added if the noise estimate is unreliable, as a multiple of the median
# variance. A training row then has about 0.9 times the median standard deviation.
_VARIANCE_FLOOR_FACTOR = 4.0
# The row count above which the posterior is computed only if the noise estimate is reliable and
# less than half of the predictive variance.
_LARGE_DATASET_ROWS = 300
_REFERENCE_QUANTILE = 0.75  # The quantile of the out-of-fold relative stds that is `reference_std`.
_BLOCK_ROWS = 2048  # The new rows per kernel evaluation, which bounds its memory.


@dataclass(frozen=True, eq=False)
class PosteriorStd:
    """The predictive standard deviation of a Gaussian process, relative to its `amplitude`."""

    #: Maps x to L⁻¹ k(x), whose squares are the variance fractions that the training rows explain.
    whitened_kernel: Network
    #: The noise variance over the signal variance.
    noise_ratio: float
    #: The prior standard deviation of the signal.
    amplitude: float
    #: The relative standard deviation up to which cross-validation has calibrated the scale.
    reference_std: float

    @classmethod
    def from_dataset(
        cls, learner: GaussianProcessLearner, dataset: Dataset, reference_std: float = 0.0
    ) -> PosteriorStd:
        """Condition the process of the tuned `learner` on `dataset`."""
        input_map, process = learner.fit_process(dataset, _MIN_NOISE_RATIO)
        inverse_factor = process.cholesky.compute_inverse_factor()
        rbf_network = build_rbf_network(process.scaled_x, 1.0, inverse_factor.T, 0.0)
        whitened_kernel = Network(input_map, rbf_network, seed=0)
        return cls(whitened_kernel, process.noise_ratio, process.amplitude, reference_std)

    def predict_relative_std(self, x: Array) -> Array:
        """Return the standard deviation of a new target, as a fraction of `amplitude`."""
        explained_fractions = [
            (self.whitened_kernel.predict(x[block]) ** 2).sum(axis=1)
            for block in iterate_blocks(len(x), _BLOCK_ROWS)
        ]
        variance = np.maximum(1 - np.concatenate(explained_fractions), 0)
        relative_std: Array = np.sqrt(variance + self.noise_ratio)
        return relative_std

    def adjust_scale(self, x: Array, scale: Array) -> Array:
        """Multiply the calibrated `scale` by the relative std, adding more past `reference_std`."""
        relative_std = self.predict_relative_std(x)
        uncalibrated_std = self.amplitude * np.maximum(relative_std - self.reference_std, 0)
        return np.hypot(scale * relative_std, uncalibrated_std)


def fit_posterior_std(ensemble: EnsembleResult) -> tuple[PosteriorStd | None, Array]:
    """Return the posterior std given all rows, and each row's out-of-fold relative std.

    Return None and ones if there is no Gaussian process, or if the dataset is large and its noise
    estimate is unreliable or makes up most of the predictive variance.
    """
    validator = ensemble.validator
    dataset, folds = validator.dataset, validator.folds
    learner = _find_gaussian_process(ensemble)
    if learner is None:
        return None, np.ones(len(dataset))
    is_large = len(dataset) > _LARGE_DATASET_ROWS
    is_noise_reliable = _is_noise_estimate_reliable(ensemble)
    if is_large and not is_noise_reliable:
        return None, np.ones(len(dataset))

    oof_stds = np.ones(len(dataset))
    for fold in range(folds.count):
        is_in_fold = folds.fold_ids == fold
        posterior = PosteriorStd.from_dataset(learner, validator.get_training_split(fold))
        oof_stds[is_in_fold] = posterior.predict_relative_std(dataset.x[is_in_fold])
        if fold == 0 and is_large:
            is_mostly_noise = np.median(oof_stds[is_in_fold]) ** 2 < 2 * posterior.noise_ratio
            if is_mostly_noise:
                return None, np.ones(len(dataset))

    # With a floor, the posterior can widen intervals between rows, but hardly narrow them at a row.
    variance_floor = 0.0
    if not is_noise_reliable:
        variance_floor = _VARIANCE_FLOOR_FACTOR * float(np.median(oof_stds)) ** 2
    oof_stds = np.sqrt(oof_stds**2 + variance_floor)
    reference_std = float(np.quantile(oof_stds, _REFERENCE_QUANTILE))
    posterior = PosteriorStd.from_dataset(learner, validator.get_training_split(), reference_std)
    return replace(posterior, noise_ratio=posterior.noise_ratio + variance_floor), oof_stds


def _find_gaussian_process(ensemble: EnsembleResult) -> GaussianProcessLearner | None:
    """Return the first tuned Gaussian process learner, even if it was pruned."""
    for candidate in ensemble.tuned_candidates:
        if isinstance(candidate.learner, GaussianProcessLearner):
            return candidate.learner
    return None


def _is_noise_estimate_reliable(ensemble: EnsembleResult) -> bool:
    """Return whether a low noise estimate is reliable: a process can also interpolate noise."""
    dataset, folds = ensemble.validator.dataset, ensemble.validator.folds
    has_groups = len(np.unique(folds.group_ids)) < len(np.unique(folds.duplicate_ids))
    if folds.is_time_series or has_groups:
        return False  # A new group or time adds an error term, even at known inputs.
    if folds.is_small_sample:
        return True
    process_weight = sum(
        weight
        for result, weight in zip(ensemble.candidate_results, ensemble.weights)
        if isinstance(result.candidate.learner, GaussianProcessLearner)
    )
    if process_weight >= _MIN_RELIABLE_WEIGHT and dataset.x.shape[1] <= _MAX_RELIABLE_INPUTS:
        return True
    oof_mse = dataset.compute_mean((dataset.y - ensemble.oof_predictions) ** 2)[0]
    target_variance = dataset.compute_mean((dataset.y - dataset.compute_mean(dataset.y)) ** 2)[0]
    return bool(oof_mse < _MAX_RELIABLE_RELATIVE_RMSE**2 * target_variance)
