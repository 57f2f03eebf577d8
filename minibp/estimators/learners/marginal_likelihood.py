"""The marginal likelihood (evidence) of a Gaussian process, and its maximization."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np

from minibp.data import Array
from minibp.estimators.dataset import TINY
from minibp.layers.primitives import compute_squared_distances
from minibp.optimizers.base import Stalled
from minibp.optimizers.lbfgs import LBFGS
from minibp.optimizers.least_squares.cholesky import Cholesky

_MAX_LOG_HYPERPARAMETER = 20  # The bound on a log hyperparameter, which keeps exp from overflowing.
# The bound on a scaled squared distance, which keeps kernel values and their products from
# underflowing.
_MAX_SQUARED_DISTANCE = 600


@dataclass(frozen=True)
class MarginalLikelihoodConfig:
    """The prior on the hyperparameters of a `GaussianProcess`, and the search for them."""

    #: The smallest noise ratio at which a kernel matrix can still be factorized.
    jitter: float = 1e-14
    #: Standard deviations of the Gaussian priors, all wide: of each log length scale about their
    #: mean, of that mean, and of the log noise ratio.
    length_scale_prior_std: float = 1.5
    mean_length_scale_prior_std: float = 2.0
    noise_prior_std: float = 30.0
    #: The grid that is scanned for a starting point. Its inverse length scales, which are divided
    #: by √n_features, range from an almost linear function to dozens of oscillations.
    grid_inverse_length_scales: tuple[float, ...] = (0.15, 0.7, 2.5, 8, 25)
    grid_noise_ratios: tuple[float, ...] = (0.1, 1e-4)
    #: Further starting points, as (inverse length scale, noise ratio): a smooth, noisy process
    #: and a noise-free one.
    restarts: tuple[tuple[float, float], ...] = ((0.7, 0.1), (1, 1e-12))
    max_iterations: int = 60
    #: A search ends once `tolerance_window` iterations raise the log evidence by under `tolerance`.
    tolerance: float = 0.03
    tolerance_window: int = 3


class GaussianProcess:
    """A Gaussian process with an RBF kernel and one length scale per input, conditioned on data.

    `w` holds the log inverse length scales, followed by the log of `noise_ratio`, the noise
    variance over the signal variance. The mean and the variance of `y` are integrated out. `value`
    is -log(evidence * prior). With `w`, `value` and `gradient`, this is a point for `LBFGS`.
    """

    def __init__(
        self, x: Array, y: Array, sample_weight: Array, w: Array, config: MarginalLikelihoodConfig
    ) -> None:
        row_count, n_in = x.shape
        self.w = w
        self._sample_weight = sample_weight
        self._jitter = config.jitter
        log_inverse_length_scales = w[:-1].clip(-_MAX_LOG_HYPERPARAMETER, _MAX_LOG_HYPERPARAMETER)
        self.inverse_length_scales = np.exp(log_inverse_length_scales)
        self.scaled_x = x * self.inverse_length_scales
        self.noise_ratio = math.exp(min(w[-1], _MAX_LOG_HYPERPARAMETER)) + config.jitter

        squared_distances = compute_squared_distances(self.scaled_x, self.scaled_x.T)
        self._kernel = np.exp(-0.5 * squared_distances.clip(max=_MAX_SQUARED_DISTANCE))
        K = self._kernel.copy()
        K.flat[:: row_count + 1] = 1 + self.noise_ratio / sample_weight + config.jitter
        self.cholesky = Cholesky(K)

        # The constant mean is estimated by generalized least squares.
        right_hand_sides = np.column_stack([np.ones(row_count), y])
        self._K_inv_ones, K_inv_y = self.cholesky.solve(right_hand_sides).T
        self.mean = float(K_inv_y.sum() / self._K_inv_ones.sum())
        self.dual_coef: Array = K_inv_y - self.mean * self._K_inv_ones
        self._quadratic_form = max(float((y - self.mean) @ self.dual_coef), TINY)
        #: The standard deviation of the signal.
        self.amplitude = math.sqrt(self._quadratic_form / row_count)

        log_determinant = 2 * np.log(self.cholesky.L.diagonal()).sum()
        log_determinant += np.log(abs(self._K_inv_ones.sum()))
        deviance = (row_count - 1) * math.log(self._quadratic_form) + log_determinant
        deviance += np.log(sample_weight).sum()
        prior_deviance, self._prior_gradient = _evaluate_prior(w, n_in, config)
        self.value = float(deviance + prior_deviance) / 2

    @cached_property
    def gradient(self) -> Array:
        """The gradient of `value`: ½ tr(M dK), where M is K⁻¹ minus a rank-2 term from the data."""
        inverse_factor = self.cholesky.compute_inverse_factor()
        M = inverse_factor.T @ inverse_factor
        vectors = np.array([self._K_inv_ones, self.dual_coef])
        coefficients = [1 / self._K_inv_ones.sum(), (len(M) - 1) / self._quadratic_form]
        M -= (vectors.T * coefficients) @ vectors
        weighted_trace = (M.diagonal() / self._sample_weight).sum()
        noise_gradient = (self.noise_ratio - self._jitter) * weighted_trace / 2
        M *= self._kernel.T
        z = self.scaled_x
        scale_gradient = (z * (M @ z)).sum(axis=0) - M.sum(axis=0) @ z**2
        gradient: Array = np.append(scale_gradient, noise_gradient) + self._prior_gradient
        return gradient


def _evaluate_prior(w: Array, n_in: int, config: MarginalLikelihoodConfig) -> tuple[float, Array]:
    """Return -2 log(prior) at `w` up to a constant, and the gradient of -log(prior).

    The prior favours similar length scales, near √(2 `n_in`), which suits inputs of unit variance.
    """
    log_scales = w[:-1] + math.log(2 * n_in) / 2
    mean_log_scale = log_scales.mean()
    scale_gradient = (log_scales - mean_log_scale) / config.length_scale_prior_std**2
    scale_gradient += mean_log_scale / config.mean_length_scale_prior_std**2 / n_in
    gradient = np.append(scale_gradient, w[-1] / config.noise_prior_std**2)
    return float(gradient @ np.append(log_scales, w[-1])), gradient


@dataclass(frozen=True, eq=False)
class _InfeasiblePoint:
    """Hyperparameters at which the kernel matrix is not numerically positive definite."""

    w: Array
    gradient: Array
    value: float = math.inf


@dataclass(frozen=True, eq=False)
class _EvidenceObjective:
    """The part of the `Objective` interface that `LBFGS` uses, over the hyperparameters."""

    x: Array
    y: Array
    sample_weight: Array
    config: MarginalLikelihoodConfig

    def at(self, w: Array) -> Any:
        try:
            return GaussianProcess(self.x, self.y, self.sample_weight, w, self.config)
        except np.linalg.LinAlgError:
            return _InfeasiblePoint(w, np.full_like(w, np.nan))

    def evaluate_isotropic(self, inverse_length_scale: float, noise_ratio: float) -> Any:
        """Return the point at which all inputs have the same length scale."""
        n_in = self.x.shape[1]
        return self.at(np.log([inverse_length_scale / math.sqrt(n_in)] * n_in + [noise_ratio]))


def maximize_marginal_likelihood(
    x: Array,
    y: Array,
    sample_weight: Array,
    config: MarginalLikelihoodConfig,
    timeout: float,
    with_restarts: bool,
) -> GaussianProcess:
    """Return the process with the highest evidence, searching from the best point of a grid.

    If `with_restarts` is true, the search is repeated from each of ``config.restarts``.
    """
    objective = _EvidenceObjective(x, y, sample_weight, config)
    deadline = perf_counter() + timeout
    grid = {
        (scale, noise_ratio): objective.evaluate_isotropic(scale, noise_ratio)
        for scale in config.grid_inverse_length_scales
        for noise_ratio in config.grid_noise_ratios
    }
    starts = [min(grid.values(), key=lambda point: point.value)]
    if with_restarts:
        for restart in config.restarts:
            start = grid.get(restart) or objective.evaluate_isotropic(*restart)
            if start not in starts:
                starts.append(start)
    optima = [_run_lbfgs(objective, start, deadline) for start in starts]
    best: GaussianProcess = min(optima, key=lambda point: point.value)
    return best


def _run_lbfgs(objective: _EvidenceObjective, point: Any, deadline: float) -> Any:
    """Minimize from `point` until convergence or `deadline`, and return the last point."""
    config = objective.config
    optimizer = LBFGS()
    optimizer.start(point.w)
    values = [math.inf] * config.tolerance_window
    with suppress(Stalled), np.errstate(all="ignore"):
        for _ in range(config.max_iterations):
            improvement = values[-config.tolerance_window] - point.value
            if improvement < config.tolerance or perf_counter() > deadline:
                break
            values.append(point.value)
            point = optimizer.search(objective, point)  # type: ignore[arg-type]
    return point
