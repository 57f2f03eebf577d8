import numpy as np
import pytest

import minibp as bp

X = np.random.default_rng(1).normal(size=(5, 3))


def make_loss(value, backward, curvature=None, **class_attributes):
    """Build a loss from functions of the residual e = y - target."""

    def as_method(function):
        return lambda self, y, target: function(y - target)

    methods = {"value": as_method(value), "backward": as_method(backward)}
    if curvature is not None:
        methods["curvature"] = as_method(curvature)
    return type("CustomLoss", (bp.Loss,), methods | class_attributes)()


def sum_squares(e):
    return (e**2).sum()


def sum_log_cosh(e):
    return np.log(np.cosh(e)).sum()


@pytest.mark.parametrize(
    "loss",
    [
        make_loss(sum_log_cosh, np.tanh, lambda e: np.cosh(e) ** -2),
        make_loss(sum_log_cosh, np.tanh, lambda e: np.tanh(e) / e),
        make_loss(lambda e: abs(e).sum(), np.sign, lambda e: 1 / abs(e)),
        make_loss(lambda e: abs(e).sum(), np.sign, np.zeros_like),
        make_loss(
            lambda e: np.log1p(e**2).sum(), lambda e: 2 * e / (1 + e**2), lambda e: 2 / (1 + e**2)
        ),
        make_loss(lambda e: np.cos(e).sum(), lambda e: -np.sin(e), lambda e: (-np.cos(e)).clip(0)),
    ],
)
def test_loss_check_accepts_hessian_or_upper_bound_curvature(loss):
    assert bp.check_gradients(bp.mlp(3, 3, seed=0), loss, X, X) < 1e-5


def test_loss_check_detects_wrong_backward():
    class HalvedGradient(bp.MSE):
        def backward(self, y, target):
            return super().backward(y, target) / 2

    with pytest.raises(bp.GradientError, match="HalvedGradient: backward"):
        bp.check_gradients(bp.mlp(3, 3, seed=0), HalvedGradient(), X, X)


@pytest.mark.parametrize("row_count", [1, 5])
@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (make_loss(sum_squares, lambda e: 2 * e, np.ones_like), "curvature is wrong"),
        (
            make_loss(sum_squares, lambda e: 2 * e, lambda e: np.full_like(e, 2 / len(e))),
            "curvature is wrong",
        ),
        (make_loss(sum_squares, lambda e: 2 * e, lambda e: 2.0), r"curvature returned shape \(\)"),
        (
            make_loss(lambda e: sum_squares(e**2), lambda e: 4 * e**3, lambda e: 4 * e**2),
            "curvature",
        ),
        (make_loss(sum_squares, lambda e: 2 * e, mean=True), "Set mean = False"),
        (
            make_loss(lambda e: sum_squares(e) / len(e), lambda e: 2 * e / len(e), mean=False),
            "a mean",
        ),
        (make_loss(lambda e: sum_squares(e) / e.size, lambda e: 2 * e), "a sum in place of a mean"),
        (
            make_loss(lambda e: sum_squares(e) ** 0.5, lambda e: e / sum_squares(e) ** 0.5),
            "rows interact",
        ),
    ],
)
def test_loss_check_reports_cause(loss, message, row_count):
    with pytest.raises(bp.GradientError, match=message):
        bp.check_gradients(bp.mlp(3, 3, seed=0), loss, X[:row_count], X[:row_count])


def test_loss_check_rejects_loss_with_zero_gradient():
    class ZeroOneLoss(bp.Loss):
        def value(self, y, target):
            return float(np.mean(abs(y - target) > 0.5))

        def backward(self, y, target):
            return np.zeros_like(y)

    with pytest.raises(bp.GradientError, match=r"ZeroOneLoss.*nothing was compared"):
        bp.check_gradients(bp.mlp(3, 1, seed=0), ZeroOneLoss(), X, X[:, 0])
