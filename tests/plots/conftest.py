import numpy as np
import pandas as pd
import pytest

import minibp as bp
from tests.plots.helpers import MIXED_X, MIXED_Y


@pytest.fixture(scope="package")
def regressor():
    """A default Regressor, fitted on columns of mixed types."""
    return bp.Regressor().fit(MIXED_X, MIXED_Y)


@pytest.fixture(scope="package")
def wide_x():
    """50 numeric columns with long names that differ only at the end."""
    names = [f"{'long ' * 20}{index}" for index in range(50)]
    return pd.DataFrame(np.random.default_rng(0).normal(size=(80, 50)), columns=names)


@pytest.fixture(scope="package")
def wide_regressor(wide_x):
    """A Regressor whose target is column 7 of `wide_x`."""
    return bp.Regressor(2, 1).fit(wide_x, wide_x.iloc[:, 7])
