"""Sobolev training: fitting known derivatives (slopes) by central differences.

Each sample passes through the network as 1 + 2 * n_in rows: itself, a small step up along each
input, and a small step down. An extra last layer converts their outputs into the value and the
slopes, so no layer needs a second derivative.
"""

from copy import replace
from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array, Data, as_matrix, as_sample_weight, get_column_names, select_columns
from minibp.data.adapters import get_adapter
from minibp.data.column_names import find_name_indices
from minibp.data.conversion import as_numpy
from minibp.layers import Layer, Params
from minibp.losses import Loss
from minibp.losses.base import is_residual_loss
from minibp.network import Network

# Steps are fractions of an input's range. At the maximum, rounding and truncation errors are each
# about 1e-10. The minimum is for an input that spans many decades on one side of zero.
_MAX_RELATIVE_STEP = 1e-5
_MIN_RELATIVE_STEP = 1e-8
_KINK_TOLERANCE = 1e-3  # Within one step, a smooth slope changes by less than this fraction.
_RANGE_FRACTION = 0.5  # A slope counts as the change in the output over this much of the range.


@dataclass(frozen=True, eq=False)
class CentralDifferences(Layer):
    """Converts each sample's 1 + 2 * n_in rows into one: its outputs, then the scaled slopes."""

    factors: Array  # (n_in, 1): converts each difference into a scaled slope.
    n_out: int
    max_differences: Array  # (n_in, n_out): the size of a difference at the steepest target slope.

    @override
    def forward(self, params: Params, x: Array) -> Array:
        n_in = len(self.factors)
        x = x.reshape(-1, 1 + 2 * n_in, self.n_out)
        slopes = (x[:, 1 : 1 + n_in] - x[:, 1 + n_in :]) * self.factors
        return np.concatenate([x[:, :1], slopes], axis=1).reshape(len(x), -1)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        n_in = len(self.factors)
        dy = dy.reshape(len(y), -1, self.n_out)
        centre, above, below = np.split(x.reshape(len(y), -1, self.n_out), [1, 1 + n_in], axis=1)
        # Across a kink, such as ReLU's, the slope is discontinuous and has no derivative.
        first_difference = abs(above - below)
        second_difference = abs(above + below - 2 * centre)
        # At a smooth peak the first difference is 0, so the scale also includes other differences.
        scale = first_difference + first_difference.mean(axis=1, keepdims=True)
        scale = scale + self.max_differences
        is_smooth = second_difference <= _KINK_TOLERANCE * scale + 1e-14 * abs(centre)
        d_above = dy[:, 1:] * self.factors * is_smooth
        return np.concatenate([dy[:, :1], d_above, -d_above], axis=1).reshape(x.shape)

    def sum_column_pairs(self, Jt: Array) -> Array:
        """Add the two columns of the transposed Jacobian `Jt` that form each slope, in place."""
        n_in = len(self.factors)
        by_sample = Jt.reshape(len(Jt), -1, 1 + 2 * n_in)
        by_sample[:, :, 1 : 1 + n_in] += by_sample[:, :, 1 + n_in :]
        return by_sample[:, :, : 1 + n_in].reshape(len(Jt), -1)


@dataclass(frozen=True)
class SobolevLoss(Loss):
    """The `loss` of the values plus that of the slopes along each input. NaN targets cost 0."""

    loss: Loss
    n_out: int
    factor: int  # Converts a mean over a sample's value and slopes into their sum.

    @override
    def value(self, y: Array, target: Array) -> float:
        return self.factor * self.loss.value(*self._unstack(y, target))

    @override
    def backward(self, y: Array, target: Array) -> Array:
        dy = self.loss.backward(*self._unstack(y, target)).reshape(y.shape)
        return np.where(np.isnan(target), 0, self.factor * dy)

    @override
    def curvature(self, y: Array, target: Array) -> Array:
        C = self.loss.curvature(*self._unstack(y, target))
        is_known = ~np.isnan(target).reshape(-1, self.n_out)
        if C.ndim == 3:
            is_known = is_known[:, :, None] * is_known[:, None]
        C = self.factor * C * is_known
        return C.reshape(*y.shape, *C.shape[2:])

    @override
    def row_values(self, y: Array, target: Array) -> Array:
        values: Array = self.loss.row_values(*self._unstack(y, target)).reshape(len(y), -1).sum(1)
        return values

    @override
    def is_mean(self, target: Array) -> bool:
        return self.factor > 1

    @override
    def with_target_scale(self, scale: Array) -> Loss:
        return replace(self, loss=self.loss.with_target_scale(scale))

    def _unstack(self, y: Array, target: Array) -> tuple[Array, Array]:
        """Give the value and each slope a row of its own, with no error where it is unknown."""
        target = np.where(np.isnan(target), y, target)
        return y.reshape(-1, self.n_out), target.reshape(-1, self.n_out)


def compute_input_ranges(net: Network, x: Data, sample_weight: Data | None) -> Array:
    """Return the range of each input over the samples of positive weight."""
    inputs = net.check_inputs(x).astype(np.float64)
    weight = as_sample_weight(sample_weight, len(inputs))
    ranges: Array = np.ptp(inputs if weight is None else inputs[weight > 0], axis=0)
    return ranges


def build_sobolev_problem(
    net: Network, loss: Loss, x: Data, target: Array, slopes: Data, ranges: Array
) -> tuple[SobolevLoss, Array, Array, CentralDifferences]:
    """Return the loss, the perturbed inputs, the targets with their slopes, and the last layer."""
    if not is_residual_loss(loss, target):
        raise ValueError(
            f"{type(loss).__name__} cannot be used with slopes: they need a loss that depends only "
            "on the residual y - target, such as MSE()."
        )
    is_mean = loss.is_mean(target[:1])
    inputs = net.check_inputs(x).astype(np.float64)
    sample_count, n_in = inputs.shape
    n_out = target.shape[1]
    ranges = _check_ranges(ranges, n_in)

    scaled_slopes = _check_slopes(slopes, x, net, (sample_count, n_out, n_in))
    scaled_slopes = scaled_slopes * (_RANGE_FRACTION * ranges)
    scaled_slopes[:, :, ranges == 0] = np.nan
    target = np.column_stack([target, scaled_slopes.transpose(0, 2, 1).reshape(sample_count, -1)])

    steps = _choose_steps(inputs, ranges)
    offsets = np.concatenate([np.zeros((1, n_in)), np.diag(steps), -np.diag(steps)])
    perturbed: Array = (inputs[:, None] + offsets).reshape(-1, n_in)
    # float32 has too few digits for a difference, so these passes are always in float64.
    perturbed = net.apply_fixed_layers(perturbed, np.float64)
    perturbed = perturbed.reshape(sample_count, len(offsets), -1)

    factors = (_RANGE_FRACTION * ranges / (2 * steps))[:, None]
    max_slopes = np.nan_to_num(abs(scaled_slopes)).max(axis=(0, 2))
    max_differences = max_slopes / np.where(factors > 0, factors, np.inf)
    sobolev_loss = SobolevLoss(loss, n_out, 1 + n_in if is_mean else 1)
    return sobolev_loss, perturbed, target, CentralDifferences(factors, n_out, max_differences)


def _choose_steps(inputs: Array, ranges: Array) -> Array:
    """Return the finite-difference step of each input."""
    distance_to_zero = np.maximum(inputs.min(axis=0), -inputs.max(axis=0))
    steps = np.where(distance_to_zero > 0, 1e-4 * distance_to_zero, np.inf)
    steps = steps.clip(_MIN_RELATIVE_STEP * ranges, _MAX_RELATIVE_STEP * ranges)
    # A multiple of the column's unit in the last place is added exactly, even to 1e9 ± 1.
    ulp = np.spacing(2 * abs(inputs).max(axis=0) + ranges + (ranges == 0))
    exact_steps: Array = np.maximum(np.round(steps / ulp), 1) * ulp
    return exact_steps


def _check_ranges(ranges: Data, n_in: int) -> Array:
    ranges = as_matrix(ranges, "ranges").ravel()
    if len(ranges) != n_in or ranges.min() < 0:
        raise ValueError(f"ranges needs {n_in} non-negative numbers, one per input; got {ranges}.")
    if not ranges.any():
        raise ValueError("slopes are scaled by the range of their input, but no input of x varies.")
    return ranges


def _check_slopes(slopes: Data, x: Data, net: Network, shape: tuple[int, int, int]) -> Array:
    """Return `slopes` as floats of `shape`, in the order of the network's inputs."""
    slopes = _align_slope_columns(slopes, x, net)
    try:
        slopes = as_numpy(slopes, "slopes") if get_adapter(slopes) else slopes
        array: Array = np.ma.filled(np.ma.asarray(slopes).astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"slopes must be an array of numbers, NaN if unknown: {error}") from None
    sample_count, n_out, n_in = shape
    squeezed_shape = (sample_count, *(size for size in (n_out, n_in) if size > 1))
    is_single_column = n_out == n_in == 1 and array.shape == (sample_count, 1)
    if array.shape not in (shape, squeezed_shape) and not is_single_column:
        raise ValueError(
            f"slopes has shape {array.shape}, but must be {shape}: (n_samples, n_outputs, "
            "n_inputs), like net.input_jacobian(x). With one output, (n_samples, n_inputs) works."
        )
    array = array.reshape(shape)
    if np.isinf(array).any():
        row = np.argwhere(np.isinf(array))[0, 0]
        raise ValueError(f"slopes is infinite at row {row}: use NaN for an unknown slope.")
    return array


def _align_slope_columns(slopes: Data, x: Data, net: Network) -> Data:
    """Order named `slopes` like the network's inputs; reject unnamed ones if `x` is reordered."""
    x_names = get_column_names(x)
    input_names = net.input_names or x_names
    if input_names and all(find_name_indices(input_names, get_column_names(slopes) or ())):
        aligned: Data = select_columns(slopes, input_names, "slopes")
        return aligned
    if input_names and x_names:
        positions = [index for match in find_name_indices(input_names, x_names) for index in match]
        if positions != sorted(positions):
            raise ValueError(
                f"x has its columns in another order than the network's {list(input_names)}, so "
                "the order of slopes is ambiguous. Reorder both, or pass slopes as a DataFrame "
                "with those column names."
            )
    return slopes
