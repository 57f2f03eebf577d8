import numpy as np
import pytest

import minibp as bp
from tests.optimizers.quadratic import assert_first_steps


def test_adam_first_steps_match_formula():
    # The bias-corrected moments after the gradients 1 and 0.9.
    m = 0.18 / 0.19
    v = 0.001809 / 0.001999
    assert_first_steps(bp.Adam(0.1), [0.9, 0.9 - 0.1 * m / np.sqrt(v)])


def test_adam_rejects_nan_learning_rate():
    with pytest.raises(ValueError, match="lr must be positive"):
        bp.Adam(float("nan"))
