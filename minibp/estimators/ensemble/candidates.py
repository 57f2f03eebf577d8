"""Choosing the candidates to cross-validate for a dataset."""

import numpy as np

from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.folds import Folds
from minibp.estimators.learners.base import BaseLearner
from minibp.estimators.learners.bayesian_mlp import BayesianMLPLearner, has_curvature
from minibp.estimators.learners.candidate import Candidate
from minibp.estimators.learners.gaussian_process import (
    GaussianProcessConfig,
    GaussianProcessLearner,
)
from minibp.estimators.learners.linear import LinearLearner
from minibp.estimators.learners.relu_mlp import ReLUMLPLearner
from minibp.estimators.preprocessing.target_transform import LogTransform

# The maximum class count for Levenberg–Marquardt, which needs a backward pass per class.
_MAX_LM_CLASSES = 4
# The `size_factor` of the Bayesian MLP that fits the target directly. On noisy data, about half the
# weights suffice.
_SMALL_SIZE_FACTOR = 0.55
# The minimum ratio of the largest to the smallest target for trying a log transform. Over a smaller
# ratio, the logarithm is almost linear.
_MIN_LOG_RATIO = 3.0
_NEGATIVE_TOLERANCE = 1e-12  # The rounding error by which a scaled target may be below its zero.
# The fraction of the largest target below which a target counts as 0.
_RELATIVE_ZERO_TOLERANCE = 1e-9
# The quantile of the nonzero targets that is added to all targets if any is 0.
_LOG_SHIFT_QUANTILE = 0.25


def build_candidates(
    dataset: Dataset, folds: Folds, user_learner: BayesianMLPLearner | None, target_zero: float
) -> list[Candidate]:
    """Return the candidates, the linear baseline first.

    `user_learner`, if given, is the only other one. `target_zero` is the value of ``dataset.y``
    at which the target is 0 in its original units.
    """
    baseline = Candidate(LinearLearner())
    loss = dataset.loss
    if user_learner is not None:
        return [baseline, Candidate(user_learner, fits_linear_residuals=not loss.takes_logits)]

    can_use_lm = has_curvature(loss) and dataset.y.shape[1] <= _MAX_LM_CLASSES
    can_use_gp = loss.squared and len(dataset) <= GaussianProcessConfig.max_rows
    nonlinear_learners: list[BaseLearner] = []
    if can_use_lm:
        nonlinear_learners.append(BayesianMLPLearner(size_factor=_SMALL_SIZE_FACTOR))
    if can_use_gp:
        nonlinear_learners.append(GaussianProcessLearner())
    if not (folds.is_small_sample and loss.takes_logits):
        nonlinear_learners.append(ReLUMLPLearner())
    learners = [LinearLearner(is_clipped=True), *nonlinear_learners]
    if loss.takes_logits:
        return [baseline, *map(Candidate, learners)]

    residual_learners: list[BaseLearner] = [BayesianMLPLearner()] if can_use_lm else []
    if folds.is_small_sample and can_use_gp:
        # On a small sample, the ensemble weights come from the log evidence, which only the
        # baseline and the Gaussian process compute.
        learners = [GaussianProcessLearner()]
        residual_learners = []
    elif folds.has_trend:
        # Future rows lie outside the training range, where only a linear model extrapolates.
        return [baseline] + [
            Candidate(learner, fits_linear_residuals=True, clips_inputs=True)
            for learner in residual_learners + nonlinear_learners
        ]

    candidates = [baseline, *map(Candidate, learners)]
    candidates += [Candidate(learner, fits_linear_residuals=True) for learner in residual_learners]
    log_transform = _choose_log_transform(dataset, target_zero)
    if log_transform is not None:
        candidates += [Candidate(learner, log_transform=log_transform) for learner in learners]
    return candidates


def _choose_log_transform(dataset: Dataset, target_zero: float) -> LogTransform | None:
    """Return a log transform if the target is non-negative and spans a wide enough ratio."""
    magnitudes = dataset.y[:, 0] - target_zero
    is_non_negative = magnitudes.min() > -_NEGATIVE_TOLERANCE
    has_wide_ratio = magnitudes.max() > _MIN_LOG_RATIO * magnitudes.min()
    if not (dataset.loss.squared and is_non_negative and has_wide_ratio):
        return None
    is_zero = magnitudes < _RELATIVE_ZERO_TOLERANCE * magnitudes.max()
    if is_zero.any():  # 0 has no logarithm.
        shift = float(np.quantile(magnitudes[~is_zero], _LOG_SHIFT_QUANTILE))
        return LogTransform(target_zero - shift)
    return LogTransform(target_zero)
