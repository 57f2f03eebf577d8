import numpy as np
import pytest

import minibp as bp


def test_importance_is_reported_per_original_column(rng):
    x = np.c_[rng.choice(list("abcdef"), 400).astype(object), rng.normal(size=(400, 2))]
    y = np.isin(x[:, 0], list("abc")) * 2.0 + x[:, 1].astype(float) + rng.normal(0, 0.3, 400)
    assert bp.Regressor().fit(x, y).relevance_ == pytest.approx([0.5, 0.5, 0], abs=0.08)


def test_importance_is_zero_for_pure_noise(rng):
    assert not bp.Regressor().fit(rng.random((150, 4)), rng.normal(size=150)).relevance_.any()
