"""Fit y = sin(x1) + cos(x2) to within 5% at every test point: a classic and an improved method."""

import argparse
import sys
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import minibp as bp

TOLERANCE = 0.05  # The maximum relative error allowed.
INPUT_RANGE = (-4.5, 4.5)


def compute_target(x: bp.Array) -> bp.Array:
    return np.sin(x[:, :1]) + np.cos(x[:, 1:])


# Train on the 0.5 grid (361 points), and test on the rest of the 0.1 grid (7,920 points).
grid_indices = np.mgrid[-45:46, -45:46].reshape(2, -1).T
is_on_coarse_grid = (grid_indices % 5 == 0).all(axis=1)
x_train = grid_indices[is_on_coarse_grid] / 10
x_test = grid_indices[~is_on_coarse_grid] / 10
y_train = compute_target(x_train)


def train_classic(seed: int) -> tuple[bp.Network, list[bp.Result]]:
    """Train nine logistic units on unscaled inputs, by batch gradient descent with momentum."""
    init = bp.Uniform(-0.1, 0.1)
    net = bp.Network(
        bp.Dense(2, 9, init=init), bp.Sigmoid(), bp.Dense(9, 1, init=init), bp.Linear(), seed=seed
    )
    stop = bp.MaxRelativeError(TOLERANCE) | bp.LossBelow(0.025) | bp.MaxEpochs(50_000)
    trainer = bp.Trainer(bp.SSE(half=True), bp.Momentum(lr=3e-4, momentum=0.94), stop)
    return net, [trainer.fit(net, x_train, y_train)]


def train_improved(seed: int) -> tuple[bp.Network, list[bp.Result]]:
    """Train 24 tanh units on scaled data by Levenberg–Marquardt, restarting until it converges."""
    stop = bp.LossBelow(1e-14) | bp.MaxEpochs(250)
    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), stop)
    results = []
    for run_seed in np.random.default_rng(seed).integers(2**32, size=10):
        net = bp.mlp(2, 24, 1, seed=run_seed, scale=(x_train, y_train))
        results.append(trainer.fit(net, x_train, y_train))
        if results[-1].converged:  # This depends only on the training data.
            break
    return net, results


def compute_max_errors(net: bp.Network, x: bp.Array) -> tuple[float, float]:
    """Return the maximum absolute error and the maximum relative error on `x`."""
    y = compute_target(x)
    error = abs(net.predict(x) - y)
    return error.max(), (error / abs(y)).max()


def meets_tolerance(net: bp.Network) -> bool:
    _, max_relative_error = compute_max_errors(net, x_test)
    return max_relative_error < TOLERANCE


def format_metrics(net: bp.Network, results: list[bp.Result], duration: float) -> dict[str, str]:
    train_absolute, train_relative = compute_max_errors(net, x_train)
    test_absolute, test_relative = compute_max_errors(net, x_test)
    return {
        "training runs": str(len(results)),
        "epochs": f"{sum(result.epochs for result in results):,}",
        "seconds": f"{duration:.3f}",
        "sum of squared errors": f"{((net.predict(x_train) - y_train) ** 2).sum():.3g}",
        "training: maximum absolute error": f"{train_absolute:.3g}",
        "training: maximum relative error": f"{100 * train_relative:.4g}%",
        "test: maximum absolute error": f"{test_absolute:.3g}",
        "test: maximum relative error": f"{100 * test_relative:.4g}%",
        "under 5% at every test point": "PASS" if meets_tolerance(net) else "FAIL",
    }


def plot_results(networks: dict[str, bp.Network], results: dict[str, bp.Result]) -> plt.Figure:
    """Plot the target function, the learning curves, and each network's output and error."""
    figure = plt.figure(figsize=(12, 7), layout="constrained")

    def plot_surface(model, title: str, subplot_index: int) -> None:
        axes = figure.add_subplot(2, 3, subplot_index, projection="3d")
        bp.plots.surface(model, INPUT_RANGE, INPUT_RANGE, title=title, ax=axes)

    plot_surface(compute_target, "sin(x1) + cos(x2)", 1)
    loss_axes = figure.add_subplot(2, 3, 4)
    for row, (name, net) in enumerate(networks.items()):
        plot_surface(net, f"{name}: network", 3 * row + 2)
        plot_surface(
            lambda x, net=net: net.predict(x) - compute_target(x), f"{name}: error", 3 * row + 3
        )
    bp.plots.history(results, ax=loss_axes)
    loss_axes.set(xscale="symlog", xlim=0, ylabel="loss: ½Σe² (classic), MSE (improved)")
    return figure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default 0)")
    parser.add_argument("--out", type=Path, default=Path("figures"), help="the output directory")
    parser.add_argument("--show", action="store_true", help="also open the figure in a window")
    args = parser.parse_args()

    networks = {}
    final_results = {}
    metrics = {}
    for name, train_network in {"classic": train_classic, "improved": train_improved}.items():
        start_time = time.perf_counter()
        networks[name], results = train_network(args.seed)
        metrics[name] = format_metrics(networks[name], results, time.perf_counter() - start_time)
        final_results[name] = results[-1]

    print(f"{'':34}{'classic':>14}{'improved':>14}")
    for label in metrics["classic"]:
        print(f"{label:34}{metrics['classic'][label]:>14}{metrics['improved'][label]:>14}")
    for name, result in final_results.items():
        print(f"why {name} stopped: {result.reason}")
    if not meets_tolerance(networks["classic"]):
        print("The classic method fails the 5% requirement: the smallest |y| tested is 0.00043.")

    args.out.mkdir(parents=True, exist_ok=True)
    plot_results(networks, final_results).savefig(args.out / "sincos.png", dpi=90)
    print(f"wrote {args.out / 'sincos.png'}")
    if args.show:
        plt.show()
    return 0 if meets_tolerance(networks["improved"]) else 1


if __name__ == "__main__":
    sys.exit(main())
