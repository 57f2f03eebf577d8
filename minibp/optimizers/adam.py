"""Adam (Kingma and Ba, 2015)."""

import numpy as np
from typing_extensions import override

from minibp.data import Array, check_number
from minibp.optimizers.base import FirstOrder


class Adam(FirstOrder):
    """Adaptive moment estimation: Δw = -lr m / (√v + epsilon).

    m and v are bias-corrected exponential moving averages of the gradient and of its square.

    Parameters
    ----------
    lr : float, default=0.001
        Learning rate.
    batch_size : int or None, default=None
        Number of samples per step. None means the full training set.
    beta1 : float, default=0.9
        Decay rate of the first moment m, in [0, 1).
    beta2 : float, default=0.999
        Decay rate of the second moment v, in [0, 1).
    epsilon : float, default=1e-8
        Positive constant that prevents division by zero.
    """

    def __init__(
        self,
        lr: float = 1e-3,
        batch_size: int | None = None,
        *,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
    ) -> None:
        super().__init__(lr, batch_size)
        self.beta1 = check_number("beta1", beta1, allow_zero=True, upper_bound=1)
        self.beta2 = check_number("beta2", beta2, allow_zero=True, upper_bound=1)
        self.epsilon = check_number("epsilon", epsilon)

    @override
    def start(self, w: Array) -> None:
        self.m = np.zeros_like(w)
        self.v = np.zeros_like(w)
        self.step_count = 0

    @override
    def direction(self, grad: Array) -> Array:
        self.step_count += 1
        self.m += (1 - self.beta1) * (grad - self.m)
        self.v += (1 - self.beta2) * (grad * grad - self.v)
        # Both moments start at 0; dividing by 1 - beta**step_count corrects that bias.
        denominator = np.sqrt(self.v / (1 - self.beta2**self.step_count)) + self.epsilon
        # The update's minus sign is in the scalar, which saves negating an array.
        direction: Array = self.m / (self.beta1**self.step_count - 1) / denominator
        return direction
