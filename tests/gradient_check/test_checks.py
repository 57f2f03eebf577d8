import numpy as np
import pytest
from hypothesis import given

import minibp as bp
from minibp.layers.features import FEATURE_SHAPES
from tests.helpers import random_networks

X = np.random.default_rng(1).normal(size=(5, 3))


@pytest.mark.parametrize(
    "loss",
    [bp.SSE(), bp.MSE(), bp.Huber(0.5), bp.CrossEntropy(), bp.BinaryCrossEntropy()],
    ids=repr,
)
@given(net=random_networks)
def test_check_gradients_accepts_random_networks(loss, net):
    assert bp.check_gradients(net, loss, X, np.eye(2)[[0, 1, 1, 0, 1]]) < 1e-5


def test_check_layer_accepts_preprocessing_layers():
    features = [
        bp.Feature(column, shape, centre=0.1, gain=2, low=-1, high=0.5)
        for shape in FEATURE_SHAPES
        for column in (0, 2)
    ]
    for layer in (bp.Features(3, features), bp.Exp(), bp.Log()):
        assert bp.check_layer(layer, abs(X) / 2) < 1e-5


@pytest.mark.parametrize("x", [X * 1e-12, X * 1e12, X + 1e9, 0 * X])
@pytest.mark.parametrize("activation", [bp.Tanh(), bp.ReLU()])
def test_check_gradients_accepts_float32_networks_on_extreme_inputs(x, activation):
    for scale in (None, (x, X)):
        net = bp.mlp(3, 4, 3, activation=activation, seed=0, scale=scale, dtype=np.float32)
        assert bp.check_gradients(net, bp.MSE(), x, X) < 1e-5


@pytest.mark.parametrize(
    ("layer", "x"),
    [(bp.Tanh(), X * 1e12), (bp.Tanh(), X + 25), (bp.ReLU(), 0 * X), (bp.ReLU(), -abs(X))],
)
def test_check_layer_rejects_inputs_with_zero_derivatives(layer, x):
    with pytest.raises(bp.GradientError, match="nothing was compared"):
        bp.check_layer(layer, x)


def test_check_gradients_detects_wrong_sign_in_saturated_layer():
    class WrongSign(bp.Tanh):
        def backward(self, params, x, y, dy):
            return dy * (y * y - 1)

    net = bp.mlp(3, 4, 3, activation=WrongSign(), seed=0)
    with pytest.raises(bp.GradientError, match=r"WrongSign: backward.*sign is reversed"):
        bp.check_gradients(net, bp.MSE(), X + 1e6, X)
