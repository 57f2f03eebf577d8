"""Test error of Levenberg–Marquardt on small noisy samples, beside the textbook algorithm's."""

from dataclasses import dataclass

import numpy as np

import minibp as bp
from tests.benchmarks.report import compute_geometric_mean, print_header, print_row

PROBLEM_COUNT = 60
SEED_COUNT = 7
TEST_ROW_COUNT = 2000
FUNCTIONS = {
    "sine": lambda u, v: np.sin(3 * u),
    "bump": lambda u, v: np.exp(-3 * (u**2 + v**2)),
    "quadratic": lambda u, v: u + v**2,
    "transition": lambda u, v: np.tanh(6 * u) + v / 2,
    "kink": lambda u, v: abs(u),
    "product": lambda u, v: u * np.cos(2 * v),
}


@dataclass
class NoisyProblem:
    function_name: str
    hidden_size: int
    is_scaled: bool
    x: bp.Array
    y: bp.Array
    x_test: bp.Array
    y_test: bp.Array  # Without noise.


def make_problem(index: int) -> NoisyProblem:
    """Draw a function of two random directions, on 20 to 200 rows of 1 to 5 inputs."""
    rng = np.random.default_rng([7, index])
    function_name = list(FUNCTIONS)[index % len(FUNCTIONS)]
    function = FUNCTIONS[function_name]
    n_in = 1 + index % 5
    directions = rng.normal(size=(2, n_in))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    x = rng.uniform(-1, 1, (round(20 * 10 ** rng.random()), n_in))
    x_test = rng.uniform(x.min(axis=0), x.max(axis=0), (TEST_ROW_COUNT, n_in))
    y_test = function(*directions @ x_test.T)
    noise_std = rng.choice([0.05, 0.1, 0.2, 0.4]) * y_test.std()
    y = function(*directions @ x.T) + rng.normal(0, noise_std, len(x))
    hidden_size = int(rng.choice([5, 10, 20]))
    return NoisyProblem(function_name, hidden_size, rng.random() < 0.5, x, y, x_test, y_test)


def compute_test_errors(problem: NoisyProblem, optimizer: bp.Optimizer) -> list[float]:
    """Return the test RMSE for each seed, relative to the function's standard deviation."""
    errors = []
    scale = (problem.x, problem.y) if problem.is_scaled else None
    for seed in range(SEED_COUNT):
        net = bp.mlp(problem.x.shape[1], problem.hidden_size, 1, seed=seed, scale=scale)
        bp.Trainer(bp.MSE(), optimizer).fit(net, problem.x, problem.y)
        errors.append(bp.evaluate(net, problem.x_test, problem.y_test).rmse / problem.y_test.std())
    return errors


def main() -> None:
    problems = [make_problem(index) for index in range(PROBLEM_COUNT)]
    default_errors, classic_errors = (
        np.array([compute_test_errors(problem, optimizer) for problem in problems])
        for optimizer in (bp.LevenbergMarquardt(), bp.LevenbergMarquardt.classic())
    )
    ratios = np.median(default_errors, axis=1) / np.median(classic_errors, axis=1)
    input_counts = np.array([problem.x.shape[1] for problem in problems])
    groups = {str(count): input_counts == count for count in np.unique(input_counts)}
    print_header(
        "Test RMSE relative to `classic()`, and the worst run relative to the function's std",
        "inputs",
        "geometric mean",
        "worst problem",
        "worst run",
        "worst run of `classic()`",
    )
    for name, is_selected in (groups | {"all": input_counts > 0}).items():
        print_row(
            name,
            compute_geometric_mean(ratios[is_selected]),
            ratios[is_selected].max(),
            default_errors[is_selected].max(),
            classic_errors[is_selected].max(),
        )
