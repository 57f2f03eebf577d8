"""Sweep the learning rate from the same initial weights, from slow convergence to divergence."""

import numpy as np

import minibp as bp

SEED = 0
x = np.linspace(-1, 1, 50)
y = np.sin(3 * x)

results = {}
for lr in (0.001, 0.01, 0.1, 0.2, 1.0):
    trainer = bp.Trainer(bp.MSE(), bp.BatchGD(lr), bp.MaxEpochs(2000))
    try:
        result = trainer.fit(bp.mlp(1, 8, 1, seed=SEED), x, y)
    except bp.DivergenceError as error:
        result = error.result  # The run up to the epoch at which it diverged.
    results[f"lr = {lr}"] = result
    print(f"lr = {lr}: loss {result.loss:.3g}. {result.reason}")

figure = bp.plots.history(results)
figure.axes[0].set(xscale="symlog", xlim=0, ylim=(1e-4, 1e4))
figure.savefig("learning_rates.png")
