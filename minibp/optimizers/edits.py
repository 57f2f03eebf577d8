"""Adapting the steps to a callback that constrains the weights, for example by clipping or pruning.

A second-order step balances large changes of many weights against each other. If a callback undoes
some of them, the rest can be far worse than no step. Extra damping on the edited weights makes the
following steps rely on the other weights, as an active-set method does.
"""

import numpy as np

from minibp.data import Array
from minibp.objective import Point

_MAX_LOST_FRACTION = 0.9  # A step is lost if an edit undoes more of its loss reduction.
_GROWTH_FACTOR = 4.0  # Applies to the edited weights of a lost step.
_DECAY_FACTOR = 3.0  # Applies in each epoch in which a weight is not edited.
_MAX_FACTOR = 1e6


class EditDamping:
    """Extra damping for each weight, as a multiple of the typical curvature of the loss."""

    def __init__(self) -> None:
        #: None unless the edits act as constraints.
        self.factors: Array | None = None
        self._last_step: tuple[Array, Array, float, float] | None = None

    def record_step(self, start: Point, end: Point) -> None:
        """Store the step that the optimizer proposes."""
        self._last_step = start.w, end.w, start.value, end.value

    def update(self, current: Point) -> bool:
        """Adapt `factors` to any edit of the last step. Return True if the step was lost to it."""
        if self._last_step is None:
            return False
        start_w, end_w, start_value, end_value = self._last_step
        if self.factors is None and (current.w is end_w or np.array_equal(current.w, end_w)):
            return False
        if not _is_projection(start_w, end_w, current.w):
            self.factors = None  # A reset or a decay of the weights would not shrink with the step.
            return False
        if self.factors is None:
            self.factors = np.zeros(current.w.size)
        is_edited = current.w != end_w
        self.factors[~is_edited] /= _DECAY_FACTOR
        is_step_lost = current.value - end_value > _MAX_LOST_FRACTION * abs(start_value - end_value)
        if is_step_lost:
            self.factors[is_edited] = np.clip(
                _GROWTH_FACTOR * self.factors[is_edited], 1, _MAX_FACTOR
            )
        return is_step_lost


def _is_projection(start_w: Array, end_w: Array, edited_w: Array) -> bool:
    """Return whether `edited_w` may project `end_w` onto a convex set that holds `start_w`."""
    edit = edited_w - end_w
    remaining_step = edited_w - start_w
    rounding_error = 100 * np.finfo(edit.dtype).eps * abs(edited_w).dot(abs(remaining_step))
    return bool(remaining_step.dot(edit) <= 0.01 * edit.dot(edit) + rounding_error)
