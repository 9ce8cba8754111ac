"""The tools that take a class raster, given a 3D model."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsRasterLayer,
    QgsVectorLayer,
)

import lithocluster
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.formats.table import Table
from lithocluster.core.mesh import Mesh
from lithocluster.core.model.classes import Legend, MapClass
from lithocluster.core.volumes.levels import write_levels
from lithocluster.tests.support.surveys import CRS, write

# Two rows and two columns of 50 m. The west is a hill of class 1; 2 and then 3 lie under it all.
MESH = Mesh(
    np.array([100.0, 60, 20, -100]),
    7_000_000 - np.array([0.0, 50, 100]),
    500_000 + np.array([0.0, 50, 100]),
    crs=CRS,
    unit=1.0,
)
CLASSES = np.array([[[1, 0]] * 2, [[2, 2]] * 2, [[3, 3]] * 2], np.uint8)
WEST, EAST = "500025 6999975", "500075 6999975"


def written(folder, mesh=MESH):
    classes = tuple(MapClass((80 * n, 0, 0), f"kind {n}", (2 + n / 4,)) for n in (1, 2, 3))
    legend = Legend(("density",), classes, (2, 4, 4), volumes=(2e-4, 4e-4, 12e-4))
    columns = ("Volume km3", float), ("Median density", float), ("Level density", str)
    summary = Table(columns, [(2e-4, 2.25, "low"), (4e-4, 2.5, "medium"), (12e-4, 2.75, "high")])
    path, rest = folder / "model.tif", (load_driver("gdal"), lithocluster.Feedback())
    write_levels(path, mesh, CLASSES, CLASSES * 85, legend, summary, "Class", *rest)
    return str(path)


@pytest.fixture
def run(processing, tmp_path):
    """A tool's log, and its table by column."""

    def run(tool="compare", mesh=MESH, **parameters):
        feedback, table = QgsProcessingFeedback(), tmp_path / "table.csv"
        given = {"INPUT": parameters.get("INPUT") or written(tmp_path, mesh), "TABLE": str(table)}
        parameters = given | {"CLASS_FIELD": "unit"} | parameters
        processing.run(f"lithocluster:{tool}", parameters, feedback=feedback)
        with table.open(encoding="utf-8-sig") as file:
            columns = zip(*csv.reader(file), strict=True)
        return {name: cells for name, *cells in columns} | {"log": feedback.textLog()}

    return run


def known(kind, *features):
    """From each feature's coordinates, unit and, optionally, text for the field "up"."""
    layer = QgsVectorLayer(f"{kind}?crs={CRS}&field=unit:string&field=up:string", "known", "memory")
    for place, unit, *up in features:
        feature = QgsFeature(layer.fields())
        feature.setGeometry(QgsGeometry.fromWkt(f"{kind}({place})"))
        feature.setAttributes([unit, *(up or [None])])
        layer.dataProvider().addFeature(feature)
    return layer


def test_a_surface_map_meets_the_top_rock_cell_of_each_column(run, tmp_path):
    ring = "(500000 7000000, 500100 7000000, 500100 6999900, 500000 6999900, 500000 7000000)"
    assert run(KNOWN=known("Polygon", (ring, "Tuff")))["n Tuff"] == ["2", "2", "0"]
    grid = write(tmp_path / "map.tif", np.array([[7, 8], [7, 8]], "uint8"))
    assert run(KNOWN_RASTER=str(grid))["dominant_unit"] == ["7", "8", ""]
    found = run(KNOWN=known("Point", (WEST, "Tuff"), (EAST, "Clay")))
    assert found["dominant_unit"] == ["Tuff", "Clay", ""] and "top rock cell" in found["log"]


def test_points_with_z_meet_the_cell_that_holds_them_and_the_rest_are_counted(run):
    inside = (f"{WEST} 70", "Tuff"), (f"{WEST} 59", "Clay"), (f"{EAST} 0", "Granite")
    outside = (f"{EAST} 70", "Tuff"), (f"{EAST} -101", "Tuff"), ("500101 6999975 0", "Tuff")
    found = run(KNOWN=known("PointZ", *inside, *outside))
    assert found["dominant_unit"] == ["Tuff", "Clay", "Granite"]
    assert found["compared"] == ["1", "1", "1"]
    for reason in ("in air", "beside the model", "above or below the model"):
        assert f"1 of 6 points, which lie {reason}" in found["log"]


def test_a_z_that_is_all_zero_is_not_sea_level_but_a_field_that_is_all_zero_is(run):
    points = known("PointZ", (f"{WEST} 0", "Tuff", "0"), (f"{EAST} 0", "Clay", "0"))
    found = run(KNOWN=points)
    assert found["compared"] == ["1", "1", "0"] and "not as sea level" in found["log"]
    assert run(KNOWN=points, ELEVATION_FIELD="up")["compared"] == ["0", "0", "2"]


def test_an_elevation_field_is_in_metres_even_if_the_model_is_in_km(run):
    points = known("Point", (WEST, "Clay", " 30"), (WEST, "Granite", "−50.5"), (WEST, "Tuff", ""))
    mesh = replace(MESH, levels=MESH.levels / 1000, unit=1000.0)
    found = run(mesh=mesh, KNOWN=points, ELEVATION_FIELD="up")
    assert found["dominant_unit"] == ["", "Clay", "Granite"]
    assert "1 of 3 points, which have no elevation" in found["log"]


@pytest.mark.parametrize("sign", ["", "-"])
def test_depth_slices_take_depths_of_either_sign_and_refuse_elevations(run, sign):
    mesh = replace(MESH, levels=MESH.levels - 100, vertical="draped")
    points = known("PointZ", (f"{WEST} 9", "Tuff", f"{sign}5"), (f"{WEST} 9", "Clay", f"{sign}50"))
    assert run(mesh=mesh, KNOWN=points, DEPTH_FIELD="up")["dominant_unit"] == ["Tuff", "Clay", ""]
    with pytest.raises(QgsProcessingException, match="DEPTH_FIELD"):
        run(mesh=mesh, KNOWN=points)


@pytest.mark.parametrize(
    ("value", "fields", "words"),
    [
        ("1,250", {"ELEVATION_FIELD": "up"}, 'holds "1,250"'),
        ("900", {"ELEVATION_FIELD": "up"}, "run from -100 to 100 m"),
        ("5", {"ELEVATION_FIELD": "rl"}, 'no field "rl"'),
        ("5", {"DEPTH_FIELD": "up"}, "desurvey"),
        ("5", {"DEPTH_FIELD": "up", "ELEVATION_FIELD": "up"}, "not both"),
    ],
)
def test_heights_that_cannot_be_placed_are_refused_with_the_cause(run, value, fields, words):
    with pytest.raises(QgsProcessingException, match=words):
        run(KNOWN=known("Point", (WEST, "Tuff", value)), **fields)


def test_a_renamed_model_differs_only_in_its_names(run, tmp_path):
    (tmp_path / "units.csv").write_text("Unit,density\nGranite,2.7-2.8\nTuff,2-2.3\nClay,2.4-2.6\n")
    copy, original = tmp_path / "named.tif", Path(written(tmp_path))
    # QGIS may add to a sidecar when it opens the raster.
    sidecars = {
        end: original.with_suffix(end).read_text(encoding="utf-8")
        for end in (".qml", ".tif.aux.xml")
    }
    run("nameclasses", INPUT=str(original), UNITS=str(tmp_path / "units.csv"), OUTPUT=str(copy))
    with rasterio.open(original) as before, rasterio.open(copy) as after:
        assert (after.read() == before.read()).all()
        assert (after.descriptions, after.profile) == (before.descriptions, before.profile)
    for ending, text in sidecars.items():
        expected = text
        for number, name in enumerate(("Tuff", "Clay", "Granite"), 1):
            expected = expected.replace(f"kind {number}", name)
        # The attribute table also gains a last column, with the names that the run gave.
        gained = r'\s*(<FieldDefn index="9">.*?</FieldDefn>|<F>kind \d</F>)'
        assert (
            re.sub(gained, "", copy.with_suffix(ending).read_text(encoding="utf-8"), flags=re.S)
            == expected
        )
    layer = QgsRasterLayer(str(copy))
    assert layer.renderer().legendSymbologyItems()[2][0] == "3 · Granite · 67%"
    assert len(layer.elevationProperties().fixedRangePerBand()) == 3


def test_a_model_that_has_lost_its_attribute_table_is_not_renamed(run, tmp_path):
    model, copy = written(tmp_path), tmp_path / "named.tif"
    Path(f"{model}.aux.xml").unlink()
    with pytest.raises(QgsProcessingException, match="apply the saved model"):
        run(INPUT=model, KNOWN=known("Point", (WEST, "Tuff")), OUTPUT=str(copy))
    assert not copy.exists()


@pytest.mark.parametrize("tool", ["polygons", "anomalies", "compare"])
def test_where_a_map_is_needed_a_model_must_be_sliced_first(run, tmp_path, tool):
    model = written(tmp_path)
    output = {"KNOWN_RASTER": model} if tool == "compare" else {"OUTPUT": "TEMPORARY_OUTPUT"}
    with pytest.raises(QgsProcessingException, match="Slice it first"):
        run(tool, INPUT=model, **output)
