"""Pretrain an autoencoder on unlabelled data, freeze its encoder, and fit ten labelled samples."""

import numpy as np

import minibp as bp

# Each sample is one peak on a sensor's 24 channels. Only its position and its height vary.
rng = np.random.default_rng(0)
position = rng.uniform(-0.6, 0.6, 1000)
height = rng.uniform(0.5, 1, 1000)
channels = np.linspace(-1, 1, 24)
x = height[:, None] * np.exp(-20 * (channels - position[:, None]) ** 2)
x += rng.normal(0, 0.05, x.shape)

autoencoder = bp.mlp(24, 20, 3, 20, 24, seed=0)
print(bp.Trainer(bp.MSE(), bp.LBFGS(), bp.MaxEpochs(500)).fit(autoencoder, x[:500], x[:500]))
encoder = autoencoder[:3]  # The layers up to the three-unit bottleneck.

networks = {
    "on the frozen encoder": bp.Network(bp.Frozen(encoder), bp.mlp(3, 3, 1, seed=0)),
    "from scratch": bp.mlp(24, 3, 1, seed=0),
}
for name, net in networks.items():
    bp.Trainer(bp.MSE(), bp.BayesianRegularization()).fit(net, x[:10], position[:10])
    rmse = bp.evaluate(net, x[500:], position[500:]).rmse
    print(f"{name}: {net.weights.size} trainable weights, test RMSE of the position {rmse:.3f}")
