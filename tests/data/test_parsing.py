import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from minibp.data.parsing import parse_columns
from tests.data.helpers import FRAME_CONVERTERS, parametrize_frame_types

NOON = datetime.datetime(1970, 1, 2, 12)
NOON_IN_PARIS = NOON.replace(tzinfo=ZoneInfo("Europe/Paris"))  # One hour ahead of UTC.
PARSING_CASES = [
    (-3, pa.int8(), "number", -3),
    (2**40, pa.uint64(), "number", 2**40),
    (0.5, pa.float32(), "number", 0.5),
    (Decimal("1.25"), pa.decimal128(5, 2), "number", 1.25),
    (True, pa.bool_(), "boolean", 1),
    (NOON.date(), pa.date32(), "date", 86_400),
    *((NOON, pa.timestamp(unit), "date", 129_600) for unit in ("s", "ms", "us", "ns")),
    (NOON_IN_PARIS, pa.timestamp("us", "Europe/Paris"), "date", 126_000),
    *((datetime.timedelta(minutes=2), pa.duration(unit), "number", 120) for unit in ("ms", "ns")),
    (datetime.time(1, 30), pa.time64("us"), "number", 5400),
    *(("a", dtype, "text", 0) for dtype in (pa.string(), pa.large_string(), pa.string_view())),
    ("a", pa.dictionary(pa.int8(), pa.string()), "category", 0),
]


@parametrize_frame_types
@pytest.mark.parametrize(("value", "dtype", "expected_type", "expected"), PARSING_CASES, ids=str)
@pytest.mark.parametrize("has_missing", [False, True])
def test_parse_columns_converts_every_dtype(
    value, dtype, expected_type, expected, has_missing, convert_frame
):
    if dtype == pa.string_view() and convert_frame is FRAME_CONVERTERS["arrow-backed pandas"]:
        pytest.skip("pandas does not support string_view")
    values = pa.array([value, None if has_missing else value, value], dtype)
    (column,) = parse_columns(convert_frame(pa.table({"a": values})), "x")
    assert column.column_type == expected_type
    assert_array_equal(column.values, [expected, np.nan if has_missing else expected, expected])


@parametrize_frame_types
def test_null_and_nan_are_missing_values_that_network_rejects(convert_frame):
    categorical = pa.array([7, None, 9]).dictionary_encode()
    frame = convert_frame(pa.table({"a": [1, None, np.nan], "b": categorical, "c": pa.nulls(3)}))
    missing_masks = [column.missing_mask.tolist() for column in parse_columns(frame, "x")]
    assert missing_masks == [[0, 1, 1], [0, 1, 0], [1, 1, 1]]
    with pytest.raises(ValueError, match=r"(?s)row 1, column 'a': a missing.*row 1, column 'b'"):
        bp.mlp(3, 1).predict(frame)


def test_parse_columns_keeps_numbers_in_list_with_strings():
    numeric_column, text_column = parse_columns([[1.5, "a"], [2, "b"]], "x")
    assert (numeric_column.column_type, text_column.column_type) == ("number", "text")
    assert_array_equal(numeric_column.values, [1.5, 2])


@pytest.mark.parametrize(
    "categories",
    [[True, False], [Decimal("0.5"), Decimal(2)], [NOON_IN_PARIS, NOON_IN_PARIS.replace(day=9)]],
)
def test_category_labels_match_values_of_non_categorical_column(categories):
    plain_x = pd.DataFrame({"a": np.linspace(0, 1, 30), "c": categories * 15})
    categorical_x = plain_x.astype({"c": "category"})
    model = bp.Regressor(2, 1).fit(categorical_x, [0, 1] * 15)
    for x in (plain_x, pa.table(plain_x), pa.table(categorical_x)):
        assert_array_equal(model.encode(x), model.encode(categorical_x))
