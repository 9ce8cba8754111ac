"""Classes to polygons and contacts, through the Processing registry. Cells are 50 m square."""

import gc
import math

import numpy as np
import pytest
from qgis.core import (
    QgsGeometry,
    QgsPalettedRasterRenderer,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingOutputLayerDefinition,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop
from qgis.PyQt.QtGui import QColor
from rasterio import Affine
from scipy import ndimage

import lithocluster
from lithocluster.algorithms.interpret import qgis_tracer
from lithocluster.core.errors import Cancelled
from lithocluster.core.feedback import Feedback
from lithocluster.core.interpret import shapes as unit_map
from lithocluster.core.interpret.tracing import sieve
from lithocluster.core.rasters.patches import find_patches, restore_dykes
from lithocluster.tests.support.surveys import read, units, write, write_all

TOOL = "lithocluster:polygons"
TEMPORARY = {"OUTPUT": "TEMPORARY_OUTPUT", "CONTACTS": "TEMPORARY_OUTPUT"}
Source = QgsProcessingModelChildParameterSource


@pytest.fixture
def trace(processing, tmp_path):
    """The polygons and the contacts of an array or a file."""

    def trace(classes, profile=None, **parameters):
        if isinstance(classes, np.ndarray):
            classes = write(tmp_path / "classes.tif", classes, **profile or {})
        source = classes if isinstance(classes, QgsRasterLayer) else str(classes)
        results = processing.run(TOOL, {"INPUT": source, **TEMPORARY, **parameters})
        return [list(opened(results[name]).getFeatures()) for name in TEMPORARY]

    return trace


@pytest.fixture
def clustered(tmp_path):
    layers = write_all(tmp_path / "in", units(noise=0.6)[0])
    paths = {"output": tmp_path / "map.tif", "silhouette": tmp_path / "fit.tif"}
    lithocluster.kmeans(layers, clusters=3, **paths)
    return paths["output"]


def opened(result):
    return QgsVectorLayer(str(result)) if not isinstance(result, QgsVectorLayer) else result


def halves():
    """Two units of 10 × 10 cells, side by side."""
    return np.repeat(np.array([[1] * 10 + [2] * 10], "uint8"), 10, axis=0)


def speckle():
    classes = np.random.default_rng(0).integers(1, 4, (30, 30)).astype("uint8")
    classes[10:14, 10:14] = 0
    return classes


def rows(features, *fields):
    return [tuple(feature[field] for field in fields) for feature in features]


def categories(layer):
    return [(c.label(), c.symbol().color().name()) for c in layer.renderer().categories()]


def test_two_halves_have_one_contact_and_the_survey_edge_is_none(trace):
    polygons, (contact,) = trace(halves())
    assert rows(polygons, "class", "name") == [(1, "class 1"), (2, "class 2")]
    assert [each["area_km2"] for each in polygons] == pytest.approx([0.25, 0.25])
    assert rows([contact], "class_a", "class_b", "length_km") == [(1, 2, 0.5)]
    line = QgsGeometry.fromWkt("LineString(500500 7000000, 500500 6999500)")
    assert contact.geometry().isGeosEqual(line)


def test_speckle_joins_its_neighbour_but_gaps_and_islands_stay(trace):
    classes = halves()
    classes[1:3, 1:3] = 3
    classes[4:7, 14:17] = 0
    classes[5, 15] = 3
    polygons, contacts = trace(classes)
    assert np.allclose(
        rows(polygons, "class", "area_km2", "purity"),
        [(1, 0.25, 96), (2, 91 * 0.0025, 100), (3, 0.0025, 100)],
    )
    assert len(contacts) == 1


@pytest.mark.parametrize(("area", "count"), [(0, 3), (0.01, 3), (0.0101, 2), (None, 2), (1e30, 2)])
def test_a_patch_of_exactly_the_minimum_area_is_kept(trace, area, count):
    classes = halves()
    classes[1:3, 1:3] = 3
    assert len(trace(classes, MIN_AREA=area)[0]) == count


@pytest.mark.parametrize("area", [0, 0.05])
@pytest.mark.parametrize("exact", [False, True])
def test_valid_polygons_tile_a_noisy_map(trace, area, exact):
    polygons = trace(speckle(), MIN_AREA=area, EXACT_EDGES=exact)[0]
    geometries, whole = [each.geometry() for each in polygons], pytest.approx((900 - 16) * 2500)
    assert all(each.isGeosValid() and round(each.area()) >= area * 1e6 for each in geometries)
    assert [each.area() / 1e6 for each in geometries] == pytest.approx(
        [each["area_km2"] for each in polygons]
    )
    assert sum(each.area() for each in geometries) == whole
    assert QgsGeometry.unaryUnion(geometries).area() == whole


def test_every_edge_between_classes_is_drawn_once(trace):
    classes = speckle()
    contacts = trace(classes, MIN_AREA=0, EXACT_EDGES=True)[1]
    for low, high in [(1, 2), (1, 3), (2, 3)]:
        edges = sum((c[1:] * c[:-1] == low * high).sum() for c in (classes, classes.T))
        own = [c for c in contacts if (c["class_a"], c["class_b"]) == (low, high)]
        assert sum(each.geometry().length() for each in own) == pytest.approx(edges * 50)
        assert QgsGeometry.unaryUnion([each.geometry() for each in own]).length() == edges * 50


@pytest.mark.parametrize("slope", [1, 0.5, 0.2])
@pytest.mark.parametrize("exact", [False, True])
def test_an_oblique_contact_has_the_length_of_its_line_and_not_of_its_steps(trace, slope, exact):
    row, column = np.indices((140, 100)) + 0.5
    (contact,) = trace((1 + (row > 20.2 + slope * column)).astype("uint8"), EXACT_EDGES=exact)[1]
    assert contact["length_km"] == pytest.approx(5 * np.hypot(1, slope), rel=0.02)


def test_a_round_body_has_its_circumference(trace):
    inside = np.hypot(*np.indices((100, 100)) - 49.5) < 40
    (contact,) = trace((1 + inside).astype("uint8"))[1]
    assert contact["length_km"] == pytest.approx(2 * np.pi * 2, rel=0.02)


def test_patches_are_those_of_scipy():
    classes = np.asfortranarray(speckle())
    expected = [np.bincount(ndimage.label(classes == n)[0].ravel())[1:] for n in (1, 2, 3)]
    assert sorted(find_patches(classes).areas()) == sorted(np.concatenate(expected))


def test_sizes_in_latitude_and_longitude_are_true(trace):
    profile = {"crs": "EPSG:4326", "transform": Affine(1, 0, 0, 0, -1, 70)}
    (north, south), (contact,) = trace(halves().T.copy(), profile)
    for polygon, top in ((north, 70), (south, 60)):
        zone = math.sin(math.radians(top)) - math.sin(math.radians(top - 10))
        assert polygon["area_km2"] == pytest.approx(6371**2 * math.radians(10) * zone, rel=0.01)
    assert contact["length_km"] == pytest.approx(558.0, abs=0.1)  # 55.80 km a degree at 60°


def test_contacts_follow_the_polygons_of_a_rotated_grid(trace):
    polygons, (contact,) = trace(halves(), {"transform": Affine(40, 30, 5e5, 30, -40, 7e6)})
    assert (polygons[0]["area_km2"], contact["length_km"]) == (0.25, 0.5)
    shared = polygons[0].geometry().intersection(polygons[1].geometry())
    assert contact.geometry().isGeosEqual(shared)


def test_a_second_run_updates_the_loaded_layer(processing, project, tmp_path):
    output = {"OUTPUT": str(tmp_path / "units.gpkg"), "MIN_AREA": 0}
    first, second = write_all(tmp_path, {"first": halves(), "second": speckle()})
    processing.runAndLoadResults(TOOL, {"INPUT": str(first), **output})
    processing.run(TOOL, {"INPUT": str(second), **output})
    (layer,) = project.mapLayers().values()
    assert {each["class"] for each in layer.getFeatures()} == {1, 2, 3}
    assert len(categories(layer)) == len(categories(opened(output["OUTPUT"]))) == 3


def test_feet_become_kilometres(trace):
    polygons, (contact,) = trace(halves(), {"crs": "EPSG:2222"})
    assert polygons[0]["area_km2"] == pytest.approx(0.1524**2)
    assert contact["length_km"] == pytest.approx(0.1524)


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_a_bare_raster_is_in_map_units_and_lies_where_qgis_draws_it(trace, tmp_path):
    polygons, (contact,) = trace(halves(), {"crs": None, "transform": None})
    assert (polygons[0]["area_map"], contact["length_map"]) == (100, 10)
    whole = QgsGeometry.unaryUnion([each.geometry() for each in polygons])
    assert whole.boundingBox() == QgsRasterLayer(str(tmp_path / "classes.tif")).extent()


def test_the_silhouette_comes_only_from_its_raster(trace, clustered):
    path = clustered.with_name("fit.tif")
    assert not any(each["silhouette"] for each in trace(clustered)[0])
    polygons = trace(clustered, SILHOUETTE=str(path), MIN_AREA=0)[0]
    for field, values in ("silhouette", read(path)), ("opacity", read(clustered, 2) / 2.55):
        own = np.array(rows([p for p in polygons if p["class"] == 2], field, "area_km2"))
        expected = values[read(clustered) == 2].mean()
        assert np.average(own[:, 0], weights=own[:, 1]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("ending", ["gpkg", "shp", "geojson"])
def test_a_file_opened_later_has_the_rasters_colours_and_names(processing, clustered, ending):
    path = clustered.with_name(f"units.{ending}")
    processing.run(TOOL, {"INPUT": str(clustered), "OUTPUT": str(path)})
    raster = QgsRasterLayer(str(clustered))
    expected = [(c.label.rsplit(" · ", 1)[0], c.color.name()) for c in raster.renderer().classes()]
    assert categories(opened(path)) == expected


def test_the_style_of_a_raster_of_the_same_name_is_left_alone(processing, project, clustered):
    style = clustered.with_suffix(".qml").read_bytes()
    parameters = {"INPUT": str(clustered), "OUTPUT": str(clustered.with_suffix(".shp"))}
    processing.runAndLoadResults(TOOL, parameters)
    (layer,) = project.mapLayers().values()
    assert len(categories(layer)) == 3
    assert clustered.with_suffix(".qml").read_bytes() == style


def test_a_name_given_in_the_legend_stays_text(trace, tmp_path):
    name = """<b>O'Neil's "granite"</b> & [% 1/0 %]"""
    layer = QgsRasterLayer(str(write(tmp_path / "own.tif", halves())))
    legend = [QgsPalettedRasterRenderer.Class(1, QColor("#123456"), name)]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, legend))
    polygons, contacts = trace(layer, OUTPUT=str(tmp_path / "units.gpkg"))
    assert polygons[0]["name"] == contacts[0]["name_a"] == name
    label, colour = categories(opened(tmp_path / "units.gpkg"))[0]
    assert (label.replace("\u2060", ""), colour) == (f"1 · {name}", "#123456")
    assert "[%" not in label  # which a layout's legend would run


def test_classes_of_one_name_are_one_labelled_unit(trace, tmp_path):
    classes = np.repeat(np.array([[1] * 10 + [3] * 2 + [2] * 10], "uint8"), 10, axis=0)
    layer = QgsRasterLayer(str(write(tmp_path / "own.tif", classes)))
    entries = [(1, "#112233", "Granite"), (2, "#445566", "low K, low U"), (3, "#778899", "Granite")]
    legend = [QgsPalettedRasterRenderer.Class(n, QColor(c), name) for n, c, name in entries]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, legend))
    polygons, contacts = trace(layer, OUTPUT=str(tmp_path / "units.gpkg"))
    assert rows(polygons, "class", "label", "colour", "area_km2", "purity") == [
        (1, "Granite", "#112233", 0.3, 100),
        (2, "2", "#445566", 0.25, 100),
    ]
    assert rows(contacts, "class_a", "class_b") == [(1, 2)]
    saved = opened(tmp_path / "units.gpkg")
    assert categories(saved) == [("1 · Granite", "#112233"), ("2 · low K, low U", "#445566")]
    assert saved.labelsEnabled()
    assert saved.labeling().settings().fieldName == "label"


def test_both_layers_can_share_a_geopackage(processing, clustered):
    path = clustered.with_suffix(".gpkg")
    tables = {name: f"ogr:dbname='{path}' table=\"{name}\" (geom)" for name in TEMPORARY}
    processing.run(TOOL, {"INPUT": str(clustered), **tables})
    polygons, contacts = (opened(f"{path}|layername={name}") for name in TEMPORARY)
    assert len(categories(polygons)) == 3
    assert contacts.renderer().symbol().symbolLayerCount() == 2


def test_a_model_loads_styled_layers(processing, project, survey):
    model = QgsProcessingModelAlgorithm("cluster and trace")
    fit = QgsProcessingModelChildAlgorithm("lithocluster:kmeans")
    fit.setChildId("fit")
    fit.addParameterSources("INPUT", [Source.fromStaticValue(str(path)) for path in survey])
    fit.addParameterSources("CLUSTERS", [Source.fromStaticValue(3)])
    step = QgsProcessingModelChildAlgorithm(TOOL)
    step.setChildId("trace")
    step.addParameterSources("INPUT", [Source.fromChildOutput("fit", "OUTPUT")])
    step.addParameterSources("SILHOUETTE", [Source.fromChildOutput("fit", "SILHOUETTE")])
    output = QgsProcessingModelOutput("units", "units")
    output.setChildId("trace")
    output.setChildOutputName("OUTPUT")
    step.setModelOutputs({"units": output})
    model.addChildAlgorithm(fit)
    model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    (destination,) = model.destinationParameterDefinitions()
    processing.runAndLoadResults(model, {destination.name(): "TEMPORARY_OUTPUT"})
    (layer,) = project.mapLayers().values()
    assert len(categories(layer)) == 3
    assert [each["silhouette"] > 0.5 for each in layer.getFeatures()] == [True] * 3


@pytest.mark.parametrize("sink", ["TEMPORARY_OUTPUT", "memory:"])
def test_a_background_run_as_in_a_batch_loads_a_styled_layer(qgis, project, clustered, sink):
    from processing.gui.Postprocessing import handleAlgorithmResults

    tool = qgis.processingRegistry().algorithmById(TOOL)
    context, feedback, loop = QgsProcessingContext(), QgsProcessingFeedback(), QEventLoop()
    context.setProject(project)
    outputs = {"OUTPUT": sink, "CONTACTS": ""}
    outputs = {key: QgsProcessingOutputLayerDefinition(to, project) for key, to in outputs.items()}
    task = QgsProcessingAlgRunnerTask(tool, {"INPUT": str(clustered), **outputs}, context, feedback)
    task.executed.connect(loop.quit)
    qgis.taskManager().addTask(task)
    loop.exec()
    gc.collect()
    assert handleAlgorithmResults(tool, context, feedback)
    (layer,) = project.mapLayers().values()
    assert len(categories(layer)) == 3


@pytest.mark.parametrize("percent", [10, 50, 75])
def test_cancelling_writes_nothing(processing, clustered, percent):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda done: done >= percent and feedback.cancel())
    path = clustered.with_suffix(".gpkg")
    parameters = {"INPUT": str(clustered), **TEMPORARY, "OUTPUT": str(path), "MIN_AREA": 0.005}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        processing.run(TOOL, parameters, feedback=feedback)
    assert not path.exists()


def test_unusable_inputs_are_refused_with_the_cause(trace, tmp_path, monkeypatch):
    small = str(write(tmp_path / "small.tif", np.zeros((3, 3), "float32")))
    far = str(write(tmp_path / "far.tif", np.full((10, 20), 4, "float32")))
    huge = tmp_path / "huge.vrt"
    huge.write_text(
        '<VRTDataset rasterXSize="90000" rasterYSize="90000">'
        '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
    )
    same = dict.fromkeys(TEMPORARY, str(tmp_path / "both.gpkg"))
    monkeypatch.setattr(unit_map, "MAX_POLYGONS", 10)
    for classes, parameters, cause in [
        (halves() / 3, {}, "not a map of classes"),
        (halves() * 0, {}, "no cells with a class"),
        (halves(), {"SILHOUETTE": small}, "not on the grid"),
        (halves(), {"SILHOUETTE": far}, "not a silhouette"),
        (halves(), same, "Two outputs"),
        (speckle(), {"MIN_AREA": 0}, "Raise the minimum"),
        (huge, {}, "at most 100,000,000"),
    ]:
        with pytest.raises(QgsProcessingException, match=cause):
            trace(classes, **parameters)


def dyke_in_speckle(*lines):
    """Class 2 on lines through the middle, each an angle and a width, in a speckled class 1."""
    row, column = np.indices((120, 120)) - 59.7
    dyke = np.zeros(row.shape, bool)
    for angle, width in lines:
        turn = np.radians(angle)
        dyke |= np.abs(row * np.cos(turn) - column * np.sin(turn)) < width / 2
    speckles = np.random.default_rng(1).random(row.shape) < 0.08
    speckles &= ~ndimage.binary_dilation(dyke, np.ones((3, 3)))
    return (1 + (dyke | speckles)).astype("uint8"), dyke


@pytest.mark.parametrize(
    "lines",
    [[(45, 0.8)], [(2.3, 1)], [(30, 1.3)], [(115, 1)], [(20, 1), (70, 1), (140, 1)]],
    ids=["diagonal", "in steps near the minimum", "pinching", "steep", "crossing"],
)
def test_an_oblique_dyke_stays_as_one_polygon_and_speckle_goes(trace, lines):
    classes, dyke = dyke_in_speckle(*lines)
    polygons, contacts = trace(classes)
    (kept,) = [each for each in polygons if each["class"] == 2]
    assert kept.geometry().isGeosValid()
    assert kept.geometry().area() * kept["purity"] / 100 == pytest.approx(dyke.sum() * 2500)
    assert kept["purity"] > (95 if len(lines) > 1 else 99.99)  # crossing ones enclose slivers
    assert set(rows(contacts, "class_a", "class_b")) == {(1, 2)}


def test_a_ring_dyke_and_an_offshoot_stay_but_not_below_the_minimum_area(trace):
    classes = np.ones((90, 90), "uint8")
    classes[np.abs(np.hypot(*np.indices((90, 90)) - 65) - 15) < 0.5] = 2
    classes[:10, :10] = classes[range(10, 40), range(10, 40)] = 3
    areas = {each["class"]: each["area_km2"] / 0.0025 for each in trace(classes)[0]}
    assert (areas[2], areas[3]) == pytest.approx(((classes == 2).sum(), 130))
    assert rows(trace(classes, MIN_AREA=1)[0], "class") == [(1,)]


def test_a_sliver_that_a_dyke_cuts_off_joins_its_largest_neighbour(trace):
    classes = np.ones((60, 60), "uint8")
    classes[:36, 32:] = 3  # whose corner of 6 cells lies beyond the dyke
    classes[range(60), range(60)] = 2
    polygons = trace(classes)[0]
    assert min(each["area_km2"] for each in polygons) >= 25 * 0.0025
    assert [each["area_km2"] for each in polygons if each["class"] == 2] == [60 * 0.0025]
    assert sum(each.geometry().area() for each in polygons) == pytest.approx(classes.size * 2500)


def test_the_search_for_dykes_can_be_cancelled():
    classes = dyke_in_speckle((45, 0.8))[0]
    sieved = sieve(classes, 25, qgis_tracer, Feedback())
    with pytest.raises(Cancelled):
        restore_dykes(classes, *sieved, 25, Feedback(cancelled=lambda: True))


def test_masked_cells_are_no_data():
    patches = find_patches(np.ma.masked_equal([[1, 2, 255], [1, 255, 255]], 255))
    assert patches.areas().tolist() == [2, 1]
    assert patches.means(np.ma.masked_equal([[3, 4, 0], [-99, 0, 0]], -99)).tolist() == [3, 4]


@pytest.mark.parametrize("share", [0.1, 0.2, 0.3, 0.4])
def test_speckle_is_seldom_taken_for_a_dyke(trace, share):
    classes = (1 + (np.random.default_rng(2).random((200, 200)) < share)).astype("uint8")
    polygons = trace(classes, MIN_AREA=25 * 0.0025, EXACT_EDGES=True)[0]
    chains = [each for each in polygons if each.geometry().constGet().partCount() > 1]
    assert sum(each.geometry().area() for each in chains) < 0.003 * classes.size * 2500


def test_patches_joined_at_corners_and_their_lengths_are_those_of_scipy():
    classes = speckle()
    expected = []
    for number in 1, 2, 3:
        labels = ndimage.label(classes == number, np.ones((3, 3)))[0]
        lengths = [np.hypot(*labels[box].shape) for box in ndimage.find_objects(labels)]
        expected += zip(np.bincount(labels.ravel())[1:], lengths, strict=True)
    found = find_patches(classes, corners=classes > 0)
    assert sorted(zip(found.areas(), found.lengths(), strict=True)) == sorted(expected)
