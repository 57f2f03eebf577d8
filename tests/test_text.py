import io
import itertools
from contextlib import redirect_stderr

import pytest

import minibp as bp
from minibp.text import ProgressLine


def make_closed_stream():
    stream = io.StringIO()
    stream.close()
    return stream


class WriteOnlyStream:
    def write(self, text):
        raise AssertionError(f"{text!r} was written to a stream that is not a terminal.")


parametrize_streams = pytest.mark.parametrize(
    "stream", [None, make_closed_stream(), WriteOnlyStream()], ids=["none", "closed", "write-only"]
)


@pytest.fixture(autouse=True)
def advance_clock(monkeypatch):
    monkeypatch.setattr("minibp.text.perf_counter", itertools.count(0, 5).__next__)


@parametrize_streams
def test_fit_accepts_stderr_that_is_not_a_file(stream, data):
    with redirect_stderr(stream):
        assert not ProgressLine.is_interactive()
        bp.Trainer(bp.MSE(), bp.Rprop(), bp.MaxEpochs(3)).fit(bp.mlp(2, 1), *data)
        bp.Regressor(2, 1).fit(*data)


@parametrize_streams
def test_clear_writes_nothing_if_stderr_is_no_longer_a_terminal(stream, capsys):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    progress_line = ProgressLine()
    with redirect_stderr(terminal):
        progress_line.show("epoch 1")
    with redirect_stderr(stream):
        progress_line.clear()
    assert terminal.getvalue() == "\repoch 1\r"
    assert capsys.readouterr().out == ""
