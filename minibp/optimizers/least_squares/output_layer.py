"""Variable projection: under squared error, the last Dense layer is a linear problem."""

import numpy as np

from minibp.data import Array
from minibp.layers import Dense, chain
from minibp.losses import Loss
from minibp.network import Network
from minibp.objective import Point
from minibp.optimizers.least_squares.penalty import Penalty


class OutputLayer:
    """The last Dense layer of a network, in whose weights the loss is exactly quadratic.

    `index` is its position among the trainable layers, and `offset` that of its first weight in
    the flat vector.
    """

    def __init__(self, net: Network, loss: Loss, index: int, layer: Dense) -> None:
        self.index = index
        self._n_in = layer.n_in
        # W and b end the flat vector, and form one matrix with b as its last row.
        self._shape = (layer.n_in + layer.bias, layer.n_out)
        self.offset = net.weights.size - self._shape[0] * self._shape[1]
        tail = net.trainable_chain[index + 1 :]
        self._output_scale = chain.compute_scale_factors(tail, layer.n_out)
        ones = np.ones((1, layer.n_out))
        self._sample_curvature = loss.curvature(ones, ones)[0] * self._output_scale**2

    @classmethod
    def from_network(cls, net: Network, loss: Loss) -> OutputLayer | None:
        """Return the layer if `loss` is squared error and only rescaling follows; else None."""
        for index, (layer, params) in reversed(list(enumerate(net.trainable_chain))):
            if loss.squared and type(layer) is Dense:
                return cls(net, loss, index, layer)
            if params or not layer.only_rescales:
                break
        return None

    def solve(
        self, point: Point, penalty: Penalty, damping: Array, relative_damping: float
    ) -> Point:
        """Take a Newton step on this layer alone.

        `damping` has one entry per weight of the network. `relative_damping` adds that fraction of
        each diagonal entry.
        """
        gram_matrix, gradient = self._accumulate_normal_equations(point)
        w = point.w.copy()
        weights = w[self.offset :].reshape(self._shape)
        coefficients = penalty.coefficients[self.offset :].reshape(self._shape)
        centre = penalty.centre[self.offset :].reshape(self._shape)
        damping = damping[self.offset :].reshape(self._shape)
        decay = coefficients + point.weight_decay
        negative_gradient = gradient * -self._output_scale - decay * weights + coefficients * centre

        divisor = len(point.batch.x) if point.batch.is_mean else 1
        hessians = self._sample_curvature[:, None, None] / divisor * gram_matrix  # One per output.
        diagonals = hessians.reshape(len(hessians), -1)[:, :: self._shape[0] + 1]
        diagonals += relative_damping * diagonals + (decay + damping).T
        weights += np.linalg.solve(hessians, negative_gradient.T[:, :, None])[:, :, 0].T
        return point.with_weights(w, self.index)

    def _accumulate_normal_equations(self, point: Point) -> tuple[Array | float, Array | float]:
        """Return FᵀF and Fᵀ dL/dy, where F is the layer's input and a column of ones for a bias."""
        gram_matrix: Array | float = 0.0
        gradient: Array | float = 0.0
        for chunk, tape in point.iterate_tapes():
            features = np.empty((self._shape[0], len(chunk.x)))
            features[-1] = 1
            features[: self._n_in] = tape[self.index].T
            weighted_features = features if chunk.weight is None else features * chunk.weight
            gram_matrix = gram_matrix + weighted_features.dot(features.T)
            gradient = gradient + features.dot(chunk.backward(tape[-1]))
        return gram_matrix, gradient
