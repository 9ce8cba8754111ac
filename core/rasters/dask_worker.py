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
from ..grid import Window
from ..pipeline.blocks import BlockTask, ClassifiedBlock
from ..redaction import file_on_disk
from ..threads import one_core
from .alignment import AlignmentSettings, Region
from .bands import InputBand
from .layer import OpenLayer
from .stack import RasterStack

_PIECES = 16
_PIECE_BYTES = 4096
# A run that has been silent for so many seconds has lost its client.
_ABANDONED = 600
_SAME_FILES = "Every worker needs the same files at the same paths, with the same times."

# A file's size, time of change in whole seconds, and a digest of pieces spread through it
_Stamp = tuple[int, int, str]
# For each column of a stack, the fill values that were met
FillDecisions = list[set[float]]


def require_files(layers: Sequence[Layer], region: Region) -> None:
    if not all(isinstance(layer.source, str) for layer in (*layers, region.reference) if layer):
        raise SettingError(
            "Dask workers read the layers from files, and cannot see an array. "
            "Save it as a raster, or leave the scheduler out."
        )


def require_version(clients: str, workers: str) -> None:
    if clients != workers:
        raise ClusterError(
            f"A Dask worker has LithoCluster {workers}, and this is {clients}. "
            "Install the same version on the scheduler and every worker."
        )


@dataclass(frozen=True)
class StackPlan:
    """A stack as plain data, with absolute paths.

    A column is its name, an index into `layers`, a band and the verdicts on its fill values, each
    of which cost a pass over the band. `likeness` is what a worker must find when it opens them.
    """

    layers: Sequence[Layer]
    columns: Sequence[tuple[str, int, int, Mapping[float, bool]]]
    periods: Mapping[str, float]
    alignment: AlignmentSettings
    region: Region
    driver: str
    likeness: Mapping[str, Any]

    @classmethod
    def of(
        cls, stack: RasterStack, given: Mapping[OpenLayer, Layer], region: Region, driver: Any
    ) -> StackPlan:
        used = list(dict.fromkeys(column.layer for column in stack.columns))
        return cls(
            [_absolute(given[layer]) for layer in used],
            [
                (c.name, used.index(c.layer), c.band, dict(c.layer.fills[c.band].verdicts))
                for c in stack.columns
            ],
            stack.periods,
            stack.alignment,
            replace(region, reference=region.reference and _absolute(region.reference)),
            driver.__name__,
            _likeness(stack),
        )

    def open(self, driver: Driver, feedback: Feedback, cleanup: ExitStack) -> RasterStack:
        try:
            layers = [
                cleanup.enter_context(closing(OpenLayer(layer, driver, feedback)))
                for layer in self.layers
            ]
            columns = []
            for name, index, band, verdicts in self.columns:
                if band not in layers[index].bands:
                    raise InputError(f'"{layers[index].name}" has no band {band}.')
                layers[index].fills[band].verdicts.update(verdicts)
                columns.append(InputBand(name, layers[index], band))
            stack = RasterStack(
                columns, self.periods, self.alignment, self.region, driver, feedback
            )
        except InputError as error:
            raise ClusterError(
                f"A Dask worker cannot open the layers. {str(error).rstrip('.')}. {_SAME_FILES}"
            ) from error
        found = _likeness(stack)
        for what in {**self.likeness, **found}:
            if found.get(what) != self.likeness.get(what):
                raise ClusterError(f"On a Dask worker, {what} is not as it is here. {_SAME_FILES}")
        return stack


class WorkOrder:
    """What a worker is sent once. Dask would search a tuple or a dataclass for its own objects."""

    def __init__(self, plan: StackPlan, task: BlockTask) -> None:
        self.plan, self.task = plan, task


class _OpenStack:
    """Its files are closed when the last block that is using it lets go."""

    def __init__(self, plan: StackPlan, task: BlockTask, stopped: Callable[[], bool]) -> None:
        self._driver: Any = import_module(plan.driver)
        feedback = Feedback(cancelled=stopped)
        with self._driver.session(), ExitStack() as cleanup:
            self._stack = stack = plan.open(self._driver, feedback, cleanup)
            self._work = task.function(
                stack, lambda box: stack.read(Window.from_slices(box)), feedback
            )
            weakref.finalize(self, cleanup.pop_all().close)

    def classify(self, place: Window) -> tuple[ClassifiedBlock, FillDecisions]:
        with self._driver.session(), one_core():
            block = self._work(place)
        return block, [c.layer.fills[c.band].found.copy() for c in self._stack.columns]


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
    """One block of the named run, whose stack is opened once in each process."""
    require_version(version, __version__)  # a worker may have joined since the client asked
    run = _run(name)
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
    run = _run(name)
    run.over.set()
    run.stack = None


def _run(name: str) -> _Run:
    with _LOCK:
        if name not in _RUNS:
            _RUNS[name] = _Run()
            threading.Thread(target=_forget, args=[name], name=name, daemon=True).start()
        _RUNS[name].used = time.monotonic()
        return _RUNS[name]


def _forget(name: str) -> None:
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


def _likeness(stack: RasterStack) -> dict[str, Any]:
    layers = dict.fromkeys(column.layer for column in stack.columns)
    files = [file_on_disk(file) for layer in layers for file in layer.files]
    paths = [Path(file).resolve() for file in files if file]
    stamps: dict[str, list[_Stamp]] = {f'"{path.name}"': [] for path in paths}
    for path in filter(Path.is_file, dict.fromkeys(paths)):
        stamps[f'"{path.name}"'].append(_stamp(path))
    grid = stack.grid
    cells = grid.height, grid.width, [f"{number:.12g}" for number in grid.transform]
    return {**{name: sorted(each) for name, each in stamps.items()}, "the grid": cells}


def _stamp(path: Path) -> _Stamp:
    status, digest = path.stat(), hashlib.sha256()
    with path.open("rb") as file:
        for piece in range(_PIECES):
            file.seek(status.st_size * piece // _PIECES)
            digest.update(file.read(_PIECE_BYTES))
    return status.st_size, int(status.st_mtime), digest.hexdigest()
