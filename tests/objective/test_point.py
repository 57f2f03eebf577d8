import pytest

import minibp as bp


class RecordingTanh(bp.Tanh):
    def __init__(self):
        vars(self)["inputs"] = []

    def forward(self, params, x):
        self.inputs.append(x.tobytes())
        return super().forward(params, x)


class CustomOptimizer(bp.Optimizer):
    def step(self, objective, w):
        return w - 0.01 * objective.value(w) * objective.gradient(w.copy())


@pytest.mark.parametrize(
    "optimizer",
    [
        *(CustomOptimizer(), bp.SGD(0.1, 8), bp.AdaptiveLR(bp.BatchGD(0.1))),
        *(bp.LBFGS(), bp.ScaledConjugateGradient(), bp.LevenbergMarquardt()),
    ],
    ids=repr,
)
def test_training_never_repeats_forward_pass(optimizer, data):
    layer = RecordingTanh()
    net = bp.mlp(2, 4, 1, activation=layer, seed=0)
    layer.inputs.clear()
    stop = bp.MaxEpochs(8) | bp.GradientBelow(0) | bp.MaxAbsoluteError(0)
    bp.Trainer(bp.MSE(), optimizer, stop).fit(net, *data)
    assert len(set(layer.inputs)) == len(layer.inputs) > 8
