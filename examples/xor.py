"""A first example: learn the XOR function."""

import minibp as bp

x = [[0, 0], [0, 1], [1, 0], [1, 1]]
y = [0, 1, 1, 0]

net = bp.Network(bp.Dense(2, 4), bp.Tanh(), bp.Dense(4, 1), seed=0)
trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), stop=bp.LossBelow(1e-9))
print(trainer.fit(net, x, y))
print(net.predict(x).round(3))
