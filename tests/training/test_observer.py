import pickle
import weakref

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import fit_network


@pytest.mark.parametrize("optimizer", [bp.BatchGD(50), bp.SGD(50)])
def test_divergence_reports_epoch_and_restores_network(optimizer, net, data):
    initial_weights = net.weights.copy()
    with pytest.raises(bp.DivergenceError, match=r"epoch \d+.*Lower the learning rate") as exc_info:
        fit_network(optimizer, net, *data, 1000)
    assert_array_equal(net.weights, initial_weights)
    result = pickle.loads(pickle.dumps(exc_info.value)).result
    assert len(result.history["loss"]) == result.epochs + 1


def test_loss_growth_from_exact_fit_is_not_divergence():
    net = bp.Network(bp.Dense.from_weights([[1 + 1e-15]]))
    assert fit_network(bp.BatchGD(0.1), net, [1], [1], weight_decay=0.1).epochs == 3


@pytest.mark.parametrize(
    ("stop", "expected_converged"), [(bp.MaxEpochs(99), True), (bp.LossBelow(1e-9), False)]
)
def test_stall_converges_only_without_convergence_criterion(stop, expected_converged, data):
    result = bp.Trainer(bp.MSE(), bp.LBFGS(), stop).fit(bp.mlp(2, 1, seed=0), *data)
    assert "stalled" in result.reason
    assert result.converged == expected_converged


@pytest.mark.parametrize(
    "optimizer", [bp.SGD(0.1, 8), bp.LBFGS(), bp.LevenbergMarquardt()], ids=repr
)
def test_training_continues_from_weights_modified_by_callback(optimizer, net, data):
    def prune_first_input(state):
        net.params[0]["W"][0] = 0

    states = []
    stop = bp.MaxEpochs(6) | bp.EarlyStopping()
    trainer = bp.Trainer(bp.MSE(), optimizer, stop, [prune_first_input, states.append])
    result = trainer.fit(net, *data, validation=data)

    assert not net.params[0]["W"][0].any()
    assert result.loss == pytest.approx(bp.evaluate(net, *data).rmse ** 2)
    assert result.loss < result.history["loss"][0]
    assert not any(state.weights[:5].any() for state in states)
    objective = bp.Objective(net, bp.MSE(), *data)
    assert_allclose(result.history["loss"], [objective.loss(state.weights) for state in states])
    assert result.history["validation_loss"] == result.history["loss"]


def test_loss_increase_caused_by_callback_is_not_a_stall(data):
    net = bp.mlp(2, 3, 1, seed=0)

    def shift_output_bias(state):
        if state.epoch == 50:
            net.weights[-1] += 0.5

    # classic() takes over 50 epochs here, which is the window of the stall test.
    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt.classic(), callbacks=[shift_output_bias])
    result = trainer.fit(net, *data)
    assert result.history["loss"][50] > 10 * result.loss


def test_stored_states_release_their_forward_passes(net, data):
    states = []
    point_references = []

    def store_state(state):
        states.append(state)
        point_references.append(weakref.ref(state.objective.at(state.weights)))

    bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(5), [store_state]).fit(net, *data)
    assert [reference() for reference in point_references[:-1]] == [None] * 5
