"""Resilient back-propagation (Riedmiller and Braun, 1993)."""

import numpy as np
from typing_extensions import override

from minibp.data import Array
from minibp.optimizers.base import FirstOrder

_INCREASE_FACTOR = 1.2
_DECREASE_FACTOR = 0.5
_MAX_STEP_SIZE = 50
_MIN_STEP_SCALE = 1e-20  # A step size that underflowed to 0 could never grow again.


class Rprop(FirstOrder):
    """Resilient back-propagation, with one step size per weight. MATLAB calls it ``trainrp``.

    Each weight moves against the sign of its gradient. Its step size grows by a factor of 1.2
    while that sign is unchanged, up to 50, and halves when the sign changes. Gradient signs are
    too noisy on mini-batches, so it always uses the full training set.

    Parameters
    ----------
    lr : float, default=0.07
        Initial step size.
    """

    def __init__(self, lr: float = 0.07) -> None:
        super().__init__(lr)

    @override
    def start(self, w: Array) -> None:
        self.step_scale = np.ones_like(w)  # Each weight's step size divided by lr.
        self.previous_sign = np.zeros_like(w)

    @override
    def direction(self, grad: Array) -> Array:
        sign: Array = np.sign(grad)
        sign_product = sign * self.previous_sign
        self.step_scale *= np.where(
            sign_product > 0, _INCREASE_FACTOR, np.where(sign_product < 0, _DECREASE_FACTOR, 1.0)
        )
        np.clip(self.step_scale, _MIN_STEP_SCALE, _MAX_STEP_SIZE / self.lr, out=self.step_scale)
        self.previous_sign = sign
        return -sign * self.step_scale
