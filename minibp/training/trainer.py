"""The training loop, which all optimizers share."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from time import perf_counter

import numpy as np

from minibp.data import (
    Data,
    check_instance,
    check_number,
    drop_empty_rows,
    get_column_names,
    select_columns,
)
from minibp.losses import Loss
from minibp.network import Network
from minibp.objective import NonFiniteGradientError, Objective, Point
from minibp.objective.sobolev import compute_input_ranges
from minibp.optimizers.base import Optimizer, Stalled
from minibp.optimizers.wrappers import ScheduleError
from minibp.text import ProgressLine
from minibp.training.callbacks import Callback, Progress, ProgressLineCallback
from minibp.training.criteria import EarlyStopping, MaxEpochs
from minibp.training.observer import Observer
from minibp.training.run import DivergenceError, Result, Run
from minibp.training.state import Criterion
from minibp.training.stochastic import StochasticLayers, StochasticNetworkError
from minibp.training.target_scaling import ScaledObjective

type Validation = tuple[Data, Data] | tuple[Data, Data, Data]

_FALLBACK_EPOCH_LIMIT = MaxEpochs(100_000)


class _LimitAlreadyReachedError(ValueError):
    """A resumed run is at its epoch or time limit before its first step."""


@dataclass
class Trainer:
    """Trains a network by repeating an optimizer's steps until a stopping criterion is met.

    If the network ends in `Rescale`, as with ``mlp(..., scale=(x, y))``, and the loss depends only
    on ``y - target``, the optimizer minimizes the loss of the scaled targets. So the units of the
    targets do not matter. Reported losses and stopping criteria stay in the original units.

    Parameters
    ----------
    loss : Loss
        The loss function.
    optimizer : Optimizer
        The optimizer. Each run works on its own copy, returned as ``result.optimizer``.
    stop : Criterion, default=MaxEpochs(1000)
        The stopping criterion. If it has no limit that guarantees an end, ``MaxEpochs(100_000)``
        is added.
    callbacks : sequence of callable, default=()
        Each is called with the `State` at epoch 0 and after each epoch, and may modify the
        network's weights.
    weight_decay : float, default=0.0
        The coefficient λ of the L2 penalty ½λ‖w‖². Reported losses and loss tolerances exclude
        the penalty.
    shuffle : bool, default=True
        Whether to draw new random mini-batches in each epoch. If False, samples are taken in order.
    progress : bool, default=True
        Whether to show a progress line, in a terminal or notebook, once a fit has run for two
        seconds.

    Examples
    --------
    >>> import minibp as bp
    >>> trainer = Trainer(bp.MSE(), bp.LevenbergMarquardt(), stop=bp.LossBelow(1e-9))
    >>> trainer.fit(bp.mlp(1, 3, 1, seed=0), x=[-1, 0, 1], y=[1, 0, 1]).converged
    True
    """

    loss: Loss
    optimizer: Optimizer
    stop: Criterion = MaxEpochs(1000)
    callbacks: Sequence[Callback] = ()
    weight_decay: float = 0.0
    _: KW_ONLY
    shuffle: bool = True
    progress: bool = True

    def __post_init__(self) -> None:
        check_instance("loss", self.loss, Loss, "MSE()")
        check_instance("optimizer", self.optimizer, Optimizer, "LevenbergMarquardt()")
        check_instance("stop", self.stop, Criterion, "LossBelow(1e-6) | MaxEpochs(1000)")
        check_number("weight_decay", self.weight_decay, allow_zero=True)
        if not isinstance(self.callbacks, Sequence) or not all(map(_is_callback, self.callbacks)):
            raise TypeError(
                "callbacks must be a list of functions f(state), such as [Progress()]; "
                f"got {self.callbacks!r}."
            )

    def fit(
        self,
        net: Network,
        x: Data,
        y: Data,
        validation: Validation | None = None,
        sample_weight: Data | None = None,
        resume: Result | None = None,
        *,
        slopes: Data | None = None,
    ) -> Result:
        """Train a network in place.

        After Ctrl-C, the network has the weights of the last completed epoch.

        Parameters
        ----------
        net : Network
            The network to train, starting from its current weights.
        x : array-like of shape (n_samples, n_inputs)
            Training inputs.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Training targets.
        validation : tuple or None, default=None
            Validation data ``(x, y)``, whose loss is recorded in each epoch. With
            ``(x, y, slopes)``, the validation loss includes the error of the derivatives.
        sample_weight : array-like of shape (n_samples,) or None, default=None
            Non-negative sample weights. A weight of 3 counts as three copies of the sample, and 0
            excludes it.
        resume : Result or None, default=None
            The result of an earlier call. That run continues exactly as if it had not been
            interrupted, and its epochs and seconds count towards the limits.
        slopes : array-like or None, default=None
            Known derivatives of `y` with respect to `x`, to fit along with `y` (Sobolev training).
            They have the shape of ``net.input_jacobian(x)``, with NaN where unknown.

        Returns
        -------
        Result
            Whether the run converged, why it ended, its final loss and its history.

        Raises
        ------
        DivergenceError
            If training diverges. `net` is then unchanged.
        """
        start_time = perf_counter()
        objective = Objective(
            net, self.loss, x, y, sample_weight, self.weight_decay, slopes=slopes, copy=False
        )
        training_objective = ScaledObjective(objective)
        stochastic_layers = StochasticLayers.from_objective(training_objective.scaled)
        if stochastic_layers:
            stochastic_layers.check_training(objective, self.optimizer)
        input_names = net.input_names or get_column_names(x)
        validation_objective = None
        if validation is not None:
            validation_objective = ScaledObjective(
                self._build_validation_objective(net, validation, input_names, x, y, sample_weight)
            )
        elif self.stop.find(EarlyStopping):
            raise ValueError("EarlyStopping needs validation data: pass validation=(x, y) to fit.")

        if resume is None:
            run = Run(net, self.optimizer)
        else:
            check_instance("resume", resume, Result, "the return value of fit")
            run = resume._run.copy_for_resume(net, self.optimizer, validation is not None)
        stop = self.stop if self.stop.is_bounded() else self.stop | _FALLBACK_EPOCH_LIMIT
        callbacks = self._collect_callbacks()
        start_time -= run.seconds  # A resumed run includes the time that it has already used.
        observer = Observer(
            net, training_objective, validation_objective, run, stop, callbacks, start_time
        )

        snapshot = net.weights.copy(), net.input_names, net.binary_logits
        net.input_names = input_names
        net.binary_logits = self.loss.binary
        try:
            # Overflow needs no warning: it makes the loss non-finite, which raises DivergenceError.
            with np.errstate(all="ignore"):
                return self._run_training(observer, stochastic_layers)
        except DivergenceError, ScheduleError, StochasticNetworkError, _LimitAlreadyReachedError:
            net.weights[:], net.input_names, net.binary_logits = snapshot
            raise

    def _run_training(
        self, observer: Observer, stochastic_layers: StochasticLayers | None
    ) -> Result:
        """Run the epochs, and handle each way in which they can end."""
        try:
            triggered = self._run_epochs(observer, stochastic_layers)
            return observer.finish_run(triggered)
        except Stalled as stall:
            return observer.finish_run(stall)
        except NonFiniteGradientError as error:
            fix_hint = "Check that code for division by zero, a root or log of 0, or overflow."
            raise observer.build_divergence_error(str(error), fix_hint) from None
        finally:
            for callback in observer.callbacks:
                if hasattr(callback, "finish") and hasattr(observer, "state"):
                    callback.finish(observer.state)

    def _run_epochs(
        self, observer: Observer, stochastic_layers: StochasticLayers | None
    ) -> list[Criterion]:
        """Train until the stopping criterion is met, and return the criteria that triggered."""
        objective = observer.training.scaled
        run = observer.run
        optimizer = run.optimizer
        stop = observer.stop
        batch_size = optimizer.batch_size
        if batch_size is not None and batch_size >= len(objective.targets):
            batch_size = None

        resume_epoch = run.epoch  # -1 for a new run.
        if resume_epoch < 0:
            observer.end_epoch(objective.at(run.w))
        else:
            observer.update_state(objective.at(run.w))

        while True:
            triggered = stop.find_triggered(observer.state)
            if triggered and batch_size:
                # That loss was accumulated while the weights changed: confirm on the full batch.
                observer.update_state(observer.minimized.at(run.w))
                triggered = stop.find_triggered(observer.state)
            if triggered:
                break
            optimizer.begin_epoch(run.epoch + 1)
            if batch_size:
                current, loss = self._run_mini_batches(observer, stochastic_layers, batch_size)
                observer.end_epoch(current, loss)
            elif stochastic_layers:
                w, _ = stochastic_layers.take_step(optimizer, objective, run.w, run.rng)
                observer.end_epoch(objective.at(w))
            else:
                observer.end_epoch(optimizer.advance(observer.minimized, run.w))

        if run.epoch == resume_epoch and all(criterion.budget for criterion in triggered):
            limits = " and ".join(map(repr, triggered))
            raise _LimitAlreadyReachedError(
                f"resume continues from epoch {run.epoch:,} and {run.seconds:.3g} s, which already "
                f"reaches {limits}: increase that limit."
            )
        return triggered

    def _run_mini_batches(
        self, observer: Observer, stochastic_layers: StochasticLayers | None, batch_size: int
    ) -> tuple[Point, float]:
        """Take one step per mini-batch, and return the last iterate and the accumulated loss."""
        objective = observer.training.scaled
        compute_loss = observer.training.compute_loss
        run = observer.run
        step = run.optimizer.step
        w = run.w
        epoch_loss = 0.0
        for batch in objective.batches(batch_size, run.rng if self.shuffle else None):
            if stochastic_layers:
                w, current = stochastic_layers.take_step(run.optimizer, batch, w, run.rng)
            else:
                current = batch.at(w)
                w = step(batch.with_cached_point(current), current.w)
            epoch_loss += compute_loss(current) * objective.get_batch_fraction(batch)
        return objective.at(w), epoch_loss

    def _build_validation_objective(
        self,
        net: Network,
        validation: Validation,
        input_names: tuple[str, ...] | None,
        x_train: Data,
        y_train: Data,
        sample_weight: Data | None,
    ) -> Objective:
        """Build the validation objective, with its columns in the order of the training data."""
        expected_format = "validation must be a tuple (x, y) or (x, y, slopes)"
        if not isinstance(validation, tuple | list):
            raise TypeError(f"{expected_format}; got {type(validation).__name__}.")
        if len(validation) not in (2, 3):
            raise TypeError(f"{expected_format}; got length {len(validation)}.")
        target_names = get_column_names(y_train)
        try:
            net = net.copy()
            net.input_names = input_names
            x, y = validation[:2]
            given_target_names = get_column_names(y)
            y = select_columns(y, target_names, "y")
            if len(validation) == 2:
                return Objective(net, self.loss, x, y, copy=False)

            # The slopes have no column names, so they cannot be reordered along with y.
            if given_target_names != get_column_names(y):
                raise ValueError(
                    f"y and its slopes need the columns {target_names} in that order; "
                    f"got {given_target_names}."
                )
            # The training ranges weight the slopes, so that the two losses are comparable.
            x_train, _, sample_weight = drop_empty_rows(
                x_train, y_train, sample_weight=sample_weight
            )
            ranges = compute_input_ranges(net, x_train, sample_weight)
            return Objective(net, self.loss, x, y, slopes=validation[2], ranges=ranges, copy=False)
        except ValueError as error:
            raise ValueError(f"In the validation data, {error}") from None

    def _collect_callbacks(self) -> list[Callback]:
        """Return the callbacks, with a progress line unless `Progress` already prints a log."""
        callbacks = list(self.callbacks)
        has_log = any(isinstance(callback, Progress) for callback in callbacks)
        if self.progress and not has_log and ProgressLine.is_interactive():
            callbacks.append(ProgressLineCallback(ProgressLine()))
        return callbacks


def _is_callback(value: object) -> bool:
    # A class is callable too, but [Progress] is a mistake for [Progress()].
    return callable(value) and not isinstance(value, type)
