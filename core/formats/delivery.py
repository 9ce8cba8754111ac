"""Outputs that appear whole or not at all.

Everything is written to a hidden folder beside its destination and renamed into place at the end.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import Cancelled, OutputError
from .drafts import clear_abandoned, exchange, hidden_folder
from .driver import DriverError


@dataclass
class _Waiting:
    """Finished drafts: for each hidden folder, the files that it replaces."""

    groups: dict[Path, list[Path]] = field(default_factory=dict)
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def files(self) -> list[Path]:
        return [file for files in self.groups.values() for file in files]

    def deliver(self) -> None:
        if self.groups:
            exchange(self.groups, writing)
        self.groups = {}


_WAITING: ContextVar[_Waiting | None] = ContextVar("waiting", default=None)


def sidecars(raster: Path) -> list[Path]:
    """Files that describe a raster, and would mislead if they outlived it."""
    endings = (".ovr", ".msk", ".vat.dbf")
    others = (raster.with_name(raster.name + ending) for ending in endings)
    return [qml_beside(raster), model_beside(raster), aux_beside(raster), *others]


def qml_beside(raster: Path) -> Path:
    return raster.with_suffix(".qml")


def aux_beside(raster: str | Path) -> Path:
    return Path(f"{raster}.aux.xml")


def model_beside(raster: Path) -> Path:
    return raster.with_name(f"{raster.name}.model.json")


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
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise OutputError(f'Results are GeoTIFFs, so "{path.name}" must end in .tif.')
    if twice := [path for path, count in Counter([*rasters, *others]).items() if count > 1]:
        raise OutputError(f'Two outputs would both write "{twice[0]}". Rename one of them.')
    groups = {path: [path, *sidecars(path)] for path in rasters}
    groups |= {path: [path, *companions(path)] for path in others}
    for parent in {path.parent for path in groups}:
        clear_abandoned(parent)
    with _joined() as waiting, ExitStack() as cleanup:
        _refuse_clashes(groups, inputs, waiting.files)
        folders = {}
        for path in groups:
            with writing(path):
                folders[path] = cleanup.enter_context(hidden_folder(path))
        yield {path: folder / "draft" / path.name for path, folder in folders.items()}
        groups |= {path: [path, *companions(path)] for path in others}
        _refuse_clashes(groups, inputs, waiting.files)
        waiting.groups |= {folders[path]: files for path, files in groups.items()}
        waiting.cleanup.push(cleanup.pop_all())


@contextmanager
def together() -> Iterator[None]:
    """Make one delivery, at the end of the block, of all that this thread delivers within it."""
    with _joined():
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
def _joined() -> Iterator[_Waiting]:
    if waiting := _WAITING.get():
        yield waiting
        return
    waiting = _Waiting()
    with waiting.cleanup:
        waiting.cleanup.callback(_WAITING.reset, _WAITING.set(waiting))
        yield waiting
        waiting.deliver()


def _refuse_clashes(
    groups: dict[Path, list[Path]], inputs: Sequence[str], taken: Sequence[Path]
) -> None:
    # An input's style is the user's work too, unless it came with an earlier output of that name.
    # `isfile` copes with sources that are not paths.
    sources = [Path(name) for name in inputs if os.path.isfile(name)]  # noqa: PTH113
    earlier = {
        file_identity(file) for output in groups if output.exists() for file in groups[output]
    }
    styles = [qml_beside(source) for source in sources]
    styles = [style for style in styles if style.exists() and file_identity(style) not in earlier]
    protected = {file_identity(file): file for file in sources + styles}
    claimed = set(map(file_identity, taken))
    for output in groups:
        if output.is_dir():
            raise OutputError(f'"{output}" is a folder. Give the name of a file.')
        for file in groups[output]:
            identity = file_identity(file)
            if identity in protected:
                raise OutputError(
                    f'Writing "{output}" would overwrite the input "{protected[identity].name}". '
                    "Choose another name."
                )
            if identity in claimed:
                raise OutputError(f'Two outputs would both write "{file}". Rename one of them.')
            claimed.add(identity)


def file_identity(path: Path) -> object:
    """The same for every spelling of a path and, where the disk numbers files, for every link."""
    try:
        status = path.stat()
    except OSError:
        status = None
    if status and status.st_ino:
        return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))
