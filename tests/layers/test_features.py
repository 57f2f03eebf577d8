import numpy as np
import pytest

import minibp as bp


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([], "features is empty"),
        ([bp.Feature(0), bp.Feature(2)], r"features\[1\]\.column must be from 0 to 1 .* not 2"),
        ([bp.Feature(-1)], r"features\[0\]\.column .* not -1"),
        ([bp.Feature(0, "step")], r"features\[0\]\.shape .* not 'step'"),
        ([bp.Feature(0), bp.Feature(1, gain=np.inf)], r"features\[1\] must have finite .*gain=inf"),
    ],
    ids=["empty", "column_too_large", "negative_column", "unknown_shape", "infinite_gain"],
)
def test_features_rejects_invalid_features(features, message):
    with pytest.raises(ValueError, match=message):
        bp.Features(2, features)
