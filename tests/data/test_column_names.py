import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.data.helpers import X, Y, parametrize_frame_types
from tests.helpers import fit_network


def test_network_matches_columns_by_name():
    x = pd.DataFrame(X, columns=["a", "b"])
    reordered_x = x[["b", "a"]]
    net = bp.mlp(2, 3, 1, seed=0)
    result = fit_network(bp.BatchGD(0.1), net, x, Y, validation=(reordered_x, Y))
    assert result.history["loss"] == result.history["validation_loss"]
    assert_array_equal(net.predict(reordered_x), net.predict(X))
    assert_array_equal(net.predict(reordered_x.iloc[0]), net.predict(X[0]))
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        net.predict(x.rename(columns={"b": "c"}))


def test_network_matches_integer_labels_of_inputs_and_validation_targets():
    x = pd.DataFrame(X)
    net = bp.mlp(2, 2, seed=0)
    result = fit_network(bp.BatchGD(0.1), net, x, x, validation=(x, x[[1, 0]]))
    assert result.history["loss"] == result.history["validation_loss"]
    assert_array_equal(net.predict(x[[1, 0]]), net.predict(X))


@pytest.mark.parametrize("labels", [[True, False], [None, 2.5], [("a", True), ("a", False)]])
def test_network_matches_labels_of_any_type(labels):
    x = pd.DataFrame(X, columns=labels)
    net = bp.mlp(2, 1, seed=0, scale=(x, Y))
    assert_array_equal(net.predict(x.iloc[:, ::-1]), net.predict(X))
    assert_array_equal(net.predict(x.iloc[0, ::-1]), net.predict(X[0]))


@parametrize_frame_types
@pytest.mark.parametrize(
    ("fitted_name", "name"), [("a\u00f1o", "an\u0303o"), ("an\u0303o", "a\u00f1o")]
)
def test_network_matches_names_in_either_unicode_form(fitted_name, name, convert_frame):
    net = bp.mlp(2, 1, seed=0, scale=(pd.DataFrame(X, columns=[fitted_name, "b"]), Y))
    table = pa.table({"b": X[:, 1], name: X[:, 0]})
    assert_array_equal(net.predict(convert_frame(table)), net.predict(X))
    assert_array_equal(net.predict(table.to_pandas().iloc[0]), net.predict(X[0]))


def test_exact_name_has_precedence_over_normalized_name():
    x = pd.DataFrame(X, columns=["\u00e9", "e\u0301"])
    net = bp.mlp(2, 1, seed=0, scale=(x, Y))
    assert_array_equal(net.predict(x.iloc[:, ::-1]), net.predict(X))
    with pytest.raises(ValueError, match="more than once"):
        net.predict(x.iloc[:, :1])
