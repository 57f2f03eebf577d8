"""Function approximation problems, with inputs and targets scaled to [-1, 1]."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

import minibp as bp

RELAXED_TARGET_LOSS = 1e-3  # The MSE at which most users stop training.


@dataclass
class Problem:
    """Training data, the hidden layer sizes of the network, and the MSE that a fit must reach."""

    name: str
    x: bp.Array
    y: bp.Array
    hidden_sizes: tuple[int, ...]
    target_loss: float

    def __post_init__(self) -> None:
        self.x = scale_columns(self.x)
        self.y = scale_columns(self.y)

    def relax_target_loss(self) -> Problem:
        """Return a copy whose target loss is at least `RELAXED_TARGET_LOSS`."""
        return replace(self, target_loss=max(self.target_loss, RELAXED_TARGET_LOSS))

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.x.shape[1], *self.hidden_sizes, self.y.shape[1]


def scale_columns(values: bp.Array) -> bp.Array:
    """Return `values` as a C-contiguous matrix, with each column scaled to [-1, 1]."""
    matrix = values.reshape(len(values), -1)
    return np.array(bp.Rescale.to_unit(matrix).forward({}, matrix), order="C")


def make_grid(low: float, high: float, points_per_axis: int) -> bp.Array:
    axis = np.linspace(low, high, points_per_axis)
    return np.array(np.meshgrid(axis, axis)).reshape(2, -1).T


def evaluate_franke(x: bp.Array) -> bp.Array:
    x1, x2 = 9 * x.T
    return (
        0.75 * np.exp(-((x1 - 2) ** 2 + (x2 - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x1 + 1) ** 2) / 49 - (x2 + 1) / 10)
        + 0.5 * np.exp(-((x1 - 7) ** 2 + (x2 - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x1 - 4) ** 2) - (x2 - 7) ** 2)
    )


def evaluate_friedman(x: bp.Array) -> bp.Array:
    x1, x2, x3, x4, x5 = x.T[:5]
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


def evaluate_ishigami(x: bp.Array) -> bp.Array:
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def evaluate_peaks(x: bp.Array) -> bp.Array:
    x1, x2 = x.T
    return (
        3 * (1 - x1) ** 2 * np.exp(-(x1**2) - (x2 + 1) ** 2)
        - 10 * (x1 / 5 - x1**3 - x2**5) * np.exp(-(x1**2) - x2**2)
        - np.exp(-((x1 + 1) ** 2) - x2**2) / 3
    )


def make_noisy_problem(
    rng: np.random.Generator,
    name: str,
    x: bp.Array,
    y: bp.Array,
    hidden_sizes: tuple[int, ...],
    noise_std: float,
    loss_factor: float = 1.05,
) -> Problem:
    """Add Gaussian noise to `y`. The target loss is `loss_factor` times the scaled noise's MSE."""
    noise = rng.normal(0, noise_std, y.shape)
    half_range = np.ptp(y + noise, axis=0) / 2
    target_loss = loss_factor * np.mean((noise / half_range) ** 2)
    return Problem(name, x, y + noise, hidden_sizes, target_loss)


def make_tuning_problems() -> list[Problem]:
    """Return the six problems on which the optimizer's constants were tuned."""
    rng = np.random.default_rng(0)
    x_sincos = make_grid(-4.5, 4.5, 19)
    y_sincos = np.sin(x_sincos[:, 0]) + np.cos(x_sincos[:, 1])
    x_sinc = np.linspace(-4, 4, 200)
    x_franke = make_grid(0, 1, 25)
    x_friedman = rng.random((2000, 5))
    joint_angles = rng.uniform(-1.5, 1.5, (1000, 3))
    end_effector = np.exp(1j * joint_angles.cumsum(axis=1)).sum(axis=1)
    x_peaks = make_grid(-3, 3, 30)
    return [
        Problem("sin + cos", x_sincos, y_sincos, (20,), 1e-8),
        Problem("sinc", x_sinc, np.sinc(x_sinc), (12,), 1e-8),
        Problem("Franke", x_franke, evaluate_franke(x_franke), (24,), 2e-5),
        Problem("Friedman 1", x_friedman, evaluate_friedman(x_friedman), (16,), 1e-7),
        Problem(
            "robot arm", joint_angles, np.c_[end_effector.real, end_effector.imag], (24,), 1e-7
        ),
        Problem("peaks", x_peaks, evaluate_peaks(x_peaks), (12, 12), 1e-5),
    ]


def make_held_out_problems() -> list[Problem]:
    """Return problems not used for tuning. Class labels are ±1, as is usual in MATLAB."""
    # The problems share one generator, so reordering its draws changes their data.
    rng = np.random.default_rng(1)
    time = np.linspace(0, 6, 300)
    x_ishigami = rng.uniform(-np.pi, np.pi, (1500, 3))
    x_ripple = rng.uniform(-2, 2, (800, 2))
    y_ripple = np.cos(2 * np.hypot(*x_ripple.T))
    problems = [
        Problem("damped wave", time, np.exp(-time / 2) * np.cos(4 * time), (14,), 1e-7),
        Problem("Ishigami", x_ishigami, evaluate_ishigami(x_ishigami), (30,), 1e-5),
        make_noisy_problem(rng, "noisy ripple", x_ripple, y_ripple, (12, 8), 0.02),
        make_noisy_problem(rng, "noisy chirp", time, np.sin(time**2 / 2), (16,), 0.05),
    ]

    euler_angles = rng.uniform(-1.5, 1.5, (800, 3))
    rotated_vectors = Rotation.from_euler("xyz", euler_angles).apply([1, 1, 1])
    # From a spring's damping and frequency, predict its deflection at four times.
    x_spring = rng.uniform([0.1, 1], [1, 3], (1000, 2))
    y_spring = np.exp(x_spring @ [-1, 1j] * np.array([[0.5], [1], [2], [3]])).real.T
    x_ridges = rng.uniform(-1, 1, (2000, 20))
    x_bump = rng.uniform(-1, 1, (2000, 10))
    z1, z2, z3 = (x_ridges @ rng.normal(0, 0.4, (20, 3))).T
    y_ridges = np.sin(z1) + np.tanh(2 * z2) + z3**2 / 4
    y_bump = np.exp(-(x_bump[:, :4] ** 2).sum(axis=1)) + 0.2 * x_bump[:, 4] * x_bump[:, 5]
    spiral_angles = np.linspace(1, 3 * np.pi, 150)
    spiral = np.c_[spiral_angles * np.cos(spiral_angles), spiral_angles * np.sin(spiral_angles)]
    x_spirals = np.r_[spiral, -spiral]
    bits = np.array(list(itertools.product([-1.0, 1.0], repeat=7)))
    problems += [
        Problem("rotation, 3 outputs", euler_angles, rotated_vectors, (30,), 1e-5),
        make_noisy_problem(rng, "noisy spring, 4 outputs", x_spring, y_spring, (16,), 0.02),
        Problem("ridges, 20 inputs", x_ridges, y_ridges, (10,), 1e-5),
        make_noisy_problem(rng, "noisy bump, 10 inputs", x_bump, y_bump, (30,), 0.03),
        Problem("spirals, 2 classes", x_spirals, np.repeat([1.0, -1], 150), (12, 8), 1e-3),
        Problem("parity of 7 bits", bits, bits.prod(axis=1), (14,), 1e-3),
    ]
    return problems


def make_large_problems() -> list[Problem]:
    """Return 200,000 rows without noise, and with noise and a target loss 0.3% above its MSE."""
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, (200_000, 3))
    y = np.sin(2 * x[:, 0] + x[:, 1]) * np.exp(x[:, 2] / 2) + x[:, 1] ** 2
    return [
        Problem("noise-free", x, y, (24,), 1e-6),
        make_noisy_problem(rng, "noisy", x, y, (24,), noise_std=0.1, loss_factor=1.003),
    ]
