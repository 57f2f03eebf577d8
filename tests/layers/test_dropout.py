import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp


def test_training_layer_drops_the_rate_and_preserves_the_mean(rng):
    x = np.ones((500, 40), np.float32)
    layer = bp.Dropout(0.25).make_training_layer(rng, x.shape)
    y = layer.forward({}, x)
    assert y.dtype == np.float32
    assert_allclose(np.unique(y), [0, 4 / 3])
    assert np.mean(y == 0) == pytest.approx(0.25, abs=0.01)
    assert_array_equal(layer.backward({}, x, y, x), y)


def test_dropout_is_the_identity_in_predict_files_and_exports(rng, tmp_path):
    x = rng.normal(size=(5, 3))
    plain_net = bp.mlp(3, 4, 1, seed=0)
    net = bp.Network(bp.Dropout(0.1), plain_net[:2], bp.Dropout(0.5), plain_net[2:])
    assert_array_equal(net.predict(x), plain_net.predict(x))
    bp.save(net, tmp_path / "net.npz")
    assert bp.load(tmp_path / "net.npz").layers == net.layers
    exec(bp.export(net, "python"), namespace := {})
    assert_allclose(namespace["predict"](x[0]), plain_net.predict(x)[0])


def test_gradient_checks_pass_with_dropout(data):
    branch = [bp.Dense(2, 5), bp.Dropout(0.5), bp.Tanh(), bp.Dense(5, 2)]
    net = bp.Network(bp.Dropout(0.2), bp.Sum(bp.Linear(), branch), bp.Dense(2, 1), seed=0)
    assert bp.check_layer(bp.Dropout(0.9), [[1.0]]) < 1e-7
    assert bp.check_gradients(net, bp.MSE(), *data) < 1e-5


def test_check_layer_finds_a_wrong_derivative_in_the_training_layer(data):
    class WrongGain(bp.Linear):
        def forward(self, params, x):
            return 2 * x

    class Stochastic(bp.Linear):
        def make_training_layer(self, rng, input_shape):
            return WrongGain()

    with pytest.raises(bp.GradientError, match="Stochastic, in training: backward"):
        bp.check_layer(Stochastic(), data[0])


@pytest.mark.parametrize("rate", [-0.1, 1, 30, np.nan])
def test_dropout_rejects_rate_outside_unit_interval(rate):
    with pytest.raises(ValueError, match=f"dropout rate .* not {rate}"):
        bp.Dropout(rate)
