"""Write a GeoPackage of points with ten assay fields: a folder, a side and a seed."""

import sys
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr, osr

FIELDS = ("Rb", "Sr", "Zr", "Nb", "Ba", "La", "Ce", "Nd", "Sm", "Yb")


def write(path: Path, side: int, seed: int) -> None:
    """`side` squared points in six units, scattered in no order."""
    gdal.UseExceptions()
    random = np.random.default_rng(seed)
    places = random.uniform(0, 100_000, (side**2, 2))
    units = (places[:, 0] // 33_334 * 2 + places[:, 1] // 50_000).astype(int)
    values = random.normal(50, 10, (6, len(FIELDS)))[units]
    values += random.normal(0, 4, values.shape)
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(32633)
    with ogr.GetDriverByName("GPKG").CreateDataSource(str(path)) as file:
        layer = file.CreateLayer(path.stem, crs, ogr.wkbPoint)
        layer.CreateFields([ogr.FieldDefn(name, ogr.OFTReal) for name in FIELDS])
        feature, point = ogr.Feature(layer.GetLayerDefn()), ogr.Geometry(ogr.wkbPoint)
        layer.StartTransaction()
        for (x, y), row in zip(places.tolist(), values, strict=True):
            point.SetPoint_2D(0, 400_000 + x, 4_500_000 + y)
            feature.SetGeometry(point)
            feature.SetFID(-1)
            for index, value in enumerate(row.tolist()):
                feature.SetField(index, value)
            layer.CreateFeature(feature)
        layer.CommitTransaction()


if __name__ == "__main__":
    write(Path(sys.argv[1]) / "points.gpkg", int(sys.argv[2]), int(sys.argv[3]))
