"""Compare particle swarm initialization with random initialization, at equal training time."""

import time

import matplotlib.pyplot as plt
import numpy as np

import minibp as bp

SEED = 0
TIME_LIMIT = 0.1  # Seconds per run, including the swarm.
x = np.linspace(-1, 1, 60)
y = np.sin(6 * x) * np.exp(-x)


def run_swarm(net: bp.Network, particle_count: int = 20, iteration_count: int = 30) -> bp.Array:
    """Return the best weights that particle swarm optimization finds for `net`."""
    objective = bp.Objective(net, bp.MSE(), x, y)
    rng = np.random.default_rng(net.seed)
    positions = rng.uniform(-1, 1, (particle_count, net.weights.size))
    velocities = np.zeros_like(positions)
    best_positions = positions.copy()
    best_losses = np.full(particle_count, np.inf)
    for _ in range(iteration_count):
        losses = np.array([objective.value(w) for w in positions])
        has_improved = losses < best_losses
        best_positions[has_improved] = positions[has_improved]
        best_losses = np.minimum(losses, best_losses)
        # Each particle accelerates towards its own best position and towards the swarm's.
        cognitive = rng.random(positions.shape) * (best_positions - positions)
        social = rng.random(positions.shape) * (best_positions[best_losses.argmin()] - positions)
        velocities = 0.7 * velocities + 1.5 * (cognitive + social)
        positions = positions + velocities
    return best_positions[best_losses.argmin()]


def measure_final_loss(seed: int, use_swarm: bool) -> float:
    net = bp.mlp(1, 8, 1, seed=seed)
    deadline = time.perf_counter() + TIME_LIMIT
    if use_swarm:
        net.weights = run_swarm(net)
    remaining_time = max(deadline - time.perf_counter(), 0)
    return bp.Trainer(bp.MSE(), bp.Momentum(0.05), bp.TimeLimit(remaining_time)).fit(net, x, y).loss


seeds = range(SEED, SEED + 15)
random_losses = np.array([measure_final_loss(seed, use_swarm=False) for seed in seeds])
swarm_losses = np.array([measure_final_loss(seed, use_swarm=True) for seed in seeds])

loss_label = f"MSE after {TIME_LIMIT} s"
figure, axes = plt.subplots(layout="constrained")
for name, losses in {"random": random_losses, "swarm": swarm_losses}.items():
    low, median, high = np.percentile(losses, [10, 50, 90])
    print(f"{name:7} {loss_label}: median {median:.2e} (10% {low:.2e}, 90% {high:.2e})")
    axes.semilogy(range(1, 16), np.sort(losses), "o-", label=name)
win_count = (swarm_losses < random_losses).sum()
print(f"Swarm initialization gave the lower loss for {win_count} of 15 seeds.")
axes.set(xlabel="runs, best first", ylabel=loss_label)
axes.legend(title="initialization")
figure.savefig("swarm_start.png")
