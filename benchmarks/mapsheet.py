"""Time a map sheet of the benchmark stack against QGIS's own hillshade and a plain layout."""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsProject, QgsRasterLayer

from ..api.rasters import kmeans
from ..scripts.headless import draw_map, run_in_qgis
from .stack import LAYERS, UNITS, write_layers

_PEER = "QGIS's hillshade, and a picture of a plain layout"


def contenders(folder: Path) -> dict[str, Callable[[], object]]:
    """The first layer stands in for a DEM."""
    import processing

    project, result, dem = QgsProject.instance(), folder / "classes.tif", folder / "layer0.tif"

    def plain() -> None:
        processing.run("native:hillshade", {"INPUT": str(dem), "OUTPUT": str(folder / "shade.tif")})
        draw_map(project, project.addMapLayer(QgsRasterLayer(str(result))), folder / "plain.png")

    def sheet(paper: int) -> Callable[[], object]:
        files = {"RESULT": str(result), "DEM": str(dem), "OUTPUT": str(folder / "sheet.pdf")}
        return lambda: processing.run("lithocluster:mapsheet", files | {"PAPER": paper})

    return {_PEER: plain, "Layout and PDF, A3": sheet(1), "Layout and PDF, A0": sheet(4)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_layers(folder, options.side, 0)
        layers = [folder / f"layer{number}.tif" for number in range(LAYERS)]
        kmeans(layers, output=folder / "classes.tif", clusters=UNITS)
        jobs = contenders(folder)
        times: dict[str, list[tuple[float, float]]] = {job: [] for job in jobs}
        for _ in range(options.repeats):
            for job, work in jobs.items():
                start, cpu = time.perf_counter(), time.process_time()
                work()
                times[job].append((time.perf_counter() - start, time.process_time() - cpu))
                QgsProject.instance().clear()
    medians = {job: list(map(statistics.median, zip(*t, strict=True))) for job, t in times.items()}
    print("| Job | Seconds | CPU seconds | Times the peer |\n|---|--:|--:|--:|")
    for job, (seconds, cpu) in medians.items():
        print(f"| {job} | {seconds:.1f} | {cpu:.1f} | {seconds / medians[_PEER][0]:.1f} |")


if __name__ == "__main__":
    run_in_qgis(main)
