"""Build the plugin ZIP and the wheel in dist/, each from a list of what belongs in it."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

from .. import __version__

ROOT = Path(__file__).resolve().parents[1]
SHARED = (
    "__init__.py",
    "api/*.py",
    "README.md",
    "LICENSE",
    "core/**/*.py",
    "core/report/templates/*",
)
PLUGIN = (
    *SHARED,
    "plugin.py",
    "metadata.txt",
    "CHANGELOG.md",
    "resources.qrc",
    "algorithms/**/*.py",
    "ui/**/*.py",
    "ui/icons/*.svg",
    "docs/*.md",
    "docs/**/*.png",
    "examples/*.model3",
)
# There may be none.
TRANSLATIONS = "i18n/*.qm"
WHEEL = (*SHARED, "cli/*.py", "pyproject.toml")


def select(patterns: Sequence[str]) -> list[Path]:
    """The files that match, relative to the root. Every pattern must match something."""
    files = []
    for pattern in patterns:
        found = [path.relative_to(ROOT) for path in ROOT.glob(pattern)]
        if not found:
            raise FileNotFoundError(f'"{pattern}" belongs in the package, but is not in {ROOT}.')
        files += [path for path in found if not any(part[0] == "." for part in path.parts)]
    return sorted(files)


def build_zip(folder: Path) -> Path:
    """The file for Install from ZIP. The same sources give the same bytes."""
    files = select([*PLUGIN, TRANSLATIONS] if any(ROOT.glob(TRANSLATIONS)) else PLUGIN)
    target = folder / f"lithocluster-{__version__}.zip"
    with zipfile.ZipFile(target, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo(f"lithocluster/{file.as_posix()}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, (ROOT / file).read_bytes(), zipfile.ZIP_DEFLATED)
    return target


def build_wheel(folder: Path) -> Path:
    """The command and the API. Built from a copy, since setuptools litters where it works."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in select(WHEEL):
            Path(scratch, file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / file, Path(scratch, file))
        command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
        subprocess.run([*command, "--wheel-dir", folder, scratch], check=True)
    return folder / f"lithocluster-{__version__}-py3-none-any.whl"


def main() -> None:
    folder = ROOT / "dist"
    folder.mkdir(exist_ok=True)
    for build in (build_zip, build_wheel):
        print(build(folder))


if __name__ == "__main__":
    main()
