"""Bayesian optimization: minimize an expensive function by its lower confidence bound."""

import numpy as np

import minibp as bp

SEED = 0


def evaluate_forrester(x: bp.Array) -> bp.Array:
    """Forrester's function has a local minimum at 0.14, and its global one, -6.02, at 0.757."""
    return (6 * x[:, 0] - 2) ** 2 * np.sin(12 * x[:, 0] - 4)


candidates = np.linspace(0, 1, 501)[:, None]
x = np.linspace(0, 1, 5)[:, None] ** 2
for _ in range(8):
    model = bp.Regressor(random_state=SEED).fit(x, evaluate_forrester(x))
    mean, std = model.predict(candidates, return_std=True)
    lower_bound = mean - 2 * std
    lower_bound[np.isin(candidates[:, 0], x)] = np.inf  # Never choose a point twice.
    x = np.vstack([x, candidates[lower_bound.argmin()]])

y = evaluate_forrester(x)
print(f"After {len(x)} evaluations the minimum is {y.min():.3f}, at {x[y.argmin(), 0]:.3f}.")
bp.plots.curve(bp.Regressor().fit(x, y), x, y).savefig("minimum.png")
