"""Optimized array operations for the layers. Each docstring gives the plain NumPy equivalent.

A result with more rows than columns is stored in column-major (Fortran) order. NumPy's inner loops
then run over the many samples instead of the few units, which makes later operations on it
several times faster.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.introspect import opt_func_info

from minibp.data import Array

_TANH_DISPATCH = opt_func_info("^tanh$").get("tanh", {})
_HAS_AVX512_TANH = any(target["current"] == "X86_V4" for target in _TANH_DISPATCH.values())
_MIN_FAST_TANH_SIZE = 1000  # The array size from which tanh is computed from exp.
# The multiplication count above which @ replaces dot, which has less call overhead but zeroes its
# result first.
_MAX_DOT_MULTIPLICATIONS = 10**7

_get_cached_ones = lru_cache(maxsize=8)(np.ones)


def matmul(a: Array, b: Array, plus: Array | None = None) -> Array:
    """Return ``a @ b``, or ``a @ b + plus``."""
    result: Array = a.dot(b) if len(a) <= b.shape[1] else b.T.dot(a.T).T
    if plus is not None:
        result += plus[None]
    return result


def sum_outer_products(a: Array, b: Array) -> Array:
    """Return ``a.T @ b``: the sum over i of the outer product of a[i] and b[i]."""
    result: Array = a.T @ b if a.size * b.shape[1] > _MAX_DOT_MULTIPLICATIONS else a.T.dot(b)
    return result


def compute_outer_products(a: Array, b: Array) -> Array:
    """Return ``a[:, :, None] * b[:, None, :]``: for each i, the outer product of a[i] and b[i]."""
    samples_last: Array = np.asfortranarray(a).T[:, None] * np.asfortranarray(b).T
    return samples_last.transpose(2, 0, 1)


def sum_columns(a: Array) -> Array:
    """Return ``a.sum(axis=0)``, as a product with ones, which is up to five times faster."""
    sums: Array = a[0].copy() if len(a) == 1 else _get_cached_ones(len(a), a.dtype).dot(a)
    return sums


def compute_squared_distances(a: Array, b: Array) -> Array:
    """Return ``((a[:, :, None] - b) ** 2).sum(axis=1)``: from each row of a to each column of b."""
    # Expanded as a² - 2ab + b², this is one matrix product. Centring on the mean of b's columns
    # limits the cancellation error.
    centroid = b.sum(axis=1) / b.shape[1]
    a = a - centroid
    b = b - centroid[:, None]
    squared_distances = matmul(a, -2 * b, plus=(b * b).sum(axis=0))
    squared_distances += (a * a).sum(axis=1, keepdims=True)
    return np.maximum(squared_distances, 0, out=squared_distances)


def tanh(x: Array) -> Array:
    """Return ``np.tanh(x)`` to within 5e-16. It takes most of the time of a forward pass."""
    if _HAS_AVX512_TANH or x.size < _MIN_FAST_TANH_SIZE or x.itemsize != 8:
        return np.tanh(x)
    # Without AVX-512, computing 1 - 2 / (exp(2x) + 1) in place takes half the time of np.tanh.
    # Overflow to infinity and underflow to 0 both give the correct limit.
    with np.errstate(over="ignore", under="ignore"):
        y: Array = x + x
        np.exp(y, out=y)
    y += 1.0
    np.divide(-2.0, y, out=y)
    y += 1.0
    return y


# Every pass frees its temporary arrays. Linux's allocator would return that memory to the system,
# and the page faults on reuse can cost as much as the pass itself. Allocating and freeing one
# large block raises the allocator's threshold for returning memory.
np.empty(2**21)
