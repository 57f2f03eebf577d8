import numpy as np
import pytest

import minibp as bp
from minibp.data import check_number


@pytest.mark.parametrize(
    ("keywords", "condition"),
    [
        ({}, "positive and finite"),
        ({"allow_zero": True}, "non-negative and finite"),
        ({"upper_bound": 1}, "in (0, 1)"),
        ({"allow_zero": True, "upper_bound": 1}, "in [0, 1)"),
    ],
)
def test_check_number_states_valid_range(keywords, condition):
    with pytest.raises(ValueError) as error_info:
        check_number("rate", -2, **keywords)
    assert str(error_info.value) == f"rate must be {condition}, not -2."


def test_check_instance_replaces_long_repr_with_type_name():
    x = np.ones((40, 2))
    with pytest.raises(TypeError, match=r"^net must .*, not ndarray of shape \(40, 2\)\.$"):
        bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(1)).fit(x, x, bp.mlp(2, 2))
