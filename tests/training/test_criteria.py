import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp


def fit_quadratic(stop, y=(1,)):
    """Fit one weight whose error is 0.5**epoch. The loss is error², and the gradient 2 · error."""
    net = bp.Network(bp.Dense.from_weights([[2.0]]))
    return bp.Trainer(bp.MSE(), bp.BatchGD(0.25), stop).fit(net, [1], y)


class StopAtThirdEpoch(bp.Criterion):
    def check(self, state):
        return len(state.history["loss"]) == 4


@pytest.mark.parametrize(
    ("stop", "expected_epochs", "expected_converged"),
    [
        (bp.LossBelow(0.02), 3, True),
        (bp.LossBelow(5), 0, True),
        (bp.GradientBelow(0.1), 5, True),
        (bp.MaxAbsoluteError(0.1), 4, True),
        (bp.MaxRelativeError(0.05), 5, True),
        (bp.MaxEpochs(0), 0, False),
        (bp.TimeLimit(0), 0, False),
        (bp.LossBelow(0.02) | bp.MaxEpochs(2), 2, False),
        (bp.MaxEpochs(3) | bp.LossBelow(0.02), 3, True),
        (bp.LossBelow(0.02) & bp.MaxEpochs(7), 7, True),
        (StopAtThirdEpoch(), 3, True),
    ],
    ids=lambda value: type(value).__name__,
)
def test_criterion_stops_at_expected_epoch(stop, expected_epochs, expected_converged):
    result = fit_quadratic(stop)
    assert result.epochs == expected_epochs
    assert result.converged == expected_converged


def test_loss_below_reports_loss_and_tolerance():
    result = fit_quadratic(bp.LossBelow(0.3))
    assert result.reason == "Converged at epoch 1: the loss 0.25 is within the tolerance 0.3."


def test_only_unbounded_criterion_gets_fallback_epoch_limit():
    unbounded = bp.LossBelow(0.3) & bp.MaxEpochs(1)
    assert fit_quadratic(unbounded).stop == unbounded | bp.MaxEpochs(100_000)
    assert fit_quadratic(bp.TimeLimit(0)).stop == bp.TimeLimit(0)


@pytest.mark.parametrize("max_epochs", [30, 1000])
def test_early_stopping_restores_best_weights_whichever_criterion_triggers(max_epochs, data, rng):
    x, y = data
    y = y + rng.normal(0, 0.3, 40)
    validation = x[20:], y[20:]
    net = bp.mlp(2, 20, 1, seed=0)
    trainer = bp.Trainer(bp.MSE(), bp.LBFGS(), bp.EarlyStopping(30) | bp.MaxEpochs(max_epochs))
    result = trainer.fit(net, x[:20], y[:20], validation)

    validation_losses = result.history["validation_loss"]
    best_epoch = np.argmin(validation_losses)
    assert best_epoch < result.epochs == min(best_epoch + 30, max_epochs)
    assert_allclose(bp.evaluate(net, *validation).rmse ** 2, min(validation_losses))
    assert result.loss == result.history["loss"][best_epoch]


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: bp.LossBelow(-1), "non-negative"),
        (lambda: fit_quadratic(bp.EarlyStopping()), "validation="),
        (lambda: fit_quadratic(bp.MaxRelativeError(0.05), y=[0]), "exactly zero at row 0"),
    ],
)
def test_criterion_rejects_invalid_arguments(invalid_call, message):
    with pytest.raises(ValueError, match=message):
        invalid_call()
