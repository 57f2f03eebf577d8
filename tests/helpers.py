"""Shared test code: custom layers, random networks, finite differences and sample data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import minibp as bp


class Softsign(bp.Layer):
    """A user-defined layer without parameters."""

    def forward(self, params, x):
        return x / (1 + abs(x))

    def backward(self, params, x, y, dy):
        return dy / (1 + abs(x)) ** 2


@dataclass(frozen=True)
class Gain(bp.Layer):
    """A user-defined layer with one trainable scale factor per column."""

    width: int = 3

    formula = "x * gain"

    def init_params(self, rng):
        return {"gain": np.ones(self.width)}

    def forward(self, params, x):
        return x * params["gain"]

    def backward(self, params, x, y, dy):
        return dy * params["gain"]

    def gradients(self, params, x, y, dy):
        return {"gain": (x * dy).sum(axis=0)}


ACTIVATIONS = [bp.Linear(), bp.Sigmoid(), bp.Tanh(), bp.ReLU(), bp.Softmax()]


def make_random_layers(rng, n_in, n_out, allow_sum=True):
    """Return up to four random blocks of layers, followed by a Dense output layer."""
    block_types = ["rescale", "activation", "gain", "dense", "radial", "frozen"]
    if allow_sum:
        block_types.append("sum")
    layers = []
    width = n_in
    for type_index in rng.integers(len(block_types), size=rng.integers(5)):
        next_width = int(rng.integers(1, 5))
        match block_types[type_index]:
            case "rescale":
                layers.append(bp.Rescale(*rng.normal(size=(3, width))))
            case "activation":
                layers.append(ACTIVATIONS[rng.integers(len(ACTIVATIONS))])
            case "gain":
                layers.append(Gain(width))
            case "dense":
                has_bias = bool(rng.integers(2))
                activation = ACTIVATIONS[rng.integers(len(ACTIVATIONS))]
                layers += [bp.Dense(width, next_width, has_bias), activation]
                width = next_width
            case "radial":
                layers += [bp.Tanh(), bp.Radial(width, next_width)]
                width = next_width
            case "frozen":
                layers.append(bp.Frozen(bp.mlp(width, 2, next_width, seed=next_width)))
                width = next_width
            case "sum":
                first_branch = make_random_layers(rng, width, next_width, allow_sum=False)
                second_branch = make_random_layers(rng, width, next_width, allow_sum=False)
                layers.append(bp.Sum(first_branch, second_branch))
                width = next_width
    return [*layers, bp.Dense(width, n_out)]


def make_random_network(seed, dtype=np.float64):
    """Return a network with three inputs, two outputs and layers of random types."""
    layers = make_random_layers(np.random.default_rng(seed), 3, 2)
    return bp.Network(bp.Rescale([0.1, 0, 0], 1, 0), *layers, seed=seed, dtype=dtype)


random_networks = st.integers(0, 10**6).map(make_random_network)


def compute_central_differences(f, w, h=1e-6):
    """Approximate the derivative of `f` at `w` with step `h`. The last axis indexes `w`."""
    derivatives = [(f(w + step) - f(w - step)) / (2 * h) for step in h * np.eye(w.size)]
    return np.stack(derivatives, axis=-1)


def fit_network(optimizer, net, x, y, epochs=3, loss=None, weight_decay=0.0, **fit_arguments):
    """Train `net` in place, by default with MSE, and return the `Result`."""
    trainer = bp.Trainer(loss or bp.MSE(), optimizer, bp.MaxEpochs(epochs), (), weight_decay)
    return trainer.fit(net, x, y, **fit_arguments)


def make_sincos_grid(points_per_axis):
    """Return a square grid on [-4.5, 4.5]², and the target sin(x0) + cos(x1)."""
    axis = np.linspace(-4.5, 4.5, points_per_axis)
    x = np.array(np.meshgrid(axis, axis)).reshape(2, -1).T
    return x, np.sin(x[:, 0]) + np.cos(x[:, 1])


def make_mixed_type_frame(seed, row_count):
    """Return a mixed-type DataFrame with missing values, and a target with noise of std 0.1.

    The models in tests/saved/ depend on these exact values and column names.
    """
    rng = np.random.default_rng(seed)
    missing_mask = rng.random(row_count) < 0.1
    size = np.where(missing_mask, np.nan, rng.lognormal(0, 0.5, row_count).clip(max=3))
    colour_code = rng.integers(4, size=row_count)
    days = rng.integers(900, size=row_count)
    flag = rng.integers(2, size=row_count)
    columns = {
        "size": size,
        "colour": np.array(["red", "绿", 'b"lue */', None])[colour_code],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        "flag": flag > 0,
        "name": [f"part {chr(0x4E00 + index)}" for index in range(row_count)],
    }
    seasonal_term = np.sin(2 * np.pi * days / 365.2425)
    y = np.nan_to_num(size, nan=-1) + colour_code % 3 * flag + seasonal_term
    return pd.DataFrame(columns), y + rng.normal(0, 0.1, row_count)
