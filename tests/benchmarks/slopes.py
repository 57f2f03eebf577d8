"""Sobolev training, which fits derivatives as well as values, against the JENN package."""

import time
from collections.abc import Callable
from functools import partial

import jenn
import numpy as np

import minibp as bp
from tests.benchmarks.report import compute_geometric_mean, print_header, print_row
from tests.benchmarks.simulators import SIMULATORS, Simulator

# Takes x, y, dydx, x_test and a seed, and returns the test predictions.
type FitPredict = Callable[[bp.Array, bp.Array, bp.Array, bp.Array, int], bp.Array]


def fit_predict_minibp(
    x: bp.Array,
    y: bp.Array,
    dydx: bp.Array,
    x_test: bp.Array,
    seed: int,
    optimizer_class: Callable[[], bp.Optimizer] = bp.BayesianRegularization,
    use_derivatives: bool = True,
) -> bp.Array:
    net = bp.mlp(x.shape[1], 16, 1, seed=seed, scale=(x, y))
    bp.Trainer(bp.MSE(), optimizer_class()).fit(net, x, y, slopes=dydx if use_derivatives else None)
    return net.predict(x_test)[:, 0]


def fit_predict_jenn(
    x: bp.Array, y: bp.Array, dydx: bp.Array, x_test: bp.Array, seed: int
) -> bp.Array:
    net = jenn.NeuralNet([x.shape[1], 16, 16, 1])
    net.fit(x.T, y[None], dydx.T[None], is_normalize=True, max_iter=2000, random_state=seed)
    return net.predict(x_test.T)[0]


METHODS: dict[str, FitPredict] = {
    "JENN": fit_predict_jenn,
    "BayesianRegularization": fit_predict_minibp,
    "LevenbergMarquardt": partial(fit_predict_minibp, optimizer_class=bp.LevenbergMarquardt),
    "BayesianRegularization, values only": partial(fit_predict_minibp, use_derivatives=False),
}


def evaluate_method(
    fit_predict: FitPredict, simulator: Simulator, x: bp.Array, x_test: bp.Array
) -> tuple[float, float]:
    """Return the median test RMSE and the maximum duration in seconds, over five seeds."""
    y = simulator.function(x)
    dydx = simulator.compute_derivatives(x)
    y_test = simulator.function(x_test)
    rmses = []
    durations = []
    for seed in range(5):
        start_time = time.perf_counter()
        predictions = fit_predict(x, y, dydx, x_test, seed)
        rmses.append(np.sqrt(np.mean((predictions - y_test) ** 2)))
        durations.append(time.perf_counter() - start_time)
    return float(np.median(rmses)), max(durations)


def main(design_seed: int = 0) -> None:
    title = "Sobolev training: median test RMSE of five seeds (slowest fit, s)"
    print_header(title, "simulator", *METHODS)
    rmses_by_method: dict[str, list[float]] = {name: [] for name in METHODS}
    for simulator in SIMULATORS:
        x, x_test = simulator.sample_inputs(simulator.sample_counts[0], design_seed)
        cells = []
        for name, fit_predict in METHODS.items():
            rmse, duration = evaluate_method(fit_predict, simulator, x, x_test)
            rmses_by_method[name].append(rmse)
            cells.append(f"{rmse:.3g} ({duration:.2f})")
        print_row(f"{simulator.name}, {len(x)} samples", *cells)
    mean_ratios = [
        compute_geometric_mean(np.divide(rmses_by_method["JENN"], rmses))
        for rmses in rmses_by_method.values()
    ]
    print_row("JENN's RMSE / this RMSE, geometric mean", *mean_ratios)
