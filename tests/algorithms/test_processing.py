"""The tools in real QGIS, through the Processing registry."""

import gc
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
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
    QgsRasterLayer,
    QgsRasterRange,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop

import lithocluster
from lithocluster.core.model.classes import class_colours
from lithocluster.scripts.demo import run_demo
from lithocluster.tests.support.rendering import legend_rows, render, result_layers
from lithocluster.tests.support.surveys import CRS, DIAMANTINA, read, real, units, write, write_all

Source = QgsProcessingModelChildParameterSource


@pytest.fixture
def inputs(tmp_path):
    """Noisy enough to fade even with context, positive, and with a hole."""
    layers = {name: values + 10 for name, values in units(noise=1.6)[0].items()}
    layers["K"][:10, :10] = np.nan
    return list(map(str, write_all(tmp_path / "in", layers)))


def loaded(project):
    (layer,) = result_layers(project)
    return layer


def assert_finished_map(layer, count, colours=None):
    classes, opacity = read(layer.source(), [1, 2])
    pixels = render(layer)
    assert set(np.unique(classes)) == set(range(count + 1))
    assert opacity[classes > 0].min() < 80 < 250 < opacity.max()
    assert np.abs(pixels[..., 3] - opacity).max() <= 1
    # Qt stores colour multiplied by alpha, which costs faint pixels a few levels.
    expected = (class_colours(count) if colours is None else np.array(colours))[
        classes[classes > 0] - 1
    ]
    assert np.abs(pixels[classes > 0, :3] - expected).max() <= 5
    rows = legend_rows(layer)
    assert len(rows) == count
    for value, row in enumerate(rows, 1):
        share = re.fullmatch(rf"{value} · .+ · (\d+)%", row).group(1)
        assert int(share) == round(100 * (classes == value).sum() / (classes > 0).sum())


@pytest.mark.parametrize("tool", ["kmeans", "iwkmeans"])
def test_a_direct_run_loads_a_finished_map(processing, project, inputs, tool):
    parameters = {"INPUT": inputs, "CLUSTERS": 3, "OUTPUT": "TEMPORARY_OUTPUT"}
    results = processing.runAndLoadResults(f"lithocluster:{tool}", parameters)
    assert_finished_map(loaded(project), 3)
    assert len(list(Path(results["OUTPUT"]).parent.glob("*.tif"))) == 1
    assert not results.keys() & {"SILHOUETTE", "DISTANCE", "MODEL"}


def test_diamantina_gives_a_finished_map_with_the_defaults(processing, project, tmp_path):
    # Copies, since QGIS writes statistics beside the files that it opens.
    paths = real("diamantina", *DIAMANTINA)
    layers = [QgsRasterLayer(shutil.copy(path, tmp_path), path.stem) for path in paths]
    parameters = {"INPUT": layers, "OUTPUT": "TEMPORARY_OUTPUT"}
    processing.runAndLoadResults("lithocluster:kmeans", parameters)
    assert_finished_map(loaded(project), read(loaded(project).source()).max())


def test_a_two_step_model_loads_a_finished_map(processing, project, inputs, tmp_path):
    model = QgsProcessingModelAlgorithm("fit and apply")
    fit = QgsProcessingModelChildAlgorithm("lithocluster:kmeans")
    fit.setChildId("fit")
    fit.addParameterSources("INPUT", [Source.fromStaticValue(path) for path in inputs])
    fit.addParameterSources("CLUSTERS", [Source.fromStaticValue(3)])
    fit.addParameterSources("TRANSFORMS", [Source.fromStaticValue("K: log\nU: clip")])
    apply = QgsProcessingModelChildAlgorithm("lithocluster:apply")
    apply.setChildId("apply")
    apply.addParameterSources("INPUT", [Source.fromStaticValue(path) for path in inputs[::-1]])
    apply.addParameterSources("MODEL", [Source.fromChildOutput("fit", "MODEL")])
    output = QgsProcessingModelOutput("map", "map")
    output.setChildId("apply")
    output.setChildOutputName("OUTPUT")
    apply.setModelOutputs({"map": output})
    model.addChildAlgorithm(fit)
    model.addChildAlgorithm(apply)
    model.updateDestinationParameters()
    model.toFile(str(tmp_path / "chain.model3"))

    reopened = QgsProcessingModelAlgorithm()
    assert reopened.fromFile(str(tmp_path / "chain.model3"))
    (destination,) = reopened.destinationParameterDefinitions()
    processing.runAndLoadResults(reopened, {destination.name(): "TEMPORARY_OUTPUT"})
    drawn = render(loaded(project), project.layerTreeRoot().checkedLayers())
    np.testing.assert_array_equal(drawn[..., 3], 255 * (read(loaded(project).source()) > 0))
    assert_finished_map(loaded(project), 3)


def test_a_moved_project_and_a_file_opened_later_are_finished_maps(
    processing, project, inputs, tmp_path
):
    (tmp_path / "office").mkdir()
    parameters = {"INPUT": inputs, "CLUSTERS": 3, "OUTPUT": str(tmp_path / "office" / "map.tif")}
    processing.runAndLoadResults("lithocluster:kmeans", parameters)
    project.write(str(tmp_path / "office" / "field.qgz"))
    project.clear()
    shutil.move(tmp_path / "office", tmp_path / "laptop")
    assert project.read(str(tmp_path / "laptop" / "field.qgz"))
    assert_finished_map(loaded(project), 3)
    assert_finished_map(QgsRasterLayer(str(tmp_path / "laptop" / "map.tif")), 3)


def test_a_result_made_outside_qgis_opens_as_a_finished_map(qgis, inputs, tmp_path):
    lithocluster.kmeans(inputs, clusters=3, output=tmp_path / "map.tif")
    assert_finished_map(QgsRasterLayer(str(tmp_path / "map.tif")), 3)


def test_background_runs_as_in_a_batch_each_load_a_finished_map(qgis, project, inputs, tmp_path):
    from processing.gui.Postprocessing import handleAlgorithmResults

    tool = qgis.processingRegistry().algorithmById("lithocluster:kmeans")
    for count in (2, 3):
        context, feedback, waiting = QgsProcessingContext(), QgsProcessingFeedback(), QEventLoop()
        context.setProject(project)
        output = QgsProcessingOutputLayerDefinition(str(tmp_path / f"{count}.tif"), project)
        parameters = {"INPUT": inputs, "CLUSTERS": count, "OUTPUT": output}
        parameters["DISTANCE"] = QgsProcessingOutputLayerDefinition("", project)
        task = QgsProcessingAlgRunnerTask(tool, parameters, context, feedback)
        task.executed.connect(waiting.quit)
        qgis.taskManager().addTask(task)
        waiting.exec()
        gc.collect()
        handleAlgorithmResults(tool, context, feedback)
        assert "not correctly generated" not in feedback.textLog()
    assert len(result_layers(project)) == 2
    for layer in result_layers(project):
        assert_finished_map(layer, int(Path(layer.source()).stem))


@pytest.mark.parametrize("side", [5, 17])
def test_a_som_and_its_rgb_raster_render_alike(processing, project, inputs, tmp_path, side):
    outputs = {name: str(tmp_path / f"{name}.tif") for name in ("OUTPUT", "RGB")}
    parameters = {"INPUT": inputs, "COLUMNS": side, "ROWS": side, **outputs}
    processing.runAndLoadResults("lithocluster:som", parameters)
    layers = {layer.source(): layer for layer in project.mapLayers().values()}
    expected = np.dstack(read(outputs["RGB"], [1, 2, 3, 4]))
    valid = read(outputs["OUTPUT"]) > 0
    for path in outputs.values():
        np.testing.assert_array_equal(render(layers[path])[valid], expected[valid])
        assert not render(layers[path])[~valid, 3].any()
    assert len(legend_rows(layers[outputs["OUTPUT"]])) == side**2


def test_silhouette_and_distance_load_with_their_ramps(processing, project, inputs, tmp_path):
    outputs = {n: str(tmp_path / f"{n}.tif") for n in ("OUTPUT", "SILHOUETTE", "DISTANCE")}
    processing.runAndLoadResults("lithocluster:kmeans", {"INPUT": inputs, "CLUSTERS": 3, **outputs})
    layers = {layer.source(): layer for layer in project.mapLayers().values()}
    for path in (outputs["SILHOUETTE"], outputs["DISTANCE"]):
        values, lightness = read(path).ravel(), render(layers[path])[..., :3].sum(axis=2).ravel()
        assert lightness[np.nanargmax(values)] < 500 < 700 < lightness[np.nanargmin(abs(values))]
        assert len(legend_rows(layers[path])) == 4


def test_settings_reach_the_engine_and_weights_come_back(processing, inputs, tmp_path):
    parameters = {"INPUT": inputs, "CLUSTERS": 4, "VARIANT": 1, "SEED": 5, "MIN_OPACITY": 60}
    results = processing.run("lithocluster:iwkmeans", parameters | {"OUTPUT": "TEMPORARY_OUTPUT"})
    expected = lithocluster.iwkmeans(
        inputs, clusters=4, variant="published", seed=5, min_opacity=60
    )
    assert json.loads(results["WEIGHTS"]) == expected.model.diagnostics["weights"]
    np.testing.assert_array_equal(read(results["OUTPUT"], 2), expected.opacity)


def test_name_nodata_and_crs_set_on_a_layer_are_honoured(processing, tmp_path):
    values = units()[0]["K"]
    values[0], values[1] = 77.7, 3
    layer = QgsRasterLayer(str(write(tmp_path / "a.tif", values, nodata=3)), "Potassium")
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(77.7, 77.7)])
    layer.dataProvider().setUseSourceNoDataValue(1, False)
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:28354"))
    parameters = {"INPUT": [layer], "CLUSTERS": 2, "OUTPUT": "TEMPORARY_OUTPUT"}
    result = QgsRasterLayer(processing.run("lithocluster:kmeans", parameters)["OUTPUT"])
    assert np.flatnonzero((read(result.source()) == 0).any(axis=1)).tolist() == [0]
    assert result.crs().authid() == "EPSG:28354"
    assert "Potassium" in " ".join(legend_rows(result))


def test_transforms_and_alignment_are_set_in_processing(processing, project, inputs, tmp_path):
    # A square of 20 × 20 cells and one that is not selected, drawn in another CRS.
    mask = QgsVectorLayer("Polygon?crs=EPSG:4326", "licence", "memory")
    to_degrees = QgsCoordinateTransform(QgsCoordinateReferenceSystem(CRS), mask.crs(), project)
    for west in (501_000, 503_000):
        feature = QgsFeature()
        square = QgsGeometry.fromRect(QgsRectangle(west, 6_998_000, west + 1000, 6_999_000))
        square.transform(to_degrees)
        feature.setGeometry(square)
        mask.dataProvider().addFeature(feature)
    project.addMapLayer(mask).selectByIds([1])
    parameters = {
        "INPUT": inputs,
        "NAMES": "a, b, c",
        "TRANSFORMS": "a: log\nb: skip",
        "MASK": QgsProcessingFeatureSourceDefinition(mask.id(), selectedFeaturesOnly=True),
        "EXTENT": f"500000,501500,6990000,7000000 [{CRS}]",
        "REFERENCE": inputs[0],
        "OUTPUT": "TEMPORARY_OUTPUT",
    }
    bands = read(processing.run("lithocluster:prepare", parameters)["OUTPUT"], None)
    expected = [np.log10(read(inputs[0])[20:40, 20:30]), read(inputs[2])[20:40, 20:30]]
    np.testing.assert_allclose(bands, expected, rtol=1e-6)


def test_a_masks_edge_along_a_parallel_follows_it(processing, project, inputs):
    # The grid's rows run due east here, and the straight chord would pass over 1 km south.
    to_degrees = QgsCoordinateTransform(
        QgsCoordinateReferenceSystem(CRS), QgsCoordinateReferenceSystem("EPSG:4326"), project
    )
    edge = to_degrees.transform(502_000, 6_999_500).y()
    mask = QgsVectorLayer("Polygon?crs=EPSG:4326", "state", "memory")
    feature = QgsFeature()
    feature.setGeometry(QgsGeometry.fromRect(QgsRectangle(139, -29, 143, edge)))
    mask.dataProvider().addFeature(feature)
    parameters = {"INPUT": inputs, "MASK": mask, "OUTPUT": "TEMPORARY_OUTPUT"}
    band = read(processing.run("lithocluster:prepare", parameters)["OUTPUT"])
    np.testing.assert_array_equal(band, read(inputs[0])[10:])


def test_an_extent_in_bare_numbers_is_in_the_results_crs(processing, project, inputs):
    project.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    parameters = {"INPUT": inputs, "EXTENT": "501000,502000,6998000,6999000", "CELL_SIZE": 100}
    results = processing.runAndLoadResults(
        "lithocluster:prepare", parameters | {"OUTPUT": "TEMPORARY_OUTPUT"}
    )
    assert read(results["OUTPUT"], None).shape == (3, 10, 10)
    assert len(np.unique(render(loaded(project)).reshape(-1, 4), axis=0)) > 50


def test_a_crs_set_on_a_layer_moves_it_into_place(processing, inputs):
    values = read(inputs[1])
    layer = QgsRasterLayer(str(write(Path(inputs[1]), values, crs="EPSG:32633")), "Th")
    layer.setCrs(QgsCoordinateReferenceSystem(CRS))
    parameters = {"INPUT": [inputs[2], layer], "OUTPUT": "TEMPORARY_OUTPUT"}
    np.testing.assert_array_equal(
        read(processing.run("lithocluster:prepare", parameters)["OUTPUT"], 2), values
    )


def test_errors_arrive_as_plain_messages(processing, inputs):
    with pytest.raises(QgsProcessingException, match="would overwrite the input") as caught:
        processing.run("lithocluster:som", {"INPUT": inputs, "OUTPUT": inputs[0]})
    assert "Traceback" not in str(caught.value)


def test_a_layer_whose_file_is_replaced_shows_the_new_map(processing, project, inputs, tmp_path):
    parameters = {"INPUT": inputs, "CLUSTERS": 2, "OUTPUT": str(tmp_path / "map.tif")}
    processing.runAndLoadResults("lithocluster:kmeans", dict(parameters))
    loaded(project).dataProvider().bandStatistics(1)
    processing.run("lithocluster:kmeans", parameters | {"CLUSTERS": 3})
    # A class that is new in a re-run takes none of the earlier colours.
    stored = json.loads((tmp_path / "map.tif.model.json").read_text(encoding="utf-8"))
    assert_finished_map(loaded(project), 3, [item["colour"] for item in stored["classes"]])
    project.clear()
    assert (tmp_path / "map.tif.aux.xml").read_text(encoding="utf-8").count("<Row ") == 3


def test_grids_of_one_netcdf_file_are_named_after_their_variables(processing, inputs, tmp_path):
    path, model = str(tmp_path / "survey.nc"), tmp_path / "model.json"
    gdal.Translate(path, gdal.BuildVRT("", inputs, separate=True), format="netCDF")
    layers = [f'NETCDF:"{path}":Band2', f'NETCDF:"{path}":Band1']
    layers.append(QgsRasterLayer(f"{inputs[2]}|option:NUM_THREADS=1", "U"))
    parameters = {"INPUT": layers, "CLUSTERS": 3, "OUTPUT": "TEMPORARY_OUTPUT", "MODEL": str(model)}
    processing.run("lithocluster:kmeans", parameters)
    assert json.loads(model.read_text(encoding="utf-8"))["layers"] == ["Band2", "Band1", "U"]


def test_cancelling_writes_nothing(processing, inputs, tmp_path):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda percent: percent > 30 and feedback.cancel())
    parameters = {"INPUT": inputs, "OUTPUT": str(tmp_path / "map.tif")}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        processing.run("lithocluster:kmeans", parameters, feedback=feedback)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("tool", "front"),
    [
        ("kmeans", ["INPUT", "CLUSTERS", "SPATIAL"]),
        ("iwkmeans", ["INPUT", "CLUSTERS", "SPATIAL"]),
        ("som", ["INPUT", "COLUMNS", "ROWS", "SPATIAL"]),
        ("apply", ["RESULT", "INPUT", "MODEL"]),
        ("prepare", ["INPUT", "SCALING"]),
    ],
)
def test_few_parameters_are_up_front_and_all_have_help(qgis, tool, front):
    tool = qgis.processingRegistry().algorithmById(f"lithocluster:{tool}")
    parameters = tool.parameterDefinitions()
    advanced = Qgis.ProcessingParameterFlag.Advanced
    assert [
        p.name() for p in parameters if not (p.isDestination() or p.flags() & advanced)
    ] == front
    assert all(each.help() for each in parameters)
    assert len(tool.shortHelpString()) > 200


def test_qgis_process_runs_a_tool(inputs, tmp_path):
    arguments = [*(f"INPUT={path}" for path in inputs), "CLUSTERS=3", f"OUTPUT={tmp_path}/map.tif"]
    arguments.append("TRANSFORMS=K: log; Th: weight 3")
    subprocess.run(["qgis_process", "run", "lithocluster:kmeans", "--", *arguments], check=True)
    expected = lithocluster.kmeans(inputs, clusters=3, transforms="K: log; Th: weight 3").classes
    np.testing.assert_array_equal(read(tmp_path / "map.tif"), expected)


def test_the_demo_leaves_a_project_a_picture_and_a_report(project, tmp_path):
    run_demo(tmp_path)
    project.clear()
    assert project.read(str(tmp_path / "demo.qgz"))
    assert_finished_map(
        project.layerTreeRoot().checkedLayers()[0], read(tmp_path / "kmeans.tif").max()
    )
    assert (tmp_path / "map.png").stat().st_size > 50_000
    assert "Sphered K-means" in (tmp_path / "kmeans.html").read_text(encoding="utf-8")
