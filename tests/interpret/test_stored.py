"""A result is enough: its names, masks and steps reach every later tool."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
from qgis.core import QgsRasterLayer, QgsVectorLayer

import lithocluster
from lithocluster import cli, open_result
from lithocluster.core.errors import InputError, OutputError
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.remake import remake
from lithocluster.core.pipeline.run import Outputs, Run
from lithocluster.tests.support import surveys
from lithocluster.tests.support.every_tool import write_shapes

NAMES = {1: "Granite", 2: "Basalt", 3: "Shale"}


def band(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def names(path):
    return [item.character for item in open_result(path).classes]


def box(top, left, bottom, right):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return [{"type": "Polygon", "coordinates": [[surveys.TRANSFORM @ at for at in corners]]}]


@pytest.fixture
def layers(tmp_path):
    (folder := tmp_path / "job" / "grids").mkdir(parents=True)
    return surveys.write_all(folder, surveys.units(shape=(48, 72))[0])


@pytest.fixture
def named(layers, tmp_path):
    path = tmp_path / "job" / "map.tif"
    lithocluster.kmeans(layers, clusters=3, names="a, b, c", exclude=box(0, 0, 5, 9), output=path)
    open_result(path).renamed(NAMES).noted({3: "Graphitic"}).recoloured({3: (1, 2, 3)}).save()
    return path


def test_a_moved_result_is_grouped_split_and_traced_with_its_names_and_mask(named, tmp_path):
    before, job = band(named), named.parent.rename(tmp_path / "moved")
    command = ["group", "--result", job / "map.tif", "--groups", "1, 2: Igneous", "--output"]
    assert cli.run(list(map(str, [*command, job / "g.tif"]))) == 0
    np.testing.assert_array_equal(band(job / "g.tif"), np.array([0, 1, 1, 2])[before])
    assert not before[:5, :9].any()
    lithocluster.subdivide(result=job / "g.tif", class_number=1, clusters=2, output=job / "s.tif")
    split = open_result(job / "s.tif")
    assert [name.split()[0] for name in names(split)] == ["Igneous", "Shale", "Igneous"]
    assert (split.classes[1].note, split.classes[1].colour) == ("Graphitic", (1, 2, 3))
    assert {item.map_class.character for item in split.former} == {"Granite", "Basalt", "Igneous"}
    units = lithocluster.polygons(result=split).units
    assert (
        dict(zip(units.values("name"), units.values("note"), strict=True))["Shale"] == "Graphitic"
    )

    assert [step.tool for step in split.steps] == ["kmeans", "group", "subdivide"]
    for steps, made in ((None, "s.tif"), (2, "g.tif"), (1, "map.tif")):
        with Run(Outputs({"output": job / "again.tif"})) as run:
            remake(split, load_driver("rasterio"), run, steps)
        np.testing.assert_array_equal(band(job / "again.tif"), band(job / made))
        assert names(job / "again.tif") == names(job / made)


def test_a_note_is_text_in_the_report(named, tmp_path):
    open_result(named).noted({2: "<b>Vesicular"}).save()
    lithocluster.apply(result=named, report=tmp_path / "report.html")
    assert "<td>&lt;b&gt;Vesicular" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_lost_layer_is_named_and_not_forgotten(named, layers, tmp_path):
    hidden = shutil.move(layers[1], tmp_path / "hidden.tif")
    with pytest.raises(InputError, match='"Th" cannot be found'):
        lithocluster.group(result=named, clusters=2)
    open_result(named).renamed({1: ""}).save()
    shutil.move(hidden, layers[1])
    assert lithocluster.apply(result=named).legend.classes[0].character != "Granite"
    with pytest.raises(OutputError, match="would overwrite"):
        lithocluster.group(result=named, clusters=2, output=named)


@pytest.mark.parametrize("method", ["kmeans", "gmm"])
@pytest.mark.parametrize("spatial", [0, 1])
def test_a_rerun_with_fewer_layers_keeps_numbers_and_names(method, spatial, named, layers):
    # Grouping reverses the numbers, which a fresh fit would not give.
    path = named.with_name("reversed.tif")
    lithocluster.group(result=named, groups="3; 2; 1", output=path)
    before = band(path)
    getattr(lithocluster, method)(layers[:2], result=path, clusters=3, spatial=spatial, output=path)
    assert names(path) == ["Shale", "Basalt", "Granite"]
    assert open_result(path).classes[0].colour == (1, 2, 3)
    assert (band(path) == before).mean() > 0.95


def test_its_own_files_keep_their_names_and_transforms_beside_others(layers, processing, tmp_path):
    path, (first, second, third) = tmp_path / "map.tif", layers
    options = {"clusters": 3, "names": "a, b", "transforms": "b: weight 3"}
    classes = lithocluster.kmeans([first, second], **options).classes
    lithocluster.kmeans([first, second], output=path, **options)
    np.testing.assert_array_equal(lithocluster.apply([second, first], result=path).classes, classes)
    given = {"RESULT": str(path), "INPUT": [str(first), str(second)], "CLUSTERS": 2}
    processing.run("lithocluster:group", given | {"OUTPUT": str(tmp_path / "grouped.tif")})
    log = []
    feedback = lithocluster.Feedback(note=log.append)
    swapped = lithocluster.kmeans([third, second], result=path, clusters=3, feedback=feedback)
    assert swapped.model.layers == ("U", "b")
    assert any("weight 3" in line for line in log)
    renamed = lithocluster.kmeans({"mine": first, "Th": second}, result=path, clusters=3)
    assert renamed.model.layers == ("mine", "b")


def test_a_3d_model_keeps_its_name_when_another_is_added(inputs, tmp_path):
    models, path = [inputs / "density.den", inputs / "resistivity.res"], tmp_path / "3d.tif"
    lithocluster.kmeans3d(models[0], mesh=inputs / "mesh.msh", names="rho", clusters=2, output=path)
    both = lithocluster.kmeans3d(models[::-1], result=path, clusters=2)
    assert both.model.layers == ("resistivity", "rho")


def test_the_number_of_classes_is_found_for_a_result(named, processing):
    assert lithocluster.choosek(result=named, max_clusters=4).clusters == 3
    given = {"RESULT": str(named), "MAX_CLUSTERS": 4, "REPORT": None}
    assert processing.run("lithocluster:choosek", given)["CLUSTERS"] == 3


def test_a_name_comes_back_with_its_class(named, layers):
    options = {"names": "a, b, c", "output": named}
    with pytest.warns(lithocluster.LithoClusterWarning, match="has no match"):
        lithocluster.kmeans(layers, clusters=2, **options)
    kept = {item.map_class.character for item in open_result(named).former}
    assert kept
    assert kept | set(names(named)) >= set(NAMES.values())
    lithocluster.kmeans(layers, clusters=3, **options)
    assert sorted(names(named)) == sorted(NAMES.values())


def test_names_in_a_style_and_in_a_legend_are_taken_up(named, processing, tmp_path):
    layer = QgsRasterLayer(str(named))
    layer.renderer().setLabel(1, "In the style")
    layer.saveNamedStyle(str(named.with_suffix(".qml")))
    layer.renderer().setLabel(2, "In the legend")
    output = str(tmp_path / "again.tif")
    processing.run("lithocluster:apply", {"RESULT": layer, "OUTPUT": output})
    assert names(output) == ["In the style", "In the legend", "Shale"]
    units = processing.run("lithocluster:polygons", {"RESULT": str(named), "OUTPUT": "memory:"})
    assert {f["name"] for f in units["OUTPUT"].getFeatures()} == {"In the style", "Basalt", "Shale"}
    processing.run("lithocluster:kmeans", {"RESULT": output, "CLUSTERS": 3, "OUTPUT": output})
    assert names(output) == ["In the style", "In the legend", "Shale"]


def test_the_nodes_of_a_3d_som_are_grouped(inputs, processing, tmp_path):
    models = [inputs / "density.den", inputs / "resistivity.res"]
    som, grouped = tmp_path / "som.tif", str(tmp_path / "grouped.tif")
    nodes = lithocluster.som3d(models, mesh=inputs / "mesh.msh", columns=2, rows=2, output=som)
    given = {"RESULT": str(som), "GROUPS": "1-3: Host; 4: Ore", "OUTPUT": grouped}
    processing.run("lithocluster:group", given)
    again = lithocluster.apply3d(result=grouped)
    np.testing.assert_array_equal(again.classes, np.array([0, 1, 1, 1, 2])[nodes.classes])
    assert names(grouped) == ["Host", "Ore"]
    lithocluster.kmeans3d(result=grouped, clusters=2, output=grouped)
    assert "Host" in names(grouped)


def test_the_nodes_of_a_table_are_grouped(inputs, processing, tmp_path):
    rows = json.loads((inputs / "samples.geojson").read_text(encoding="utf-8"))["features"]
    table, som = pd.DataFrame([row["properties"] for row in rows]), tmp_path / "som.csv"
    nodes = lithocluster.somtable(table, columns=2, rows=2, output=som).classes
    lithocluster.group(result=som, groups="1-3: Host; 4: Ore", output=tmp_path / "g.csv")
    grouped = pd.read_csv(tmp_path / "g.csv")
    assert list(grouped.class_name) == ["Ore" if node == 4 else "Host" for node in nodes]
    assert list(grouped.cluster) == [1 + (node == 4) for node in nodes]

    som, output = str(tmp_path / "nodes.gpkg"), str(tmp_path / "facies.gpkg")
    given = {"INPUT": str(inputs / "samples.geojson"), "COLUMNS": 2, "ROWS": 2, "OUTPUT": som}
    processing.run("lithocluster:somtable", given)
    given = {"RESULT": som, "GROUPS": "1-3: Host; 4: Ore", "OUTPUT": output}
    processing.run("lithocluster:grouptable", given)
    before, after = ([f["cluster"] for f in QgsVectorLayer(p).getFeatures()] for p in (som, output))
    assert after == [1 + (node == 4) for node in before]


@pytest.mark.parametrize("output", ["memory:", "ogr:dbname='{}' table=\"nodes\" (geom)"])
def test_a_table_without_a_file_of_its_own_is_a_result(output, inputs, processing, tmp_path):
    given = {"INPUT": str(inputs / "samples.geojson"), "COLUMNS": 2, "ROWS": 2}
    given["OUTPUT"] = output.format(tmp_path / "all.gpkg")
    nodes = processing.run("lithocluster:somtable", given)["OUTPUT"]
    given = {"RESULT": nodes, "GROUPS": "1-3: Host; 4: Ore", "OUTPUT": "memory:"}
    facies = processing.run("lithocluster:grouptable", given)["OUTPUT"]
    given = {"RESULT": facies, "OUTPUT": "memory:"}
    again = processing.run("lithocluster:applytable", given)["OUTPUT"]
    rows = (QgsVectorLayer(nodes) if isinstance(nodes, str) else nodes).getFeatures()
    expected = ["Ore" if row["cluster"] == 4 else "Host" for row in rows]
    assert [row["class_name"] for row in again.getFeatures()] == expected


def test_a_rerun_of_a_table_leaves_out_the_same_rows(processing, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["K", "Th", "U"])
    table.loc[:9, "U"] = np.nan
    first, again = tmp_path / "first.csv", str(tmp_path / "again.csv")
    lithocluster.kmeanstable(table, clusters=2, min_values=3, output=first)
    assert np.count_nonzero(lithocluster.kmeanstable(result=first, clusters=3).classes) == 50
    given = {"RESULT": str(first), "CLUSTERS": 3, "OUTPUT": again}
    processing.run("lithocluster:kmeanstable", given)
    assert pd.read_csv(again).cluster.count() == 50


def test_the_style_in_a_table_does_not_undo_later_edits(inputs, processing, project, tmp_path):
    nodes, path, output = (str(tmp_path / f"{name}.gpkg") for name in "abc")
    given = {"INPUT": str(inputs / "samples.geojson"), "CLUSTERS": 3, "OUTPUT": nodes}
    processing.run("lithocluster:kmeanstable", given)
    open_result(nodes).renamed(NAMES).save()
    processing.run("lithocluster:applytable", {"RESULT": nodes, "OUTPUT": path})
    open_result(path).renamed({1: "Tonalite"}).recoloured({1: (1, 2, 3)}).save()
    layer = project.addMapLayer(QgsVectorLayer(path))
    layer.renderer().updateCategoryLabel(1, "Dolerite")
    processing.run("lithocluster:applytable", {"RESULT": layer, "OUTPUT": output})
    assert names(output) == ["Tonalite", "Dolerite", "Shale"]
    assert open_result(output).classes[0].colour == (1, 2, 3)


def test_rasters_and_polygons_keep_cells_in_and_leave_them_out(layers, processing, tmp_path):
    inside, lake = np.zeros((2, 48, 72), np.float32)
    inside[:, 10:], lake[20:30, 20:30] = 1, 7
    masks = surveys.write_all(tmp_path, {"inside": inside, "lake": lake})
    town = write_shapes(
        tmp_path / "t.geojson", "Polygon", [(box(40, 60, 48, 72)[0]["coordinates"], {})]
    )
    given = {"MASK_RASTER": str(masks[0]), "EXCLUDE_RASTER": str(masks[1]), "EXCLUDE": town}
    given |= {"INPUT": list(map(str, layers)), "CLUSTERS": 3, "OUTPUT": str(tmp_path / "m.tif")}
    processing.run("lithocluster:kmeans", given)
    expected = (inside > 0) & (lake == 0)
    expected[40:, 60:] = False
    np.testing.assert_array_equal(band(given["OUTPUT"]) > 0, expected)
    again = lithocluster.group(result=given["OUTPUT"], clusters=2)
    np.testing.assert_array_equal(again.classes > 0, expected)


def test_an_anomaly_has_its_layer_its_sign_and_its_host(tmp_path):
    grids = surveys.units(shape=(48, 72))[0]
    grids["U"][30:33, 40:43] = low = grids["U"].min() - 3 * np.ptp(grids["U"])
    path = tmp_path / "map.tif"
    lithocluster.kmeans(surveys.write_all(tmp_path, grids), clusters=3, output=path)
    open_result(path).renamed(NAMES).save()
    found = lithocluster.anomalies(result=path)
    assert found.values("reason")[0].startswith("low U (−")
    assert found.values("U")[0] == pytest.approx(low)
    assert found.values("z_U")[0] < -3
    assert found.values("class_name")[0] in {NAMES[n] for n in band(path)[30:33, 40:43].ravel()}


def test_disagreement_is_mapped_against_a_raster_and_against_polygons(tmp_path):
    ours, theirs = np.ones((2, 10, 20), np.float32)
    ours[:, 10:], ours[:, 17:], theirs[:, 10:], theirs[:2, :3] = 2, 3, 2, 2
    expected = np.ones((10, 20))
    expected[:, 17:], expected[:2, :3] = 2, 3
    first, second = surveys.write_all(tmp_path, {"ours": ours, "theirs": theirs})
    path = tmp_path / "where.tif"
    lithocluster.compare(result=first, known_raster=second, disagreement=path)
    np.testing.assert_array_equal(band(path), expected)
    units = {(0, 0, 10, 10): "Granite", (0, 10, 10, 20): "Shale", (0, 0, 2, 3): "shale"}
    rows = [(box(*sides)[0]["coordinates"], {"unit": unit}) for sides, unit in units.items()]
    known = write_shapes(tmp_path / "known.geojson", "Polygon", rows)
    lithocluster.compare(first, known, "unit", disagreement=path)
    np.testing.assert_array_equal(band(path), expected)
