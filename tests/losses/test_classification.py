import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

import minibp as bp
from tests.helpers import fit_network
from tests.optimizers.test_every_optimizer import every_optimizer

X = np.random.default_rng(0).uniform(-1, 1, (20, 3))


@pytest.mark.parametrize(
    "target", [np.array([1, 0]), np.array([[0.0, 1], [1, 0]])], ids=["class_indices", "one_hot"]
)
def test_cross_entropy_is_stable_for_large_logits(target):
    logits = np.array([[1000.0, -1000], [0, 0]])
    loss = bp.CrossEntropy()
    assert_allclose(loss.value(logits, target), (2000 + np.log(2)) / 2)
    assert_allclose(loss.backward(logits, target), [[0.5, -0.5], [-0.25, 0.25]])


@pytest.mark.parametrize(
    ("layers", "y", "message"),
    [
        ([bp.Dense(1, 2), bp.Softmax(), bp.Linear()], [0, 1], "ends in Softmax"),
        ([bp.Dense(1, 2)], [1, 2], "class indices start at 1"),
        ([bp.Dense(1, 2)], [[1, 1], [0, 1]], "not one-hot"),
        ([bp.Dense(1, 1)], [0, 1], "at least 2"),
    ],
    ids=["softmax_output", "one_based_indices", "not_one_hot", "single_output"],
)
def test_cross_entropy_rejects_invalid_network_or_targets(layers, y, message):
    with pytest.raises(ValueError, match=message):
        fit_network(bp.Adam(), bp.Network(*layers), [0, 1], y, loss=bp.CrossEntropy())


def test_binary_cross_entropy_matches_sklearn_log_loss():
    logits = 3 * X[:, :1]
    labels = X[:, 1:2] > 0
    expected = log_loss(labels, 1 / (1 + np.exp(-logits)))
    assert_allclose(bp.BinaryCrossEntropy().value(logits, labels.astype(float)), expected)


def test_binary_cross_entropy_is_stable_for_large_logits():
    logits = np.array([[1e4, -1e4]])
    assert bp.BinaryCrossEntropy().value(logits, np.array([[0.0, 0.0]])) == 5e3


@every_optimizer
def test_binary_cross_entropy_trains_multilabel_classifier(optimizer):
    net = bp.mlp(3, 2, seed=0)
    labels = X[:, :2] > 0
    fit_network(optimizer, net, X, labels, 300, bp.BinaryCrossEntropy())
    assert np.mean((net.predict(X) > 0) == labels) > 0.85


def test_binary_cross_entropy_rejects_sigmoid_output():
    sigmoid_net = bp.Network(bp.mlp(3, 1), bp.Sigmoid())
    frozen_sigmoid_net = bp.Network(bp.Dense(3, 3), bp.Frozen(sigmoid_net))
    for net in (sigmoid_net, frozen_sigmoid_net):
        with pytest.raises(ValueError, match="ends in Sigmoid"):
            bp.Objective(net, bp.BinaryCrossEntropy(), X, X[:, 0] > 0)


def test_binary_cross_entropy_rejects_targets_outside_unit_interval():
    with pytest.raises(ValueError, match="from 0 to 1"):
        bp.Objective(bp.mlp(3, 1), bp.BinaryCrossEntropy(), X, np.sign(X[:, 0]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([7, 0.25, 1], r"0\.25 at row 1.*Use MSE for continuous targets"),
        ([1, 2, 3], r"3 at row 2.*Subtract 1"),
        ([0, 3, 1], r"3 at row 1.*one output per class"),
        ([-1, 1, 1], r"-1 at row 0.*Number the classes from 0"),
    ],
)
def test_cross_entropy_suggests_fix_for_invalid_class_indices(y, message):
    with pytest.raises(ValueError, match=message):
        bp.Objective(bp.mlp(3, 3), bp.CrossEntropy(), X[:3], y)
