"""Scaling as a layer, so that a network's inputs and outputs are always in the original units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from typing_extensions import Self, override

from minibp.data import Array, Data, as_array, as_matrix
from minibp.layers.base import Layer, Params


@dataclass(frozen=True, repr=False)
class Rescale(Layer):
    """Fixed affine scaling of each column, y = (x - centre) * gain + offset.

    The centre is subtracted first, so that a column such as 1e9 ± 1 loses no precision. The three
    arguments are broadcast against each other.

    Parameters
    ----------
    centre : float or array-like of shape (n_in,)
        The value subtracted from each column.
    gain : float or array-like of shape (n_in,)
        The scale factor of each column.
    offset : float or array-like of shape (n_in,)
        The value added to each column after scaling.

    Examples
    --------
    >>> Rescale.to_unit([[0, 5], [4, 7]]).forward({}, np.array([[1.0, 7.0]]))
    array([[-0.5,  1. ]])
    """

    centre: Data
    gain: Data
    offset: Data

    formula = "(x - centre) * gain + offset"
    only_rescales = True

    def __post_init__(self) -> None:
        names = ("centre", "gain", "offset")
        vectors = [as_array(getattr(self, name), name).ravel() for name in names]
        # Tuples keep the layer hashable and comparable.
        for name, vector in zip(names, np.broadcast_arrays(*vectors)):
            object.__setattr__(self, name, tuple(vector.astype(float).tolist()))

    @override
    def forward(self, params: Params, x: Array) -> Array:
        centre, gain, offset = self._constants
        y: Array = np.subtract(x, centre, order="F")
        y *= gain
        y += offset
        return y.astype(np.float32) if x.dtype == np.float32 else y

    @override
    def backward(self, params: Params, x: Array, y: Array, dy: Array) -> Array:
        _, gain, _ = self._constants
        dx: Array = dy * gain.astype(dy.dtype)
        return dx

    @classmethod
    def to_unit(cls, x: Data) -> Self:
        """Create a layer that maps each column of `x` to [-1, 1], like MATLAB's ``mapminmax``.

        Parameters
        ----------
        x : array-like of shape (n_samples, n_features)
            The data whose column ranges define the scaling. A constant column maps to 0.

        Returns
        -------
        Rescale
            The min-max scaling layer.
        """
        centre, half_range = compute_midrange(as_matrix(x, "x"))
        gain = 1 / np.where(half_range > 0, half_range, np.inf)
        return cls(centre, gain, 0)

    @classmethod
    def from_unit(cls, y: Data) -> Self:
        """Create a layer that maps [-1, 1] to the range of each column of `y`.

        Parameters
        ----------
        y : array-like of shape (n_samples, n_outputs)
            The data whose column ranges define the scaling.

        Returns
        -------
        Rescale
            The inverse of ``Rescale.to_unit(y)``.
        """
        centre, half_range = compute_midrange(as_matrix(y, "y"))
        return cls(0, half_range, centre)

    @property
    def n_in(self) -> int:
        """The number of columns."""
        return self._constants[0].size

    n_out = n_in

    @cached_property
    def _constants(self) -> tuple[Array, Array, Array]:
        """`centre`, `gain` and `offset` as arrays."""
        return np.array(self.centre), np.array(self.gain), np.array(self.offset)

    @override
    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n_in})"


def compute_midrange(x: Array) -> tuple[Array, Array]:
    """Return each column's midrange and half-range. A range within rounding error counts as 0."""
    # Halving first prevents overflow in the sum and the difference.
    half_min = x.min(axis=0) / 2
    half_max = x.max(axis=0) / 2
    centre = half_max + half_min
    half_range = half_max - half_min
    return centre, np.where(half_range > np.spacing(abs(centre)), half_range, 0)
