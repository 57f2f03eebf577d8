"""Fitting the ensemble for one target: cross-validate the candidates, weight them, and refit."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from minibp.data import Array, Indices
from minibp.estimators.dataset import Dataset
from minibp.estimators.ensemble.candidates import build_candidates
from minibp.estimators.ensemble.cross_validation import CandidateResult, CrossValidator, JobRunner
from minibp.estimators.ensemble.folds import Folds
from minibp.estimators.ensemble.interpolation import add_interpolation_units, has_recurring_inputs
from minibp.estimators.ensemble.selection import (
    compute_constant_loss,
    compute_loss,
    find_dominated_candidates,
    select_by_cross_validation,
    select_by_evidence,
    select_greedily,
)
from minibp.estimators.learners.bayesian_mlp import BayesianMLPLearner
from minibp.estimators.learners.candidate import Candidate
from minibp.estimators.learners.composition import scale_output, sum_networks
from minibp.network import Network

# The minimum number of validated rows for pruning. On fewer, the candidates' losses are too noisy
# to compare.
_MIN_PRUNING_ROWS = 100
# The number of checkpoints after the currently selected one that further members are trained to.
_EXTRA_CHECKPOINT_COUNT = 1
# The minimum row count for a second round. On fewer rows, the loss reduction from that round is
# within the sampling error.
_MIN_SECOND_ROUND_ROWS = 250
# The row count from which no second member per fold is trained, to limit the training time.
_MAX_SECOND_MEMBER_ROWS = 1500
# The earliest selected checkpoint at which a candidate gets a second member per fold. If an earlier
# one is selected, the error is mostly noise, which averaging does not reduce.
_MIN_SECOND_MEMBER_CHECKPOINT = 3
# The minimum out-of-fold loss for a second round. Below it, the best member gets almost all the
# weight, so further members do not change the mean.
_MIN_SECOND_ROUND_LOSS = 1e-6
# The time per member, in job timeouts: 1 to train it and 0.5 to refit it.
_JOB_TIMEOUTS_PER_MEMBER = 1.5


@dataclass(frozen=True)
class FitOptions:
    """The estimator's validated hyperparameters, for one target."""

    #: The learner that `hidden`, `members` and `activation` specify, or None if none was given.
    user_learner: BayesianMLPLearner | None
    #: None to detect it from the data.
    is_time_series: bool | None
    #: In seconds; infinite if there is no limit.
    timeout: float
    seed: int
    runner: JobRunner


@dataclass(frozen=True, eq=False)
class EnsembleResult:
    """A fitted ensemble, with the results of its cross-validation."""

    #: The whole ensemble, from ``dataset.x`` to ``dataset.y`` or to class probabilities.
    network: Network
    validator: CrossValidator
    #: The candidates that were not pruned. The first is the linear baseline.
    candidate_results: list[CandidateResult]
    #: The ensemble weight of each of the `candidate_results`.
    weights: Array
    #: The weighted out-of-fold predictions, (n_samples, n_outputs).
    oof_predictions: Array
    #: True if `network` has RBF units that reproduce the training targets.
    interpolates_training_data: bool
    #: True if interpolation of the training data was attempted, which rules out calibration.
    is_interpolation_attempted: bool
    #: All candidates after tuning, including those that were pruned.
    tuned_candidates: list[Candidate]

    @property
    def linear_oof_predictions(self) -> Array:
        """The out-of-fold predictions of the linear baseline."""
        return self.candidate_results[0].oof_predictions

    @property
    def notes(self) -> list[str]:
        """Sentences for ``notes_`` about how the ensemble was validated and fitted."""
        notes = []
        if self.validator.folds.is_time_series:
            notes.append("The rows were cross-validated in contiguous blocks, as a time series.")
        if self.interpolates_training_data:
            notes.append(
                "The inputs are few or repeated, so the model interpolates the training data."
            )
        return notes

    @property
    def selected_results(self) -> list[tuple[CandidateResult, float]]:
        """The candidates with a nonzero ensemble weight, each with that weight."""
        return _pair_with_nonzero_weights(self.candidate_results, self.weights)

    @property
    def weights_by_learner(self) -> dict[str, float]:
        """The nonzero ensemble weights, by candidate name."""
        return {result.candidate.name: weight for result, weight in self.selected_results}


def fit_ensemble(
    dataset: Dataset,
    duplicate_counts: Array,
    group_ids: Indices | None,
    target_zero: float,
    options: FitOptions,
    progress_prefix: str,
) -> EnsembleResult:
    """Fit the ensemble for one target.

    `duplicate_counts` is how often each row occurred in the user's data. `target_zero` is the value
    of ``dataset.y`` at which the target is 0 in its original units.
    """
    user_learner = options.user_learner
    folds = Folds.from_dataset(dataset, group_ids, options.is_time_series, options.seed)
    candidates = build_candidates(dataset, folds, user_learner, target_zero)
    validator = _build_validator(dataset, folds, len(candidates), options, progress_prefix)
    try:
        candidates = validator.tune(candidates)
        results = _cross_validate(validator, candidates, options)
        weights = _select_weights(validator, results, options)
        should_interpolate = _should_interpolate(validator, results, duplicate_counts)
        if should_interpolate and user_learner is not None:
            # Extra units would change the requested architecture, so its members must interpolate.
            _enable_interpolation(results[1], user_learner, folds)
            weights = np.array([0.0, 1.0])
            should_interpolate = False
        weighted_sum = _refit_ensemble(validator, results, weights)
    finally:
        validator.runner.progress_line.clear()

    network = weighted_sum
    if should_interpolate:
        network = add_interpolation_units(weighted_sum, dataset, duplicate_counts)
    return EnsembleResult(
        network=network,
        validator=validator,
        candidate_results=results,
        weights=weights,
        oof_predictions=np.tensordot(weights, _stack_oof_predictions(results), 1),
        interpolates_training_data=network is not weighted_sum,
        is_interpolation_attempted=should_interpolate,
        tuned_candidates=candidates,
    )


def _count_members(folds: Folds, options: FitOptions) -> int:
    """Return the number of members per candidate: one per fold, or more if the user asks."""
    if options.user_learner is None or options.user_learner.member_count is None:
        return folds.count
    return max(folds.count, options.user_learner.member_count)


def _build_validator(
    dataset: Dataset, folds: Folds, candidate_count: int, options: FitOptions, progress_prefix: str
) -> CrossValidator:
    """Return a cross-validator that divides ``options.timeout`` among its jobs."""
    # The baseline takes almost no time. Every other candidate has one tuning job and its members.
    candidate_timeout = options.timeout / max(candidate_count - 1, 1)
    job_count = _JOB_TIMEOUTS_PER_MEMBER * _count_members(folds, options) + 1
    job_timeout = candidate_timeout / job_count
    runner = replace(options.runner, progress_prefix=progress_prefix)
    return CrossValidator(dataset, folds, options.seed, job_timeout, runner)


def _cross_validate(
    validator: CrossValidator, candidates: Sequence[Candidate], options: FitOptions
) -> list[CandidateResult]:
    """Train the members, and return the results of the candidates that were not pruned."""
    member_count = _count_members(validator.folds, options)
    results = _train_with_pruning(validator, candidates, member_count, options)
    has_timeout = options.timeout < np.inf
    if options.user_learner is None and not validator.folds.is_small_sample and not has_timeout:
        results += _train_second_round(validator, results)
    return results


def _train_with_pruning(
    validator: CrossValidator,
    candidates: Sequence[Candidate],
    member_count: int,
    options: FitOptions,
) -> list[CandidateResult]:
    """Train one member per candidate at a time, dropping candidates that will get no weight.

    The baseline and ``options.user_learner`` are never dropped.
    """
    dataset, folds = validator.dataset, validator.folds
    results = [CandidateResult(candidate) for candidate in candidates]
    start_time = perf_counter()
    for member_index in range(member_count):
        validator.train_members(results, [member_index])
        is_validated = folds.fold_ids <= member_index
        has_enough_rows = is_validated.sum() >= _MIN_PRUNING_ROWS and not folds.is_small_sample
        if has_enough_rows and not is_validated.all():
            for result in results:
                result.checkpoint_count = result.checkpoint + 1 + _EXTRA_CHECKPOINT_COUNT
            if options.user_learner is None:
                results = _prune_candidates(dataset[is_validated], results)
        scheduled_time = options.timeout * (member_index + 1) / member_count
        if perf_counter() - start_time > scheduled_time and len(results) > 1:
            results = _keep_best_candidate(dataset[is_validated], results)
    return results


def _prune_candidates(validated: Dataset, results: list[CandidateResult]) -> list[CandidateResult]:
    """Drop dominated candidates, except the baseline."""
    is_dominated = find_dominated_candidates(validated, _stack_oof_predictions(results))
    is_dominated[0] = False
    return [result for result, is_dropped in zip(results, is_dominated) if not is_dropped]


def _keep_best_candidate(
    validated: Dataset, results: list[CandidateResult]
) -> list[CandidateResult]:
    """Return the baseline, and the other candidate with the lowest out-of-fold loss."""
    baseline, *others = results
    best = min(others, key=lambda result: compute_loss(validated, result.oof_predictions))
    return [baseline, best]


def _train_second_round(
    validator: CrossValidator, results: list[CandidateResult]
) -> list[CandidateResult]:
    """Train more members for weighted candidates with a late checkpoint. Return any new result.

    The best candidate whose budget can be extended is cross-validated again with that budget.
    Candidates without an extension get a second member per fold, since the error of a single
    member overestimates the error of an average of members.
    """
    dataset = validator.dataset
    if len(dataset) < _MIN_SECOND_ROUND_ROWS:
        return []
    if _compute_best_loss(dataset, results) < _MIN_SECOND_ROUND_LOSS:
        return []
    weights = select_greedily(dataset, _stack_oof_predictions(results))
    extended_results = []
    second_member_results = []
    for index in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]:
        result = results[index]
        learner = result.candidate.learner
        extended_learner = learner.extend_budget(len(dataset), result.checkpoint)
        if extended_learner is not None:
            extended_candidate = replace(result.candidate, learner=extended_learner)
            extended_results.append(CandidateResult(extended_candidate))
        elif (
            learner.is_stochastic
            and result.checkpoint >= _MIN_SECOND_MEMBER_CHECKPOINT
            and len(dataset) < _MAX_SECOND_MEMBER_ROWS
        ):
            second_member_results.append(result)
    new_results = extended_results[:1]
    fold_count = validator.folds.count
    validator.train_members(new_results, range(fold_count))
    validator.train_members(second_member_results, range(fold_count, 2 * fold_count))
    return new_results


def _select_weights(
    validator: CrossValidator, results: Sequence[CandidateResult], options: FitOptions
) -> Array:
    """Return the ensemble weights: by the evidence on a small sample, else by out-of-fold loss."""
    dataset, folds = validator.dataset, validator.folds
    if folds.is_small_sample and options.user_learner is None and dataset.loss.squared:
        training_split = validator.get_training_split()
        log_evidences = [
            result.candidate.compute_log_evidence(training_split) for result in results
        ]
        return select_by_evidence(np.array(log_evidences))
    return select_by_cross_validation(dataset, _stack_oof_predictions(results), folds.group_ids)


def _should_interpolate(
    validator: CrossValidator, results: Sequence[CandidateResult], duplicate_counts: Array
) -> bool:
    """Return whether the model should reproduce the training targets."""
    dataset = validator.dataset
    is_small_sample = validator.folds.is_small_sample
    # On a small sample where no candidate's loss is below a constant's, cross-validation cannot
    # distinguish noise from signal.
    if is_small_sample and _compute_best_loss(dataset, results) >= compute_constant_loss(dataset):
        return True
    return has_recurring_inputs(dataset, duplicate_counts, is_small_sample)


def _enable_interpolation(
    result: CandidateResult, user_learner: BayesianMLPLearner, folds: Folds
) -> None:
    """Make the refit of `result` interpolate the rows, unless some of them share their inputs."""
    has_distinct_inputs = len(np.unique(folds.duplicate_ids)) == len(folds.duplicate_ids)
    learner = replace(user_learner, interpolates=has_distinct_inputs)
    result.candidate = replace(result.candidate, learner=learner)


def _refit_ensemble(
    validator: CrossValidator, results: Sequence[CandidateResult], weights: Array
) -> Network:
    """Refit the candidates with nonzero `weights` on all rows, and return their weighted sum."""
    selected = _pair_with_nonzero_weights(results, weights)
    models = validator.refit([result for result, _ in selected])
    n_out = validator.dataset.y.shape[1]
    terms = [scale_output(model, weight, n_out) for model, (_, weight) in zip(models, selected)]
    return sum_networks(terms)


def _pair_with_nonzero_weights(
    results: Sequence[CandidateResult], weights: Array
) -> list[tuple[CandidateResult, float]]:
    return [(result, float(weight)) for result, weight in zip(results, weights) if weight]


def _stack_oof_predictions(results: Sequence[CandidateResult]) -> Array:
    """Return the out-of-fold predictions as (n_candidates, n_validated, n_outputs)."""
    return np.array([result.oof_predictions for result in results])


def _compute_best_loss(dataset: Dataset, results: Sequence[CandidateResult]) -> float:
    """Return the lowest out-of-fold loss of a single candidate."""
    oof_predictions = _stack_oof_predictions(results)
    return min(compute_loss(dataset, predictions) for predictions in oof_predictions)
