import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from tests.helpers import (
    compute_central_differences,
    fit_network,
    random_networks,
)

X = np.random.default_rng(1).normal(size=(7, 3))
ONE_HOT = np.eye(2)[[0, 1, 1, 0, 1, 0, 0]]
WEIGHT = np.arange(7.0)


@pytest.mark.parametrize("loss", [bp.SSE(), bp.MSE(), bp.Huber(0.5), bp.CrossEntropy()], ids=repr)
@given(net=random_networks)
def test_gradient_and_gauss_newton_match_finite_differences(loss, net):
    objective, w = bp.Objective(net, loss, X, ONE_HOT, WEIGHT, 0.1), net.weights.copy()
    assert_allclose(
        objective.gradient(w), compute_central_differences(objective.value, w), rtol=1e-5, atol=1e-5
    )
    assert_array_equal(net.weights, w)

    C = loss.curvature(net.predict(X), ONE_HOT)
    C = C if C.ndim == 3 else C[:, :, None] * np.eye(2)

    def predict_outputs(w):
        net.weights = w
        return net.predict(X)

    J, weight = (
        compute_central_differences(predict_outputs, w),
        WEIGHT / (WEIGHT.mean() if loss.mean else 1),
    )
    expected = np.einsum("n,njp,njk,nkq->pq", weight, J, C, J) + 0.1 * np.eye(w.size)
    assert_allclose(objective.gauss_newton(w), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("max_cached_chunks", [0, 16])
@pytest.mark.parametrize("loss", [bp.SSE(), bp.MSE(), bp.CrossEntropy()], ids=repr)
def test_chunking_preserves_training_result(loss, max_cached_chunks, monkeypatch):
    unchunked, chunked = bp.mlp(3, 4, 2, seed=0), bp.mlp(3, 4, 2, seed=0)
    expected = fit_network(
        bp.LevenbergMarquardt(), unchunked, X, ONE_HOT, 3, loss, sample_weight=WEIGHT
    )
    chunked.chunk_row_count = 4
    monkeypatch.setattr("minibp.objective.jacobian._MAX_BLOCK_ELEMENTS", 100)
    monkeypatch.setattr("minibp.objective.point._MAX_CACHED_CHUNKS", max_cached_chunks)
    result = fit_network(
        bp.LevenbergMarquardt(), chunked, X, ONE_HOT, 3, loss, sample_weight=WEIGHT
    )
    assert_allclose(chunked.weights, unchunked.weights, rtol=1e-8)
    assert_allclose(result.history["loss"], expected.history["loss"], rtol=1e-8)


def test_value_reflects_in_place_change_of_weights():
    objective, w = bp.Objective(bp.mlp(1, 1), bp.SSE(), [1], [0]), np.array([1.0, 0])
    assert objective.value(w) == 1
    w[0] = 3
    assert objective.value(w) == 9


def test_scipy_minimize_trains_network(data):
    net = bp.mlp(2, 6, 1, seed=0)
    objective = bp.Objective(net, bp.MSE(), *data)
    result = scipy.optimize.minimize(
        objective.value, net.weights, (), "trust-ncg", objective.gradient, objective.gauss_newton
    )
    assert result.fun < 1e-4


def call_method(objective, call, w):
    if call == "batches":
        return [batch.gradient(w) for batch in list(objective.batches(3, None))]
    return objective.at(w).outputs if call == "outputs" else getattr(objective, call)(w)


COPY_FUNCTIONS = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
CALLS = [
    "loss",
    "value",
    "gradient",
    "gauss_newton",
    "outputs",
    "batches",
    "with_cached_point",
    *COPY_FUNCTIONS,
]


@given(
    net=random_networks,
    chunk_row_count=st.sampled_from([2, 512]),
    calls=st.lists(st.tuples(st.sampled_from(CALLS), *[st.integers(0, 2)] * 2), min_size=8),
)
def test_results_are_independent_of_call_order_and_copies(net, chunk_row_count, calls):
    def make_objective():
        return bp.Objective(net, bp.MSE(), X, ONE_HOT, WEIGHT, 0.1)

    net.chunk_row_count = chunk_row_count
    objectives, w = [make_objective()] * 3, net.weights.copy()
    for call, objective_index, scale_index in calls:
        objective = objectives[objective_index]
        w[:] = net.weights * (1 + scale_index)  # One buffer, changed in scale_index.
        if call in COPY_FUNCTIONS:
            objectives[objective_index - 1] = call(objective)
        elif call == "with_cached_point":
            objectives[objective_index - 1] = objective.with_cached_point(objective.at(w))
        else:
            result = call_method(objective, call, w)
            assert_allclose(
                result, call_method(make_objective(), call, w.copy()), rtol=1e-12, atol=1e-14
            )
            if isinstance(result, np.ndarray):
                result.fill(np.nan)  # The caller owns the result and may modify it.


def test_gradient_is_thread_safe(rng):
    x, weight_vectors = rng.normal(size=(3000, 3)), rng.normal(size=(60, 101))
    objective = bp.Objective(bp.mlp(3, 20, 1), bp.MSE(), x, x[:, 0])
    with ThreadPoolExecutor(4) as pool:
        result = list(pool.map(objective.gradient, weight_vectors))
    assert_array_equal(result, list(map(objective.gradient, weight_vectors)))


def test_objective_is_immutable():
    net, x, y = bp.mlp(1, 1), np.array([[1.0]]), np.array([[0.0]])
    objective = bp.Objective(net, bp.SSE(), x, y)
    point = objective.at([2, 0])
    x[:], y[:], net.weights = 5, 5, [9, 9]
    assert objective.value([3, 0]) == 9
    assert (point.loss, *point.gradient) == (4, 4, 4)
    with pytest.raises(AttributeError):
        objective.weight_decay = 1
    with pytest.raises(ValueError, match="read-only"):
        point.w[0] = 1
