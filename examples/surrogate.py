"""Fit a surrogate model to the values and derivatives of 20 simulator runs (Sobolev training)."""

import numpy as np

import minibp as bp


def simulate_spring(x: bp.Array) -> tuple[bp.Array, bp.Array]:
    """Return a damped spring's deflection, and its derivatives with respect to time and damping."""
    time, damping = x.T
    decay = np.exp(-damping * time)
    y = decay * np.cos(2 * time)
    dy_dtime = -damping * y - 2 * decay * np.sin(2 * time)
    dy_ddamping = -time * y
    return y, np.column_stack([dy_dtime, dy_ddamping])


x = np.random.default_rng(0).uniform([0, 0.1], [5, 0.6], (1020, 2))
x_train, x_test = x[:20], x[20:]
y_train, dydx_train = simulate_spring(x_train)
y_test, _ = simulate_spring(x_test)

for name, derivatives in {"values only": None, "values and derivatives": dydx_train}.items():
    net = bp.mlp(2, 12, 1, seed=0, scale=(x_train, y_train))
    bp.Trainer(bp.MSE(), bp.BayesianRegularization()).fit(net, x_train, y_train, slopes=derivatives)
    print(f"{name}: test RMSE {bp.evaluate(net, x_test, y_test).rmse:.2g}")
