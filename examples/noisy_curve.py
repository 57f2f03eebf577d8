"""Fit a large network to thirty noisy points: overfitting, and three ways to avoid it."""

import matplotlib.pyplot as plt
import numpy as np

import minibp as bp

SEED = 0
rng = np.random.default_rng(SEED)
x = np.linspace(-1, 1, 30)[:, None]
y = np.sin(4 * x) + rng.normal(0, 0.2, x.shape)
x_test = np.linspace(-1, 1, 300)[:, None]
y_test = np.sin(4 * x_test)

unregularized_net = bp.mlp(1, 20, 1, seed=SEED)
bp.Trainer(bp.MSE(), bp.LevenbergMarquardt.classic()).fit(unregularized_net, x, y)

early_stopping_net = bp.mlp(1, 20, 1, seed=SEED)
(x_train, y_train), validation = bp.split(x, y, validation=0.25, test=0, seed=SEED)
trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), bp.EarlyStopping())
trainer.fit(early_stopping_net, x_train, y_train, validation)

bayesian_net = bp.mlp(1, 20, 1, seed=SEED)
optimizer = bp.Trainer(bp.MSE(), bp.BayesianRegularization()).fit(bayesian_net, x, y).optimizer
print(f"Effective weights: {optimizer.effective_weights:.1f} of 61. Noise: {optimizer.noise:.2f}.")

models = {
    "no regularization": unregularized_net,
    "early stopping": early_stopping_net,
    "Bayesian regularization": bayesian_net,
    "Regressor": bp.Regressor(random_state=SEED).fit(x, y),
}
figure, axes_grid = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
for axes, (name, model) in zip(axes_grid.flat, models.items()):
    title = f"{name}: noise-free test RMSE {bp.evaluate(model, x_test, y_test).rmse:.3f}"
    print(title)
    bp.plots.curve(model, x, y, ax=axes)
    axes.plot(x_test, y_test, ":", color="grey")
    axes.set(title=title, ylim=(-2, 2))
figure.savefig("noisy_curve.png")
