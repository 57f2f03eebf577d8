import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.helpers import make_mixed_type_frame
from tests.serialization.helpers import SAVED_DIRECTORY, collect_predictions


@pytest.mark.parametrize("model_type", ["regressor", "classifier"])
def test_version_2_estimator_is_resaved_as_version_3(model_type, path):
    migrated = bp.load(SAVED_DIRECTORY / f"{model_type}-2.npz")
    bp.save(migrated, path)
    with np.load(path) as file:
        assert json.loads(file["description"].tobytes())["version"] == 3
    x = make_mixed_type_frame(0, 60)[0]
    loaded = bp.load(path)
    assert list(migrated.feature_names_in_) == list(loaded.feature_names_in_) == list(x.columns)
    assert_array_equal(collect_predictions(loaded, x[:4]), collect_predictions(migrated, x[:4]))
