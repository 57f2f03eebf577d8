import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import Gain, compute_central_differences, fit_network, random_networks
from tests.optimizers.test_every_optimizer import every_optimizer

X = np.random.default_rng(0).uniform(-1, 1, (20, 3))


def test_params_are_views_into_flat_weights():
    net = bp.mlp(2, 2, 1)
    net.weights = range(9)
    assert_array_equal(net.params[0]["W"], [[0, 1], [2, 3]])
    net.params[2]["b"][:] = -1
    assert net.weights[8] == -1
    with pytest.raises(TypeError):
        net.params[0]["W"] = 0
    with pytest.raises(ValueError, match="9 values"):
        net.weights = [1.0]


@pytest.mark.parametrize(
    "copy_network",
    [bp.Network.copy, copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))],
    ids=["copy", "deepcopy", "pickle"],
)
def test_copy_has_independent_weights_and_valid_views(copy_network):
    net = bp.mlp(1, 1, seed=0)
    net_copy = copy_network(net)
    net_copy.weights = [2, 1]
    assert net_copy.predict([3]) == 7
    assert_array_equal(net.weights, bp.mlp(1, 1, seed=0).weights)


def test_default_seed_is_stored_without_changing_global_random_state():
    initial_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    net = bp.mlp(2, 3, 1)
    assert_array_equal(net.weights, bp.mlp(2, 3, 1, seed=net.seed).weights)
    assert pickle.dumps(np.random.get_state()) == initial_state  # noqa: NPY002


def test_network_rejects_uninstantiated_layer_class():
    with pytest.raises(TypeError, match=r"call it, as in Tanh\(\)"):
        bp.Network(bp.Dense(2, 3), bp.Tanh)


def test_predict_reads_1d_input_as_column_or_single_sample():
    assert bp.mlp(1, 2).predict([1, 2, 3]).shape == (3, 2)
    assert bp.mlp(3, 2).predict([1, 2, 3]).shape == (1, 2)
    assert bp.Network(Gain(), bp.Dense(3, 2)).predict([1, 2, 3]).shape == (1, 2)


def test_chunked_predict_matches_formula_across_threads(rng):
    net = bp.mlp(2, 30, 2, seed=0)
    batches = rng.normal(size=(8, 5000, 2))
    W1, b1 = net.params[0].values()
    W2, b2 = net.params[2].values()
    with ThreadPoolExecutor(8) as pool:
        predictions = list(pool.map(net.predict, batches))
    assert_allclose(predictions, np.tanh(batches @ W1 + b1) @ W2 + b2, atol=1e-13)


def test_input_jacobian_is_in_original_units(rng):
    x = rng.normal(size=(4, 3)) * 10
    net = bp.mlp(3, 5, 2, seed=0, scale=(x, x[:, :2] * 7))
    expected = [compute_central_differences(lambda row: net.predict(row)[0], row) for row in x]
    assert_allclose(net.input_jacobian(x), expected, rtol=1e-6)


def test_str_lists_layers_shapes_and_weight_counts():
    rows = [line.split() for line in str(bp.mlp(2, 9, 1)).splitlines()]
    assert rows[1] == ["0", "Dense", "2", "9", "W", "(2,", "9),", "b", "(9,)", "27"]
    assert rows[-1] == ["total", "float64", "37"]


@given(random_networks, st.integers(0, 100))
def test_slices_recombine_into_equivalent_independent_network(net, offset):
    split_index = 1 + offset % (len(net.layers) - 1)
    initial_weights = net.weights.copy()
    prefix, suffix = net[:split_index], net[split_index:]
    recombined = bp.Network(prefix, suffix)
    assert_array_equal(recombined.predict(X), net.predict(X))
    assert_allclose(bp.Network(bp.Frozen(prefix), suffix).predict(X), net.predict(X), atol=1e-12)

    fit_network(bp.Adam(0.1), recombined, X, X[:, :2])
    assert (recombined.weights != initial_weights).any()
    assert_array_equal(net.weights, initial_weights)
    assert_array_equal(np.r_[prefix.weights, suffix.weights], initial_weights)


def test_slicing_and_nesting_preserve_input_names_dtype_and_seed():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    net = bp.mlp(3, 4, 1, seed=7, dtype=np.float32, scale=(frame, None))
    assert net[:2].input_names == ("a", "b", "c")
    assert net[1:].input_names is None
    assert net[-1:].dtype == np.float32
    assert net[-1:].seed == 7
    for outer_net in (
        bp.Network(net, bp.Linear()),
        bp.Network(bp.Frozen(net)),
        bp.Network(bp.Sum(bp.Frozen(net)), dtype="f4"),
    ):
        assert outer_net.dtype == np.float32
        assert_allclose(outer_net.predict(frame[["c", "a", "b"]]), net.predict(X), atol=1e-6)
    assert bp.Network(net, dtype=np.float64).dtype == np.float64


@pytest.mark.parametrize(
    ("compose", "message"),
    [
        (lambda net: net[::2], "must have step 1, not 2"),
        (lambda net: net[2:2], "no layers"),
        (lambda net: net[0], "slice"),
        (lambda net: bp.Network(net, net), "takes 3 inputs, but receives 1 columns"),
        (lambda net: bp.Network(bp.Frozen(net), bp.Dense(2, 1)), "takes 2 inputs"),
        (lambda net: bp.Frozen(bp.Dense(2, 1)), "Network"),
        (lambda net: fit_network(bp.Adam(), bp.Network(bp.Frozen(net)), X, X[:, 0]), "frozen"),
    ],
    ids=[
        "slice_with_step",
        "empty_slice",
        "integer_index",
        "nested_size_mismatch",
        "frozen_size_mismatch",
        "frozen_layer_argument",
        "no_trainable_weights",
    ],
)
def test_network_rejects_invalid_composition(compose, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compose(bp.mlp(3, 4, 1, seed=0))


@every_optimizer
def test_frozen_weights_are_not_updated(optimizer):
    inner_net = bp.mlp(3, 4, 3, seed=0)
    net = bp.Network(
        bp.Frozen(inner_net), bp.Radial(3, 3), bp.Frozen(inner_net), bp.Dense(3, 1), seed=0
    )
    initial_weights = net.weights.copy()
    fit_network(optimizer, net, X, X[:, 0], 8, weight_decay=0.01)
    assert (net.weights != initial_weights).sum() == len(initial_weights) == 16
    assert_array_equal(net[:1].predict(X), inner_net.predict(X))
    assert_array_equal(net.layers[2].network.weights, inner_net.weights)


def test_frozen_first_layer_is_evaluated_once_per_fit():
    row_counts = []

    class RecordingTanh(bp.Tanh):
        def forward(self, params, x):
            row_counts.append(len(x))
            return super().forward(params, x)

    net = bp.Network(bp.Frozen(bp.mlp(3, 4, 2, activation=RecordingTanh())), bp.Dense(2, 1))
    fit_network(bp.Adam(), net, X, X[:, 0], 30)
    assert row_counts.count(len(X)) == 1


def test_frozen_supports_save_export_and_display(tmp_path):
    inner_net = bp.Network(bp.Radial(3, 3), bp.Dense(3, 1), seed=0)
    net = bp.Network(bp.Frozen(inner_net))
    inner_net.weights[:] = 0  # Frozen stores a copy, so this must not affect net.

    bp.save(net, tmp_path / "net")
    namespace = {}
    exec(bp.export(bp.load(tmp_path / "net"), "python"), namespace)
    assert_allclose([namespace["predict"](row) for row in X], net.predict(X))
    assert net.predict(X).std() > 0

    assert "Frozen" in str(net)
    assert "Frozen" in str(bp.trace(net, bp.MSE(), X, X[:, 0]))
    labels = [label.get_text() for label in bp.plots.diagram(net).axes[0].get_xticklabels()]
    assert labels == ["input\n(3)", "frozen Radial\n(3)", "frozen Dense\n(1)"]
