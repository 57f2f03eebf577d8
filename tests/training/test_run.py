import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.helpers import fit_network


def test_resume_continues_from_last_weights_after_early_stopping(net, data):
    x, y = data

    def fit_until_epoch(net, max_epochs, resume=None):
        stop = bp.EarlyStopping(99) | bp.MaxEpochs(max_epochs)
        # Negated validation targets make the best epoch an early one.
        return bp.Trainer(bp.MSE(), bp.Adam(0.1), stop).fit(net, x, y, (x, -y), resume=resume)

    uninterrupted = fit_until_epoch(net.copy(), 50)
    resumed = fit_until_epoch(net, 50, resume=fit_until_epoch(net, 30))
    assert resumed.history["loss"] == uninterrupted.history["loss"]
    assert resumed.history["validation_loss"] == uninterrupted.history["validation_loss"]


@pytest.mark.parametrize("limit", [bp.MaxEpochs(30), bp.TimeLimit(0)], ids=repr)
def test_resume_at_limit_raises_and_leaves_network_unchanged(limit, net, data):
    x, y = data
    validation = x, -y
    trainer = bp.Trainer(bp.MSE(), bp.Adam(0.3), bp.EarlyStopping(99) | limit)
    result = trainer.fit(net, x, y, validation)
    final_weights = net.weights.copy()
    with pytest.raises(ValueError, match=type(limit).__name__):
        trainer.fit(net, x, y, validation, resume=result)
    assert_array_equal(net.weights, final_weights)

    # There is no error if a convergence criterion is met too.
    trainer.stop = bp.LossBelow(99) | limit
    assert trainer.fit(net, x, y, validation, resume=result).converged


def test_resume_rejects_different_network_or_optimizer(net, data):
    result = fit_network(bp.Adam(), net, *data)
    with pytest.raises(ValueError, match="final weights of the resumed run"):
        fit_network(bp.Adam(), bp.mlp(2, 5, 1, seed=1), *data, resume=result)
    with pytest.raises(ValueError, match="Omit resume"):
        fit_network(bp.Adam(0.5), net, *data, resume=result)


def test_resume_detects_changed_hyperparameter_missing_from_repr(data):
    class RenamedArgumentGD(bp.BatchGD):
        def __init__(self, learning_rate):
            super().__init__(learning_rate)

    net = bp.mlp(2, 3, 1, seed=0)
    result = fit_network(RenamedArgumentGD(0.1), net, *data)
    with pytest.raises(ValueError, match="different hyperparameters"):
        fit_network(RenamedArgumentGD(0.01), net, *data, 6, resume=result)
