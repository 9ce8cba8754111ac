"""The hidden folder in which an output is drafted, and the swap of drafts for earlier files.

The hidden folder in which an output is drafted, and the exchange of drafts for earlier files.

    .lithocluster-MACHINE-…/
        lock        held for as long as its run lives
        draft/      the new files
        earlier/    the files that they replace, during the exchange
        plan        during the exchange: all the folders that take part, and this one's new files

No system renames several files in one step. So all earlier files leave before any new one comes,
and the two are never seen together. The exchange counts once the first folder's plan is gone.
Until then it is undone: by its own run after an error, or by a later run after a kill.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = ".lithocluster-"
_CONTENTS = ("lock", "draft", "earlier", "plan")
_OURS = f"{_PREFIX}{zlib.crc32(os.fsencode(platform.node())):08x}-"
# Seconds without a change before a folder counts as left, where its lock cannot be trusted.
_BEING_MADE = 60
_ON_ANOTHER_MACHINE = 7 * 24 * 3600

_TURN = threading.Lock()
# Seconds. A turn is a few renames, so whoever keeps a folder for longer is another program.
_PATIENCE = 5


@contextmanager
def hidden_folder(beside: Path) -> Iterator[Path]:
    """A new folder of drafts, in the same folder as that file."""
    with ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix=_OURS, dir=beside.parent))
        cleanup.callback(_discard, folder)
        held = cleanup.enter_context((folder / "lock").open("wb"))
        with suppress(OSError):  # on a disk without locks, no other run can take it either
            lock(held.fileno())
        (folder / "earlier").mkdir()
        (folder / "draft").mkdir()
        yield folder


def commit_drafts(
    groups: Mapping[Path, Sequence[Path]], writing: Callable[[Path], AbstractContextManager[None]]
) -> None:
    """Put each hidden folder's drafts in place of its files, or change nothing. A file without a
    draft is removed. The first of a group is the output itself, which leaves first and comes last.
    `writing` surrounds each step, and is told which file it concerns."""
    folders = list(groups)
    moves = [(folder, file) for folder, files in groups.items() for file in files]
    with lock_folders(folder.parent for folder in folders):
        for parent in {folder.parent for folder in folders}:
            _clear(parent)
        try:
            for folder in reversed(folders):
                with writing(groups[folder][0]):
                    _write_plan(folder, folders)
            for folder, file in moves:
                with writing(file):
                    _move(file, folder / "earlier" / file.name)
            for folder, file in reversed(moves):
                with writing(file):
                    _move(folder / "draft" / file.name, file)
            with writing(moves[0][1]):
                (folders[0] / "plan").unlink()
        finally:
            # If even undoing fails, the plans stay, and keep the earlier files for a later run.
            with suppress(OSError):
                _conclude(folders)


def clear_abandoned(parent: Path) -> None:
    """Remove what killed runs left in a folder, and put back whatever they had moved."""
    with lock_folders([parent]):
        _clear(parent)


def _clear(parent: Path) -> None:
    with suppress(OSError):
        for folder in list(parent.glob(f"{_PREFIX}*")):
            with suppress(OSError):
                if _is_abandoned(folder):
                    _conclude(_read_plan(folder)[0])
                    _discard(folder)


def _is_abandoned(folder: Path) -> bool:
    """Raises `OSError` if its run still holds the lock."""
    if folder.is_symlink() or any(each.name not in _CONTENTS for each in folder.iterdir()):
        return False
    idle = time.time() - max(each.stat().st_mtime for each in (folder, *folder.glob("draft/*")))
    if not folder.name.startswith(_OURS) and idle < _ON_ANOTHER_MACHINE:
        return False
    if not (folder / "draft").exists() and idle < _BEING_MADE:
        return False
    with suppress(FileNotFoundError), (folder / "lock").open("r+b") as held:
        lock(held.fileno())
    return True


def _write_plan(folder: Path, folders: Sequence[Path]) -> None:
    # A neighbour goes by its name alone, so that their folder may be moved.
    names = [each.name if each.parent == folder.parent else str(each.resolve()) for each in folders]
    stamps = {file.name: _stamp(file) for file in (folder / "draft").iterdir()}
    (folder / "plan").write_text(json.dumps([names, stamps]), encoding="ascii")


def _read_plan(folder: Path) -> tuple[list[Path], dict[str, list[int]]]:
    """A plan that was cut short names no other folder, as nothing had been moved by then."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        names, stamps = json.loads((folder / "plan").read_bytes())
        folders, files = [folder.parent / name for name in names], dict(stamps)
        plain = all(Path(name).name == name for name in files)
        if folders and plain and all(each.name.startswith(_PREFIX) for each in folders):
            return folders, files
    return [folder], {}


def _conclude(folders: Sequence[Path]) -> None:
    """Undo the exchange unless it was finished, and drop its plans. Safe to repeat."""
    if (folders[0] / "plan").exists() or not folders[0].parent.is_dir():
        for folder in folders:
            for name, stamp in _read_plan(folder)[1].items():
                file, draft = folder.parent / name, folder / "draft" / name
                # A file that someone has made or changed since is theirs.
                if not draft.exists() and file.is_file() and _stamp(file) == stamp:
                    _move(file, draft)
        for folder in folders:
            for file in list(folder.glob("earlier/*")):
                if not (folder.parent / file.name).exists():
                    _move(file, folder.parent / file.name)
    for folder in folders:
        (folder / "plan").unlink(missing_ok=True)


def _discard(folder: Path) -> None:
    if not (folder / "plan").exists():
        shutil.rmtree(folder, ignore_errors=True)


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def _move(source: Path, target: Path) -> None:
    if source.is_file():
        source.replace(target)


def lock(descriptor: int) -> None:
    """Hold an open file until it is closed. Raises `OSError` if it is held, or cannot be."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def lock_folders(folders: Iterable[Path]) -> Iterator[None]:
    """Keep other threads waiting, and other processes too where a folder can be locked."""
    with _TURN, ExitStack() as held:
        deadline = time.monotonic() + _PATIENCE
        for folder in sorted({os.path.realpath(each) for each in folders}):
            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                while _is_taken(descriptor) and time.monotonic() < deadline:
                    time.sleep(0.005)
        yield


def _is_taken(descriptor: int) -> bool:
    try:
        lock(descriptor)
    except BlockingIOError:
        return True
    return False
