"""A quadratic penalty on the weights."""

from typing import NamedTuple

import numpy as np

from minibp.data import Array


class Penalty(NamedTuple):
    """The penalty ½ Σ coefficients (w - centre)². Both have one entry per weight."""

    coefficients: Array
    centre: Array

    @classmethod
    def zeros(cls, weight_count: int) -> Penalty:
        """Return the penalty that is 0 for all finite weights."""
        return cls(np.zeros(weight_count), np.zeros(weight_count))

    def compute_value(self, w: Array) -> float:
        """Return the penalty at `w`. It is NaN or infinite if a weight is not finite."""
        offset = w - self.centre
        return float(offset.dot(self.coefficients * offset)) / 2

    def compute_gradient(self, w: Array) -> Array:
        """Return the gradient of the penalty at `w`."""
        return self.coefficients * (w - self.centre)
