"""The list of filters, ratios, and the tool in each interface."""

import numpy as np
import pytest
import rasterio
from qgis.core import QgsProcessingException

import lithocluster
from lithocluster import LithoClusterError, cli
from lithocluster.core import limits
from lithocluster.tests.support import surveys

LAYERS = surveys.units(layers=4)[0]
FIELD = {"inclination": 60, "declination": 0}


@pytest.mark.parametrize(
    "filters, names",
    [
        ("Mag: rtp, UP 0.2 km, rtp then vd", ["Mag rtp", "Mag up 200", "Mag rtp vd"]),
        ("th / k; k, U: keep\nMag: texture 100m", ["Th/K", "K", "U", "Mag texture 100"]),
        (["Th/K then smooth 50", "Mag: as"], ["Th/K smooth 50", "Mag as"]),
        ("vd, U/Th", ["K vd", "Th vd", "U vd", "Mag vd", "U/Th"]),
    ],
)
def test_bands_are_named_in_order(filters, names):
    assert list(lithocluster.derive(LAYERS, filters, spacing=50, **FIELD)) == names


@pytest.mark.parametrize(
    "filters, options, message",
    [
        ("", {}, "No filter was given"),
        ("Mag:", {}, "has no filter"),
        ("rtp vd", {}, '"rtp vd" is not a filter.*rtp then vd'),
        ("vd 2", {}, "is not a filter"),
        ("up", {}, "needs a length"),
        ("up -100", {}, "needs a length"),
        ("smooth 3 cells", {}, "needs a length"),
        ("TMI: vd", {}, 'name "TMI", but the layers are'),
        ("Mag: vd, K: keep", {}, "put ; or a new line"),
        ("rtp", FIELD, "which of .* is the magnetic layer"),
        ("Mag: rtp", {"declination": 3}, "needs the inclination.*IGRF"),
        ("Mag: rtp", {"inclination": 95}, "from -90 to 90"),
        ("vd", {"spacing": 0}, "positive numbers"),
        ("vd", {"cell_size": 50}, "as spacing"),
    ],
)
def test_a_mistake_is_explained(filters, options, message):
    with pytest.raises(LithoClusterError, match=message):
        lithocluster.derive(LAYERS, filters, **options)


def test_a_ratio_stays_finite_and_positive_where_its_denominator_vanishes(log):
    potassium = np.array([[2, 2, 2, 4, 0.1, 1e-9, 0, -0.1, np.nan]])
    layers = {"Th": np.full_like(potassium, 8), "K": potassium}
    ratio = lithocluster.derive(layers, "Th/K", feedback=log.feedback)["Th/K"]
    np.testing.assert_allclose(ratio, [[4, 4, 4, 2, 80, 200, 200, 200, np.nan]])
    assert log.mentions("Th/K", "0.04", "3 lower")
    with pytest.raises(LithoClusterError, match="positive denominator"):
        lithocluster.derive(layers | {"K": potassium - 3}, "Th/K")


def test_a_hole_in_one_layer_is_not_one_in_another():
    layers = LAYERS | {"K": np.where(LAYERS["K"] > 5, np.nan, LAYERS["K"])}
    grids = lithocluster.derive(layers, "K, Mag: vd", spacing=50)
    assert np.isnan(grids["K vd"]).any() and np.isfinite(grids["Mag vd"]).all()


def test_a_grid_that_is_too_large_is_refused(survey, tmp_path, monkeypatch):
    output = tmp_path / "out.tif"
    with pytest.raises(LithoClusterError, match="filters take at most 500,000,000"):
        lithocluster.derive(survey, "vd", output, cell_size=0.1)
    monkeypatch.setattr(limits, "_free_memory", lambda: 1e9)
    with pytest.raises(LithoClusterError, match="not enough memory for filtering"):
        lithocluster.derive(survey, "vd", output, cell_size=0.5)
    assert not output.exists()


def test_every_interface_writes_the_same_named_and_styled_bands(survey, processing, tmp_path):
    layers, filters = list(map(str, survey)), "U: rtp, up 200; Th/K"
    outputs = [str(tmp_path / f"{name}.tif") for name in ("tool", "command", "api")]
    given = {"INPUT": layers, "FILTERS": filters, "OUTPUT": outputs[0]}
    with pytest.raises(QgsProcessingException, match="needs the inclination"):
        processing.run("lithocluster:derive", given)
    processing.run("lithocluster:derive", given | {"INCLINATION": -60, "DECLINATION": 0})
    flags = ["--filters", filters, "--inclination", "-60", "--declination", "0"]
    assert cli.run(["derive", *layers, *flags, "--output", outputs[1]]) == 0
    field = {"inclination": -60, "declination": 0}
    names = lithocluster.derive(layers, filters, outputs[2], **field)
    arrays = lithocluster.derive(LAYERS | surveys.units()[0], filters, spacing=50, **field)
    for output in outputs:
        with rasterio.open(output) as raster:
            assert raster.descriptions == names == ("U rtp", "U up 200", "Th/K")
            assert raster.transform == surveys.TRANSFORM
            np.testing.assert_allclose(raster.read(), list(arrays.values()), atol=1e-4)
    assert "singlebandpseudocolor" in (tmp_path / "tool.qml").read_text(encoding="utf-8")


def test_a_lone_band_names_its_temporary_file(survey, processing):
    given = {"INPUT": str(survey[0]), "FILTERS": "up 200", "OUTPUT": "TEMPORARY_OUTPUT"}
    assert processing.run("lithocluster:derive", given)["OUTPUT"].endswith("/K up 200.tif")
