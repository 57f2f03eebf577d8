"""Error messages for data that is not all finite numbers.

A message gives, for each invalid column, one example value and a fix hint. A fix hint is a
`str.format` template of pandas code, which `format_invalid_value` fills in:

===========  ====================  ===============
placeholder  meaning               example
===========  ====================  ===============
``{c}``      the column            ``x['price']``
``{t}``      the DataFrame         ``x``
``{k}``      the column's label    ``'price'``
===========  ====================  ===============

`minibp.estimators.preprocessing.columns` writes fix hints with the same placeholders.
"""

import datetime
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minibp.data.adapters import is_period_type
from minibp.data.column_names import get_column_labels
from minibp.text import format_list

_NUMBER_TYPES = (Real, Decimal, np.bool_)
_DATE_TYPES = (datetime.date, datetime.time, np.datetime64)
_DURATION_TYPES = (datetime.timedelta, np.timedelta64)
# The number of values that are examined to determine whether most of a column has a known format.
_FORMAT_SAMPLE_SIZE = 100

_MONTHS = "january february march april may june july august september october november december"
_MONTH_PATTERN = "|".join(f"{month[:3]}|{month}" for month in _MONTHS.split())
_DATE_PATTERN = (
    # 2024-01-31 or 31.01.24, optionally followed by a time.
    r"(\d{4}[-/.] ?\d\d?[-/.] ?\d\d?|[0-3]?\d[-/.] ?[0-3]?\d[-/.] ?(\d\d){1,2})\.?([ T,].*)?"
    # 2024年1月, 2024-Jan-31, 2024-W05, 20240131T12 or 31. März 2024.
    r"|\d{4}(年\d|-[A-Za-z]{3}-\d\d$|-W\d\d).*|\d{8}[T ]\d\d.*|\d\d?\.? [^\W\d]{3,}\.? \d{4}.*"
    # 2024-01 or 1/2024.
    r"|(19|20)\d\d[-/](0\d|1[0-2])|\d\d?/(19|20)\d\d"
    # An English month name, as in "Wed, 31st Jan 2024".
    rf"|(?i:([a-z]+,? )?(\d\d?(st|nd|rd|th)?[-./ ]*)?({_MONTH_PATTERN}|sept)[-./ ]*\d.*)"
)
_FLOAT_LITERAL_PATTERN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# A number with the decimal and thousands separators of any locale.
_NUMBER_PATTERN = r"[-+−]?(\d+|\d{1,3}([.,'’\s]\d{3})+)([.,]\d+)?([eE][-+]?\d+)?"
_CURRENCY_PATTERN = r"[A-Z]{0,2}[$€£¥]"
#: Matches a number with a unit, such as "3 kg", or a time of day, such as "8:30".
MEASUREMENT_REGEX = re.compile(rf"{_NUMBER_PATTERN} ?[^\d\s]{{1,6}}|\d\d?:\d\d(:\d\d)?")

TIME_FIX_HINT = "{c} = pd.to_datetime({c}, format='mixed').dt.time"
_REPLACE_HINT_PREFIX = "{c} = pd.to_numeric({c}.astype(str).str.replace"
# The hint for text in no known format. The estimators encode categories themselves, so they cut it
# at "; {t}".
_UNRECOGNIZED_TEXT_FIX_HINT = (
    "{c} = pd.to_numeric({c}, errors='coerce') if it is numeric with some invalid text; "
    "{t} = pd.get_dummies({t}, columns=[{k}]) if it is categorical"
)


class _TextFormat(NamedTuple):
    """A format in which a number or a date remains a string after a file is read."""

    pattern: str
    description: str
    fix_hint: str


# The recognized formats, in order of precedence.
_TEXT_FORMATS = (
    _TextFormat(_FLOAT_LITERAL_PATTERN, "a number stored as text", "{c} = pd.to_numeric({c})"),
    _TextFormat(
        r"[-+]?[1-9]\d{0,2},\d{3}",
        "a number with a comma",
        _REPLACE_HINT_PREFIX + "(',', '')) if the comma is a thousands separator; "
        "replace it with '.' if it is a decimal separator",
    ),
    _TextFormat(
        r"[-+]?\d+,\d+([eE][-+]?\d+)?",
        "a decimal comma",
        _REPLACE_HINT_PREFIX + "(',', '.'))",
    ),
    _TextFormat(
        r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?",
        "a number with thousands separators",
        _REPLACE_HINT_PREFIX + "(',', ''))",
    ),
    _TextFormat(
        r"[-+]?[\d.]+ ?%",
        "a percentage",
        "{c} = pd.to_numeric({c}.astype(str).str.rstrip('%'))",
    ),
    _TextFormat(
        _DATE_PATTERN,
        "a date that was not parsed",
        "{c} = pd.to_datetime({c}), with dayfirst=True if the day comes first",
    ),
    _TextFormat(r"[0-2]\d:[0-5]\d(:[\d.]+)?", "a time that was not parsed", TIME_FIX_HINT),
    _TextFormat(
        rf"[-+]?{_CURRENCY_PATTERN}\s?{_NUMBER_PATTERN}|{_NUMBER_PATTERN}\s?{_CURRENCY_PATTERN}",
        "a currency amount",
        _REPLACE_HINT_PREFIX + "('[^-0-9.]', '', regex=True)) if the decimal separator is '.'",
    ),
    _TextFormat(
        rf"{_NUMBER_PATTERN}\s?%?|\({_NUMBER_PATTERN}\)",
        "a number in a locale-specific format",
        "pd.read_csv(file, decimal=..., thousands=...), or {c}.str.replace for other symbols",
    ),
    _TextFormat(
        r"(.*[;\t|])?[-+]?[\d.,]+[;\t|].*|.*[;\t|][-+]?[\d.,]+",
        "several fields, as if a file was read with the wrong separator",
        "pd.read_csv(file, sep=...)",
    ),
)
_ANY_FORMAT_PATTERN = "|".join(text_format.pattern for text_format in _TEXT_FORMATS)


def is_numeric_type(value_type: type) -> bool:
    """Return whether `value_type` is a real number type, excluding np.timedelta64 (an integer)."""
    return issubclass(value_type, _NUMBER_TYPES) and not issubclass(value_type, _DURATION_TYPES)


def is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, NaT or pandas' NA."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or str(value) in ("<NA>", "NaT")


def is_numeric_text(text: str) -> bool:
    """Return whether `text` is a number or a date in one of the recognized formats."""
    return re.fullmatch(_ANY_FORMAT_PATTERN, text, re.DOTALL) is not None


def build_invalid_values_error(
    data: Any, array: NDArray[Any], name: str, max_magnitude: float
) -> Exception:
    """Return one exception that lists every column with a value that is not a finite number.

    `data` is the argument called `name` as the user passed it, and `array` holds its values.
    A number above `max_magnitude` in absolute value is invalid too.
    """
    matrix = array.reshape(len(array) if array.ndim else 1, -1)
    labels = get_column_labels(data) or range(matrix.shape[1])
    lines = []
    has_unsupported_type = False
    for label, column in zip(labels, matrix.T):
        if row_indices := _find_invalid_rows(column, max_magnitude):
            index, description, fix_hint = describe_invalid_values(
                column[row_indices], max_magnitude
            )
            row_index = row_indices[index]
            has_unsupported_type |= not _has_supported_type(column[row_index])
            column_label = label if array.ndim == 2 else None
            lines.append(
                format_invalid_value(data, name, column_label, row_index, description, fix_hint)
            )

    message = f"{name} must hold only finite numbers, but has invalid values at\n  "
    message += format_list(lines, "\n  ")
    if not hasattr(data, "iloc"):  # For pandas, each line has its own fix hint.
        message += "\nConvert or impute those values, or drop their rows from both x and y."
    return TypeError(message) if has_unsupported_type else ValueError(message)


def format_invalid_value(
    data: Any, name: str, label: object, row_index: int, description: str, fix_hint: str
) -> str:
    """Return the message line for one invalid value, with `fix_hint` if `data` is from pandas.

    `label` is the column's label, or None if `data` is 1-D.
    """
    line = f"row {row_index}, column {0 if label is None else label!r}: {description}."
    is_unrecognized_text = description.endswith('"')  # A recognized format follows in parentheses.
    if row_index == 0 and is_unrecognized_text:
        line += (
            " If that is a header or a unit, skip the lines above the data when reading the file."
        )
    elif is_unrecognized_text:
        line += " If that row is a total or a footer, drop it from both x and y."
    if hasattr(data, "iloc"):
        column_expression = name if label is None else f"{name}[{label!r}]"
        line += " Fix: " + fix_hint.format(c=column_expression, t=name, k=repr(label))
    return line


def describe_invalid_values(
    values: Sequence[Any] | NDArray[Any], max_magnitude: float
) -> tuple[int, str, str]:
    """Return the index, description and fix hint of the most informative of a column's `values`.

    All `values` are invalid. Most may be plain numbers stored as text, or dates and formatted
    numbers; a value that differs from those, such as "Total", shows why they were not parsed.
    """
    informative_indices = (
        index
        for index, value in enumerate(values)
        if not re.fullmatch(_FLOAT_LITERAL_PATTERN, str(value).strip()) and not is_missing(value)
    )
    sample = list(islice(informative_indices, _FORMAT_SAMPLE_SIZE))
    recognized = [values[index] for index in sample if not _is_unrecognized_text(values[index])]
    text_index = None
    if recognized and len(recognized) >= len(sample) / 2:
        text_mask = map(_is_unrecognized_text, values)
        text_index = next((index for index, is_text in enumerate(text_mask) if is_text), None)
    if text_index is None:
        index = sample[0] if sample else 0
        return index, *describe_invalid_value(values[index], max_magnitude)

    # The hint for text among plain numbers, pd.to_numeric, would erase the other values here.
    text = str(values[text_index])
    text_literal = repr(text).replace("{", "{{").replace("}", "}}")
    fix_hint = "{c} = {c}.mask({c} == " + text_literal + ")"
    return text_index, f'the text "{text}" among values such as "{recognized[0]}"', fix_hint


def describe_invalid_value(value: Any, max_magnitude: float) -> tuple[str, str]:
    """Return a description of the invalid `value`, and a fix hint for its column."""
    if is_missing(value):
        fix_hint = "{c} = {c}.fillna({c}.median()), or dropna() on the DataFrame"
        return "a missing value (NaN)", fix_hint
    if isinstance(value, _DATE_TYPES) or is_period_type(type(value)):
        fix_hint = "{c} = ({c} - pd.Timestamp(0, tz={c}.dt.tz)).dt.total_seconds()"
        return f"the date {value}", fix_hint
    if isinstance(value, _DURATION_TYPES):
        return f"the duration {value}", "{c} = {c}.dt.total_seconds()"
    if isinstance(value, str | bytes):
        text = str(value)
        text_format = _find_text_format(text.strip())
        if text_format is None:
            return f'the text "{text}"', _UNRECOGNIZED_TEXT_FIX_HINT
        return f'the text "{text}" ({text_format.description})', text_format.fix_hint
    if isinstance(value, _NUMBER_TYPES):
        threshold = f"{max_magnitude / 2:.0e}"
        fix_hint = "{c} = {c}.where({c}.abs() < " + threshold + "), then fillna or dropna"
        if math.isinf(value):
            return "infinity", fix_hint
        return f"{value}, too large for the floating-point precision in use", fix_hint
    # scikit-learn's estimator checks match "argument must be ... string ... number".
    requirement = "the argument must be free of strings and hold one number per element"
    fix_hint = "{c} = pd.to_numeric({c}, errors='coerce')"
    return f"{value!r}, not a number: {requirement}", fix_hint


def _has_supported_type(value: object) -> bool:
    """Return whether `value` is missing, or is a number, a date, a duration or text."""
    supported_types = (*_NUMBER_TYPES, *_DATE_TYPES, *_DURATION_TYPES, str, bytes)
    return isinstance(value, supported_types) or is_period_type(type(value)) or is_missing(value)


def _is_unrecognized_text(value: object) -> bool:
    """Return whether `value` is a string that is no number, date or measurement in any format."""
    if not isinstance(value, str) or is_missing(value):
        return False
    return not (is_numeric_text(value.strip()) or MEASUREMENT_REGEX.fullmatch(value.strip()))


def _find_text_format(text: str) -> _TextFormat | None:
    for text_format in _TEXT_FORMATS:
        if re.fullmatch(text_format.pattern, text, re.DOTALL):
            return text_format
    return None


def _find_invalid_rows(column: NDArray[Any], max_magnitude: float) -> list[int]:
    """Return the indices of the invalid values; for a float column, only the first."""
    if column.dtype.kind == "f":
        return [int(index) for index in np.flatnonzero(~(np.abs(column) <= max_magnitude))[:1]]
    return [index for index, value in enumerate(column) if not _is_valid(value, max_magnitude)]


def _is_valid(value: Any, max_magnitude: float) -> bool:
    if not is_numeric_type(type(value)) or is_missing(value):
        return False
    return abs(float(value)) <= max_magnitude
