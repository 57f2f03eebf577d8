"""The same data gives the same model from pandas, polars and pyarrow."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from minibp.data.parsing import parse_columns
from tests.data.helpers import FRAME_CONVERTERS


def test_arrow_adapter_ignores_stored_pandas_index(data):
    x = pd.DataFrame(data[0], columns=["a", "b"]).sort_values("a")
    assert bp.mlp(2, 1, scale=(pa.table(x), None)).input_names == ("a", "b")


def test_predict_rejects_lazy_frame():
    with pytest.raises(TypeError, match="collect"):
        bp.mlp(1, 1).predict(pl.LazyFrame({"a": [1]}))


def make_random_table(rng, row_count=40):
    """Return a pyarrow Table with columns of random types, and a numeric target."""

    def add_nulls(values):
        return pa.array(values, mask=rng.random(row_count) < rng.choice([0, 0.15]))

    numbers = rng.normal(size=row_count)
    codes = rng.integers(3, size=(4, row_count))
    column_factories = [
        lambda: add_nulls(codes[0] * 5),
        lambda: add_nulls(codes[1] > 0),
        lambda: add_nulls(np.array(["x", "y y", "é"])[codes[2]]),
        lambda: add_nulls(np.array(["low", "mid", "high"])[codes[3]]).dictionary_encode(),
        lambda: add_nulls(rng.integers(10**8, size=row_count).astype("datetime64[s]")),
        lambda: add_nulls(rng.integers(10**4, size=row_count).astype("timedelta64[s]")),
    ]
    columns = [add_nulls(numbers)]
    for factory_index in rng.integers(len(column_factories), size=rng.integers(1, 5)):
        columns.append(column_factories[factory_index]())
    names = [f"c{index}" for index in range(len(columns))]
    return pa.table(columns, names), np.sin(numbers) + codes.sum(axis=0) / 3


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans())
@pytest.mark.filterwarnings("ignore::minibp.DataWarning")
def test_predict_matches_across_input_types(tmp_path_factory, seed, is_classification):
    rng = np.random.default_rng(seed)
    table, y = make_random_table(rng)
    estimator_class = bp.Classifier if is_classification else bp.Regressor
    if is_classification:
        y = y > np.median(y)
    reordered_table = table.select(rng.permutation(table.num_columns).tolist())

    predictions = []
    for library in ("pandas", "polars", "arrow"):
        fitted_model = estimator_class(3, 1).fit(FRAME_CONVERTERS[library](table), y)
        path = tmp_path_factory.mktemp("model") / "model.npz"
        bp.save(fitted_model, path)
        for model in (fitted_model, bp.load(path)):
            predict = model.predict_proba if is_classification else model.predict
            for convert_frame in FRAME_CONVERTERS.values():
                predictions.append(predict(convert_frame(reordered_table)))
    assert_array_equal(predictions, [predictions[0]] * len(predictions))

    namespace = {}
    exec(bp.export(fitted_model, "python"), namespace)
    exported_predictions = [
        namespace["predict"](row) for row in fitted_model.encode(reordered_table)
    ]
    assert_allclose(np.squeeze(exported_predictions), predictions[0], atol=1e-9)


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_polars_128_bit_integers_are_numbers(dtype):
    x = pl.DataFrame({"a": [1, 2, 3], "b": [2**100, 0, 5]}, schema={"a": dtype, "b": dtype})
    net = bp.Network(bp.Dense.from_weights(np.eye(2)))
    assert_array_equal(net.predict(x), [[1, 2.0**100], [2, 0], [3, 5]])
    (column,) = parse_columns(pl.Series([7, None], dtype=dtype), "x")
    assert column.column_type == "number"
    assert_array_equal(column.values, [7, np.nan])


def test_polars_128_bit_class_labels_are_exact():
    labels = pl.Series([2**100] * 10 + [2**100 + 1] * 10, dtype=pl.Int128)
    x = np.linspace(-1, 1, 20)[:, None]
    assert bp.Classifier(2, 1).fit(x, labels).predict(x).tolist() == labels.to_list()
