"""Trace one gradient descent step from given weights, in numbers that you can check by hand."""

import minibp as bp

SEED = 0
net = bp.Network(
    bp.Dense.from_weights([[0.2, -0.4], [0.7, 0.1]], [0.1, -0.2]),
    bp.Sigmoid(),
    bp.Dense.from_weights([[0.6], [-0.3]], [0.05]),
    seed=SEED,
)
x = [[1.0, 0.5]]
y = [1.0]
loss = bp.SSE(half=True)
figure = bp.plots.diagram(net)
print(net, bp.trace(net, loss, x, y), sep="\n\n")

print("\nweights before       ", net.weights.round(6))
result = bp.Trainer(loss, bp.BatchGD(lr=0.5), bp.MaxEpochs(1)).fit(net, x, y)
print("after w -= 0.5 dL/dw ", net.weights.round(6))
loss_before, loss_after = result.history["loss"]
print(f"loss {loss_before:.6f} -> {loss_after:.6f}")
figure.savefig("one_step.png")
