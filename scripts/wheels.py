"""Packages from PyPI in folders of their own, outside the environment that QGIS runs in."""

from __future__ import annotations

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


def pip(*arguments: object) -> None:
    """Run pip quietly, and raise if it fails."""
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def built_once(stem: Path, recipe: object, build: Callable[[Path], None]) -> Path:
    """Return a folder that `build` has filled. A changed `recipe` gives a new one."""
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]
    folder = stem.with_name(f"{stem.name}-{digest}")
    if not (folder / ".ready").exists():
        print(f"Installing into {folder}.", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        (folder / ".ready").touch()
    return folder
