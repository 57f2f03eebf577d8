"""Finding and hashing duplicate rows."""

import numpy as np
from numpy.typing import NDArray

from minibp.data import Array, Indices

# The multiplier of Fibonacci hashing, 2⁶⁴ divided by the golden ratio. It is odd, so multiplying by
# it is invertible.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HASH_SHIFT = np.uint64(32)  # The shift that mixes the upper half of a hash into its lower half.


def find_first_duplicates(matrix: Array) -> Indices:
    """Return for each row the index of the first row that equals it. NaN equals NaN."""
    canonical = np.ascontiguousarray(_canonicalize_floats(matrix))
    row_bytes = canonical.view(f"V{canonical.itemsize * matrix.shape[1]}").ravel()
    _, first_indices, inverse = np.unique(row_bytes, return_index=True, return_inverse=True)
    first_duplicates: Indices = first_indices[inverse]
    return first_duplicates


def hash_rows(x: Array, y: Array) -> NDArray[np.uint64]:
    """Return a hash of each row of `x` and `y`, to recognize the row without storing it."""
    hashes = np.zeros(len(x), np.uint64)
    for column in (*x.T, *y.T):
        hashes ^= _canonicalize_floats(column).view(np.uint64)
        hashes *= _HASH_MULTIPLIER
        hashes ^= hashes >> _HASH_SHIFT
    return hashes


def _canonicalize_floats(values: Array) -> Array:
    """Give equal values the same bit pattern: every NaN becomes infinity, and -0.0 becomes 0.0."""
    return np.where(np.isnan(values), np.inf, values + 0.0)
