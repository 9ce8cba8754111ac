"""Run tests/qt6 with PyPI's PyQt6, since conda-forge has no QGIS on Qt 6.

The first argument is the cache folder, and the rest go to pytest.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from .wheels import built_once, pip

WHEELS = ["PyQt6>=6.8,<7"]


def install(folder: Path) -> None:
    """Unpack PyQt6 into a folder of its own, as QGIS 3 must not find it."""
    pip("install", "--only-binary=:all:", "--target", folder, *WHEELS)


def main(cache: str, *arguments: str) -> int:
    """Return pytest's exit status."""
    folder = built_once(Path(cache, "qt6"), WHEELS, install)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("QT_")}
    variables["QT_QPA_PLATFORM"] = "offscreen"
    variables["PYTHONPATH"] = os.pathsep.join([str(folder), variables["PYTHONPATH"]])
    variables["LITHOCLUSTER_QT6"] = "1"
    # The wheel expects the system to have libraries such as EGL, which came with QGIS.
    variables["LD_LIBRARY_PATH"] = str(Path(sys.prefix, "lib"))
    return subprocess.call([sys.executable, "-m", "pytest", "tests/qt6", *arguments], env=variables)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
