"""What the class explorer does to the map, judged by rendered pixels."""

import gc
import shutil
import time

import numpy as np
import pytest
import rasterio
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsDoubleRange,
    QgsLayout,
    QgsLayoutExporter,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutSize,
    QgsLegendSettings,
    QgsMapLayerStyle,
    QgsMapRendererParallelJob,
    QgsMapSettings,
    QgsRasterBlock,
    QgsRasterLayer,
    QgsSingleBandGrayRenderer,
    QgsVectorLayer,
)
from qgis.gui import QgsElevationControllerWidget, QgsMapCanvas, QgsRendererRasterPropertiesWidget
from qgis.PyQt.QtCore import QCoreApplication, QSize
from qgis.PyQt.QtGui import QColor, QImage

import lithocluster
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.explore import Inspector, open_result
from lithocluster.core.mesh import Mesh
from lithocluster.core.model.classes import Fade, Legend, MapClass
from lithocluster.core.volumes.levels import write_levels
from lithocluster.tests.support import level_models, models3d, surveys
from lithocluster.tests.support.rendering import legend_rows, render
from lithocluster.ui.explorer.display import Display, Shown
from lithocluster.ui.explorer.fade import PROPERTY, Look, LookFilter, Looks
from lithocluster.ui.explorer.palette import read_palette

RED = [200, 10, 20]


def band(path, number=1):
    with rasterio.open(path) as file:
        return file.read(number)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Three overlapping units with a hole, as K-means and SOM results."""
    folder = tmp_path_factory.mktemp("made")
    layers = surveys.units(noise=1.2)[0]
    for values in layers.values():
        values[:5, :5] = np.nan
    inputs = surveys.write_all(folder / "in", layers)
    extras = {name: folder / f"{name}.tif" for name in ("silhouette", "rgb")}
    lithocluster.kmeans(inputs, output=folder / "classes.tif", clusters=3, spatial=0, **extras)
    lithocluster.som(inputs, output=folder / "som.tif")
    return folder


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "work")


@pytest.fixture
def looks(project):
    looks = Looks(project)
    yield looks
    looks.close()


@pytest.fixture
def explore(project, looks):
    def explore(path, canvas=None):
        layer = project.addMapLayer(QgsRasterLayer(str(path), "result"))
        project.setDirty(False)
        return layer, Display(layer, open_result(path, load_driver("gdal")), canvas)

    return explore


def pixels_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    values = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), "uint8")
    return values.reshape(image.height(), image.width(), 4).astype(int)


def started(layers, crs=None, side=300):
    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(QgsCoordinateReferenceSystem(crs) if crs else layers[0].crs())
    settings.setBackgroundColor(QColor(0, 0, 0, 0))
    settings.setOutputSize(QSize(side, side))
    settings.setExtent(settings.fullExtent())
    job = QgsMapRendererParallelJob(settings)
    job.start()
    return job


def finished(job):
    job.waitForFinished()
    return pixels_of(job.renderedImage())


def living():
    gc.collect()
    return sum(type(each) in (LookFilter, QgsRasterBlock) for each in gc.get_objects())


def test_class_edits_reach_the_map_the_legend_and_the_style(explore, folder, project):
    layer, display = explore(folder / "classes.tif")
    classes, before = band(folder / "classes.tif"), render(layer)
    share = legend_rows(layer)[0].split(" · ")[-1]
    display.rename(1, "Granite · <b>\n& co\x00")
    display.recolour(1, QColor(*RED))
    display.set_hidden([2], True)
    assert project.isDirty()
    for each in (layer, QgsRasterLayer(layer.source())):
        assert legend_rows(each)[0] == f"1 · Granite · <b> & co · {share}"
        after = render(each)
        assert np.abs(after[classes == 1][:, :3] - RED).max() <= 4
        assert (after[classes == 1][:, 3] == before[classes == 1][:, 3]).all()
        assert not after[classes == 2].any()
        assert (after[classes == 3] == before[classes == 3]).all()
    assert display.classes()[0].name == "Granite · <b> & co"
    display.isolate([2])
    assert [each.hidden for each in display.classes()] == [True, False, True]
    assert (render(layer) == before * (classes == 2)[..., None]).all()
    display.show_all()
    assert (render(layer)[..., 3] == before[..., 3]).all()


def test_a_layouts_legend_follows_a_name_and_keeps_it_as_text(explore, folder, project):
    layer, display = explore(folder / "classes.tif")
    layout = QgsLayout(project)
    legend = QgsLayoutItemLegend(layout)
    layout.addLayoutItem(legend)
    display.rename(2, "[% 6 * 7 %]")
    nodes = legend.model().layerLegendNodes(legend.model().rootGroup().findLayer(layer))
    context = legend.createExpressionContext()
    drawn = [QgsLegendSettings().evaluateItemText(node.data(0), context) for node in nodes]
    assert "2 · [% 6 * 7 %] · " in "".join(map("".join, drawn)).replace("\u2060", "")
    assert display.classes()[1].name == "[% 6 * 7 %]"


def test_a_style_that_cannot_be_written_stops_no_edit(explore, folder):
    layer, display = explore(folder / "classes.tif")
    (folder / "classes.qml").unlink()
    (folder / "classes.qml").mkdir()
    display.rename(1, "Basalt")
    assert legend_rows(layer)[0].startswith("1 · Basalt · ")


@pytest.mark.parametrize("strength", [0, 0.4, 1])
def test_the_fade_follows_the_silhouette(explore, folder, strength):
    layer, display = explore(folder / "classes.tif")
    assert display.look == Look(0.75)
    display.set_look(Look(strength))
    rock, silhouette = band(folder / "classes.tif") > 0, band(folder / "silhouette.tif")
    expected = 255 * (1 - strength * (1 - np.clip(silhouette[rock] / 0.5, 0, 1)))
    alpha = render(layer)[..., 3]
    assert np.abs(alpha[rock] - expected).max() <= 1.5
    assert not alpha[~rock].any()


def test_the_fade_to_white_is_the_rgb_output_and_heeds_the_layers_opacity(explore, folder):
    layer, display = explore(folder / "classes.tif")
    display.set_look(Look(to_white=True))
    expected = render(QgsRasterLayer(str(folder / "rgb.tif")))
    assert np.abs(render(layer) - expected).max() <= 2
    layer.setOpacity(0.5)
    assert np.abs(render(layer) - expected * [1, 1, 1, 0.5]).max() <= 4


def test_the_threshold_hides_doubtful_cells(explore, folder):
    layer, display = explore(folder / "classes.tif")
    before, silhouette = render(layer), band(folder / "silhouette.tif")
    display.set_look(Look(threshold=0.3))
    after = render(layer)
    assert (silhouette < 0.297).sum() > 100 < (silhouette > 0.3).sum()
    assert not after[silhouette < 0.297].any()
    assert np.abs(after - before)[silhouette > 0.3].max() <= 3


def test_all_lasts_in_a_moved_project_but_the_highlight(explore, folder, project, looks):
    layer, display = explore(folder / "classes.tif")
    display.rename(3, "Sand")
    display.recolour(3, QColor(*RED))
    display.set_hidden([1], True)
    ordinary, look = render(layer), Look(0.2, True, 0.1)
    display.set_look(look)
    expected = render(layer)
    display.highlight([2])
    project.write(str(folder / "map.qgz"))
    project.clear()
    moved = folder.rename(folder.with_name("moved"))

    by_hand = project.addMapLayer(QgsRasterLayer(str(moved / "classes.tif")))
    assert (render(by_hand) == expected).all()
    (moved / "classes.qml").unlink()
    project.read(str(moved / "map.qgz"))
    (layer,) = project.mapLayers().values()
    assert not project.isDirty()
    assert (render(layer) == expected).all()
    display = Display(layer, open_result(moved / "classes.tif", load_driver("gdal")))
    assert (display.look, display.classes()[2].name) == (look, "Sand")

    looks.close()
    display.close()
    assert (render(layer) == ordinary).all()
    project.read(str(moved / "map.qgz"))
    assert (render(*project.mapLayers().values()) == ordinary).all()


def test_a_highlight_dims_other_nodes_and_edits_nothing(explore, folder, project):
    layer, display = explore(folder / "som.tif")
    before, lit = render(layer), np.isin(band(folder / "som.tif"), [1, 2, 7])
    style = (folder / "som.qml").read_bytes()
    display.highlight([1, 2, 7])
    after = render(layer)
    assert lit.any()
    assert (after[lit] == before[lit]).all()
    assert 0 < after[~lit][:, 3].max() < 64
    assert not project.isDirty()
    display.close()
    assert (render(layer) == before).all()
    assert (folder / "som.qml").read_bytes() == style


def test_a_look_outlasts_what_qgis_does_to_a_layer(explore, folder, project):
    layer, display = explore(folder / "classes.tif")
    ordinary = render(layer)
    display.set_look(Look(to_white=True))
    expected = render(layer)

    def unchanged(layer):
        assert (render(layer) == expected).all()
        for part in ("brightnessFilter", "hueSaturationFilter", "resampleFilter", "projector"):
            assert getattr(layer.pipe(), part)() is not None

    canvas, changes = QgsMapCanvas(), []
    display.changed.connect(lambda: changes.append(1))
    QgsRendererRasterPropertiesWidget(layer, canvas).apply()
    assert changes
    unchanged(layer)
    unchanged(project.addMapLayer(layer.clone()))
    style = QgsMapLayerStyle()
    style.readFromLayer(layer)
    layer.styleManager().setOverrideStyle(style.xmlData())  # as a layout does for a map theme
    unchanged(layer)
    layer.styleManager().restoreOverrideStyle()
    unchanged(layer)
    layer.reload()
    unchanged(layer)
    layer.setDataSource(str(folder / "gone.tif"), "result", "gdal")
    layer.setDataSource(str(folder / "classes.tif"), "result", "gdal")
    unchanged(layer)

    display.close()
    other = project.addMapLayer(
        QgsRasterLayer(layer.source(), "", "gdal", layer.LayerOptions(False))
    )
    other.loadNamedStyle(str(folder / "classes.qml"))
    unchanged(other)
    other.setCustomProperty(PROPERTY, '{"look": 3}')
    other.emitStyleChanged()
    assert (render(other) == ordinary).all()


def test_another_kind_of_style_is_left_alone_until_a_class_is_edited(explore, folder):
    layer, display = explore(folder / "classes.tif")
    layer.setRenderer(QgsSingleBandGrayRenderer(layer.dataProvider(), 2))
    grey = render(layer)
    display.set_look(Look(0))
    assert (render(layer) == grey).all()
    display.recolour(2, QColor(*RED))
    assert (render(layer)[band(folder / "classes.tif") == 2] == [*RED, 255]).all()


def test_a_look_is_reprojected_and_printed(explore, folder, project):
    layer, display = explore(folder / "classes.tif")
    display.set_look(Look(to_white=True))
    picture = QgsRasterLayer(str(folder / "rgb.tif"))
    ours, expected = (finished(started([each], "EPSG:4326")) for each in (layer, picture))
    assert (ours[..., 3] == expected[..., 3]).all()
    assert np.abs(ours - expected).max() <= 2

    display.set_look(Look(0))
    display.recolour(1, QColor(*RED))
    display.isolate([1])
    layout = QgsLayout(project)
    layout.initializeDefaults()
    view = QgsLayoutItemMap(layout)
    view.attemptResize(QgsLayoutSize(150, 100))
    view.setCrs(layer.crs())
    view.setLayers([layer])
    view.zoomToExtent(layer.extent())
    layout.addLayoutItem(view)
    exporter = QgsLayoutExporter(layout)
    red = (pixels_of(exporter.renderPageToImage(0, dpi=101.6)) == [*RED, 255]).all(axis=2)
    share = (band(folder / "classes.tif") == 1).mean()
    assert red.sum() / (600 * 400) == pytest.approx(share, abs=0.02)
    assert exporter.exportToPdf(str(folder / "map.pdf"), exporter.PdfExportSettings()) == 0


def test_render_jobs_survive_cancelling_removal_and_unloading(explore, folder, project, looks):
    earlier = living()
    layer, display = explore(folder / "classes.tif")
    display.set_look(Look(to_white=True))
    expected = finished(started([layer]))
    random = np.random.default_rng(0)
    for _ in range(12):
        copies = [QgsRasterLayer(layer.source()) for _ in range(3)]
        for each in copies:
            each.setCustomProperty(PROPERTY, layer.customProperty(PROPERTY))
        project.addMapLayers(copies)
        kept, cancelled, dropped, left = (started(copies) for _ in range(4))
        gc.collect(0)
        time.sleep(random.uniform(0, 0.005))
        cancelled.cancel()
        left.cancelWithoutBlocking()
        del dropped
        project.removeMapLayers([each.id() for each in copies])
        assert (finished(kept) == expected).all()
        left.waitForFinished()
    last = started([layer])
    looks.close()
    project.clear()
    display.rename(1, "too late")
    assert (finished(last) == expected).all()
    del kept, cancelled, left, last
    QCoreApplication.processEvents()
    assert living() == earlier


@pytest.fixture
def levels(tmp_path):
    mesh = Mesh(
        np.array([100.0, 90, 50, -20]),
        np.array([9.0, 8]),
        np.arange(3.0),
        crs=level_models.UTM,
        unit=1,
    )
    classes = np.array([[[1, 0]], [[2, 3]], [[3, 1]]], "uint8")
    opacity = np.array([[[255, 0]], [[64, 149]], [[255, 64]]], "uint8")
    legend = Legend(("density",), (MapClass((30, 110, 190), "rock", (2.5,)),) * 3, (1, 1, 1))
    heading, driver = f"Class ({Fade().caption('silhouette')})", load_driver("gdal")
    with driver.session():
        write_levels(
            tmp_path / "m.tif", mesh, classes, opacity, legend, None, heading, driver, Feedback()
        )
    return tmp_path / "m.tif"


def test_levels_take_edits_and_looks(explore, levels):
    layer, display = explore(levels)
    assert display.level is None
    display.set_level(1)
    display.recolour(3, QColor(*RED))
    display.rename(3, "Ore")
    assert display.level == 1
    assert render(layer)[0, :, 3] == pytest.approx([64, 149], abs=1)
    for each in (layer, QgsRasterLayer(str(levels))):
        assert len(legend_rows(each)) == 3
        assert legend_rows(each)[2].startswith("3 · Ore · ")
    assert render(QgsRasterLayer(str(levels)))[0, 0, 3] == 255
    display.set_look(Look(0, threshold=0.1))
    assert render(layer)[0].tolist() == [[0] * 4, [*RED, 255]]
    display.set_look(Look(to_white=True))
    paled = 255 - (255 - np.array(RED)) * (149 - 64) / (255 - 64)
    assert render(layer)[0].ravel() == pytest.approx([255] * 4 + [*paled, 255], abs=1.5)
    display.set_hidden([2], True)
    assert render(layer)[0, :, 3].tolist() == [0, 255]


def test_the_level_keeps_in_step_with_the_elevation_slider(explore, levels):
    canvas = QgsMapCanvas()
    layer, display = explore(levels, canvas)
    canvas.setLayers([layer])
    canvas.setCanvasColor(QColor(0, 0, 0, 0))
    canvas.setExtent(layer.extent())
    display.recolour(3, QColor(*RED))
    display.set_look(Look(0))

    def red_side():
        job = QgsMapRendererParallelJob(canvas.mapSettings())
        job.start()
        red = (finished(job) == [*RED, 255]).all(axis=2)
        assert red.any()
        return "west" if np.nonzero(red)[1].mean() < red.shape[1] / 2 else "east"

    display.set_level(1)
    assert canvas.zRange().isInfinite()
    assert red_side() == "east"
    slider = QgsElevationControllerWidget(canvas)
    slider.setRangeLimits(QgsDoubleRange(-20, 100))
    slider.rangeChanged.connect(canvas.setZRange)
    seen = []
    display.changed.connect(lambda: seen.append(display.level))
    slider.setRange(QgsDoubleRange(0, 10))
    assert (seen[-1], red_side()) == (2, "west")
    display.set_level(1)
    assert (seen[-1], red_side()) == (1, "east")
    assert 50 < slider.range().lower() < slider.range().upper() < 90
    display.set_level(None)
    assert display.level is None
    display.close()


def points_beside(raster):
    path = raster.with_suffix(".geojson")
    path.write_text('{"type": "Point", "coordinates": [1, 2]}')
    return QgsVectorLayer(str(path))


def grid_beside(raster):
    path = shutil.copy(raster.with_name("silhouette.tif"), raster.with_suffix(".tiff"))
    layer = QgsRasterLayer(str(path))
    layer.setRenderer(QgsSingleBandGrayRenderer(layer.dataProvider(), 1))
    return layer


@pytest.mark.parametrize("namesake", [points_beside, grid_beside])
def test_an_edit_replaces_its_own_style_but_never_that_of_a_namesake(explore, folder, namesake):
    path, qml = folder / "classes.tif", folder / "classes.qml"
    layer, display = explore(path)
    other = namesake(path)
    for name in ("Silt", "Clay"):
        display.rename(1, name)
        assert name in qml.read_text("utf-8")
    other.saveNamedStyle(str(qml))
    saved = qml.read_bytes()
    display.rename(1, "Sand")
    display.close()
    assert qml.read_bytes() == saved
    assert legend_rows(layer)[0].startswith("1 · Sand · ")


def test_a_large_som_is_read_once_and_its_edits_are_kept(explore, folder, monkeypatch):
    path, reads = folder / "large.tif", []
    lithocluster.som(sorted((folder / "in").glob("*.tif")), columns=34, rows=30, output=path)
    monkeypatch.setattr(
        "lithocluster.ui.explorer.display.read_palette",
        lambda *given: reads.append(1) or read_palette(*given),
    )
    layer, display = explore(path)
    display.rename(7, "Clay")
    display.recolour(7, QColor(*RED))
    display.set_hidden([7], True)
    assert (display.classes()[6], len(reads)) == (Shown(7, "Clay", QColor(*RED), True), 1)
    renderer = layer.renderer().clone()
    renderer.setLabel(8, "Sand")
    layer.setRenderer(renderer)
    assert [each.name for each in display.classes()[6:8]] == ["Clay", "Sand"]
    display.close()
    assert legend_rows(QgsRasterLayer(str(path)))[6].startswith("7 · Clay · ")


def test_a_real_3d_result_shows_the_class_that_a_click_gives(explore, tmp_path):
    mesh, path = tmp_path / "mesh.msh", tmp_path / "levels.tif"
    models3d.write_mesh(mesh, [100] * 16, [100] * 12, [50] * 10)
    models = [tmp_path / "density.den", tmp_path / "resistivity.res"]
    for file, values in zip(models, models3d.bodies()[:2], strict=True):
        models3d.write_model(file, values)
    lithocluster.kmeans3d(models, mesh=mesh, clusters=3, output=path)
    (layer, display), driver = explore(path), load_driver("gdal")
    inspector = Inspector(open_result(path, driver), driver)
    with rasterio.open(path) as raster:
        point = raster.xy(7, 11)
    for level in (0, 4, 6):
        display.set_level(level)
        number = inspector.at(*point, display.level).number
        display.isolate([number])
        assert ((render(layer)[..., 3] > 0) == (band(path, level + 1) == number)).all()
    assert inspector.at(*point, 10) is None
