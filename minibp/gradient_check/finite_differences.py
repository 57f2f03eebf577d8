"""Central differences with error bounds, and their comparison with analytic derivatives."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minibp.data import Array, Data, Indices

_RELATIVE_TOLERANCE = 1e-5  # The maximum relative error of a correct derivative.
_MAX_CHECKED_ENTRIES = 500  # The maximum entries checked per array, drawn with a fixed seed.
_ABSOLUTE_STEP_SIZE = 1e-6  # The first step size that is tried.
_RELATIVE_STEP_SIZES = (1e-6, 1e-4, 1e-9)  # The others, as fractions of the entry's scale.
_ROUNDING_ERROR = 4e-15  # The relative error of a sum of terms: about 20 machine epsilons.
# The minimum scale of a relative error: a fraction of the largest derivative, plus a constant.
_MIN_RELATIVE_SCALE = 1e-3
_MIN_ABSOLUTE_SCALE = 1e-300
# The relative difference below which it is reported without subtracting the error bound.
_NEGLIGIBLE_DIFFERENCE = 1e-7
# A conclusive derivative exceeds this multiple of its error bound, plus a constant for underflow.
_CONCLUSIVE_ERROR_RATIO = 10
_MIN_CONCLUSIVE_DERIVATIVE = 1e-290
_FACTOR_TOLERANCE = 1e-4  # The relative tolerance for recognizing a wrong sign or constant factor.
# The tolerances of `is_close`, relative to each value and to the largest value.
_ELEMENT_TOLERANCE = 1e-6
_SCALE_TOLERANCE = 1e-9


class GradientError(AssertionError):
    """A derivative disagrees with central differences, or a layer or loss violates its contract."""


def is_close(actual: Data, expected: Data) -> bool:
    """Return True if two results are equal up to rounding error, even that of float32."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    scale = abs(expected[np.isfinite(expected)]).max(initial=0)
    atol = _SCALE_TOLERANCE * scale
    return np.allclose(actual, expected, rtol=_ELEMENT_TOLERANCE, atol=atol, equal_nan=True)


def draw_sorted_indices(rng: np.random.Generator, length: int, max_count: int) -> Indices:
    """Draw at most `max_count` distinct indices below `length`, in ascending order."""
    return np.sort(rng.choice(length, min(length, max_count), replace=False))


class _EntryComparison(NamedTuple):
    """The worst row of one entry at one step size. Conclusive comparisons sort first."""

    is_inconclusive: bool
    relative_error: float
    row_index: int
    numerical: float


class CentralDifferences:
    """Numerical derivatives of the row sums of `compute_terms()` with respect to `array`.

    `compute_terms` must read `array`, whose entries are perturbed in place and then restored.
    With `by_column`, an entry is a whole column: rows do not interact, so one evaluation gives
    the derivatives for every row of a layer's input.
    """

    def __init__(
        self,
        compute_terms: Callable[[], Array],
        array: Array,
        rng: np.random.Generator,
        *,
        by_column: bool = False,
    ) -> None:
        self._compute_terms = compute_terms
        self._shape = array.shape
        self._by_column = by_column
        self._array = array.T if by_column else np.atleast_1d(array)
        entry_count = len(self._array) if by_column else array.size
        self._checked_entries = draw_sorted_indices(rng, entry_count, _MAX_CHECKED_ENTRIES)
        terms = compute_terms()
        self._row_sums = terms.sum(axis=1)
        self._rounding_error = _ROUNDING_ERROR * abs(terms).sum(axis=1)
        self._cache: dict[tuple[int, int], Array] = {}
        #: True once a derivative has far exceeded its error bound, so that a bug would show.
        self.is_conclusive = False

    def compare(self, name: str, analytic: Array | None, sample_count: int | None = None) -> float:
        """Return the largest relative error of `analytic`, or raise `GradientError`.

        With `sample_count`, `analytic` holds per-sample derivatives along an extra first axis.
        """
        shape = self._shape if sample_count is None else (sample_count, *self._shape)
        if analytic is None or np.shape(analytic) != shape:
            returned = "None" if analytic is None else f"shape {np.shape(analytic)}"
            raise GradientError(f"{name} returned {returned}, but must have shape {shape}.")
        row_count = len(analytic) if self._by_column else sample_count or 1
        matrix = np.reshape(analytic, (row_count, -1))  # One column per entry.
        max_derivative = np.nan_to_num(abs(matrix).max(axis=0)).max()
        min_scale = float(_MIN_RELATIVE_SCALE * max_derivative + _MIN_ABSOLUTE_SCALE)

        max_error = 0.0
        message = ""
        for entry in self._checked_entries.tolist():
            comparison = self._compare_entry(entry, matrix[:, entry], min_scale)
            self.is_conclusive |= not comparison.is_inconclusive
            if comparison.relative_error > max_error:
                max_error = float(comparison.relative_error)
                flat_index = comparison.row_index * matrix.shape[1] + entry
                index = list(map(int, np.unravel_index(flat_index, shape)))
                value = matrix[comparison.row_index, entry]
                message = (
                    f"{name} is wrong. Its worst entry, {index}, is {value:.6g}, "
                    f"but central differences give {comparison.numerical:.6g}."
                )
                message += self._suggest_cause(value, comparison.numerical)
        if max_error > _RELATIVE_TOLERANCE:
            raise GradientError(message)
        return max_error

    def _compare_entry(self, entry: int, analytic: Array, min_scale: float) -> _EntryComparison:
        """Compare one entry's derivatives at several step sizes, since none suits every scale."""
        comparisons = []
        for step_index in range(1 + len(_RELATIVE_STEP_SIZES)):
            estimate = self._estimate_derivative(entry, step_index)
            if len(analytic) <= 1:  # The analytic derivative is summed over the rows.
                estimate = estimate.sum(axis=1, keepdims=True)
            numerical, error_bound = estimate
            difference = abs(analytic - numerical)
            scale = abs(numerical) + min_scale
            excess = np.maximum(difference - error_bound, 0)
            is_negligible = difference < _NEGLIGIBLE_DIFFERENCE * scale
            errors = np.where(is_negligible, difference, excess) / scale
            errors[~np.isfinite(errors)] = np.inf
            threshold = _CONCLUSIVE_ERROR_RATIO * error_bound + _MIN_CONCLUSIVE_DERIVATIVE
            is_conclusive = bool((abs(numerical) > threshold).any())
            row_index = int(errors.argmax())
            comparisons.append(
                _EntryComparison(
                    not is_conclusive, errors[row_index], row_index, numerical[row_index]
                )
            )
            if errors[row_index] <= _RELATIVE_TOLERANCE and (is_conclusive or self.is_conclusive):
                break
        # A match that could not have failed counts only if no step size is conclusive.
        return min(comparisons)

    def _estimate_derivative(self, entry: int, step_index: int) -> Array:
        """Return each row's central difference and its error bound, with shape (2, n_rows)."""
        if (entry, step_index) in self._cache:
            return self._cache[entry, step_index]
        index = entry if self._by_column else np.unravel_index(entry, self._array.shape)
        value = self._array[index].copy()
        scale = np.ptp(value) or abs(value).max() or 1.0
        step_sizes = [_ABSOLUTE_STEP_SIZE] + [size * scale for size in _RELATIVE_STEP_SIZES]
        h = (value + step_sizes[step_index]) - value  # The step as floating point represents it.
        self._array[index] = value - h
        sums_below = self._compute_terms().sum(axis=1)
        self._array[index] = value + h
        sums_above = self._compute_terms().sum(axis=1)
        self._array[index] = value

        derivative = (sums_above - sums_below) / (2 * h)
        # Half the difference of the one-sided derivatives, which is large where f is not smooth.
        truncation_error = abs(sums_above - 2 * self._row_sums + sums_below) / (2 * h)
        estimate = np.array([derivative, truncation_error + self._rounding_error / h])
        self._cache[entry, step_index] = estimate
        return estimate

    def _suggest_cause(self, analytic: float, numerical: float) -> str:
        """Return a sentence on the common bug that explains the ratio of the two, or ""."""
        ratio = np.divide(analytic, numerical)
        if abs(ratio + 1) < _FACTOR_TOLERANCE:
            return " The sign is reversed."
        for count in {len(self._row_sums), *self._shape, math.prod(self._shape)} - {1}:
            if min(abs(ratio / count - 1), abs(ratio * count - 1)) < _FACTOR_TOLERANCE:
                return (
                    f" They differ by a factor of {count}: look for a sum in place of a mean, "
                    "or the reverse."
                )
        return ""
