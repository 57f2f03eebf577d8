"""Mini-batch training with Adam, for members that are too large for Levenberg–Marquardt."""

import math
from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.base import add_timeout
from minibp.network import Network
from minibp.objective import Objective
from minibp.optimizers.base import Optimizer
from minibp.training.criteria import MaxEpochs
from minibp.training.state import State
from minibp.training.trainer import Trainer


@dataclass(frozen=True)
class AdamTrainingConfig:
    """The schedule and the hyperparameters of `train_with_adam`."""

    #: A dataset of `reference_row_count` rows is trained for `reference_step_count` steps, which is
    #: about 40 epochs.
    reference_row_count: int = 2400
    reference_step_count: int = 800
    #: The exponents of the step count as a power of the row count, below and above the reference.
    #: The second exceeds 1 because more rows can be trained for more epochs without overfitting.
    step_exponents: tuple[float, float] = (0.5, 1.5)
    #: Bounds on the step count. At the upper bound the batches grow instead.
    min_step_count: int = 100
    max_step_count: int = 2000
    batch_size: int = 128
    #: The maximum batch size, as a multiple of `batch_size`. Beyond it, the time per row stops
    #: decreasing.
    max_batch_growth: int = 8
    #: The checkpoints, as fractions of the epochs. On noisy data the best one is very early.
    checkpoint_fractions: tuple[float, ...] = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
    #: The base learning rate. A weight matrix uses lr / √fan-in, which changes every unit's input
    #: at the same rate.
    lr: float = 0.15
    #: The learning rates of the input gains and of the biases, as multiples of `lr`. The first is
    #: high so that the gains select the features in the first steps.
    gain_lr_factor: float = 3.0
    bias_lr_factor: float = 0.03
    #: The coefficients of the decoupled L2 decay of all weights, and of the L1 shrinkage of the
    #: input gains. Higher values suit noisy data, and lower ones noise-free data.
    weight_decay: float = 0.04
    gain_shrinkage: float = 0.2
    #: The fraction of the steps that the moving average of the weights spans.
    averaging_fraction: float = 0.15
    #: The moving average's rate at step t is at least n / (t + n - 1) for this n, so that the
    #: contribution of the initial weights decays quickly.
    averaging_warmup_steps: int = 4
    #: Adam's decay rates for the first and the second moment.
    beta1: float = 0.9
    beta2: float = 0.95
    #: Added to the second moment in each step, which prevents a division by 0.
    epsilon: float = 1e-18


def train_with_adam(
    network: Network,
    dataset: Dataset,
    config: AdamTrainingConfig,
    timeout: float,
    checkpoint_count: int | None = None,
    budget_multiplier: int = 1,
) -> list[Network]:
    """Train `network` in place, and return a copy with the averaged weights at each checkpoint.

    `budget_multiplier` multiplies the step count and divides the regularization. Checkpoints that
    are not reached within `timeout` seconds are `network` itself.
    """
    row_count = len(dataset)
    batch_count, epoch_count = _compute_schedule(config, row_count, budget_multiplier)
    fractions = config.checkpoint_fractions[:checkpoint_count]
    checkpoint_epochs = [math.ceil(fraction * epoch_count) for fraction in fractions]
    checkpoints: list[Network] = []

    def record_checkpoints(state: State) -> None:
        for _ in range(checkpoint_epochs.count(state.epoch)):
            checkpoint = network.copy()
            checkpoint.weights = state.optimizer.average  # type: ignore[attr-defined]
            checkpoints.append(checkpoint)

    optimizer = _AveragedAdam(
        config,
        batch_size=math.ceil(row_count / batch_count),
        step_count=epoch_count * batch_count,
        # Relative to a mean loss, a fixed prior's penalty is proportional to 1 / row_count.
        regularization=min(config.reference_row_count / row_count, 1) / budget_multiplier,
    )
    stop = add_timeout(MaxEpochs(checkpoint_epochs[-1]), timeout)
    trainer = Trainer(dataset.loss, optimizer, stop, [record_checkpoints], progress=False)
    trainer.fit(network, dataset.x, dataset.y, sample_weight=dataset.nonuniform_sample_weight)
    return checkpoints + [network] * (len(checkpoint_epochs) - len(checkpoints))


def _compute_schedule(
    config: AdamTrainingConfig, row_count: int, budget_multiplier: int
) -> tuple[int, int]:
    """Return the number of batches per epoch and the number of epochs."""
    exponent_below, exponent_above = config.step_exponents
    exponent = exponent_below if row_count < config.reference_row_count else exponent_above
    ideal_steps = config.reference_step_count * (row_count / config.reference_row_count) ** exponent
    batch_growth = min(max(ideal_steps / config.max_step_count, 1), config.max_batch_growth)
    batch_count = math.ceil(row_count / (config.batch_size * batch_growth))
    step_count = min(max(ideal_steps, config.min_step_count), config.max_step_count)
    return batch_count, math.ceil(step_count * budget_multiplier / batch_count)


class _AveragedAdam(Optimizer):
    """AdamW with a learning rate per array, a cosine schedule and a moving average of the weights.

    Input gains are also soft-thresholded, so the gain of an irrelevant input goes to 0.
    `regularization` multiplies both that threshold and the weight decay.
    """

    def __init__(
        self, config: AdamTrainingConfig, batch_size: int, step_count: int, regularization: float
    ) -> None:
        self.config = config
        self.batch_size = batch_size
        self.step_count = step_count
        self.regularization = regularization

    @override
    def start(self, w: Array) -> None:
        self.m = np.zeros_like(w)
        self.v = np.zeros_like(w)
        self.average = w.copy()
        self.t = 0
        self.lr_factors = np.zeros_like(w)
        factor_by_name = {"gain": self.config.gain_lr_factor, "b": self.config.bias_lr_factor}
        for layer_arrays in self.arrays(self.lr_factors):
            for name, factors in layer_arrays.items():
                factors[...] = factor_by_name.get(name, len(factors) ** -0.5)
        # Input gains, if there are any, are in layer 1 and come first in the flat vector.
        gains = self.arrays(w)[1].get("gain")
        self.gain_slice = slice(0 if gains is None else gains.size)

    @override
    def step(self, objective: Objective, w: Array) -> Array:
        config = self.config
        beta1, beta2 = config.beta1, config.beta2
        lr = config.lr * (1 + math.cos(math.pi * self.t / self.step_count)) / 2
        self.t += 1

        # The update takes a third of a step's time, so it works in place, and m and v are decaying
        # sums: the factors 1 - β that make them means are part of the bias correction.
        grad = objective.gradient(w)
        self.m *= beta1
        self.m += grad
        self.v *= beta2
        self.v += np.square(grad, out=grad)
        self.v += config.epsilon
        bias_correction = math.sqrt((1 - beta2**self.t) / (1 - beta2))
        bias_correction *= (1 - beta1) / (1 - beta1**self.t)
        update = np.divide(self.m, np.sqrt(self.v, out=grad), out=grad)
        update *= self.lr_factors
        update *= -lr * bias_correction

        next_w: Array = w * (1 - lr * self.regularization * config.weight_decay)
        next_w += update
        threshold = lr * self.regularization * config.gain_shrinkage
        next_w[self.gain_slice] -= next_w[self.gain_slice].clip(-threshold, threshold)

        averaging_rate = 1 / (config.averaging_fraction * self.step_count)
        warmup_rate = config.averaging_warmup_steps / (self.t + config.averaging_warmup_steps - 1)
        np.subtract(next_w, self.average, out=update)
        update *= max(averaging_rate, warmup_rate)
        self.average += update
        return next_w
