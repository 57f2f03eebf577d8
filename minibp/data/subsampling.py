"""Row subsets that bound the time or the memory of a computation."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


def iterate_blocks(row_count: int, block_size: int) -> Iterator[slice]:
    """Yield consecutive slices of at most `block_size` rows that cover `row_count` rows."""
    return (slice(start, start + block_size) for start in range(0, row_count, block_size))


def subsample_strided[T: np.generic](array: NDArray[T], max_row_count: int) -> NDArray[T]:
    """Return a view of at most `max_row_count` evenly spaced rows of `array`."""
    return array[:: len(array) // max_row_count + 1]
