"""The base classes of all optimizers."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_count, check_number, make_read_only
from minibp.fast_paths import reset_inherited_fast_paths
from minibp.layers.layout import LayerViews, Layout
from minibp.objective import Objective, Point

# Every fit calls repr(optimizer). Uncached, inspect.signature takes a fifth of the setup time.
_get_signature = lru_cache(inspect.signature)


class Stalled(Exception):
    """Raised by an optimizer that can make no further progress.

    `Trainer.fit` catches it, ends the run, and includes its message in `Result.reason`.
    """


class Optimizer(ABC):
    """Base class of optimizers. A subclass implements `step`.

    The trainer works on its own copy of the optimizer, and calls `step` once per batch.

    Attributes
    ----------
    batch_size : int or None
        Number of samples per step. None, the default, means the full training set.
    """

    batch_size: int | None = None
    _layout: Layout | None = None

    def arrays(self, flat: Array) -> list[dict[str, Array]]:
        """Split a flat vector into per-layer views, shaped like ``net.params``.

        It is available from `start` onwards.

        Parameters
        ----------
        flat : ndarray of shape (n_weights,)
            A vector in the order of the weights, such as a gradient or a velocity.

        Returns
        -------
        list of dict of str to ndarray
            For each layer, views into `flat` by parameter name. Writing to them modifies `flat`.
        """
        layout = self._layout
        if layout is None:
            raise ValueError(
                "arrays needs the network's weight layout, which Trainer.fit sets before it calls "
                "start. Call arrays from start, step or direction."
            )
        if np.shape(flat) != (layout.size,):
            raise ValueError(
                f"flat must have shape ({layout.size},), one value per weight; "
                f"got {np.shape(flat)}."
            )
        return [LayerViews(layout, flat, index) for index in range(len(layout))]

    def start(self, w: Array) -> None:  # noqa: B027
        """Initialize the optimizer's state, such as a velocity, for a new run.

        Parameters
        ----------
        w : ndarray of shape (n_weights,)
            The initial weights.
        """

    def begin_epoch(self, n: int) -> None:  # noqa: B027
        """Handle the start of an epoch. By default, do nothing.

        Parameters
        ----------
        n : int
            The epoch number, counted from 1.
        """

    @abstractmethod
    def step(self, objective: Objective, w: Array) -> Array:
        """Compute the next weights.

        Parameters
        ----------
        objective : Objective
            The function to minimize, on the current batch.
        w : ndarray of shape (n_weights,)
            The current weights. Do not modify them.

        Returns
        -------
        ndarray of shape (n_weights,)
            The next weights. To reject a step, return `w`.

        Raises
        ------
        Stalled
            If no step can make progress.
        """

    def advance(self, objective: Objective, w: Array) -> Point:
        """Take a step and evaluate the objective there. The trainer's full-batch loop calls this.

        Parameters
        ----------
        objective : Objective
            The function to minimize.
        w : ndarray of shape (n_weights,)
            The current weights.

        Returns
        -------
        Point
            The objective at the weights that `step` returns.
        """
        return objective.at(self.step(objective, w))

    def _iterate_optimizers(self) -> Iterator[Optimizer]:
        """Yield this optimizer and all nested ones: attributes, also in lists, tuples or dicts."""
        yield self
        for attribute in vars(self).values():
            if isinstance(attribute, dict):
                elements = list(attribute.values())
            elif isinstance(attribute, list | tuple):
                elements = list(attribute)
            else:
                elements = [attribute]
            for element in elements:
                if isinstance(element, Optimizer):
                    yield from element._iterate_optimizers()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Search.advance bypasses step, so a subclass that overrides step must not inherit it.
        reset_inherited_fast_paths(cls, Optimizer, advance=["step"])

    @override
    def __repr__(self) -> str:
        names = [name for name in _get_signature(type(self)).parameters if name in vars(self)]
        arguments = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__name__}({arguments})"


class FirstOrder(Optimizer):
    """Base class of optimizers of the form w ← w + lr · direction(gradient).

    A subclass implements `direction`, in which `weights` holds the current weights.

    Parameters
    ----------
    lr : float
        Learning rate. Must be positive.
    batch_size : int or None, default=None
        Number of samples per step. None means the full training set.
    """

    _current_w: Array | None = None

    def __init__(self, lr: float, batch_size: int | None = None) -> None:
        self.lr = check_number("The learning rate lr", lr)
        self.batch_size = None if batch_size is None else check_count("batch_size", batch_size)

    @property
    def weights(self) -> Array:
        """The current flat weights, read-only. They are available in `direction`."""
        if self._current_w is None:
            raise AttributeError("weights is set by FirstOrder.step: read it in direction.")
        return make_read_only(self._current_w.view())

    @abstractmethod
    def direction(self, grad: Array) -> Array:
        """Compute the update for a learning rate of 1.

        Parameters
        ----------
        grad : ndarray of shape (n_weights,)
            The gradient of the objective on the current batch.

        Returns
        -------
        ndarray of shape (n_weights,)
            The update direction, such as ``-grad`` for gradient descent.
        """

    @override
    def step(self, objective: Objective, w: Array) -> Array:
        self._current_w = w
        return w + self.lr * self.direction(objective.gradient(w))


class Search(Optimizer):
    """Base class of optimizers that evaluate trial points, as a line search does.

    A subclass implements `search`. The trainer reuses the forward pass of the accepted point.
    """

    @abstractmethod
    def search(self, objective: Objective, here: Point) -> Point:
        """Find the next iterate.

        Parameters
        ----------
        objective : Objective
            The function to minimize.
        here : Point
            The current iterate.

        Returns
        -------
        Point
            The next iterate, from ``objective.at``. To reject the step, return `here`.

        Raises
        ------
        Stalled
            If no step can make progress.
        """

    @override
    def step(self, objective: Objective, w: Array) -> Array:
        return self.search(objective, objective.at(w)).w.copy()

    @override
    def advance(self, objective: Objective, w: Array) -> Point:
        return self.search(objective, objective.at(w))
