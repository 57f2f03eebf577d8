"""Weighted ridge regression for a grid of penalties at once, with leave-one-out residuals."""

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import TINY

# The grid of ridge penalties, divided by the row count. It assumes inputs of unit scale.
_PENALTIES_PER_ROW = np.logspace(-4, 2, 13)
# The penalty per row that replaces 0 in the evidence, which is undefined without a prior.
_MIN_EVIDENCE_PENALTY_PER_ROW = 1e-12
# The fraction of the largest eigenvalue, or of _MIN_EIGENVALUE_SCALE if that is larger, below which
# an eigenvalue counts as 0.
_RANK_TOLERANCE = 1e-13
_MIN_EIGENVALUE_SCALE = 1e-3
_MAX_LEVERAGE = 1 - 1e-6  # The hat matrix diagonal from which a row alone determines a coefficient.


class Ridge:
    """An eigendecomposition of the weighted inputs, from which each fit is one matrix product.

    `penalties` ascends to a value that shrinks the coefficients almost to 0. It starts at 0 only if
    there are more rows than coefficients.
    """

    def __init__(self, x: Array, sample_weight: Array) -> None:
        row_count, n_in = x.shape
        self._sqrt_weight = np.sqrt(sample_weight)
        self._normalized_weight = sample_weight / sample_weight.sum()
        self._x_mean = self._normalized_weight @ x
        x = (x - self._x_mean) * self._sqrt_weight[:, None]

        is_wide = row_count < n_in  # Then the Gram matrix of the rows is the smaller one.
        eigenvalues, eigenvectors = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
        # Constant and duplicate columns give eigenvalues that are only rounding error.
        is_nonzero = eigenvalues > _RANK_TOLERANCE * max(eigenvalues.max(), _MIN_EIGENVALUE_SCALE)
        self._eigenvalues = eigenvalues[is_nonzero]
        eigenvectors = eigenvectors[:, is_nonzero]
        # The principal axes, (n_features, rank), and the rows' coordinates, (n_samples, rank).
        if is_wide:
            self._axes = x.T @ (eigenvectors / np.sqrt(self._eigenvalues))
            self._scores = eigenvectors * np.sqrt(self._eigenvalues)
        else:
            self._axes = eigenvectors
            self._scores = x @ eigenvectors

        self.penalties: Array = row_count * _PENALTIES_PER_ROW
        if row_count > len(self._eigenvalues) + 1:
            self.penalties = np.append(0.0, self.penalties)
        self._shrinkage = 1 / (self._eigenvalues[:, None] + self.penalties)
        self._hat_diagonal = self._scores**2 @ self._shrinkage + self._normalized_weight[:, None]

    def compute_loo_residuals(self, y: Array) -> Array:
        """Return the leave-one-out residuals of `y`, (n_samples, n_penalties)."""
        y = self._centre_and_weight(y)
        residuals = y[:, None] - self._scores @ (self._shrinkage * (y @ self._scores)[:, None])
        # A row that alone determines a coefficient cannot be left out: predict the mean for it.
        can_leave_out = self._hat_diagonal < _MAX_LEVERAGE
        residuals = residuals / np.where(can_leave_out, 1 - self._hat_diagonal, 1)
        residuals = np.where(can_leave_out, residuals, y[:, None])
        unweighted_residuals: Array = residuals / self._sqrt_weight[:, None]
        return unweighted_residuals

    def fit(self, y: Array, penalty_index: int) -> tuple[Array, float]:
        """Return the coefficients and the intercept under ``penalties[penalty_index]``."""
        projections = self._centre_and_weight(y) @ self._scores
        coef = self._axes @ (projections * self._shrinkage[:, penalty_index])
        return coef, float(self._normalized_weight @ y - self._x_mean @ coef)

    def compute_log_evidence(self, y: Array) -> Array:
        """Return each penalty's log evidence, with the mean and noise variance integrated out."""
        y = self._centre_and_weight(y)
        eigenvalues = self._eigenvalues
        penalties = np.maximum(self.penalties, _MIN_EVIDENCE_PENALTY_PER_ROW * len(y))
        projections = y @ self._scores
        # The penalized sum of squares: the least-squares residual, plus what each penalty adds.
        residual_sum = np.sum((y - self._scores @ (projections / eigenvalues)) ** 2)
        shrunk_fractions = penalties / (eigenvalues[:, None] + penalties)
        sums_of_squares = (projections**2 / eigenvalues) @ shrunk_fractions + residual_sum
        log_determinants = np.log1p(eigenvalues[:, None] / penalties).sum(axis=0) + np.log(len(y))
        deviances: Array = (len(y) - 1) * np.log(sums_of_squares + TINY) + log_determinants
        return -deviances / 2

    def _centre_and_weight(self, y: Array) -> Array:
        centred: Array = (y - self._normalized_weight @ y) * self._sqrt_weight
        return centred
