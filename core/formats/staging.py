"""Outputs that appear whole or not at all. Each is drafted in a hidden folder beside it:

    .lithocluster-MACHINE-…/
        lock        held for as long as its run lives
        draft/      the new files
        earlier/    the files that they replace, during the exchange
        plan        during the exchange: all the folders that take part, and this one's new files

No system renames several files in one step. So all earlier files leave before any new one comes,
and the two are never seen together. The exchange counts once the first folder's plan is gone. Until
then it is undone: by its own run after an error, or by a later run after a kill.
"""

from __future__ import annotations

import json
import os
import platform
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import TracebackType

from ..errors import OutputError
from .driver import DriverError
from .output_checks import GEOTIFF, refuse_clashes, require_ending
from .paths import LONGEST_PATH, limited, new_folder, remove_folder, unlimited
from .sidecars import file_identity, raster_sidecars

_PREFIX = ".lithocluster-"
_CONTENTS = ("lock", "draft", "earlier", "plan")
_OURS = f"{_PREFIX}{zlib.crc32(os.fsencode(platform.node())):08x}-"
# Seconds without a change before a folder counts as left, where its lock cannot be trusted.
_BEING_MADE = 60
_ON_ANOTHER_MACHINE = 7 * 24 * 3600

_COMMIT_LOCK = threading.Lock()
# Seconds. A commit is a few renames, so whoever keeps a folder for longer is another program.
_PATIENCE = 5
# Seconds before each new attempt to move a file. On Windows, a virus scanner may have it open.
_PAUSES = (0.05, 0.15, 0.3, 0.5) if sys.platform == "win32" else ()
# The most characters that a hidden folder and a sidecar's ending add to an output's path
_ADDED = 57


# Returns the files that are written or removed together with an output.
Companions = Callable[[Path], Sequence[Path]]
# Takes the files that are to be replaced, and the function that does so, which it must call.
Holder = Callable[[Sequence[Path], Callable[[], None]], None]
# The parts of this process that keep files open, such as QGIS's layers. Each can close them for the
# moment in which they are replaced.
holders: list[Holder] = []


class Staging:
    """The files that one run writes.

    Each output is written as a draft, in a hidden folder beside its destination. On leaving the
    `with` block, all drafts replace their destinations together; after an error, none does.
    Outputs are checked against the inputs and each other whenever one of either is added.

        with Staging() as staging:
            staging.protect(["K.tif"])
            staging.reserve(Path("table.csv")).write_text("...")
    """

    def __init__(self) -> None:
        self._inputs: set[str] = set()
        self._companions: dict[Path, Companions] = {}
        self._folders: dict[Path, Path] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Staging:
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._cleanup:
            if error is None:
                self.commit()

    def protect(self, inputs: Iterable[str]) -> None:
        """Refuse any output that would replace a file of these paths or GDAL sources."""
        self._inputs.update(inputs)
        self.check()

    def claim(self, path: Path, companions: Companions = lambda path: ()) -> None:
        """Add an output to the checks. It is only written if its `draft` is asked for.

        `companions` is called again before the commit, as writing may settle which there are.
        """
        refuse_clashes([*self._claimed_files().values(), [path, *companions(path)]], self._inputs)
        self._companions[path] = companions

    def draft(self, path: Path) -> Path:
        """Return the path at which to write a claimed output. Its companions go beside it."""
        if path not in self._folders:
            clear_abandoned(path.parent)
            with writing(path):
                self._folders[path] = self._cleanup.enter_context(hidden_folder(path))
        return self._folders[path] / "draft" / path.name

    def reserve(self, path: Path, companions: Companions = lambda path: ()) -> Path:
        """Claim an output and return its draft, so that an unwritable folder is found early."""
        self.claim(path, companions)
        return self.draft(path)

    def reserve_raster(self, path: Path) -> Path:
        """Reserve a GeoTIFF together with its sidecars."""
        require_ending(path, GEOTIFF)
        return self.reserve(path, raster_sidecars)

    def discard(self, path: Path) -> None:
        """Give up one output, and leave its destination as it is."""
        self._companions.pop(path, None)
        self._folders.pop(path, None)

    def holds(self, path: Path) -> bool:
        """Return whether a draft is waiting to replace that file."""
        return file_identity(path) in map(file_identity, self._folders)

    def check(self) -> None:
        """Raise an `OutputError` if a claimed file is an input, or is claimed twice."""
        if self._companions:
            refuse_clashes(list(self._claimed_files().values()), self._inputs)

    def commit(self) -> None:
        """Put the drafts in place now. Leaving the `with` block does this."""
        self.check()
        files = self._claimed_files()
        for path in self._folders:
            if not self.draft(path).is_file():
                raise OutputError(f'"{path.name}" was not written, so no file was replaced.')
        if groups := {folder: files[path] for path, folder in self._folders.items()}:
            replaced = [file for group in groups.values() for file in group]
            exchange: Callable[[], None] = partial(commit_drafts, groups, writing)
            for holder in holders:
                exchange = partial(holder, replaced, exchange)
            exchange()
        for path in list(self._folders):
            self.discard(path)

    def _claimed_files(self) -> dict[Path, list[Path]]:
        return {path: [path, *companions(path)] for path, companions in self._companions.items()}


def destination_folder(draft: Path) -> Path:
    """Return the folder in which a draft from `Staging` will end up."""
    return limited(draft.parents[2]).resolve()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message that names the output."""
    try:
        yield
    except (OSError, DriverError) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise OutputError(
            f'"{path.name}" cannot be written: {reason}. Check that its folder exists and is '
            "writable, that the disk has room, and that no program has the file open."
        ) from error


@contextmanager
def hidden_folder(beside: Path) -> Iterator[Path]:
    """Yield a new hidden folder for drafts beside a file, and remove it afterwards."""
    parent = beside.absolute().parent
    if len(str(parent / beside.name)) + _ADDED > LONGEST_PATH:
        parent = unlimited(parent)
    with ExitStack() as cleanup:
        folder = new_folder(parent, _OURS)
        cleanup.callback(_remove_folder, folder)
        held = cleanup.enter_context((folder / "lock").open("wb"))
        with suppress(OSError):  # on a disk without locks, no other run can take it either
            lock(held.fileno())
        (folder / "earlier").mkdir()
        (folder / "draft").mkdir()
        yield folder


def commit_drafts(
    groups: Mapping[Path, Sequence[Path]], writing: Callable[[Path], AbstractContextManager[None]]
) -> None:
    """Put each hidden folder's drafts in place of its files, or change nothing.

    A file without a draft is removed. The first of a group is the output itself, which leaves first
    and comes last. `writing` surrounds each step, and is told which file it concerns.
    """
    folders = list(groups)
    moves = [(folder, file) for folder, files in groups.items() for file in files]
    with lock_folders(folder.parent for folder in folders):
        for parent in {folder.parent for folder in folders}:
            _clear_folder(parent)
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
                _undo_unless_finished(folders)


def clear_abandoned(parent: Path) -> None:
    """Remove what killed runs left in a folder, and put back whatever they had moved."""
    with lock_folders([parent]):
        _clear_folder(parent)


def _clear_folder(parent: Path) -> None:
    with suppress(OSError):
        for folder in list(unlimited(parent).glob(f"{_PREFIX}*")):
            with suppress(OSError):
                if _is_abandoned(folder):
                    _undo_unless_finished(_read_plan(folder)[0])
                    _remove_folder(folder)


def _is_abandoned(folder: Path) -> bool:
    """Return whether a hidden folder's run is gone. Raises `OSError` if it still holds the lock."""
    if folder.is_symlink() or any(entry.name not in _CONTENTS for entry in folder.iterdir()):
        return False
    idle = time.time() - max(entry.stat().st_mtime for entry in (folder, *folder.glob("draft/*")))
    if not folder.name.startswith(_OURS) and idle < _ON_ANOTHER_MACHINE:
        return False
    if not (folder / "draft").exists() and idle < _BEING_MADE:
        return False
    with suppress(FileNotFoundError), (folder / "lock").open("r+b") as held:
        lock(held.fileno())
    return True


def _write_plan(folder: Path, folders: Sequence[Path]) -> None:
    # A neighbour goes by its name alone, so that their folder may be moved.
    names = [
        other.name if other.parent == folder.parent else str(other.resolve()) for other in folders
    ]
    stamps = {file.name: _stamp(file) for file in (folder / "draft").iterdir()}
    (folder / "plan").write_text(json.dumps([names, stamps]), encoding="ascii")


def _read_plan(folder: Path) -> tuple[list[Path], dict[str, list[int]]]:
    """A plan that was cut short names no other folder, as nothing had been moved by then."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        names, stamps = json.loads((folder / "plan").read_bytes())
        folders, files = [folder.parent / name for name in names], dict(stamps)
        plain = all(Path(name).name == name for name in files)
        if folders and plain and all(other.name.startswith(_PREFIX) for other in folders):
            return folders, files
    return [folder], {}


def _undo_unless_finished(folders: Sequence[Path]) -> None:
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


def _remove_folder(folder: Path) -> None:
    if not (folder / "plan").exists():
        remove_folder(folder)


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def _move(source: Path, target: Path) -> None:
    if not source.is_file():
        return
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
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
    with _COMMIT_LOCK, ExitStack() as held:
        deadline = time.monotonic() + _PATIENCE
        for folder in sorted({os.path.realpath(path) for path in folders}):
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
