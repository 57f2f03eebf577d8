"""Wide ReLU networks, for categorical inputs, discontinuities, many features and many classes.

The design follows RealMLP (Holzmüller et al., 2024), with the piecewise-linear encoding of
Gorishniy et al. (2022).
"""

from copy import replace
from dataclasses import dataclass, field

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.adam_training import AdamTrainingConfig, train_with_adam
from minibp.estimators.learners.base import BaseLearner
from minibp.estimators.preprocessing.feature_transforms import (
    build_piecewise_linear_features,
    build_robust_transform,
    find_continuous_columns,
    select_top_features,
)
from minibp.layers import Dense, Feature, Features, Layer, Params, ReLU
from minibp.layers.primitives import sum_columns
from minibp.network import Network


@dataclass(frozen=True)
class ReLUMLPConfig:
    """The constants of `ReLUMLPLearner`."""

    #: The units per hidden layer. Twice as many take three times as long, and do not lower the
    #: error on a few thousand rows.
    width: int = 64
    #: The row count from which `width` is doubled, since that then lowers the validation error.
    double_width_rows: int = 80_000
    #: The maximum number of rows per member: its limited step count cannot use more.
    max_rows: int = 100_000
    #: Limits on the clipped inputs, and on the bins of all inputs together: the first layer takes
    #: most of the time.
    max_inputs: int = 400
    max_total_bins: int = 400
    #: The piecewise-linear encoding of a continuous input has (rows / `bin_row_scale`)² bins,
    #: within these bounds: more rows resolve finer steps.
    min_bins: int = 12
    max_bins: int = 100
    bin_row_scale: int = 700
    #: The initial input gain of the bins. It is below 1, so that a smooth trend is fitted before
    #: any discontinuities.
    initial_bin_gain: float = 0.25
    #: Added to each class frequency, so that the initial logit of an absent class is finite.
    class_frequency_offset: float = 1e-6
    #: The earliest selected checkpoint, the second to last, at which the learner is cross-validated
    #: again with `extended_budget_multiplier` as its `budget_multiplier`.
    min_extension_checkpoint: int = 5
    extended_budget_multiplier: int = 3
    #: The row count from which the budget is not extended, since the step and bin counts already
    #: grow with the rows.
    max_extension_rows: int = 4000
    #: Added to a member's seed for its refitted counterpart, so that no two seeds coincide.
    refit_seed_offset: int = 2**31
    adam: AdamTrainingConfig = field(default_factory=AdamTrainingConfig)


@dataclass(frozen=True)
class ReLUMLPLearner(BaseLearner):
    """Two ReLU layers on smoothly clipped and binned inputs, trained by Adam in float32."""

    #: Multiplies the step count and the minimum bin count, and divides the regularization.
    budget_multiplier: int = 1
    config: ReLUMLPConfig = ReLUMLPConfig()

    name = "wide"
    is_stochastic = True

    @property
    @override
    def name_suffix(self) -> str:
        return ", trained longer" if self.budget_multiplier > 1 else ""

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
        network = self._build_network(dataset, seed)
        checkpoints = train_with_adam(
            network, dataset, self.config.adam, timeout, checkpoint_count, self.budget_multiplier
        )
        return [_merge_input_gains(checkpoint) for checkpoint in checkpoints]

    @override
    def extend_budget(self, row_count: int, checkpoint: int) -> BaseLearner | None:
        config = self.config
        if checkpoint >= config.min_extension_checkpoint and row_count < config.max_extension_rows:
            return replace(self, budget_multiplier=config.extended_budget_multiplier)
        return None

    @override
    def refit(
        self, dataset: Dataset, member: Network, checkpoint: int, timeout: float
    ) -> list[Network]:
        """Keep `member` and add one trained on all rows, since every member improves the mean."""
        if len(dataset) > self.config.max_rows:
            return [member]
        seed = member.seed + self.config.refit_seed_offset
        return [member, self.train(dataset, seed, timeout, checkpoint_count=checkpoint + 1)[-1]]

    def _build_network(self, dataset: Dataset, seed: int) -> Network:
        """Return an untrained member, with an `_InputGain` as layer 1."""
        config = self.config
        clipped_features, bin_features = self._build_features(dataset)
        preprocessor = Features(dataset.x.shape[1], (*clipped_features, *bin_features))
        width = config.width if len(dataset) < config.double_width_rows else 2 * config.width
        # The output starts at the best constant, so an early checkpoint is strongly regularized.
        target_mean = dataset.compute_mean(dataset.y)
        intercept = target_mean
        if dataset.loss.takes_logits:
            intercept = np.log(target_mean + config.class_frequency_offset)
        network = Network(
            preprocessor,
            _InputGain(preprocessor.n_out),
            Dense(preprocessor.n_out, width, init=_draw_lecun_normal),
            ReLU(),
            Dense(width, width, init=_draw_lecun_normal),
            ReLU(),
            Dense.from_weights(np.zeros((width, len(intercept))), intercept),
            seed=seed,
            dtype=np.float32,
        )
        network.params[1]["gain"][len(clipped_features) :] = config.initial_bin_gain
        return network

    def _build_features(self, dataset: Dataset) -> tuple[tuple[Feature, ...], list[Feature]]:
        """Return the smoothly clipped inputs, and the piecewise-linear bins of continuous ones."""
        config = self.config
        column_indices = select_top_features(dataset, config.max_inputs)
        continuous_indices = np.intersect1d(column_indices, find_continuous_columns(dataset.x))
        max_binned_columns = config.max_total_bins // config.min_bins
        binned_indices = select_top_features(dataset, max_binned_columns, continuous_indices)

        ideal_bin_count = (len(dataset) / config.bin_row_scale) ** 2
        min_bins = config.min_bins * self.budget_multiplier
        bin_count = int(np.clip(ideal_bin_count, min_bins, config.max_bins))
        bin_count = min(bin_count, config.max_total_bins // max(len(binned_indices), 1))
        return (
            build_robust_transform(dataset.x, column_indices, clip_all=True).features,
            build_piecewise_linear_features(dataset.x, binned_indices, bin_count),
        )


@dataclass(frozen=True)
class _InputGain(Layer):
    """A trainable factor on each input, which selects the relevant features within a few steps."""

    n_in: int

    @override
    def init_params(self, rng: np.random.Generator) -> Params:
        return {"gain": np.ones(self.n_in)}

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return x * params["gain"]

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy * params["gain"]

    @override
    def gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        return {"gain": sum_columns(x * dy)}


def _merge_input_gains(network: Network) -> Network:
    """Return the same function without `_InputGain`: its gains scale the next layer's weights."""
    merged = Network(network[:1], network[2:], seed=network.seed)
    merged.params[1]["W"][:] *= network.params[1]["gain"][:, None]
    return merged


def _draw_lecun_normal(rng: np.random.Generator, n_in: int, n_out: int) -> tuple[Array, Array]:
    """Return normal weights with variance 1 / `n_in`, and zero biases."""
    return rng.normal(0, n_in**-0.5, (n_in, n_out)), np.zeros(n_out)
