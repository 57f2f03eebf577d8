"""JᵀCJ for several outputs on one hidden layer, from the Jacobian of a single output."""

from dataclasses import dataclass

import numpy as np

from minibp.data import Array, Indices
from minibp.layers import Dense, chain
from minibp.objective.point import Point


@dataclass(frozen=True, eq=False)
class SharedJacobian:
    """A reduced network whose Jacobian gives that of every output, up to constant factors.

    Attributes
    ----------
    layers : Chain
        The reduced network: its single output is the plain sum of the hidden units.
    source_index : ndarray of shape (n_weights,)
        For each weight of the full network, the matching weight of the reduced one.
    factors : ndarray of shape (n_weights, n_outputs)
        The derivative of output k with respect to weight i is ``factors[i, k]`` times that of the
        reduced output with respect to weight ``source_index[i]``.
    """

    layers: chain.Chain
    source_index: Indices
    factors: Array

    @classmethod
    def from_point(cls, point: Point) -> SharedJacobian | None:
        """Reduce Dense, an activation and Dense under squared error; otherwise return None."""
        batch, n_out = point.batch, point.batch.n_out
        if n_out == 1 or len(point.chain) < 3 or not batch.loss.squared or batch.slope_layer:
            return None
        (first, _), (activation, activation_params), (last, last_params), *tail = point.chain
        is_elementwise = activation.formula and not activation_params
        is_tail_rescaling = all(layer.only_rescales and not params for layer, params in tail)
        if not (is_elementwise and is_tail_rescaling and type(first) is type(last) is Dense):
            return None

        # With the bias as one more row, each layer's weights form a matrix with this many rows.
        first_row_count = first.n_in + first.bias
        last_row_count = last.n_in + last.bias
        factors = np.vstack([last_params["W"]] * first_row_count + [np.eye(n_out)] * last_row_count)
        factors = factors * chain.compute_scale_factors(tail, n_out)
        first_indices = np.arange(first_row_count * first.n_out)
        last_indices = len(first_indices) + np.arange(last_row_count)
        source_index = np.append(first_indices, last_indices.repeat(n_out))
        unit_params = {name: np.ones_like(array[..., :1]) for name, array in last_params.items()}
        return cls([*point.chain[:2], (last, unit_params)], source_index, factors)

    def expand_matrix(self, reduced_matrix: Array) -> Array:
        """Return the full network's JᵀCJ from that of the reduced network."""
        matrix: Array = reduced_matrix.take(self.source_index, 0).take(self.source_index, 1)
        matrix *= self.factors.dot(self.factors.T)
        return matrix
