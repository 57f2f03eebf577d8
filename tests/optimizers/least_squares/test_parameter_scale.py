import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import fit_network


@pytest.mark.parametrize(("low", "high"), [(0, 1e4), (1950, 2000), (0, 1e-9)])
@pytest.mark.parametrize("amplitude", [1e-4, 1, 1e4])
def test_unscaled_data_is_fitted(low, high, amplitude):
    x, y = np.linspace(low, high, 60), amplitude * np.sin(np.linspace(0, 9, 60))
    assert (
        fit_network(bp.LevenbergMarquardt(), bp.mlp(1, 8, 1, seed=0), x, y, 300).loss
        < 1e-4 * amplitude**2
    )


def test_input_outlier_does_not_slow_convergence(rng):
    x = rng.uniform(-1, 1, (300, 2))
    y, x[0, 0] = np.sin(3 * x[:, 0]) * x[:, 1], 999
    assert fit_network(bp.LevenbergMarquardt(), bp.mlp(2, 12, 1, seed=0), x, y, 30).loss < 1e-5


def test_column_of_rounding_error_is_not_amplified(rng):
    x, net = rng.uniform(-1, 1, (200, 2)), bp.mlp(2, 6, 1, seed=0)
    fit_network(
        bp.LevenbergMarquardt(), net, x * [1, 1e-16], x[:, 0] ** 2 + rng.normal(0, 0.1, 200), 30
    )
    assert_allclose(net.predict(x * [1, 1e-8]), net.predict(x * [1, 0]), atol=1e-4)
