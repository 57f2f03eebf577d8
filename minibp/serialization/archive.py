"""The container format: an .npz archive of arrays and one JSON description."""

import errno
import io
import json
import math
import os
import shutil
import stat
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 3
# The maximum uncompressed size of a file: about 130 million float64 weights.
_MAX_UNCOMPRESSED_BYTES = 2**30
_NPY_HEADER_BYTES = 256  # An allowance for the header of each .npy member.


def write_archive(
    path: str | os.PathLike[str], description: object, arrays: Sequence[NDArray[Any]]
) -> None:
    """Write the archive atomically: to a temporary file, which is then renamed to `path`."""
    json_text = json.dumps({"format": "minibp", "version": FORMAT_VERSION, "model": description})
    members: dict[str, Any] = {f"array_{index}": array for index, array in enumerate(arrays)}
    members["description"] = np.frombuffer(json_text.encode(), np.uint8)
    _check_size(sum(array.nbytes + _NPY_HEADER_BYTES for array in members.values()))

    target_path = os.path.realpath(path)
    temporary_name = f".minibp-{os.urandom(8).hex()}.tmp"
    temporary_path = os.path.join(os.path.dirname(target_path), temporary_name)
    try:
        _check_replaceable(path)  # realpath cannot resolve a link to an anonymous pipe.
        _check_replaceable(target_path)
        with open(temporary_path, "xb") as file:
            if os.path.exists(target_path):
                shutil.copymode(target_path, temporary_path)
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary_path, target_path)
    except OSError as error:
        # Report the caller's path instead of the temporary one.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if os.path.exists(temporary_path):
            os.remove(temporary_path)


def _check_replaceable(path: str | os.PathLike[str]) -> None:
    """Raise OSError unless `path` is absent or a writable regular file. A rename checks neither."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        error_code = errno.EISDIR if stat.S_ISDIR(mode) else errno.EEXIST
        raise OSError(error_code, "path is not a regular file, so it cannot be replaced")
    has_write_bit = mode & 0o222  # os.access ignores the permission bits for root.
    if not (has_write_bit and os.access(path, os.W_OK)):
        raise OSError(errno.EACCES, "path is a read-only file, so it cannot be replaced")


def read_archive(path: str | os.PathLike[str]) -> tuple[object, int, list[NDArray[Any]]]:
    """Return the model description, the format version and the arrays, verifying all checksums."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                entries = archive.infolist()
                _check_size(sum(entry.file_size for entry in entries))
                header = _read_header(archive)
                array_count = len(entries) - 1
                arrays = [_read_array(archive, f"array_{index}") for index in range(array_count)]
                return header["model"], header["version"], arrays
        except Exception as error:  # zipfile and numpy raise many exception types on corrupt data.
            if type(error) is ValueError:
                raise
            raise ValueError(f"the file is corrupt, or not a minibp model ({error}).") from error


def _read_header(archive: zipfile.ZipFile) -> Any:
    """Parse the JSON member, and check its format name and version."""
    if "description.npy" not in archive.namelist():
        raise ValueError("the file is not a minibp model: it has no member 'description'.")
    header = json.loads(_read_array(archive, "description").tobytes())
    if header["format"] != "minibp":
        raise ValueError(f"the file is not a minibp model: its format is {header['format']!r}.")
    if header["version"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"the file has format version {header['version']}, but this minibp reads only "
            f"versions 1 to {FORMAT_VERSION}. For a newer file, upgrade minibp."
        )
    return header


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Read one .npy member, rejecting pickles and headers that do not match the data size."""
    entry = archive.getinfo(f"{name}.npy")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(
            f"the file is corrupt: member {name!r} has the unsupported compression method "
            f"{entry.compress_type}."
        )
    # zipfile verifies the checksum only at the end of a member, which np.load may not reach.
    with archive.open(entry) as member:
        content = member.read(entry.file_size + 1)

    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    declared_bytes = max(dtype.itemsize, 1) * math.prod(shape)
    stored_bytes = len(content) - stream.tell()
    if dtype.hasobject or declared_bytes != stored_bytes:
        raise ValueError(
            f"the file is corrupt: member {name!r} is pickled or does not match its header "
            f"(shape {shape}, dtype {dtype})."
        )
    array: NDArray[Any] = np.load(io.BytesIO(content), allow_pickle=False)
    return array


def _check_size(byte_count: int) -> None:
    if byte_count > _MAX_UNCOMPRESSED_BYTES:
        raise ValueError(
            f"the model's size, {byte_count:,} bytes, exceeds the limit of "
            f"{_MAX_UNCOMPRESSED_BYTES:,} bytes."
        )
