"""The Levenberg–Marquardt optimizer."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from typing_extensions import Self, override

from minibp.data import Array, check_number
from minibp.objective import GaussNewton, Objective, Point
from minibp.optimizers.base import Search, Stalled
from minibp.optimizers.edits import EditDamping
from minibp.optimizers.least_squares.damped_system import Solver, build_damped_solver
from minibp.optimizers.least_squares.geodesic import compute_geodesic_rhs, iterate_trial_points
from minibp.optimizers.least_squares.initialization import (
    has_random_weights,
    initialize_first_layer,
)
from minibp.optimizers.least_squares.likelihood import compute_observation_curvature
from minibp.optimizers.least_squares.output_layer import OutputLayer
from minibp.optimizers.least_squares.parameter_scale import compute_parameter_scale
from minibp.optimizers.least_squares.penalty import Penalty
from minibp.optimizers.least_squares.prior import WeightPrior
from minibp.optimizers.least_squares.subsampling import Subsampler

# This fraction of each diagonal entry is always added, and keeps the system solvable.
_MIN_RELATIVE_DAMPING = 4 * float(np.finfo(np.float64).eps)
# The matrix may be float32 if damping / mean diagonal entry exceeds this, as that masks rounding.
_MIN_FLOAT32_DAMPING_RATIO = 1e-4
_MAX_MEMORY_BYTES = 4e9  # For the four (n_weights, n_weights) matrices that a step holds at once.
# The minimum relative loss reduction of a step on a subsample. Below it, steps fit the noise.
_MIN_SUBSAMPLE_REDUCTION = 0.05
# The run stalls if this many epochs reduce the objective by less than the relative tolerance.
_STALL_EPOCHS = 50
_STALL_TOLERANCE = 1e-3
_MIN_MU = 1e-40
_MAX_MU = 1e10
_INITIALIZATION_MU_DIVISOR = 100  # The initialization replaces the first, heavily damped steps.
_SHORT_STEP_LENGTH = 0.7  # If only a shorter fraction of a step is accepted, mu increases.
_RELEASE_MU = 1e-6  # mu is lowered to this when the prior is released after a stall.


class LevenbergMarquardt(Search):
    """Damped Gauss–Newton steps, which solve (JᵀJ + damping · I) step = -Jᵀe.

    It is the fastest way to an accurate fit of a small network, and takes up to 11,180 weights.

    Parameters
    ----------
    mu : float, default=0.1
        The initial damping parameter.
    factor : float, default=3.0
        `mu` is multiplied by it after a rejected step, and divided by it after a good step.
    tuned : bool, default=True
        Use the refinements below, which cut the time to a given loss over tenfold. `classic`
        uses none.

    Notes
    -----
    - The damping is `mu` times the first step's mean diagonal entry, so it has no units.
    - Each step has a second-order correction (geodesic acceleration; Transtrum and Sethna, 2012).
    - Under squared error the output layer is solved at each trial point (variable projection).
    - The first step may re-initialize a first layer that still has its random weights, to
      distribute its units over the data. Trained or given weights are always kept.
    - Without `weight_decay`, a weak prior prevents large weights that cancel on noisy data. It
      vanishes with the loss, and is removed if the data determine all weights.
    - JᵀJ is computed in float32 while the damping is high.
    - On a large data set, an epoch is a few steps on a subsample. They are accepted if the loss on
      all samples decreases.
    """

    def __init__(self, mu: float = 0.1, factor: float = 3.0, *, tuned: bool = True) -> None:
        self.mu = check_number("mu", mu)
        self.factor = check_number("factor", factor)
        if factor <= 1:
            raise ValueError(f"factor must be above 1, not {factor}.")
        self.tuned = tuned

    @classmethod
    def classic(cls) -> Self:
        """Create the textbook algorithm, MATLAB's ``trainlm``.

        Returns
        -------
        LevenbergMarquardt
            An optimizer with ``mu=0.001``, ``factor=10`` and no accelerations.
        """
        return cls(1e-3, 10.0, tuned=False)

    @override
    def start(self, w: Array) -> None:
        required_bytes = 4 * 8 * w.size**2
        if required_bytes > _MAX_MEMORY_BYTES:
            raise ValueError(
                f"{type(self).__name__} would solve a {w.size:,} x {w.size:,} system, which takes "
                f"{required_bytes / 1e9:,.1f} GB of memory; its limit is "
                f"{_MAX_MEMORY_BYTES / 1e9:g} GB. Use LBFGS() or Adam(), or a smaller network."
            )
        self._damping_scale = 0.0  # The damping at mu = 1. The first damped step sets it.
        self._mean_diagonal = 0.0  # The latest Gauss–Newton matrix's mean diagonal entry.
        self._should_initialize = False
        self._prior: WeightPrior | None = None  # The first epoch sets it.
        self._edit_damping = EditDamping()
        self._subsampler = Subsampler()
        self._recent_reductions: deque[float] = deque(maxlen=_STALL_EPOCHS)

    @override
    def search(self, objective: Objective, here: Point) -> Point:
        self._edit_damping.update(here)
        trial = self._run_epoch(objective, here)
        self._edit_damping.record_step(here, trial)
        return trial

    def _run_epoch(self, objective: Objective, current: Point) -> Point:
        if not self.tuned:
            self._raise_if_stalled(current)
            trial = self._take_damped_step(GaussNewton(current), Penalty.zeros(current.w.size))
            self._recent_reductions.append(current.value - trial.value)
            return trial
        if self._prior is None:
            self._should_initialize = has_random_weights(current)
            self._prior = WeightPrior(objective, current, self._should_initialize)
        try:
            return self._run_accelerated_epoch(objective.inputs, current, self._prior)
        except Stalled:
            if not self._prior.release(current):
                raise
        self.mu = min(self.mu, _RELEASE_MU)
        self._recent_reductions.clear()
        return self._run_accelerated_epoch(objective.inputs, current, self._prior)

    def _raise_if_stalled(self, current: Point) -> None:
        """Raise `Stalled` if the recent steps have hardly reduced the objective."""
        if len(self._recent_reductions) == _STALL_EPOCHS:
            reduction = sum(self._recent_reductions)
            if reduction < _STALL_TOLERANCE * abs(current.value + reduction):
                raise Stalled(f"the loss decreased by less than 0.1% in {_STALL_EPOCHS} epochs")

    def _run_accelerated_epoch(self, inputs: Array, current: Point, prior: WeightPrior) -> Point:
        """Step on a subsample or on all samples. The initialization always covers all `inputs`."""
        self._raise_if_stalled(current)
        penalty = prior.build_penalty(current)
        optimize = partial(self._optimize_subsample, inputs, penalty)
        trial = self._subsampler.search(current, optimize)
        trial = trial or self._take_accelerated_step(inputs, penalty, current)
        if not prior.is_plausible(current, trial):
            raise Stalled("further steps would fit noise with large weights")
        penalty_reduction = penalty.compute_value(current.w) - penalty.compute_value(trial.w)
        self._recent_reductions.append(current.value - trial.value + penalty_reduction)
        return trial

    def _optimize_subsample(
        self, inputs: Array, penalty: Penalty, current: Point, max_step_count: int
    ) -> Point:
        """Take steps on a subsample until they gain little. A stall on it does not end the run."""
        for _ in range(max_step_count):
            value, mu = current.value, self.mu
            try:
                current = self._take_accelerated_step(inputs, penalty, current)
            except Stalled:
                self.mu = mu
            if not value - current.value > _MIN_SUBSAMPLE_REDUCTION * abs(value):
                break
        return current

    def _take_accelerated_step(self, inputs: Array, penalty: Penalty, current: Point) -> Point:
        if self._should_initialize:
            self._should_initialize = False
            output_layer = OutputLayer.from_network(current.net, current.batch.loss)
            if output_layer and (trial := initialize_first_layer(current, output_layer, inputs)):
                self.mu /= _INITIALIZATION_MU_DIVISOR
                return trial
        use_float32 = (
            self.mu * self._damping_scale > _MIN_FLOAT32_DAMPING_RATIO * self._mean_diagonal
        )
        return self._take_damped_step(GaussNewton(current, use_float32), penalty)

    def _take_damped_step(self, gauss_newton: GaussNewton, penalty: Penalty) -> Point:
        """Raise the damping until a step lowers the objective plus `penalty`, and take it."""
        current, w = gauss_newton.point, gauss_newton.point.w
        value = current.value + penalty.compute_value(w)
        negative_gradient = -(gauss_newton.gradient + penalty.compute_gradient(w))
        if not negative_gradient.any():
            raise Stalled("the gradient is zero")
        self._update_scales(gauss_newton)
        decay = penalty.coefficients + current.weight_decay
        base_damping = _MIN_RELATIVE_DAMPING * gauss_newton.diagonal + decay
        edit_factors = self._edit_damping.factors
        edit_damping = 0.0 if edit_factors is None else edit_factors * self._mean_diagonal

        is_retry = False
        while self.mu <= _MAX_MU:
            damping = (self.mu * self._damping_scale + edit_damping) * self._damping_diagonal
            with suppress(np.linalg.LinAlgError):  # A singular system counts as a rejected step.
                solve = build_damped_solver(gauss_newton, base_damping + damping)
                step = solve(negative_gradient)
                predicted_reduction = float(step.dot(damping * step + negative_gradient)) / 2
                if is_retry and 0 <= predicted_reduction < np.finfo(w.dtype).eps * abs(value) / 4:
                    raise Stalled("no step lowers the loss by more than rounding error")
                for step_length, trial in self._iterate_trials(
                    gauss_newton, solve, step, penalty, damping
                ):
                    # An infinite weight makes this NaN, even where saturated units hide it.
                    actual_reduction = value - trial.value - penalty.compute_value(trial.w)
                    if 0 < actual_reduction < math.inf:
                        self._update_mu(step_length, actual_reduction, predicted_reduction, value)
                        return trial
            self.mu *= self.factor
            is_retry = True
        raise Stalled("no step lowers the loss, even with mu above 1e10")

    def _update_scales(self, gauss_newton: GaussNewton) -> None:
        """Record the matrix's mean diagonal entry and, at the first step, set up the damping."""
        point = gauss_newton.point
        if not self._damping_scale:
            self._output_layer = OutputLayer.from_network(point.net, point.batch.loss)
            self._damping_diagonal: Array = np.ones(point.w.size)
            if self.tuned:  # A weight on a large input has a larger effect, and is damped more.
                self._damping_diagonal = compute_parameter_scale(point, self._output_layer) ** 2
        self._mean_diagonal = (
            float((gauss_newton.diagonal / self._damping_diagonal).sum()) / point.w.size
        )
        if not self._damping_scale:
            self._damping_scale = (
                self._mean_diagonal if self.tuned else compute_observation_curvature(point)
            )

    def _iterate_trials(
        self,
        gauss_newton: GaussNewton,
        solve: Solver,
        step: Array,
        penalty: Penalty,
        damping: Array,
    ) -> Iterator[tuple[float, Point]]:
        """Yield (step_length, trial) for each trial point along `step`."""
        current = gauss_newton.point
        if not self.tuned:
            yield 1.0, current.with_weights(current.w + step)
            return
        acceleration = solve(-compute_geodesic_rhs(gauss_newton, step))
        for step_length, w in iterate_trial_points(
            current.w, step, acceleration, self._damping_diagonal
        ):
            trial = current.with_weights(w)
            if self._output_layer:
                trial = self._output_layer.solve(trial, penalty, damping, _MIN_RELATIVE_DAMPING)
            yield step_length, trial

    def _update_mu(
        self, step_length: float, actual_reduction: float, predicted_reduction: float, value: float
    ) -> None:
        """Adapt `mu` after an accepted step, by how well the quadratic model predicted it."""
        if not self.tuned:
            multiplier = 1 / self.factor
        elif step_length < _SHORT_STEP_LENGTH:
            multiplier = 2.0
        elif actual_reduction > predicted_reduction / 2:
            # The damping also shrinks with the norm of the residuals (Fan and Yuan, 2005).
            remaining_fraction = 1 - min(actual_reduction / value, 0.99) if value > 0 else 1
            multiplier = math.sqrt(remaining_fraction) / self.factor
        elif actual_reduction > predicted_reduction / 4:
            multiplier = 1.0
        else:
            multiplier = 1.5
        self.mu = max(self.mu * multiplier, _MIN_MU)
