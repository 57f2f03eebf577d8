"""Small MLPs with Bayesian regularization, for smooth targets, dense data and high precision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.adam_training import AdamTrainingConfig, train_with_adam
from minibp.estimators.learners.base import BaseLearner, add_timeout
from minibp.estimators.preprocessing.feature_transforms import (
    build_robust_transform,
    reduce_dimensions,
)
from minibp.layers import Dense, Layer, NguyenWidrow, Rescale, Tanh
from minibp.losses import Loss
from minibp.network import Network
from minibp.objective import Objective
from minibp.optimizers.least_squares.bayesian_regularization import BayesianRegularization
from minibp.optimizers.least_squares.levenberg_marquardt import LevenbergMarquardt
from minibp.perceptron import mlp
from minibp.training.criteria import LossBelow, MaxEpochs
from minibp.training.state import Criterion, State
from minibp.training.trainer import Trainer


@dataclass(frozen=True)
class Architecture:
    """The structure of one member. The layer width follows from the row count."""

    #: The number of hidden layers on a small problem: one with few rows or few inputs.
    small_problem_depth: int
    #: True to initialize the first layer by Nguyen–Widrow, which makes its units steep.
    uses_nguyen_widrow: bool
    #: The number of hidden layers on any other problem.
    depth: int = 2


@dataclass(frozen=True)
class BayesianMLPConfig:
    """The constants of `BayesianMLPLearner`."""

    #: The architectures that members cycle through. On a small problem, one hidden layer often has
    #: a lower error than two. Half use Nguyen–Widrow, because from small initial weights the
    #: evidence attributes oscillations to noise.
    architectures: tuple[Architecture, ...] = (
        Architecture(small_problem_depth=2, uses_nguyen_widrow=False),
        Architecture(small_problem_depth=1, uses_nguyen_widrow=True),
        Architecture(small_problem_depth=2, uses_nguyen_widrow=True),
        Architecture(small_problem_depth=1, uses_nguyen_widrow=False),
    )
    #: A problem is small if it has fewer rows, or fewer inputs, than these.
    small_problem_rows: int = 400
    small_problem_inputs: int = 3
    #: The target weight count as a function of the row count, interpolated linearly between these
    #: knots. Overfitting limits it on few rows, and training time on many.
    row_count_knots: tuple[int, ...] = (100, 540, 2400, 5600)
    weight_count_knots: tuple[int, ...] = (70, 300, 300, 420)
    #: The hidden layer widths to choose from.
    widths: range = range(6, 41)
    #: The maximum number of inputs, since each adds one weight per unit of the first layer.
    max_inputs: int = 24
    #: The factor on the preprocessed inputs, which have about unit variance.
    input_scale: float = 0.5
    #: The maximum number of rows per member. A larger dataset is subsampled at random.
    max_rows: int = 12_000

    #: The checkpoints for regression, in epochs. The validation loss is lowest at an early one on
    #: noisy data, and at a late one on noise-free data.
    checkpoint_epochs: tuple[int, ...] = (5, 10, 20, 40, 70)
    #: The checkpoints for classification: each weight's prior precision, and the epochs that a fit
    #: under that prior takes to converge.
    classification_checkpoints: tuple[tuple[float, int], ...] = (
        (8.0, 8),
        (2.5, 16),
        (0.8, 24),
        (0.1, 24),
        (0.01, 24),
    )
    min_refit_epochs: int = 3
    #: Each classification checkpoint is a separate fit, whose timeout is the member's divided by
    #: this.
    classification_timeout_divisor: int = 3
    #: The prior precision for interpolating the rows. It only keeps the weights finite.
    min_prior_precision: float = 1e-4
    #: The loss at which training stops, since smaller values are mostly rounding error.
    loss_tolerance: float = 1e-14
    #: A fit counts as noise-free, and continues past its last checkpoint, while its loss is below
    #: `noise_free_loss` and has fallen to `noise_free_ratio` times its value in the last
    #: `noise_free_window` epochs.
    noise_free_loss: float = 1e-4
    noise_free_ratio: float = 0.7
    noise_free_window: int = 20
    #: The maximum epochs of a noise-free fit at these row counts; linear in 1 / rows in between.
    epoch_limit_row_counts: tuple[int, ...] = (2400, 400)
    epoch_limits: tuple[int, ...] = (80, 300)
    #: Members whose losses are within this factor of the lowest get equal weights.
    equal_weight_loss_ratio: float = 3.0
    #: Added to each loss in that comparison, so that losses near `loss_tolerance` count as equal.
    loss_offset: float = 1e-13

    #: Limits for Levenberg–Marquardt: on the weight count, and on the multiplications in JᵀJ.
    max_lm_weights: int = 1500
    max_lm_operations: float = 1e10
    #: The training of members beyond those limits.
    adam: AdamTrainingConfig = field(default_factory=AdamTrainingConfig)


@dataclass(frozen=True)
class BayesianMLPLearner(BaseLearner):
    """MLPs trained by Levenberg–Marquardt under a Gaussian prior on the weights."""

    #: The hidden layer sizes, or None to derive them from the row count and the architecture.
    hidden_sizes: tuple[int, ...] | None = None
    activation: Layer = Tanh()
    #: The number of members to keep, or None for all.
    member_count: int | None = None
    #: True to make `refit` interpolate the rows, regardless of the evidence.
    interpolates: bool = False
    #: Multiplies the weight count that is derived from the row count.
    size_factor: float = 1.0
    config: BayesianMLPConfig = BayesianMLPConfig()

    name = "small"
    is_stochastic = True

    @override
    def train(
        self,
        dataset: Dataset,
        seed: int,
        timeout: float,
        checkpoint_count: int | None = None,
        member_index: int = 0,
    ) -> list[Network]:
        config = self.config
        dataset = dataset.subsample(config.max_rows, seed)
        architecture = config.architectures[member_index % len(config.architectures)]
        network = self.build_network(dataset, architecture, seed)
        if not self._can_use_lm(network, dataset):
            return train_with_adam(network, dataset, config.adam, timeout)
        if not dataset.loss.takes_logits:
            checkpoint_epochs = config.checkpoint_epochs[:checkpoint_count]
            return self._train_with_lm(network, dataset, checkpoint_epochs, None, timeout)
        # In classification the evidence tends to overfit, so cross-validation selects the prior.
        fit_timeout = timeout / config.classification_timeout_divisor
        return [
            self._train_with_lm(network.copy(), dataset, [epochs], precision, fit_timeout)[0]
            for precision, epochs in config.classification_checkpoints[:checkpoint_count]
        ]

    @override
    def refit(
        self, dataset: Dataset, member: Network, checkpoint: int, timeout: float
    ) -> list[Network]:
        config = self.config
        dataset = dataset.subsample(config.max_rows, member.seed)
        if len(dataset) == config.max_rows or not self._can_use_lm(member, dataset):
            return [member]
        max_epochs = config.checkpoint_epochs[-1]
        if self.interpolates:
            # Start from the initial weights, since the prior may have shrunk all weights to 0.
            network = Network(*member.layers, seed=member.seed)
            return self._train_with_lm(
                network, dataset, [max_epochs], config.min_prior_precision, timeout
            )
        # An early selected checkpoint means that further epochs overfit, so it gets fewer of them.
        selected_epochs = config.checkpoint_epochs[checkpoint]
        epochs = max(selected_epochs**2 // max_epochs, config.min_refit_epochs)
        precision = None
        if dataset.loss.takes_logits:
            precision, _ = config.classification_checkpoints[checkpoint]
        return self._train_with_lm(member.copy(), dataset, [epochs], precision, timeout)

    @override
    def compute_member_weights(self, dataset: Dataset, members: Sequence[Network]) -> Array:
        """Weight by training loss, which on noise-free data can differ a thousandfold."""
        config = self.config
        dataset = dataset.subsample(config.max_rows, seed=0)
        losses = np.empty(len(members))
        for index, member in enumerate(members):
            objective = Objective(member, dataset.loss, dataset.x, dataset.y, dataset.sample_weight)
            losses[index] = abs(objective.loss(member.weights)) + config.loss_offset
        weights = np.minimum(config.equal_weight_loss_ratio * losses.min() / losses, 1) ** 2
        if self.member_count:
            weights[np.argsort(losses)[self.member_count :]] = 0
        return np.asarray(weights / weights.sum())

    def build_network(self, dataset: Dataset, architecture: Architecture, seed: int) -> Network:
        """Return an untrained member. `seed` determines only its initial weights."""
        if self.hidden_sizes:
            column_indices = np.arange(dataset.x.shape[1])
            preprocessor = Network(build_robust_transform(dataset.x, column_indices), seed=0)
        else:
            preprocessor = reduce_dimensions(dataset, self.config.max_inputs)
        n_in = preprocessor.predict(dataset.x[:1]).shape[1]
        n_out = dataset.y.shape[1]
        hidden_sizes = self.hidden_sizes or self._choose_hidden_sizes(
            architecture, len(dataset), n_in, n_out
        )
        layers = list(mlp(n_in, *hidden_sizes, n_out, activation=self.activation, seed=0).layers)
        if architecture.uses_nguyen_widrow:
            layers[0] = Dense(n_in, hidden_sizes[0], init=NguyenWidrow([(-1, 1)] * n_in, 1.0))
        input_scaling = Rescale(0, [self.config.input_scale] * n_in, 0)
        return Network(preprocessor, input_scaling, *layers, seed=seed)

    def _choose_hidden_sizes(
        self, architecture: Architecture, row_count: int, n_in: int, n_out: int
    ) -> tuple[int, ...]:
        """Return hidden layers of equal width, with a weight count that grows with `row_count`."""
        config = self.config
        is_small = row_count < config.small_problem_rows or n_in < config.small_problem_inputs
        depth = architecture.small_problem_depth if is_small else architecture.depth
        target_count = self.size_factor * np.interp(
            row_count, config.row_count_knots, config.weight_count_knots
        )

        def count_weights(hidden_sizes: tuple[int, ...]) -> int:
            layer_shapes = pairwise((n_in, *hidden_sizes, n_out))
            return sum((fan_in + 1) * fan_out for fan_in, fan_out in layer_shapes)

        choices = [(max(width, n_out),) * depth for width in config.widths]
        return min(choices, key=lambda sizes: abs(count_weights(sizes) - target_count))

    def _can_use_lm(self, network: Network, dataset: Dataset) -> bool:
        """Return whether Levenberg–Marquardt supports the loss and is within its cost limits."""
        weight_count = network.weights.size
        backward_pass_count = max(dataset.y.shape[1] - 1, 1)
        operation_count = len(dataset) * (backward_pass_count * weight_count) ** 2
        return (
            weight_count <= self.config.max_lm_weights
            and operation_count <= self.config.max_lm_operations
            and has_curvature(dataset.loss)
        )

    def _train_with_lm(
        self,
        network: Network,
        dataset: Dataset,
        checkpoint_epochs: Sequence[int],
        prior_precision: float | None,
        timeout: float,
    ) -> list[Network]:
        """Train `network` in place, and return its state at each of the `checkpoint_epochs`.

        `prior_precision` applies to every weight; with None, the evidence sets the precisions.
        """
        checkpoints: list[Network] = []

        def record_checkpoint(state: State) -> None:
            if state.epoch in checkpoint_epochs[:-1]:
                checkpoints.append(network.copy())

        optimizer: LevenbergMarquardt
        if prior_precision is None:
            optimizer = BayesianRegularization(anneal=False)  # There are too few epochs to anneal.
            weight_decay = 0.0
        else:
            optimizer = LevenbergMarquardt()
            weight_decay = prior_precision / len(dataset)
        stop = add_timeout(self._build_criterion(checkpoint_epochs[-1], len(dataset)), timeout)
        trainer = Trainer(
            dataset.loss, optimizer, stop, [record_checkpoint], weight_decay, progress=False
        )
        trainer.fit(network, dataset.x, dataset.y, sample_weight=dataset.nonuniform_sample_weight)
        return checkpoints + [network] * (len(checkpoint_epochs) - len(checkpoints))

    def _build_criterion(self, epochs: int, row_count: int) -> Criterion:
        """Return a criterion that stops after `epochs`, or later if the fit is noise-free."""
        config = self.config
        inverse_row_counts = [1 / count for count in config.epoch_limit_row_counts]
        epoch_limit = int(np.interp(1 / row_count, inverse_row_counts, config.epoch_limits))
        noisy_or_converged = _NoisyOrConverged(
            config.noise_free_loss, config.noise_free_ratio, config.noise_free_window
        )
        return (
            (MaxEpochs(epochs) & noisy_or_converged)
            | MaxEpochs(epoch_limit)
            | LossBelow(config.loss_tolerance)
        )


class _NoisyOrConverged(Criterion):
    """Met unless a regression loss is at most `max_loss` and fell by `ratio` in `window` epochs."""

    def __init__(self, max_loss: float, ratio: float, window: int) -> None:
        self.max_loss = max_loss
        self.ratio = ratio
        self.window = window

    @override
    def check(self, state: State) -> bool:
        if state.objective.loss_function.takes_logits:
            return True
        earlier_loss = state.history["loss"][max(state.epoch - self.window, 0)]
        return bool(state.loss > min(self.max_loss, self.ratio * earlier_loss))


def has_curvature(loss: Loss) -> bool:
    """Return whether `loss` implements `curvature`, which Levenberg–Marquardt needs."""
    return type(loss).curvature is not Loss.curvature
