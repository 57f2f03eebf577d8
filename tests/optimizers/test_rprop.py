import minibp as bp
from tests.optimizers.quadratic import assert_first_steps


def test_rprop_first_steps_match_formula():
    # The step size 0.5 grows to 0.6, and halves to 0.3 when the gradient changes sign.
    assert_first_steps(bp.Rprop(0.5), [0.5, -0.1, 0.2])
