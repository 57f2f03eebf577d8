import pytest

import minibp as bp
from tests.helpers import make_mixed_type_frame


@pytest.fixture(scope="package")
def mixed_type_model():
    """A Regressor fitted to numeric, categorical, date, boolean and identifier columns."""
    return bp.Regressor().fit(*make_mixed_type_frame(0, 400))
