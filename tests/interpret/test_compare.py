"""Comparing classes with known geology, through the Processing registry."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
    QgsPalettedRasterRenderer,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop
from qgis.PyQt.QtGui import QColor
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import lithocluster
from lithocluster.core.interpret.compare import compare_labels
from lithocluster.core.style.aux_xml import read_classes
from lithocluster.core.validity.agreement import score_agreement
from lithocluster.tests.support.rendering import legend_rows, render, result_layers
from lithocluster.tests.support.surveys import (
    CRS,
    DIAMANTINA,
    agreement,
    read,
    real,
    units,
    warp,
    write,
)

Source = QgsProcessingModelChildParameterSource


@pytest.fixture
def compare(processing, tmp_path):
    """The tool's results, with the table's rows and the log."""

    def compare(**parameters):
        feedback = parameters.pop("feedback", QgsProcessingFeedback())
        parameters = {"TABLE": str(tmp_path / "matrix.csv"), "CLASS_FIELD": "unit"} | parameters
        results = processing.run("lithocluster:compare", parameters, feedback=feedback)
        with Path(results["TABLE"]).open(encoding="utf-8-sig") as file:
            return results | {"rows": list(csv.DictReader(file)), "log": feedback.textLog()}

    return compare


@pytest.fixture
def stripes(tmp_path):
    """300 rows, so two blocks, of classes 1, 2 and 3 in stripes 30 columns wide."""
    return str(write(tmp_path / "stripes.tif", units(shape=(300, 90))[1].astype("uint8")))


def box(left, right, top=0, bottom=300):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return f"POLYGON(({', '.join(place(*corner) for corner in corners)}))"


def place(column, row):
    return f"{500_000 + 50 * column} {7_000_000 - 50 * row}"


def mapped(*features, kind="Polygon", crs=CRS):
    layer = QgsVectorLayer(f"{kind}?crs={crs}&field=unit:string", "geology", "memory")
    project = QgsProject.instance()
    transform = QgsCoordinateTransform(QgsCoordinateReferenceSystem(CRS), layer.crs(), project)
    for unit, wkt in features:
        feature, geometry = QgsFeature(layer.fields()), QgsGeometry.fromWkt(wkt)
        geometry.transform(transform)
        feature.setGeometry(geometry)
        feature.setAttributes([unit])
        layer.dataProvider().addFeature(feature)
    return project.addMapLayer(layer)


def column(results, name):
    return [float(row[name]) for row in results["rows"]]


@pytest.mark.parametrize(
    ("size", "classes", "known"),
    [(4, 2, 2), (12, 9, 7), (50, 1, 1), (50, 1, 3), (500, 40, 3), (200_000, 6, 9)],
)
def test_the_indices_are_those_of_scikit_learn(size, classes, known):
    random = np.random.default_rng(size)
    first = random.integers(classes, size=size) + 1
    second = np.where(random.random(size) < 0.5, first % known, random.integers(known, size=size))
    found = compare_labels(first, second)
    assert found.ari == pytest.approx(adjusted_rand_score(first, second), abs=1e-12)
    assert found.ami == pytest.approx(adjusted_mutual_info_score(first, second), abs=1e-9)
    assert found.accuracy == pytest.approx(agreement(first, second))


def test_billions_of_cells_do_not_overflow():
    found = score_agreement(np.array([[3, 1], [1, 3]]) * 10**9, ["a", "b"])
    assert found.ari == pytest.approx(0.25)
    assert found.ami == pytest.approx(1 + 0.75 * np.log2(0.75) + 0.25 * np.log2(0.25))


def test_the_best_match_is_not_the_greedy_one_and_ties_are_shown():
    found = score_agreement([[5, 4], [4, 0], [1, 1], [0, 0]], ["a", "b"])
    assert found.matches == ("b", "a", None, None)
    assert found.dominant == ("a", "a", "a or b", "")
    assert found.accuracy == 8 / 15


@pytest.mark.parametrize("crs", [CRS, "EPSG:4326"])
def test_polygons_give_the_counts_worked_out_by_hand(compare, stripes, crs):
    features = [("Granite", box(0, 20)), (" gra NITE", box(20, 40)), ("Xisto é", box(40, 80))]
    results = compare(INPUT=stripes, KNOWN=mapped(*features, (None, box(80, 90)), crs=crs))
    assert column(results, "n Granite") == [9000, 3000, 0]
    assert column(results, "n Xisto é") == [0, 6000, 6000]
    assert column(results, "% in Granite") == pytest.approx([100, 100 / 3, 0], abs=1e-3)
    assert column(results, "% of Granite") == [75, 25, 0]
    assert results["ACCURACY"] == 15_000 / 24_000
    assert "2 | 3,000 (33%) | 6,000 (67%)" in results["log"]
    assert "1 of 4 polygons" in results["log"]
    assert "OUTPUT" not in results


def test_a_selection_is_honoured(compare, stripes):
    known = mapped(("a", box(0, 45)), ("b", box(45, 90)))
    known.selectByIds([2])
    selected = QgsProcessingFeatureSourceDefinition(known.id(), selectedFeaturesOnly=True)
    assert column(compare(INPUT=stripes, KNOWN=selected), "compared") == [0, 4500, 9000]


def test_an_intrusion_counts_instead_of_the_host_beneath_it(compare, stripes):
    known = mapped(("plug", box(0, 10, 250, 260)), ("host", box(-50, 500)))
    results = compare(INPUT=stripes, KNOWN=known)
    assert column(results, "n plug") == [100, 0, 0]
    assert column(results, "n host") == [8900, 9000, 9000]


def test_every_point_on_the_map_counts_once(compare, stripes):
    spots = [("a", 1.5, 1.5), ("A", 1.6, 1.6), ("b", 45.5, 280.5), ("b", -0.5, 3)]
    features = [(unit, f"MULTIPOINT(({place(x, y)}))") for unit, x, y in spots]
    results = compare(INPUT=stripes, KNOWN=mapped(*features, kind="MultiPoint", crs="EPSG:4326"))
    assert (column(results, "n A"), column(results, "n b")) == ([2, 0, 0], [0, 1, 0])
    assert results["ARI"] == results["AMI"] == 1
    assert "1 of 4 points" in results["log"]


@pytest.mark.parametrize("options", [{"dstSRS": "EPSG:4326"}, {"xRes": 17, "yRes": 17}, {}])
def test_a_raster_on_any_grid_is_never_interpolated(compare, stripes, tmp_path, options):
    codes = np.random.default_rng(0).choice([10, 20_500, 90_000], (30, 9)).astype("int32")
    nearest = {"resampleAlg": "near", "dstNodata": -1}
    cells = rasterio.Affine(500, 0, 500_000, 0, -500, 7_000_000)
    coarse = write(tmp_path / "coarse.tif", codes, transform=cells)
    known = warp(coarse, tmp_path / "known.tif", **nearest, **options)
    grid = {"dstSRS": CRS, "outputBounds": (5e5, 6_985_000, 504_500, 7e6), "xRes": 50, "yRes": 50}
    expected = read(warp(known, tmp_path / "back.tif", **nearest, **grid))
    results = compare(INPUT=stripes, KNOWN_RASTER=str(known))
    assert len([name for name in results["rows"][0] if name.startswith("n ")]) == 3
    for code in (10, 20_500, 90_000):
        counts = np.bincount(read(stripes)[expected == code])[1:]
        assert column(results, f"n {code}") == pytest.approx(counts, rel=0.005)


def test_a_rasters_units_are_named_as_in_its_legend(compare, stripes):
    known, entry = QgsRasterLayer(stripes), QgsPalettedRasterRenderer.Class
    entries = [entry(n, QColor("red"), name) for n, name in enumerate(["Till", "till", "Ore"], 1)]
    known.setRenderer(QgsPalettedRasterRenderer(known.dataProvider(), 1, entries))
    assert column(compare(INPUT=stripes, KNOWN_RASTER=known), "n Till") == [9000, 9000, 0]


@pytest.mark.parametrize(("nodata", "compared"), [(None, 0), (255, 9000)])
def test_zero_is_a_unit_only_beside_another_nodata(compare, stripes, tmp_path, nodata, compared):
    known = write(tmp_path / "known.tif", read(stripes) - 1, nodata=nodata)
    assert column(compare(INPUT=stripes, KNOWN_RASTER=str(known)), "compared")[0] == compared


def test_a_background_run_loads_a_renamed_map_with_the_same_look(qgis, project, tmp_path):
    from processing.gui.Postprocessing import handleAlgorithmResults

    layers, path = units(noise=0.5)[0], tmp_path / "map.tif"
    paths = [write(tmp_path / f"{name}.tif", values) for name, values in layers.items()]
    lithocluster.kmeans(paths, clusters=3, output=path)
    classes = read(path)
    names = ["=1+1", "<b>Gneiss", "Schist"]
    known = mapped(*((name, box(30 * i, 30 * i + 30)) for i, name in enumerate(names)))
    parameters = {"INPUT": str(path), "KNOWN": known.id(), "CLASS_FIELD": "unit"}
    for name in ("TABLE", "OUTPUT"):
        parameters[name] = QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", project)
    tool = qgis.processingRegistry().algorithmById("lithocluster:compare")
    context, feedback, waiting = QgsProcessingContext(), QgsProcessingFeedback(), QEventLoop()
    context.setProject(project)
    task = QgsProcessingAlgRunnerTask(tool, parameters, context, feedback)
    task.executed.connect(waiting.quit)
    qgis.taskManager().addTask(task)
    waiting.exec()
    handleAlgorithmResults(tool, context, feedback)

    others = [layer for layer in result_layers(project) if layer is not known]
    table, renamed = sorted(others, key=lambda layer: isinstance(layer, QgsRasterLayer))
    expected = [names[np.bincount(np.nonzero(classes == n)[1] // 30).argmax()] for n in (1, 2, 3)]
    assert [row["dominant_unit"] for row in table.getFeatures()] == expected
    assert [row.split(" · ")[1] for row in legend_rows(renamed)] == expected
    np.testing.assert_array_equal(render(renamed), render(QgsRasterLayer(str(path))))
    before, after = (read_classes(Path(f"{each}.aux.xml")) for each in (path, renamed.source()))
    assert [each.medians for each in before[1]] == [each.medians for each in after[1]]


def test_it_follows_kmeans_in_a_model(processing, project, survey):
    model = QgsProcessingModelAlgorithm("map and compare")
    fit = QgsProcessingModelChildAlgorithm("lithocluster:kmeans")
    fit.setChildId("fit")
    fit.addParameterSources("INPUT", [Source.fromStaticValue(str(path)) for path in survey])
    fit.addParameterSources("CLUSTERS", [Source.fromStaticValue(3)])
    check = QgsProcessingModelChildAlgorithm("lithocluster:compare")
    check.setChildId("check")
    for name in ("INPUT", "KNOWN_RASTER"):
        check.addParameterSources(name, [Source.fromChildOutput("fit", "OUTPUT")])
    output = QgsProcessingModelOutput("matrix", "matrix")
    output.setChildId("check")
    output.setChildOutputName("TABLE")
    check.setModelOutputs({"matrix": output})
    model.addChildAlgorithm(fit)
    model.addChildAlgorithm(check)
    model.updateDestinationParameters()
    (destination,) = model.destinationParameterDefinitions()
    processing.runAndLoadResults(model, {destination.name(): "TEMPORARY_OUTPUT"})
    (table,) = project.mapLayers().values()
    assert [row["matched_unit"] == row["class_name"] for row in table.getFeatures()] == [True] * 3


def test_a_formula_stays_text_in_a_csv(compare, stripes):
    results = compare(INPUT=stripes, KNOWN=mapped(("=1+1", box(0, 90))))
    assert results["rows"][0]["dominant_unit"] == "'=1+1"


def test_mistakes_get_plain_messages_and_leave_no_files(compare, processing, stripes, tmp_path):
    known, far = mapped(("a", box(0, 90))), mapped(("a", box(900, 990)))
    saving = {"INPUT": known, "OUTPUT": str(tmp_path / "known.gpkg")}
    saved = processing.run("native:savefeatures", saving)["OUTPUT"]
    grid = str(write(tmp_path / "grid.tif", units()[0]["K"]))
    cancelling = QgsProcessingFeedback()
    cancelling.progressChanged.connect(lambda percent: percent > 70 and cancelling.cancel())
    whole = QgsProcessingFeatureSourceDefinition(f"{saved}|layername=known")
    for parameters, message in [
        ({}, "Give the known geology once"),
        ({"KNOWN": known, "CLASS_FIELD": ""}, "Choose the field"),
        ({"KNOWN": far}, "No place has both"),
        ({"KNOWN": mapped()}, "no polygon or point with a unit"),
        ({"KNOWN_RASTER": grid}, "not a map of units"),
        ({"KNOWN": known, "OUTPUT": stripes}, "would overwrite the input"),
        ({"KNOWN_RASTER": grid, "OUTPUT": grid}, "would overwrite the input"),
        ({"KNOWN": whole, "TABLE": saved}, "would overwrite the input"),
        ({"KNOWN": known, "OUTPUT": str(tmp_path / "m.tif"), "feedback": cancelling}, "Cancelled"),
    ]:
        with pytest.raises(QgsProcessingException, match=message) as caught:
            compare(INPUT=stripes, **parameters)
        assert "Traceback" not in str(caught.value)
    assert {path.name.split(".")[0] for path in tmp_path.iterdir()} == {"stripes", "known", "grid"}


def test_diamantina_agrees_with_rasterio_and_scikit_learn(compare, tmp_path):
    for path in real("diamantina", pattern="lithology.*"):
        shutil.copy(path, tmp_path)
    path = tmp_path / "map.tif"
    lithocluster.kmeans(real("diamantina", *DIAMANTINA), clusters=6, output=path)
    classes = read(path)
    known = QgsVectorLayer(str(tmp_path / "lithology.shp"))
    names = sorted(known.uniqueValues(known.fields().indexOf("Unidades")))
    with rasterio.open(path) as raster:
        shapes = [
            (
                transform_geom(known.crs().toWkt(), raster.crs, json.loads(f.geometry().asJson())),
                names.index(f["Unidades"]) + 1,
            )
            for f in known.getFeatures()
        ]
        truth = rasterize(shapes, raster.shape, transform=raster.transform)
    pairs = [each[(classes > 0) & (truth > 0)] for each in (classes, truth)]
    results = compare(INPUT=str(path), KNOWN=known, CLASS_FIELD="Unidades")
    assert results["ARI"] == pytest.approx(adjusted_rand_score(*pairs), abs=1e-6)
    assert results["AMI"] == pytest.approx(adjusted_mutual_info_score(*pairs), abs=1e-6)
    assert {f"n {name}" for name in names} <= set(results["rows"][0])
