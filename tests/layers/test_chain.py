import pytest

import minibp as bp
from tests.helpers import Softsign, fit_network


@pytest.mark.parametrize("optimizer", [bp.SGD(0.1), bp.LevenbergMarquardt()], ids=repr)
def test_training_skips_backward_of_first_trainable_layer(optimizer, data):
    class DenseWithoutBackward(bp.Dense):
        def backward(self, params, x, y, dy):
            raise AssertionError

    net = bp.Network(Softsign(), DenseWithoutBackward(2, 3), bp.Tanh(), bp.Dense(3, 1), seed=0)
    assert fit_network(optimizer, net, *data).epochs == 3


def test_size_mismatch_is_detected_across_custom_layer():
    with pytest.raises(ValueError, match=r"Layer 2.*takes 4 inputs, but receives 3"):
        bp.Network(bp.Dense(2, 3), Softsign(), bp.Dense(4, 1))
