import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import minibp as bp
from tests.helpers import ACTIVATIONS


@pytest.mark.parametrize("layer", ACTIVATIONS, ids=repr)
def test_activation_derivatives_match_central_differences(layer, rng):
    assert bp.check_layer(layer, rng.normal(size=(6, 3))) < 1e-6


@pytest.mark.parametrize("row_count", [5, 5000])
@pytest.mark.parametrize(
    ("layer", "reference"),
    [
        (bp.Tanh(), np.tanh),
        (bp.Sigmoid(), special.expit),
        (bp.ReLU(), lambda x: x.clip(0)),
        (bp.Softmax(), lambda x: special.softmax(x, axis=1)),
    ],
    ids=["tanh", "sigmoid", "relu", "softmax"],
)
def test_activation_is_accurate_when_saturated(layer, reference, row_count, rng, monkeypatch):
    # Large arrays then use the exp-based tanh on every CPU.
    monkeypatch.setattr("minibp.layers.primitives._HAS_AVX512_TANH", False)
    x = rng.normal(size=(row_count, 3)) * [0.01, 2, 1e5]
    assert_allclose(layer.forward({}, x), reference(x), rtol=0, atol=5e-16)
