"""A one-weight problem on which an optimizer's first steps can be computed by hand."""

from numpy.testing import assert_allclose

import minibp as bp


def assert_first_steps(optimizer, expected_weights):
    """Check the weight after each epoch on the loss ½w², whose gradient is w, from w = 1."""
    states = []
    stop = bp.MaxEpochs(len(expected_weights))
    trainer = bp.Trainer(bp.SSE(half=True), optimizer, stop, callbacks=[states.append])
    trainer.fit(bp.Network(bp.Dense.from_weights([[1.0]])), [1], [0])
    weights = [state.weights[0] for state in states[1:]]
    assert_allclose(weights, expected_weights, rtol=1e-7, atol=1e-11)
