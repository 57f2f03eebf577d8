"""Dropout (Srivastava et al., 2014)."""

from dataclasses import dataclass

import numpy as np
from typing_extensions import override

from minibp.data import Array, Mask, check_number
from minibp.layers.activations import Activation
from minibp.layers.base import Layer, Params


@dataclass(frozen=True)
class Dropout(Activation):
    """Sets a random fraction of its inputs to 0 in each training step, against overfitting.

    The other inputs are divided by 1 - `rate`, so outside training the layer is the identity.
    Train it with a first-order optimizer such as `Adam`.

    Parameters
    ----------
    rate : float
        The probability that an input is set to 0, in [0, 1).
    """

    rate: float

    formula = "x"

    def __post_init__(self) -> None:
        rate = check_number("The dropout rate", self.rate, allow_zero=True, upper_bound=1)
        object.__setattr__(self, "rate", rate)

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return x

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy

    @override
    def make_training_layer(self, rng: np.random.Generator, input_shape: tuple[int, int]) -> Layer:
        if self.rate == 0:
            return self
        return DropoutMask(rng.random(input_shape) >= self.rate, 1 / (1 - self.rate))


@dataclass(frozen=True, eq=False, repr=False)
class DropoutMask(Activation):
    """`Dropout` in one training pass: y = x · is_kept · gain."""

    is_kept: Mask
    gain: float

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return x * self.is_kept * self.gain

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return dy * self.is_kept * self.gain
