import pytest

import minibp as bp

OPTIMIZERS = {
    "LM": bp.LevenbergMarquardt(),
    "slow": bp.BatchGD(1e-3),
    "divergent $": bp.BatchGD(1e3),
}


@pytest.fixture
def comparison(data):
    def make_unseeded_network(seed):
        return bp.mlp(2, 8, 1)

    stop = bp.LossBelow(1e-3) | bp.MaxEpochs(40)
    return bp.compare(
        OPTIMIZERS, make_unseeded_network, bp.MSE(), *data, stop, seeds=3, validation=data
    )


def test_compare_gives_every_optimizer_the_same_initial_weights(comparison):
    lm_losses, slow_losses, divergent_losses = (
        [run.history["loss"][0] for run in runs] for runs in comparison.results.values()
    )
    assert lm_losses == slow_losses == divergent_losses
    assert len(set(lm_losses)) == 3


def test_comparison_table_counts_diverged_runs(comparison):
    header, _, slow_row, divergent_row = (line.split() for line in str(comparison).splitlines())
    assert header == ["optimizer", "converged", "epochs", "seconds", "loss", "diverged"]
    assert slow_row[:5] == ["slow", "0", "of", "3", "40"]
    assert slow_row[-1] == "0"
    assert divergent_row == ["divergent", "$", "0", "of", "3", "-", "-", "inf", "3"]


def test_compare_shows_progress_in_terminal(data, capture_progress_line):
    stream = capture_progress_line(is_terminal=True)
    bp.compare(OPTIMIZERS, lambda seed: bp.mlp(2, 1), bp.MSE(), *data, bp.MaxEpochs(1), [4, 9])
    assert "run 2 of 2  slow" in stream.getvalue()
