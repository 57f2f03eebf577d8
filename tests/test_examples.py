import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import minibp as bp

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"


@pytest.fixture
def import_example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES_DIRECTORY)
    return importlib.import_module


@pytest.mark.slow
@pytest.mark.parametrize("file_name", sorted(path.name for path in EXAMPLES_DIRECTORY.glob("*.py")))
def test_example_runs_standalone(file_name, tmp_path):
    script = (EXAMPLES_DIRECTORY / file_name).copy_into(tmp_path)
    process = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    assert "Warning" not in process.stderr, process.stderr
    assert process.stdout
    expects_figure = "savefig" in script.read_text("utf-8")
    assert any(tmp_path.rglob("*.png")) == expects_figure


@pytest.mark.parametrize("seed_count", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_sincos_improved_method_is_within_five_percent(seed_count, import_example):
    sincos = import_example("sincos")
    assert (len(sincos.x_train), len(sincos.x_test)) == (361, 7920)
    for seed in range(seed_count):
        net, _ = sincos.train_improved(seed)
        _, max_relative_error = sincos.compute_max_errors(net, sincos.x_test)
        assert max_relative_error < 0.05


@pytest.mark.slow
def test_spirals_are_separated_for_nine_of_ten_seeds(import_example):
    spirals = import_example("spirals")
    assert len(spirals.x) == 194
    accuracies = []
    for seed in range(10):
        net, _ = spirals.train_network(seed)
        accuracies.append(bp.evaluate(net, spirals.x, spirals.y).accuracy)
    assert accuracies.count(1) >= 9
