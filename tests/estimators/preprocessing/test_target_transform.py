import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from minibp.estimators.dataset import Dataset
from minibp.estimators.preprocessing.target_transform import (
    LogTransform,
    TargetTransform,
    build_inverse_layer,
)


def as_column(*values):
    return np.array(values, float)[:, None]


def test_from_range_maps_to_unit_interval():
    y = as_column(2, 4, 10)
    transform = TargetTransform.from_range(y)
    assert transform == TargetTransform(offset=6, scale=4)
    assert_array_equal(transform.transform(y), as_column(-1, -0.5, 1))


def test_from_moments_uses_sample_weights():
    # The mean is (3 * 0 + 4) / 4 = 1, and the variance (3 * 1 + 9) / 4 = 3.
    dataset = Dataset(np.zeros((2, 1)), as_column(0, 4), np.array([1.5, 0.5]), bp.MSE())
    assert TargetTransform.from_moments(dataset) == TargetTransform(1, math.sqrt(3))


def test_from_moments_keeps_scale_positive_for_constant_target():
    dataset = Dataset(np.zeros((2, 1)), as_column(7, 7), np.ones(2), bp.MSE())
    assert TargetTransform.from_moments(dataset).scale > 0


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (-3, 1e-9), (1e9, 0.5)])
def test_inverse_restores_targets_as_array_and_as_layer(offset, scale, rng):
    y = offset + scale * rng.normal(size=(20, 1))
    transform = TargetTransform.from_range(y)
    z = transform.transform(y)
    assert_allclose(transform.inverse_transform(z), y, rtol=1e-13)
    assert_array_equal(
        build_inverse_layer(transform).forward({}, z), transform.inverse_transform(z)
    )


def test_constant_target_maps_to_zero_and_back():
    transform = TargetTransform.from_range(as_column(7, 7))
    assert_array_equal(transform.transform(as_column(7, 8)), as_column(0, 0))
    assert_array_equal(transform.inverse_transform(as_column(0, 5)), as_column(7, 7))


def test_inverse_layer_applies_one_transform_per_column():
    layer = build_inverse_layer(TargetTransform(1, 2), TargetTransform(-10, 100))
    assert_array_equal(layer.forward({}, np.array([[3.0, 0.5]])), [[7, 40]])


def test_weighted_inverses_sum_to_weighted_mean():
    # The members predict 10 + 2 * 1 = 12 and 10 + 2 * 5 = 20, with weights 3 and 1.
    transform = TargetTransform(10, 2)
    first = transform.apply_weight(3, 4).inverse_transform(as_column(1))
    second = transform.apply_weight(1, 4).inverse_transform(as_column(5))
    assert_array_equal(first + second, as_column(14))


def test_log_inverse_restores_targets_and_clips_beyond_training_range():
    transform = LogTransform(offset=-1)
    y = as_column(0, 1, 9)
    z = transform.transform(y)
    assert_allclose(z, as_column(0, math.log(2), math.log(10)))
    inverse = bp.Network(*transform.build_inverse_layers(z))
    assert_allclose(inverse.predict(z), y)
    expected_bounds = as_column(math.exp(-0.7) - 1, 10 * math.exp(0.7) - 1)
    assert_allclose(inverse.predict(as_column(-50, 50)), expected_bounds)


def test_smearing_scales_distance_from_offset_as_array_and_as_layer():
    transform = LogTransform(offset=-1)
    predictions = as_column(-1, 3)
    expected = as_column(-1, 5)
    assert_array_equal(transform.apply_smearing(predictions, 1.5), expected)
    assert_array_equal(transform.build_smearing_layer(1.5).forward({}, predictions), expected)
