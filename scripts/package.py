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
    "estimators/*.py",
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
    "docs/index.md",
    "docs/guide/*.md",
    "docs/reference/*.md",
    "docs/images/*.png",
    "examples/*.model3",
)
# There may be none.
TRANSLATIONS = "i18n/*.qm"
WHEEL = (*SHARED, "cli/*.py", "pyproject.toml", "__init__.pyi", "py.typed")


def select(patterns: Sequence[str]) -> list[Path]:
    """Return the files that match, relative to the root. Every pattern must match something."""
    files = []
    for pattern in patterns:
        matches = [path.relative_to(ROOT) for path in ROOT.glob(pattern)]
        if not matches:
            raise FileNotFoundError(f'"{pattern}" belongs in the package, but is not in {ROOT}.')
        files += [path for path in matches if not any(part[0] == "." for part in path.parts)]
    return sorted(files)


def build_zip(folder: Path) -> Path:
    """Build the file for Install from ZIP. The same sources give the same bytes."""
    files = select([*PLUGIN, TRANSLATIONS] if any(ROOT.glob(TRANSLATIONS)) else PLUGIN)
    target = folder / f"lithocluster-{__version__}.zip"
    with zipfile.ZipFile(target, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo(f"lithocluster/{file.as_posix()}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, (ROOT / file).read_bytes(), zipfile.ZIP_DEFLATED)
    return target


def build_wheel(folder: Path) -> Path:
    """Build the wheel of the command and the API, from a copy since setuptools leaves litter."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in select(WHEEL):
            Path(scratch, file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / file, Path(scratch, file))
        command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
        subprocess.run([*command, "--wheel-dir", folder, scratch], check=True)
    return folder / f"lithocluster-{__version__}-py3-none-any.whl"


def main() -> None:
    """Build both, and print their paths."""
    folder = ROOT / "dist"
    folder.mkdir(exist_ok=True)
    for build in (build_zip, build_wheel):
        print(build(folder))


if __name__ == "__main__":
    main()
