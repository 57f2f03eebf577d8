import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp


def test_state_matches_network_and_history_at_every_epoch(net, data):
    states = []

    def record_state(state):
        assert_array_equal(net.weights, state.weights)
        states.append(state)

    result = bp.Trainer(bp.MSE(), bp.BatchGD(0.1), bp.MaxEpochs(3), [record_state]).fit(net, *data)
    assert [state.epoch for state in states] == [0, 1, 2, 3]
    assert [state.loss for state in states] == result.history["loss"]
    assert_allclose(np.mean((states[1].outputs - states[1].targets) ** 2), states[1].loss)
    assert_allclose(states[2].weights, states[1].weights - 0.1 * states[1].gradient)
    assert not result.converged


@pytest.mark.parametrize(
    ("combine_criteria", "message"),
    [
        (lambda: bp.LossBelow(1) or bp.MaxEpochs(1), r"\| and &"),
        (lambda: bp.LossBelow(1) | 100, "must be a minibp Criterion"),
    ],
)
def test_criterion_rejects_invalid_combination(combine_criteria, message):
    with pytest.raises(TypeError, match=message):
        combine_criteria()
