import numpy as np
from numpy.testing import assert_allclose

import minibp as bp


def test_rescale_derivatives_match_central_differences(rng):
    layer = bp.Rescale([1, 2, 3], [2, 0, -1], 5)
    assert bp.check_layer(layer, rng.normal(size=(6, 3))) < 1e-6


def test_rescale_round_trips_large_offset_constant_and_tiny_columns():
    x = np.array([[1e9 - 1, 7, 0], [1e9 + 0.5, 7, 1e-12], [1e9 + 1, 7, 4e-12]])
    scaled = bp.Network(bp.Rescale.to_unit(x), dtype=np.float32).predict(x)
    assert_allclose(scaled, [[-1, 0, -1], [0.5, 0, -0.5], [1, 0, 1]])
    restored = bp.Network(bp.Rescale.from_unit(x)).predict(scaled)
    assert_allclose(restored, x, rtol=1e-15, atol=1e-27)
