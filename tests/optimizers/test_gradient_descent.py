import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp
from tests.helpers import fit_network, make_sincos_grid
from tests.optimizers.quadratic import assert_first_steps


@pytest.mark.parametrize(
    ("optimizer", "expected_weights"),
    [
        (bp.BatchGD(0.1), [0.9, 0.81, 0.729]),
        (bp.Momentum(0.1, 0.5), [0.9, 0.76, 0.614]),
        (bp.Momentum(0.1, 0.5, damped=True), [0.9, 0.805, 0.71725]),
        (bp.Momentum(0.1, 0.5, nesterov=True), [0.85, 0.6975]),
    ],
    ids=repr,
)
def test_gradient_descent_first_steps_match_formula(optimizer, expected_weights):
    assert_first_steps(optimizer, expected_weights)


def test_sgd_updates_after_each_sample():
    net = bp.Network(bp.Dense.from_weights([[1.0]]))
    trainer = bp.Trainer(bp.SSE(half=True), bp.SGD(0.1), bp.MaxEpochs(1), shuffle=False)
    result = trainer.fit(net, [1, 2], [0, 0])
    assert_allclose(net.weights, [0.9 * 0.6])
    assert_allclose(result.history["loss"], [2.5, 0.5 + 1.62])
    assert_allclose(result.loss, 2.5 * 0.54**2)


def test_momentum_matches_textbook_backpropagation():
    x, y = make_sincos_grid(19)
    init = bp.Uniform(-0.1, 0.1)
    layers = bp.Dense(2, 9, init=init), bp.Sigmoid(), bp.Dense(9, 1, init=init), bp.Linear()
    net = bp.Network(*layers, seed=0)

    w = net.weights.copy()
    update = 0
    for _ in range(200):
        hidden_weights, hidden_bias, output_weights, output_bias = np.split(w, [18, 27, 36])
        hidden = 1 / (1 + np.exp(-(x @ hidden_weights.reshape(2, 9) + hidden_bias)))
        error = hidden @ output_weights + output_bias - y
        delta = np.outer(error, output_weights) * hidden * (1 - hidden)
        gradient = np.r_[(x.T @ delta).ravel(), delta.sum(axis=0), error @ hidden, error.sum()]
        update = -3e-4 * gradient + 0.94 * update
        w = w + update

    fit_network(bp.Momentum(3e-4, 0.94), net, x, y, 200, bp.SSE(half=True))
    assert_allclose(net.weights, w, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("make_optimizer", "message"),
    [
        (lambda: bp.SGD(-0.1), "lr must be positive"),
        (lambda: bp.SGD(0.1, 0), "batch_size"),
        (lambda: bp.Momentum(0.1, 1), r"momentum must be in \[0, 1\)"),
    ],
)
def test_gradient_descent_rejects_invalid_arguments(make_optimizer, message):
    with pytest.raises(ValueError, match=message):
        make_optimizer()
