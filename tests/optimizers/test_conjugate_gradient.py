import minibp as bp
from tests.optimizers.quadratic import assert_first_steps


def test_scaled_conjugate_gradient_first_step_is_damped_newton_step():
    assert_first_steps(bp.ScaledConjugateGradient(), [1 - 1 / (1 + 5e-7)])
