import json
import shutil

import numpy as np
import pytest
import rasterio

import lithocluster
from lithocluster.core.explore.cells import Inspector
from lithocluster.core.explore.result import open_result
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.sources.raster_layer import Layer
from lithocluster.tests.models3d import bodies, write_mesh, write_model
from lithocluster.tests.surveys import read, units, write_all

GDAL = load_driver("gdal")
CELLS = [(3, 4), (20, 31), (40, 9), (0, 0)]


def centre(path, row, column):
    with rasterio.open(path) as raster:
        return raster.xy(row, column)


@pytest.mark.parametrize("options", [{}, {"spatial": 1}, {"names": 'a, "b, c", d'}], ids=str)
def test_a_cell_has_the_class_silhouette_and_values_of_the_files(tmp_path, survey, driver, options):
    path, scores = tmp_path / "map.tif", tmp_path / "scores.tif"
    lithocluster.kmeans(survey, clusters=3, output=path, silhouette=scores, **options)
    inspector = Inspector(open_result(path, load_driver(driver)), load_driver(driver))
    for place in CELLS:
        cell = inspector.at(*centre(path, *place))
        assert (cell.number, cell.exact, cell.note) == (read(path)[place], True, "")
        assert cell.certainty == pytest.approx(read(scores)[place], abs=1e-3)
        assert cell.values == tuple(read(layer)[place] for layer in survey)
    assert inspector.at(0, 0) is None


def test_the_runner_up_is_the_next_nearest_class(tmp_path):
    values = np.repeat([0.0, 10, 20], 400).reshape(30, 40)
    values += np.random.default_rng(0).normal(0, 0.3, values.shape)
    values[15, 5:7] = 8.5, 11.5
    path = tmp_path / "map.tif"
    lithocluster.kmeans(write_all(tmp_path, {"K": values}), clusters=3, output=path)
    inspector, classes = Inspector(open_result(path, GDAL), GDAL), read(path)
    assert inspector.at(*centre(path, 15, 5)).runner_up == classes[0, 0]
    assert inspector.at(*centre(path, 15, 6)).runner_up == classes[-1, 0]


def test_a_result_finds_its_inputs_after_the_folder_has_moved(tmp_path):
    (tmp_path / "old").mkdir()
    layers = write_all(tmp_path / "old" / "grids", units()[0])
    lithocluster.som(layers, columns=4, rows=3, output=tmp_path / "old" / "som.tif")
    path = (tmp_path / "old").rename(tmp_path / "new") / "som.tif"
    result = open_result(path, GDAL)
    assert (result.lattice.columns, result.lattice.rows, result.fade) == (4, 3, None)
    shares = np.bincount(read(path).ravel(), minlength=13)[1:] / read(path).size
    np.testing.assert_allclose([row.share for row in result.rows], shares, atol=1e-6)
    assert len(Inspector(result, GDAL).at(*centre(path, 5, 5)).values) == 3
    again = lithocluster.apply([each.source for each in result.inputs], result.model_path)
    np.testing.assert_array_equal(again.classes, read(path))
    assert str(tmp_path) not in result.model_path.read_text()


def test_lost_inputs_are_named_and_then_found_among_other_layers(tmp_path, survey):
    path = tmp_path / "map.tif"
    lithocluster.kmeans(survey, clusters=3, output=path)
    moved = shutil.move(survey[0], tmp_path / "elsewhere.tif")
    result, point = open_result(path, GDAL), centre(path, 5, 5)
    cell = Inspector(result, GDAL).at(*point)
    assert (cell.values, cell.exact) == ((), False)
    assert '"K" cannot be found' in cell.note
    assert Inspector(result, GDAL, [Layer(str(moved), "K")]).at(*point).exact


def test_changed_inputs_are_not_passed_off_as_the_map_s(tmp_path):
    values, path = np.repeat([0.0, 10, 20], 400).reshape(30, 40), tmp_path / "map.tif"
    values += np.random.default_rng(0).normal(0, 0.3, values.shape)
    lithocluster.kmeans(write_all(tmp_path, {"K": values}), clusters=3, output=path)
    write_all(tmp_path, {"K": values[::-1]})
    assert "have changed" in Inspector(open_result(path, GDAL), GDAL).at(*centre(path, 0, 0)).note


def test_a_voxel_has_the_values_of_its_models(tmp_path):
    density, resistivity, _ = bodies()
    mesh, path = tmp_path / "mesh.msh", tmp_path / "levels.tif"
    write_mesh(mesh, [100] * 16, [100] * 12, [50] * 10)
    models = [tmp_path / "density.den", tmp_path / "resistivity.res"]
    for file, values in zip(models, (density, resistivity), strict=True):
        write_model(file, values)
    lithocluster.kmeans3d(models, mesh=mesh, clusters=3, output=path)
    inspector = Inspector(open_result(path, GDAL), GDAL)
    for level, row, column in [(0, 2, 3), (6, 7, 11)]:
        cell = inspector.at(*centre(path, row, column), level)
        assert cell.number == read(path, level + 1)[row, column]
        assert cell.values[0] == pytest.approx(density[level, row, column], rel=1e-4)
        assert cell.exact


def test_other_rasters_and_damaged_sidecars_are_no_error(tmp_path, survey):
    path = tmp_path / "map.tif"
    lithocluster.kmeans(survey, clusters=3, output=path)
    assert open_result(survey[0], GDAL) is None
    sidecar = open_result(path, GDAL).model_path
    document = json.loads(sidecar.read_text())
    for inputs in (None, {}, {"files": {"input": [3]}, "names": [], "options": {}}):
        sidecar.write_text(json.dumps(document | {"inputs": inputs}))
        result = open_result(path, GDAL)
        assert (len(result.rows), result.model) == (3, None)


def test_names_and_colours_given_on_the_map_reach_the_polygons(tmp_path, survey, processing):
    from qgis.core import QgsPalettedRasterRenderer, QgsRasterLayer
    from qgis.PyQt.QtGui import QColor

    lithocluster.kmeans(survey, clusters=3, output=tmp_path / "map.tif")
    layer = QgsRasterLayer(str(tmp_path / "map.tif"))
    classes = layer.renderer().classes()
    classes[1].label, classes[1].color = "2 · Granite · 30%", QColor("#102030")
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    units = processing.run("lithocluster:polygons", {"INPUT": layer, "OUTPUT": "memory:"})["OUTPUT"]
    assert any("Granite" in each.attributes() for each in units.getFeatures())
