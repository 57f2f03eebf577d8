"""Gaussian units: the hidden layer of a radial basis function (RBF) network."""

import math
from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_count
from minibp.layers.base import Layer, Params
from minibp.layers.primitives import compute_squared_distances, matmul, sum_columns


@dataclass(frozen=True)
class Radial(Layer):
    """Gaussian radial basis function layer, y = exp(-‖x - c‖² / 2σ²).

    Each unit has a trainable centre c and width σ. ``params["centres"]`` has shape (n_in, n_out).
    ``params["log_widths"]``, of shape (n_out,), holds log σ so that no width can become negative.
    The units are initially distributed over [-1, 1], and wide enough to overlap. MATLAB's
    ``radbas`` is similar.

    Parameters
    ----------
    n_in : int
        The number of inputs.
    n_out : int
        The number of Gaussian units.
    """

    n_in: int
    n_out: int

    def __post_init__(self) -> None:
        check_count("n_in", self.n_in)
        check_count("n_out", self.n_out)

    @override
    def forward(self, params: Params, x: Array) -> Array:
        exponent = compute_squared_distances(x, params["centres"])
        exponent *= -compute_precision(params) / 2
        return np.exp(exponent, out=exponent)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        # dL/dx = Σ scaled_dy (c - x) over the units, where scaled_dy = dy y / σ².
        centres = params["centres"]
        scaled_dy = dy * y * compute_precision(params)
        dx: Array = matmul(scaled_dy, centres.T) - x * scaled_dy.sum(axis=1, keepdims=True)
        return dx

    @override
    def gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        # dL/dc = Σ scaled_dy (x - c) and dL/d(log σ) = Σ scaled_dy ‖x - c‖², over the samples.
        centres = params["centres"]
        scaled_dy = dy * y * compute_precision(params)
        return {
            "centres": x.T.dot(scaled_dy) - centres * sum_columns(scaled_dy),
            "log_widths": sum_columns(scaled_dy * compute_squared_distances(x, centres)),
        }

    @override
    def sample_gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        centres = params["centres"]
        scaled_dy = dy * y * compute_precision(params)
        return {
            "centres": scaled_dy[:, None] * (x[:, :, None] - centres),
            "log_widths": scaled_dy * compute_squared_distances(x, centres),
        }

    @override
    def init_params(self, rng: np.random.Generator) -> Params:
        # Latin hypercube sampling: along each input, every unit is in a different stratum.
        strata = rng.permuted(np.tile(np.arange(self.n_out), (self.n_in, 1)), axis=1)
        centres = 2 * (strata + rng.random(strata.shape)) / self.n_out - 1
        # The width is proportional to the typical spacing of the centres.
        width = (3 + math.sqrt(self.n_in)) / 2 * self.n_out ** (-1 / self.n_in)
        return {"centres": centres, "log_widths": np.full(self.n_out, math.log(width))}


def compute_precision(params: Params) -> Array:
    """Return the precision 1 / σ² of each unit."""
    return np.exp(-2 * params["log_widths"])
