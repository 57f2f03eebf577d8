import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.data.helpers import CSV_READERS, read_csv_lines


def test_fit_drops_rows_with_missing_target_and_warns_unless_empty(data):
    x_clean, y_clean = data
    x = np.r_[x_clean, [[np.nan, np.nan]]]
    y = np.r_[y_clean, np.nan]
    expected = bp.Regressor(3, 1).fit(x_clean, y_clean).predict(x_clean)
    assert_array_equal(bp.Regressor(3, 1).fit(x, y).predict(x_clean), expected)
    x[-1, 0] = 0.5
    with pytest.warns(bp.DataWarning, match=r"target are dropped \(row indices: 40\)"):
        assert "row indices: 40" in bp.Regressor(3, 1).fit(x, y).summary()


def test_fit_rejects_data_without_usable_columns():
    x = pd.DataFrame({"name": [f"n{index}" for index in range(30)]})
    with pytest.raises(ValueError, match="nothing to learn from"):
        bp.Regressor().fit(x, range(30))


@pytest.mark.parametrize("library", CSV_READERS)
def test_fit_detects_title_line_above_header_of_text_columns(library):
    lines = ["Survey,,", "colour,size,ok", *["red,S,yes", "blue,L,no"] * 9]
    x, y = read_csv_lines(library, lines)
    with pytest.raises(ValueError, match="header"):
        bp.Classifier().fit(x, y)
