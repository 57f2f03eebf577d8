"""The fully connected layer."""

from dataclasses import dataclass, field

import numpy as np
from typing_extensions import Self, override

from minibp.data import Array, Data, as_array, check_count
from minibp.layers.base import Layer, Params
from minibp.layers.initializers import ConstantInitializer, Glorot, Initializer
from minibp.layers.primitives import compute_outer_products, matmul, sum_columns, sum_outer_products
from minibp.text import format_argument


@dataclass(frozen=True)
class Dense(Layer):
    """Fully connected layer, y = x W + b.

    Its weights are ``params["W"]``, of shape (n_in, n_out), and ``params["b"]``, of shape (n_out,).

    Parameters
    ----------
    n_in : int
        The number of inputs.
    n_out : int
        The number of outputs (units).
    bias : bool, default=True
        Whether to add the bias vector b.
    init : callable, default=Glorot()
        The weight initializer: `Glorot`, `He`, `NguyenWidrow`, `Uniform`, or any function
        ``init(rng, n_in, n_out)`` that returns ``(W, b)``.
    """

    n_in: int
    n_out: int
    bias: bool = True
    init: Initializer = field(default=Glorot(), repr=False, compare=False)

    def __post_init__(self) -> None:
        check_count("n_in", self.n_in)
        check_count("n_out", self.n_out)
        if not isinstance(self.bias, bool | np.bool_):
            raise TypeError(f"bias must be True or False, not {format_argument(self.bias)}.")
        if isinstance(self.init, type) or not callable(self.init):
            raise TypeError(
                f"init must be an initializer such as Glorot(), not {format_argument(self.init)}."
            )

    @override
    def forward(self, params: Params, x: Array) -> Array:
        return matmul(x, params["W"], plus=params.get("b"))  # y = x W + b

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        return matmul(dy, params["W"].T)  # dx = dy Wᵀ

    @override
    def gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        dW = sum_outer_products(x, dy)  # dW = xᵀ dy
        return {"W": dW, "b": sum_columns(dy)} if self.bias else {"W": dW}

    @override
    def sample_gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        dW = compute_outer_products(x, dy)
        return {"W": dW, "b": dy} if self.bias else {"W": dW}

    @override
    def init_params(self, rng: np.random.Generator) -> Params:
        W, b = self.init(rng, self.n_in, self.n_out)
        if np.shape(W) != (self.n_in, self.n_out) or (self.bias and np.shape(b) != (self.n_out,)):
            raise ValueError(
                f"The initializer of {self} returned shapes {np.shape(W)} and {np.shape(b)}; "
                "W must have shape (n_in, n_out) and b shape (n_out,)."
            )
        return {"W": W, "b": b} if self.bias else {"W": W}

    @classmethod
    def from_weights(cls, W: Data, b: Data | None = None) -> Self:
        """Create a layer with the given initial weights.

        Parameters
        ----------
        W : array-like of shape (n_in, n_out)
            The weight matrix. Transpose a matrix from a textbook or from MATLAB.
        b : array-like of shape (n_out,), default=None
            The bias vector. If None, the layer has no bias.

        Returns
        -------
        Dense
            A layer whose `init_params` returns `W` and `b`.
        """
        W = as_array(W, "W").astype(float)
        if W.ndim != 2:
            raise ValueError(f"W must have shape (n_in, n_out), not {W.shape}.")
        n_in, n_out = W.shape
        biases = np.zeros(n_out) if b is None else as_array(b, "b").astype(float).ravel()
        if len(biases) != n_out:
            raise ValueError(
                f"W has shape {W.shape} and b has {len(biases)} entries. W must have shape "
                "(n_in, n_out), with one bias per column: for a matrix from a textbook or from "
                "MATLAB, pass W.T."
            )
        has_bias = b is not None
        return cls(n_in, n_out, has_bias, ConstantInitializer(W, biases))
