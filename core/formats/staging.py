"""Outputs that appear whole or not at all.

Everything is written to a hidden folder beside its destination and renamed into place at the end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import Cancelled, OutputError
from .drafts import clear_abandoned, commit_drafts, hidden_folder
from .driver import DriverError
from .output_checks import GEOTIFF, refuse_clashes, require_ending
from .sidecars import file_identity, raster_sidecars


@dataclass
class _Waiting:
    """Finished drafts: for each hidden folder, the files that it replaces. `inputs` are those
    of the whole run."""

    groups: dict[Path, list[Path]] = field(default_factory=dict)
    inputs: set[str] = field(default_factory=set)
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def files(self) -> list[Path]:
        return [file for files in self.groups.values() for file in files]

    def check(self, outputs: Iterable[Sequence[Path]]) -> None:
        refuse_clashes([*self.groups.values(), *outputs], self.inputs)

    def deliver(self) -> None:
        if self.groups:
            commit_drafts(self.groups, writing)
        self.groups = {}


_WAITING: ContextVar[_Waiting | None] = ContextVar("waiting", default=None)


def destination_of(draft: Path) -> Path:
    """Where a draft from `deliver` will end up."""
    return draft.parents[2] / draft.name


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
def deliver(
    rasters: Sequence[Path],
    others: Sequence[Path],
    inputs: Sequence[str],
    companions: Callable[[Path], list[Path]] = lambda path: [],
) -> Iterator[dict[Path, Path]]:
    """Yield a draft path for each output. If the block succeeds, all drafts replace their
    destinations, sidecars included; if anything fails, none does. `companions` names any
    files that are written beside one of the `others`; it is asked again after the block, which
    may have settled how many there are."""
    for path in rasters:
        require_ending(path, GEOTIFF)

    def files() -> list[list[Path]]:
        styled = [[path, *raster_sidecars(path)] for path in rasters]
        return styled + [[path, *companions(path)] for path in others]

    paths = [*rasters, *others]
    for parent in {path.parent for path in paths}:
        clear_abandoned(parent)
    with _joined(inputs) as waiting, ExitStack() as cleanup:
        waiting.check(files())
        folders = {}
        for path in paths:
            with writing(path):
                folders[path] = cleanup.enter_context(hidden_folder(path))
        yield {path: folder / "draft" / path.name for path, folder in folders.items()}
        waiting.check(groups := files())
        waiting.groups |= {folders[group[0]]: group for group in groups}
        waiting.cleanup.push(cleanup.pop_all())


@contextmanager
def together(inputs: Iterable[str] = ()) -> Iterator[None]:
    """Make one delivery, at the end of the block, of all that this thread delivers within it.
    No part of it may replace these `inputs`, or those of another part."""
    with _joined(inputs):
        yield


def deliver_early(path: Path) -> None:
    """If that file is waiting for the end of `together`, deliver now all that is waiting."""
    waiting = _WAITING.get()
    if waiting and file_identity(path) in map(file_identity, waiting.files):
        waiting.deliver()


def refuse_outputs(rasters: Sequence[Path], others: Sequence[Path], inputs: Sequence[str]) -> None:
    """Raise whatever `deliver` would before any work, and leave every file as it is."""
    with suppress(Cancelled), deliver(rasters, others, inputs):
        raise Cancelled


@contextmanager
def _joined(inputs: Iterable[str]) -> Iterator[_Waiting]:
    if waiting := _WAITING.get():
        waiting.inputs |= set(inputs) - set(map(str, waiting.files))
        yield waiting
        return
    waiting = _Waiting(inputs=set(inputs))
    with waiting.cleanup:
        waiting.cleanup.callback(_WAITING.reset, _WAITING.set(waiting))
        yield waiting
        waiting.deliver()
