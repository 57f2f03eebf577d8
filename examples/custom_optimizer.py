"""Write RMSprop as a custom optimizer, and compare it with built-in optimizers."""

import numpy as np

import minibp as bp


class RMSprop(bp.FirstOrder):
    """Divides each gradient component by the running root mean square of its past values."""

    def start(self, w: bp.Array) -> None:
        self.mean_square = np.zeros_like(w)

    def direction(self, grad: bp.Array) -> bp.Array:
        self.mean_square = 0.9 * self.mean_square + 0.1 * grad**2
        return -grad / (np.sqrt(self.mean_square) + 1e-8)


SEED = 0
x = np.linspace(-1, 1, 100)
y = np.sin(4 * x)
optimizers = {
    "RMSprop": RMSprop(0.01),
    "RMSprop, decaying lr": bp.DecayingLR(RMSprop(0.05)),
    "BatchGD": bp.BatchGD(0.1),
    "Momentum": bp.Momentum(0.1),
    "Adam": bp.Adam(0.01),
}

results = {}
for name, optimizer in optimizers.items():
    net = bp.mlp(1, 10, 1, seed=SEED)
    results[name] = bp.Trainer(bp.MSE(), optimizer, bp.MaxEpochs(2000)).fit(net, x, y)
    print(f"{name:24} MSE {results[name].loss:.2e}")
bp.plots.history(results).savefig("custom_optimizer.png")
