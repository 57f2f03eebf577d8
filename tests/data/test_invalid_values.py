import numpy as np
import pandas as pd
import pytest

import minibp as bp
from tests.data.helpers import CSV_READERS, make_csv_lines, make_frame_with_text, read_csv_lines

DATE_FORMATS = [
    "%d.%m.%Y",
    "%m/%d/%y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%d %B %Y",
    "%a, %d %b %Y",
    "%Y年%m月%d日",
]


def extract_fix_statement(message_line):
    """Return one executable statement from a fix hint, without alternatives and conditions."""
    fix_hint = message_line.split("Fix: ")[1]
    last_case = fix_hint.split("; ")[-1]
    return last_case.split(", or ")[0].split(" if ")[0]


def test_error_lists_every_invalid_column_with_working_fix_hint():
    x = pd.DataFrame(
        {
            "valid": [1, 2, 3],
            "温度": ["20", "27,3", "25,1"],
            "day": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-05"]),
            "missing": [1, None, 3],
            "percent{}": ["5%", "7%", "9%"],
            "colour": ["red", "red", "blue"],
        }
    )
    with pytest.raises(ValueError, match='"27,3"') as error_info:
        bp.mlp(6, 1).predict(x)
    lines = str(error_info.value).splitlines()[1:]
    assert [line.split("'")[1] for line in lines] == list(x.columns[1:])

    namespace = {"x": x, "pd": pd}
    for line in lines:
        exec(extract_fix_statement(line), namespace)
    assert namespace["x"]["温度"].tolist() == [20, 27.3, 25.1]
    assert bp.mlp(7, 1).predict(namespace["x"]).shape == (3, 1)


@pytest.mark.parametrize("library", CSV_READERS)
@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (make_csv_lines(separator=";"), r"0\.637;4;False"),
        (make_csv_lines(separator="\t"), r"0\.637\t4"),
        (make_csv_lines(decimal_separator=","), '"0,637"'),
        (["Trial 7,,,,,", *make_csv_lines()], "header"),
        *((make_csv_lines(date_format=pattern), "column 'day'") for pattern in DATE_FORMATS),
    ],
)
def test_fit_rejects_misparsed_csv_and_reports_value(library, lines, message):
    x, _ = read_csv_lines(library, lines)
    with pytest.raises(ValueError, match=message):
        bp.Regressor(3, 1).fit(x, np.arange(len(x)))


@pytest.mark.parametrize(
    "template",
    [
        "{}.236,41",
        "{} 180",
        "{}\u202f180,00",
        "{}'065",
        "{},180E+00",
        "−{}.82",
        "({}65)",
        "R$ {}65",
        "{}.6e-3 V",
        "{}. März 2024",
        "2024-W{:02}",
        "08:{:02}:00",
        "{},5 %",
    ],
)
def test_fit_rejects_numbers_and_dates_stored_as_text(template):
    x = make_frame_with_text([template.format(number) for number in range(1, 31)])
    with pytest.raises(ValueError, match="column 't'"):
        bp.Regressor().fit(x, range(30))


COLUMN_VALUES = {
    "date text": [f"{day}.03.2024" for day in range(1, 21)],
    "date objects": pd.date_range("2024", periods=20).tolist(),
    "floats": np.linspace(0, 1, 20).tolist(),
    "exponents": [f"{number}e-3" for number in range(20)],
    "thousands": [f"{number},500" for number in range(1, 21)],
    "units": [f"{number} kg" for number in range(20)],
}


@pytest.mark.parametrize("values", COLUMN_VALUES.values(), ids=COLUMN_VALUES)
@pytest.mark.parametrize("text", ["Grand total", "合计"])
def test_error_names_total_row(values, text):
    x = pd.DataFrame({"a": [*values, text]})
    message = f"""row 20, column 'a': the text "{text}".* a total"""
    with pytest.raises(ValueError, match=message):
        bp.Regressor().fit(x, range(21))
    with pytest.raises(ValueError, match=message):
        bp.Regressor().fit(np.eye(21), x)
    with pytest.raises(ValueError, match=message):
        bp.mlp(1, 1).predict(x)


def test_fix_hint_for_text_among_dates_keeps_the_dates():
    x = pd.DataFrame({"a": ["2024-01-01", "it's {none}", "2024-01-02"]})
    with pytest.raises(ValueError, match='among values such as "2024-01-01"') as error_info:
        bp.mlp(1, 1).predict(x)
    exec(extract_fix_statement(str(error_info.value)), {"x": x})
    assert x["a"].dropna().tolist() == ["2024-01-01", "2024-01-02"]


def test_error_type_depends_on_value_type_and_not_on_message():
    with pytest.raises(ValueError, match="row 1"):
        bp.mlp(1, 1).predict(pd.DataFrame({"not a number: a": [1, "not a number: b"]}))
    with pytest.raises(TypeError, match="row 1"):
        bp.mlp(1, 1).predict(pd.DataFrame({"a": [1, {"b": 2}]}))
