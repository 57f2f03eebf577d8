import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import minibp as bp
from minibp.data import as_labels
from tests.data.helpers import X, Y, parametrize_frame_types
from tests.helpers import fit_network


def make_read_only_copy(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def make_x_with_value(value, dtype=float):
    """Return a copy of X with `value` at row 3, column 1."""
    x = X.astype(dtype)
    x[3, 1] = value
    return x


ARRAY_CONVERTERS = {
    "list": np.ndarray.tolist,
    "int": lambda array: array.astype(int),
    "uint8": lambda array: array.astype(np.uint8),
    "bool": lambda array: array.astype(bool),
    "float16": lambda array: array.astype(np.float16),
    "object": lambda array: array.astype(object),
    "masked array without masked values": np.ma.array,
    "read-only": make_read_only_copy,
    "strided": lambda array: np.repeat(array, 2, axis=0)[::2],
    "column-major": np.asfortranarray,
    "2-D": lambda array: array.reshape(len(array), -1),
    "DataFrame": pd.DataFrame,
    "nullable": lambda array: pd.DataFrame(array).astype("Int64"),
    "categorical": lambda array: pd.DataFrame(array).astype("category"),
}


@pytest.mark.parametrize("convert", ARRAY_CONVERTERS.values(), ids=ARRAY_CONVERTERS)
def test_training_matches_across_input_types_without_modifying_input(convert):
    x, y = convert(X.copy()), convert(Y)
    reference_net = bp.mlp(2, 3, 1, seed=0)
    net = bp.mlp(2, 3, 1, seed=0)
    fit_network(bp.LevenbergMarquardt(), reference_net, X, Y)
    fit_network(bp.LevenbergMarquardt(), net, x, y)
    assert_array_equal(net.weights, reference_net.weights)
    assert_array_equal(net.predict(x), reference_net.predict(X))
    assert_array_equal(np.asarray(x, float), X)


@pytest.mark.parametrize("input_type", sorted(ARRAY_CONVERTERS.keys() - {"categorical"}))
def test_regressor_matches_across_numeric_input_types(input_type):
    convert = ARRAY_CONVERTERS[input_type]
    reference_model = bp.Regressor(2, 1).fit(X.copy(), Y.copy())
    model = bp.Regressor(2, 1).fit(convert(X), convert(Y))
    assert_array_equal(model.predict(convert(X)).ravel(), reference_model.predict(X))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X.T, Y, r"pass x\.T"),
        (X, np.c_[Y, Y].T, r"pass y\.T"),
        (X, Y[:4], "x has 5 rows and y has 4"),
        (X, np.c_[Y, Y], "y has 2 columns, but the network has 1"),
        (X[:, :1], Y, "1 column, but the network takes 2"),
        (make_x_with_value(np.nan), Y, "row 3, column 1: a missing value"),
        (make_x_with_value(np.inf), Y, "row 3, column 1: infinity"),
        (make_x_with_value(None, object), Y, "row 3, column 1: a missing value"),
        (make_x_with_value("a", object).tolist(), Y, 'row 3, column 1: the text "a"'),
        (X, [1, 1, np.nan, 0, 0], "y must hold only finite numbers.*\n.*row 2"),
        (np.ma.masked_invalid(make_x_with_value(np.nan)), Y, "masked value at row 3, column 1"),
        (X.astype(int).astype("datetime64[D]"), Y, "the date"),
        (X.astype(int).astype("timedelta64[ns]"), Y, "the duration"),
        (X + 1j, Y, "Complex"),
        (np.empty((0, 2)), [], "is empty"),
        ([[1, 2], [3]], [1, 2], "row 0 has 2 values and row 1 has 1"),
        (X[:, :, None], Y, "reshape"),
    ],
)
def test_fit_rejects_invalid_data_before_updating_weights(x, y, message):
    net = bp.mlp(2, 3, 1, seed=0)
    with pytest.raises(ValueError, match=message):
        fit_network(bp.BatchGD(0.1), net, x, y)
    assert_array_equal(net.weights, bp.mlp(2, 3, 1, seed=0).weights)


def test_predict_rejects_nan_in_large_array():
    x = np.ones((5000, 2))
    x[4321, 1] = np.nan
    with pytest.raises(ValueError, match="row 4321, column 1"):
        bp.mlp(2, 1).predict(x)


def test_float32_network_rejects_data_beyond_its_range_or_precision():
    with pytest.raises(ValueError, match="too large"):
        bp.mlp(2, 1, dtype=np.float32).predict([1e300, 1])
    with pytest.raises(ValueError, match="varies too little"):
        fit_network(bp.Adam(), bp.mlp(2, 1, dtype=np.float32, scale=(X, Y + 1e9)), X, Y + 1e9)


@pytest.mark.parametrize(
    ("sample_weight", "message"),
    [
        ([0] * 5, "all zero"),
        ([1, 1, -1, 1, 1], "negative at row 2"),
        ([1, 2], "one weight per sample"),
    ],
)
def test_fit_rejects_invalid_sample_weight(sample_weight, message):
    with pytest.raises(ValueError, match=message):
        fit_network(bp.BatchGD(0.1), bp.mlp(2, 1), X, Y, sample_weight=sample_weight)


@parametrize_frame_types
@pytest.mark.parametrize("classes", [[3, 8], [False, True], ["no", "yes"]])
@pytest.mark.parametrize("is_categorical", [False, True])
def test_classifier_preserves_label_type(classes, is_categorical, convert_frame):
    x = np.linspace(-1, 1, 20)[:, None]
    labels = pa.array(np.repeat(classes, 10))
    if is_categorical:
        labels = labels.dictionary_encode()
    y = convert_frame(pa.table({"y": labels}))["y"]
    model = bp.Classifier(2, 1).fit(x, y)
    assert list(map(repr, model.classes_.tolist())) == list(map(repr, classes))
    assert model.score(x, y) == 1


def test_as_labels_rejects_list_of_strings_and_numbers():
    with pytest.raises(TypeError, match="such as 'a' and 1"):
        as_labels(["a", 1], "y")


def test_predict_rejects_sparse_matrix_too_large_to_densify():
    with pytest.raises(ValueError, match="sparse"):
        bp.mlp(30_000, 1).predict(scipy.sparse.eye_array(30_000))
