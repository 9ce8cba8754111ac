"""Time a move of the dock's slider for the number of classes, on the benchmark stack.

The peer is what it replaces: a whole run with another number.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from qgis.core import QgsProject, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QEventLoop, QTimer

from ..api.rasters import kmeans
from ..core.formats.driver import load_driver
from ..core.interpret.explore import open_result
from ..core.interpret.trials import adjustable_method
from ..scripts.headless import start_qgis
from ..ui.explorer.trial_panel import TrialPanel
from .stack import LAYERS, UNITS, write_layers

_CANVAS = (1600, 1000)
_MOVES = (9, 6, 12, 5, 10, 16)
# Seconds on the clock and of the processor
Seconds = tuple[float, float]


class Stopwatch:
    """Runs Qt's events while it waits, and keeps the longest time that they were held up."""

    def __init__(self) -> None:
        self.longest_stall = 0.0
        self.restart()

    def restart(self) -> None:
        """Count from now."""
        self._start = time.perf_counter(), time.process_time()

    def call(self, work: Callable[[], object]) -> None:
        """Do something on the main thread."""
        before = time.perf_counter()
        work()
        self.longest_stall = max(self.longest_stall, time.perf_counter() - before)

    def wait(self, until: Callable[[], object]) -> Seconds:
        """Return the time since the start, once the condition holds."""
        while not until():
            loop = QEventLoop()
            QTimer.singleShot(2, loop.quit)
            self.call(loop.exec)
        return time.perf_counter() - self._start[0], time.process_time() - self._start[1]


def time_moves(path: Path, zoom: int) -> tuple[list[Seconds], list[Seconds], float]:
    """Return each move's time to its first repaint and to its last, and the longest stall.

    The view is 1/`zoom` of the map's side.
    """
    result = open_result(path, load_driver("gdal"))
    method = result and result.model and adjustable_method(result.model)
    if not result or not method:
        raise SystemExit(f"{path} is not a map of K-means.")
    layer, canvas = QgsProject.instance().addMapLayer(QgsRasterLayer(str(path))), QgsMapCanvas()
    canvas.resize(*_CANVAS)
    canvas.show()
    canvas.setDestinationCrs(layer.crs())
    canvas.setLayers([layer])
    canvas.setExtent(layer.extent().scaled(1 / zoom))
    panel, watch = TrialPanel(layer, result, method, canvas), Stopwatch()
    events: list[str] = []
    panel.preview.drawn.connect(lambda _: events.append("drawn"))
    panel.preview.finished.connect(lambda: events.append("fitted"))
    panel.preview.failed.connect(lambda problem: events.append("failed"))
    canvas.renderStarting.connect(lambda: events.append("painting"))
    canvas.mapCanvasRefreshed.connect(lambda: events.append("painted"))

    def painted(pictures: int) -> bool:
        if "failed" in events:
            raise SystemExit(panel.words.text())
        seen = iter(events)
        return all(event in seen for event in [*["drawn"] * pictures, "painting", "painted"])

    canvas.refresh()
    watch.wait(lambda: painted(0))
    first, last, watch.longest_stall = [], [], 0.0
    for clusters in _MOVES:
        events.clear()
        watch.restart()
        watch.call(partial(panel.classes.setValue, clusters))
        first.append(watch.wait(lambda: painted(1)))
        last.append(watch.wait(lambda: "fitted" in events and painted(events.count("drawn"))))
    panel.close_down()
    canvas.setLayers([])
    QgsProject.instance().clear()
    return first, last, watch.longest_stall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, watch = Path(name), Stopwatch()
        write_layers(folder, options.side, 0)
        layers = [folder / f"layer{number}.tif" for number in range(LAYERS)]
        kmeans(layers, output=folder / "map.tif", clusters=UNITS)
        watch.restart()
        kmeans(layers, output=folder / "again.tif", clusters=_MOVES[0])
        whole = watch.wait(lambda: True)
        print(f"A whole run takes {whole[0]:.2f} s, and {whole[1]:.2f} s of processor time.\n")
        print("| View | Repaint | Seconds | Of the processor | Share of a whole run |")
        print("|---|---|--:|--:|--:|")
        for view, zoom in (("Whole map", 1), ("A tenth of its side", 10)):
            first, last, stall = time_moves(folder / "map.tif", zoom)
            rows = {
                "First move, nothing read yet": first[0],
                "Slowest later move": max(first[1:]),
                "Median later move": statistics.median_low(first[1:]),
                "Median with the full fit": statistics.median_low(last),
            }
            for what, (clock, cpu) in rows.items():
                print(f"| {view} | {what} | {clock:.2f} | {cpu:.2f} | {clock / whole[0]:.2f} |")
            print(f"| {view} | Longest stall of the window | {stall:.2f} | | |")


if __name__ == "__main__":
    _running = start_qgis()
    main()
