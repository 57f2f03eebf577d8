import numpy as np
import pytest

import minibp as bp
from tests.helpers import fit_network


def test_first_epoch_distributes_units_and_solves_output_layer():
    x = np.linspace(0, 50, 200)
    result = fit_network(
        bp.LevenbergMarquardt(), net := bp.mlp(1, 10, 1, seed=0), x, np.sin(x / 10), 1
    )
    transitions = np.sort(-net.params[0]["b"] / net.params[0]["W"][0])
    assert 0 < transitions[0] < 20 and 30 < transitions[-1] < 50
    assert result.loss < 0.01


def test_initialization_is_skipped_when_underdetermined():
    x, net = np.linspace(-1, 1, 8), bp.mlp(1, 10, 1, seed=0)
    initial_W = net.params[0]["W"].copy()
    fit_network(bp.LevenbergMarquardt(), net, x, np.sin(4 * x), 1)
    assert abs(net.params[0]["W"] - initial_W).max() < 0.5


def test_initialization_is_skipped_with_many_inputs(rng):
    x = rng.uniform(-1, 1, (1000, 20))
    y = np.tanh(x[:, :8].sum(axis=1)) + np.sin(x[:, 6:].sum(axis=1) / 2)
    for seed in range(5):
        assert (
            fit_network(bp.LevenbergMarquardt(), bp.mlp(20, 8, 1, seed=seed), x, y, 20).loss < 1e-3
        )


def reload_network(net, tmp_path):
    bp.save(net, tmp_path / "net.npz")
    return bp.load(tmp_path / "net.npz")


def rebuild_from_weights(net, tmp_path):
    first, last = (
        bp.Dense.from_weights(params["W"], params["b"]) for params in net.params if params
    )
    return bp.Network(first, bp.Tanh(), last)


def assign_weights(net, tmp_path):
    other = bp.mlp(1, 12, 1, seed=5)
    other.weights = net.weights
    return other


@pytest.mark.parametrize(
    "transfer",
    [
        lambda net, _: net,
        lambda net, _: bp.Network(net),
        lambda net, _: net[:],
        reload_network,
        rebuild_from_weights,
        assign_weights,
    ],
    ids=["fit", "nested", "sliced", "loaded", "from_weights", "assigned"],
)
def test_fine_tuning_keeps_trained_weights(transfer, tmp_path):
    x = np.linspace(-2, 4, 200)
    net = bp.mlp(1, 12, 1, seed=0)
    fit_network(bp.LevenbergMarquardt(), net, x, np.cos(2 * x), 60)
    net = transfer(net, tmp_path)
    new_x = np.linspace(0, 1.5, 80)
    fit_network(bp.LevenbergMarquardt(), net, new_x, np.cos(2 * new_x) - 0.2, 10)
    assert bp.evaluate(net, x, np.cos(2 * x) - 0.2).rmse < 0.1
