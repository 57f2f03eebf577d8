"""Linear models: the baseline for every other learner, and the only ones to extrapolate a trend."""

import math
from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.base import BaseLearner
from minibp.estimators.learners.ridge import Ridge
from minibp.estimators.preprocessing.feature_transforms import (
    build_robust_transform,
    select_top_features,
)
from minibp.layers import Dense, Feature, Features
from minibp.network import Network
from minibp.optimizers.lbfgs import LBFGS
from minibp.training.criteria import GradientBelow, MaxEpochs
from minibp.training.trainer import Trainer


@dataclass(frozen=True)
class LinearConfig:
    """The constants of `LinearLearner`."""

    #: The maximum number of rows to fit on. More rows hardly change the coefficients.
    max_rows: int = 50_000
    #: The maximum number of features, if the row count also exceeds it: the time of a ridge fit is
    #: cubic in the smaller of the two counts.
    max_features: int = 2000
    #: The maximum ratio of the penalized to the unpenalized leave-one-out error at which a ridge
    #: penalty is used. It is below 1 because a penalty biases the slopes toward 0.
    max_penalized_error_ratio: float = 0.9
    #: The checkpoints of a logistic regression: each weight's prior precision.
    prior_precisions: tuple[float, ...] = (100.0, 10.0, 1.0, 0.1, 0.01)
    #: The stopping criteria of L-BFGS, which is warm-started from the previous checkpoint.
    max_epochs: int = 60
    gradient_tolerance: float = 1e-4


@dataclass(frozen=True)
class LinearLearner(BaseLearner):
    """Ridge regression, or logistic regression if the loss takes logits."""

    #: True to clip the inputs smoothly, so that one extreme value cannot dominate a prediction.
    is_clipped: bool = False
    config: LinearConfig = LinearConfig()

    name = "line"

    @property
    @override
    def name_suffix(self) -> str:
        return ", clipped" if self.is_clipped else ""

    @override
    def train(
        self,
        dataset: Dataset,
        seed: int,
        timeout: float,
        checkpoint_count: int | None = None,
        member_index: int = 0,
    ) -> list[Network]:
        dataset = dataset.subsample(self.config.max_rows, seed)
        preprocessor = self._build_preprocessor(dataset)
        if dataset.loss.takes_logits:
            return self._fit_logistic(dataset, preprocessor, checkpoint_count)
        return [self._fit_ridge(dataset, preprocessor)]

    @override
    def compute_log_evidence(self, dataset: Dataset) -> float:
        if not dataset.loss.squared or self.is_clipped:
            return -math.inf
        ridge = Ridge(dataset.x, dataset.sample_weight)
        # The mean of the evidence over the penalties, which are equally probable a priori.
        log_evidences = ridge.compute_log_evidence(dataset.y[:, 0])
        return float(np.logaddexp.reduce(log_evidences)) - math.log(len(log_evidences))

    def _build_preprocessor(self, dataset: Dataset) -> Features | None:
        """Return the layer that selects and clips the inputs, or None if neither is needed."""
        n_in = dataset.x.shape[1]
        max_features = self.config.max_features
        column_indices = select_top_features(
            dataset, max_features if len(dataset) > max_features else n_in
        )
        if self.is_clipped:
            return build_robust_transform(dataset.x, column_indices, clip_all=True)
        if len(column_indices) < n_in:
            return Features(n_in, tuple(map(Feature, column_indices.tolist())))
        return None

    def _fit_logistic(
        self, dataset: Dataset, preprocessor: Features | None, checkpoint_count: int | None
    ) -> list[Network]:
        """Return one model per prior precision, each warm-started from the previous one."""
        n_in = dataset.x.shape[1] if preprocessor is None else preprocessor.n_out
        n_out = dataset.y.shape[1]
        dense = Dense.from_weights(np.zeros((n_in, n_out)), np.zeros(n_out))
        network = _build_network(preprocessor, dense)
        checkpoints = []
        for precision in self.config.prior_precisions[:checkpoint_count]:
            self._train_with_lbfgs(network, dataset, precision)
            checkpoints.append(network.copy())
        return checkpoints

    def _fit_ridge(self, dataset: Dataset, preprocessor: Features | None) -> Network:
        """Return the ridge model whose penalty has the lowest absolute leave-one-out error."""
        x = dataset.x if preprocessor is None else preprocessor.forward({}, dataset.x)
        y = dataset.y[:, 0]
        ridge = Ridge(x, dataset.sample_weight)
        errors = dataset.compute_mean(abs(ridge.compute_loo_residuals(y)))
        penalty_index = int(errors.argmin())
        is_improvement_small = errors.min() > self.config.max_penalized_error_ratio * errors[0]
        if not self.is_clipped and ridge.penalties[0] == 0 and is_improvement_small:
            penalty_index = 0
        coef, intercept = ridge.fit(y, penalty_index)
        network = _build_network(preprocessor, Dense.from_weights(coef[:, None], [intercept]))
        if not dataset.loss.squared:  # The least-squares solution is then only a starting point.
            self._train_with_lbfgs(network, dataset, ridge.penalties[penalty_index])
        return network

    def _train_with_lbfgs(self, network: Network, dataset: Dataset, precision: float) -> None:
        """Train `network` in place, under a Gaussian prior of the given `precision`."""
        is_mean_loss = dataset.loss.is_mean(dataset.y[:1])
        weight_decay = precision / len(dataset) if is_mean_loss else precision
        stop = MaxEpochs(self.config.max_epochs) | GradientBelow(self.config.gradient_tolerance)
        trainer = Trainer(dataset.loss, LBFGS(), stop, weight_decay=weight_decay, progress=False)
        trainer.fit(network, dataset.x, dataset.y, sample_weight=dataset.nonuniform_sample_weight)


def _build_network(preprocessor: Features | None, dense: Dense) -> Network:
    if preprocessor is None:
        return Network(dense, seed=0)
    return Network(preprocessor, dense, seed=0)
