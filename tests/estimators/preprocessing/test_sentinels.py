import numpy as np
import pytest

import minibp as bp
from minibp.estimators.preprocessing.sentinels import find_sentinel_values


def test_fit_ignores_sentinel_values(rng):
    x = rng.uniform(1, 2, (150, 2))
    y = x[:, 0] * x[:, 1] + rng.normal(0, 0.02, 150)
    x_corrupted, y_corrupted = x.copy(), y.copy()
    x_corrupted[[3, 70], 1] = -999
    y_corrupted[9] = 9999
    with pytest.warns(bp.DataWarning, match=r"extreme outliers \(probably sentinel values\)"):
        model = bp.Regressor().fit(x_corrupted, y_corrupted)
    assert {3, 9, 70} <= set(model.outliers_)
    assert bp.evaluate(model, x, y).rmse < 0.03


@pytest.mark.parametrize("seed", range(5))
def test_find_sentinel_values_keeps_heavy_tails_peaks_and_explained_outliers(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 200)
    indicator = np.arange(200) % 70 == 0
    matrices = {
        "heavy tail": np.c_[x, rng.lognormal(0, 2, 200)],
        "peak": np.c_[x, 1 / (1e-5 + x * x)],
        "correlated outlier": np.c_[np.r_[x, 60], np.r_[x + rng.normal(0, 0.1, 200), 61]],
        "explained by indicator": np.c_[x, indicator, x + 100 * indicator],
    }
    for name, matrix in matrices.items():
        assert not find_sentinel_values(matrix, np.ones(matrix.shape[1], bool)).any(), name


@pytest.mark.parametrize("distinct_count", [2, 6])
def test_find_sentinel_values_in_discrete_column_flags_code_but_not_high_count(distinct_count, rng):
    continuous = rng.random(100)
    discrete = rng.integers(distinct_count, size=100) * (rng.random(100) < 0.6)
    matrix = np.c_[continuous, discrete]
    matrix[[4, 9], 1] = -999, 9
    assert np.argwhere(find_sentinel_values(matrix, np.ones(2, bool))).tolist() == [[4, 1]]
