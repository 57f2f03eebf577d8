import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.data.helpers import parametrize_frame_types
from tests.helpers import fit_network


def fit_on_split(x, y):
    """Return a network fitted on the training set, and that set's inputs."""
    train, validation, _ = bp.split(x, y)
    net = bp.mlp(2, 3, 1, seed=0, scale=train)
    fit_network(bp.LevenbergMarquardt(), net, *train, validation=validation)
    return net, train[0]


@parametrize_frame_types
def test_split_preserves_frame_type_and_column_names(convert_frame, data):
    x, y = data
    frame = convert_frame(pa.table({"a": x[:, 0], "b": x[:, 1]}))
    target_column = convert_frame(pa.table({"y": y}))["y"]
    reference_net, _ = fit_on_split(x, y)
    net, training_frame = fit_on_split(frame, target_column)
    assert type(training_frame) is type(frame)
    reordered_frame = convert_frame(pa.table({"b": x[:, 1], "other": ["text"] * 40, "a": x[:, 0]}))
    assert_allclose(net.predict(reordered_frame), reference_net.predict(x), rtol=1e-9)


def test_split_preserves_element_types_of_mixed_list():
    (x, y), _ = bp.split([[1.5, "a"], [2, "b"]], ["no", "yes"], 0, 0.5, shuffle=False)
    assert x.tolist() == [[1.5, "a"]]
    assert y.dtype.kind == "U"


X = pd.DataFrame({"a": range(20)})
Y = np.arange(20)


def test_split_partitions_rows_and_keeps_x_and_y_aligned():
    subsets = bp.split(X, Y, seed=1)
    assert [len(y) for _, y in subsets] == [14, 3, 3]
    assert all(list(x["a"]) == list(y) for x, y in subsets)
    assert sorted(np.concatenate([y for _, y in subsets])) == list(range(20))


def test_split_depends_on_seed():
    def get_training_targets(**options):
        (_, y_train), *_ = bp.split(X, Y, **options)
        return list(y_train)

    assert get_training_targets(seed=1) == get_training_targets(seed=1) != get_training_targets()


def test_split_rejects_fractions_that_leave_no_training_rows():
    with pytest.raises(ValueError, match="none of the 20 rows"):
        bp.split(X, Y, 0.5, 0.5)
