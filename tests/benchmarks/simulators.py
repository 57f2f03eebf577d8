"""Five standard noise-free test functions, on their usual input ranges."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

import minibp as bp
from tests.benchmarks.problems import evaluate_friedman, evaluate_ishigami


@dataclass(frozen=True)
class Simulator:
    """A test function, the range of each input, and a small and a large training set size."""

    name: str
    function: Callable[[bp.Array], bp.Array]
    input_ranges: list[tuple[float, float]]
    sample_counts: tuple[int, int]

    def sample_inputs(self, sample_count: int, seed: int) -> tuple[bp.Array, bp.Array]:
        """Return a Latin hypercube for training, and 2,000 uniform random test points.

        With only one input, the training points are evenly spaced.
        """
        rng = np.random.default_rng(seed)
        low, high = np.transpose(self.input_ranges)
        unit_design = qmc.LatinHypercube(len(low), rng=rng).random(sample_count)
        if len(low) == 1:
            unit_design = np.linspace(0, 1, sample_count)[:, None]
        return low + unit_design * (high - low), rng.uniform(low, high, (2000, len(low)))

    def compute_derivatives(self, x: bp.Array) -> bp.Array:
        """Return the exact derivatives, with the shape of `x`, by the complex-step method."""
        directions = np.eye(x.shape[1])
        differences = [self.function(x + 1e-30j * direction).imag for direction in directions]
        return np.column_stack(differences) * 1e30


def evaluate_forrester(x: bp.Array) -> bp.Array:
    return (6 * x[:, 0] - 2) ** 2 * np.sin(12 * x[:, 0] - 4)


def evaluate_branin(x: bp.Array) -> bp.Array:
    x1, x2 = x.T
    polynomial = x2 - 5.1 / (4 * np.pi**2) * x1**2 + 5 / np.pi * x1 - 6
    return polynomial**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x1) + 10


def evaluate_borehole(x: bp.Array) -> bp.Array:
    rw, r, Tu, Hu, Tl, Hl, L, Kw = x.T
    log_ratio = np.log(r / rw)
    denominator = log_ratio * (1 + 2 * L * Tu / (log_ratio * rw**2 * Kw) + Tu / Tl)
    return 2 * np.pi * Tu * (Hu - Hl) / denominator


_BOREHOLE_RANGES = [
    (0.05, 0.15),  # rw
    (100, 50_000),  # r
    (63_070, 115_600),  # Tu
    (990, 1110),  # Hu
    (63.1, 116),  # Tl
    (700, 820),  # Hl
    (1120, 1680),  # L
    (9855, 12_045),  # Kw
]
SIMULATORS = [
    Simulator("Forrester", evaluate_forrester, [(0, 1)], (8, 12)),
    Simulator("Branin", evaluate_branin, [(-5, 10), (0, 15)], (20, 50)),
    Simulator("Ishigami", evaluate_ishigami, [(-np.pi, np.pi)] * 3, (50, 200)),
    Simulator("borehole", evaluate_borehole, _BOREHOLE_RANGES, (40, 160)),
    Simulator("Friedman 1", evaluate_friedman, [(0, 1)] * 5, (50, 200)),
]
