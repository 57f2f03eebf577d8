"""A Cholesky factorization, for solving one system with several right-hand sides."""

import numpy as np

from minibp.data import Array, iterate_blocks

_BLOCK_SIZE = 32


class Cholesky:
    """The factorization A = L Lᵀ of a positive definite `matrix` A.

    numpy has no triangular solver, so substitution uses the inverses of L's diagonal blocks.
    """

    def __init__(self, matrix: Array) -> None:
        self.L: Array = np.linalg.cholesky(matrix)
        self._block_inverses = [
            (block, np.linalg.inv(self.L[block, block]))
            for block in iterate_blocks(len(matrix), _BLOCK_SIZE)
        ]

    def solve(self, rhs: Array) -> Array:
        """Return A⁻¹ rhs."""
        x = rhs.copy()
        for block, inverse in self._block_inverses:
            before = slice(block.start)
            x[block] = inverse @ (x[block] - self.L[block, before] @ x[before])
        for block, inverse in reversed(self._block_inverses):
            after = slice(block.stop, None)
            x[block] = inverse.T @ (x[block] - self.L[after, block].T @ x[after])
        return x

    def compute_inverse_factor(self) -> Array:
        """Return L⁻¹."""
        L_inverse = np.zeros_like(self.L)
        for block, inverse in self._block_inverses:
            before = slice(block.start)
            L_inverse[block, block] = inverse
            L_inverse[block, before] = -inverse @ (
                self.L[block, before] @ L_inverse[before, before]
            )
        return L_inverse

    def compute_inverse_diagonal(self) -> Array:
        """Return the diagonal of A⁻¹, which is the squared norm of each column of L⁻¹."""
        L_inverse = self.compute_inverse_factor()
        diagonal: Array = np.einsum("ij,ij->j", L_inverse, L_inverse)
        return diagonal
