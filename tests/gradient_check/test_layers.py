import numpy as np
import pytest

import minibp as bp
from tests.helpers import Gain, Softsign

X = np.random.default_rng(1).normal(size=(5, 3))


class MissingFactor(Gain):  # Correct at the initial weights, which are all 1.
    def backward(self, params, x, y, dy):
        return dy


class AveragedGradients(Gain):
    def gradients(self, params, x, y, dy):
        return {"gain": (x * dy).mean(axis=0)}


class OneWrongEntry(Gain):
    def sample_gradients(self, params, x, y, dy):
        gradients = x * dy
        gradients[3, 1] *= 1.001
        return {"gain": gradients}


class UnsummedGradients(Gain):
    def gradients(self, params, x, y, dy):
        return {"gain": x * dy}


class InPlaceBackward(Softsign):
    def backward(self, params, x, y, dy):
        dy /= (1 + abs(x)) ** 2
        return dy


class NaNBackward(Softsign):
    def backward(self, params, x, y, dy):
        return dy * np.nan


class StoredInput(Softsign):
    def forward(self, params, x):
        self.x = x
        return super().forward(params, x)

    def backward(self, params, x, y, dy):
        return super().backward(params, self.x, y, dy)


class ReusedBuffer(Softsign):
    def forward(self, params, x):
        buffer = vars(self).setdefault(str(x.shape), np.empty(x.shape))
        return np.divide(x, 1 + abs(x), out=buffer)


class MissingAxis(bp.Layer):
    def forward(self, params, x):
        return x / np.linalg.norm(x)

    def backward(self, params, x, y, dy):
        return (dy - y * (dy * y).sum()) / np.linalg.norm(x)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (StoredInput(), "Store nothing on self"),
        (ReusedBuffer(), "Store nothing on self"),
        (MissingAxis(), "rows interact"),
        (MissingFactor(), r"MissingFactor: backward.*worst entry, \[\d, \d\]"),
        (AveragedGradients(), r"AveragedGradients: gradients\['gain'\] is wrong"),
        (OneWrongEntry(), r"sample_gradients\['gain'\].*\[3, 1\]"),
        (UnsummedGradients(), r"returned shape \(5, 3\), but must have shape \(3,\)"),
        (InPlaceBackward(), "in place"),
        (NaNBackward(), "is nan"),
    ],
)
def test_layer_check_reports_layer_and_cause(layer, message):
    with pytest.raises(bp.GradientError, match=message):
        bp.check_layer(layer, X)
    with pytest.raises(bp.GradientError, match=f"Layer 1, {type(layer).__name__}"):
        bp.check_gradients(bp.Network(bp.Dense(3, 3), layer, seed=0), bp.MSE(), X, X)


def test_layer_check_detects_stored_mask_on_positive_inputs():
    class StoredMask(bp.Layer):
        def forward(self, params, x):
            self.mask = x > 0
            return x * self.mask

        def backward(self, params, x, y, dy):
            return dy * self.mask

    with pytest.raises(bp.GradientError, match="keeps state"):
        bp.check_layer(StoredMask(), abs(X))
