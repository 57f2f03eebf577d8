"""Weight initializers for `Dense`. An initializer is any callable (rng, n_in, n_out) -> (W, b)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minibp.data import Array, Data, as_matrix, check_number
from minibp.text import format_argument, format_count

type Initializer = Callable[[np.random.Generator, int, int], tuple[Array, Array]]

_NGUYEN_WIDROW_FACTOR = 0.7  # The factor on the weight norm that makes the active regions overlap.


@dataclass(frozen=True)
class Uniform:
    """Initializer that draws every weight and bias uniformly from (low, high).

    Parameters
    ----------
    low : float
        The lower bound.
    high : float
        The upper bound, at least `low`.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low <= self.high < math.inf:
            raise ValueError(
                f"Uniform needs finite low <= high, not low={self.low} and high={self.high}."
            )

    def __call__(self, rng: np.random.Generator, n_in: int, n_out: int) -> tuple[Array, Array]:
        W = rng.uniform(self.low, self.high, (n_in, n_out))
        b = rng.uniform(self.low, self.high, n_out)
        return W, b


@dataclass(frozen=True)
class Glorot:
    """Glorot (Xavier) initializer: uniform in ±√(6 / (n_in + n_out)).

    The biases are drawn in the same way, so that the units are nonlinear at different inputs.
    """

    def __call__(self, rng: np.random.Generator, n_in: int, n_out: int) -> tuple[Array, Array]:
        limit = math.sqrt(6 / (n_in + n_out))
        return Uniform(-limit, limit)(rng, n_in, n_out)


@dataclass(frozen=True)
class He:
    """He (Kaiming) initializer for `ReLU`: normal weights of variance 2 / n_in, and zero biases."""

    def __call__(self, rng: np.random.Generator, n_in: int, n_out: int) -> tuple[Array, Array]:
        W = rng.normal(0, math.sqrt(2 / n_in), (n_in, n_out))
        return W, np.zeros(n_out)


@dataclass(frozen=True)
class NguyenWidrow:
    """Nguyen-Widrow initializer. MATLAB calls it ``initnw``.

    It distributes the units' active (unsaturated) regions evenly over the input ranges.

    Parameters
    ----------
    input_ranges : array-like of shape (n_in, 2)
        One (low, high) pair per input.
    active : float, default=2.0
        The half-width of the activation's active region: 2 for `Tanh`, 4 for `Sigmoid`.
    """

    input_ranges: Data
    active: float = 2.0

    def __post_init__(self) -> None:
        check_number("active", self.active)
        ranges = as_matrix(self.input_ranges, "input_ranges")
        if ranges.shape[1] != 2 or (ranges[:, 0] > ranges[:, 1]).any():
            raise ValueError(
                "input_ranges needs one (low, high) pair per input, with low <= high, such as "
                f"[(-1, 2), (0, 5)]; got {format_argument(self.input_ranges)}."
            )
        pairs = tuple((low, high) for low, high in ranges.tolist())
        object.__setattr__(self, "input_ranges", pairs)

    def __call__(self, rng: np.random.Generator, n_in: int, n_out: int) -> tuple[Array, Array]:
        low, high = np.transpose(self.input_ranges)
        if len(low) != n_in:
            raise ValueError(
                f"input_ranges has {format_count(len(low), 'pair')}, but the layer has "
                f"{format_count(n_in, 'input')}: pass one (low, high) pair per input."
            )

        # For inputs in [-1, 1]: random directions of equal norm, and evenly spaced biases.
        weight_norm = self.active * _NGUYEN_WIDROW_FACTOR * n_out ** (1 / n_in)
        W = rng.normal(size=(n_in, n_out))
        W *= weight_norm / np.linalg.norm(W, axis=0)
        b = weight_norm * np.linspace(-1, 1, n_out) * np.sign(W[0]) if n_out > 1 else np.zeros(1)

        # Map from [-1, 1] to the actual input ranges.
        centre = (high + low) / 2
        half_range = np.where(high > low, (high - low) / 2, 1)
        W /= half_range[:, None]
        return W, b - centre @ W


@dataclass(frozen=True, eq=False)
class ConstantInitializer:
    """Initializer that returns the arrays passed to `Dense.from_weights`."""

    W: Array
    b: Array

    def __call__(self, rng: np.random.Generator, n_in: int, n_out: int) -> tuple[Array, Array]:
        return self.W, self.b
