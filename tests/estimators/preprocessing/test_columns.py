import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from minibp.data.parsing import parse_columns
from minibp.estimators.preprocessing.columns import Column
from tests.data.helpers import make_frame_with_text
from tests.helpers import make_mixed_type_frame


def test_encode_returns_network_inputs(mixed_type_model):
    model = mixed_type_model
    x, _ = make_mixed_type_frame(1, 30)
    encoded = model.encode(x)
    assert_array_equal(model.network_.predict(encoded)[:, 0], model.predict(x))
    assert_array_equal(np.isnan(encoded[:, 0]), x["size"].isna())
    row_index = x["colour"].notna().argmax()
    assert model.columns_[1].levels[int(encoded[row_index, 1])] == x["colour"][row_index]
    assert encoded[0, 2] == x["day"][0].timestamp()
    assert_array_equal(model.input_jacobian(x)[:, 0, [1, 3, 4]], 0)
    with pytest.raises(ValueError, match=r"missing value \(NaN\)"):
        bp.mlp(5, 1).predict(encoded)


CONVERSIONS = {
    "reversed columns": lambda x: x[x.columns[::-1]],
    "object dtype": lambda x: x.astype(object),
    "nested list": lambda x: x.to_numpy().tolist(),
    "nullable dtypes": lambda x: x.convert_dtypes(),
    "categorical dtype": lambda x: x.assign(colour=x["colour"].astype("category")),
    "whitespace and upper case": lambda x: x.assign(colour=" " + x["colour"].str.upper()),
    "time zone": lambda x: x.assign(day=x["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "date objects and 0/1": lambda x: x.assign(day=x["day"].dt.date, flag=x["flag"].astype(int)),
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_predict_matches_across_input_types(convert, mixed_type_model):
    x, _ = make_mixed_type_frame(1, 30)
    assert_array_equal(mixed_type_model.predict(convert(x)), mixed_type_model.predict(x))


def test_predict_warns_on_unknown_category(mixed_type_model):
    x, _ = make_mixed_type_frame(1, 3)
    with pytest.warns(bp.DataWarning, match="column 'colour', the unknown categories 'mauve'"):
        predictions = mixed_type_model.predict(x.assign(colour="mauve"))
    assert_array_equal(predictions, mixed_type_model.predict(x.assign(colour=None)))


def test_predict_warns_on_missing_value_in_complete_column(mixed_type_model):
    x, _ = make_mixed_type_frame(1, 3)
    with pytest.warns(bp.DataWarning, match="column 'day', which had no missing values"):
        assert np.isfinite(mixed_type_model.predict(x.assign(day=pd.NaT))).all()


@pytest.mark.parametrize("text", ["27,3", "#DIV/0!", "kg", "3 %"])
def test_fit_rejects_text_in_numeric_column_unless_categorical(text, data):
    inputs, y = data
    x = pd.DataFrame({"a": inputs[:, 0], "b": [*map(str, np.arange(39) % 5), text]})
    with pytest.raises(ValueError, match=f"""row 39, column 'b': the text "{text}".* Fix: """):
        bp.Regressor().fit(x, y)
    model = bp.Regressor(2, 1).fit(x.astype({"b": "category"}), y)
    assert model.columns_[1].levels[-1] == text


@pytest.mark.parametrize(("name", "kind"), [("size", "numeric"), ("day", "dates")])
def test_predict_rejects_text_without_suggesting_categorical_dtype(name, kind, mixed_type_model):
    x, _ = make_mixed_type_frame(1, 3)
    with pytest.raises(ValueError, match=f"were {kind} in fit.*\n.*column '{name}'") as error_info:
        mixed_type_model.predict(x.assign(**{name: "unknown"}))
    assert "categor" not in str(error_info.value)


def test_numeric_text_with_many_missing_value_markers_is_not_categorical():
    x = make_frame_with_text(["1.5", "NA", "NA", "2.5", "NA"])
    with pytest.raises(ValueError, match='"NA"'):
        bp.Regressor().fit(x, range(30))


@pytest.mark.parametrize("text", ["1.2.3", "10.0.0.1", "4-4-2", "195/65/15", "Market 12", "3 kg"])
def test_repeated_text_with_digits_is_categorical(text):
    model = bp.Regressor(2, 1).fit(make_frame_with_text([text, text, "other"]), range(30))
    assert model.columns_[1].levels == (text, "other")


def test_unicode_forms_are_one_category():
    x = make_frame_with_text(["Gene\u0300ve", "Gen\u00e8ve", "m2", "m\u00b2", "Gene\u0300ve"])
    model = bp.Regressor(2, 1).fit(x, range(30))
    assert model.columns_[1].levels == ("Gen\u00e8ve", "m2", "m\u00b2")
    assert_array_equal(model.encode(x[:4])[:, 1], [0, 0, 1, 2])
    assert model.encode([[0, "GENE\u0300VE"]])[0, 1] == 0


@pytest.mark.parametrize(
    ("levels", "values", "expected"),
    [
        (("a", "e\u0301"), ["e\u0301", "\u00e9", "\u00c9"], [1, 1, 1]),
        (("e\u0301", "\u00e9"), ["e\u0301", "\u00e9"], [0, 1]),
        (("2020Q2", "2020Q1"), pd.period_range("2020", periods=2, freq="Q"), [1, 0]),
    ],
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_levels_of_version_2_files_still_match(levels, values, expected, dtype):
    (parsed,) = parse_columns(pd.Series(values, dtype=dtype), "x")
    assert_array_equal(Column("c", "category", levels).encode(parsed, notes=[]), expected)


@pytest.mark.parametrize("frequency", ["Y", "Q", "W", "h"])
@pytest.mark.parametrize("is_categorical", [False, True])
def test_periods_match_across_dtypes(frequency, is_categorical):
    periods = pd.period_range("2001-01-01", periods=3, freq=frequency)
    x = pd.DataFrame({"p": [*periods, None] * 6})
    model = bp.Regressor(2, 1).fit(x.astype("category") if is_categorical else x, range(24))
    expected = range(3) if is_categorical else [period.start_time.timestamp() for period in periods]
    start_times = x["p"].dt.start_time.to_frame()
    for frame in (x, start_times):
        for converted in (frame, frame.astype("category"), frame.astype(object)):
            assert_array_equal(model.encode(converted)[:4, 0], [*expected, np.nan])
