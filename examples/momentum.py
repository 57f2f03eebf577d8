"""Train with momentum on four points, then compare five optimizers over many random seeds."""

import matplotlib.pyplot as plt
import numpy as np

import minibp as bp

SEED = 0
x = [[-1, 0], [-1, 5], [2, 0], [2, 5]]
y = [-1, -1, 1, 1]


def build_network(seed: int) -> bp.Network:
    hidden_layer = bp.Dense(2, 3, init=bp.NguyenWidrow([(-1, 2), (0, 5)]))
    return bp.Network(hidden_layer, bp.Tanh(), bp.Dense(3, 1), bp.Linear(), seed=seed)


net = build_network(SEED)
traingdm = bp.Momentum(lr=0.05, momentum=0.9, damped=True)  # MATLAB's form of momentum.
stop = bp.LossBelow(1e-5) | bp.MaxEpochs(300) | bp.GradientBelow(1e-10) | bp.TimeLimit(60)
result = bp.Trainer(bp.MSE(), traingdm, stop, callbacks=[bp.Progress(every=50)]).fit(net, x, y)
print(result)
print("outputs:", net.predict(x).ravel().round(4))

# A single run depends on its random initial weights, so compare distributions.
optimizers = {
    "batch gradient descent": bp.BatchGD(0.05),
    "per-sample SGD": bp.SGD(0.05),
    "momentum": bp.Momentum(0.05, 0.9),
    "traingdm": traingdm,
    "momentum, decaying lr": bp.DecayingLR(bp.Momentum(0.05, 0.9)),
}
print(f"\n{'epochs to MSE 1e-5, 60 seeds':30}{'10%':>7}{'median':>7}{'90%':>7}  not converged")
figure, axes = plt.subplots(layout="constrained")
for name, optimizer in optimizers.items():
    trainer = bp.Trainer(bp.MSE(), optimizer, bp.LossBelow(1e-5) | bp.MaxEpochs(3000))
    runs = [trainer.fit(build_network(seed), x, y) for seed in range(SEED, SEED + 60)]
    low, median, high = np.percentile([run.epochs for run in runs], [10, 50, 90])
    converged_epochs = sorted(run.epochs for run in runs if run.converged)
    failure_count = len(runs) - len(converged_epochs)
    print(f"{name:30}{low:7.0f}{median:7.0f}{high:7.0f}{failure_count:15}")
    axes.step(converged_epochs, np.arange(1, len(converged_epochs) + 1), where="post", label=name)
axes.set(xscale="log", xlabel="epochs", ylabel="converged runs, of 60")
axes.legend()
bp.plots.history(result).savefig("momentum.png")
figure.savefig("momentum_starts.png")
