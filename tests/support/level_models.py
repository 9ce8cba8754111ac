"""Small 3D models of classes whose answers are known."""

import math

import numpy as np
import rasterio

from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.mesh import Mesh
from lithocluster.core.model.classes import Legend, MapClass, class_colours
from lithocluster.core.volumes.levels import write_levels

UTM = "EPSG:32611"
WEST, NORTH = 500_000.0, 4_000_000.0
COLOURS = class_colours(30).tolist()


def uneven(angle=0, **changes):
    """4 × 3 × 4 cells, 100 by 60 m in plan, turned anticlockwise about the north-west corner."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    rows, columns = np.array([0.0, -30, -40, -60]), np.array([0.0, 20, 30, 60, 100])
    plan = {"rows": rows + NORTH, "columns": columns + WEST}
    if angle:
        plan = {"rows": rows, "columns": columns, "frame": (WEST, cos, -sin, NORTH, sin, cos)}
    levels = np.array([100.0, 90, 70, 40, -10])
    return Mesh(**{"levels": levels, "crs": UTM, "unit": 1.0} | plan | changes)


def numbered():
    """A class of its own for each cell of `uneven`."""
    return np.arange(1, 49, dtype="uint8").reshape(4, 3, 4)


def hill():
    """Class 1 is host rock, with air over the eastern half of the top level. Class 2 fills levels
    1 and 3 of the north-western column, and level 2 of the south-eastern."""
    classes = np.ones((4, 3, 4), "uint8")
    classes[0, :, 2:] = 0
    classes[[1, 3], 0, 0] = classes[2, 2, 3] = 2
    return classes


def written(path, mesh, classes, opacity=None, driver="gdal", feedback=None):
    count = int(classes.max())
    described = [
        MapClass(tuple(colour), f"rock <{number}>", (2.5,))
        for number, colour in enumerate(class_colours(count).tolist(), 1)
    ]
    legend = Legend(("density",), tuple(described), (1,) * count)
    driver, feedback = load_driver(driver), feedback or Feedback()
    with driver.session():
        write_levels(path, mesh, classes, opacity, legend, None, "Class", driver, feedback)
    return Layer(str(path))


def sloping_dem(path, height, slope=0.0, columns=60):
    """A plane that is `height` at the mesh's western edge, and rises eastward."""
    east = -100 + 5 * (np.arange(columns) + 0.5)
    transform = rasterio.Affine(5, 0, WEST - 100, 0, -5, NORTH + 150)
    with rasterio.open(path, "w", "GTiff", columns, 60, 1, UTM, transform, "float64") as file:
        file.write(np.tile(height + slope * east, (60, 1)), 1)
    return Layer(str(path))


def sampled(path, points, band=1):
    with rasterio.open(path) as file:
        return [values[band - 1].item() for values in file.sample(points)]


def mapped(mesh, *local):
    """Points given in metres along the mesh's columns and rows from its north-west corner."""
    _, cos, _, _, sin, _ = mesh.frame
    return [(WEST + x * cos + y * sin, NORTH + x * sin - y * cos) for x, y in local]
