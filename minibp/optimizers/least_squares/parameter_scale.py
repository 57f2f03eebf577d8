"""Diagonal scaling of the damping, for data that is far from unit scale."""

import numpy as np

from minibp.data import Array, subsample_strided
from minibp.layers import Dense
from minibp.objective import Point
from minibp.optimizers.least_squares.output_layer import OutputLayer

_MAX_SCALE_ROWS = 1000  # Enough to estimate the scale of a column.
_UNIT_SCALE_FACTOR = 20.0  # A column whose magnitude is within this factor of 1 has unit scale.


def compute_parameter_scale(point: Point, output_layer: OutputLayer | None) -> Array:
    """Return each weight's sensitivity relative to data of unit scale (1 / SciPy's `x_scale`)."""
    layers, batch = point.net.trainable_chain, point.batch
    scale = np.ones(point.w.size)
    first_layer, _ = layers[0]
    if type(first_layer) is Dense:
        input_scale = _estimate_column_scale(batch.inputs)
        scale[: first_layer.n_in * first_layer.n_out] = input_scale.repeat(first_layer.n_out)
    if output_layer and output_layer.index == len(layers) - 1:
        output_weight_scale = scale[output_layer.offset :].reshape(-1, batch.n_out)
        output_weight_scale /= _estimate_column_scale(batch.output_targets)
    return scale


def _estimate_column_scale(matrix: Array) -> Array:
    """Return the typical magnitude of each column that is far from unit scale, and otherwise 1."""
    magnitudes = abs(subsample_strided(matrix, _MAX_SCALE_ROWS))
    scale = magnitudes.max(axis=0).astype(np.float64)
    for j in np.flatnonzero(scale > _UNIT_SCALE_FACTOR):  # The median ignores a few outliers.
        column = magnitudes[:, j]
        scale[j] = max(2 * float(np.median(column[column > 0])), 1)
    # A column far smaller than the largest may be rounding error, which must not be amplified.
    scale = np.maximum(scale, min(scale.max(), 1) or 1)
    return np.where((scale > _UNIT_SCALE_FACTOR) | (scale < 1 / _UNIT_SCALE_FACTOR), scale, 1.0)
