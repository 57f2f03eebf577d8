import json

import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import make_mixed_type_frame
from tests.serialization.helpers import SAVED_DIRECTORY, collect_predictions


@pytest.mark.parametrize("model_type", ["network", "regressor", "classifier"])
def test_version_2_file_gives_recorded_predictions(model_type):
    expected = json.loads((SAVED_DIRECTORY / "expected-2.json").read_text())
    x = expected["x"] if model_type == "network" else make_mixed_type_frame(0, 60)[0][:4]
    model = bp.load(SAVED_DIRECTORY / f"{model_type}-2.npz")
    assert_allclose(collect_predictions(model, x), expected[model_type], rtol=1e-7, atol=1e-9)
