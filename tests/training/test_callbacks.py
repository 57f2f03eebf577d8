import pytest

import minibp as bp


def test_progress_prints_first_last_and_every_nth_epoch(capsys):
    stop = bp.LossBelow(1e-5) | bp.MaxEpochs(3) | bp.GradientBelow(1e-10)
    trainer = bp.Trainer(bp.MSE(), bp.BatchGD(0.25), stop, [bp.Progress(every=2)])
    trainer.fit(bp.Network(bp.Dense.from_weights([[1.0]])), [1], [0])
    assert capsys.readouterr().out.splitlines() == [
        "BatchGD, Epoch 0/3, MSE 1/1e-05, Gradient 2/1e-10",
        "BatchGD, Epoch 2/3, MSE 0.0625/1e-05, Gradient 0.5/1e-10",
        "BatchGD, Epoch 3/3, MSE 0.015625/1e-05, Gradient 0.25/1e-10",
    ]


@pytest.mark.parametrize(
    ("is_terminal", "progress", "epochs", "is_shown"),
    [
        (True, True, 9, True),
        (True, True, 2, False),
        (False, True, 9, False),
        (True, False, 9, False),
    ],
)
def test_progress_line_requires_terminal_and_two_seconds(
    is_terminal, progress, epochs, is_shown, net, data, capture_progress_line
):
    stream = capture_progress_line(is_terminal)
    bp.Trainer(bp.MSE(), bp.Adam(), bp.MaxEpochs(epochs), progress=progress).fit(net, *data)
    if is_shown:
        assert "epoch 9  loss" in stream.getvalue()
    else:
        assert stream.getvalue() == ""
