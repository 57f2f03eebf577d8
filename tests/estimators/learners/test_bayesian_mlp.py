import numpy as np
import pytest

import minibp as bp
from minibp.estimators.dataset import Dataset
from minibp.estimators.learners.bayesian_mlp import (
    Architecture,
    BayesianMLPConfig,
    BayesianMLPLearner,
)


def make_dataset(rng, row_count=50, n_in=3):
    x = rng.uniform(-1, 1, (row_count, n_in))
    return Dataset(x, np.sin(x[:, :1]), np.ones(row_count), bp.MSE())


def describe_architecture(network):
    """Return the number of hidden layers, and whether the first is initialized by Nguyen–Widrow."""
    dense_layers = [layer for layer in network.layers if isinstance(layer, bp.Dense)]
    return len(dense_layers) - 1, isinstance(dense_layers[0].init, bp.NguyenWidrow)


def train_member(learner, dataset, seed, member_index):
    (network,) = learner.train(dataset, seed, np.inf, checkpoint_count=1, member_index=member_index)
    return network


@pytest.mark.parametrize("seed", range(4))
def test_member_index_selects_architecture_for_any_seed(seed, rng):
    dataset = make_dataset(rng)
    members = [train_member(BayesianMLPLearner(), dataset, seed, index) for index in range(5)]
    expected = [(2, False), (1, True), (2, True), (1, False), (2, False)]
    assert [describe_architecture(member) for member in members] == expected


@pytest.mark.parametrize(
    ("row_count", "n_in", "expected_depth"), [(399, 3, 1), (400, 2, 1), (400, 3, 2)]
)
def test_depth_depends_on_problem_size(row_count, n_in, expected_depth, rng):
    architecture = Architecture(small_problem_depth=1, uses_nguyen_widrow=False)
    dataset = make_dataset(rng, row_count, n_in)
    network = BayesianMLPLearner().build_network(dataset, architecture, seed=0)
    assert describe_architecture(network) == (expected_depth, False)


def test_hidden_sizes_override_depth_but_not_initializer(rng):
    architecture = Architecture(small_problem_depth=1, uses_nguyen_widrow=True)
    network = BayesianMLPLearner((4, 5, 6)).build_network(make_dataset(rng), architecture, seed=0)
    assert describe_architecture(network) == (3, True)


def test_config_replaces_architectures(rng):
    config = BayesianMLPConfig(architectures=(Architecture(3, uses_nguyen_widrow=True),))
    member = train_member(BayesianMLPLearner(config=config), make_dataset(rng), 0, member_index=7)
    assert describe_architecture(member) == (3, True)
