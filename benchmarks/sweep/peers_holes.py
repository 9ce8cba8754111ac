"""Plain scripts for drill holes and soundings."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from .peers import CRS, LEVELS, THICKNESS, TOP


def _write(table: pd.DataFrame, kind: str) -> None:
    """As a "table" in CSV, or through QGIS as a "layer" of points."""
    if kind == "table":
        table.to_csv("out.csv", index=False)
        return
    from qgis import core
    from qgis.PyQt.QtCore import QMetaType

    kinds = {"f": QMetaType.Type.Double, "i": QMetaType.Type.LongLong}
    fields, features = core.QgsFields(), []
    for name, dtype in table.dtypes.items():
        fields.append(core.QgsField(name, kinds.get(dtype.kind, QMetaType.Type.QString)))
    rows = table.to_numpy(object, na_value=None).tolist()
    for row, point in zip(rows, table[["x", "y", "z"]].to_numpy().tolist(), strict=True):
        features.append(feature := core.QgsFeature())
        feature.setAttributes(row)
        feature.setGeometry(core.QgsPoint(*point))
    layout = fields, core.Qgis.WkbType.PointZ, core.QgsCoordinateReferenceSystem(CRS)
    output, context = str(Path("out.gpkg").resolve()), core.QgsProcessingContext()
    sink, _ = core.QgsProcessingUtils.createFeatureSink(output, context, *layout)
    sink.addFeatures(features, core.QgsFeatureSink.Flag.FastInsert)


def _stations(depths: Floats, azimuths: Floats, dips: Floats) -> Floats:
    """The (3, stations) offsets from the collar, by minimum curvature. Angles are in radians."""
    ways = np.array(
        [np.cos(dips) * np.sin(azimuths), np.cos(dips) * np.cos(azimuths), np.sin(dips)]
    )
    bends = np.arccos((ways[:, 1:] * ways[:, :-1]).sum(axis=0).clip(-1, 1)).clip(1e-9)
    steps = (ways[:, 1:] + ways[:, :-1]) * np.diff(depths) * np.tan(bends / 2) / bends
    return np.column_stack([np.zeros(3), steps.cumsum(axis=1)])


def desurvey(kind: str) -> None:
    """A hole at a time, along straight lines between its stations."""
    collars = pd.read_csv("collars.csv", index_col="hole")
    surveys, table = pd.read_csv("surveys.csv"), pd.read_csv("intervals.csv")
    readings = np.array([surveys["depth"], *np.radians([surveys["azimuth"], surveys["dip"]])])
    middles, surveyed = (
        (table["from"] + table["to"]).to_numpy() / 2,
        surveys.groupby("hole").indices,
    )
    points = np.array(collars.loc[table["hole"], ["x", "y", "z"]], float)
    for hole, rows in table.groupby("hole").indices.items():
        depths, *angles = readings[:, surveyed[hole]]
        offsets = [np.interp(middles[rows], depths, axis) for axis in _stations(depths, *angles)]
        points[rows] += np.transpose(offsets)
    table[["x", "y", "z"]] = points.round(3)
    _write(table, kind)


def soundings(kind: str) -> None:
    table = pd.read_csv("soundings.csv")
    values, thick = (table.filter(like=name).to_numpy() for name in ("rho_", "thk_"))
    thick = np.column_stack([thick, thick[:, -1]])
    bases, rows = thick.cumsum(axis=1), table.loc[table.index.repeat(values.shape[1])]
    layers = {"from": (bases - thick).ravel(), "to": bases.ravel(), "rho": values.ravel()}
    layers["z"] = rows["topo"].to_numpy() - (bases - thick / 2).ravel()
    _write(rows[["line", "x", "y"]].assign(**layers).round(4).reset_index(names="sounding"), kind)


def backflag(kind: str) -> None:
    import rasterio

    # From the CSV file even beside Processing, where we read a layer, which is slower.
    table = pd.read_csv("placed.csv")
    with rasterio.open("levels.tif") as raster:
        classes = raster.read(list(range(1, LEVELS + 1)))
        columns, rows = ~raster.transform @ (table["x"].to_numpy(), table["y"].to_numpy())
    cells = np.floor([(TOP - table["z"]) / THICKNESS, rows, columns]).astype(int)
    inside = ((cells.T >= 0) & (classes.shape > cells.T)).all(axis=1)
    table["class"] = pd.Series(classes[tuple(cells[:, inside])], table.index[inside], "Int64")
    _write(table, kind)
