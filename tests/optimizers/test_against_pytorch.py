"""Optimizer steps and derivatives, compared with PyTorch on an identical network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minibp as bp

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
F = torch.nn.functional
X = np.random.default_rng(0).normal(size=(40, 3))
ONE_HOT_TARGETS = np.eye(2)[(X[:, 0] > X[:, 1]).astype(int)]


@pytest.fixture
def net():
    return bp.Network(
        bp.Dense(3, 4), bp.Tanh(), bp.Sigmoid(), bp.Dense(4, 4), bp.ReLU(), bp.Dense(4, 2), seed=0
    )


@pytest.fixture
def torch_weights(net):
    return torch.tensor(net.weights.copy(), requires_grad=True)


def compute_torch_outputs(w, x):
    """Evaluate the `net` fixture's architecture in PyTorch, at the flat weights `w`."""
    first_hidden = torch.sigmoid(torch.tanh(x @ w[:12].reshape(3, 4) + w[12:16]))
    second_hidden = torch.relu(first_hidden @ w[16:32].reshape(4, 4) + w[32:36])
    return second_hidden @ w[36:44].reshape(4, 2) + w[44:]


class AdamW(bp.Adam):
    def direction(self, grad):
        return super().direction(grad) - 0.05 * self.weights


def test_three_line_adamw_matches_pytorch(net, torch_weights):
    torch_optimizer = torch.optim.AdamW([torch_weights], lr=0.1, weight_decay=0.05)
    x, y = torch.tensor(X), torch.tensor(ONE_HOT_TARGETS)
    for _ in range(20):
        torch_optimizer.zero_grad()
        F.mse_loss(compute_torch_outputs(torch_weights, x), y).backward()
        torch_optimizer.step()

    bp.Trainer(bp.MSE(), AdamW(0.1), bp.MaxEpochs(20)).fit(net, X, ONE_HOT_TARGETS)
    assert_allclose(net.weights, torch_weights.detach().numpy(), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("optimizer", "torch_class_name", "torch_options"),
    [
        (bp.SGD(0.1, 8), "SGD", {}),
        (bp.Momentum(0.1, 0.9, 8), "SGD", {"momentum": 0.9}),
        (bp.Momentum(0.1, 0.9, 8, nesterov=True), "SGD", {"momentum": 0.9, "nesterov": True}),
        (bp.Adam(0.1, 8), "Adam", {}),
    ],
)
def test_optimizer_matches_pytorch_after_fifty_steps(
    optimizer, torch_class_name, torch_options, net, torch_weights
):
    torch_class = getattr(torch.optim, torch_class_name)
    torch_optimizer = torch_class([torch_weights], lr=0.1, weight_decay=0.01, **torch_options)
    for _ in range(10):
        for x, y in zip(torch.tensor(X).split(8), torch.tensor(ONE_HOT_TARGETS).split(8)):
            torch_optimizer.zero_grad()
            F.mse_loss(compute_torch_outputs(torch_weights, x), y).backward()
            torch_optimizer.step()

    trainer = bp.Trainer(bp.MSE(), optimizer, bp.MaxEpochs(10), weight_decay=0.01, shuffle=False)
    trainer.fit(net, X, ONE_HOT_TARGETS)
    assert_allclose(net.weights, torch_weights.detach().numpy(), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("loss", "torch_loss"),
    [(bp.MSE(), F.mse_loss), (bp.Huber(), F.huber_loss), (bp.CrossEntropy(), F.cross_entropy)],
)
def test_gradient_matches_autograd(loss, torch_loss, net, torch_weights):
    outputs = compute_torch_outputs(torch_weights, torch.tensor(X))
    torch_loss(outputs, torch.tensor(ONE_HOT_TARGETS)).backward()
    gradient = bp.Objective(net, loss, X, ONE_HOT_TARGETS).gradient(net.weights)
    assert_allclose(gradient, torch_weights.grad.numpy(), atol=1e-14)


def test_input_jacobian_matches_autograd(net, torch_weights):
    def sum_outputs_over_samples(x):
        return compute_torch_outputs(torch_weights, x).sum(0)

    expected = torch.autograd.functional.jacobian(sum_outputs_over_samples, torch.tensor(X))
    assert_allclose(net.input_jacobian(X), expected.numpy().swapaxes(0, 1), atol=1e-14)
