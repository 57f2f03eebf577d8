"""A weak Gaussian prior that keeps a fit to noisy data free of large weights that cancel.

The plain least-squares minimum of a flexible network often has such weights, and spikes between
the samples. The prior's penalty is proportional to the noise variance, as estimated by the current
loss, so it vanishes on noise-free data. It is also 0 while the residuals show unfitted structure.

Once the penalized fit has converged, the prior is released: training continues without the penalty
for as long as the weights stay plausible. So a minimum that the data determine well is reached
exactly, and weights may grow large if that reduces the loss enough.
"""

import math

import numpy as np

from minibp.data import Array
from minibp.layers import Dense, Sum, chain
from minibp.losses.base import is_residual_loss
from minibp.objective import Objective, Point
from minibp.optimizers.least_squares.initialization import compute_central_ranges
from minibp.optimizers.least_squares.likelihood import count_observations
from minibp.optimizers.least_squares.penalty import Penalty
from minibp.optimizers.least_squares.residual_structure import StructureDetector

# The prior standard deviation of a weight, for one input in [-1, 1] and an output of unit variance.
_PRIOR_STD = 2.0
# The noise estimate is at most this fraction of a constant prediction's loss. A higher loss may be
# structure that is not yet fitted, and a prior in proportion to it would prevent that fit.
_MAX_NOISE_FRACTION = 0.01
# The noise estimate extrapolates the loss at its current rate of decrease, by this many epochs per
# observation per weight: with few observations, the loss also decreases by fitting noise.
_EXTRAPOLATION_FACTOR = 4
# There is no penalty while the extrapolated loss is below this fraction of the current one.
_MIN_REMAINING_FRACTION = 0.2
_MAX_LOG_POSTERIOR_DROP = 2.0  # Weights within this of the most probable ones are as plausible.


class WeightPrior:
    """A prior on the weight matrices of the Dense layers. Biases are free.

    Its mean is 0 for random initial weights, and otherwise the weights at `point`, so that
    fine-tuning preserves what the new data does not determine.
    """

    def __init__(self, objective: Objective, point: Point, is_random: bool) -> None:
        self._detector = StructureDetector(objective)
        self._observation_count = _count_distinct_observations(objective)
        self._mean: Array = np.zeros(point.w.size) if is_random else point.w.astype(np.float64)
        self._precision: Array = np.zeros(point.w.size)
        self._no_penalty = Penalty.zeros(point.w.size)
        self._min_loss = 0.0  # The loss of an exact fit.
        self._max_noise_loss = 0.0
        self._best_loss = math.inf
        self._max_log_posterior: float | None = None  # None until the prior is released.
        if not _needs_prior(objective, point):
            return

        loss, targets = objective.loss_function, objective.targets
        if loss.takes_logits:
            output_variance = np.ones(targets.shape[1])
            constant_loss = objective.compute_constant_loss(0)
        else:
            output_variance = targets.var(axis=0, dtype=np.float64)
            constant_loss = objective.compute_constant_loss(targets.mean(axis=0))
            if not loss.squared:
                self._min_loss = point.batch.value(np.nan_to_num(point.batch.target))
        self._max_noise_loss = _MAX_NOISE_FRACTION * (constant_loss - self._min_loss)
        precision_chain = point.net.bind_weights(self._precision, len(point.net.fixed_chain))
        # The square root makes a pre-activation's prior variance independent of the input count.
        input_ranges = compute_central_ranges(objective.inputs)
        input_scale = input_ranges / 2 * math.sqrt(input_ranges.size)
        _fill_precision(precision_chain, input_scale, output_variance)
        # A given weight may also change by its own magnitude.
        self._precision /= 1 + self._precision * self._mean**2

    def build_penalty(self, point: Point) -> Penalty:
        """Return the negative log prior in the units of the loss. Call it once per epoch."""
        loss = max(point.loss - self._min_loss, 0.0)
        # A rate relative to the previous epoch would make the penalty and the loss oscillate.
        decrease_rate = loss / self._best_loss if loss < self._best_loss else 1.0
        self._best_loss = min(loss, self._best_loss)
        epoch_count = _EXTRAPOLATION_FACTOR * self._observation_count / point.w.size
        remaining_fraction = decrease_rate**epoch_count
        noise_loss = min(loss * remaining_fraction, self._max_noise_loss)
        is_active = noise_loss > 0 and self._max_log_posterior is None
        if (
            not is_active
            or remaining_fraction < _MIN_REMAINING_FRACTION
            or self._detector.has_structure(point)
        ):
            return self._no_penalty
        return Penalty(2 * noise_loss / self._observation_count * self._precision, self._mean)

    def release(self, point: Point) -> bool:
        """End the penalty at `point`. Return False if there was none."""
        if self._max_log_posterior is not None or not self._max_noise_loss > 0:
            return False
        self._max_log_posterior = self._compute_log_posterior(point)
        return True

    def is_plausible(self, current: Point, trial: Point) -> bool:
        """Return False if `trial` is clearly less probable than any point since the release."""
        if self._max_log_posterior is None:
            return True
        # Only a callback's edit can have left `current` further below the best point than this.
        current_log_posterior = self._compute_log_posterior(current)
        self._max_log_posterior = min(
            max(self._max_log_posterior, current_log_posterior),
            current_log_posterior + _MAX_LOG_POSTERIOR_DROP,
        )
        drop = self._max_log_posterior - self._compute_log_posterior(trial)
        return drop <= _MAX_LOG_POSTERIOR_DROP or self._detector.has_structure(current)

    def _compute_log_posterior(self, point: Point) -> float:
        """Use an unknown noise variance, and Cauchy tails that the data can overrule."""
        loss = max(point.loss - self._min_loss, 1e-300)
        log_prior = -np.log1p(self._precision * (point.w - self._mean) ** 2).sum()
        return float(log_prior) - self._observation_count / 2 * math.log(loss)


def _count_distinct_observations(objective: Objective) -> float:
    """Count each distinct row once: copies and sample weights say nothing about the noise."""
    batch = objective.batch
    projections = sum(
        np.einsum("ij,j", matrix, np.cos(np.arange(matrix.shape[1])))
        for matrix in (objective.inputs, objective.targets)
    )
    distinct_count = 1 + np.count_nonzero(np.diff(np.sort(projections)))
    return count_observations(batch) / batch.mean_duplicate_count * distinct_count / len(batch.x)


def _needs_prior(objective: Objective, point: Point) -> bool:
    trainable_layers = [layer for layer, params in point.chain if params]
    is_linear = len(trainable_layers) == 1 and isinstance(trainable_layers[0], Dense)
    if is_linear or point.weight_decay:  # Weight decay is the user's own prior.
        return False
    # The value of any other loss is no measure of the noise.
    loss = objective.loss_function
    return loss.takes_logits or is_residual_loss(loss, objective.targets)


def _fill_precision(
    layers: chain.Chain, input_scale: Array | float, output_variance: Array | float
) -> None:
    """Write each weight's prior precision into the arrays of `layers`.

    `input_scale` describes the input of the first layer, and `output_variance` the output of the
    last. All activations in between are taken to be of unit scale.
    """
    for index, (layer, precision) in enumerate(layers):
        if not isinstance(layer, Dense | Sum):
            continue
        scale = input_scale if index == 0 else 1.0
        variance: Array | float = 1.0
        tail = layers[index + 1 :]
        if np.ndim(output_variance) and all(later.only_rescales for later, _ in tail):
            factors = chain.compute_scale_factors(tail, np.size(output_variance))
            is_varying = (factors != 0) & (output_variance != 0)
            variance = np.where(is_varying, output_variance, np.inf) / np.where(
                is_varying, factors**2, 1
            )
        if isinstance(layer, Sum):
            for branch in layer.get_chains(precision):
                _fill_precision(branch, scale, variance)
        else:
            precision["W"][:] = np.reshape(scale, (-1, 1)) ** 2 / (variance * _PRIOR_STD**2)
