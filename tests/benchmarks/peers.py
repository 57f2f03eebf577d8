"""Adapters that train a tanh network with each library, in float64, from given initial weights.

Each ``make_*_fit(problem)`` does any compilation, and returns ``fit(net, deadline)``. That starts
from the weights of `net`, and either returns whether it reached the target loss or raises
`StopFit`. The deadline is a value of `time.perf_counter`.
"""

import itertools
import time
import warnings
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import scipy.optimize
from sklearn.neural_network import MLPRegressor

import minibp as bp
from tests.benchmarks.problems import Problem

type FitFunction = Callable[[bp.Network, float], bool]

SEED_COUNT = 9  # Seeds 0 to 8 are timed, and seed 9 is for the warm-up.


class StopFit(Exception):
    """Interrupts a solver that cannot stop at a target loss by itself."""

    def __init__(self, converged: bool) -> None:
        super().__init__(converged)
        self.converged = converged


def raise_if_finished(mse: float, problem: Problem, deadline: float) -> None:
    """Raise `StopFit` if `mse` has reached the target loss or `deadline` has passed."""
    converged = mse <= problem.target_loss
    if converged or time.perf_counter() > deadline:
        raise StopFit(converged)


def unflatten_weights(w: Any, sizes: tuple[int, ...]) -> list[Any]:
    """Split flat weights into one matrix per layer, with the biases as its last row."""
    matrices = []
    start = 0
    for n_in, n_out in itertools.pairwise(sizes):
        end = start + (n_in + 1) * n_out
        matrices.append(w[start:end].reshape(n_in + 1, n_out))
        start = end
    return matrices


def to_sklearn(net: bp.Network, x: bp.Array, y: bp.Array, **hyperparameters: Any) -> MLPRegressor:
    """Return a scikit-learn tanh network that starts from the weights of `net`."""
    dense_params = [params for params in net.params if params]
    hidden_sizes = [params["b"].size for params in dense_params[:-1]]
    model = MLPRegressor(
        hidden_layer_sizes=hidden_sizes, activation="tanh", alpha=0, tol=0, warm_start=True
    )
    # A minimal fit creates the attributes that a warm start needs.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.set_params(solver="sgd", max_iter=1).fit(x[:2], y[:2].squeeze())
    del model._optimizer
    model.coefs_ = [params["W"].copy() for params in dense_params]
    model.intercepts_ = [params["b"].copy() for params in dense_params]
    return model.set_params(**hyperparameters)


def to_torch(net: bp.Network) -> Any:
    """Return a PyTorch tanh network with the weights of `net`."""
    import torch

    layers: list[torch.nn.Module] = []
    for params in filter(None, net.params):
        linear = torch.nn.Linear(*params["W"].shape)
        linear.weight.data = torch.tensor(params["W"].T.copy())
        linear.bias.data = torch.tensor(params["b"])
        layers += [linear, torch.nn.Tanh()]
    return torch.nn.Sequential(*layers[:-1])


def predict_with_jax(matrices: Any, x: Any) -> Any:
    """Return the outputs of the tanh network whose `matrices` come from `unflatten_weights`."""
    import jax.numpy as jnp

    *hidden_matrices, output_matrix = matrices
    for matrix in hidden_matrices:
        x = jnp.tanh(x @ matrix[:-1] + matrix[-1])
    return x @ output_matrix[:-1] + output_matrix[-1]


def make_minibp_fit(problem: Problem, package: ModuleType = bp) -> FitFunction:
    """Use the Levenberg–Marquardt optimizer of `package`, which is a version of minibp."""
    nets_by_seed = {seed: package.mlp(*problem.sizes, seed=seed) for seed in range(SEED_COUNT + 1)}

    def fit(net: bp.Network, deadline: float) -> bool:
        package_net = nets_by_seed[net.seed]
        package_net.weights[:] = net.weights
        remaining_time = deadline - time.perf_counter()
        stop = package.LossBelow(problem.target_loss) | package.TimeLimit(remaining_time)
        trainer = package.Trainer(package.MSE(), package.LevenbergMarquardt(), stop)
        return trainer.fit(package_net, problem.x, problem.y).converged

    return fit


def make_scipy_fit(problem: Problem, **options: Any) -> FitFunction:
    """Use scipy's `least_squares`, with an analytic Jacobian that reuses the forward pass."""
    sample_count, output_count = problem.y.shape
    ones = np.ones(sample_count)
    cache: dict[str, Any] = {}

    def forward(w: bp.Array) -> list[bp.Array]:
        """Return the input of each layer, then the output, with one column per sample."""
        if cache.get("w") != w.tobytes():
            *hidden_matrices, output_matrix = unflatten_weights(w, problem.sizes)
            tape = [np.vstack([problem.x.T, ones])]
            for matrix in hidden_matrices:
                tape.append(np.vstack([np.tanh(matrix.T @ tape[-1]), ones]))
            tape.append(output_matrix.T @ tape[-1])
            cache.update(w=w.tobytes(), tape=tape)
        return cache["tape"]

    def compute_residuals(w: bp.Array, deadline: float) -> bp.Array:
        residuals = (forward(w)[-1] - problem.y.T).ravel()
        raise_if_finished(residuals @ residuals / residuals.size, problem, deadline)
        return residuals

    def compute_jacobian(w: bp.Array, deadline: float) -> bp.Array:
        tape = forward(w)
        matrices = unflatten_weights(w, problem.sizes)
        Jt = np.empty((w.size, output_count, sample_count))
        delta = np.eye(output_count)[:, :, None] * ones
        end = w.size
        for index in reversed(range(len(matrices))):
            matrix = matrices[index]
            layer_input = tape[index]
            block = Jt[end - matrix.size : end].reshape(*matrix.shape, output_count, sample_count)
            np.multiply(layer_input[:, None, None], delta, out=block)
            end -= matrix.size
            if index > 0:
                delta = np.tensordot(matrix[:-1], delta, 1) * (1 - layer_input[:-1, None] ** 2)
        return Jt.reshape(w.size, -1).T

    def fit(net: bp.Network, deadline: float) -> bool:
        limits = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": 10**8}
        scipy.optimize.least_squares(
            compute_residuals, net.weights, compute_jacobian, args=(deadline,), **limits, **options
        )
        return False

    return fit


def make_optimistix_fit(problem: Problem) -> FitFunction:
    """Use optimistix under jit, with one compiled call per step so that the loss can be checked."""
    import equinox as eqx
    import jax
    import jax.numpy as jnp
    import lineax as lx
    import optimistix as optx

    jax.config.update("jax_enable_x64", True)
    x, y = jnp.array(problem.x), jnp.array(problem.y)
    solver = optx.LevenbergMarquardt(rtol=0, atol=0, linear_solver=lx.Normal(lx.Cholesky()))

    def compute_residuals(w: Any, args: None) -> Any:
        return (predict_with_jax(unflatten_weights(w, problem.sizes), x) - y).ravel(), None

    template_w = jnp.array(bp.mlp(*problem.sizes, seed=0).weights)
    residual_struct = jax.ShapeDtypeStruct((y.size,), y.dtype)
    function = eqx.filter_closure_convert(compute_residuals, template_w, None)
    template_state = solver.init(function, template_w, None, {}, residual_struct, None, frozenset())
    _, static_state = eqx.partition(template_state, eqx.is_array)
    template_arrays, tree_structure = jax.tree.flatten(eqx.filter(template_state, eqx.is_array))

    @jax.jit
    def take_step(w: Any, state_arrays: Any) -> Any:
        state = eqx.combine(jax.tree.unflatten(tree_structure, state_arrays), static_state)
        w, state, _ = solver.step(function, w, None, {}, state, frozenset())
        state_arrays = jax.tree.leaves(eqx.filter(state, eqx.is_array))
        return w, state_arrays, jnp.mean(state.f_info.residual**2)

    # Compile before timing, both for the initial state and for a state that a step returns.
    next_w, next_arrays, _ = take_step(template_w, template_arrays)
    jax.block_until_ready(take_step(next_w, next_arrays))

    def is_template_w(array: Any) -> bool:
        return array.shape == template_w.shape and (array == template_w).all()

    def fit(net: bp.Network, deadline: float) -> bool:
        w = jnp.array(net.weights)
        state_arrays = [w if is_template_w(array) else array for array in template_arrays]
        while True:
            w, state_arrays, mse = take_step(w, state_arrays)
            raise_if_finished(float(mse), problem, deadline)

    return fit


def make_torch_fit(problem: Problem) -> FitFunction:
    """Use the torch-levenberg-marquardt package."""
    import torch
    import torch_levenberg_marquardt as tlm

    x, y = torch.tensor(problem.x), torch.tensor(problem.y)

    def fit(net: bp.Network, deadline: float) -> bool:
        strategy = tlm.damping.StandardDampingStrategy(min_value=1e-20)
        module = tlm.training.LevenbergMarquardtModule(
            to_torch(net), tlm.loss.MSELoss(), strategy, solve_method="solve"
        )
        while True:
            _, loss, should_stop, _ = module.training_step(x, y)
            raise_if_finished(float(loss), problem, deadline)
            if should_stop:
                return False

    return fit


def make_sklearn_fit(problem: Problem) -> FitFunction:
    """Use scikit-learn's L-BFGS, without the tolerance that would stop it above the target loss."""
    original_minimize = scipy.optimize.minimize

    def fit(net: bp.Network, deadline: float) -> bool:
        def minimize_to_target(objective: Any, w: bp.Array, options: Any, **kwargs: Any) -> Any:
            def evaluate_objective(*args: Any) -> Any:
                half_mse, gradient = objective(*args)
                raise_if_finished(2 * half_mse, problem, deadline)
                return half_mse, gradient

            original_minimize(evaluate_objective, w, options={**options, "ftol": 0}, **kwargs)
            raise StopFit(converged=False)

        model = to_sklearn(net, problem.x, problem.y, solver="lbfgs", max_iter=10**8, max_fun=10**8)
        with mock.patch("scipy.optimize.minimize", minimize_to_target):
            model.fit(problem.x, problem.y.squeeze())
        return False

    return fit


PEERS: dict[str, Callable[[Problem], FitFunction]] = {
    "scipy lm": partial(make_scipy_fit, method="lm", x_scale="jac"),
    "scipy trf": partial(make_scipy_fit, method="trf"),
    "optimistix": make_optimistix_fit,
    "torch-lm": make_torch_fit,
    "scikit-learn": make_sklearn_fit,
}
