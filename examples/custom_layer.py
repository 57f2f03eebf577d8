"""Write a custom layer with trainable weights, check its gradients, and train it."""

from dataclasses import dataclass

import numpy as np

import minibp as bp


@dataclass(frozen=True)
class Sine(bp.Layer):
    """y = sin(frequency * x), with one trainable frequency per unit."""

    unit_count: int

    formula = "sin(frequency * x)"  # Needed only for bp.export.

    def init_params(self, rng: np.random.Generator) -> bp.Params:
        return {"frequency": rng.uniform(1, 5, self.unit_count)}

    def forward(self, params: bp.Params, x: bp.Array) -> bp.Array:
        return np.sin(params["frequency"] * x)

    def backward(self, params: bp.Params, x: bp.Array, y: bp.Array, dy: bp.Array) -> bp.Array:
        return dy * np.cos(params["frequency"] * x) * params["frequency"]

    def gradients(self, params: bp.Params, x: bp.Array, y: bp.Array, dy: bp.Array) -> bp.Params:
        return {"frequency": (dy * np.cos(params["frequency"] * x) * x).sum(axis=0)}


SEED = 0
gradient_error = bp.check_layer(Sine(8), np.random.default_rng(SEED).normal(size=(5, 8)))
print(f"maximum gradient error: {gradient_error:.1e}")

x = np.linspace(-2, 2, 80)
y = np.sin(5 * x) + 0.5 * np.cos(2 * x)
net = bp.mlp(1, 8, 1, activation=Sine(8), seed=SEED)
stop = bp.LossBelow(1e-10) | bp.MaxEpochs(300)
print(bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), stop).fit(net, x, y))
bp.plots.curve(net, x, y).savefig("custom_layer.png")
