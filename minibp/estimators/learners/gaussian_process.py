"""Gaussian process regression, for few rows, noise-free data and oscillating targets."""

import math
from copy import replace
from dataclasses import dataclass, field

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.estimators.dataset import TINY, Dataset
from minibp.estimators.learners.base import BaseLearner
from minibp.estimators.learners.marginal_likelihood import (
    GaussianProcess,
    MarginalLikelihoodConfig,
    maximize_marginal_likelihood,
)
from minibp.estimators.preprocessing.feature_transforms import reduce_dimensions
from minibp.layers import Dense, Radial, Rescale
from minibp.network import Network


@dataclass(frozen=True)
class GaussianProcessConfig:
    """The constants of `GaussianProcessLearner`."""

    #: The maximum row count for this learner. Its time is cubic in the row count, and its model's
    #: size linear.
    max_rows: int = 1500
    #: The number of rows that the hyperparameters are tuned on, which suffices to determine them.
    max_tuning_rows: int = 300
    #: The maximum row count for restarting the hyperparameter search. On more rows, restarts are
    #: slow and seldom find another optimum.
    max_restart_rows: int = 100
    #: The maximum number of inputs, since `max_tuning_rows` cannot determine more length scales.
    max_inputs: int = 128
    #: After a failed factorization, the noise ratio is raised to at least `min_retry_noise_ratio`,
    #: and then its logarithm by `log_noise_increment`.
    min_retry_noise_ratio: float = 1e-13
    log_noise_increment: float = 2.0
    #: The prior on the hyperparameters, and the search for them.
    likelihood: MarginalLikelihoodConfig = field(default_factory=MarginalLikelihoodConfig)


@dataclass(frozen=True, eq=False)
class GaussianProcessLearner(BaseLearner):
    """The posterior mean of a Gaussian process, as a network with one RBF unit per row.

    `tune` sets `preprocessor`, `log_hyperparameters` and `log_evidence`.
    """

    preprocessor: Network | None = None
    #: The vector `w` of `GaussianProcess`.
    log_hyperparameters: Array | None = None
    log_evidence: float = -math.inf
    config: GaussianProcessConfig = GaussianProcessConfig()

    name = "radial"

    @override
    def tune(self, dataset: Dataset, seed: int, timeout: float) -> GaussianProcessLearner:
        config = self.config
        preprocessor = reduce_dimensions(dataset, config.max_inputs)
        subsample = dataset.subsample(config.max_tuning_rows, seed)
        process = maximize_marginal_likelihood(
            preprocessor.predict(subsample.x),
            subsample.y[:, 0],
            subsample.sample_weight,
            config.likelihood,
            timeout,
            with_restarts=len(subsample) <= config.max_restart_rows,
        )
        return replace(
            self,
            preprocessor=preprocessor,
            log_hyperparameters=process.w,
            log_evidence=-process.value,
        )

    @override
    def train(
        self,
        dataset: Dataset,
        seed: int,
        timeout: float,
        checkpoint_count: int | None = None,
        member_index: int = 0,
    ) -> list[Network]:
        # On few rows the shared hyperparameters would leak the validation rows: tune per fold.
        if len(dataset) < self.config.max_tuning_rows:
            return [self.tune(dataset, seed, timeout).build_mean_network(dataset)]
        return [self.build_mean_network(dataset)]

    @override
    def refit(
        self, dataset: Dataset, member: Network, checkpoint: int, timeout: float
    ) -> list[Network]:
        return [self.build_mean_network(dataset)]

    @override
    def compute_log_evidence(self, dataset: Dataset) -> float:
        return self.log_evidence

    def fit_process(
        self, dataset: Dataset, min_noise_ratio: float = TINY
    ) -> tuple[Network, GaussianProcess]:
        """Return the map from ``dataset.x`` to the kernel's inputs, and the fitted process."""
        assert self.preprocessor is not None and self.log_hyperparameters is not None
        config = self.config
        x = self.preprocessor.predict(dataset.x)
        w = self.log_hyperparameters.copy()
        w[-1] = max(w[-1], math.log(min_noise_ratio))
        while True:
            try:
                process = GaussianProcess(
                    x, dataset.y[:, 0], dataset.sample_weight, w, config.likelihood
                )
            except np.linalg.LinAlgError:
                # On more rows than in tuning, the kernel matrix may need more noise to factorize.
                w[-1] = max(w[-1], math.log(config.min_retry_noise_ratio))
                w[-1] += config.log_noise_increment
            else:
                input_scaling = Rescale(0, process.inverse_length_scales, 0)
                return Network(self.preprocessor, input_scaling, seed=0), process

    def build_mean_network(self, dataset: Dataset) -> Network:
        """Return the posterior mean given `dataset`, under the tuned hyperparameters."""
        input_map, process = self.fit_process(dataset)
        mean = build_rbf_network(process.scaled_x, 1.0, process.dual_coef[:, None], process.mean)
        return Network(input_map, mean, seed=0)


def build_rbf_network(
    centres: Array, widths: Array | float, coef: Array, intercept: float
) -> Network:
    """Return one Gaussian unit per row of `centres`, combined by `coef`, (n_units, n_outputs)."""
    unit_count, n_in = centres.shape
    output_layer = Dense.from_weights(coef, np.full(coef.shape[1], intercept))
    network = Network(Radial(n_in, unit_count), output_layer, seed=0)
    network.params[0]["centres"][:] = centres.T
    network.params[0]["log_widths"][:] = np.log(widths)
    return network
