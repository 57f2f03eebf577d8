import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import fit_network
from tests.optimizers.quadratic import assert_first_steps


def compute_first_update(optimizer, data):
    net = bp.mlp(2, 3, 1, seed=0)
    initial_weights = net.weights.copy()
    fit_network(optimizer, net, *data, 1)
    return net.weights - initial_weights


@pytest.mark.parametrize(
    ("optimizer", "expected_weights"),
    [
        (bp.DecayingLR(bp.Momentum(0.1, 0.5)), [0.9, 0.9 - 0.14 / np.sqrt(2)]),
        (bp.AdaptiveLR(bp.BatchGD(0.1)), [0.9, 0.9 * 0.895]),
        (bp.AdaptiveLR(bp.Momentum(2.5)), [1, -0.75]),  # The first step is rejected.
    ],
    ids=repr,
)
def test_wrapper_first_steps_match_formula(optimizer, expected_weights):
    assert_first_steps(optimizer, expected_weights)


def test_clipped_and_scheduled_nest_in_either_order(data):
    def get_multiplier(epoch):
        return epoch / 4

    optimizer = bp.BatchGD(0.5)
    unclipped_update = compute_first_update(optimizer, data)
    expected = 0.5 * 0.25 * 0.01 * unclipped_update / np.linalg.norm(unclipped_update)
    clipped_inside = bp.Scheduled(bp.Clipped(optimizer, 0.01), get_multiplier)
    clipped_outside = bp.Clipped(bp.Scheduled(optimizer, get_multiplier), 0.01)
    assert_allclose(compute_first_update(clipped_inside, data), expected)
    assert_allclose(compute_first_update(clipped_outside, data), expected)


def test_clipped_leaves_small_gradient_unchanged(data):
    optimizer = bp.BatchGD(0.5)
    expected = compute_first_update(optimizer, data)
    assert_array_equal(compute_first_update(bp.Clipped(optimizer, 1e9), data), expected)


def test_clipped_also_clips_point_gradient(data):
    class PointDescent(bp.Search):
        lr = 0.1

        def search(self, objective, here):
            return objective.at(here.w - self.lr * here.gradient)

    update = compute_first_update(bp.Clipped(PointDescent(), 1e-3), data)
    assert_allclose(np.linalg.norm(update), 1e-4)


def test_scheduled_resumes_exactly_with_new_function_object(data):
    def make_optimizer():
        return bp.Scheduled(bp.Adam(0.1, 8), lambda epoch: 1 - epoch / 21)

    uninterrupted_net = bp.mlp(2, 3, 1, seed=0)
    fit_network(make_optimizer(), uninterrupted_net, *data, 20)
    resumed_net = bp.mlp(2, 3, 1, seed=0)
    first_result = fit_network(make_optimizer(), resumed_net, *data, 7)
    fit_network(make_optimizer(), resumed_net, *data, 20, resume=first_result)
    assert_array_equal(resumed_net.weights, uninterrupted_net.weights)


def test_scheduled_sees_updates_from_callback(data):
    multipliers = {1: 1.0}

    def set_next_multiplier(state):
        multipliers.setdefault(state.epoch + 1, 0.5)

    optimizer = bp.Scheduled(bp.BatchGD(0.1), multipliers.get)
    trainer = bp.Trainer(bp.MSE(), optimizer, bp.MaxEpochs(3), [set_next_multiplier])
    assert trainer.fit(bp.mlp(2, 1), *data).optimizer.lr == 0.05


@pytest.mark.parametrize("invalid_multiplier", [-0.1, np.nan, np.inf, None])
def test_scheduled_rejects_invalid_multiplier_and_restores_network(invalid_multiplier, data):
    net = bp.mlp(2, 3, 1, seed=0)
    initial_weights = net.weights.copy()
    optimizer = bp.Scheduled(bp.Adam(), lambda epoch: invalid_multiplier if epoch == 3 else 1)
    with pytest.raises(ValueError, match="schedule's value for epoch 3"):
        fit_network(optimizer, net, *data, 5)
    assert_array_equal(net.weights, initial_weights)


@pytest.mark.parametrize(
    "wrap_optimizer",
    [bp.DecayingLR, bp.AdaptiveLR, lambda optimizer: bp.Clipped(optimizer, 1)],
    ids=["DecayingLR", "AdaptiveLR", "Clipped"],
)
def test_wrapper_rejects_optimizer_without_learning_rate(wrap_optimizer):
    with pytest.raises(TypeError, match=r"FirstOrder.*LBFGS has none"):
        wrap_optimizer(bp.LBFGS())


def test_adaptive_lr_rejects_mini_batches():
    with pytest.raises(ValueError, match="full training set"):
        bp.AdaptiveLR(bp.SGD(0.1))
