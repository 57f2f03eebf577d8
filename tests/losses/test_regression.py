import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import fit_network


@pytest.mark.parametrize(
    ("loss", "expected"),
    [(bp.SSE(), 13.25), (bp.SSE(half=True), 6.625), (bp.MSE(), 3.3125), (bp.Huber(), 4.125 / 4)],
    ids=repr,
)
def test_loss_value_matches_hand_calculation(loss, expected):
    y = np.array([[1.0, 2], [0, -3]])
    target = np.array([[0.5, 0], [0, 0]])
    assert loss.value(y, target) == expected


def test_huber_is_robust_to_outliers_with_levenberg_marquardt():
    x = np.linspace(-1, 1, 50)
    is_outlier = np.arange(50) % 10 == 3
    y = np.where(is_outlier, 100, 2 * x)
    net = bp.mlp(1, 1, seed=0)
    fit_network(bp.LevenbergMarquardt(), net, x, y, 50, bp.Huber(0.01))
    assert_allclose(net.weights, [2, 0], atol=0.01)
