import datetime
import os
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.helpers import Gain, Softsign, make_mixed_type_frame, make_random_network
from tests.serialization.helpers import X, collect_predictions

DATA_FRAME = pd.DataFrame(X, columns=["a", "温度", "c"])


@pytest.mark.parametrize("seed", range(12))
def test_network_round_trip_is_exact_and_writes_only_path(seed, path):
    net = make_random_network(seed, np.float32 if seed % 2 else np.float64)
    bp.save(net, path)
    loaded = bp.load(path, layers=[Gain])
    assert os.listdir(path.parent) == [path.name]
    assert (loaded.layers, loaded.dtype, loaded.seed) == (net.layers, net.dtype, net.seed)
    assert_array_equal(loaded.predict(X), net.predict(X))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (bp.Regressor((3,), 2, loss=bp.Huber()), np.sin(3 * X[:, 0])),
        (bp.Regressor(3, 2), pd.DataFrame({"p": X[:, 0] ** 2, "q": 1.0})),
        (bp.Classifier(3, 2), pd.Series(np.where(X[:, 0] > 0, "是", "no"), dtype=object)),
        (bp.Classifier(3, 2), X[:, 0] > 0),
        (bp.Classifier(3, 2), np.where(X[:, 0] > 0, "yes", "no")),
    ],
    ids=["huber_loss", "multi_output", "object_labels", "boolean_labels", "string_labels"],
)
def test_estimator_round_trip_preserves_attributes_and_predictions(model, y, path):
    bp.save(model.fit(DATA_FRAME, y), path)
    loaded = bp.load(path)
    assert vars(loaded).keys() == vars(model).keys()
    assert repr(loaded) == repr(model)
    assert loaded.summary() == model.summary()
    reordered_x = DATA_FRAME[["c", "a", "温度"]]
    assert_array_equal(collect_predictions(loaded, reordered_x), collect_predictions(model))
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)


def test_estimator_round_trip_is_exact_for_mixed_column_types(path):
    x, y = make_mixed_type_frame(0, 100)
    model = bp.Regressor().fit(x, y)
    bp.save(model, path)
    loaded = bp.load(path)
    assert_array_equal(collect_predictions(loaded, x), collect_predictions(model, x))
    assert loaded.columns_ == model.columns_


def test_save_rejects_unserializable_models_and_keeps_existing_file(path):
    @dataclass
    class LayerWithFunctionField(Softsign):
        function: object = abs

    class NonDataclassLayer(Softsign):
        def __init__(self):
            self.coefficient = 2

    class LayerWithNonFieldAttribute(Gain):
        def __init__(self, width=3, coefficient=1):
            vars(self).update(width=width, coefficient=coefficient)

    path.write_text("old")
    layers = (
        LayerWithFunctionField(),
        NonDataclassLayer(),
        LayerWithNonFieldAttribute(coefficient=5),
    )
    for layer in layers:
        with pytest.raises(TypeError, match=f"Cannot save.*{type(layer).__name__}"):
            bp.save(bp.Network(layer), path)
    with pytest.raises(ValueError, match="not fitted"):
        bp.save(bp.Regressor(), path)
    assert path.read_text() == "old"


CLASS_LABELS = {
    "intervals": pd.cut([0, 1], 2),
    "periods": pd.period_range("2020", periods=2, freq="M"),
    "dates": [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
    "timezone-aware": np.array(pd.date_range("2020", periods=2, tz="Asia/Tokyo").tolist()),
    "decimals": [Decimal("1.5"), Decimal(2)],
    "strings": np.array(["a", "b"], "T"),
    "bytes": np.array([b"a", b"b"], object),
    "categorical": pd.Categorical([5, 7]),
    "large integers": [2**62 + 1, 2**62 + 2],
}


@pytest.mark.parametrize("labels", CLASS_LABELS.values(), ids=CLASS_LABELS)
def test_save_supports_class_labels_of_any_type(labels, tmp_path):
    x = np.linspace(-1, 1, 20)[:, None]
    y = np.array(labels)[(x[:, 0] > 0).astype(int)]
    bp.save(bp.Classifier(2, 1).fit(x, y), tmp_path / "model.npz")
    model = bp.load(tmp_path / "model.npz")
    assert list(map(str, model.predict(x))) == list(map(str, y))
    assert model.score(x, y) == 1
