import json

import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.serialization.helpers import SAVED_DIRECTORY, collect_predictions


@pytest.mark.parametrize("model_type", ["network", "regressor", "classifier"])
def test_version_1_file_gives_recorded_predictions_before_and_after_resaving(model_type, path):
    expected = json.loads((SAVED_DIRECTORY / "expected-1.json").read_text())
    migrated = bp.load(SAVED_DIRECTORY / f"{model_type}-1.npz")
    bp.save(migrated, path)
    for model in (migrated, bp.load(path)):
        predictions = collect_predictions(model, expected["x"])
        assert_allclose(predictions, expected[model_type], rtol=1e-9, atol=1e-12)
        if model_type != "network":
            assert "0.1.0" in model.summary()
