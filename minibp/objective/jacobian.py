"""The Jacobian J of the outputs with respect to the weights, one block of samples at a time.

C is the curvature of the loss. Each sample's C is factored as Σ r rᵀ, and a backward pass from each
root r gives one row of the weighted Jacobian √C J.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from minibp.data import Array, iterate_blocks
from minibp.layers import chain
from minibp.objective.point import Point

_MAX_BLOCK_ELEMENTS = 2**22  # At most 32 MB of the Jacobian exist at a time.


class JacobianBlock(NamedTuple):
    """The weighted Jacobian of a block of samples."""

    transposed: Array  # (√C J)ᵀ, of shape (n_weights, n_roots * n_samples).
    roots: Array  # Of shape (n_roots, n_outputs, n_samples).

    def compute_gram_matrix(self) -> Array:
        """Return this block's term of JᵀCJ, in float64."""
        matrix: Array = (self.transposed @ self.transposed.T).astype(np.float64, copy=False)
        return matrix


def iterate_jacobian_blocks(
    point: Point, layers: chain.Chain, n_out: int, dtype: DTypeLike
) -> Iterator[JacobianBlock]:
    """Yield the weighted Jacobian of `layers`, which have `n_out` outputs, block by block."""
    for chunk, tape in point.iterate_tapes():
        roots = _factor_curvature(chunk.curvature(tape[-1])[:, :n_out])
        sample_count = len(chunk.x)
        rows_per_sample = len(tape[0]) // sample_count  # Above 1 in Sobolev training.
        block_size = max(1, _MAX_BLOCK_ELEMENTS // (point.w.size * len(roots) * rows_per_sample))
        for block in iterate_blocks(sample_count, block_size):
            block_tape, block_roots = tape, roots
            if block_size < sample_count:
                block_tape = [_take_samples(array, block, sample_count) for array in tape]
                block_roots = _take_samples(roots.T, block, sample_count).T
            # No local variable refers to the block, so it is freed before the next is computed.
            yield _compute_block(point, layers, block_tape, block_roots, dtype)


def is_single_block(point: Point) -> bool:
    """Return True if the whole Jacobian comes from one forward pass and is small enough to keep."""
    chunk, tape = next(iter(point.iterate_tapes()))
    element_count = len(tape[0]) * chunk.n_out * point.w.size
    return len(chunk.x) == len(point.batch.x) and element_count <= _MAX_BLOCK_ELEMENTS


def _compute_block(
    point: Point, layers: chain.Chain, tape: chain.Tape, roots: Array, dtype: DTypeLike
) -> JacobianBlock:
    """Back-propagate each of `roots` to per-sample gradients."""
    weight_count = sum(array.size for _, params in layers for array in params.values())
    # Each weight's row is contiguous: only then does Jt @ Jt.T use BLAS's symmetric product.
    Jt: Array = np.empty((weight_count, len(roots), len(tape[0])), dtype)
    for root_index, root in enumerate(roots):
        weight_rows = []
        for i, dy in enumerate(chain.backward(layers, tape, root.T)):
            layer, params = layers[i]
            if params:
                x, dy = tape[i].astype(dtype, copy=False), dy.astype(dtype, copy=False)
                gradients = layer.sample_gradients(params, x, tape[i + 1], dy)
                weight_rows += [gradients[name].reshape(len(dy), -1).T for name in params]
        np.concatenate(weight_rows, out=Jt[:, root_index])
    Jt = Jt.reshape(weight_count, -1)
    if point.batch.slope_layer:
        Jt = point.batch.slope_layer.sum_column_pairs(Jt)
    return JacobianBlock(Jt, roots)


def _take_samples(array: Array, block: slice, sample_count: int) -> Array:
    """Return the rows of a `block` of samples. In Sobolev training each sample has several."""
    rows_per_sample = len(array) // sample_count
    return array[block.start * rows_per_sample : block.stop * rows_per_sample]


def _factor_curvature(C: Array) -> Array:
    """Return roots r, (n_roots, n_outputs, n_samples), such that each sample's C is Σ r rᵀ."""
    n_out = C.shape[1]
    if C.ndim == 2:
        root = np.sqrt(np.maximum(C.T, 0.0))
        return root[None] if n_out == 1 else np.eye(n_out)[:, :, None] * root
    # A Cholesky factorization of all samples at once. Unlike numpy's it skips a zero pivot, which
    # the cross-entropy always has; that also saves one backward pass.
    C = np.ascontiguousarray(C.transpose(1, 2, 0))
    pivot_tolerance = 1e-12 * abs(C.trace())
    roots: list[Array] = []
    for k in range(n_out):
        root = C[k] / np.sqrt(np.where(C[k, k] > pivot_tolerance, C[k, k], np.inf))
        if root.any() or not roots:
            roots.append(root)
            C = C - root[:, None] * root
    return np.array(roots)
