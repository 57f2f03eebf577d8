"""Training on scaled targets, so that a network that ends in `Rescale` is independent of units."""

import math
from copy import replace

import numpy as np

from minibp.data import Array, make_read_only
from minibp.layers import Rescale, chain
from minibp.losses.base import Loss, is_residual_loss
from minibp.network import Network
from minibp.objective import Objective, Point
from minibp.objective.batch import Batch


class ScaledObjective:
    """The objective that the optimizer minimizes, and conversions back to the user's units.

    If the network ends in layers that only rescale, and the loss depends only on the residuals and
    can be rescaled, `scaled` omits those layers, and its targets are mapped back through them.
    Otherwise `scaled` is `original`. The methods take points of `scaled`, or of its mini-batches.
    """

    def __init__(self, original: Objective) -> None:
        self.original = self.scaled = original
        net, batch = original.net, original.batch
        tail_length = _count_rescaling_layers(net)
        if not tail_length or not is_residual_loss(original.loss_function, original.targets):
            return
        tail = net.chain[-tail_length:]
        gain = chain.compute_scale_factors(tail, batch.n_out)
        self._offset = chain.forward(tail, np.zeros((1, batch.n_out)))[-1][0]
        if (gain == 1).all() and not self._offset.any():
            return
        self._scale = np.where(gain == 0, 1, abs(gain))  # The gain of a constant target is 0.
        if not _can_rescale(original.loss_function, self._scale):
            return
        # With slopes, the targets have one block of columns for the outputs and one per input.
        self._column_scale = np.tile(self._scale, batch.target.shape[1] // batch.n_out)
        self._has_common_factor = batch.loss.squared and np.ptp(self._scale) == 0

        scaled_net = net[:-tail_length]
        if (gain <= 0).any():
            scaled_net = Network(scaled_net, Rescale(0, np.sign(gain), 0), seed=net.seed)
        scaled_loss = original.loss_function.with_target_scale(self._scale)
        self.scaled = original.with_problem(scaled_net, self._scale_batch(batch), scaled_loss)

    def compute_loss(self, point: Point) -> float:
        """Return the loss at `point` in the user's units."""
        if self.scaled is self.original:
            return point.loss
        if self._has_common_factor:
            return float(point.loss * self._scale[0] * self._scale[0])
        loss, scale = 0.0, self._column_scale
        for chunk, tape in point.iterate_tapes():
            unscaled_chunk = replace(
                chunk, loss=self.original.batch.loss, target=chunk.target * scale
            )
            loss += unscaled_chunk.value(tape[-1] * scale)
        return loss

    def compute_outputs(self, point: Point) -> Array:
        """Return the network's outputs at `point` in the user's units."""
        if self.scaled is self.original:
            return point.outputs
        outputs: Array = (point.outputs * self._scale + self._offset).astype(point.w.dtype)
        return outputs

    def compute_gradient(self, point: Point) -> Array:
        """Return the gradient that the optimizer follows, in the units of the user's loss."""
        gradient = point.compute_gradient()
        if self.scaled is not self.original and point.loss:
            gradient *= self.compute_loss(point) / point.loss
        return gradient

    def _scale_batch(self, batch: Batch) -> Batch:
        target = batch.target.astype(np.float64)
        target[:, : batch.n_out] -= self._offset
        target /= self._column_scale
        slope_layer = batch.slope_layer
        if slope_layer:
            max_differences = slope_layer.max_differences / self._scale
            slope_layer = replace(slope_layer, max_differences=max_differences)
        return replace(
            batch,
            loss=batch.loss.with_target_scale(self._scale),
            target=make_read_only(target.astype(batch.target.dtype, copy=False)),
            slope_layer=slope_layer,
            target_scale=math.hypot(*self._scale) / math.sqrt(batch.n_out),
        )


def _can_rescale(loss: Loss, scale: Array) -> bool:
    """Return whether `loss` overrides `with_target_scale`, or is a power of the residuals.

    Any other loss has a threshold in the target's units, and scaling would move its minimum.
    """
    if loss.squared or type(loss).with_target_scale is not Loss.with_target_scale:
        return True
    residuals = np.outer([1.0, -0.3], np.ones(scale.size))
    magnitudes = np.geomspace(1e-3 * scale.min(initial=1), 10 * scale.max(initial=1), 4)
    with np.errstate(all="ignore"):
        values = [loss.value(magnitude * residuals, 0 * residuals) for magnitude in magnitudes]
        return bool(np.ptp(np.diff(np.log(values))) < 1e-6)


def _count_rescaling_layers(net: Network) -> int:
    """Return the number of layers at the end of `net` that only rescale."""
    count = 0
    for layer, params in reversed(net.chain):
        if params or not layer.only_rescales:
            break
        count += 1
    return count
