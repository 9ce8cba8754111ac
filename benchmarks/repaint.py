"""Time the class explorer's redraws of maps of the benchmark stack against an ordinary repaint."""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from qgis.core import QgsMapRendererParallelJob, QgsMapSettings, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QSize

from ..api.rasters import kmeans, som
from ..core.formats.driver import load_driver
from ..core.interpret.explore import open_result
from ..scripts.headless import start_qgis
from ..ui.explorer.display import Display
from ..ui.explorer.fade import Look
from .stack import LAYERS, UNITS, write_stack

_CANVAS = QSize(1600, 1000)
_ORDINARY = "Ordinary repaint"


def time_redraws(path: Path, repeats: int) -> dict[str, list[float]]:
    """Seconds from each change to the finished picture, taken in turns."""
    result = open_result(path, load_driver("gdal"))
    if result is None:
        raise SystemExit(f"{path} is not a class raster.")
    layer = QgsProject.instance().addMapLayer(QgsRasterLayer(str(path)))
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(_CANVAS)
    settings.setExtent(layer.extent())
    random = np.random.default_rng(0)
    with closing(Display(layer, result)) as display:
        made = display.look
        changes: dict[str, Callable[[], None]] = {_ORDINARY: layer.triggerRepaint}
        if result.lattice:
            nodes = len(result.rows)
            changes["Selecting nodes"] = lambda: display.highlight(random.choice(nodes, 12) + 1)
        if result.fade:
            changes["Fade and threshold"] = lambda: display.set_look(Look(0.5, threshold=0.1))
            changes["Fade to white and threshold"] = lambda: display.set_look(Look(0, True, 0.1))
        seconds: dict[str, list[float]] = {name: [] for name in changes}
        for _ in range(repeats + 1):
            for name, change in changes.items():
                display.highlight(())
                display.set_look(made)
                start = time.perf_counter()
                change()
                job = QgsMapRendererParallelJob(settings)
                job.start()
                job.waitForFinished()
                seconds[name].append(time.perf_counter() - start)
    QgsProject.instance().clear()
    return {name: each[1:] for name, each in seconds.items()}  # the first fills GDAL's cache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_stack(folder, options.side, 0)
        layers = [folder / f"layer{number}.tif" for number in range(LAYERS)]
        som(layers, output=folder / "SOM.tif")
        kmeans(layers, output=folder / "K-means.tif", clusters=UNITS)
        print("| Map | Redraw | Milliseconds | Times an ordinary repaint |\n|---|---|--:|--:|")
        for method in ("SOM", "K-means"):
            seconds = time_redraws(folder / f"{method}.tif", options.repeats)
            ordinary = statistics.median(seconds[_ORDINARY])
            for redraw, each in seconds.items():
                median = statistics.median(each)
                print(f"| {method} | {redraw} | {1000 * median:.0f} | {median / ordinary:.2f} |")


if __name__ == "__main__":
    _running = start_qgis()
    main()
