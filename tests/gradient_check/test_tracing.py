import pytest

import minibp as bp


def test_trace_matches_hand_calculation():
    net = bp.Network(
        bp.Dense.from_weights([[2.0]], [1.0]), bp.ReLU(), bp.Dense.from_weights([[3.0]])
    )
    trace = bp.trace(net, bp.SSE(half=True), [2], [10])
    assert trace.loss == 12.5
    values = [(layer.input.item(), layer.output.item(), layer.dy.item()) for layer in trace.layers]
    assert values == [(2, 5, 15), (5, 5, 15), (5, 15, 5)]
    gradients = {name: gradient.item() for name, gradient in trace.layers[0].gradients.items()}
    assert gradients == {"W": 30, "b": 15}
    assert "dL/dW   [[25.]]" in str(trace)


def test_trace_shows_one_update_and_keeps_the_network():
    net = bp.Network(bp.Dense.from_weights([[2.0]], [1.0]))
    trace = bp.trace(net, bp.SSE(half=True), [[3], [0]], [5, 1], optimizer=bp.SGD(0.5))
    (record,) = trace.layers
    # One step on both rows: the residuals are 2 and 0, so dL/dW = 6 and dL/db = 2.
    assert (record.params["W"], record.updated_params["W"]) == (2, -1)
    assert (record.params["b"], record.updated_params["b"]) == (1, 0)
    assert "old W   [[2.]]\n      change  [[-3.]]\n      new W   [[-1.]]" in str(trace)
    assert list(net.weights) == [2, 1]


def test_trace_update_uses_the_traced_dropout_mask(data):
    net = bp.Network(bp.Dense(2, 6), bp.Dropout(0.5), bp.Dense(6, 1), seed=0)
    trace = bp.trace(net, bp.MSE(), *data, optimizer=bp.BatchGD(0.1))
    assert (trace.layers[1].output == 0).any()
    first = trace.layers[0]
    assert first.updated_params["W"] == pytest.approx(
        first.params["W"] - 0.1 * first.gradients["W"]
    )
