"""What the canvas shows of a loaded map, over its inputs."""

import shutil

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingFeedback, QgsRasterLayer
from qgis.gui import QgsMapCanvas

from lithocluster.core.interpret.stored import open_stored
from lithocluster.core.model.classes import class_colours
from lithocluster.tests.support.rendering import legend_rows, render
from lithocluster.tests.support.surveys import read, units, warp, write, write_all
from lithocluster.ui.explorer.result_view import Overlap

# A ridge from north to south: the sun lights its western side.
RIDGE = np.broadcast_to(900 - 10 * np.abs(np.arange(90.0) - 44.5), (60, 90))


@pytest.fixture
def inputs(tmp_path, project):
    """Layers in the project that are noisy enough to fade, with a hole in the bottom one."""
    layers = units(noise=1.2)[0]
    layers["K"][:10, :10] = np.nan
    paths = write_all(tmp_path / "office", layers)
    return [project.addMapLayer(QgsRasterLayer(str(path), path.stem)) for path in paths]


@pytest.fixture
def run(processing, project, inputs, tmp_path):
    def run(load=True, feedback=None, **given):
        output = str(tmp_path / "office" / "map.tif")
        parameters = {"INPUT": inputs, "CLUSTERS": 3, "SPATIAL": 0, "OUTPUT": output} | given
        start = processing.runAndLoadResults if load else processing.run
        start("lithocluster:kmeans", parameters, feedback=feedback)
        (layer,) = (layer for layer in project.mapLayers().values() if layer.source() == output)
        return layer

    return run


def canvas(project, layer):
    return render(layer, project.layerTreeRoot().checkedLayers())


def names(group):
    return [node.name() for node in group.children()]


def tones_under(project, layer):
    """The grey that shows through each cell, or NaN where the map is too solid to tell."""
    classes, opacity = read(layer.source(), [1, 2])
    share = np.where((classes > 0) & (opacity < 128), opacity / 255, np.nan)[..., None]
    tones = (
        canvas(project, layer)[..., :3] - share * class_colours(3)[classes.astype(int) - 1]
    ) / (1 - share)
    assert np.isfinite(tones[..., 0]).sum() > 50
    assert np.nanmax(np.ptp(tones, axis=2)) < 6
    return tones.mean(axis=2)


def assert_white(project, layer):
    assert np.nanmax(np.abs(tones_under(project, layer) - 255)) < 4


def assert_ridge(project, layer):
    tones = tones_under(project, layer)
    assert np.nanmin(tones[2:-2, 2:43]) > np.nanmax(tones[2:-2, 47:-2]) + 30


def test_faded_cells_are_over_white_and_cells_with_no_data_are_clear(project, inputs, run):
    before = canvas(project, inputs[0])
    layer = run()
    assert_white(project, layer)
    np.testing.assert_array_equal(canvas(project, layer)[:10, :10], before[:10, :10])
    result, backdrop, *_ = project.layerTreeRoot().findLayers()
    assert result.layer() is layer and len(legend_rows(layer)) == 3
    assert backdrop.name() == f"Backdrop of {layer.name()}"


def test_a_dem_in_another_crs_shades_the_map_and_changes_no_class(project, run, tmp_path):
    plain = read(run().source(), [1, 2])
    dem = warp(write(tmp_path / "a.tif", RIDGE), tmp_path / "b.tif", dstSRS="EPSG:4326")
    layer = run(DEM=str(dem))
    assert_ridge(project, layer)
    np.testing.assert_array_equal(read(layer.source(), [1, 2]), plain)
    assert not render(layer, project.layerTreeRoot().checkedLayers()[:2])[:10, :10, 3].any()


@pytest.mark.parametrize(
    ("name", "marked", "shaded"),
    [
        ("SRTM_30m", False, True),
        ("z", True, True),
        ("dem_slope", False, False),
        ("tandem", False, False),
    ],
)
def test_an_input_is_the_dem_if_it_is_marked_or_named_so(
    project, inputs, run, tmp_path, name, marked, shaded
):
    dem = QgsRasterLayer(str(write(tmp_path / "z.tif", RIDGE)), name)
    dem.elevationProperties().setEnabled(marked)
    inputs.append(project.addMapLayer(dem))
    (assert_ridge if shaded else assert_white)(project, run())


def test_a_dem_of_other_ground_gives_white_and_a_warning(project, run, tmp_path):
    far = write(tmp_path / "far.tif", RIDGE, transform=rasterio.Affine(50, 0, 3e5, 0, -50, 6e6))
    feedback = QgsProcessingFeedback()
    assert_white(project, run(DEM=str(far), feedback=feedback))
    assert "no hillshade" in feedback.textLog()


@pytest.mark.parametrize("load", [True, False])
def test_a_second_run_replaces_the_backdrop(project, run, tmp_path, load):
    run(DEM=str(write(tmp_path / "z.tif", RIDGE)))
    assert_white(project, run(load))
    assert len(project.mapLayers()) == len(project.layerTreeRoot().children()) == 5


def test_the_dock_warns_only_of_grids_that_the_backdrop_does_not_hide(project, inputs, run):
    layer, view = run(), QgsMapCanvas()
    overlap = Overlap(layer, view, None)
    result, backdrop, *_ = project.layerTreeRoot().checkedLayers()
    for layers, warns in (
        ([result, backdrop, *inputs], False),
        ([inputs[0], result, backdrop], True),
        ([result, *inputs], True),
    ):
        view.setLayers(layers)
        assert overlap.isVisible() == warns
    overlap.close_down()


def test_choosing_every_raster_of_a_project_clusters_none_of_our_shading(
    processing, project, inputs, run, tmp_path
):
    dem = write(tmp_path / "heights.tif", RIDGE + units(noise=3)[0]["Th"])
    processing.runAndLoadResults("lithocluster:mapsheet", {"RESULT": run(DEM=str(dem))})
    rasters = [layer for layer in project.mapLayers().values() if isinstance(layer, QgsRasterLayer)]
    assert {"Backdrop of map", "Relief", "Doubt"} <= {layer.name() for layer in rasters}
    again = tmp_path / "again.tif"
    given = {"INPUT": rasters, "CLUSTERS": 3, "SPATIAL": 0, "OUTPUT": str(again)}
    processing.run("lithocluster:kmeans", given)
    assert sorted(open_stored(again).model.layers) == sorted(layer.name() for layer in inputs)


def test_a_run_that_loads_nothing_writes_no_backdrop(processing, inputs, tmp_path):
    processing.run("lithocluster:kmeans", {"INPUT": inputs, "OUTPUT": str(tmp_path / "map.tif")})
    assert not list(tmp_path.glob("*backdrop*"))


def test_in_a_moved_project_it_is_switched_moved_and_removed_with_its_map(
    qgis, project, run, tmp_path
):
    map_id = run(DEM=str(write(tmp_path / "z.tif", RIDGE))).id()
    project.write(str(tmp_path / "office" / "field.qgz"))
    project.clear()
    shutil.move(tmp_path / "office", tmp_path / "laptop")
    assert project.read(str(tmp_path / "laptop" / "field.qgz"))
    layer, root = project.mapLayer(map_id), project.layerTreeRoot()
    assert_ridge(project, layer)

    for checked, drawn in ((False, 3), (True, 5)):
        root.findLayer(map_id).setItemVisibilityChecked(checked)
        assert len(root.checkedLayers()) == drawn

    pair, node, group = names(root)[:2], root.findLayer(map_id), root.addGroup("Maps")
    group.addChildNode(node.clone())
    root.removeChildNode(node)
    qgis.processEvents()
    assert (names(group), names(root)) == (pair, ["U", "Th", "K", "Maps"])

    project.removeMapLayer(map_id)
    assert (names(group), len(project.mapLayers())) == ([], 3)
