import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from minibp.data import drop_empty_rows
from tests.data.helpers import CSV_READERS, make_csv_lines, parametrize_frame_types, read_csv_lines
from tests.helpers import fit_network


def insert_empty_rows(array, indices):
    return np.insert(array, indices, np.nan, axis=0)


def test_reordered_index_is_rejected_and_both_suggested_fixes_work(data):
    x = pd.DataFrame(data[0]).sort_values(0)
    y = pd.Series(data[1])
    net = bp.mlp(2, 1, seed=0)
    model = bp.Regressor(2, 1).fit(x, y.loc[x.index])
    calls = [
        lambda y: fit_network(bp.Adam(), net, x, y),
        lambda y: fit_network(bp.Adam(), net, *data, validation=(x, y)),
        lambda y: fit_network(bp.Adam(), net, x, data[1], sample_weight=abs(y)),
        lambda y: bp.Classifier(2, 1).fit(x, y > 0),
        lambda y: bp.Regressor(2, 1).fit(x, data[1], groups=y.round(1)),
        lambda y: bp.split(x, y),
        lambda y: model.score(x, y),
        lambda y: bp.plots.residuals(net, x, y),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"\.loc\[x\.index\].*\.to_numpy\(\)"):
            call(y)
        call(y.loc[x.index])
        call(y.to_numpy())
    # An index with different labels is aligned by position.
    fit_network(bp.Adam(), net, x, y.set_axis(range(100, 140)))


@pytest.mark.parametrize("library", CSV_READERS)
def test_empty_csv_rows_do_not_affect_regressor(library):
    lines = make_csv_lines()
    clean_x, clean_y = read_csv_lines("pandas", lines)
    x, y = read_csv_lines(library, [*lines[:9], ",,,,,", *lines[9:], ",,,,,"])

    reference_model = bp.Regressor(3, 1).fit(*bp.split(clean_x, clean_y)[0])
    model = bp.Regressor(3, 1).fit(*bp.split(x, y)[0])
    assert model.score(x, y) == pytest.approx(reference_model.score(clean_x, clean_y))

    reference_model = bp.Regressor(3, 1).fit(clean_x, clean_y)
    model = bp.Regressor(3, 1).fit(x, y)
    assert_allclose(model.predict(clean_x), reference_model.predict(clean_x))


@parametrize_frame_types
def test_empty_rows_do_not_affect_network(convert_frame, data):
    clean_weight = 1 + data[0][:, 0]
    reference_net = bp.mlp(2, 3, 1, seed=0, scale=data)
    fit_network(bp.Adam(), reference_net, *data, sample_weight=clean_weight)

    x, y, weight = (insert_empty_rows(array, [3, 40]) for array in (*data, clean_weight))
    x = convert_frame(pa.table({"a": x[:, 0], "b": x[:, 1]}))
    net = bp.mlp(2, 3, 1, seed=0, scale=(x, y))
    fit_network(bp.Adam(), net, x, y, sample_weight=weight, validation=(x, y))

    expected_rmse = bp.evaluate(reference_net, *data).rmse
    assert bp.evaluate(net, x, y).rmse == pytest.approx(expected_rmse, rel=1e-12)


def test_empty_rows_do_not_affect_sobolev_validation_loss(data):
    clean_slopes = np.ones((40, 2))
    validation = (*data, clean_slopes)
    reference_net = bp.mlp(2, 3, 1, seed=0)
    expected = fit_network(
        bp.Adam(), reference_net, *data, slopes=clean_slopes, validation=validation
    )

    x, y, slopes = (insert_empty_rows(array, 3) for array in validation)
    net = bp.mlp(2, 3, 1, seed=0)
    actual = fit_network(bp.Adam(), net, x, y, slopes=slopes, validation=validation)
    assert actual.history["validation_loss"] == expected.history["validation_loss"]


def test_error_names_ragged_argument():
    with pytest.raises(ValueError, match=r"^sample_weight is ragged"):
        drop_empty_rows([1, None], [1, None], sample_weight=[[1], [1, 2]])
