import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import minibp as bp


def test_categories_differing_in_case_are_distinct():
    x = np.tile(["mW", "MW"], 5)[:, None]
    with pytest.warns(bp.DataWarning, match="In column 0, 'MW', 'mW' differ only in letter case"):
        model = bp.Regressor().fit(x, np.tile([1e-3, 1e6], 5))
    assert_allclose(model.predict(x[:2]), [1e-3, 1e6], atol=1)
    with pytest.warns(bp.DataWarning, match="unknown"):
        model.predict([["mw"]])


def test_fit_accepts_periods_times_of_day_and_nullable_targets():
    times = pd.date_range("2020-01-01", periods=48, freq="25min").time
    x = pd.DataFrame({"month": pd.period_range("2020-01", periods=48, freq="M"), "time": times})
    with pytest.warns(bp.DataWarning, match="with a missing target"):
        model = bp.Regressor(2, 1).fit(x, pd.array([*range(47), None], "Int64"))
    assert [column.kind for column in model.columns_] == ["date", "number"]


@pytest.mark.parametrize("template", ["{}.5 kg", "08:{:02}"])
def test_unique_measurement_strings_are_rejected_with_working_fix_hint(template):
    x = pd.DataFrame({"a": map(template.format, range(20))})
    with pytest.raises(ValueError, match="Fix: ") as error_info:
        bp.Regressor().fit(x, range(20))
    fix_code = str(error_info.value).split("Fix: ")[1].split(", if")[0].split("; or")[0]
    exec(fix_code, {"x": x, "pd": pd})  # Converts the column in place.
    assert bp.Regressor().fit(x, range(20)).score(x, range(20)) > 0.999
