import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.helpers import Gain


def test_sum_derivatives_match_central_differences(rng):
    layer = bp.Sum(bp.Linear(), [bp.Dense(3, 4), bp.Tanh(), bp.Dense(4, 3)], Gain())
    assert bp.check_layer(layer, rng.normal(size=(6, 3))) < 1e-6


def test_sum_adds_branch_outputs():
    swap_columns = bp.Dense.from_weights([[0, 1], [1, 0]])
    net = bp.Network(bp.Sum(bp.Linear(), [swap_columns, bp.ReLU()]))
    assert_array_equal(net.predict([-1, 5]), [[4, 5]])


def test_sum_rejects_unequal_output_widths():
    with pytest.raises(ValueError, match="2 and 1 columns"):
        bp.Network(bp.Sum(bp.Dense(2, 2), bp.Dense(2, 1)))


def test_sum_requires_a_branch():
    with pytest.raises(ValueError, match="needs branches"):
        bp.Sum()
