import numpy as np
import pytest

import minibp as bp


def test_mlp_applies_initializer_to_every_layer():
    net = bp.mlp(2, 3, 1, init=bp.Uniform(0.5, 0.5))
    assert (net.weights == 0.5).all()


def test_mlp_applies_nguyen_widrow_input_ranges_to_first_layer_only():
    hidden_params, _, output_params = bp.mlp(1, 3, 1, init=bp.NguyenWidrow([(0, 1e3)])).params
    assert abs(hidden_params["W"]).max() < 0.01 < abs(output_params["W"]).max()


@pytest.mark.parametrize(
    ("sizes", "error_type", "message"),
    [
        ((2, [3, 3], 1), TypeError, r"sizes\[1\] must be an integer, not \[3, 3\]"),
        ((2, 0, 1), ValueError, r"sizes\[1\] must be at least 1, not 0"),
        (([2, 3, 1],), TypeError, r"sizes\[0\] must be an integer"),
    ],
)
def test_mlp_names_invalid_size(sizes, error_type, message):
    with pytest.raises(error_type, match=message + r".* mlp\(2, 3, 3, 1\)"):
        bp.mlp(*sizes)


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        (True, "got True"),
        (np.ones((9, 2)), r"got ndarray of shape \(9, 2\)"),
        ((np.ones((9, 2)),), "got tuple of length 1"),
    ],
)
def test_mlp_names_invalid_scale(scale, message):
    with pytest.raises(TypeError, match=message):
        bp.mlp(2, 1, scale=scale)
