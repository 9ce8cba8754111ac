"""Cluster a generated survey and 3D model in QGIS, and leave a project, pictures and reports."""

from __future__ import annotations

import sys
from pathlib import Path

from qgis.core import (
    QgsDoubleRange,
    QgsProcessingContext,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedRectangle,
    QgsVectorLayer,
)

from ..core.demo import generate_volume, write_grid, write_models, write_survey
from .headless import draw_map, run_in_qgis


def cluster_volcano(folder: Path, context: QgsProcessingContext) -> QgsRasterLayer:
    """Cluster the 3D models, name the classes from the drill holes, and add both to the project."""
    import processing

    volume, inputs = generate_volume(), folder / "volcano"
    mesh, models = write_models(volume, inputs)
    write_grid(inputs / "dem.tif", volume.dem_grid, volume.dem)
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
    paths = write_survey(folder / "survey")
    inputs = [QgsRasterLayer(str(path), path.stem) for path in paths]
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
    run_in_qgis(lambda: run_demo(Path(sys.argv[1] if len(sys.argv) > 1 else "demo")))
