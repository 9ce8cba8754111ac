"""How long the dock takes to follow a stroke, on the benchmark stack with 500 outcrops."""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..core.feedback import SILENT
from ..core.formats.driver import Layer, load_driver
from ..core.interpret.painted import Ground, Painting
from ..core.rasters.outcrops import outcrop_shapes
from ..core.rasters.shapes import LabelledPolygons, Shapes
from ..core.rasters.source import RasterDataset
from ..core.rasters.view import Bounds
from .classify_input import write_input
from .stack import UNITS

_STROKES = 20
# The stack's corner and cell
_WEST, _NORTH, _CELL = 450_000, 6_000_000, 25


def _seconds(work: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and of the processor on all threads."""
    clock, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - processor


def _draw(painting: Painting, shapes: list[Shapes], bounds: Bounds) -> None:
    painting.picture(next(painting.models(shapes, {}, SILENT)), bounds, SILENT)


def measure(folder: Path, cells: int) -> list[tuple[float, float]]:
    """The seconds to open a view so many cells wide, and for the median and the slowest stroke.
    Each stroke is a disc a tenth as wide as the view."""
    layers = [Layer(str(path)) for path in sorted(folder.glob("layer*.tif"))]
    points = json.loads((folder / "outcrops.geojson").read_text(encoding="utf-8"))
    shapes, width = outcrop_shapes(points, "unit"), cells * _CELL
    bounds = _WEST, _NORTH - width, _WEST + width, _NORTH
    painting = Painting(Ground(RasterDataset(layers, load_driver("gdal"))), lambda: False)
    first = _seconds(partial(_draw, painting, shapes, bounds))
    list(painting.models(shapes, {}, SILENT))  # as the dock does while the user looks
    random, angles, times = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 40), []
    for stroke in range(_STROKES):
        middle = bounds[:2] + random.random(2) * width
        ring = middle + width / 20 * np.column_stack([np.cos(angles), np.sin(angles)])
        shapes = [*shapes, LabelledPolygons([[ring]], [stroke % UNITS + 1])]
        times.append(_seconds(partial(_draw, painting, shapes, bounds)))
    painting.close()
    return [first, tuple(np.median(times, axis=0)), tuple(np.max(times, axis=0))]


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--folder", type=Path, help="to keep the stack in, or that has it")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        if not (folder / "outcrops.geojson").exists():
            write_input(folder, options.side, 0)
        print("| View | First picture | Median stroke | Slowest stroke |\n|---|--:|--:|--:|")
        for cells in (options.side, options.side // 8):
            times = [f"{clock:.2f} s ({cpu:.2f} s CPU)" for clock, cpu in measure(folder, cells)]
            print(f"| {cells} × {cells} | {' | '.join(times)} |", flush=True)
