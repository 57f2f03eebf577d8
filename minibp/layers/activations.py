"""Activation functions: layers without weights whose output has the shape of their input."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.layers.base import Layer, Params
from minibp.layers.primitives import tanh


class Activation(Layer):
    """A layer that accepts any number of columns and returns the same number."""


@dataclass(frozen=True)
class Linear(Activation):
    """Identity activation, y = x. MATLAB calls it ``purelin``."""

    formula = "x"
    only_rescales = True

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return x

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy


@dataclass(frozen=True)
class Sigmoid(Activation):
    """Logistic activation, y = 1 / (1 + exp(-x)). MATLAB calls it ``logsig``."""

    formula = "0.5 + 0.5 * tanh(0.5 * x)"

    @override
    def forward(self, params: Params, x: Array) -> Array:
        # The tanh form cannot overflow for any x.
        return 0.5 + 0.5 * tanh(0.5 * x)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy * y * (1 - y)


@dataclass(frozen=True)
class Tanh(Activation):
    """Hyperbolic tangent, y = tanh(x). MATLAB calls it ``tansig``."""

    formula = "tanh(x)"

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return tanh(x)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy - dy * y * y  # dy (1 - y²)


@dataclass(frozen=True)
class ReLU(Activation):
    """Rectified linear unit, y = max(x, 0). MATLAB calls it ``poslin``.

    It trains best with `He` initialization.
    """

    formula = "max(x, 0)"

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return np.maximum(x, 0)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy * (x > 0)


@dataclass(frozen=True)
class Exp(Activation):
    """Exponential, y = exp(x): the output layer of a network fitted to log-transformed targets."""

    formula = "exp(x)"

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return np.exp(x)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy * y


@dataclass(frozen=True)
class Log(Activation):
    """Natural logarithm, y = log(x), which converts probabilities back to logits."""

    formula = "log(x)"

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return np.log(x)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy / x


@dataclass(frozen=True)
class Softmax(Activation):
    """Softmax, y = exp(x) / Σ exp(x), which converts each row of logits to probabilities.

    `CrossEntropy` takes logits, so append this layer after training.
    """

    gives_probabilities = True

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return softmax(x)

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        dx: Array = y * (dy - (dy * y).sum(axis=1, keepdims=True))
        return dx


def softmax(x: Array) -> Array:
    """Return exp(x) / Σ exp(x) for each row of `x`."""
    # Subtracting the row maximum prevents overflow, and cancels in the quotient.
    exponentials = np.exp(x - x.max(axis=1, keepdims=True))
    probabilities: Array = exponentials / exponentials.sum(axis=1, keepdims=True)
    return probabilities
