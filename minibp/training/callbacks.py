"""Callbacks that report training progress.

A callback is any callable that takes a `State`. If it has a ``finish(state)`` method, the trainer
calls that once, when the run ends.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minibp.data import check_count
from minibp.text import ProgressLine
from minibp.training.criteria import GradientBelow, LossBelow, MaxEpochs
from minibp.training.state import State

type Callback = Callable[[State], object]


@dataclass(frozen=True)
class Progress:
    """Callback that prints a log line in MATLAB's format at regular intervals.

    A slash separates each value from its limit or tolerance, if the run has one:
    ``Momentum, Epoch 50/300, MSE 0.00532188/1e-05, Gradient 0.213222/1e-10``

    Parameters
    ----------
    every : int, default=50
        Number of epochs between log lines. The first and last epochs are always printed.
    """

    every: int = 50

    def __post_init__(self) -> None:
        check_count("every", self.every)

    def __call__(self, state: State) -> None:
        if state.epoch % self.every == 0:
            print(_format_log_line(state))

    def finish(self, state: State) -> None:
        """Print the last epoch, unless it has already been printed.

        Parameters
        ----------
        state : State
            The final state of the run.
        """
        if state.epoch % self.every != 0:
            print(_format_log_line(state))


def _format_log_line(state: State) -> str:
    epoch_field = f"Epoch {state.epoch}"
    if epoch_limits := state.stop.find(MaxEpochs):
        epoch_field += f"/{epoch_limits[0].epochs}"

    loss_field = f"{type(state.objective.loss_function).__name__} {state.loss:g}"
    if loss_criteria := state.stop.find(LossBelow):
        loss_field += f"/{loss_criteria[0].goal:g}"

    gradient_field = f"Gradient {np.linalg.norm(state.gradient):g}"
    if gradient_criteria := state.stop.find(GradientBelow):
        gradient_field += f"/{gradient_criteria[0].goal:g}"

    fields = [type(state.optimizer).__name__, epoch_field, loss_field, gradient_field]
    if state.validation_loss is not None:
        fields.append(f"Validation {state.validation_loss:g}")
    return ", ".join(fields)


@dataclass
class ProgressLineCallback:
    """Shows `prefix`, the epoch, the loss and the elapsed time on a `ProgressLine` during a fit."""

    progress_line: ProgressLine
    prefix: str = ""

    def __call__(self, state: State) -> None:
        status = f"epoch {state.epoch:,}  loss {state.loss:.4g}  {state.seconds:.1f} s"
        self.progress_line.show(self.prefix + status)

    def finish(self, state: State) -> None:
        """Clear the progress line."""
        self.progress_line.clear()
