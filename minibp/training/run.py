"""A training run: the state that is needed to resume it exactly, and its result."""

import copy
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from minibp.data import Array
from minibp.network import Network
from minibp.optimizers.base import Optimizer
from minibp.optimizers.wrappers import Scheduled
from minibp.training.state import Criterion


class Checkpoint(NamedTuple):
    """The weights at one epoch, with their validation loss on the scaled targets."""

    scaled_validation_loss: float
    epoch: int
    w: Array


class Run:
    """The weights, optimizer state, random generator and history after `epoch` epochs."""

    def __init__(self, net: Network, optimizer: Optimizer) -> None:
        self.w = net.weights.copy()
        # The network's weights after the run: the last w, or the best one under EarlyStopping.
        self.final_w = self.w

        self.optimizer_repr = repr(optimizer)
        self._hyperparameters = _collect_hyperparameters(optimizer)
        self.optimizer = copy.deepcopy(optimizer)
        self._share_schedules(optimizer)
        for nested_optimizer in self.optimizer._iterate_optimizers():
            nested_optimizer._layout = net.layout
        self.optimizer.start(self.w.copy())

        self.rng = make_training_rng(net)
        self.history: dict[str, list[float]] = {"loss": [], "validation_loss": [], "seconds": []}
        self.epoch = -1  # Recording the initial weights makes epoch 0.
        self.seconds = 0.0
        self.best = Checkpoint(math.inf, 0, self.w)
        # The best of the earlier epochs, needed when a callback changes the current epoch's losses.
        self._previous_best = self.best

    def increment_epoch(self) -> None:
        """Make the current epoch's record final, and move to the next epoch."""
        self.epoch += 1
        self._previous_best = self.best

    def record_losses(
        self, loss: float, validation_loss: float | None, scaled_validation_loss: float
    ) -> None:
        """Record the current epoch's losses at `w`, replacing any earlier record of this epoch."""
        self.history["loss"][self.epoch :] = [loss]
        self.history["seconds"][self.epoch :] = [self.seconds]
        if validation_loss is None:
            return
        self.history["validation_loss"][self.epoch :] = [validation_loss]
        if scaled_validation_loss < self._previous_best.scaled_validation_loss:
            self.best = Checkpoint(scaled_validation_loss, self.epoch, self.w)
        else:
            self.best = self._previous_best

    def copy_for_resume(self, net: Network, optimizer: Optimizer, has_validation: bool) -> Run:
        """Check that a new `Trainer.fit` call matches this run, and return a copy to continue."""
        if not np.array_equal(net.weights, self.final_w):
            raise ValueError(
                "resume needs net to have the final weights of the resumed run, but they differ. "
                "Pass the latest result, or omit resume to start a new run from net's weights."
            )
        has_same_hyperparameters = (
            repr(optimizer) == self.optimizer_repr
            and _collect_hyperparameters(optimizer) == self._hyperparameters
        )
        if not has_same_hyperparameters and optimizer is not self.optimizer:
            raise ValueError(
                f"resume continues a run of {self.optimizer_repr}, but this trainer has "
                f"{optimizer!r}, with different hyperparameters. Omit resume to change the "
                "optimizer."
            )
        if has_validation != bool(self.history["validation_loss"]):
            fix_hint = "Omit validation." if has_validation else "Pass validation=(x, y)."
            raise ValueError(
                f"resume needs validation data if and only if the resumed run had it. {fix_hint}"
            )
        run = copy.deepcopy(self)
        run._share_schedules(optimizer)
        return run

    def build_result(self, stop: Criterion, converged: bool, reason: str, loss: float) -> Result:
        """Build the `Result`, which gets its own copy of the history."""
        return Result(
            converged=converged,
            reason=reason,
            epochs=self.epoch,
            loss=loss,
            seconds=self.seconds,
            history={key: list(values) for key, values in self.history.items()},
            optimizer=self.optimizer,
            stop=stop,
            _run=self,
        )

    def _share_schedules(self, optimizer: Optimizer) -> None:
        """Use the schedules of `optimizer` and not their copies: a callback may update them."""
        pairs = zip(self.optimizer._iterate_optimizers(), optimizer._iterate_optimizers())
        for copied, original in pairs:
            if isinstance(copied, Scheduled) and isinstance(original, Scheduled):
                copied.f = original.f


def make_training_rng(net: Network) -> np.random.Generator:
    """Return the generator for shuffling and for stochastic layers."""
    # The 1 makes it independent of the random stream that initialized the weights.
    return np.random.default_rng([net.seed, 1])


def _collect_hyperparameters(optimizer: Optimizer) -> list[str]:
    """Return the repr of every scalar attribute of `optimizer` and of its nested optimizers.

    The optimizer's own repr is not enough: it omits arguments that are stored under another name.
    """
    return [
        repr(value)
        for nested_optimizer in optimizer._iterate_optimizers()
        for value in vars(nested_optimizer).values()
        if isinstance(value, int | float | str)
    ]


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of `Trainer.fit`.

    Parameters
    ----------
    converged : bool
        True if a convergence criterion was met or, in a run without one, if the optimizer stalled
        at a minimum. False if a limit ended the run, or if it stalled at a network that is no
        better than a constant prediction.
    reason : str
        Why the run ended, with the likely cause and fix of a detected problem.
    epochs : int
        Number of completed epochs.
    loss : float
        Loss of the network's final weights on the full training set, without the penalty.
    seconds : float
        Wall-clock training time.
    history : dict of str to list of float
        The lists "loss", "validation_loss" and "seconds", with one entry per epoch. Entry 0 is
        before the first update. "validation_loss" is empty without validation data.
    optimizer : Optimizer
        The trainer's copy of the optimizer, in its final state.
    stop : Criterion
        The stopping criterion that was used, with any default epoch limit.
    _run : Run
        Internal state for resuming.
    diverged : bool, default=False
        True only for the result of a `DivergenceError`.
    """

    converged: bool
    reason: str
    epochs: int
    loss: float
    seconds: float
    history: dict[str, list[float]] = field(repr=False)
    optimizer: Any = field(repr=False)
    stop: Criterion = field(repr=False)
    _run: Run = field(repr=False)
    diverged: bool = field(default=False, repr=False)

    @property
    def best_epoch(self) -> int | None:
        """The epoch with the lowest validation loss, or None without validation data."""
        return self._run.best.epoch if self.history["validation_loss"] else None

    def __str__(self) -> str:
        return f"{self.reason}\n{self.epochs:,} epochs, loss {self.loss:.6g}, {self.seconds:.3g} s"


class DivergenceError(ArithmeticError):
    """Raised when the loss or its gradient is not finite, or the loss has grown 1e12-fold.

    Parameters
    ----------
    message : str
        The symptom, the epoch and the likely fix.
    result : Result
        The run up to the divergence, available as the attribute ``result``.
    """

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message, result)  # Unpickling calls the constructor with self.args.
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])
