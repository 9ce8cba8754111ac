"""Cluster a generated survey and 3D model in QGIS, and leave a project, pictures and reports."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from qgis.core import (
    QgsDoubleRange,
    QgsProcessingContext,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedRectangle,
    QgsVectorLayer,
)

from ..core.demo_survey import generate_survey
from ..core.demo_volume import generate_volume, write_models
from ..core.formats.driver import Layout, load_driver
from ..core.grid import Grid
from .headless import draw_map, start_qgis


def write_survey(folder: Path) -> list[Path]:
    """One GeoTIFF per layer, and truth.tif with the units that they were made from."""
    survey = generate_survey()
    height, width = survey.truth.shape
    grid = Grid(height, width, survey.transform, survey.crs)
    folder.mkdir(parents=True, exist_ok=True)
    grids: dict[str, NDArray[Any]] = {**survey.layers, "truth": survey.truth}
    for name, values in grids.items():
        _write_grid(folder / f"{name}.tif", grid, values, 0 if name == "truth" else float("nan"))
    return [folder / f"{name}.tif" for name in survey.layers]


def _write_grid(path: Path, grid: Grid, values: NDArray[Any], nodata: float) -> None:
    layout = Layout(grid, values.dtype.name, (path.stem,), nodata, {})
    with closing(load_driver("gdal").create_raster(path, layout)) as writer:
        writer.write(1, grid.window, values)


def cluster_volcano(folder: Path, context: QgsProcessingContext) -> QgsRasterLayer:
    """Cluster the 3D models, name the classes from the drill holes, and add both to the project."""
    import processing

    volume, inputs = generate_volume(), folder / "volcano"
    mesh, models = write_models(volume, inputs)
    _write_grid(inputs / "dem.tif", volume.dem_grid, volume.dem, float("nan"))
    volume.holes.write_csv(inputs / "holes.csv")
    columns = f"xField=easting&yField=northing&zField=elevation&crs={volume.mesh.crs}"
    address = f"{(inputs / 'holes.csv').resolve().as_uri()}?{columns}"
    holes = QgsVectorLayer(address, "Drill holes", "delimitedtext")

    given = {"INPUT": list(map(str, models)), "MESH": str(mesh), "CRS": volume.mesh.crs}
    outputs = {"OUTPUT": str(folder / "kmeans3d.tif"), "REPORT": str(folder / "kmeans3d.html")}
    processing.run("lithocluster:kmeans3d", given | outputs, context=context)
    known = {"INPUT": outputs["OUTPUT"], "KNOWN": holes, "CLASS_FIELD": "unit"}
    named = {"OUTPUT": str(folder / "lithology.tif"), "TABLE": str(folder / "lithology.csv")}
    processing.run("lithocluster:compare", known | named, context=context)

    result = QgsRasterLayer(named["OUTPUT"], "Volcano in 3D")
    layers = [holes, result, QgsRasterLayer(str(inputs / "dem.tif"), "Volcano DEM")]
    context.project().addMapLayers(layers)
    return result


def run_demo(folder: Path) -> None:
    import processing

    project = QgsProject.instance()
    inputs = [QgsRasterLayer(str(path), path.stem) for path in write_survey(folder / "survey")]
    project.setCrs(inputs[0].crs())
    project.viewSettings().setDefaultViewExtent(
        QgsReferencedRectangle(inputs[0].extent(), inputs[0].crs())
    )
    project.addMapLayers(inputs)
    context = QgsProcessingContext()
    context.setProject(project)
    for tool, title in (("som", "SOM nodes"), ("iwkmeans", "IW k-means++"), ("kmeans", "K-means")):
        outputs = {"OUTPUT": str(folder / f"{tool}.tif"), "MODEL": str(folder / f"{tool}.json")}
        outputs["REPORT"] = str(folder / f"{tool}.html")
        processing.run(f"lithocluster:{tool}", {"INPUT": inputs, **outputs}, context=context)
        result = project.addMapLayer(QgsRasterLayer(outputs["OUTPUT"], title))
    volcano = cluster_volcano(folder, context)
    for node in project.layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(node.layer() is result)
        node.setExpanded(node.layer() is result)
    project.write(str(folder / "demo.qgz"))
    draw_map(project, result, folder / "map.png")
    level = volcano.elevationProperties().bandForElevationRange(volcano, QgsDoubleRange(940, 960))
    volcano.renderer().setInputBand(level)
    volcano.setName("Volcano at 950 m elevation")
    draw_map(project, volcano, folder / "volcano.png")
    print(f"Look at {folder / 'map.png'} and {folder / 'kmeans.html'}.")
    print(f"In 3D: {folder / 'volcano.png'} and {folder / 'kmeans3d.html'}.")
    print(f"To open the project: python3 dev.py qgis {folder / 'demo.qgz'}")


if __name__ == "__main__":
    running = start_qgis()
    run_demo(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
    sys.stdout.flush()
    os._exit(0)  # QGIS's objects do not always survive Python's order of clean-up
