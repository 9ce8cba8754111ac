"""The styled GeoPackage and the KMZ, from the Processing tool and from the API."""

import re
import shutil
import sqlite3
from contextlib import closing
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest
import rasterio
import shapely
from osgeo import ogr
from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings, QgsVectorLayer
from qgis.PyQt.QtCore import QSize
from rasterio.warp import transform

import lithocluster
from lithocluster import cli
from lithocluster.tests.support import surveys

NAME, NOTE = "<b>Grès</b> [% 1 %]", "Walk & <look>"
KML = "{http://www.opengis.net/kml/2.2}"
# The order of elements in OGC's schema for KML 2.2
_FEATURE = "name open Snippet description styleUrl Style ExtendedData "
ORDER = {
    "Document": _FEATURE + "Folder",
    "Folder": _FEATURE + "Placemark",
    "Placemark": _FEATURE + "Point LineString Polygon MultiGeometry",
    "Style": "IconStyle LabelStyle LineStyle PolyStyle BalloonStyle",
    "LineStyle": "color width",
    "PolyStyle": "color fill outline",
    "Polygon": "tessellate outerBoundaryIs innerBoundaryIs",
    "LineString": "tessellate coordinates",
}


def make_map(folder, **profile):
    """Three stripes of 4.5 km², an island of the third in the first, and one hot spot."""
    grids = surveys.units()[0]
    for grid in grids.values():
        grid[10:20, 10:20] = grid[10:20, 70:80]
    grids["K"][40:43, 44:47] += 1
    paths = surveys.write_all(folder / "in", grids, **profile)
    lithocluster.kmeans(paths, clusters=3, spatial=0, output=folder / "map.tif")
    first = int(surveys.read(folder / "map.tif")[0, 0])
    stored = lithocluster.open_result(folder / "map.tif").recoloured({first: (200, 100, 0)})
    stored.renamed({first: NAME}).noted({first: NOTE}).save()
    return folder / "map.tif"


@pytest.fixture(params=["processing", "command"])
def export(request, processing):
    def export(result, output):
        if request.param == "command":
            assert cli.run(["export", str(result), "--output", str(output), "--quiet"]) == 0
        else:
            processing.run("lithocluster:export", {"RESULT": str(result), "OUTPUT": str(output)})
        return output

    return export


def draw(layer, extent):
    """The picture at ten pixels to a cell, and its labels."""
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setOutputSize(QSize(900, 600))
    settings.setExtent(extent)
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    placed = job.takeLabelingResults()
    return job.renderedImage(), {label.labelText for label in placed.labelsWithinRect(extent)}


def test_a_geopackage_opens_styled_and_labelled_on_its_own(export, tmp_path):
    (tmp_path / "work").mkdir()
    shutil.move(export(make_map(tmp_path / "work"), tmp_path / "work" / "a.gpkg"), tmp_path)
    shutil.rmtree(tmp_path / "work")
    path = tmp_path / "a.gpkg"
    assert tmp_path.name.encode() not in path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    units, contacts, targets = (
        QgsVectorLayer(f"{path}|layername={name}") for name in ("units", "contacts", "targets")
    )
    assert (units.featureCount(), contacts.featureCount()) == (4, 3)
    assert {row["note"] for row in units.getFeatures() if row["name"] == NAME} == {NOTE}
    picture, labels = draw(units, units.extent())
    assert picture.pixelColor(20, 580).getRgb()[:3] == pytest.approx((216, 146, 76), abs=2)
    assert NAME in labels
    assert draw(contacts, units.extent())[0].pixelColor(300, 300).lightness() < 200
    assert "T1" in draw(targets, units.extent())[1]
    best = next(targets.getFeatures("rank = 1"))
    assert best.geometry().contains(502_275, 6_997_925) and best["reason"].startswith("high K")


def test_a_kmz_is_valid_coloured_and_in_its_place(export, tmp_path):
    path = export(make_map(tmp_path), tmp_path / "a.kmz")
    with ZipFile(path) as archive:
        assert archive.namelist() == ["doc.kml"]
        root = ElementTree.fromstring(archive.read("doc.kml"))
    for tag, order in ORDER.items():
        for element in root.iter(KML + tag):
            places = [order.split().index(child.tag.removeprefix(KML)) for child in element]
            assert places == sorted(places)
    styles = {f"#{style.get('id')}": style for style in root.iter(KML + "Style")}
    assert {url.text for url in root.iter(KML + "styleUrl")} == set(styles)
    mark = next(m for m in root.iter(KML + "Placemark") if m.findtext(KML + "name") == NAME)
    style = styles[mark.findtext(KML + "styleUrl")]
    assert style.findtext(f"{KML}PolyStyle/{KML}color") == "b20064c8"
    assert re.search(r"purity</td><td>\d+(\.\d)?<", mark.findtext(KML + "description"))
    assert "opacity" not in mark.findtext(KML + "description")
    for description in root.iter(KML + "description"):
        assert "<b>Gr" not in description.text and "<look>" not in description.text

    source = ogr.Open(str(path))
    shapes = {
        name: [
            (row["Name"], shapely.from_wkt(row.GetGeometryRef().ExportToIsoWkt()))
            for row in source.GetLayerByName(name)
        ]
        for name in ("Units", "Contacts", "Labels", "Targets")
    }
    assert [len(shapes[name]) for name in ("Units", "Contacts", "Labels")] == [4, 3, 4]
    assert shapes["Targets"][0][0] == "Target 1"
    unit = dict(shapes["Units"])[NAME]
    assert unit.is_valid and unit.exterior.is_ccw and not unit.interiors[0].is_ccw
    assert unit.contains(dict(shapes["Labels"])[NAME])
    east, north = transform("EPSG:4326", surveys.CRS, *unit.exterior.xy)
    bounds = min(east), min(north), max(east), max(north)
    assert bounds == pytest.approx((500_000, 6_997_000, 501_500, 7_000_000), abs=0.1)


def test_a_kmz_keeps_longitudes_within_180(tmp_path):
    across = rasterio.Affine(0.01, 0, 179.5, 0, -0.01, -17)
    lithocluster.export(make_map(tmp_path, crs="EPSG:4326", transform=across), tmp_path / "a.kmz")
    with ZipFile(tmp_path / "a.kmz") as archive:
        lists = ElementTree.fromstring(archive.read("doc.kml")).iter(KML + "coordinates")
    east = np.array([float(pair.split(",")[0]) for each in lists for pair in each.text.split()])
    assert np.abs(east).max() <= 180
    assert ((east % 360).min(), (east % 360).max()) == pytest.approx((179.5, 180.4))


def test_without_its_layers_a_map_is_exported_with_no_targets(tmp_path):
    result = make_map(tmp_path)
    shutil.rmtree(tmp_path / "in")
    with pytest.warns(UserWarning, match="no targets.*cannot be found"):
        layers = lithocluster.export(result, tmp_path / "a.gpkg")
    assert layers.targets is None and len(layers.units) == 4
    assert ogr.Open(str(tmp_path / "a.gpkg")).GetLayerByName("targets") is None


@pytest.mark.parametrize(("name", "message"), [("a.kmz", "no CRS"), ("a.shp", ".gpkg or .kmz")])
def test_a_refusal_keeps_the_earlier_file(name, message, tmp_path):
    result = make_map(tmp_path, crs=None)
    (tmp_path / name).write_bytes(b"earlier")
    with pytest.raises(lithocluster.LithoClusterError, match=message):
        lithocluster.export(result, tmp_path / name)
    assert (tmp_path / name).read_bytes() == b"earlier"


def test_a_target_in_a_joined_class_has_the_number_of_its_unit(tmp_path):
    result = make_map(tmp_path)
    stored, classes = lithocluster.open_result(result), surveys.read(result)
    stored.renamed({1: "Granite", 2: "Granite", 3: "Granite"}).save()
    assert classes[41, 45] != 1
    lithocluster.export(result, output=tmp_path / "a.gpkg")
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database:
        for layer in ("units", "targets"):
            assert database.execute(f"SELECT DISTINCT class FROM {layer}").fetchall() == [(1,)]


def test_a_geopackage_is_of_a_version_that_older_programs_open_without_warning(export, tmp_path):
    with closing(sqlite3.connect(export(make_map(tmp_path), tmp_path / "a.gpkg"))) as database:
        assert database.execute("PRAGMA user_version").fetchone()[0] < 10400
