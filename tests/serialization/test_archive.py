import io
import os
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minibp as bp
from minibp.serialization import archive
from tests.serialization.helpers import SAVED_DIRECTORY, collect_predictions

SAVE_LOOP_SCRIPT = """
import sys, minibp as bp
net = bp.mlp(300, 300, 1, seed=0)
while True:
    bp.save(net, sys.argv[1])
    print(flush=True)
"""


def test_failed_save_keeps_existing_file_and_removes_temporary_file(path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        bp.save(bp.mlp(2, 1), path)
    assert path.read_text() == "old"
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.slow
def test_killed_save_leaves_loadable_file(path, rng):
    command = [sys.executable, "-c", SAVE_LOOP_SCRIPT, path]
    for delay in rng.uniform(0, 0.03, 20):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()  # Wait until the first save has finished.
            time.sleep(delay)
            process.kill()
        assert_array_equal(bp.load(path).weights, bp.mlp(300, 300, 1, seed=0).weights)


@pytest.mark.parametrize("model_type", ["network", "regressor"])
def test_load_of_corrupt_file_raises_or_returns_original_model(model_type, path, rng):
    original_path = SAVED_DIRECTORY / f"{model_type}-1.npz"
    content = original_path.read_bytes()
    expected = collect_predictions(bp.load(original_path))
    rejected_count = 0
    for trial, offset in enumerate(rng.integers(len(content), size=600)):
        if trial % 5 == 0:
            corrupt_content = content[:offset]
        else:
            corrupt_content = bytearray(content)
            corrupt_content[offset] ^= 1 << (trial % 8)
        path.write_bytes(corrupt_content)
        try:
            assert_array_equal(collect_predictions(bp.load(path)), expected)
        except ValueError as error:
            assert str(error).startswith("Cannot load")
            rejected_count += 1
    assert rejected_count > 400


def test_load_rejects_pickled_and_oversized_members_before_loading_them(path, monkeypatch):
    oversized = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(oversized, header)
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]))
    for member in (oversized, pickled):
        with zipfile.ZipFile(path, "w") as file:
            file.writestr("description.npy", member.getvalue())
        with pytest.raises(ValueError, match="is pickled or does not match its header"):
            bp.load(path)

    monkeypatch.setattr(archive, "_MAX_UNCOMPRESSED_BYTES", 100)
    monkeypatch.setattr(zipfile.ZipFile, "open", None)  # Opening any member would fail.
    with pytest.raises(ValueError, match="exceeds the limit"):
        bp.load(path)


@pytest.mark.parametrize("is_link", [False, True])
def test_save_rejects_read_only_file(is_link, path):
    path.write_text("old")
    path.chmod(0o400)
    link = path.with_name("link")
    link.symlink_to(path)
    with pytest.raises(PermissionError, match="read-only"):
        bp.save(bp.mlp(2, 1), link if is_link else path)
    assert path.read_text() == "old"
    assert sorted(os.listdir(path.parent)) == ["link", path.name]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires named pipes")
@pytest.mark.parametrize("name", ["pipe", "link", "absent/../pipe", "directory"])
def test_save_rejects_non_regular_file(name, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    (tmp_path / "directory").mkdir()
    with pytest.raises(OSError, match="not a regular file"):
        bp.save(bp.mlp(2, 1), tmp_path / name)
    assert (tmp_path / "link").is_fifo()
    assert sorted(os.listdir(tmp_path)) == ["directory", "link", "pipe"]
