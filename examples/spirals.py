"""Classify two interlocking spirals: the 194 points of Lang and Witbrock (1988)."""

import sys

import numpy as np

import minibp as bp

SEED = 0
point_index = np.arange(97)
angle = point_index * np.pi / 16
radius = 6.5 * (104 - point_index) / 104
spiral = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
x = np.vstack([spiral, -spiral])
y = np.repeat([0, 1], 97)


def train_network(seed: int) -> tuple[bp.Network, bp.Result]:
    net = bp.mlp(2, 16, 16, 2, seed=seed)
    # A mean loss below log(2) / 194 = 0.0036 implies that no point is misclassified.
    stop = bp.LossBelow(1e-3) | bp.MaxEpochs(500)
    result = bp.Trainer(bp.CrossEntropy(), bp.LevenbergMarquardt(), stop).fit(net, x, y)
    return net, result


if __name__ == "__main__":
    net, result = train_network(SEED)
    evaluation = bp.evaluate(net, x, y)
    print(result, evaluation, sep="\n")
    bp.plots.decision_regions(net, x, y).savefig("spirals.png")
    bp.plots.confusion(net, x, y).savefig("spirals_confusion.png")
    sys.exit(1 if evaluation.accuracy < 1 else 0)
