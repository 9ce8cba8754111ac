"""The Dask worker's side of a run: open the client's stack again, and classify its blocks."""

from __future__ import annotations

import hashlib
import re
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ... import __version__
from ..errors import ClusterError, InputError, SettingError
from ..feedback import Feedback
from ..formats.driver import Driver, Layer
from ..formats.nodata import Verdict
from ..grid import Window
from ..pipeline.blocks import BlockTask, ClassifiedBlock
from ..redaction import file_on_disk
from ..threads import one_core
from .alignment import AlignmentSettings, Region
from .bands import InputBand
from .layer import OpenLayer, Outline
from .masks import open_masks
from .stack import RasterStack

# A file's digest is taken from this many pieces of this size.
_PIECES = 16
_PIECE_BYTES = 4096
# A run that has been silent for so many seconds has lost its client.
_ABANDONED = 600
_SAME_FILES = "Every worker needs the same files at the same paths, with the same times."

# A file's size, time of change in whole seconds, and a digest of pieces spread through it
_Stamp = tuple[int, int, str]
# For each band of a stack, the fill values that were met
FillDecisions = list[set[float]]


def require_files(layers: Sequence[Layer], region: Region) -> None:
    """Raise `SettingError` if a layer is an array, which workers cannot open."""
    if not all(isinstance(layer.source, str) for layer in (*layers, *region.rasters.values())):
        raise SettingError(
            "Dask workers read the layers from files, and cannot see an array. "
            "Save it as a raster, or leave the scheduler out."
        )


def require_version(client_version: str, worker_version: str) -> None:
    """Raise `ClusterError` unless the two versions are the same."""
    if client_version != worker_version:
        raise ClusterError(
            f"A Dask worker has LithoCluster {worker_version}, and this is {client_version}. "
            "Install the same version on the scheduler and every worker."
        )


@dataclass(frozen=True)
class StackPlan:
    """A stack as plain data, with absolute paths, from which a worker opens it again.

    Each of `bands` is a name, an index into `layers`, a band number, the verdicts on its fill
    values and any outline, which each cost a pass over the band. A worker's files and grid must
    match `signature`.
    """

    layers: Sequence[Layer]
    bands: Sequence[tuple[str, int, int, Mapping[float, Verdict], Outline | None]]
    periods: Mapping[str, float]
    alignment: AlignmentSettings
    region: Region
    driver: str
    signature: Mapping[str, Any]

    @classmethod
    def from_stack(
        cls, stack: RasterStack, given: Mapping[OpenLayer, Layer], region: Region, driver: Any
    ) -> StackPlan:
        """Describe an open stack. `given` maps each open layer to the layer as the user gave it."""
        used = list(dict.fromkeys(band.layer for band in stack.bands))
        absolute: dict[str, Any] = {n: _absolute(layer) for n, layer in region.rasters.items()}
        return cls(
            [_absolute(given[layer]) for layer in used],
            [
                (
                    band.name,
                    used.index(band.layer),
                    band.number,
                    dict(band.layer.fills[band.number].verdicts),
                    band.layer.outlines.get(band.number),
                )
                for band in stack.bands
            ],
            stack.periods,
            stack.alignment,
            replace(region, **absolute),
            driver.__name__,
            _signature(stack),
        )

    def open(self, driver: Driver, feedback: Feedback, cleanup: ExitStack) -> RasterStack:
        """Open the stack, and check that it is the client's. `cleanup` closes its layers."""
        try:
            layers = [
                cleanup.enter_context(closing(OpenLayer(layer, driver, feedback)))
                for layer in self.layers
            ]
            bands = []
            for name, index, number, verdicts, outline in self.bands:
                if number not in layers[index].bands:
                    raise InputError(f'"{layers[index].name}" has no band {number}.')
                layers[index].fills[number].verdicts.update(verdicts)
                if outline:
                    layers[index].outlines[number] = outline
                bands.append(InputBand(name, layers[index], number))
            masks = cleanup.enter_context(open_masks(self.region, driver, feedback))
            stack = RasterStack(
                bands, self.periods, self.alignment, self.region, driver, feedback, masks
            )
        except InputError as error:
            raise ClusterError(
                f"A Dask worker cannot open the layers. {str(error).rstrip('.')}. {_SAME_FILES}"
            ) from error
        signature = _signature(stack)
        for what in {**self.signature, **signature}:
            if signature.get(what) != self.signature.get(what):
                raise ClusterError(f"On a Dask worker, {what} is not as it is here. {_SAME_FILES}")
        return stack


class WorkOrder:
    """The plan and task that a worker is sent once.

    It is a plain class, as Dask would search a tuple or a dataclass for its own objects.
    """

    def __init__(self, plan: StackPlan, task: BlockTask) -> None:
        self.plan, self.task = plan, task


class _OpenStack:
    """Its files are closed when the last block that is using it lets go."""

    def __init__(self, plan: StackPlan, task: BlockTask, stopped: Callable[[], bool]) -> None:
        self._driver: Any = import_module(plan.driver)
        feedback = Feedback(cancelled=stopped).quiet()
        with self._driver.session(), ExitStack() as cleanup:
            self._stack = stack = plan.open(self._driver, feedback, cleanup)
            self._work = task.function(
                stack, lambda box: stack.read(Window.from_slices(box)), feedback
            )
            weakref.finalize(self, cleanup.pop_all().close)

    def classify(self, place: Window) -> tuple[ClassifiedBlock, FillDecisions]:
        with self._driver.session(), one_core():
            block = self._work(place)
        return block, [band.layer.fills[band.number].found.copy() for band in self._stack.bands]


@dataclass
class _Run:
    stack: _OpenStack | None = None
    used: float = 0
    over: threading.Event = field(default_factory=threading.Event)
    opening: threading.Lock = field(default_factory=threading.Lock)


_RUNS: dict[str, _Run] = {}
_LOCK = threading.Lock()


def classify_on_worker(
    name: str, version: str, order: WorkOrder, place: Window
) -> tuple[ClassifiedBlock, FillDecisions]:
    """Classify one block of the named run, whose stack is opened once in each process."""
    require_version(version, __version__)  # a worker may have joined since the client asked
    run = _find_or_start_run(name)
    with run.opening:
        Feedback(cancelled=run.over.is_set).check()
        run.stack = stack = run.stack or _OpenStack(order.plan, order.task, run.over.is_set)
    try:
        return stack.classify(place)
    finally:
        del stack  # or an error's traceback would keep the files open
        if run.over.is_set():
            run.stack = None


def finish_on_worker(name: str) -> None:
    """Stop the run's blocks and close its files. The name is kept a while, for stragglers."""
    run = _find_or_start_run(name)
    run.over.set()
    run.stack = None


def _find_or_start_run(name: str) -> _Run:
    with _LOCK:
        if name not in _RUNS:
            _RUNS[name] = _Run()
            threading.Thread(target=_forget_when_idle, args=[name], name=name, daemon=True).start()
        _RUNS[name].used = time.monotonic()
        return _RUNS[name]


def _forget_when_idle(name: str) -> None:
    """Let go of a run, and so of its files, once it has fallen silent."""
    while True:
        with _LOCK:
            if (left := _RUNS[name].used + _ABANDONED - time.monotonic()) <= 0:
                del _RUNS[name]
                return
        time.sleep(left)


def _absolute(layer: Layer) -> Layer:
    source = str(layer.source)
    if file := file_on_disk(source):
        whole = str(Path(file).absolute())
        source = re.sub(rf'(?<![^/":]){re.escape(file)}', lambda _: whole, source, count=1)
    return replace(layer, source=source)


def _signature(stack: RasterStack) -> dict[str, Any]:
    """Return the stamps of the stack's files and its grid, by the names that messages give them."""
    layers = dict.fromkeys(band.layer for band in stack.bands)
    files = [file_on_disk(file) for layer in layers for file in layer.files]
    paths = [Path(file).resolve() for file in files if file]
    stamps: dict[str, list[_Stamp]] = {f'"{path.name}"': [] for path in paths}
    for path in filter(Path.is_file, dict.fromkeys(paths)):
        stamps[f'"{path.name}"'].append(_stamp(path))
    grid = stack.grid
    cells = grid.height, grid.width, [f"{number:.12g}" for number in grid.transform]
    return {
        **{name: sorted(file_stamps) for name, file_stamps in stamps.items()},
        "the grid": cells,
    }


def _stamp(path: Path) -> _Stamp:
    status, digest = path.stat(), hashlib.sha256()
    with path.open("rb") as file:
        for piece in range(_PIECES):
            file.seek(status.st_size * piece // _PIECES)
            digest.update(file.read(_PIECE_BYTES))
    return status.st_size, int(status.st_mtime), digest.hexdigest()
