"""The Gauss–Newton model: a quadratic approximation of the loss, with the Hessian JᵀCJ."""

import math
import operator
from functools import cached_property, reduce

import numpy as np

from minibp.data import Array
from minibp.layers import chain
from minibp.objective.jacobian import JacobianBlock, is_single_block, iterate_jacobian_blocks
from minibp.objective.point import NonFiniteGradientError, Point
from minibp.objective.shared_jacobian import SharedJacobian

_MIN_FLOAT32_MULTIPLICATIONS = 1e7  # A smaller product gains nothing from float32.
_MAX_TARGETS_PER_WEIGHT = 0.7  # Below this, the system with one equation per target is cheaper.


class GaussNewton:
    """The Gauss–Newton model at a point.

    J is the Jacobian of the outputs with respect to the weights, and C the curvature of the loss.

    Parameters
    ----------
    point : Point
        Where the loss is approximated.
    use_float32 : bool, default=False
        Allow `matrix` to be computed in float32, which halves the time of a large product.

    Attributes
    ----------
    gradient : ndarray of shape (n_weights,)
        The gradient in float64. It includes the weight decay, which `matrix` does not.
    diagonal : ndarray of shape (n_weights,)
        The diagonal of `matrix`.
    weighted_jacobian : ndarray of shape (n_weights, n_targets) or None
        (√C J)ᵀ if the problem is underdetermined, so that the step does not need `matrix`.
    """

    def __init__(self, point: Point, use_float32: bool = False) -> None:
        self.point = point
        self.predictions = point.predictions
        self.weighted_jacobian: Array | None = None
        self._jacobian: JacobianBlock | None = None
        batch, weight_count = point.batch, point.w.size

        is_underdetermined = batch.target.size < _MAX_TARGETS_PER_WEIGHT * weight_count
        shared = None if is_underdetermined else SharedJacobian.from_point(point)
        is_large = batch.target.size * weight_count**2 > _MIN_FLOAT32_MULTIPLICATIONS
        use_float32 = use_float32 and is_large and len(batch.x) > weight_count
        if shared or use_float32 or not is_single_block(point):
            self.matrix = _accumulate_matrix(point, shared, use_float32)
        else:  # With the whole Jacobian in memory, each backward pass is a single product.
            (self._jacobian,) = iterate_jacobian_blocks(point, point.chain, batch.n_out, np.float64)
            if is_underdetermined:
                self.weighted_jacobian = self._jacobian.transposed

        Jt = self.weighted_jacobian
        self.diagonal: Array = self.matrix.diagonal() if Jt is None else np.vecdot(Jt, Jt)
        if not math.isfinite(self.diagonal.sum()) and math.isfinite(point.loss):
            point.check_derivatives()
            method_name = _find_non_finite_method(point, self.diagonal)
            raise NonFiniteGradientError(f"{method_name} returned NaN or infinity")

        if self._jacobian and batch.loss.squared:
            residuals = self.predictions - batch.target
            self.gradient = self.back_propagate(residuals) + point.weight_decay * point.w
        else:
            self.gradient = point.compute_gradient().astype(np.float64, copy=False)

    @cached_property
    def matrix(self) -> Array:
        """JᵀCJ, of shape (n_weights, n_weights)."""
        assert self._jacobian  # Otherwise the constructor has set this attribute.
        return self._jacobian.compute_gram_matrix()

    def multiply_matrix(self, v: Array) -> Array:
        """Return JᵀCJ v, for `v` of shape (n_weights,)."""
        Jt = self.weighted_jacobian
        product: Array = self.matrix.dot(v) if Jt is None else Jt @ (v @ Jt)
        return product

    def back_propagate(self, v: Array) -> Array:
        """Return JᵀC v, for `v` shaped like the predictions."""
        v = v.reshape(-1, self.point.batch.n_out)
        if self._jacobian:
            terms = self._jacobian.roots * v.T
            weighted_v = terms if v.shape[1] == 1 else terms.sum(axis=1)  # √C v
            product: Array = self._jacobian.transposed.dot(weighted_v.ravel())
            return product
        total, start = np.zeros(self.point.w.size), 0
        for chunk, tape in self.point.iterate_tapes():
            C = chunk.curvature(tape[-1])
            chunk_v = v[start : start + len(C)]
            dy = C * chunk_v if C.ndim == 2 else np.einsum("njk,nk->nj", C, chunk_v)
            total += chain.compute_weight_gradient(self.point.chain, tape, dy)
            start += len(C)
        return total


def _accumulate_matrix(point: Point, shared: SharedJacobian | None, use_float32: bool) -> Array:
    """Sum JᵀCJ over the blocks. If float32 overflows or underflows, repeat it in float64."""
    layers, n_out = (shared.layers, 1) if shared else (point.chain, point.batch.n_out)
    blocks = iterate_jacobian_blocks(
        point, layers, n_out, np.float32 if use_float32 else np.float64
    )
    # Unlike a loop variable, map holds no block while the next one is computed.
    matrix = reduce(operator.iadd, map(JacobianBlock.compute_gram_matrix, blocks))
    if use_float32 and not 1e-20 < matrix.trace() < math.inf:
        return _accumulate_matrix(point, shared, use_float32=False)
    return shared.expand_matrix(matrix) if shared else matrix


def _find_non_finite_method(point: Point, diagonal: Array) -> str:
    """Name the method that made the matrix NaN or infinite, although the gradient is finite."""
    curvatures = (chunk.curvature(tape[-1]) for chunk, tape in point.iterate_tapes())
    if all((curvature < math.inf).all() for curvature in curvatures):
        for layer, layer_diagonals in point.net.bind_weights(diagonal):
            if not all(np.isfinite(array).all() for array in layer_diagonals.values()):
                return f"{type(layer).__name__}.sample_gradients, when squared,"
    return f"{type(point.batch.loss).__name__}.curvature"
