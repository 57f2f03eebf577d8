"""Gradient descent: stochastic, full-batch, and with momentum."""

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_number
from minibp.optimizers.base import FirstOrder


class SGD(FirstOrder):
    """Stochastic gradient descent: Δw = -lr g, with g the gradient on a mini-batch.

    Parameters
    ----------
    lr : float
        Learning rate.
    batch_size : int or None, default=1
        Number of samples per step. None means the full training set.
    """

    def __init__(self, lr: float, batch_size: int | None = 1) -> None:
        super().__init__(lr, batch_size)

    @override
    def direction(self, grad: Array) -> Array:
        return -grad


class BatchGD(SGD):
    """Full-batch gradient descent: Δw = -lr g once per epoch. MATLAB calls it ``traingd``.

    Parameters
    ----------
    lr : float
        Learning rate.
    """

    def __init__(self, lr: float) -> None:
        super().__init__(lr, batch_size=None)


class Momentum(FirstOrder):
    """Gradient descent with heavy-ball momentum: v ← momentum · v - g, and Δw = lr v.

    Parameters
    ----------
    lr : float
        Learning rate.
    momentum : float, default=0.9
        Decay rate of the velocity v, in [0, 1).
    batch_size : int or None, default=None
        Number of samples per step. None means the full training set.
    damped : bool, default=False
        Whether to use MATLAB's ``traingdm`` update, v ← momentum · v - (1 - momentum) g. Its
        first step has v = -g.
    nesterov : bool, default=False
        Whether to use Nesterov momentum, whose step applies the velocity update a second time.
    """

    def __init__(
        self,
        lr: float,
        momentum: float = 0.9,
        batch_size: int | None = None,
        *,
        damped: bool = False,
        nesterov: bool = False,
    ) -> None:
        super().__init__(lr, batch_size)
        self.momentum = check_number("momentum", momentum, allow_zero=True, upper_bound=1)
        self.damped = damped
        self.nesterov = nesterov

    @override
    def start(self, w: Array) -> None:
        self.velocity = np.zeros_like(w)
        self._is_first_step = True

    @override
    def direction(self, grad: Array) -> Array:
        gradient_term = (1 - self.momentum) * grad if self.damped else grad
        self.velocity *= self.momentum
        self.velocity -= grad if self._is_first_step else gradient_term
        self._is_first_step = False
        if self.nesterov:
            return self.momentum * self.velocity - gradient_term
        return self.velocity
