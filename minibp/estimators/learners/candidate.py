"""A learner combined with its target: y itself, its logarithm, or a linear model's residuals."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.base import BaseLearner
from minibp.estimators.learners.composition import append_layers, scale_output, sum_networks
from minibp.estimators.learners.linear import LinearLearner
from minibp.estimators.preprocessing.target_transform import (
    LogTransform,
    TargetTransform,
    build_inverse_layer,
)
from minibp.layers import Feature, Features, Layer, Softmax
from minibp.network import Network

# The weight that a member must exceed to be kept. Below it, the member enlarges the model but
# hardly changes a prediction.
_MIN_MEMBER_WEIGHT = 1e-3
# The margin by which each input's training range is widened before clipping, as a fraction of that
# range, since new samples fall slightly outside it.
_CLIP_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Candidate:
    """One model that is cross-validated, and may be given a weight in the ensemble."""

    learner: BaseLearner
    #: True if the learner fits the residuals of a linear model, which is added to its output.
    fits_linear_residuals: bool = False
    #: If given, the learner fits the logarithm of the target.
    log_transform: LogTransform | None = None
    #: True to clip the learner's inputs near their training range, so that only the linear model
    #: extrapolates.
    clips_inputs: bool = False

    @property
    def name(self) -> str:
        """The candidate's key in ``shares_``."""
        name = self.learner.name + self.learner.name_suffix
        if self.fits_linear_residuals:
            name += ", on the line"
        if self.log_transform is not None:
            name += ", on the logarithm"
        return name

    def tune(self, dataset: Dataset, seed: int, timeout: float) -> Candidate:
        """Return the candidate with the hyperparameters that all folds share."""
        problem = TransformedProblem(self, dataset)
        return replace(self, learner=self.learner.tune(problem.dataset, seed, timeout))

    def compute_log_evidence(self, dataset: Dataset) -> float:
        """Return the log evidence in the units of ``dataset.y``, comparable across candidates."""
        problem = TransformedProblem(self, dataset)
        # The change of variables adds the mean of log(dy / dz) for each degree of freedom.
        log_jacobian = np.log(problem.target_transform.scale)
        if self.log_transform is not None:
            log_jacobian += self.log_transform.transform(dataset.y).mean()
        log_evidence = self.learner.compute_log_evidence(problem.dataset)
        return log_evidence - (len(dataset) - 1) * float(log_jacobian)


class TransformedProblem:
    """The `dataset` that a candidate's members train on, and the inverse map of their outputs.

    A regression target passes through up to three steps, in this order: the logarithm, the
    subtraction of a linear model, and standardization. Class labels are unchanged.
    """

    def __init__(self, candidate: Candidate, dataset: Dataset) -> None:
        self.target_transform = TargetTransform()
        self._input_clipping = _build_clipping_layer(dataset.x) if candidate.clips_inputs else None
        self._linear_model: Network | None = None
        self._inverse_log_layers: tuple[Layer, ...] = ()
        self.dataset = dataset
        if dataset.loss.takes_logits:
            return
        if candidate.log_transform is not None:
            dataset = replace(dataset, y=candidate.log_transform.transform(dataset.y))
            self._inverse_log_layers = candidate.log_transform.build_inverse_layers(dataset.y)
        if candidate.fits_linear_residuals:
            (self._linear_model,) = LinearLearner().train(dataset, seed=0, timeout=np.inf)
            dataset = replace(dataset, y=dataset.y - self._linear_model.predict(dataset.x))
        if dataset.loss.squared:  # Rescaling the target would move any other loss's optimum.
            self.target_transform = TargetTransform.from_moments(dataset)
        self.dataset = replace(dataset, y=self.target_transform.transform(dataset.y))

    def build_model(self, members: Sequence[Network], weights: Array) -> Network:
        """Return the weighted mean of `members`, as probabilities or in the original units."""
        weighted_members = [
            (member, float(weight))
            for member, weight in zip(members, weights)
            if weight > _MIN_MEMBER_WEIGHT
        ]
        total_weight = sum(weight for _, weight in weighted_members)
        terms = [
            self._build_term(member, weight, total_weight) for member, weight in weighted_members
        ]
        model = sum_networks(terms)
        if self._input_clipping is not None:
            model = Network(self._input_clipping, model, seed=0)
        if self._linear_model is not None:
            model = sum_networks([self._linear_model, model])
        if self._inverse_log_layers:
            model = append_layers(model, *self._inverse_log_layers)
        return model

    def _build_term(self, member: Network, weight: float, total_weight: float) -> Network:
        """Return the term that `member` contributes to the weighted mean."""
        if self.dataset.loss.takes_logits:
            probabilities = Network(member, Softmax(), seed=0)
            return scale_output(probabilities, weight / total_weight, self.dataset.y.shape[1])
        weighted_transform = self.target_transform.apply_weight(weight, total_weight)
        return append_layers(member, build_inverse_layer(weighted_transform))


def _build_clipping_layer(x: Array) -> Features:
    """Return a layer that clips each input to its range in `x`, widened by a margin."""
    margin = _CLIP_MARGIN * np.ptp(x, axis=0)
    lows = x.min(axis=0) - margin
    highs = x.max(axis=0) + margin
    n_in = x.shape[1]
    return Features(n_in, tuple(Feature(j, low=lows[j], high=highs[j]) for j in range(n_in)))
