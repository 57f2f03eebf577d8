"""Compare every optimizer on one problem: loss against training time, for several seeds."""

import matplotlib.pyplot as plt
import numpy as np

import minibp as bp

SEED = 0
x = np.random.default_rng(SEED).uniform(-1, 1, (300, 2))
y = np.sin(3 * x[:, 0]) * np.cos(2 * x[:, 1])
optimizers = {
    "BatchGD": bp.BatchGD(0.1),
    "SGD": bp.SGD(0.05, batch_size=10),
    "Momentum": bp.Momentum(0.1),
    "Nesterov": bp.Momentum(0.1, nesterov=True),
    "DecayingLR": bp.DecayingLR(bp.Momentum(0.1, batch_size=30)),
    "AdaptiveLR": bp.AdaptiveLR(bp.Momentum(0.01, damped=True)),
    "Adam": bp.Adam(0.01),
    "Rprop": bp.Rprop(),
    "ScaledConjugateGradient": bp.ScaledConjugateGradient(),
    "LBFGS": bp.LBFGS(),
    "LevenbergMarquardt.classic": bp.LevenbergMarquardt.classic(),
    "LevenbergMarquardt": bp.LevenbergMarquardt(),
    "BayesianRegularization": bp.BayesianRegularization(),
}


def build_network(seed: int) -> bp.Network:
    return bp.mlp(2, 16, 1, seed=seed)


stop = bp.LossBelow(1e-5) | bp.TimeLimit(0.15)
seeds = range(SEED, SEED + 3)
comparison = bp.compare(optimizers, build_network, bp.MSE(), x, y, stop, seeds)
print(comparison)

_, axes = plt.subplots(figsize=(11, 8), layout="constrained")
bp.plots.history(comparison, against="seconds", ax=axes).savefig("compare_optimizers.png")
