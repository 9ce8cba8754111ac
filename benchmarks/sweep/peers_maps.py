"""Plain scripts that interpret, cut and convert rasters."""

from __future__ import annotations

import csv
import json
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .peers import (
    CRS,
    LEVELS,
    SAMPLE,
    THICKNESS,
    TOP,
    in_blocks,
    read_grids,
    sampled,
    values_at,
    write_raster,
)


def _read(name: str, bands: Any = 1) -> tuple[Any, Any]:
    import rasterio

    with rasterio.open(name) as raster:
        return raster.read(bands), raster.transform


def similar() -> None:
    """Mahalanobis distance to the nearest target, ranked against a sample."""
    bands, transform = read_grids()
    cells = bands.reshape(len(bands), -1).T
    sample, mean, spread = sampled(cells)
    sphere = np.linalg.cholesky(np.linalg.inv(np.cov((sample * spread).T))).astype("float32")
    targets = (values_at("targets.geojson", bands, transform)[0] - mean) @ sphere

    def squared(part: Any) -> Any:
        part = sphere.T @ (part - mean).T
        return ((targets**2).sum(1)[:, None] - 2 * targets @ part).min(0) + (part**2).sum(0)

    steps = np.quantile(squared(sample * spread + mean), np.linspace(0, 1, 1001))
    ranks = in_blocks(
        cells, lambda part: np.interp(squared(part), steps, np.linspace(100, 0, 1001))
    )
    write_raster("out.tif", ranks.astype("float32").reshape(bands[:1].shape), transform)


def derive() -> None:
    """Harmonica's filters, with no padding and no filling of holes."""
    import harmonica
    import xarray

    values, transform = _read("layer0.tif")
    north, east = (np.arange(side) * transform.a for side in values.shape)
    grid = xarray.DataArray(np.nan_to_num(values[::-1]), {"northing": north, "easting": east})
    grids = [
        harmonica.reduction_to_pole(grid, 60, 10),
        -harmonica.derivative_upward(grid),
        harmonica.tilt_angle(grid),
        harmonica.upward_continuation(grid, 200),
    ]
    write_raster("out.tif", np.array(grids, "float32")[:, ::-1], transform)


def compare() -> None:
    from rasterio.features import rasterize
    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics

    classes, transform = _read("classes.tif")
    features = json.loads(Path("known.geojson").read_text())["features"]
    shapes = [(each["geometry"], int(each["properties"]["rock"][5:])) for each in features]
    known = rasterize(shapes, classes.shape, transform=transform, dtype="uint8")
    pair = known[known > 0], classes[known > 0]
    counts = np.bincount(pair[0] * 9 + pair[1], minlength=81).reshape(9, 9)
    right = counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum()
    scores = right, metrics.adjusted_rand_score(*pair), metrics.adjusted_mutual_info_score(*pair)
    np.savetxt("out.csv", counts, "%d", ",", footer=str(scores))


def nameclasses() -> None:
    classes, values = _read("classes.tif")[0], _read("layer0.tif")[0]
    _, *units = csv.reader(Path("units.csv").read_text().splitlines())
    with Path("out.csv").open("w") as file:
        for number in range(1, classes.max() + 1):
            median = np.median(values[classes == number])
            fits = [name for name, low, high in units if float(low) <= median <= float(high)]
            print(number, " or ".join(fits), sep=",", file=file)


def _polygonize(numbers: Any, transform: Any, columns: dict[str, Any], name: str) -> None:
    """A GeoPackage of the patches. Each column has a value for every number, from 0."""
    from osgeo import gdal, gdal_array, ogr, osr

    gdal.UseExceptions()
    raster = gdal_array.OpenArray(numbers.astype("int32", copy=False))
    raster.SetGeoTransform(transform.to_gdal())
    band, crs = raster.GetRasterBand(1), osr.SpatialReference()
    crs.SetFromUserInput(CRS)
    with ogr.GetDriverByName("GPKG").CreateDataSource(f"out.{name}.gpkg") as file:
        layer = file.CreateLayer(name, crs, ogr.wkbPolygon)
        layer.CreateField(ogr.FieldDefn("number", ogr.OFTInteger))
        layer.CreateFields([ogr.FieldDefn(field, ogr.OFTReal) for field in columns])
        layer.StartTransaction()
        gdal.Polygonize(band, band, layer, 0)
        for feature in list(layer):
            for field, values in columns.items():
                feature[field] = float(values[feature["number"]])
            layer.SetFeature(feature)
        layer.CommitTransaction()


def polygons() -> None:
    from rasterio.features import sieve
    from skimage.measure import label

    (original, opacity), transform = _read("classes.tif", [1, 2])
    classes = sieve(original, 25)
    numbers = label(classes, connectivity=1)
    cells = np.bincount(numbers.ravel()).clip(1)
    maps = {"class": classes, "opacity": opacity, "purity": classes == original}
    means = {
        name: np.bincount(numbers.ravel(), each.ravel()) / cells for name, each in maps.items()
    }
    _polygonize(numbers, transform, means | {"area": cells * transform.a**2}, "units")


def anomalies() -> None:
    from scipy import ndimage

    distance, transform = _read("distance.tif")
    threshold = np.percentile(distance, 99)
    above = distance > threshold
    numbers, count = ndimage.label(above, np.ones((3, 3)))
    owners, values = numbers[above], distance[above]
    scores = np.bincount(owners, values - threshold) * (np.bincount(owners) >= 4)
    best = np.argsort(-scores)[:25]
    ranks = np.zeros(count + 1, "int32")
    ranks[best] = np.arange(1, len(best) + 1)
    peaks = ndimage.maximum(values, owners, best)
    columns = {"score": np.r_[0, scores[best]], "peak": np.r_[0, peaks]}
    _polygonize(ranks[numbers], transform, columns, "targets")


def export() -> None:
    """Units and targets, with no contacts or styles, and from distances that are saved already."""
    polygons()
    anomalies()


def visits() -> None:
    """The faintest cells of a sample, no two of them nearer than a tenth of the map's side."""
    opacity, transform = _read("mapped.tif", 2)
    cells = np.random.default_rng(0).integers(opacity.shape, size=(SAMPLE, 2))
    cells = cells[opacity[tuple(cells.T)].argsort()]
    chosen: list[tuple[float, float]] = []
    while len(chosen) < 30 and len(cells):
        chosen.append(transform @ tuple(cells[0, ::-1] + 0.5))
        cells = cells[np.hypot(*(cells - cells[0]).T) > len(opacity) / 10]
    np.savetxt("out.csv", chosen, "%.1f", ",")


def importgeosoft() -> None:
    from rasterio import Affine

    data = Path("survey.grd").read_bytes()
    width, height, _, across, down, west, south = struct.unpack_from("<3i4d", data, 8)
    (count,) = struct.unpack_from("<i", data, 520)
    starts = np.frombuffer(data, "<i8", count, 528)
    ends = starts + np.frombuffer(data, "<i4", count, 528 + 8 * count)
    blocks = [zlib.decompress(data[a + 16 : b]) for a, b in zip(starts, ends, strict=True)]
    values = np.frombuffer(b"".join(blocks), "<f4").reshape(1, height, width)[:, ::-1]
    place = Affine(across, 0, west - across / 2, 0, -down, south + down * (height - 0.5))
    write_raster("out.tif", np.where(values <= -1e32, np.nan, values), place)


def slice3d() -> None:
    """The classes at an elevation of 0, and their opacity."""
    level = int(TOP / THICKNESS) + 1
    write_raster("out.tif", *_read("levels.tif", [level, LEVELS + level]))


def section3d() -> None:
    from rasterio import Affine

    levels, transform = _read("levels.tif", list(range(1, 2 * LEVELS + 1)))
    (line,) = json.loads(Path("line.geojson").read_text())["features"]
    start, end = (np.array(~transform @ tuple(at)) for at in line["geometry"]["coordinates"])
    columns, rows = np.linspace(start, end, int(np.hypot(*(end - start)))).astype(int).T
    section = levels[:, rows, columns].reshape(2, LEVELS, -1)
    write_raster("out.tif", section, Affine(transform.a, 0, 0, 0, -THICKNESS, TOP), None)


def body3d() -> None:
    levels, transform = _read("levels.tif", list(range(1, LEVELS + 1)))
    inside = levels == 1
    count = inside.sum(axis=0)
    maps = {
        "top": TOP - THICKNESS * inside.argmax(axis=0),
        "base": TOP - THICKNESS * (LEVELS - inside[::-1].argmax(axis=0)),
        "thickness": THICKNESS * count,
    }
    for name, values in maps.items():
        band = np.where(count > 0, values, np.nan).astype("float32")
        write_raster(f"out.{name}.tif", band[None], transform)
