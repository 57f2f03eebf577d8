"""A data-dependent initialization of the first layer (after Nguyen and Widrow, 1990).

Small random weights make all hidden units nearly linear, and many steps would be spent on moving
their transitions into the data.
"""

import math

import numpy as np

from minibp.data import Array, subsample_strided
from minibp.layers import Dense, Params
from minibp.objective import Point
from minibp.optimizers.least_squares.output_layer import OutputLayer
from minibp.optimizers.least_squares.penalty import Penalty

# The standard deviation of a unit's pre-activation on uniform inputs. Steeper units reach a loose
# tolerance sooner, but some then have their transition between samples, where no residual shows it.
_PREACTIVATION_STD = 0.8
_NORM_EXPONENT = 0.3  # Units keep this power of their relative norms, so that seeds still differ.
_MAX_TRANSITION_OFFSET = 1.8  # In standard deviations. The range of one uniform input ends at √3.
_MAX_RANGE_RATIO = 3.0  # The full range over the 5% to 95% range; normal data stays below it.
_MAX_QUANTILE_ROWS = 1000
_OUTPUT_RIDGE = 4e-4  # Keeps the output weights small: large ones that cancel are ill-conditioned.


def initialize_first_layer(point: Point, output_layer: OutputLayer, inputs: Array) -> Point | None:
    """Distribute the first layer's units over `inputs`, and solve the output layer.

    Return None if that does not lower the objective, or where it tends to lead to poor minima:
    with fewer units than the inputs' bounding box has corners, or with long-tailed inputs.
    """
    # With fewer targets than weights, the initial weights select among many exact fits.
    if point.batch.output_targets.size <= point.w.size:
        return None
    net = point.net
    first_layer, _ = net.trainable_chain[0]
    if not (output_layer.index and type(first_layer) is Dense and first_layer.bias):
        return None
    if first_layer.n_in > math.log2(first_layer.n_out):
        return None
    low = inputs.min(axis=0).astype(np.float64)
    high = inputs.max(axis=0).astype(np.float64)
    if not (high - low <= _MAX_RANGE_RATIO * compute_central_ranges(inputs)).all():
        return None

    w = point.w.copy()
    w[output_layer.offset :] = 0
    _, first_params = net.bind_weights(w, len(net.fixed_chain))[0]
    _distribute_units(first_params, low, high)
    damping = np.full(w.size, 1e-300)  # Keeps a dead unit from making the system singular.
    trial = output_layer.solve(point.with_weights(w), Penalty.zeros(w.size), damping, _OUTPUT_RIDGE)
    return trial if trial.value < point.value else None


def _distribute_units(params: Params, low: Array, high: Array) -> None:
    """Rewrite `params` so that the units' transitions are evenly spaced between `low` and `high`.

    Each unit keeps its direction, and the rank of its bias.
    """
    W, b = params["W"], params["b"]
    mean = (low + high) @ W / 2
    std = np.sqrt((high - low) ** 2 @ W**2 / 12)
    new_std = _PREACTIVATION_STD * (std * len(b) / std.sum()) ** _NORM_EXPONENT
    bias_ranks = b.argsort().argsort()
    offsets = _MAX_TRANSITION_OFFSET * ((2 * bias_ranks + 1) / len(b) - 1)
    # Without the sign, units of opposite direction could share a transition and stay redundant.
    b[:] = new_std * (offsets * np.copysign(1, W[0]) - mean / std)
    W *= new_std / std


def has_random_weights(point: Point) -> bool:
    """Return whether `point` has the weights that the network's seed drew for every layer.

    Weights that were trained, assigned or given to an initializer fail this test.
    """
    layers = [layer for layer, _ in point.net.trainable_chain]
    rng = np.random.default_rng(point.net.seed)
    first_draws = [layer.init_params(rng) for layer in layers]
    if not all(map(_is_equal, first_draws, (params for _, params in point.chain))):
        return False
    # Given weights are the same in a second draw.
    return not any(
        params and _is_equal(layer.init_params(rng), params)
        for layer, (_, params) in zip(layers, point.chain)
    )


def _is_equal(drawn: Params, params: Params) -> bool:
    return all(
        (np.asarray(drawn[name], array.dtype) == array).all() for name, array in params.items()
    )


def compute_central_ranges(inputs: Array) -> Array:
    """Return the distance from the 5% to the 95% quantile of each column."""
    ordered = np.sort(subsample_strided(inputs, _MAX_QUANTILE_ROWS), axis=0)
    tail_count = len(ordered) // 20
    ranges: Array = ordered[-1 - tail_count] - ordered[tail_count]
    return ranges
