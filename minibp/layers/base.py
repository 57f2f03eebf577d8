"""The base class of all layers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from minibp.data import Array
from minibp.fast_paths import reset_inherited_fast_paths

type Params = Mapping[str, Array]
"""One layer's weight arrays, by name."""


class Layer(ABC):
    """Base class of layers: a stateless operation that stores neither weights nor activations.

    A subclass implements `forward` and `backward`; one with weights also implements `init_params`
    and `gradients`. No method may modify its arguments. A layer may declare its numbers of input
    and output columns as the attributes `n_in` and `n_out`.

    Attributes
    ----------
    formula : str or None, default=None
        The forward pass as an elementwise expression, such as ``"tanh(x)"``. A layer that
        transforms each column independently sets it so that `export` can generate its code.
    only_rescales : bool, default=False
        True if the layer only multiplies and shifts each column by constants.
    gives_probabilities : bool, default=False
        True if the output is class probabilities, which must not be passed to `CrossEntropy`.
    fills_gaps : bool, default=False
        True if the layer imputes missing values, so that a network that starts with it accepts NaN.

    Notes
    -----
    In a subclass that overrides `forward`, the inherited `formula`, `only_rescales` and
    `sample_gradients` revert to the defaults, because they describe the parent's forward pass.
    Overriding `gradients` also resets `sample_gradients`.
    """

    formula: ClassVar[str | None] = None
    only_rescales: ClassVar[bool] = False
    gives_probabilities: ClassVar[bool] = False
    fills_gaps: ClassVar[bool] = False

    def init_params(self, rng: np.random.Generator) -> Params:
        """Create the initial weights.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of all random draws.

        Returns
        -------
        dict of str to ndarray
            The weight arrays by name; empty for a layer without weights.
        """
        return {}

    @abstractmethod
    def forward(self, params: Params, x: Array) -> Array:
        """Compute the output y.

        Parameters
        ----------
        params : mapping of str to ndarray
            The layer's weights, named as in `init_params`.
        x : ndarray of shape (n_samples, n_in)
            The input.

        Returns
        -------
        ndarray of shape (n_samples, n_out)
            The output y.
        """

    @abstractmethod
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        """Compute dL/dx, the gradient of the loss with respect to the input.

        Parameters
        ----------
        params : mapping of str to ndarray
            The layer's weights.
        x : ndarray of shape (n_samples, n_in)
            The input of `forward`.
        y : ndarray of shape (n_samples, n_out)
            The output of `forward`.
        dy : ndarray of shape (n_samples, n_out)
            The upstream gradient dL/dy.

        Returns
        -------
        ndarray of shape (n_samples, n_in)
            The gradient dL/dx.
        """

    def gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        """Compute dL/dparams, summed over the samples.

        Parameters
        ----------
        params : mapping of str to ndarray
            The layer's weights.
        x : ndarray of shape (n_samples, n_in)
            The input of `forward`.
        y : ndarray of shape (n_samples, n_out)
            The output of `forward`.
        dy : ndarray of shape (n_samples, n_out)
            The upstream gradient dL/dy.

        Returns
        -------
        dict of str to ndarray
            The gradients, with the names and shapes of `params`.
        """
        if params:
            raise TypeError(
                f"{type(self).__name__} has weights, so it needs a gradients(params, x, y, dy) "
                "method."
            )
        return {}

    def sample_gradients(self, params: Params, x: Array, y: Array, dy: Array) -> Params:
        """Compute dL/dparams for each sample separately.

        The default calls `gradients` once per sample. Override it only for speed.

        Parameters
        ----------
        params : mapping of str to ndarray
            The layer's weights.
        x : ndarray of shape (n_samples, n_in)
            The input of `forward`.
        y : ndarray of shape (n_samples, n_out)
            The output of `forward`.
        dy : ndarray of shape (n_samples, n_out)
            The upstream gradient dL/dy.

        Returns
        -------
        dict of str to ndarray
            For each name in `params`, an array of shape ``(n_samples, *params[name].shape)``.
        """
        per_sample = [
            self.gradients(params, x_row, y_row, dy_row)
            for x_row, y_row, dy_row in zip(x[:, None], y[:, None], dy[:, None])
        ]
        return {name: np.array([gradients[name] for gradients in per_sample]) for name in params}

    def make_training_layer(self, rng: np.random.Generator, input_shape: tuple[int, int]) -> Layer:
        """Return the layer to use for one training pass.

        The default returns this layer. A stochastic layer, such as `Dropout`, returns a layer in
        which the random draws are fixed, so that `forward` and `backward` agree. That layer
        receives the same `params`. Outside training, this layer's own `forward` is used.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of all random draws, which makes a run reproducible and resumable.
        input_shape : tuple of int
            The shape (n_samples, n_in) of the input in this pass.

        Returns
        -------
        Layer
            A deterministic layer for that input.
        """
        return self

    @property
    def has_training_layer(self) -> bool:
        """False if `make_training_layer` is known to return this layer."""
        return type(self).make_training_layer is not Layer.make_training_layer

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        reset_inherited_fast_paths(
            cls,
            Layer,
            formula=["forward"],
            only_rescales=["forward"],
            sample_gradients=["forward", "gradients"],
        )
