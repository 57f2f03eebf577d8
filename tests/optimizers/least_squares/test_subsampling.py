import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minibp as bp
from minibp.optimizers.least_squares.subsampling import compute_gradient_norms, draw_subsample
from tests.helpers import fit_network


@pytest.fixture
def large_data(rng):
    x = rng.uniform(-1, 1, (12_000, 2))
    return x, np.sin(3 * x[:, 0]) * x[:, 1] + rng.normal(0, 0.05, len(x))


@pytest.mark.parametrize("loss", [bp.MSE(), bp.SSE(), bp.Huber(0.1)], ids=repr)
def test_subsample_loss_estimates_weighted_full_loss(loss, large_data, rng):
    net = bp.mlp(2, 5, 1, seed=0)
    objective = bp.Objective(net, loss, *large_data, sample_weight=np.exp(2 * large_data[0][:, 0]))
    point = objective.at(net.weights)
    subsample = draw_subsample(point.batch, 4000, compute_gradient_norms(point), rng)
    assert len(subsample.target) == 4000
    w = net.weights / 2
    assert_allclose(bp.Point(net, subsample, 0.0, w).loss, objective.loss(w), rtol=0.05)


def test_subsampled_run_reports_full_loss_and_reaches_its_minimum(large_data):
    net, full_losses = bp.mlp(2, 6, 1, seed=0), []

    def record_loss(state):
        full_losses.append(np.mean((net.predict(large_data[0])[:, 0] - large_data[1]) ** 2))

    result = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), callbacks=[record_loss]).fit(
        net, *large_data
    )
    assert_allclose(result.history["loss"], full_losses, rtol=1e-12)
    assert result.converged
    assert (
        fit_network(bp.LevenbergMarquardt.classic(), net, *large_data, 10).loss
        > 0.999 * result.loss
    )


def test_subsampled_epochs_never_raise_full_loss(large_data):
    # Any weight decay disables the prior, which may trade loss for smaller weights.
    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), weight_decay=1e-300)
    result = trainer.fit(bp.mlp(2, 6, 1, seed=0), *large_data)
    assert (np.diff(result.history["loss"]) < 0).all()


def test_subsampled_run_resumes_exactly(large_data):
    uninterrupted, resumed = bp.mlp(2, 6, 1, seed=0), bp.mlp(2, 6, 1, seed=0)
    fit_network(bp.LevenbergMarquardt(), uninterrupted, *large_data, 5)
    first_result = fit_network(bp.LevenbergMarquardt(), resumed, *large_data, 2)
    bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), bp.MaxEpochs(5)).fit(
        resumed, *large_data, resume=first_result
    )
    assert_array_equal(resumed.weights, uninterrupted.weights)


def test_rare_region_is_fitted(rng):
    x = np.append(rng.uniform(-1, 0.5, 50_000), np.linspace(0.9, 1, 5))
    y, net = np.sin(2 * x) - 2 * (x > 0.7), bp.mlp(1, 6, 1, seed=0)
    assert (
        bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), bp.LossBelow(1e-7)).fit(net, x, y).converged
    )
    assert_allclose(net.predict(x[-5:])[:, 0], y[-5:], atol=0.05)
