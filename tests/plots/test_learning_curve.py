import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from tests.plots.helpers import MATHTEXT_NAME


def test_history_draws_log_axis_goal_and_escaped_names(data):
    trainer = bp.Trainer(bp.MSE(), bp.Adam(), bp.LossBelow(1e-5) | bp.MaxEpochs(4))
    result = trainer.fit(bp.mlp(2, 1, seed=0), *data, validation=data)
    figure, axes = plt.subplots()
    assert bp.plots.history({MATHTEXT_NAME: result}, ax=axes) is figure
    figure.canvas.draw()
    assert axes.get_yscale() == "log"
    assert_array_equal(axes.lines[0].get_ydata(), result.history["loss"])
    assert axes.lines[-1].get_ydata()[0] == 1e-5
    assert axes.get_legend().get_texts()[0].get_text().replace(r"\$", "$") == MATHTEXT_NAME


@pytest.mark.parametrize("against", ["epoch", "seconds"])
def test_history_of_comparison_shows_medians_and_bands(against, data):
    optimizers = {
        "LM": bp.LevenbergMarquardt(),
        "slow": bp.BatchGD(1e-3),
        "divergent $": bp.BatchGD(1e3),  # The $ must not be parsed as mathtext.
    }
    stop = bp.LossBelow(1e-3) | bp.MaxEpochs(40)
    comparison = bp.compare(
        optimizers, lambda seed: bp.mlp(2, 8, 1), bp.MSE(), *data, stop, seeds=3, validation=data
    )
    figure = bp.plots.history(comparison, against=against)
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    assert axes.get_xlabel() == against
    assert len(axes.collections) == 3
    median_loss = np.median([run.loss for run in comparison.results["slow"]])
    assert axes.lines[2].get_ydata()[-1] == median_loss


def get_circles(figure):
    lines = figure.axes[0].lines
    return [line.get_xydata().tolist() for line in lines if line.get_marker() == "o"]


@pytest.mark.parametrize("against", ["epoch", "seconds"])
def test_history_marks_best_validation_epoch(against):
    # The weight rises from 0 to 1, so it passes the validation optimum, 0.5, during the run.
    net = bp.Network(bp.Dense.from_weights([[0.0]]))
    trainer = bp.Trainer(bp.MSE(), bp.BatchGD(0.05), bp.MaxEpochs(20))
    result = trainer.fit(net, [-1, 1], [-1, 1], validation=([-1, 1], [-0.5, 0.5]))
    losses = result.history["validation_loss"]
    epoch = np.argmin(losses)
    assert 0 < epoch < 20
    expected_x = epoch if against == "epoch" else result.history["seconds"][epoch]

    for results in (result, {"run": result}):
        figure = bp.plots.history(results, against=against)
        assert get_circles(figure) == [[[expected_x, min(losses)]]]
        assert f"best epoch {epoch}" in figure.axes[0].get_legend().texts[1].get_text()


def test_history_marks_no_epoch_without_validation_data(data):
    result = bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(3)).fit(bp.mlp(2, 1, seed=0), *data)
    assert get_circles(bp.plots.history(result)) == []


def test_history_has_one_validation_legend_entry_for_several_runs(data):
    trainer = bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(3))
    results = {"no validation": trainer.fit(bp.mlp(2, 1, seed=0), *data)}
    for seed in range(13):
        results[f"seed {seed}"] = trainer.fit(bp.mlp(2, 1, seed=seed), *data, validation=data)
    figure = bp.plots.history(results, goal=0.01)
    figure.canvas.draw()
    (axes,) = figure.axes
    legend = axes.get_legend()
    labels = [text.get_text() for text in legend.texts]
    assert labels == [*results, "validation", "goal 0.01"]
    assert legend.get_window_extent().height < axes.get_window_extent().height
    assert len(get_circles(figure)) == 13


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (bp.Regressor(), r"a Result, a dict of Results or a Comparison; got Regressor\."),
        ({"run": [0.5]}, r"got list at results\['run'\]"),
    ],
)
def test_history_rejects_other_types(results, message):
    with pytest.raises(TypeError, match=message):
        bp.plots.history(results)
