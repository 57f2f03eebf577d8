"""Bayesian regularization by MacKay's evidence framework (1992)."""

import math
from collections import deque
from contextlib import suppress

import numpy as np
from typing_extensions import override

from minibp.data import Array, Indices
from minibp.layers import Dense
from minibp.network import Network
from minibp.objective import GaussNewton, Objective, Point
from minibp.optimizers.base import Stalled
from minibp.optimizers.least_squares.cholesky import Cholesky
from minibp.optimizers.least_squares.levenberg_marquardt import LevenbergMarquardt
from minibp.optimizers.least_squares.likelihood import (
    compute_mean_square_noise,
    compute_observation_curvature,
    compute_observation_weight,
    count_observations,
)
from minibp.optimizers.least_squares.penalty import Penalty

_WARMUP_EPOCHS = 5  # α is fixed for these epochs, because at first all error looks like noise.
_INITIAL_ALPHA = 0.1
_MIN_ALPHA = 1e-3
_MAX_ALPHA = 1e6
_INITIAL_ANNEAL_FACTOR = 1e4  # The penalties are divided by the anneal factor.
_ANNEAL_RATE = 1.5  # Each epoch divides the anneal factor by this, so it reaches 1 in 23 epochs.
_EVIDENCE_WINDOW = 10  # Training ends if the log evidence changes by under 0.1 in this many epochs.


class BayesianRegularization(LevenbergMarquardt):
    """Levenberg–Marquardt on β · loss + ½ Σ α w², with α and β estimated: MATLAB's ``trainbr``.

    The weights of each input have their own prior precision α (automatic relevance
    determination), and so does each later weight array. No validation set is needed. It works
    best on data near unit scale, as ``mlp(..., scale=(x, y))`` provides. After a fit, the
    attributes are on ``result.optimizer``.

    Parameters
    ----------
    anneal : bool, default=True
        Raise the penalties to their full strength over 23 epochs. This avoids a local maximum of
        the evidence at which a smooth initial network treats every oscillation as noise.

    Attributes
    ----------
    effective_weights : float
        The effective number of parameters γ: how many weights the data determine.
    noise : float or None
        The estimated standard deviation of the noise in the targets, in their original units and
        pooled over the outputs; None for a classifier.
    penalties : ndarray of shape (n_weights,)
        Each weight's α / β.
    """

    def __init__(self, *, anneal: bool = True) -> None:
        super().__init__()
        self.anneal = anneal

    @override
    def start(self, w: Array) -> None:
        super().start(w)
        self.effective_weights = 0.0
        self.noise: float | None = None
        self.penalties: Array = np.zeros(w.size)
        self._noise_std = 0.0  # `noise` in the units of the objective, whose targets may be scaled.
        self._epoch = 0
        self._anneal_factor = _INITIAL_ANNEAL_FACTOR if self.anneal else 1.0
        self._log_evidences: deque[float] = deque(maxlen=_EVIDENCE_WINDOW + 1)

    @override
    def _run_epoch(self, objective: Objective, current: Point) -> Point:
        gauss_newton = GaussNewton(current)
        self._epoch += 1
        if self._epoch == 1:
            self._initialize_alpha(gauss_newton)
        if self._epoch > _WARMUP_EPOCHS:
            self._update_alpha(gauss_newton)
        self._update_beta(current)
        self._anneal_factor = max(self._anneal_factor / _ANNEAL_RATE, 1.0)
        self.penalties = self._alpha[self._group_ids] / (self._beta * self._anneal_factor)
        mu = self.mu
        try:
            return self._take_damped_step(
                gauss_newton, Penalty(self.penalties, np.zeros(current.w.size))
            )
        except Stalled:  # The weights are optimal for these penalties, which may still change.
            self.mu = mu
            return current

    def _initialize_alpha(self, gauss_newton: GaussNewton) -> None:
        point = gauss_newton.point
        self._prior_scale = 1.0  # Multiplies the prior variance.
        if not point.batch.loss.takes_logits:
            # Targets far above unit scale need equally large weights. The last weight is a bias,
            # and this ratio is about the squared change in it that would remove the loss.
            squared_weight_scale = point.loss / (gauss_newton.matrix[-1, -1] or math.inf)
            self._prior_scale = max(squared_weight_scale / 10, 1.0)
        self._anneal_factor /= self._prior_scale  # With both reductions, the units would saturate.
        self._group_ids = _assign_weight_groups(point.net)
        self._alpha = np.full(self._group_ids.max() + 1, _INITIAL_ALPHA / self._prior_scale)

    def _update_alpha(self, gauss_newton: GaussNewton) -> None:
        """Set α = γ / ‖w‖² for each group, where γ is its effective number of parameters."""
        w = gauss_newton.point.w
        factorization, penalties = self._factorize_hessian(gauss_newton)
        gamma_per_weight = (1 - penalties * factorization.compute_inverse_diagonal()).clip(0, 1)
        self.effective_weights = float(gamma_per_weight.sum())
        self._check_evidence(gauss_newton.point, factorization, penalties)

        gamma = np.bincount(self._group_ids, gamma_per_weight)
        squared_norms = np.maximum(np.bincount(self._group_ids, w * w), 1e-300)
        estimate = (gamma / squared_norms).clip(_MIN_ALPHA / self._prior_scale, _MAX_ALPHA)
        self._alpha = np.sqrt(self._alpha * estimate)  # An undamped update can oscillate.

    def _factorize_hessian(self, gauss_newton: GaussNewton) -> tuple[Cholesky, Array]:
        """Return the factorization of the penalized Hessian, and the penalties with any jitter."""
        hessian, diagonal = gauss_newton.matrix.copy(), gauss_newton.matrix.diagonal()
        # Without jitter, rounding could make the matrix indefinite and a variance negative.
        for jitter in (1e-14, 1e-11, 1e-8):
            penalties = self.penalties + jitter * (diagonal + diagonal.max() / 100)
            hessian.flat[:: len(hessian) + 1] = (
                diagonal + penalties + gauss_newton.point.weight_decay
            )
            with suppress(np.linalg.LinAlgError):
                return Cholesky(hessian), penalties
        raise Stalled("the curvature of the loss is not finite")

    def _check_evidence(self, point: Point, factorization: Cholesky, penalties: Array) -> None:
        """Raise `Stalled` if annealing has ended and the log evidence has converged."""
        if self._anneal_factor != 1:
            return
        log_evidence = np.log(penalties).sum() / 2 - np.log(factorization.L.diagonal()).sum()
        log_evidence -= self._beta * (point.loss + point.w @ (self.penalties * point.w) / 2)
        if self.noise is not None:
            log_evidence += count_observations(point.batch) * math.log(self._beta) / 2
        self._log_evidences.append(log_evidence)
        if len(self._log_evidences) > _EVIDENCE_WINDOW and np.ptp(self._log_evidences) < 0.1:
            raise Stalled(f"the log evidence changed by less than 0.1 in {_EVIDENCE_WINDOW} epochs")

    def _update_beta(self, point: Point) -> None:
        """Set β = (N - γ) / (2 loss), where N - γ is the residual degrees of freedom."""
        batch = point.batch
        mean_square = compute_mean_square_noise(point)
        if mean_square is None:  # The loss is already a negative log likelihood.
            label_count = batch.n_out if batch.loss.binary else 1
            self._beta = label_count / compute_observation_weight(batch)
            return
        observation_count = count_observations(batch)
        dof = max(observation_count - self.effective_weights, 0.1)
        # Subtracting 3 is a scale-free prior, which keeps a tiny data set from looking noise-free.
        variance = mean_square * observation_count / max(dof - 3, dof / 4)
        resolution = np.finfo(point.w.dtype).eps * (abs(batch.output_targets).max() or 1.0)
        estimate = max(math.sqrt(variance), float(resolution))
        self._noise_std = math.sqrt(self._noise_std * estimate) if self._noise_std else estimate
        self.noise = self._noise_std * batch.target_scale
        self._beta = 1 / (self._noise_std**2 * compute_observation_curvature(point))


def _assign_weight_groups(net: Network) -> Indices:
    """Return for each weight the ID of the group that shares one α with it."""
    group_ids = np.empty(net.weights.size)
    groups = [array for _, params in net.bind_weights(group_ids) for array in params.values()]
    first_layer, _ = net.trainable_chain[0]
    if isinstance(first_layer, Dense):
        groups[:1] = groups[0]  # Each row of W, the weights of one input, is a group.
    for group_id, group in enumerate(groups):
        group[...] = group_id
    return group_ids.astype(np.intp)
