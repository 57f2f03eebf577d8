"""The time of one momentum step, against scikit-learn, eager PyTorch and compiled JAX."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import minibp as bp
from tests.benchmarks.peers import predict_with_jax, to_sklearn, to_torch, unflatten_weights
from tests.benchmarks.report import print_header, print_row
from tests.benchmarks.timing import time_interleaved

type TrainingCall = Callable[[], object]

LEARNING_RATE = 1e-3
MOMENTUM = 0.9  # Also the default of minibp and of scikit-learn.


@dataclass(frozen=True)
class Workload:
    """The layer sizes of a tanh network, and how to train it."""

    sizes: tuple[int, ...]
    row_count: int
    batch_size: int
    dtype: type
    epoch_count: int

    @property
    def uses_minibatches(self) -> bool:
        return self.batch_size < self.row_count


WORKLOADS = [
    Workload((2, 9, 1), row_count=361, batch_size=361, dtype=np.float64, epoch_count=1000),
    Workload((2, 9, 1), row_count=361, batch_size=1, dtype=np.float64, epoch_count=5),
    Workload((8, 64, 64, 1), row_count=2048, batch_size=32, dtype=np.float32, epoch_count=20),
    Workload((784, 256, 10), row_count=4096, batch_size=128, dtype=np.float32, epoch_count=20),
]


def make_minibp_call(workload: Workload, net: bp.Network, x: bp.Array, y: bp.Array) -> TrainingCall:
    optimizer = bp.Momentum(LEARNING_RATE, batch_size=workload.batch_size)
    trainer = bp.Trainer(bp.MSE(), optimizer, bp.MaxEpochs(workload.epoch_count))
    return lambda: trainer.fit(net.copy(), x, y)


def make_sklearn_call(
    workload: Workload, net: bp.Network, x: bp.Array, y: bp.Array
) -> TrainingCall:
    model = to_sklearn(
        net,
        x,
        y,
        solver="sgd",
        learning_rate_init=LEARNING_RATE,
        nesterovs_momentum=False,
        batch_size=workload.batch_size,
        shuffle=workload.uses_minibatches,
        max_iter=workload.epoch_count,
        n_iter_no_change=10**9,
    )
    return lambda: model.fit(x, y.squeeze())


def make_torch_call(workload: Workload, net: bp.Network, x: bp.Array, y: bp.Array) -> TrainingCall:
    import torch

    model = to_torch(net)
    x_tensor, y_tensor = torch.tensor(x), torch.tensor(y)
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE, momentum=MOMENTUM)

    def train_network() -> None:
        for _ in range(workload.epoch_count):
            order = torch.randperm(workload.row_count) if workload.uses_minibatches else slice(None)
            x_batches = x_tensor[order].split(workload.batch_size)
            y_batches = y_tensor[order].split(workload.batch_size)
            for x_batch, y_batch in zip(x_batches, y_batches):
                optimizer.zero_grad()
                torch.nn.functional.mse_loss(model(x_batch), y_batch).backward()
                optimizer.step()

    return train_network


def make_jax_call(
    workload: Workload, net: bp.Network, x: bp.Array, y: bp.Array, rng: np.random.Generator
) -> TrainingCall:
    import jax

    jax.config.update("jax_enable_x64", True)

    def compute_mse(w: list, x_batch: jax.Array, y_batch: jax.Array) -> jax.Array:
        return ((predict_with_jax(w, x_batch) - y_batch) ** 2).mean()

    @jax.jit
    def run_steps(w: list, x: jax.Array, y: jax.Array, batch_indices: jax.Array) -> tuple:
        def take_step(state: tuple, rows: jax.Array) -> tuple:
            w, velocity = state
            loss, gradient = jax.value_and_grad(compute_mse)(w, x[rows], y[rows])
            velocity = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocity, gradient)
            w = jax.tree.map(lambda w, v: w - LEARNING_RATE * v, w, velocity)
            return (w, velocity), loss

        initial_state = w, jax.tree.map(jax.numpy.zeros_like, w)
        return jax.lax.scan(take_step, initial_state, batch_indices)

    def train_network() -> None:
        permutation_count = workload.epoch_count if workload.uses_minibatches else 1
        orders = np.array([rng.permutation(workload.row_count) for _ in range(permutation_count)])
        orders = np.broadcast_to(orders, (workload.epoch_count, workload.row_count))
        batch_indices = orders.reshape(-1, workload.batch_size)
        w = unflatten_weights(net.weights, workload.sizes)
        jax.block_until_ready(run_steps(w, x, y, batch_indices))

    return train_network


def make_training_calls(workload: Workload) -> dict[str, TrainingCall]:
    """Return a call per library, all with the same data and initial weights."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (workload.row_count, workload.sizes[0])).astype(workload.dtype)
    y = rng.uniform(-1, 1, (workload.row_count, workload.sizes[-1])).astype(workload.dtype)
    net = bp.mlp(*workload.sizes, seed=0, dtype=workload.dtype)
    return {
        "minibp": make_minibp_call(workload, net, x, y),
        "scikit-learn": make_sklearn_call(workload, net, x, y),
        "PyTorch": make_torch_call(workload, net, x, y),
        "JAX": make_jax_call(workload, net, x, y, rng),
    }


def main() -> None:
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    print_header(
        "One step, and each peer's time relative to minibp",
        "network, batch size, dtype",
        "minibp, µs",
        "scikit-learn",
        "eager PyTorch",
        "compiled JAX",
    )
    for workload in WORKLOADS:
        times = time_interleaved(make_training_calls(workload), repeat_count=7)
        minibp_time = times.pop("minibp")
        step_count = workload.epoch_count * workload.row_count / workload.batch_size
        architecture = "-".join(map(str, workload.sizes))
        print_row(
            f"{architecture}, {workload.batch_size}, {workload.dtype.__name__}",
            1e6 * minibp_time / step_count,
            *(peer_time / minibp_time for peer_time in times.values()),
        )
