"""Training each candidate's members fold by fold, in this process or on an executor."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, cycle, islice

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import TINY, Dataset
from minibp.estimators.ensemble.folds import Folds
from minibp.estimators.ensemble.selection import compute_loss
from minibp.estimators.learners.candidate import Candidate, TransformedProblem
from minibp.estimators.learners.composition import append_layers
from minibp.estimators.preprocessing.target_transform import LogTransform
from minibp.network import Network
from minibp.text import ProgressLine

# The relative tolerance on the lowest validation loss. The earliest checkpoint within it is
# selected, since that one takes the least time to train.
_CHECKPOINT_TOLERANCE = 0.003
# The bound on log residuals for the smearing factor, in median absolute deviations. It equals 3
# standard deviations of a normal distribution.
_RESIDUAL_CLIP_FACTOR = 4.5
_MAX_SMEARING_ROWS = 50_000  # The subsample size for estimating the mean target and prediction.


@dataclass
class JobRunner:
    """Runs jobs and shows progress. Jobs are seeded, so an executor does not change the results."""

    executor: Executor | None
    progress_line: ProgressLine
    #: The text before each progress message, such as "output 1 of 2, ".
    progress_prefix: str = ""

    def run[T](self, stage: str, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Return the results of `jobs`, in order. `stage` names them in the progress line."""
        futures = [] if self.executor is None else [self.executor.submit(job) for job in jobs]
        result_getters = [future.result for future in futures] if futures else jobs
        results: list[T] = []
        try:
            for get_result in result_getters:
                self.progress_line.show(
                    f"{self.progress_prefix}{stage}: {len(results)} of {len(jobs)} done"
                )
                results.append(get_result())
        finally:  # After an error or Ctrl-C, leave no job queued.
            for future in futures:
                future.cancel()
        return results


@dataclass(frozen=True, eq=False)
class Member:
    """One training run, for which the rows of `fold` were held out."""

    fold: int
    #: The learner's network at each checkpoint, which predicts the transformed target.
    checkpoints: list[Network]
    #: The same with the transform inverted: they predict ``dataset.y``, or probabilities.
    models: list[Network]
    #: Their predictions for the held-out rows, (n_checkpoints, n_fold_samples, n_outputs).
    oof_predictions: Array


@dataclass(eq=False)
class CandidateResult:
    """A candidate's members so far, and the checkpoint that is best over all their folds."""

    candidate: Candidate
    members: list[Member] = field(default_factory=list)
    checkpoint: int = 0
    #: Makes a candidate with a log transform predict the mean instead of the median.
    smearing_factor: float = 1.0
    #: The number of checkpoints that further members should reach, or None for all.
    checkpoint_count: int | None = None
    #: At `checkpoint`, for the rows of the folds that have members, (n_validated, n_outputs).
    oof_predictions: Array = field(init=False)

    def select_checkpoint(self, dataset: Dataset, folds: Folds) -> None:
        """Set `checkpoint`, `smearing_factor` and `oof_predictions` from the current members."""
        validated, predictions = self._average_members(dataset, folds)
        factors = [1.0] * len(predictions)
        log_transform = self.candidate.log_transform
        if log_transform is not None:
            for index, uncorrected in enumerate(predictions):
                factors[index] = _estimate_smearing_factor(validated, uncorrected, log_transform)
                predictions[index] = log_transform.apply_smearing(uncorrected, factors[index])
        losses = np.array([compute_loss(validated, prediction) for prediction in predictions])
        min_loss = np.nanmin(losses)
        self.checkpoint = int(np.argmax(losses <= min_loss + _CHECKPOINT_TOLERANCE * abs(min_loss)))
        self.smearing_factor = factors[self.checkpoint]
        self.oof_predictions = predictions[self.checkpoint]

    def build_fold_model(self, fold: int) -> Network:
        """Return the model, at the selected checkpoint, for which `fold` was held out."""
        model = self.members[fold].models[self.checkpoint]
        log_transform = self.candidate.log_transform
        if log_transform is None:
            return model
        return append_layers(model, log_transform.build_smearing_layer(self.smearing_factor))

    def get_members_to_refit(self) -> list[Network]:
        """Return the networks at `checkpoint`; only the first if the learner is deterministic."""
        members = self.members if self.candidate.learner.is_stochastic else self.members[:1]
        return [member.checkpoints[self.checkpoint] for member in members]

    def _average_members(self, dataset: Dataset, folds: Folds) -> tuple[Dataset, Array]:
        """Return the validated rows, and their mean out-of-fold predictions at each checkpoint."""
        checkpoint_count = min(len(member.oof_predictions) for member in self.members)
        sums = np.zeros((checkpoint_count, *dataset.y.shape))
        member_counts = np.zeros(len(dataset))
        for member in self.members:
            is_in_fold = folds.fold_ids == member.fold
            sums[:, is_in_fold] += member.oof_predictions[:checkpoint_count]
            member_counts += is_in_fold
        is_validated = member_counts > 0
        return dataset[is_validated], sums[:, is_validated] / member_counts[is_validated, None]


@dataclass(frozen=True, eq=False)
class CrossValidator:
    """Tunes, trains and refits candidates on the folds of one dataset."""

    dataset: Dataset
    folds: Folds
    seed: int
    #: The time limit of each job, in seconds.
    job_timeout: float
    runner: JobRunner

    def get_training_split(self, fold: int | None = None) -> Dataset:
        """Return the rows outside `fold`, or all rows if it is None."""
        dataset = self.dataset
        duplicate_ids = self.folds.duplicate_ids
        if fold is not None:
            is_training = self.folds.fold_ids != fold
            dataset = dataset[is_training]
            duplicate_ids = duplicate_ids[is_training]
        # If most inputs of a small sample are replicated, use the evidence of their mean targets.
        if self.folds.is_small_sample and dataset.loss.squared and np.ptp(duplicate_ids) > 0:
            replicate_counts = np.unique(self.folds.duplicate_ids, return_counts=True)[1]
            if np.median(replicate_counts) > 1:
                return dataset.aggregate_by_group(duplicate_ids)
        return dataset

    def tune(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the `candidates` with their hyperparameters tuned on all rows."""
        dataset = self.get_training_split()
        jobs = [
            partial(candidate.tune, dataset, self.seed, self.job_timeout)
            for candidate in candidates
        ]
        return self.runner.run("tuning hyperparameters", jobs)

    def train_members(
        self, results: Sequence[CandidateResult], member_indices: Iterable[int]
    ) -> None:
        """Add the members with these indices to each result. Member i holds out fold i mod k."""
        # An executor cannot be pickled, so the jobs get a copy of the validator without it.
        validator = replace(self, runner=JobRunner(None, ProgressLine()))
        jobs = [
            partial(_train_member, validator, result.candidate, index, result.checkpoint_count)
            for index in member_indices
            for result in results
        ]
        for member, result in zip(self.runner.run("training members", jobs), cycle(results)):
            result.members.append(member)
        for result in results:
            result.select_checkpoint(self.dataset, self.folds)

    def refit(self, results: Sequence[CandidateResult]) -> list[Network]:
        """Refit the members on all rows, and return one model per result."""
        dataset = self.get_training_split()
        problems = [TransformedProblem(result.candidate, dataset) for result in results]
        jobs = [
            partial(
                result.candidate.learner.refit,
                problem.dataset,
                member,
                result.checkpoint,
                self.job_timeout,
            )
            for result, problem in zip(results, problems)
            for member in result.get_members_to_refit()
        ]
        job_outputs = iter(self.runner.run("refitting members", jobs))
        models = []
        for result, problem in zip(results, problems):
            job_count = len(result.get_members_to_refit())
            members = list(chain.from_iterable(islice(job_outputs, job_count)))
            weights = result.candidate.learner.compute_member_weights(problem.dataset, members)
            model = problem.build_model(members, weights)
            if result.candidate.log_transform is not None:
                model = self._match_target_mean(model, result.candidate.log_transform)
            models.append(model)
        return models

    def _match_target_mean(self, model: Network, log_transform: LogTransform) -> Network:
        """Append the smearing factor that makes the mean prediction equal the mean target."""
        subsample = self.dataset.subsample(_MAX_SMEARING_ROWS, self.seed)
        target_mean = subsample.compute_mean(subsample.y - log_transform.offset)[0]
        predictions = model.predict(subsample.x)
        predicted_mean = subsample.compute_mean(predictions - log_transform.offset)[0]
        smearing_layer = log_transform.build_smearing_layer(target_mean / predicted_mean)
        return append_layers(model, smearing_layer)


def _train_member(
    validator: CrossValidator, candidate: Candidate, member_index: int, checkpoint_count: int | None
) -> Member:
    """Train one member, and predict its held-out fold at each checkpoint."""
    fold = member_index % validator.folds.count
    problem = TransformedProblem(candidate, validator.get_training_split(fold))
    checkpoints = candidate.learner.train(
        problem.dataset,
        seed=validator.seed + member_index,
        timeout=validator.job_timeout,
        checkpoint_count=checkpoint_count,
        member_index=member_index,
    )
    models = [problem.build_model([checkpoint], np.ones(1)) for checkpoint in checkpoints]
    validation_x = validator.dataset.x[validator.folds.fold_ids == fold]
    oof_predictions = np.array([model.predict(validation_x) for model in models])
    return Member(fold, checkpoints, models, oof_predictions)


def _estimate_smearing_factor(
    dataset: Dataset, predictions: Array, log_transform: LogTransform
) -> float:
    """Return Duan's smearing factor, the mean of target over prediction, with outliers clipped."""
    ratios = (dataset.y - log_transform.offset) / (predictions - log_transform.offset)
    log_ratios = np.log(ratios[:, 0].clip(TINY))
    median = np.median(log_ratios)
    half_range = _RESIDUAL_CLIP_FACTOR * np.median(abs(log_ratios - median))
    clipped_ratios = np.exp(log_ratios.clip(median - half_range, median + half_range))
    return float(dataset.compute_mean(clipped_ratios))
