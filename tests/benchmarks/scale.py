"""Time and memory with many samples or many weights, and the effect of BLAS threads."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import minibp as bp
from tests.benchmarks.peers import to_sklearn
from tests.benchmarks.problems import Problem, evaluate_friedman, make_tuning_problems
from tests.benchmarks.report import print_header, print_row
from tests.benchmarks.timing import time_call, time_interleaved

EPOCH_COUNT = 2


def measure_peak_megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes / 1e6


def make_training_call(row_count: int, sizes: tuple[int, ...]) -> Callable[[], object]:
    """Return a call that trains a new network by Levenberg–Marquardt for `EPOCH_COUNT` epochs."""
    x = np.random.default_rng(0).random((row_count, sizes[0]))
    y = evaluate_friedman(x) / 15 - 1
    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), bp.MaxEpochs(EPOCH_COUNT))
    return lambda: trainer.fit(bp.mlp(*sizes, seed=0), x, y)


def benchmark_many_samples() -> None:
    calls = {
        "small": make_training_call(100_000, (10, 25, 1)),
        "large": make_training_call(1_000_000, (10, 25, 1)),
    }
    times = time_interleaved(calls, repeat_count=3)
    print_row("301 weights, 1,000,000 samples: seconds per epoch", times["large"] / EPOCH_COUNT)
    print_row("… peak MB, excluding the data", measure_peak_megabytes(calls["large"]))
    print_row("… time relative to 100,000 samples", times["large"] / times["small"])


def benchmark_many_weights() -> None:
    Jt = np.random.default_rng(0).random((2001, 20_000))
    solve_time = time_call(lambda: np.linalg.solve(Jt @ Jt.T, Jt[:, 0]))
    epoch_time = time_call(make_training_call(20_000, (18, 100, 1))) / EPOCH_COUNT
    print_row(
        "2,001 weights, 20,000 samples: epoch time relative to one JᵀJ and solve",
        epoch_time / solve_time,
    )


def benchmark_prediction(net: bp.Network, x: bp.Array) -> None:
    sklearn_model = to_sklearn(net, x, x[:, :1])
    output_megabytes = 8 * len(x) / 1e6
    print_row(
        "`predict`, 5-24-1, 10,000,000 rows: peak MB, excluding input and output",
        measure_peak_megabytes(lambda: net.predict(x)) - output_megabytes,
    )
    for rows, loop_count in ((x[:1], 2000), (x[:1_000_000], 1)):
        calls = {
            "minibp": partial(net.predict, rows),
            "scikit-learn": partial(sklearn_model.predict, rows),
        }
        times = time_interleaved(calls, repeat_count=7, loop_count=loop_count)
        speedup = times["scikit-learn"] / times["minibp"]
        print_row(f"… {len(rows):,} rows: speed-up over scikit-learn", speedup)


def benchmark_blas_threads(net: bp.Network, x: bp.Array) -> None:
    # Fix the number of epochs: the thread count changes rounding, and so the epochs to converge.
    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), bp.MaxEpochs(15))

    def fit_problem(problem: Problem) -> None:
        trainer.fit(bp.mlp(*problem.sizes, seed=0), problem.x, problem.y)

    calls = {
        "2,001 weights": make_training_call(5000, (18, 100, 1)),
        "predict": lambda: net.predict(x[:500_000]),
    }
    for problem in make_tuning_problems():
        calls[problem.name] = partial(fit_problem, problem)
    for name, call in calls.items():
        default_time = time_call(call, repeat_count=5)
        with threadpool_limits(1):
            single_thread_time = time_call(call, repeat_count=5)
        print_row(name, default_time / single_thread_time)


def main() -> None:
    print_header("Scale", "measurement", "value")
    benchmark_many_samples()
    benchmark_many_weights()
    x = np.random.default_rng(0).random((10_000_000, 5))
    net = bp.mlp(5, 24, 1, seed=0)
    benchmark_prediction(net, x)

    print_header("Time with the default BLAS threads, relative to one thread", "workload", "ratio")
    benchmark_blas_threads(net, x)
