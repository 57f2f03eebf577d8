import numpy as np
import pytest

import minibp as bp

pytestmark = pytest.mark.filterwarnings("ignore::minibp.ExtrapolationWarning")


def compute_coverage(model, x, y, level=0.95):
    lower, upper = model.predict_interval(x, level)
    return np.mean((lower <= y) & (y <= upper))


def test_intervals_follow_heteroscedastic_noise(rng):
    x = rng.uniform(-1, 1, (5600, 3))
    y = x[:, 0] + np.where(x[:, 1] > 0, 0.5, 0.1) * rng.normal(size=5600)
    model = bp.Regressor().fit(x[:1600], y[:1600])
    x_test, y_test = x[1600:], y[1600:]
    _, std = model.predict(x_test, return_std=True)
    for rows, noise_std in ((x_test[:, 1] > 0.4, 0.5), (x_test[:, 1] < -0.4, 0.1)):
        assert std[rows].mean() == pytest.approx(noise_std, rel=0.25)
        assert compute_coverage(model, x_test[rows], y_test[rows]) > 0.92


def test_intervals_have_equal_tails_and_non_negative_bounds_on_skewed_noise(rng):
    x = rng.uniform(0, 1, (5600, 2))
    y = x[:, 0] + rng.exponential(1, 5600)
    lower, upper = bp.Regressor().fit(x[:1600], y[:1600]).predict_interval(x[1600:], 0.9)
    assert np.mean(y[1600:] < lower) == pytest.approx(0.05, abs=0.03)
    assert np.mean(y[1600:] > upper) == pytest.approx(0.05, abs=0.03)
    assert lower.min() >= 0


def test_intervals_cover_a_level_beyond_the_sample_size(rng):
    coverages = []
    for _ in range(10):
        x = rng.uniform(-1, 1, (512, 1))
        y = x[:, 0] + rng.normal(0, 0.3, 512)
        model = bp.Regressor(2, 1).fit(x[:12], y[:12])
        coverages.append(compute_coverage(model, x[12:], y[12:], 0.999))
    assert np.mean(coverages) > 0.995


def test_intervals_cover_unseen_groups(rng):
    group_ids = np.repeat(np.arange(40), 6)
    x = rng.random((40, 3))[group_ids] + rng.normal(0, 0.03, (240, 3))
    y = x[:, 0] + rng.normal(size=40)[group_ids] + rng.normal(0, 0.05, 240)
    model = bp.Regressor().fit(x, y, groups=group_ids)
    x_test = np.tile(x, (10, 1))
    assert compute_coverage(model, x_test, x_test[:, 0] + rng.normal(size=2400)) > 0.87
