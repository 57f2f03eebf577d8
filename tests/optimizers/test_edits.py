import numpy as np
import pytest
import scipy.optimize

import minibp as bp

second_order_optimizers = pytest.mark.parametrize(
    "optimizer", [bp.LevenbergMarquardt(), bp.LevenbergMarquardt.classic(), bp.LBFGS()], ids=repr
)


def clip_weights(w):
    return w.clip(-0.7, 0.7)


def prune_weights(w):
    return w * (np.arange(w.size) % 3 > 0)


def limit_norm(w):
    return w * min(1, 3 / np.linalg.norm(w))


def fit_with_edit(optimizer, net, x, y, edit, epochs=400):
    def apply_edit(state):
        net.weights = edit(net.weights)

    return bp.Trainer(bp.MSE(), optimizer, bp.MaxEpochs(epochs), [apply_edit]).fit(net, x, y)


@second_order_optimizers
def test_clipped_linear_model_reaches_non_negative_least_squares(optimizer, rng):
    x = rng.normal(size=(60, 5)) + rng.normal(size=(60, 1)) * 2  # Correlated columns.
    y = x @ [2, -1, 1, -2, 0.5] + rng.normal(0, 0.1, 60)
    net = bp.Network(bp.Dense(5, 1, bias=False), seed=0)
    result = fit_with_edit(optimizer, net, x, y, lambda w: np.maximum(w, 0))
    _, residual_norm = scipy.optimize.nnls(x, y)
    assert result.loss == pytest.approx(residual_norm**2 / 60, rel=0.01)


@second_order_optimizers
@pytest.mark.parametrize("edit", [clip_weights, prune_weights, limit_norm])
def test_constrained_network_fits_about_as_well_as_with_adam(optimizer, edit, rng):
    x = rng.uniform(-1, 1, (100, 2))
    y = np.tanh(2 * x[:, 0]) + x[:, 1] ** 2 + rng.normal(0, 0.1, 100)
    adam_loss = fit_with_edit(bp.Adam(0.01), bp.mlp(2, 8, 1, seed=0), x, y, edit, 1500).loss
    assert fit_with_edit(optimizer, bp.mlp(2, 8, 1, seed=0), x, y, edit).loss < 1.2 * adam_loss


def test_weight_shrinkage_is_not_treated_as_a_constraint(data):
    net = bp.mlp(2, 8, 1, seed=0)
    result = fit_with_edit(bp.LevenbergMarquardt(), net, *data, lambda w: 0.995 * w, 100)
    assert result.loss < 0.01 * np.var(data[1])


def test_run_with_edits_resumes_exactly(data):
    uninterrupted, resumed = bp.mlp(2, 8, 1, seed=0), bp.mlp(2, 8, 1, seed=0)
    fit_with_edit(bp.LevenbergMarquardt(), uninterrupted, *data, clip_weights, 20)
    first_result = fit_with_edit(bp.LevenbergMarquardt(), resumed, *data, clip_weights, 9)

    def clip_resumed(state):
        resumed.weights = clip_weights(resumed.weights)

    trainer = bp.Trainer(bp.MSE(), bp.LevenbergMarquardt(), bp.MaxEpochs(20), [clip_resumed])
    trainer.fit(resumed, *data, resume=first_result)
    assert (resumed.weights == uninterrupted.weights).all()
