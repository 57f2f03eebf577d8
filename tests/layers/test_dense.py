import numpy as np
import pytest

import minibp as bp


@pytest.mark.parametrize("layer", [bp.Dense(3, 2), bp.Dense(3, 2, bias=False)], ids=repr)
def test_dense_derivatives_match_central_differences(layer, rng):
    assert bp.check_layer(layer, rng.normal(size=(6, 3))) < 1e-6


@pytest.mark.parametrize(
    ("create_layer", "message"),
    [
        (lambda: bp.Dense(0, 1), "n_in must be at least 1"),
        (lambda: bp.Dense(2, 1.5), "n_out must be an integer"),
        (lambda: bp.Dense(2, 1, init=bp.He), "initializer"),
        (lambda: bp.Dense.from_weights(np.ones((3, 2)), np.ones(3)), r"W\.T"),
    ],
    ids=["zero_inputs", "fractional_outputs", "initializer_class", "transposed_weights"],
)
def test_dense_rejects_invalid_arguments(create_layer, message):
    with pytest.raises((TypeError, ValueError), match=message):
        create_layer()
