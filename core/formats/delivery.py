"""Outputs that appear whole or not at all.

Everything is written to a hidden folder beside its destination and renamed into place at the end.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import Cancelled, OutputError
from .driver import DriverError


def sidecars(raster: Path) -> list[Path]:
    """Files that describe a raster, and would mislead if they outlived it."""
    endings = (".aux.xml", ".ovr", ".msk", ".vat.dbf")
    others = (raster.with_name(raster.name + ending) for ending in endings)
    return [raster.with_suffix(".qml"), model_beside(raster), *others]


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
    groups = {path: [path, *sidecars(path)] for path in rasters}
    groups |= {path: [path, *companions(path)] for path in others}
    _refuse_clashes([*rasters, *others], groups, inputs)
    with ExitStack() as cleanup:
        drafts = {}
        for path in groups:
            with writing(path):
                folder = Path(tempfile.mkdtemp(prefix=".lithocluster-", dir=path.parent))
                cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
                (folder / "earlier").mkdir()
                (folder / "draft").mkdir()
            drafts[path] = folder / "draft" / path.name
        yield drafts
        settled = groups | {path: [path, *companions(path)] for path in others}
        if settled != groups:
            groups = settled
            _refuse_clashes([*rasters, *others], groups, inputs)
        with ExitStack() as undo:
            for path, files in groups.items():
                folder = drafts[path].parent.parent
                for file in files:
                    with writing(file):
                        _move(file, folder / "earlier" / file.name, undo)
                        _move(folder / "draft" / file.name, file, undo)
            undo.pop_all()


def refuse_outputs(rasters: Sequence[Path], others: Sequence[Path], inputs: Sequence[str]) -> None:
    """Raise whatever `deliver` would before any work, and leave every file as it is."""
    with suppress(Cancelled), deliver(rasters, others, inputs):
        raise Cancelled


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    if source.is_file():
        source.replace(target)
        undo.callback(target.replace, source)


def _refuse_clashes(
    outputs: Sequence[Path], groups: dict[Path, list[Path]], inputs: Sequence[str]
) -> None:
    # An input's style is the user's work too, unless it came with an earlier output of that name.
    # `isfile` copes with sources that are not paths.
    sources = [Path(name) for name in inputs if os.path.isfile(name)]  # noqa: PTH113
    earlier = {
        file_identity(file) for output in outputs if output.exists() for file in groups[output]
    }
    styles = [source.with_suffix(".qml") for source in sources]
    styles = [style for style in styles if style.exists() and file_identity(style) not in earlier]
    protected = {file_identity(file): file for file in sources + styles}
    claimed: set[object] = set()
    for output in outputs:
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
