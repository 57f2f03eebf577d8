import io
import itertools

import pytest

import minibp as bp


@pytest.fixture
def net():
    return bp.mlp(2, 5, 1, seed=0)


@pytest.fixture
def capture_progress_line(monkeypatch):
    """Return a function that redirects stderr, and advances the clock by 0.5 s per reading."""

    def redirect_stderr(is_terminal):
        stream = io.StringIO()
        stream.isatty = lambda: is_terminal
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setattr("minibp.text.perf_counter", itertools.count(0, 0.5).__next__)
        return stream

    return redirect_stderr
