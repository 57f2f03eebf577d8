"""The built-in stopping criteria: convergence criteria, and epoch and time limits."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from typing_extensions import override

from minibp.data import check_count, check_number
from minibp.layers import Sigmoid
from minibp.training.state import Criterion, State


@dataclass(frozen=True)
class _ToleranceCriterion(Criterion):
    """A convergence criterion that is met when `measure` is at most the tolerance `goal`."""

    goal: float

    quantity_name: ClassVar[str]

    def __post_init__(self) -> None:
        check_number(f"The goal argument of {type(self).__name__}", self.goal, allow_zero=True)

    @abstractmethod
    def measure(self, state: State) -> float:
        """Compute the quantity that is compared with the tolerance.

        Parameters
        ----------
        state : State
            The current state of the run.

        Returns
        -------
        float
            The criterion is met when this is at most `goal`.
        """

    @override
    def check(self, state: State) -> bool:
        return self.measure(state) <= self.goal

    @override
    def describe(self, state: State) -> str:
        value = self.measure(state)
        return f"the {self.quantity_name} {value:.4g} is within the tolerance {self.goal:g}"


class LossBelow(_ToleranceCriterion):
    """Convergence criterion: the training loss is at most `goal`.

    Parameters
    ----------
    goal : float
        Tolerance on the training loss, which excludes the weight decay penalty.
    """

    quantity_name = "loss"

    @override
    def measure(self, state: State) -> float:
        return state.loss


class GradientBelow(_ToleranceCriterion):
    """Convergence criterion: the Euclidean norm of the gradient is at most `goal`.

    Parameters
    ----------
    goal : float
        Tolerance on the norm of the full-batch gradient, which includes weight decay.
    """

    quantity_name = "gradient norm"
    detects_stall = True

    @override
    def measure(self, state: State) -> float:
        return float(np.linalg.norm(state.gradient))


class MaxAbsoluteError(_ToleranceCriterion):
    """Convergence criterion: every training output is within `goal` of its target.

    Parameters
    ----------
    goal : float
        Tolerance on ``abs(output - target)``. With `BinaryCrossEntropy`, the output is the
        predicted probability.
    """

    quantity_name = "maximum absolute error"

    @override
    def measure(self, state: State) -> float:
        outputs = state.outputs
        if state.objective.loss_function.binary:
            outputs = Sigmoid().forward({}, outputs)
        return float(abs(outputs - state.targets).max())


class MaxRelativeError(_ToleranceCriterion):
    """Convergence criterion: the relative error of every training output is at most `goal`.

    Parameters
    ----------
    goal : float
        Tolerance on ``abs(output - target) / abs(target)``. No target may be 0.
    """

    quantity_name = "maximum relative error"

    @override
    def measure(self, state: State) -> float:
        if not state.targets.all():
            row, column = np.argwhere(state.targets == 0)[0]
            raise ValueError(
                f"y is exactly zero at row {row}, column {column}, where MaxRelativeError is "
                "undefined. Use MaxAbsoluteError instead."
            )
        return float(abs((state.outputs - state.targets) / state.targets).max())


@dataclass(frozen=True)
class EarlyStopping(Criterion):
    """Convergence criterion: the validation loss has not improved for `patience` epochs.

    It needs the ``validation`` argument of `Trainer.fit`. Whichever criterion ends the run, the
    weights with the lowest validation loss are restored.

    Parameters
    ----------
    patience : int, default=6
        Number of consecutive epochs without improvement. MATLAB calls it ``max_fail``.
    """

    patience: int = 6

    detects_stall = True

    def __post_init__(self) -> None:
        check_count("patience", self.patience)

    @override
    def check(self, state: State) -> bool:
        return state.epoch - state.best_epoch >= self.patience

    @override
    def describe(self, state: State) -> str:
        return f"the validation loss did not improve for {self.patience} epochs"


@dataclass(frozen=True)
class MaxEpochs(Criterion):
    """Epoch limit. Reaching it does not count as convergence.

    Parameters
    ----------
    epochs : int
        Maximum number of epochs, including those of a run that is being resumed.
    """

    epochs: int

    budget = True

    def __post_init__(self) -> None:
        check_count("epochs", self.epochs, minimum=0)

    @override
    def check(self, state: State) -> bool:
        return state.epoch >= self.epochs

    @override
    def describe(self, state: State) -> str:
        return f"the limit of {self.epochs:,} epochs was reached"


@dataclass(frozen=True)
class TimeLimit(Criterion):
    """Time limit, checked at the end of each epoch. Reaching it does not count as convergence.

    Parameters
    ----------
    seconds : float
        Maximum wall-clock time, including that of a run that is being resumed.
    """

    seconds: float

    budget = True

    def __post_init__(self) -> None:
        check_number("seconds", self.seconds, allow_zero=True)

    @override
    def check(self, state: State) -> bool:
        return state.seconds >= self.seconds

    @override
    def describe(self, state: State) -> str:
        return f"the time limit of {self.seconds:g} s was reached"
