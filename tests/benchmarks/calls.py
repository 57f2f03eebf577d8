"""The time of every public call, on small and on large inputs."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import minibp as bp
from tests.benchmarks.problems import evaluate_friedman
from tests.benchmarks.report import print_header, print_row
from tests.benchmarks.timing import time_call, time_interleaved
from tests.optimizers.test_every_optimizer import OPTIMIZERS

X = np.random.default_rng(0).random((100_000, 5))
Y = evaluate_friedman(X) / 15 - 1
LABELS = Y > 0
EPOCH_COUNT = 8


def measure_milliseconds(call: Callable[[], object]) -> float:
    """Return the minimum time of `call`. A fast call runs in loops, and a slow one only once."""
    best_time = time_call(call, repeat_count=1)
    if best_time < 0.3:
        loop_count = int(0.01 / best_time) + 1
        best_time = min(best_time, time_call(call, repeat_count=3, loop_count=loop_count))
    return 1e3 * best_time


def time_epoch(
    optimizer: bp.Optimizer, loss: bp.Loss, activation: bp.Layer, row_count: int, width: int
) -> float:
    """Return the milliseconds per epoch of a network with `width` hidden units."""
    net = bp.mlp(5, width, 2, activation=activation, seed=0)
    net.weights *= 0.2  # From these weights, none of the fixed learning rates diverges.
    y = np.eye(2)[LABELS[:row_count].astype(int)]
    trainer = bp.Trainer(loss, optimizer, bp.MaxEpochs(EPOCH_COUNT))
    return measure_milliseconds(lambda: trainer.fit(net.copy(), X[:row_count], y)) / EPOCH_COUNT


def print_epoch_times(
    label: str, optimizer: bp.Optimizer, loss: bp.Loss, activation: bp.Layer
) -> None:
    print_row(
        label,
        time_epoch(optimizer, loss, activation, row_count=100, width=8),
        time_epoch(optimizer, loss, activation, row_count=20_000, width=40),
    )


def describe_optimizer(optimizer: bp.Optimizer) -> str:
    description = type(optimizer).__name__
    for option in ("damped", "nesterov"):
        if getattr(optimizer, option, False):
            description += f", {option}"
    if not getattr(optimizer, "tuned", True):
        description += ", classic"
    if isinstance(optimizer, bp.AdaptiveLR | bp.DecayingLR):
        description += f" on {type(optimizer.optimizer).__name__}"
    if optimizer.batch_size:
        description += f", batches of {optimizer.batch_size}"
    return description


def benchmark_training() -> None:
    print_header("One epoch, ms", "configuration", "100 rows, 5-8-2", "20,000 rows, 5-40-2")
    for optimizer in OPTIMIZERS:
        print_epoch_times(describe_optimizer(optimizer), optimizer, bp.MSE(), bp.Tanh())
    for loss in (bp.SSE(), bp.Huber(), bp.CrossEntropy()):
        label = f"LevenbergMarquardt, {type(loss).__name__}"
        print_epoch_times(label, bp.LevenbergMarquardt(), loss, bp.Tanh())
    layers = bp.Linear(), bp.Sigmoid(), bp.ReLU(), bp.Softmax(), bp.Sum(bp.Linear(), bp.Tanh())
    for layer in layers:
        print_epoch_times(f"Adam, {type(layer).__name__}", bp.Adam(), bp.MSE(), layer)


def draw_plot(plot: Callable[..., plt.Figure], *args: object) -> None:
    plot(*args).canvas.draw()
    plt.close()


def benchmark_inference() -> None:
    net = bp.mlp(5, 24, 1, seed=0)
    net_1d = bp.mlp(1, 24, 1, seed=0)
    noisy_targets = Y[:200] + X[-200:, 0] / 9
    regressor = bp.Regressor().fit(X[:200], noisy_targets)
    classifier = bp.Classifier().fit(X[:200], LABELS[:200])
    classifier_2d = bp.Classifier(members=2).fit(X[:200, :2], LABELS[:200])
    row_counts = 1, len(X)
    frames = {row_count: pd.DataFrame(X[:row_count]) for row_count in row_counts}
    # Each call takes the number of rows, n.
    calls: dict[str, Callable[[int], object]] = {
        "Network.predict": lambda n: net.predict(X[:n]),
        "Network.input_jacobian": lambda n: net.input_jacobian(X[:n]),
        "Regressor.predict": lambda n: regressor.predict(X[:n]),
        "Regressor.predict_interval": lambda n: regressor.predict_interval(X[:n]),
        "Regressor.input_jacobian": lambda n: regressor.input_jacobian(X[:n]),
        "Regressor.predict, DataFrame": lambda n: regressor.predict(frames[n]),
        "Regressor.encode, DataFrame": lambda n: regressor.encode(frames[n]),
        "Classifier.predict_proba": lambda n: classifier.predict_proba(X[:n]),
        "evaluate": lambda n: str(bp.evaluate(net, X[:n], Y[:n])),
        "split": lambda n: bp.split(X[: n + 2], Y[: n + 2]),
        "trace": lambda n: str(bp.trace(net, bp.MSE(), X[:n], Y[:n])),
        "check_gradients": lambda n: bp.check_gradients(net, bp.MSE(), X[:n], Y[:n]),
        "plots.curve": lambda n: draw_plot(bp.plots.curve, net_1d, X[:n, 0], Y[:n]),
        "plots.confusion": lambda n: draw_plot(bp.plots.confusion, classifier, X[:n], LABELS[:n]),
        "plots.decision_regions": lambda n: draw_plot(
            bp.plots.decision_regions, classifier_2d, X[:n, :2], LABELS[:n]
        ),
        "plots.predicted_vs_actual": lambda n: draw_plot(
            bp.plots.predicted_vs_actual, net, X[:n], Y[:n]
        ),
        "plots.by_row": lambda n: draw_plot(bp.plots.by_row, net, X[:n], Y[:n]),
        "plots.residuals": lambda n: draw_plot(bp.plots.residuals, net, X[:n], Y[:n]),
    }
    print_header("Calls on a model with five inputs, ms", "call", "1 row", "100,000 rows")
    for name, call in calls.items():
        times = [measure_milliseconds(partial(call, row_count)) for row_count in row_counts]
        print_row(name, *times)


def benchmark_other_calls() -> None:
    classifier = bp.Classifier()
    trainer = bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(20_000))
    result = trainer.fit(bp.mlp(5, 24, 1, seed=0), X[:9], Y[:9])
    calls: dict[str, Callable[[], object]] = {
        "Classifier.fit, 200 rows": lambda: classifier.fit(X[:200], LABELS[:200]),
        "Classifier.fit, 5,000 rows": lambda: classifier.fit(X[:5000], LABELS[:5000]),
        "check_layer, Dense(784, 256)": lambda: bp.check_layer(
            bp.Dense(784, 256), np.resize(X, (100, 784))
        ),
        "plots.history, 20,000 epochs": lambda: draw_plot(bp.plots.history, result),
        "plots.surface": lambda: draw_plot(bp.plots.surface, bp.mlp(2, 9, 1), (0, 1), (0, 1)),
        "plots.diagram, 784-256-10": lambda: draw_plot(bp.plots.diagram, bp.mlp(784, 256, 10)),
    }
    print_header("Other calls, ms", "call", "time")
    for name, call in calls.items():
        print_row(name, measure_milliseconds(call))


def benchmark_serialization(directory: Path) -> None:
    nets = [bp.mlp(width, width, 1, seed=0) for width in (99, 315, 999)]
    paths = [directory / str(net.weights.size) for net in nets]
    column_names = [f"{net.weights.size:,} weights" for net in nets]
    calls: dict[str, list[Callable[[], object]]] = {
        "save": [partial(bp.save, net, path) for net, path in zip(nets, paths)],
        "load": [partial(bp.load, path) for path in paths],
    }
    for language in ("c", "python", "matlab"):
        calls[f"export, {language}"] = [partial(bp.export, net, language) for net in nets]
    print_header("Serialization and export, ms", "call", *column_names)
    for name, calls_by_size in calls.items():
        print_row(name, *map(measure_milliseconds, calls_by_size))


def benchmark_import(bytecode_directory: Path) -> None:
    # Cache the bytecode, as any installation does.
    python = [sys.executable, "-E", "-X", f"pycache_prefix={bytecode_directory}", "-c"]
    imports = {
        name: partial(subprocess.check_call, [*python, f"import {name}"])
        for name in ("numpy", "minibp")
    }
    times = time_interleaved(imports, repeat_count=15)
    extra_milliseconds = 1e3 * (times["minibp"] - times["numpy"])
    print(f"\n`import minibp` takes {extra_milliseconds:.0f} ms more than `import numpy`.")


def main() -> None:
    plt.switch_backend("Agg")
    benchmark_training()
    benchmark_inference()
    benchmark_other_calls()
    with tempfile.TemporaryDirectory() as directory:
        benchmark_serialization(Path(directory))
        benchmark_import(Path(directory))
