"""Regressor and Classifier with default hyperparameters, on public and synthetic data sets.

Everything runs on one thread. The environment variable CATBOOST_PYTHON names the interpreter of an
environment that has CatBoost.
"""

import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import minibp as bp
from tests import datasets
from tests.benchmarks.problems import evaluate_friedman
from tests.benchmarks.raw_tables import CLASSIFICATION_TABLES, REGRESSION_TABLES, RawTable
from tests.benchmarks.report import compute_geometric_mean, print_header, print_row
from tests.benchmarks.simulators import SIMULATORS, Simulator

FRIEDMAN_SHAPES = [(200, 8), (3000, 8), (30_000, 8), (500_000, 20), (3000, 1000)]


def make_estimator(task: str) -> Any:
    return bp.Regressor() if task == "regression" else bp.Classifier()


def make_least_squares() -> Pipeline:
    # Without scaling, LinearRegression ignores columns that are tiny compared with the others.
    return make_pipeline(StandardScaler(), LinearRegression())


def make_mlp_classifier() -> Pipeline:
    return make_pipeline(StandardScaler(), MLPClassifier(random_state=0))


def make_gaussian_process(input_count: int) -> GaussianProcessRegressor:
    amplitude = kernels.ConstantKernel(1, (1e-3, 1e6))
    rbf = kernels.RBF(np.full(input_count, 0.5), (1e-2, 1e2))
    return GaussianProcessRegressor(
        amplitude * rbf, alpha=1e-9, normalize_y=True, n_restarts_optimizer=4, random_state=0
    )


def add_preprocessing(model: object) -> Pipeline:
    """Impute and standardize the numeric columns for `model`, and one-hot encode the others."""
    numeric_transformer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    preprocessor = make_column_transformer(
        (numeric_transformer, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(preprocessor, model)


def predict_outputs(model: Any, x: pd.DataFrame) -> bp.Array:
    """Return a classifier's probabilities or a regressor's predictions."""
    return model.predict_proba(x) if hasattr(model, "predict_proba") else model.predict(x)


def compute_rmse(model: Any, x: bp.Array, y: bp.Array) -> float:
    return bp.evaluate(model, x, y).rmse


def compute_test_rmses(make_model: Callable[[], Any], splits: Iterable[datasets.Split]) -> bp.Array:
    """Fit a new model on each split, and return the test RMSE of each."""
    rmses = []
    for x_train, y_train, x_test, y_test in splits:
        rmses.append(compute_rmse(make_model().fit(x_train, y_train), x_test, y_test))
    return np.array(rmses)


def compute_coverage(low: bp.Array, high: bp.Array, y: bp.Array) -> float:
    """Return the percentage of `y` that lies inside the prediction intervals."""
    return float(np.mean(100.0 * ((low <= y) & (y <= high))))


def compute_interval_score(low: bp.Array, high: bp.Array, y: bp.Array) -> float:
    """Return the mean interval score of 95% intervals, whose penalty factor is 2 / 0.05 = 40."""
    distance_outside = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return float(np.mean(high - low + 40 * distance_outside))


def print_summary_rows(ratios: list) -> None:
    """Print the geometric mean, median and maximum of each column of `ratios`."""
    statistics: dict[str, Callable[[Any], Any]] = {
        "geometric mean": compute_geometric_mean,
        "median": np.median,
        "worst": max,
    }
    for name, statistic in statistics.items():
        print_row(name, *(float(statistic(column)) for column in np.transpose(ratios)))


def evaluate_raw_split(
    table: RawTable, seed: int, baselines: list[Any]
) -> tuple[list[float], list[float], list[float]]:
    """Return the scores on one split, CatBoost's counterparts, and the coverage by quintile.

    The scores are the errors of minibp and of each baseline, then minibp's duration, then its
    interval score. The quintiles are of the predictions. Only regression has intervals.
    """
    x_train, y_train, x_test, y_test = table.split_rows(seed)
    start_time = time.perf_counter()
    model = make_estimator(table.task).fit(x_train, y_train)
    predictions = predict_outputs(model, x_test)
    duration = time.perf_counter() - start_time

    errors = [table.compute_error(predictions, y_test)]
    for baseline in baselines:
        pipeline = add_preprocessing(baseline).fit(x_train, y_train)
        errors.append(table.compute_error(predict_outputs(pipeline, x_test), y_test))
    catboost_predictions, catboost_duration = table.predict_with_catboost(seed)
    catboost_errors = [table.compute_error(catboost_predictions, y_test)] * len(errors)
    scores = [*errors, duration]
    catboost_scores = [*catboost_errors, catboost_duration]

    coverages = []
    if table.task == "regression":
        low, high = model.predict_interval(x_test)
        scores.append(compute_interval_score(low, high, y_test))
        (catboost_low, catboost_high), _ = table.predict_with_catboost(seed, "interval")
        catboost_scores.append(compute_interval_score(catboost_low, catboost_high, y_test))
        for rows in np.array_split(np.argsort(predictions), 5):
            coverages.append(compute_coverage(low[rows], high[rows], y_test[rows]))
    return scores, catboost_scores, coverages


def benchmark_raw_tables(tables: list[RawTable], boosted_trees: Any, linear_model: Any) -> None:
    """Print each table's mean scores over splits 0 to 2, divided by those of CatBoost."""
    task = tables[0].task
    column_names = ["minibp", "boosted trees", "linear model", "time"]
    time_index = column_names.index("time")
    if task == "regression":
        column_names += ["interval score", "coverage, %", "worst quintile, %"]
    print_header(f"Raw tables, {task}: relative to CatBoost", "table", *column_names)

    all_ratios = []
    total_time = catboost_total_time = 0.0
    for table in tables:
        results = [
            evaluate_raw_split(table, seed, [boosted_trees, linear_model]) for seed in range(3)
        ]
        scores, catboost_scores, coverages = (np.mean(values, axis=0) for values in zip(*results))
        total_time += scores[time_index]
        catboost_total_time += catboost_scores[time_index]
        ratios = scores / catboost_scores
        all_ratios.append(ratios)
        coverage_cells = [coverages.mean(), coverages.min()] if task == "regression" else []
        print_row(table.name, *ratios, *coverage_cells)
    print_summary_rows(all_ratios)
    print(
        f"\nFitting and predicting all tables takes {total_time:.0f} s with minibp, "
        f"and {catboost_total_time:.0f} s with CatBoost."
    )


def time_raw_table(table: RawTable, executor: Executor | None) -> float:
    x_train, y_train, x_test, _ = table.split_rows(0)
    start_time = time.perf_counter()
    model = make_estimator(table.task).fit(x_train, y_train, executor=executor)
    predict_outputs(model, x_test)
    return time.perf_counter() - start_time


def benchmark_parallel_fit() -> None:
    """Time split 0 of each raw table, in this process and on two single-threaded workers."""
    serial_time = parallel_time = 0.0
    with ProcessPoolExecutor(2, initializer=threadpool_limits, initargs=(1,)) as executor:
        for table in REGRESSION_TABLES + CLASSIFICATION_TABLES:
            serial_time += time_raw_table(table, executor=None)
            parallel_time += time_raw_table(table, executor)
    print(
        f"\nTwo workers take {parallel_time:.0f} s instead of {serial_time:.0f} s: "
        f"a speed-up of {serial_time / parallel_time:.2f}."
    )


def evaluate_design(simulator: Simulator, sample_count: int, seed: int) -> list[float]:
    """Return the test RMSEs of `Regressor` and of a Gaussian process, and the former's coverage."""
    x_train, x_test = simulator.sample_inputs(sample_count, seed)
    y_train, y_test = simulator.function(x_train), simulator.function(x_test)
    model = bp.Regressor().fit(x_train, y_train)

    low, high = np.transpose(simulator.input_ranges)
    gaussian_process = make_gaussian_process(len(low)).fit((x_train - low) / (high - low), y_train)
    return [
        compute_rmse(model, x_test, y_test),
        compute_rmse(gaussian_process, (x_test - low) / (high - low), y_test),
        compute_coverage(*model.predict_interval(x_test), y_test),
    ]


def benchmark_simulators() -> None:
    print_header(
        "Simulators: means over three designs",
        "function, samples",
        "RMSE relative to a Gaussian process",
        "95% coverage, %",
    )
    ratios = []
    for simulator in SIMULATORS:
        for sample_count in simulator.sample_counts:
            results = [evaluate_design(simulator, sample_count, seed) for seed in range(3)]
            rmse, gaussian_process_rmse, coverage = np.mean(results, axis=0)
            ratio = rmse / gaussian_process_rmse
            ratios.append([ratio])
            print_row(f"{simulator.name}, {sample_count}", ratio, coverage)
    print_summary_rows(ratios)


def benchmark_uci(names: Iterable[str] = ("concrete", "energy", "yacht", "power")) -> None:
    print_header(
        "UCI: mean test RMSE over 20 splits",
        "data set",
        "Regressor",
        "95% coverage, %",
        "seconds per fit",
        "boosted trees",
    )
    for name in names:
        results = []
        for x_train, y_train, x_test, y_test in datasets.load_uci(name):
            start_time = time.perf_counter()
            model = bp.Regressor().fit(x_train, y_train)
            duration = time.perf_counter() - start_time
            rmse = compute_rmse(model, x_test, y_test)
            coverage = compute_coverage(*model.predict_interval(x_test), y_test)
            results.append((rmse, coverage, duration))
        boosted_tree_rmses = compute_test_rmses(
            lambda: HistGradientBoostingRegressor(random_state=0), datasets.load_uci(name)
        )
        print_row(name, *np.mean(results, axis=0), boosted_tree_rmses.mean())


def benchmark_user_tables() -> None:
    print_header("Users' tables: test RMSE relative to least squares", "table", "Regressor")
    ratios = []
    for name in datasets.TRAINING_ROW_COUNTS:
        linear_rmses = compute_test_rmses(make_least_squares, datasets.load_user_table(name))
        rmses = compute_test_rmses(bp.Regressor, datasets.load_user_table(name))
        ratio = np.sqrt(np.mean(rmses**2)) / np.sqrt(np.mean(linear_rmses**2))
        ratios.append([ratio])
        print_row(name, ratio)
    print_summary_rows(ratios)


def benchmark_proben1() -> None:
    title = "PROBEN1: mean test error in %, over three permutations"
    print_header(title, "data set", "Classifier", "MLPClassifier")
    error_rates = []
    for name in ("cancer", "diabetes", "glass"):
        accuracies = []
        for permutation in (1, 2, 3):
            x_train, y_train, x_test, y_test = datasets.load_proben1(f"{name}{permutation}")
            models = bp.Classifier(), make_mlp_classifier()
            accuracies.append(
                [model.fit(x_train, y_train).score(x_test, y_test) for model in models]
            )
        error_rates.append(100 - 100 * np.mean(accuracies, axis=0))
        print_row(name, *error_rates[-1])
    print_row("all nine", *np.mean(error_rates, axis=0))


def benchmark_data_sizes() -> None:
    print_header(
        "Friedman 1 with noise of standard deviation 1; only five columns are informative",
        "rows × columns",
        "fit, s",
        "test RMSE",
        "least-squares RMSE",
    )
    rng = np.random.default_rng(0)
    for row_count, column_count in FRIEDMAN_SHAPES:
        x = rng.random((row_count + 2000, max(column_count, 5)))
        y = evaluate_friedman(x) + rng.normal(size=len(x))
        x_train, x_test = x[:row_count, :column_count], x[row_count:, :column_count]
        y_train, y_test = y[:row_count], y[row_count:]
        start_time = time.perf_counter()
        model = bp.Regressor().fit(x_train, y_train)
        duration = time.perf_counter() - start_time
        linear_model = make_least_squares().fit(x_train, y_train)
        print_row(
            f"{row_count:,} × {column_count}",
            duration,
            compute_rmse(model, x_test, y_test),
            compute_rmse(linear_model, x_test, y_test),
        )


@threadpool_limits.wrap(1)
def main() -> None:
    # Silence minibp's extrapolation warnings and the baselines' convergence warnings.
    warnings.simplefilter("ignore")
    benchmark_raw_tables(
        REGRESSION_TABLES, HistGradientBoostingRegressor(random_state=0), RidgeCV()
    )
    benchmark_raw_tables(
        CLASSIFICATION_TABLES, HistGradientBoostingClassifier(random_state=0), LogisticRegression()
    )
    benchmark_parallel_fit()
    benchmark_simulators()
    if datasets.DATA_DIRECTORY is None:
        print(f"Skipping the public data sets: {datasets.SKIP_REASON}.")
    else:
        benchmark_user_tables()
        benchmark_proben1()
        benchmark_uci()
    benchmark_data_sizes()
