"""Import release 0.1.0 from the git history, to benchmark it beside the current code."""

import importlib
import io
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path
from types import ModuleType

REPOSITORY_ROOT = Path(__file__).parents[2]
CACHE_DIRECTORY = REPOSITORY_ROOT / ".benchmark-cache"
FIRST_RELEASE_COMMIT = "4235c03"


@cache
def import_first_release() -> ModuleType:
    """Import release 0.1.0 under the name `released`, so that it can coexist with `minibp`."""
    tree = f"{FIRST_RELEASE_COMMIT}:minibp"
    archive = subprocess.check_output(["git", "archive", "--format=zip", tree], cwd=REPOSITORY_ROOT)
    package_directory = CACHE_DIRECTORY / "released"
    zipfile.ZipFile(io.BytesIO(archive)).extractall(package_directory)
    for path in package_directory.rglob("*.py"):
        path.write_text(path.read_text().replace("minibp", "released"))
    sys.path.append(str(CACHE_DIRECTORY))
    return importlib.import_module("released")
