"""The attribute tool and its example model, in QGIS."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingException, QgsProcessingModelAlgorithm, QgsRasterLayer

from lithocluster.algorithms import packages
from lithocluster.tests.support.rendering import legend_rows
from lithocluster.tests.support.seismic_lines import (
    NOWHERE,
    SECONDS,
    layers,
    write_raster,
    write_segy,
)
from lithocluster.tests.support.surveys import real

MODEL = Path(__file__).resolve().parents[2] / "examples" / "seismic-facies.model3"
TOOL = "lithocluster:attributes"
TEMPORARY = dict.fromkeys(("OUTPUT", "AXES", "TRACE"), "TEMPORARY_OUTPUT")


def test_the_tool_gives_a_styled_section_its_axes_and_map_traces(processing, tmp_path):
    lines = [
        str(write_segy(tmp_path / "grid.sgy", layers(10))),
        str(write_segy(tmp_path / "angles.SEGY", layers(-10), SECONDS)),
    ]
    result = processing.run(TOOL, {"INPUT": lines, "CRS": "EPSG:32632"} | TEMPORARY)
    assert legend_rows(QgsRasterLayer(result["OUTPUT"]))[0].endswith(" dB")
    labels = {each["label"] for each in result["AXES"].getFeatures()}
    assert {"grid", "angles", "0 m", "100 ms"} <= labels
    assert result["TRACE"].crs().authid() == "EPSG:32632"
    grid, angles = (each.geometry() for each in result["TRACE"].getFeatures())
    assert (grid.vertexAt(0).x(), grid.vertexAt(0).y()) == (500_000, 4_500_000)
    assert angles.vertexAt(0).x() == pytest.approx(500_000, abs=1)  # the central meridian
    assert (grid.length(), angles.length()) == pytest.approx((238, 238), rel=0.005)


def test_a_raster_is_given_as_a_file_a_layer_or_its_id(processing, project, tmp_path):
    path = str(write_raster(tmp_path / "line.tif", layers(30)))
    layer = project.addMapLayer(QgsRasterLayer(path, "line"))
    for given in (path, [layer], [layer.id()]):
        result = processing.run(TOOL, {"INPUT": given} | TEMPORARY)
        with rasterio.open(result["OUTPUT"]) as raster:
            assert np.median(raster.read(3)) == pytest.approx(30, abs=0.5)
        assert result["TRACE"].featureCount() == 0


def test_a_refusal_is_a_plain_message(processing, tmp_path):
    line = str(write_segy(tmp_path / "bare.sgy", layers(), NOWHERE))
    with pytest.raises(QgsProcessingException, match=r'^"bare" has no coordinates'):
        processing.run(TOOL, {"INPUT": [line]} | TEMPORARY)


def test_the_example_model_sets_a_noisy_patch_apart(processing, tmp_path):
    values = layers(10)
    values[50:110, 40:80] = np.random.default_rng(0).normal(0, 1, (60, 40))
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(MODEL))
    outputs = {each.name(): "TEMPORARY_OUTPUT" for each in model.destinationParameterDefinitions()}
    line = str(write_segy(tmp_path / "line.sgy", values))
    result = processing.run(model, {"INPUT": [line]} | outputs)
    assert result["axes"].featureCount() > 5
    for name in ("kmeans_facies", "som_facies"):
        with rasterio.open(result[name]) as raster:
            classes = raster.read(1)
        assert not np.isin(classes[60:100, 46:74], classes[:, :30]).any()
    assert 'value="/' not in MODEL.read_text(encoding="utf-8")


def test_penobscot(processing, tmp_path):
    line = shutil.copy(real("formats-2d/segy", pattern="*.sgy")[0], tmp_path)
    result = processing.run(TOOL, {"INPUT": [line]} | TEMPORARY)
    with rasterio.open(result["OUTPUT"]) as raster:
        assert raster.shape == (1501, 601)
        assert raster.res == pytest.approx((12.5, 4), rel=0.002)
        energy, similarity, dip, _ = raster.read()
    # The corner is muted, the sea floor near 200 ms is strong and unbroken, and 1 to 2 s is flat.
    assert np.isnan(energy[:200, :20]).all()
    assert np.median(energy[50, 100:]) > 10
    assert np.median(similarity[50, 100:]) > 0.95
    assert np.nanmedian(dip[250:500]) < 5
    assert next(result["TRACE"].getFeatures())["length_m"] == pytest.approx(7500, rel=0.002)


def test_loaded_rasters_follow_the_files(processing, project, tmp_path):
    layer = QgsRasterLayer(str(write_raster(tmp_path / "a.tif", layers(30))), "loaded")
    project.addMapLayer(layer)
    file = str(write_raster(tmp_path / "b.TIF", layers(10)))
    for files, first in (({}, 30), ({"INPUT": [file]}, 10)):
        result = processing.run(TOOL, files | {"LAYERS": [layer.id()]} | TEMPORARY)
        with rasterio.open(result["OUTPUT"]) as raster:
            dip = raster.read(3)
        found = np.median(dip[:, :120]), np.median(dip[:, -120:])
        assert found == pytest.approx((first, 30), abs=0.5)
    with pytest.raises(QgsProcessingException, match="There are no lines"):
        processing.run(TOOL, dict(TEMPORARY))


@pytest.mark.parametrize(("fields", "crs"), [((), ""), (SECONDS, "EPSG:4326")])
def test_with_no_crs_only_angles_are_placed(processing, tmp_path, fields, crs):
    line = str(write_segy(tmp_path / "line.sgy", layers(), fields))
    trace = processing.run(TOOL, {"INPUT": [line]} | TEMPORARY)["TRACE"]
    assert (trace.featureCount(), trace.crs().authid()) == (1, crs)


def test_without_segyio_rasters_work_and_segy_offers_it(processing, tmp_path, monkeypatch):
    line = str(write_segy(tmp_path / "LINE.SGY", layers()))
    section = str(write_raster(tmp_path / "line.tif", layers()))
    monkeypatch.setitem(sys.modules, "segyio", None)
    assert Path(processing.run(TOOL, {"INPUT": [section]} | TEMPORARY)["OUTPUT"]).exists()
    offers = []
    connection = packages.signals.needed.connect(lambda extras: offers.append(extras))
    with pytest.raises(QgsProcessingException, match="--SEGYIO=true"):
        processing.run(TOOL, {"INPUT": [line]} | TEMPORARY)
    packages.signals.disconnect(connection)
    assert offers == [["segyio"]]
