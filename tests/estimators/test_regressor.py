import io
import itertools
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

import minibp as bp
from minibp.estimators.learners import bayesian_mlp
from tests import datasets
from tests.helpers import make_sincos_grid


def make_noisy_data(rng, row_count):
    """Return three inputs, of which the last is irrelevant, and a target with noise std 0.1."""
    x = rng.uniform(-1, 1, (row_count, 3))
    return x, np.sin(3 * x[:, 0]) + x[:, 1] ** 2 + rng.normal(0, 0.1, row_count)


@pytest.fixture(scope="module")
def training_set():
    x, y = make_noisy_data(np.random.default_rng(5), 300)
    return pd.DataFrame(x, columns=["angle", "温度", "unused"]), y


@pytest.fixture(scope="module")
def model(training_set):
    return bp.Regressor().fit(*training_set)


def test_fit_approaches_noise_level_with_calibrated_intervals(model, rng):
    x, y = make_noisy_data(rng, 3000)
    assert bp.evaluate(model, x, y).rmse < 0.115
    for level in (0.5, 0.95):
        low, high = model.predict_interval(x, level)
        coverage = np.mean((low < y) & (y < high))
        assert coverage == pytest.approx(level, abs=0.25 * (1.1 - level))
    _, std = model.predict(x, return_std=True)
    assert np.median(std) == pytest.approx(0.11, abs=0.025)


def test_predict_interval_warns_and_widens_when_extrapolating(model):
    with pytest.warns(bp.ExtrapolationWarning, match=r"'温度' \(trained .*\) at row indices 1, 2"):
        low, high = model.predict_interval([[0, 0, 0], [0, 2, 0], [0, 30, 0]])
    width_at_0, width_at_2, width_at_30 = high - low
    assert 2 * width_at_0 < width_at_2 < width_at_30 / 2


def test_summary_ranks_columns_by_importance(model):
    summary = model.summary()
    assert summary.index("angle") < summary.index("温度") < summary.index("unused")
    assert model.outliers_.tolist() == []
    assert 3 * model.blind_rmse_ < model.line_rmse_


def test_fit_detects_outlier(training_set):
    x, y = training_set
    assert bp.Regressor().fit(x, y + (np.arange(300) == 17)).outliers_.tolist() == [17]


def test_network_attribute_is_complete_model(model, training_set):
    x, _ = training_set
    assert_array_equal(model.network_.predict(x)[:, 0], model.predict(x))
    assert_allclose(model.input_jacobian([[0, 0.5, 0]]), [[[3, 1, 0]]], atol=0.3)


def test_predict_matches_columns_by_name(model, training_set):
    x, _ = training_set
    reordered_with_extra_column = x[x.columns[::-1]].assign(note="a")
    assert_array_equal(model.predict(reordered_with_extra_column), model.predict(x.values))
    with pytest.raises(ValueError, match=r"lacks the columns \['unused'\]"):
        model.predict(x.drop(columns="unused"))


def test_fit_handles_outputs_with_different_scales_and_noise(rng):
    x = rng.uniform(-1, 1, (80, 1))
    y = pd.DataFrame(
        {"tiny": 1e-9 * x[:, 0] ** 2, "huge": 1e9 * rng.normal(x[:, 0], 0.1), "constant": 3}
    )
    model = bp.Regressor(members=2).fit(x, y)
    assert_allclose(model.predict([[0.5]]), [[0.25e-9, 0.5e9, 3]], rtol=0.1)
    assert_allclose(model.noise_, [0, 1e8, 0], rtol=0.4, atol=1e-13)
    assert model.score(x, y[["constant", "huge", "tiny"]]) == model.score(x, y) > 0.95


@pytest.mark.slow
def test_fit_sincos_has_relative_error_below_five_percent():
    model = bp.Regressor().fit(*make_sincos_grid(19))
    x, y = make_sincos_grid(91)
    assert abs(model.predict(x) / y - 1).max() < 0.05


@pytest.mark.parametrize("period_count", [1, 5])
def test_fit_sorted_noisy_sine_is_invariant_to_duplicate_rows(period_count, rng):
    x = np.linspace(0, 2 * np.pi * period_count, 150)[:, None]
    y = np.sin(x) + rng.normal(0, 0.2, x.shape)
    model = bp.Regressor().fit(x, y)
    model_on_duplicates = bp.Regressor().fit(x.repeat(10, axis=0), y.repeat(10, axis=0))
    assert bp.evaluate(model, x, np.sin(x)).rmse < 0.1
    assert_allclose(model_on_duplicates.predict(x), model.predict(x))


def test_fit_does_not_overfit_ten_noisy_rows(rng):
    x = np.linspace(0, 1, 10)[:, None]
    test_rmses = []
    for y in x[:, 0] + rng.normal(0, 0.2, (6, 10)):
        models = bp.Regressor().fit(x, y), LinearRegression().fit(x, y)
        # The expected RMSE on new targets combines the model's error with the noise.
        test_rmses.append([np.hypot(bp.evaluate(model, x, x).rmse, 0.2) for model in models])
    ensemble_rmse, linear_rmse = np.mean(test_rmses, axis=0)
    assert ensemble_rmse / linear_rmse < 1.1


@pytest.mark.slow
@pytest.mark.skipif(datasets.DATA_DIRECTORY is None, reason=datasets.SKIP_REASON)
@pytest.mark.filterwarnings("ignore::minibp.ExtrapolationWarning")
@pytest.mark.parametrize("name", ["stock", "flood", "auction", "wheat"])
def test_fit_time_series_is_not_much_worse_than_linear_regression(name):
    [(x_train, y_train, x_test, y_test)] = datasets.load_user_table(name)
    scale = x_train.std(axis=0)
    ensemble_rmse, linear_rmse = (
        bp.evaluate(model.fit(x_train / scale, y_train), x_test / scale, y_test).rmse
        for model in (bp.Regressor(), LinearRegression())
    )
    assert ensemble_rmse < 1.15 * linear_rmse


@pytest.mark.filterwarnings("ignore::minibp.ExtrapolationWarning")
def test_fit_with_trend_is_accurate_at_boundary_and_extrapolates_linearly(rng, tmp_path):
    x = rng.random((650, 3))
    x[:150] = x[np.argsort(x[:150, 0])]
    y = 3 * np.sin(4 * x[:, 0]) + x[:, 1] * x[:, 2]
    model = bp.Regressor().fit(x[:150], y[:150])
    assert bp.evaluate(model, x[150:], y[150:]).rmse < 1e-3
    x_outside = np.c_[np.linspace(1.2, 3, 10), np.full((10, 2), 0.5)]
    assert_allclose(np.diff(model.predict(x_outside), 2), 0, atol=1e-6)
    bp.save(model, tmp_path / "model")
    assert_array_equal(bp.load(tmp_path / "model").predict(x_outside), model.predict(x_outside))


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda x: np.c_[x, x, np.ones(len(x))], id="duplicate and constant"),
        pytest.param(lambda x: x * [1e-12, 1e12], id="scales 1e-12 and 1e12"),
        pytest.param(lambda x: x + 1e9, id="offset 1e9"),
    ],
)
def test_fit_handles_ill_conditioned_columns(transform, data):
    x, y = data
    model = bp.Regressor(members=2).fit(transform(x), y)
    assert model.score(transform(x), y) > 0.999


@pytest.mark.parametrize("row_count", [2, 3, 5])
@pytest.mark.parametrize("case", ["linear", "constant y", "constant x", "noise"])
def test_predict_interval_is_finite_with_very_few_rows(row_count, case, rng):
    x = np.ones((row_count, 4)) if case == "constant x" else rng.normal(size=(row_count, 4))
    noise = rng.normal(size=row_count)
    y = {"linear": x[:, 0], "constant y": np.ones(row_count)}.get(case, noise)
    model = bp.Regressor(members=3).fit(x, y)
    low, high = model.predict_interval(x)
    assert np.isfinite(high - low).all()
    assert (low <= high).all()
    assert "nan" not in model.summary()


def test_fit_resists_outliers_with_zero_weights_or_huber_loss(rng):
    x = np.linspace(-1, 1, 100)[:, None]
    signal = np.sin(3 * x[:, 0])
    is_outlier = np.arange(100) % 12 == 5
    y = 1e4 * (signal + rng.normal(0, 0.05, 100) + 20 * is_outlier)
    weighted_model = bp.Regressor().fit(x, y, 1 - is_outlier)
    huber_model = bp.Regressor(loss=bp.Huber()).fit(x, y)
    assert bp.evaluate(weighted_model, x, 1e4 * signal).rmse < 300
    assert bp.evaluate(huber_model, x, 1e4 * signal).rmse < 1500
    assert set(np.flatnonzero(is_outlier)) <= set(huber_model.outliers_)


def test_fit_above_weight_limit_uses_adam_and_keeps_interval_coverage(rng, monkeypatch):
    config = bayesian_mlp.BayesianMLPConfig(max_lm_weights=10)
    make_learner = partial(bayesian_mlp.BayesianMLPLearner, config=config)
    monkeypatch.setattr("minibp.estimators.base.BayesianMLPLearner", make_learner)
    monkeypatch.setattr(bayesian_mlp, "BayesianRegularization", None)
    model = bp.Regressor(members=2).fit(*make_noisy_data(rng, 1000))
    x, y = make_noisy_data(rng, 1000)
    low, high = model.predict_interval(x)
    assert bp.evaluate(model, x, y).rmse < 0.15
    assert 0.9 < np.mean((low < y) & (y < high)) < 0.99


def test_fit_stops_training_when_time_limit_has_expired(training_set, monkeypatch):
    monkeypatch.setattr("minibp.training.observer.perf_counter", lambda: 1e9 * time.perf_counter())
    monkeypatch.setattr(bp.BayesianRegularization, "search", None)
    assert bp.Regressor(time_limit=1).fit(*training_set).score(*training_set) > 0.3


def test_fit_with_custom_architecture_adds_no_other_learners(training_set):
    model = bp.Regressor(hidden=4, members=2).fit(*training_set)
    assert model.network_.weights.size <= 2 * (4 * 4 + 5) + 2 * 4


def test_fit_supports_loss_without_curvature(rng):
    class PinballLoss(bp.Loss):
        mean = True

        def value(self, y, target):
            return float(np.maximum(0.8 * (target - y), 0.2 * (y - target)).mean())

        def backward(self, y, target):
            return np.where(y < target, -0.8, 0.2) / y.size

    model = bp.Regressor(loss=PinballLoss()).fit(*make_noisy_data(rng, 1000))
    x, y = make_noisy_data(rng, 2000)
    assert np.mean(y < model.predict(x)) == pytest.approx(0.8, abs=0.07)


def test_log_target_learners_predict_the_mean(rng):
    x = rng.uniform(0, 3, (1600, 2))
    model = bp.Regressor().fit(x, np.exp(x.sum(axis=1) + rng.normal(0, 0.6, 1600)))
    assert any("logarithm" in learner_key for learner_key in model.shares_[0])
    lognormal_mean = np.exp(x.sum(axis=1) + 0.6**2 / 2)
    assert np.mean(model.predict(x) / lognormal_mean) == pytest.approx(1, abs=0.1)


def test_log_target_fit_is_not_biased_by_one_extreme_row():
    x = np.array([1, 2, 5, 10, 20, 50, 100, 1000.0])[:, None]
    y = x**0.9
    assert np.median(bp.Regressor().fit(x, y).predict(x) / y) == pytest.approx(1, abs=0.05)


def test_fit_reproduces_lookup_table_with_many_categories(rng):
    items = np.tile([f"item {chr(0x4E00 + index)}" for index in range(80)], 3)[:, None]
    prices = np.tile(rng.uniform(10, 100, 80), 3)
    assert_allclose(bp.Regressor().fit(items, prices).predict(items), prices, atol=0.1)


def test_sample_weight_counts_observations_in_frequency_table():
    model = bp.Regressor().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [90, 10, 20, 80])
    assert_allclose(model.predict([[0], [1]]), [0.1, 0.8], atol=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: bp.Regressor().predict(x), "not fitted"),
        (lambda x, y: bp.Regressor().fit(x[:1], y[:1]), r"got 1 sample\."),
        (lambda x, y: bp.Regressor().fit(x, y * np.nan), "got 0 samples"),
        (lambda x, y: bp.Regressor().fit(x, y, groups=[1, 2]), "40 rows of x; got 2 labels"),
        (lambda x, y: bp.Regressor().fit(x, y, groups=x), "got 2 columns"),
        (lambda x, y: bp.Regressor().fit(x, ["a", "b"] * 20), "use Classifier"),
        (lambda x, y: bp.Regressor().fit(x, pd.Categorical(["a", "b"] * 20)), "use Classifier"),
        (lambda x, y: bp.Regressor().fit(y, y), "Reshape"),
        (lambda x, y: bp.Regressor().fit(x.T, y), r"pass x\.T"),
        (lambda x, y: bp.Regressor(hidden=(3, 0)).fit(x, y), "hidden"),
        (lambda x, y: bp.Regressor(members="many").fit(x, y), "members"),
        (lambda x, y: bp.Regressor(activation="relu").fit(x, y), "activation"),
        (lambda x, y: bp.Regressor(2, 1).fit(x, y).predict_interval(x, 95), "level"),
    ],
)
def test_regressor_rejects_invalid_arguments(call, message, data):
    with pytest.raises((TypeError, ValueError), match=message):
        call(*data)


def test_interrupted_fit_leaves_estimator_unchanged(data, monkeypatch):
    def raise_keyboard_interrupt(*_):
        raise KeyboardInterrupt

    x, y = data
    model = bp.Regressor(3, 1).fit(x, y)
    attributes_before = dict(vars(model))
    monkeypatch.setattr(
        "minibp.estimators.base.compute_permutation_importance", raise_keyboard_interrupt
    )
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, -y)
    assert all(vars(model)[name] is value for name, value in attributes_before.items())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_fit_shows_progress_only_on_terminal(is_terminal, data, monkeypatch):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    monkeypatch.setattr("minibp.text.perf_counter", itertools.count().__next__)
    bp.Regressor(2, 1).fit(*data)
    assert ("members" in stderr.getvalue()) == bool(stderr.getvalue()) == is_terminal


@pytest.fixture(params=["processes", "dask"])
def executor(request, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    if request.param == "processes":
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            yield pool
        return
    from dask.distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        yield client.get_executor()


@pytest.mark.slow
def test_fit_with_executor_matches_sequential_fit(executor, training_set):
    x, y = training_set
    for estimator_class, target in ((bp.Regressor, y), (bp.Classifier, y > 0.3)):
        with threadpool_limits(1):
            sequential_model = estimator_class().fit(x, target)
            parallel_model = estimator_class().fit(x, target, executor=executor)
        assert_array_equal(parallel_model.network_.weights, sequential_model.network_.weights)
