"""The tools that classify from known units, in QGIS."""

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingException, QgsRasterLayer, QgsVectorLayer

import lithocluster
from lithocluster.core.interpret.stored import open_stored
from lithocluster.tests.support.casts import save
from lithocluster.tests.support.every_tool import parameters, write_shapes
from lithocluster.tests.support.outcrops import box, place, wells


def read(path):
    with rasterio.open(path) as raster:
        return raster.read()


def test_several_layers_train_together_as_in_the_api(processing, inputs, tmp_path):
    square = [(box(3, 3, 9, 9)["coordinates"], {"ROCK": "Dolerite"})]
    line = [([place(15, 1), place(15, 9)], {"rock": "shale"})]
    more = [
        write_shapes(tmp_path / "corrections.geojson", "Polygon", square),
        write_shapes(tmp_path / "traverse.geojson", "LineString", line),
    ]
    given = parameters("classify", inputs) | {"MORE_TRAINING": more}
    outputs = {name: str(tmp_path / f"{name}.tif") for name in ("OUTPUT", "PROBABILITIES")}
    results = processing.run("lithocluster:classify", given | outputs)
    classes = read(outputs["OUTPUT"])[0]
    assert (classes[3:9:2, 3:9] == 2).all() and (classes[15, 1:10] == 4).all()
    expected = lithocluster.classify(given["INPUT"], [given["TRAINING"], *more], "rock")
    np.testing.assert_allclose(read(outputs["PROBABILITIES"]), expected.probabilities, atol=1e-4)
    assert results["ACCURACY"] == expected.model.diagnostics["validation"]["accuracy"]


def test_a_further_layer_without_the_class_field_is_named(processing, inputs):
    given = parameters("classify", inputs) | {"MORE_TRAINING": [str(inputs / "line.geojson")]}
    with pytest.raises(QgsProcessingException, match=r'In the layer "line.*rock'):
        processing.run("lithocluster:classify", given | {"OUTPUT": "TEMPORARY_OUTPUT"})


@pytest.mark.parametrize("tool", ["classifytable", "lvqtable"])
def test_the_well_is_found_though_only_the_logs_are_chosen(processing, tmp_path, tool):
    given = {"INPUT": str(save(wells(), tmp_path / "logs.csv")), "CLASS_FIELD": "rock"}
    given |= {"FIELDS": ["GR", "PE", "RHOB", "DT"], "OUTPUT": "TEMPORARY_OUTPUT"}
    assert processing.run(f"lithocluster:{tool}", given)["ACCURACY"] < 0.5
    assert processing.run(f"lithocluster:{tool}", given | {"GROUP_FIELD": "none"})["ACCURACY"] > 0.7


def test_points_with_z_teach_a_3d_model_as_their_table_does(processing, inputs, tmp_path):
    given = parameters("classify3d", inputs)
    rows = QgsVectorLayer(given["TRAINING"]).getFeatures()
    points = [([float(r[k]) for k in "xyz"], {"hole": r["hole"], "rock": r["rock"]}) for r in rows]
    layer = write_shapes(tmp_path / "holes.geojson", "Point", points)
    maps = [
        read(processing.run("lithocluster:classify3d", given | more)["OUTPUT"])
        for more in (
            {"OUTPUT": str(tmp_path / "table.tif")},
            {"OUTPUT": str(tmp_path / "points.tif"), "TRAINING": layer},
        )
    ]
    np.testing.assert_array_equal(*maps)


def test_visits_are_ranked_points_in_the_area(processing, inputs, tmp_path):
    area = write_shapes(tmp_path / "a.geojson", "Polygon", [(box(2, 6, 9, 30)["coordinates"], {})])
    given = parameters("visits", inputs) | {"AREA": area, "OUTPUT": "TEMPORARY_OUTPUT"}
    layer = processing.run("lithocluster:visits", given)["OUTPUT"]
    assert [point["rank"] for point in layer.getFeatures()] == [1, 2, 3, 4, 5]
    assert QgsVectorLayer(area).extent().contains(layer.extent())
    assert layer.crs().authid() == "EPSG:32754"


def test_later_tools_take_the_names_and_colours_in_the_maps_legend(processing, inputs, tmp_path):
    given = parameters("classify", inputs) | {"OUTPUT": str(tmp_path / "map.tif")}
    layer = QgsRasterLayer(processing.run("lithocluster:classify", given)["OUTPUT"])
    names = ["Dolerite", "Adamellite", "Slate"]
    for number, name in enumerate(names, 1):
        layer.renderer().setLabel(number, name)

    def run(tool, output="TEMPORARY_OUTPUT"):
        return processing.run(f"lithocluster:{tool}", {"RESULT": layer, "OUTPUT": output})["OUTPUT"]

    assert {place["unit"] for place in run("visits").getFeatures()} <= set(names)
    assert {unit["name"] for unit in run("polygons").getFeatures()} == set(names)
    again = open_stored(run("apply", str(tmp_path / "again.tif")))
    assert [unit.character for unit in again.classes] == names
    np.testing.assert_array_equal(read(again.path), read(given["OUTPUT"]))

    # A correction is a new run onto the same file.
    again.recoloured({2: (200, 0, 0)}).save()
    processing.run("lithocluster:classify", given | {"OUTPUT": str(again.path)})
    granite = open_stored(again.path).classes[1]
    assert (granite.character, granite.colour) == ("Adamellite", (200, 0, 0))
