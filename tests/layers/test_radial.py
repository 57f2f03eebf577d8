import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import fit_network


def test_radial_forward_matches_hand_calculation():
    params = {"centres": np.array([[1.0], [2.0]]), "log_widths": np.log([5.0])}
    assert_allclose(bp.Radial(2, 1).forward(params, np.array([[4.0, 6.0]])), [[np.exp(-0.5)]])


@pytest.mark.parametrize("n_in", [1, 2, 8])
def test_radial_initialization_gives_active_trainable_units(n_in, rng):
    x = rng.uniform(-1, 1, (300, n_in))
    y = np.sin(2 * x[:, 0]) + x[:, -1] ** 2
    net = bp.Network(bp.Radial(n_in, 15), bp.Dense(15, 1), seed=0)
    assert net[:1].predict(x).std(axis=0).min() > 0.02  # No unit's activation is constant.
    linear_result = fit_network(bp.LevenbergMarquardt(), bp.mlp(n_in, 1, seed=0), x, y, 15)
    # Any weight decay disables the optimizer's prior, which trades loss for smaller weights.
    radial_result = fit_network(bp.LevenbergMarquardt(), net, x, y, 15, weight_decay=1e-300)
    assert radial_result.loss < linear_result.loss / 10
