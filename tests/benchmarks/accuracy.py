"""Time to reach a target loss, against other Levenberg–Marquardt and L-BFGS implementations."""

import time
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import minibp as bp
from tests.benchmarks import problems
from tests.benchmarks.peers import PEERS, SEED_COUNT, FitFunction, StopFit, make_minibp_fit
from tests.benchmarks.problems import Problem
from tests.benchmarks.release import REPOSITORY_ROOT, import_first_release
from tests.benchmarks.report import compute_geometric_mean, print_header, print_row
from tests.benchmarks.timing import time_call

# The time limit of a run in seconds, which is also recorded for any run that misses its target
# loss.
TIMEOUT = 4.0
WARM_UP_SECONDS = 0.3
# These alternate between numpy's BLAS and scipy's, whose thread pools then compete for the cores.
SINGLE_THREADED_PEERS = ("scipy trf", "scikit-learn")


class MedianTimes(NamedTuple):
    """Median seconds to reach the target loss of one problem."""

    current: float
    first_release: float
    fastest_peer: float


def time_fit(fit: FitFunction, net: bp.Network, timeout: float) -> float:
    """Return the seconds that `fit` takes to reach the target loss, or `timeout` if it fails."""
    start_time = time.perf_counter()
    try:
        converged = fit(net, start_time + timeout)
    except StopFit as stop:
        converged = stop.converged
    return min(time.perf_counter() - start_time, timeout) if converged else timeout


def time_fits(
    fits: list[FitFunction], problem: Problem, timeout: float, stop_early: bool = False
) -> bp.Array:
    """Time the fits from each seed, interleaved. Return seconds, of shape (n_fits, SEED_COUNT).

    With `stop_early`, skip the remaining seeds once the median is certain to be `timeout`.
    """
    *nets, warm_up_net = (bp.mlp(*problem.sizes, seed=seed) for seed in range(SEED_COUNT + 1))
    for fit in fits:
        warm_up_deadline = time.perf_counter() + WARM_UP_SECONDS
        while time.perf_counter() < warm_up_deadline:
            time_fit(fit, warm_up_net, WARM_UP_SECONDS)
    times = np.full((len(fits), SEED_COUNT), timeout)
    for seed, net in enumerate(nets):
        timeout_count = (times[:, :seed] == timeout).sum()
        if stop_early and timeout_count > SEED_COUNT // 2:
            break
        times[:, seed] = [time_fit(fit, net, timeout) for fit in fits]
    return times


def find_fastest_peer(problem: Problem) -> tuple[str, float]:
    """Return the fastest peer's name and median time. The best median so far is the timeout."""
    best_name = "none"
    best_median = TIMEOUT
    for name, make_fit in PEERS.items():
        fit = make_fit(problem)
        with threadpool_limits(1 if name in SINGLE_THREADED_PEERS else None):
            median = float(np.median(time_fits([fit], problem, best_median, stop_early=True)))
        if median < best_median:
            best_name = name
            best_median = median
    time.sleep(0.5)  # The peers' threads busy-wait for a while after their last task.
    return best_name, best_median


def measure_linear_algebra_percentage(problem: Problem) -> float:
    """Return the time of one float64 JᵀJ and one solve, as a percentage of the mean epoch time."""
    net = bp.mlp(*problem.sizes, seed=0)
    Jt = np.random.default_rng(0).random((net.weights.size, problem.y.size))
    solve_time = time_call(
        lambda: np.linalg.solve(Jt @ Jt.T + np.eye(len(Jt)), Jt[:, 0]), repeat_count=9
    )
    stop = bp.LossBelow(problem.target_loss) | bp.MaxEpochs(100)
    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), stop)
    results = [trainer.fit(net.copy(), problem.x, problem.y) for _ in range(3)]
    epoch_time = min(result.seconds / result.epochs for result in results)
    return 100 * solve_time / epoch_time


def time_minibp_versions(
    problem: Problem, timeout: float = TIMEOUT
) -> tuple[list[float], list[str]]:
    """Return the median times of the current code and of 0.1.0, in seconds and as table cells."""
    fits = [make_minibp_fit(problem, package) for package in (bp, import_first_release())]
    medians = []
    cells = []
    for times in time_fits(fits, problem, timeout):
        median = float(np.median(times))
        converged_count = (times < timeout).sum()
        medians.append(median)
        cells.append(f"{1e3 * median:,.1f} ({converged_count})")
    return medians, cells


def benchmark_problems(
    title: str, problem_set: list[Problem]
) -> tuple[dict[str, MedianTimes], dict[str, MedianTimes]]:
    """Print a table. Return the times by problem name, to its own and to the relaxed target."""
    print_header(
        f"{title}: median ms (converged runs)",
        "problem",
        "minibp",
        "0.1.0",
        "fastest peer",
        "speed-up",
        "at MSE 1e-3",
        "linear algebra, % of an epoch",
    )
    strict_times = {}
    relaxed_times = {}
    for problem in problem_set:
        (current, first_release), cells = time_minibp_versions(problem)
        peer_name, peer_time = find_fastest_peer(problem)
        strict = relaxed = MedianTimes(current, first_release, peer_time)

        relaxed_problem = problem.relax_target_loss()
        if relaxed_problem.target_loss > problem.target_loss:
            (current, first_release), _ = time_minibp_versions(relaxed_problem)
            _, peer_time = find_fastest_peer(relaxed_problem)
            relaxed = MedianTimes(current, first_release, peer_time)

        strict_times[problem.name] = strict
        relaxed_times[problem.name] = relaxed
        print_row(
            problem.name,
            *cells,
            f"{1e3 * strict.fastest_peer:,.0f}, {peer_name}",
            strict.fastest_peer / strict.current,
            relaxed.fastest_peer / relaxed.current,
            round(measure_linear_algebra_percentage(problem)),
        )
    return strict_times, relaxed_times


def save_chart(times_by_problem: dict[str, MedianTimes]) -> None:
    """Plot the median times in docs/time-to-accuracy.png."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    markers = {"minibp": "o", "0.1.0": "x", "fastest peer": "s"}  # In the order of MedianTimes.
    for index, (label, marker) in enumerate(markers.items()):
        milliseconds = [1e3 * times[index] for times in times_by_problem.values()]
        axes.plot(milliseconds, list(times_by_problem), marker, label=label)
    axes.axvline(1e3 * TIMEOUT, color="grey", linestyle=":", label="timeout")
    axes.set(xscale="log", xlabel="median time to the target loss, ms (lower is better)")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    figure.savefig(REPOSITORY_ROOT / "docs" / "time-to-accuracy.png", dpi=100)


def print_mean_speedups(label: str, times_by_problem: dict[str, MedianTimes]) -> None:
    all_times = times_by_problem.values()
    print_row(
        label,
        compute_geometric_mean(times.fastest_peer / times.current for times in all_times),
        compute_geometric_mean(times.fastest_peer / times.first_release for times in all_times),
    )


def main() -> None:
    held_out, held_out_relaxed = benchmark_problems(
        "Untuned problems", problems.make_held_out_problems()
    )
    tuning, tuning_relaxed = benchmark_problems("Tuned problems", problems.make_tuning_problems())
    save_chart(held_out | tuning)

    print_header("Speed-up over the fastest peer: geometric means", "problems", "minibp", "0.1.0")
    print_mean_speedups("untuned", held_out)
    print_mean_speedups("tuned", tuning)
    print_mean_speedups("all, at 1e-3", held_out_relaxed | tuning_relaxed)

    print_header("200,000 rows: median ms (converged runs)", "data", "minibp", "0.1.0", "speed-up")
    for problem in problems.make_large_problems():
        (current, first_release), cells = time_minibp_versions(problem, timeout=60.0)
        print_row(problem.name, *cells, first_release / current)
