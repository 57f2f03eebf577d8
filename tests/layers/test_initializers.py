import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp


@pytest.mark.parametrize("active", [2, 4])
def test_nguyen_widrow_spaces_units_evenly_over_off_centre_range(active, rng):
    W, b = bp.NguyenWidrow([(10, 14)], active)(rng, 1, 5)
    unit_centres = np.sort(-b / W[0])
    assert_allclose(unit_centres, [10, 11, 12, 13, 14])
    assert_allclose(abs(W), active * 0.7 * 5 / 2)


def test_initializers_have_documented_scale(rng):
    W, b = bp.Glorot()(rng, 200, 400)
    assert_allclose([abs(W).max(), abs(b).max()], 0.1, rtol=0.02)
    W, _ = bp.He()(rng, 200, 400)
    assert_allclose(W.std(), 0.1, rtol=0.02)
    W, _ = bp.Uniform(2, 3)(rng, 200, 400)
    assert_allclose([W.min(), W.max()], [2, 3], rtol=0.01)


def test_uniform_rejects_reversed_bounds():
    with pytest.raises(ValueError, match="low <= high"):
        bp.Uniform(1, 0)


def test_nguyen_widrow_rejects_wrong_number_of_ranges():
    with pytest.raises(ValueError, match="1 pair,"):
        bp.Network(bp.Dense(2, 3, init=bp.NguyenWidrow([(0, 1)])))
