"""The state of a run after each epoch, and the base class of the criteria that examine it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NoReturn

from typing_extensions import override

from minibp.data import Array, check_instance
from minibp.objective import Objective
from minibp.optimizers.base import Optimizer
from minibp.training.target_scaling import ScaledObjective


@dataclass(repr=False, eq=False)
class State:
    """The state of a training run after an epoch, as passed to criteria and callbacks.

    The arrays `weights`, `gradient`, `outputs` and `targets` are computed on first access. Later
    epochs do not overwrite them, so they are safe to store.

    Parameters
    ----------
    epoch : int
        Number of completed epochs. Epoch 0 is before the first update.
    loss : float
        Training loss, without the penalty. With mini-batches, it is accumulated over the epoch's
        batches.
    validation_loss : float or None
        Validation loss, or None without validation data.
    best_epoch : int
        The epoch with the lowest validation loss so far.
    seconds : float
        Elapsed wall-clock time.
    history : dict of str to list of float
        The lists "loss", "validation_loss" and "seconds", as in `Result`.
    objective : Objective
        The training objective, in the units of the targets.
    optimizer : Optimizer
        The trainer's copy of the optimizer.
    stop : Criterion
        The run's stopping criterion.
    _w : ndarray of shape (n_weights,)
        Internal reference to the weights. Use `weights` instead.
    _scaling : ScaledObjective
        Internal conversion from the optimizer's units.
    _minimized : Objective
        Internal objective of the optimizer, which caches the current forward pass.
    """

    epoch: int
    loss: float
    validation_loss: float | None
    best_epoch: int
    seconds: float
    history: dict[str, list[float]]
    objective: Objective
    optimizer: Optimizer
    stop: Criterion
    _w: Array
    _scaling: ScaledObjective
    _minimized: Objective

    @cached_property
    def weights(self) -> Array:
        """The flat weight vector, of shape (n_weights,)."""
        return self._w.copy()

    @cached_property
    def gradient(self) -> Array:
        """The full-batch gradient with any weight decay, in the units of `loss`, (n_weights,)."""
        return self._scaling.compute_gradient(self._minimized.at(self._w))

    @cached_property
    def outputs(self) -> Array:
        """The network's outputs on the training set, of shape (n_samples, n_outputs)."""
        return self._scaling.compute_outputs(self._minimized.at(self._w))

    @cached_property
    def targets(self) -> Array:
        """The training targets, of shape (n_samples, n_outputs)."""
        return self.objective.targets.copy()


class Criterion(ABC):
    """Base class of stopping criteria. A subclass implements `check`.

    Criteria combine with ``|`` (stop when either is met) and ``&`` (stop when both are).

    Attributes
    ----------
    budget : bool
        False, the default, for a convergence criterion. True for a limit such as `MaxEpochs`:
        reaching a limit does not count as convergence.
    detects_stall : bool
        True for a convergence criterion that shows only that progress has ended, and not that the
        fit is good. The trainer then checks the fit before it reports convergence. False by
        default.
    """

    budget: ClassVar[bool] = False
    detects_stall: ClassVar[bool] = False

    @abstractmethod
    def check(self, state: State) -> bool:
        """Decide whether to stop. The trainer calls it at epoch 0 and after each epoch.

        Parameters
        ----------
        state : State
            The current state of the run.

        Returns
        -------
        bool
            True to stop.
        """

    def describe(self, state: State) -> str:
        """Describe how the criterion was met.

        Parameters
        ----------
        state : State
            The final state of the run.

        Returns
        -------
        str
            A clause for `Result.reason`, without a final period.
        """
        return f"{type(self).__name__} was met"

    def find_triggered(self, state: State) -> list[Criterion]:
        """Find the individual criteria that stop the run now.

        Parameters
        ----------
        state : State
            The current state of the run.

        Returns
        -------
        list of Criterion
            The criteria that cause the stop. Empty if the run continues.
        """
        return [self] if self.check(state) else []

    def find[C: Criterion](self, criterion_type: type[C]) -> list[C]:
        """Find the individual criteria of one type within this criterion.

        Parameters
        ----------
        criterion_type : type
            A subclass of `Criterion`.

        Returns
        -------
        list of Criterion
            The instances of `criterion_type`, from left to right.
        """
        return [self] if isinstance(self, criterion_type) else []

    def is_bounded(self) -> bool:
        """Check whether limits guarantee that the run ends.

        Returns
        -------
        bool
            True if the run ends even when no convergence criterion is ever met.
        """
        return self.budget

    def has_convergence_criterion(self) -> bool:
        """Check whether any individual criterion is a convergence criterion.

        Returns
        -------
        bool
            False if all the individual criteria are limits.
        """
        criteria = self.find(Criterion)  # type: ignore[type-abstract]
        return not all(criterion.budget for criterion in criteria)

    def __or__(self, other: Criterion) -> Criterion:
        return _CompositeCriterion(self, "|", other)

    def __and__(self, other: Criterion) -> Criterion:
        return _CompositeCriterion(self, "&", other)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "Combine criteria with | and &: Python's `or` and `and` would discard one operand."
        )


@dataclass(frozen=True)
class _CompositeCriterion(Criterion):
    """Two criteria combined with ``|`` or ``&``."""

    left: Criterion
    operator: Literal["|", "&"]
    right: Criterion

    def __post_init__(self) -> None:
        check_instance("Each operand of | and &", self.right, Criterion, "MaxEpochs(1000)")

    @override
    def check(self, state: State) -> bool:
        return bool(self.find_triggered(state))

    @override
    def find_triggered(self, state: State) -> list[Criterion]:
        left_triggered = self.left.find_triggered(state)
        right_triggered = self.right.find_triggered(state)
        if self.operator == "|" or (left_triggered and right_triggered):
            return left_triggered + right_triggered
        return []

    @override
    def find[C: Criterion](self, criterion_type: type[C]) -> list[C]:
        return self.left.find(criterion_type) + self.right.find(criterion_type)

    @override
    def is_bounded(self) -> bool:
        if self.operator == "|":
            return self.left.is_bounded() or self.right.is_bounded()
        return self.left.is_bounded() and self.right.is_bounded()

    @override
    def __repr__(self) -> str:
        return f"({self.left!r} {self.operator} {self.right!r})"
