import numpy as np
from numpy.testing import assert_allclose

import minibp as bp
from minibp.optimizers.least_squares.output_layer import OutputLayer
from minibp.optimizers.least_squares.penalty import Penalty

X = np.random.default_rng(1).normal(size=(7, 3))


def test_solve_matches_linear_least_squares(rng):
    y = rng.normal(size=(7, 2)) * [1, 1000]
    net = bp.mlp(3, 2, scale=(X, y), seed=0)
    objective = bp.Objective(net, bp.MSE(), X, y)
    no_penalty = Penalty(np.zeros(8), np.zeros(8))
    output_layer = OutputLayer.from_network(net, bp.MSE())
    net.weights = output_layer.solve(objective.at(net.weights), no_penalty, np.zeros(8), 0.0).w
    features = np.c_[X, np.ones(7)]
    assert_allclose(net.predict(X), features @ np.linalg.lstsq(features, y, rcond=None)[0])
