import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import fit_network


class NormalizedGD(bp.FirstOrder):
    """Moves each parameter array by the distance lr."""

    def direction(self, grad):
        update = -grad
        for layer_arrays in self.arrays(update):
            for array in layer_arrays.values():
                array /= np.linalg.norm(array)
        return update


def test_arrays_works_inside_nested_wrappers(data):
    net = bp.mlp(2, 3, 1, seed=0)
    initial_weights = net.weights.copy()
    fit_network(bp.DecayingLR(bp.Clipped(NormalizedGD(0.1), 1)), net, *data, 1)
    updates = np.split(net.weights - initial_weights, [6, 9, 12])
    assert_allclose([np.linalg.norm(update) for update in updates], 0.1)


def test_arrays_raises_outside_trainer():
    with pytest.raises(ValueError, match="Trainer"):
        NormalizedGD(0.1).arrays(np.zeros(13))


def test_arrays_views_stay_valid_after_resume(data):
    class StoredViews(bp.FirstOrder):
        def start(self, w):
            self.velocity = np.zeros_like(w)
            self.velocity_views = self.arrays(self.velocity)

        def direction(self, grad):
            for velocity, gradient in zip(self.velocity_views, self.arrays(grad)):
                for name in velocity:
                    velocity[name] -= gradient[name]
            return self.velocity

    uninterrupted_net = bp.mlp(2, 3, 1, seed=0)
    fit_network(StoredViews(0.01), uninterrupted_net, *data, 9)
    resumed_net = bp.mlp(2, 3, 1, seed=0)
    first_result = fit_network(StoredViews(0.01), resumed_net, *data, 3)
    fit_network(StoredViews(0.01), resumed_net, *data, 9, resume=first_result)
    assert_array_equal(resumed_net.weights, uninterrupted_net.weights)


def test_first_order_weights_are_current_and_read_only():
    class Shrink(bp.FirstOrder):
        def direction(self, grad):
            with pytest.raises(ValueError, match="read-only"):
                self.weights[0] = 0
            return -self.weights

    net = bp.Network(bp.Dense.from_weights([[8.0]]))
    fit_network(Shrink(0.5, batch_size=1), net, [1, 2, 3], [0, 0, 0], 1)
    assert_array_equal(net.weights, [1])
