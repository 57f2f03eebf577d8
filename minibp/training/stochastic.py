"""Training steps through stochastic layers, such as `Dropout`."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from minibp.data import Array
from minibp.layers import Layer, Sum, chain
from minibp.objective import Objective, Point
from minibp.optimizers.base import Optimizer, Search


class StochasticNetworkError(ValueError):
    """The optimizer or the data cannot be used with a stochastic layer."""


class StochasticLayers:
    """Draws the layers of each training pass. `name` is that of the first stochastic layer."""

    def __init__(self, name: str, layers: list[Layer], widths: list[int]) -> None:
        self.name = name
        self._layers = layers
        self._widths = widths

    @classmethod
    def from_objective(cls, objective: Objective) -> StochasticLayers | None:
        """Return None if the objective's network is deterministic."""
        layers = [layer for layer, _ in objective.net.trainable_chain]
        if not any(layer.has_training_layer for layer in layers):
            return None
        widths = chain.compute_widths(objective.net.trainable_chain, objective.inputs.shape[1])
        probes = chain.make_training_layers(layers, widths, 1, np.random.default_rng(0))
        name = _find_replaced_layer_name(layers, probes)
        return cls(name, layers, widths) if name else None

    def check_training(self, objective: Objective, optimizer: Optimizer) -> None:
        """Reject slopes, and an optimizer that is known to compare losses."""
        if objective.batch.slope_layer:
            raise StochasticNetworkError(
                f"slopes cannot be fitted through the stochastic layer {self.name}, because they "
                "are finite differences between passes. Remove that layer."
            )
        for nested_optimizer in optimizer._iterate_optimizers():
            if isinstance(nested_optimizer, Search):
                raise self.build_optimizer_error(nested_optimizer)

    def build_optimizer_error(self, optimizer: Optimizer) -> StochasticNetworkError:
        """Build the error for an optimizer that compares losses."""
        return StochasticNetworkError(
            f"{type(optimizer).__name__} compares the loss between points, but the stochastic "
            f"layer {self.name} changes the loss in every pass. Use Adam(), or remove that layer."
        )

    def draw_objective(self, objective: Objective, rng: np.random.Generator) -> Objective:
        """Return `objective` with newly drawn training layers."""
        row_count = len(objective.inputs)
        net = objective.net.copy()
        training_layers = chain.make_training_layers(self._layers, self._widths, row_count, rng)
        net.layers = net.layers[: len(net.fixed_chain)] + training_layers
        net.chunk_row_count = row_count  # The draws are for all rows at once.
        return objective.with_problem(net, objective.batch, objective.loss_function)

    def take_step(
        self, optimizer: Optimizer, objective: Objective, w: Array, rng: np.random.Generator
    ) -> tuple[Array, Point]:
        """Step from `w` through new training layers. Return the next weights, and that pass."""
        objective = self.draw_objective(objective, rng)
        current = objective.at(w)
        guarded = _GuardedObjective(objective.with_cached_point(current), current, self, optimizer)
        return optimizer.step(cast(Objective, guarded), current.w), current


def _find_replaced_layer_name(layers: Sequence[Layer], training_layers: Sequence[Layer]) -> str:
    """Return the repr of the first layer that training replaces, also inside a `Sum`, or ""."""
    for layer, training_layer in zip(layers, training_layers):
        if layer is training_layer:
            continue
        if type(layer) is Sum and isinstance(training_layer, Sum):
            return _find_replaced_layer_name(
                sum(layer.branches, ()), sum(training_layer.branches, ())
            )
        return repr(layer)
    return ""


class _GuardedObjective:
    """A proxy for an `Objective` that raises if an optimizer asks for the loss at a trial point."""

    def __init__(
        self, objective: Objective, current: Point, layers: StochasticLayers, optimizer: Optimizer
    ) -> None:
        self._objective = objective
        self._current = current
        self._layers = layers
        self._optimizer = optimizer

    def value(self, w: Array) -> float:
        return self._check_current(w).value

    def loss(self, w: Array) -> float:
        return self._check_current(w).loss

    def _check_current(self, w: Array) -> Point:
        if self._objective.at(w) is not self._current:
            raise self._layers.build_optimizer_error(self._optimizer)
        return self._current

    def __getattr__(self, name: str) -> Any:
        return getattr(self._objective, name)
