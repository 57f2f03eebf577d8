import numpy as np
import pytest

import minibp as bp


def test_std_of_noise_free_data_grows_with_distance_from_training_rows():
    x = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 1.4, 1.5, 1.6])[:, None]
    model = bp.Regressor().fit(x, np.sin(5 * x[:, 0]))
    _, (std_at_row, std_near, std_far) = model.predict([[0.3], [0.6], [0.95]], return_std=True)
    assert 10 * std_at_row < std_near < std_far / 2
    lower, upper = model.predict_interval([[0.95]], 0.95)
    assert lower[0] <= np.sin(4.75) <= upper[0]


def test_noise_is_not_underestimated_with_many_features(rng):
    x = rng.random((280, 45))
    model = bp.Regressor().fit(x, x[:, 0] + rng.normal(0, 0.1, 280))
    y_new = x[:, 0] + rng.normal(0, 0.1, 280)
    lower, upper = model.predict_interval(x, 0.95)
    assert np.mean((lower <= y_new) & (y_new <= upper)) > 0.88
    assert model.noise_ == pytest.approx(0.1, rel=0.25)
