import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.helpers import Softsign
from tests.serialization.helpers import SAVED_DIRECTORY


def test_load_requires_custom_layer_but_not_custom_initializer(path):
    def initialize_with_ones(rng, n_in, n_out):
        return np.ones((n_in, n_out)), np.zeros(n_out)

    bp.save(bp.Network(bp.Dense(3, 2, init=initialize_with_ones), Softsign()), path)
    with pytest.raises(ValueError, match=r"layers=\[Softsign\]"):
        bp.load(path)
    assert_array_equal(bp.load(path, layers=[Softsign]).predict([1, 1, 1]), [[0.75, 0.75]])


@pytest.mark.parametrize(
    ("model_type", "original", "replacement", "message"),
    [
        ("network", '"version": 1', '"version": 4', "upgrade minibp"),
        ("network", '"format": "minibp"', '"format": "other"', "not a minibp model"),
        ("network", '"Tanh"', '"os.system"', "not built in"),
        ("network", '"n_in": 3', '"n_in": 3000000000', "more weights than the file holds"),
        ("network", '"bias": true', '"bias": false', "was saved with"),
        ("network", '"array": 0', '"array": 9', "description is inconsistent"),
        ("regressor", '"n_features_in_": 3', '"n_features_in_": 4', "Regressor are inconsistent"),
        ("classifier", '"objects": ["no", ', '"objects": [', "Cannot load"),
    ],
)
def test_load_rejects_invalid_description(model_type, original, replacement, message, path):
    with np.load(SAVED_DIRECTORY / f"{model_type}-1.npz") as file:
        members = dict(file)
    description = members["description"].tobytes().decode().replace(original, replacement)
    members["description"] = np.frombuffer(description.encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **members)
    with pytest.raises(ValueError, match=message):
        bp.load(path)
