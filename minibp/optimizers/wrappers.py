"""Learning-rate schedules and gradient clipping.

Each wraps any optimizer that has a learning rate, and they nest in any order.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_instance, check_number
from minibp.objective import Objective, Point
from minibp.optimizers.base import Optimizer, Search

# The constants of AdaptiveLR.
_LR_INCREASE_FACTOR = 1.05
_LR_DECREASE_FACTOR = 0.7
_MAX_RELATIVE_LOSS_INCREASE = 0.04


class ScheduleError(ValueError):
    """A schedule returned something other than a finite, non-negative number."""


class Wrapper(Optimizer):
    """Multiplies the whole update of another optimizer, momentum included, by `lr_multiplier`."""

    def __init__(self, optimizer: Optimizer) -> None:
        check_instance("The wrapped optimizer", optimizer, Optimizer, "Momentum(0.05)")
        if not hasattr(optimizer, "lr"):
            raise TypeError(
                f"{type(self).__name__} needs an optimizer with a learning rate lr, such as "
                f"Momentum(0.05) or any other FirstOrder. {type(optimizer).__name__} has none: "
                "use it without the wrapper."
            )
        self.optimizer: Any = optimizer
        self.batch_size = optimizer.batch_size
        self.lr_multiplier = 1.0

    @property
    def lr(self) -> float:
        """The current effective learning rate."""
        return float(self.lr_multiplier * self.optimizer.lr)

    @override
    def start(self, w: Array) -> None:
        self.optimizer.start(w)

    @override
    def begin_epoch(self, n: int) -> None:
        self.optimizer.begin_epoch(n)

    @override
    def step(self, objective: Objective, w: Array) -> Array:
        next_w: Array = self.optimizer.step(objective, w)
        if self.lr_multiplier == 1:
            return next_w
        return w + self.lr_multiplier * (next_w - w)


class Scheduled(Wrapper):
    """Learning-rate schedule: multiplies an optimizer's learning rate by ``f(epoch)``.

    Parameters
    ----------
    rule : Optimizer
        The optimizer to wrap. It must have a learning rate ``lr``.
    f : callable
        The schedule. It takes the epoch number, counted from 1, and returns a finite,
        non-negative multiplier. Any other value makes `Trainer.fit` raise ValueError.
    """

    def __init__(self, rule: Optimizer, f: Callable[[int], float]) -> None:
        super().__init__(rule)
        if not callable(f):
            raise TypeError(
                f"f must be a function of the epoch, such as lambda epoch: 0.99**epoch; got {f!r}."
            )
        self.f = f

    @override
    def begin_epoch(self, n: int) -> None:
        super().begin_epoch(n)
        # Indexing with () turns a 0-d array, such as np.where returns, into a scalar.
        multiplier = np.asarray(self.f(n))[()]
        try:
            self.lr_multiplier = check_number(
                f"The schedule's value for epoch {n}", multiplier, allow_zero=True
            )
        except (TypeError, ValueError) as error:
            raise ScheduleError(f"{error} The network is unchanged.") from None

    @override
    def __repr__(self) -> str:
        schedule_name = getattr(self.f, "__name__", type(self.f).__name__)
        return f"{type(self).__name__}({self.optimizer!r}, {schedule_name})"


class DecayingLR(Scheduled):
    """Inverse square root schedule: the learning rate in epoch n is lr / √n.

    Parameters
    ----------
    optimizer : Optimizer
        The optimizer to wrap. It must have a learning rate ``lr``.
    """

    def __init__(self, optimizer: Optimizer) -> None:
        super().__init__(optimizer, _compute_inverse_sqrt)

    __repr__ = Optimizer.__repr__


def _compute_inverse_sqrt(epoch: int) -> float:
    return 1 / math.sqrt(epoch)


class Clipped(Wrapper):
    """Gradient clipping: scales down any gradient whose Euclidean norm exceeds `norm`.

    Parameters
    ----------
    rule : Optimizer
        The optimizer that receives the clipped gradients. It must have a learning rate ``lr``.
    norm : float
        Maximum Euclidean norm of the gradient.
    """

    def __init__(self, rule: Optimizer, norm: float) -> None:
        super().__init__(rule)
        self.norm = check_number("norm", norm)

    @override
    def step(self, objective: Objective, w: Array) -> Array:
        return super().step(cast(Objective, _ClippedObjective(objective, self.norm)), w)

    @override
    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.optimizer!r}, {self.norm!r})"


@dataclass
class _ClippedObjective:
    """A proxy for an `Objective` that clips its gradients and delegates everything else."""

    objective: Objective
    max_norm: float

    def at(self, w: Array) -> _ClippedPoint:
        return _ClippedPoint(self.objective.at(w), self.max_norm)

    def gradient(self, w: Array) -> Array:
        return self.at(w).gradient

    def __getattr__(self, name: str) -> Any:
        return getattr(self.objective, name)


@dataclass
class _ClippedPoint:
    """A proxy for a `Point` that clips its gradient and delegates everything else."""

    point: Point
    max_norm: float

    @property
    def gradient(self) -> Array:
        gradient = self.point.gradient
        # In float32, the sum of squares of a large gradient could overflow.
        norm = float(np.linalg.norm(gradient.astype(np.float64, copy=False)))
        return gradient * (self.max_norm / norm if norm > self.max_norm else 1.0)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.point, name)


class AdaptiveLR(Search, Wrapper):
    """Adaptive learning rate: grows while the loss decreases, and shrinks after an overshoot.

    A step that reduces the loss raises the learning rate by 5%. A step that increases the loss by
    more than 4% is rejected: the learning rate drops by 30% and the wrapped optimizer's state is
    reset. Wrapping `BatchGD` gives MATLAB's ``traingda``, and a damped `Momentum` ``traingdx``.

    Parameters
    ----------
    optimizer : Optimizer
        The optimizer to wrap. It must have a learning rate ``lr``, and ``batch_size=None``.
    """

    def __init__(self, optimizer: Optimizer) -> None:
        super().__init__(optimizer)
        if self.batch_size is not None:
            raise ValueError(
                "AdaptiveLR compares losses on the full training set, so it cannot wrap an "
                f"optimizer with batch_size={self.batch_size}. Use batch_size=None, or DecayingLR."
            )

    @override
    def start(self, w: Array) -> None:
        super().start(w)
        self.lr_multiplier = 1.0

    @override
    def search(self, objective: Objective, here: Point) -> Point:
        # self.step is Search.step, which would call this method again.
        trial = objective.at(Wrapper.step(self, objective, here.w))
        max_value = here.value + _MAX_RELATIVE_LOSS_INCREASE * abs(here.value)
        if not trial.value <= max_value:  # NaN is rejected too.
            self.lr_multiplier *= _LR_DECREASE_FACTOR
            self.optimizer.start(here.w.copy())
            return here
        if trial.value < here.value:
            self.lr_multiplier *= _LR_INCREASE_FACTOR
        return trial
