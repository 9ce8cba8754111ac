"""Paths that work on every system, whatever their length and their letters."""

from __future__ import annotations

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

# On Windows, unless an administrator has lifted the limit
LONGEST_PATH = 259
_UNLIMITED = "\\\\?\\"
_UNLIMITED_SHARE = "\\\\?\\UNC\\"


def unlimited(path: Path) -> Path:
    """Return the spelling of a path for which Windows has no limit of 260 characters."""
    if sys.platform != "win32":
        return path
    name = os.path.abspath(limited(path))  # noqa: PTH100 # resolving would change a mapped drive
    return Path(_UNLIMITED_SHARE + name[2:] if name.startswith("\\\\") else _UNLIMITED + name)


def limited(path: Path) -> Path:
    """Return the usual spelling of a path from `unlimited`."""
    name = str(path)
    if name.startswith(_UNLIMITED_SHARE):
        return Path("\\\\" + name.removeprefix(_UNLIMITED_SHARE))
    return Path(name.removeprefix(_UNLIMITED))


def new_folder(parent: Path, prefix: str) -> Path:
    """Make a folder with a new name, for files that will be moved out of it.

    On Windows they would keep the permissions of a `tempfile` folder, which admit only its owner.
    """
    while True:
        folder = parent / f"{prefix}{secrets.token_hex(4)}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder


def remove_folder(folder: Path) -> None:
    """Remove as much of a folder as can be, with the read-only files that Windows would keep."""
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform == "win32" and folder.exists():
        with suppress(OSError):
            for file in folder.rglob("*"):
                if not file.is_symlink():
                    file.chmod(stat.S_IWRITE)
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def plain_name(path: Path) -> Iterator[Path]:
    """Yield a name by which libnetcdf can read a file.

    Some Unix builds hand the name to a shell, unquoted. On Windows it must be in ASCII.
    """
    if sys.platform != "win32":
        with TemporaryDirectory() as folder:
            link = Path(folder, "grid.nc")
            link.symlink_to(path.absolute())
            yield link
    elif plain := _in_ascii(path):
        yield plain
    else:
        # The folder for temporary files is in the user's own, which is named after them.
        parent = _in_ascii(Path(gettempdir())) or os.environ.get("PUBLIC")
        with TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
            yield Path(shutil.copyfile(path, Path(folder, "grid.nc")))


def _in_ascii(path: Path) -> Path | None:
    """Return the path if it is in ASCII, or else its short name, which not every disk keeps."""
    name = str(path.absolute())
    if sys.platform == "win32" and not name.isascii():
        import ctypes

        short = ctypes.create_unicode_buffer(32768)
        if ctypes.windll.kernel32.GetShortPathNameW(name, short, len(short)):
            name = short.value
    return Path(name) if name.isascii() else None
