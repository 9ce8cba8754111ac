import json
import re
import shutil

import numpy as np
import pytest
import rasterio

import lithocluster
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.interpret.explore import Inspector, open_result
from lithocluster.tests.support.models3d import bodies, write_mesh, write_model
from lithocluster.tests.support.surveys import read, units, write_all

GDAL = load_driver("gdal")
CELLS = [(3, 4), (20, 31), (40, 9), (0, 0)]
MANY = [(row, 7 * row % 45) for row in range(41)]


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
    inputs = Inspector(result, GDAL).inputs()
    again = lithocluster.apply([each.source for each in inputs], result.model_path)
    np.testing.assert_array_equal(again.classes, read(path))
    assert str(tmp_path) not in result.model_path.read_text(encoding="utf-8")


def test_a_layer_that_was_left_out_is_not_needed_again(tmp_path, survey):
    earlier, path = tmp_path / "earlier.tif", tmp_path / "map.tif"
    lithocluster.kmeans(survey, clusters=3, output=earlier)
    lithocluster.kmeans([earlier, *survey], clusters=3, output=path)
    earlier.unlink()
    cell = Inspector(open_result(path, GDAL), GDAL).at(*centre(path, 5, 5))
    assert cell.values == tuple(read(layer)[5, 5] for layer in survey)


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
    document = json.loads(sidecar.read_text(encoding="utf-8"))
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


def agrees(path, scores=None, layers=(), places=MANY):
    inspector = Inspector(open_result(path, GDAL), GDAL)
    for place in places:
        cell = inspector.at(*centre(path, *place))
        assert (cell.number, cell.note) == (read(path)[place], "")
        if scores:
            assert cell.certainty == pytest.approx(read(scores)[place], abs=1e-3)
        if layers:
            np.testing.assert_array_equal(cell.values, [read(each)[place] for each in layers])


def test_mixtures_groups_and_parts_are_inspected(tmp_path, survey):
    path, scores = tmp_path / "map.tif", tmp_path / "scores.tif"
    for fit in (lithocluster.gmm, lithocluster.kmeans):
        model = fit(survey, clusters=3, output=path).model
        agrees(path, None, survey)
        lithocluster.group(survey, model, groups="1, 3", output=path)
        agrees(path, None, survey)
    lithocluster.subdivide(survey, model, class_number=1, output=path, silhouette=scores)
    agrees(path, scores, survey)


@pytest.mark.parametrize("option", ["smooth", "partial"])
def test_cells_are_read_as_apply_read_them(tmp_path, option):
    layers, path, scores = units(noise=1.2)[0], tmp_path / "map.tif", tmp_path / "scores.tif"
    if option == "partial":
        layers["K"][:9] = np.nan
    inputs = write_all(tmp_path / "in", layers)
    with rasterio.open(inputs[-1]) as raster:
        profile, values = raster.profile, raster.read(1)[::3, ::3]
    coarse = {"transform": profile["transform"] @ rasterio.Affine.scale(3)}
    coarse["height"], coarse["width"] = values.shape
    with rasterio.open(inputs[-1], "w", **profile | coarse) as raster:
        raster.write(values, 1)
    model = lithocluster.kmeans(inputs, clusters=3).model
    lithocluster.apply(inputs, model, output=path, silhouette=scores, **{option: True})
    agrees(path, scores)


def test_neighbours_outside_the_mask_have_no_say(tmp_path):
    inputs = write_all(tmp_path / "in", units(noise=1.2)[0])
    path, scores = tmp_path / "map.tif", tmp_path / "scores.tif"
    ring = [centre(inputs[0], *each) for each in [(2, 3), (38, 6), (30, 40), (2, 3)]]
    mask = {"type": "Polygon", "coordinates": [ring]}
    lithocluster.kmeans(inputs, clusters=3, spatial=1, mask=mask, output=path, silhouette=scores)
    agrees(path, scores, places=[(row, read(path)[row].nonzero()[0][-1]) for row in range(5, 25)])


def test_netcdf_grids_are_inspected_on_a_reprojected_map(tmp_path, survey):
    from osgeo import gdal

    path, scores, frame = (tmp_path / f"{name}.tif" for name in ("map", "scores", "frame"))
    gdal.Warp(str(frame), str(survey[0]), dstSRS="EPSG:4326")
    stack = gdal.BuildVRT("", list(map(str, survey)), separate=True)
    gdal.Translate(str(tmp_path / "all.nc"), stack, format="netCDF")
    grids = [f'NETCDF:"{tmp_path / "all.nc"}":Band{number}' for number in (1, 2, 3)]
    lithocluster.kmeans(grids, clusters=3, reference=frame, output=path, silhouette=scores)
    agrees(path, scores, places=[(10, 10), (20, 31)])


def test_damage_to_any_entry_of_the_inputs_gives_the_values_or_a_note(tmp_path, survey):
    path = tmp_path / "map.tif"
    lithocluster.kmeans(survey, clusters=3, output=path)
    sidecar, point = open_result(path, GDAL).model_path, centre(path, 5, 5)
    text, right = sidecar.read_text(encoding="utf-8"), tuple(read(each)[5, 5] for each in survey)
    inputs = json.loads(text)["inputs"]
    for key in [*inputs, "mask", *inputs["files"]["input"][0]]:
        for junk in (None, 3, "x", [], [[1, 2, 3]], {}, {"crs": "", "polygons": [[]]}):
            document = json.loads(text)
            own = document["inputs"]
            (own if key in (*inputs, "mask") else own["files"]["input"][0])[key] = junk
            sidecar.write_text(json.dumps(document))
            cell = Inspector(open_result(path, GDAL), GDAL).at(*point)
            assert cell.values == right or (cell.note and not cell.values), (key, junk)


# With context, a cell that stays in its class stays solid, so the map holds nothing to tell by.
@pytest.mark.parametrize(("value", "spatial"), [(4.0, 0), (10.0, 0), (10.0, 1)])
def test_a_change_is_noticed_within_a_class_and_between_only_two(tmp_path, value, spatial):
    values, path = np.repeat([0.0, 10], 600).reshape(30, 40), tmp_path / "map.tif"
    values += np.random.default_rng(0).normal(0, 0.3, values.shape)
    lithocluster.kmeans(
        write_all(tmp_path, {"K": values}), clusters=2, spatial=spatial, output=path
    )
    values[0, 0] = value
    write_all(tmp_path, {"K": values})
    assert "have changed" in Inspector(open_result(path, GDAL), GDAL).at(*centre(path, 0, 0)).note


def test_noisy_mixtures_lvq_and_a_renamed_copy_are_inspected(tmp_path, processing):
    inputs, path = write_all(tmp_path / "in", units(noise=1.2)[0]), tmp_path / "map.tif"
    for options in ({"spatial": 1}, {}):
        lithocluster.gmm(inputs, clusters=3, output=path, **options)
        agrees(path, None, inputs)
    copy = tmp_path / "copy.tif"
    given = {"INPUT": str(path), "KNOWN_RASTER": str(path), "TABLE": str(tmp_path / "t.csv")}
    processing.run("lithocluster:compare", given | {"OUTPUT": str(copy)})
    agrees(copy, None, inputs)
    classes = read(path)
    points = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": centre(path, row, column)},
            "properties": {"unit": f"unit {classes[row, column]}"},
        }
        for row in range(0, 40, 3)
        for column in range(0, classes.shape[1], 5)
    ]
    lithocluster.lvq(inputs, points, "unit", output=path)
    agrees(path, None, inputs)


def test_a_cell_with_gaps_has_its_other_values_and_no_runner_up(tmp_path):
    layers, path = units()[0], tmp_path / "map.tif"
    layers["K"][:9] = np.nan
    inputs = write_all(tmp_path / "in", layers)
    lithocluster.kmeans(inputs, clusters=3, partial=True, output=path)
    agrees(path, None, inputs)
    assert Inspector(open_result(path, GDAL), GDAL).at(*centre(path, 0, 0)).runner_up is None


def test_a_slice_has_a_class_and_says_why_it_has_no_values(tmp_path):
    mesh, model, levels, path = (tmp_path / n for n in ("m.msh", "d.den", "l.tif", "s.tif"))
    write_mesh(mesh, [100] * 16, [100] * 12, [50] * 10)
    write_model(model, bodies()[0])
    lithocluster.kmeans3d([model], mesh=mesh, clusters=2, output=levels)
    lithocluster.slice3d(levels, path, at=220)
    cell = Inspector(open_result(path, GDAL), GDAL).at(*centre(path, 7, 11))
    assert (cell.number, cell.values) == (read(path)[7, 11], ())
    assert "no model" in cell.note


@pytest.mark.parametrize("junk", ["inf", "-1", "1e300", "x"])
def test_damage_to_the_attribute_table_is_no_error(tmp_path, survey, junk):
    path, sidecar = tmp_path / "map.tif", tmp_path / "map.tif.aux.xml"
    lithocluster.kmeans(survey, clusters=3, output=path)
    text = sidecar.read_text("utf-8")
    for field in re.finditer("<F>(.*?)</F>", text[: text.index("</Row>")]):
        sidecar.write_text(text[: field.start(1)] + junk + text[field.end(1) :], "utf-8")
        result = open_result(path, GDAL)
        assert result is None or all(0 <= row.share <= 1 for row in result.rows)
