"""A user's script on the public API: it must pass mypy --strict, and run against a wheel."""

import numpy as np

import minibp as bp


class Softsign(bp.Layer):
    def forward(self, params: bp.Params, x: bp.Array) -> bp.Array:
        return x / (1 + abs(x))

    def backward(self, params: bp.Params, x: bp.Array, y: bp.Array, dy: bp.Array) -> bp.Array:
        return dy / (1 + abs(x)) ** 2


class SignDescent(bp.FirstOrder):
    def direction(self, grad: bp.Array) -> bp.Array:
        return np.copysign(1, -grad)


class LossBelowTolerance(bp.Criterion):
    def check(self, state: bp.State) -> bool:
        return state.loss < 1e-3


def main() -> None:
    x = np.linspace(-1, 1, 30).reshape(-1, 1)
    train, validation, test = bp.split(x, x**2)
    net = bp.mlp(1, 5, 1, activation=Softsign(), seed=0, scale=train)
    bp.Trainer(bp.SSE(), bp.DecayingLR(SignDescent(0.01)), bp.MaxEpochs(5)).fit(net, *train)
    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), LossBelowTolerance() | bp.MaxEpochs(99))
    result = trainer.fit(net, *train, validation=validation)
    bp.plots.history(result).savefig("history.png")
    bp.save(net, "net.npz")
    assert bp.evaluate(bp.load("net.npz", layers=[Softsign]), *test).rmse < 0.1

    noise: float | None = (
        bp.Trainer(bp.MSE(), bp.BayesianRegularization()).fit(net, *train).optimizer.noise
    )
    model = bp.Regressor(hidden=(4,), members=2).fit(x, x**2)
    mean, std = model.predict([[0.5]], return_std=True)
    lower, upper = model.predict_interval([[0.5]], level=0.9)
    print(noise, mean, std, lower, upper, len(bp.export(model, "c")))


if __name__ == "__main__":
    main()
