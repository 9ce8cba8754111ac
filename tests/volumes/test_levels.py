from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.warp import transform

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.mesh import Mesh
from lithocluster.core.volumes.ground import sample_dem
from lithocluster.core.volumes.levels import level_grid, open_levels
from lithocluster.tests.support.level_models import (
    COLOURS,
    NORTH,
    UTM,
    WEST,
    hill,
    mapped,
    numbered,
    sampled,
    sloping_dem,
    uneven,
    written,
)

MIDDLES = [(x, y) for y in (15, 35, 50) for x in (10, 25, 45, 80)]


@contextmanager
def opened(layer, driver="gdal"):
    with (
        load_driver(driver).session(),
        open_levels(layer, load_driver(driver), Feedback()) as model,
    ):
        yield model


@pytest.mark.parametrize("angle", [0, 30, 90, 200])
def test_every_cell_is_at_its_place_in_its_band(tmp_path, driver, angle):
    mesh, opacity = uneven(angle), np.linspace(64, 255, 48).astype("uint8").reshape(4, 3, 4)
    layer = written(tmp_path / "m.tif", mesh, numbered(), opacity, driver)
    points = mapped(mesh, *MIDDLES)
    with opened(layer, driver) as model:
        for level, z in enumerate([95, 80, 55, 15]):
            expected = numbered()[level].ravel().tolist()
            assert sampled(layer.source, points, level + 1) == expected
            classes, faded = model.read_at(model.under(np.array(points).T), np.array(z))
            assert classes.tolist() == expected
            assert faded == pytest.approx(opacity[level].ravel().astype(int), abs=11)
        outside = np.array([(*points[0], 101), (*points[0], np.nan), (0, 0, 50)]).T
        assert not np.any(model.read_at(model.under(outside[:2]), outside[2]))


def test_an_even_mesh_keeps_its_cells_and_an_uneven_one_loses_its_padding(tmp_path):
    classes = np.zeros((4, 3, 4), "uint8")
    classes[1, 1:, 1:3] = 1
    even = uneven(rows=NORTH - 20 * np.arange(4.0), columns=WEST + 25 * np.arange(5.0))
    with opened(written(tmp_path / "even.tif", even, classes)) as model:
        assert model.grid.transform == (WEST, 25, 0, NORTH, 0, -20)
        assert (np.array(list(model.iter_levels())) == classes).all()
    with opened(written(tmp_path / "uneven.tif", uneven(), classes)) as model:
        assert model.grid.transform == (WEST + 20, 10, 0, NORTH - 30, 0, -10)
        assert model.grid.window.shape == (3, 4)


@given(st.lists(st.floats(1, 9), min_size=1, max_size=8), st.sampled_from([0, 17, 45, 90]))
def test_no_cell_of_a_mesh_is_lost(widths, angle):
    edges = np.cumsum([0, *widths])
    mesh = uneven(angle, rows=-edges, columns=edges)
    grid = level_grid(mesh, np.ones(mesh.shape[1:], bool), Feedback())
    found = mesh.under(grid.centres(grid.window, np.arange(grid.height * grid.width)))
    assert np.unique(found[found >= 0]).tolist() == list(range(len(widths) ** 2))


def test_a_mesh_of_extreme_cells_gives_a_raster_of_sane_size_and_a_warning(log):
    edges = np.array([0, 1e6, 1e6 + 1, 2e6])
    grid = level_grid(uneven(rows=-edges, columns=edges), np.ones((3, 3), bool), log.feedback)
    assert grid.height * grid.width < 5e6
    assert log.mentions("lose some of the smallest")


@pytest.mark.parametrize(
    ("vertical", "unit", "first"),
    [
        ("elevation", 0.3048, "Elevation 0 to -0.125 ft"),
        ("draped", 1.0, "Depth 0 to 0.125 m"),
        ("depth", 1.8288, "Elevation 0 to -0.125 × 1.8288 m"),
    ],
)
def test_the_tif_alone_gives_back_levels_classes_and_opacity(tmp_path, vertical, unit, first):
    levels = [0, -0.125, -7, -1234.56789, -2e6]
    mesh = uneven(levels=np.array(levels), vertical=vertical, unit=unit, crs="")
    layer = written(tmp_path / "m.tif", mesh, hill(), np.full((4, 3, 4), 77, "uint8"))
    for sidecar in ("m.tif.aux.xml", "m.qml"):
        (tmp_path / sidecar).unlink()
    with rasterio.open(layer.source) as file:
        assert file.descriptions[0] == first
    with opened(layer) as model:
        assert model.levels.tolist() == levels
        assert (model.draped, model.unit) == (vertical == "draped", unit)
        assert [each.character for each in model.classes] == ["class 1", "class 2"]
        assert (model.top()[1] == 77).all()
        assert model.top_elevations()[0, [0, -1]].tolist() == [0, -0.125]


def test_three_levels_are_not_taken_for_a_picture(tmp_path, driver):
    mesh = uneven(levels=np.array([3.0, 2, 1, 0]))
    layer = written(tmp_path / "m.tif", mesh, hill()[:3], None, driver)
    with opened(layer, driver) as model:
        assert model.levels.tolist() == [3, 2, 1, 0]


def test_a_flat_raster_is_refused_by_name(tmp_path):
    flat = sloping_dem(tmp_path / "flat.tif", 1)
    with pytest.raises(InputError, match='"flat" is not a 3D model'), opened(flat):
        pass


def test_a_dem_is_interpolated_in_any_crs(tmp_path, driver):
    dem, driver = sloping_dem(tmp_path / "dem.tif", 100, 0.5), load_driver(driver)
    east, north = WEST + np.array([1.0, 33, 900]), np.full(3, NORTH)
    degrees = np.array(transform(UTM, "EPSG:4326", east, north))
    for points, crs in ((np.array([east, north]), ""), (degrees, "EPSG:4326")):
        found = sample_dem(dem, points, crs, driver, Feedback())
        assert found == pytest.approx([100.5, 116.5, np.nan], abs=1e-4, nan_ok=True)
    with pytest.raises(InputError, match='DEM "dem" has no heights'):
        sample_dem(dem, degrees, "", driver, Feedback())


def test_a_dem_has_no_seams_between_its_tiles():
    dem = Layer(np.add.outer(3.0 * np.arange(600), np.arange(600)))
    x, y = points = np.random.default_rng(0).uniform(1, 599, (2, 5000))
    found = sample_dem(dem, points, "", load_driver("gdal"), Feedback())
    assert found == pytest.approx(3 * (y - 0.5) + x - 0.5)


@pytest.mark.parametrize(("count", "fades"), [(3, True), (30, True), (30, False)])
def test_colour_and_fade_follow_the_slider_in_a_reopened_project(
    project, tmp_path, monkeypatch, count, fades
):
    from qgis.core import QgsDoubleRange, QgsMapSettings, QgsRasterLayer

    from lithocluster.tests.support import rendering
    from lithocluster.tests.support.rendering import legend_rows

    def render(layer, slider):
        settings = QgsMapSettings()
        settings.setZRange(QgsDoubleRange(*slider))
        monkeypatch.setattr(rendering, "QgsMapSettings", lambda: settings)
        return rendering.render(layer)

    mesh = Mesh(np.array([100.0, 90, 50, -20]), np.array([9.0, 8]), np.arange(3.0), crs=UTM, unit=1)
    classes = np.array([[[1, 0]], [[2, count]], [[count, 1]]], "uint8")
    opacity = np.array([[[255, 0]], [[64, 149]], [[255, 64]]], "uint8")
    source = written(tmp_path / "m.tif", mesh, classes, opacity if fades else None).source

    def check(layer):
        assert len(legend_rows(layer)) == count
        assert legend_rows(layer)[1].startswith("2 · rock <2>")
        cells = {(95, 95): (0, 0), (90, 90): (1, 1), (55, 60): (1, 1), (-20, -20): (2, 2)}
        for span, levels in (*cells.items(), ((), (0, 1))):
            pixels = render(layer, span)[0]
            for column, level in enumerate(levels):
                number = classes[level, 0, column]
                alpha = opacity[level, 0, column] if fades else 255 * bool(number)
                assert pixels[column, 3] == pytest.approx(int(alpha), abs=1)
                if number:
                    assert pixels[column, :3] == pytest.approx(COLOURS[number - 1], abs=5)
        assert not render(layer, (200, 210))[..., 3].any()

    check(QgsRasterLayer(source))
    # As Processing loads a result
    layer = QgsRasterLayer(source, "model", "gdal", QgsRasterLayer.LayerOptions(False))
    layer.loadNamedStyle(str(tmp_path / "m.qml"))
    check(project.addMapLayer(layer))
    project.write(str(tmp_path / "p.qgz"))
    project.clear()
    Path(source).with_suffix(".qml").unlink()
    project.read(str(tmp_path / "p.qgz"))
    check(project.mapLayersByName("model")[0])


def test_a_level_of_air_opens_in_qgis_without_an_error(processing, tmp_path, capfd):
    from qgis.core import QgsRasterLayer

    classes = numbered()
    classes[0], classes[1, 0] = 0, 0
    layer = written(tmp_path / "m.tif", uneven(0), classes, None, "gdal")
    with rasterio.open(layer.source) as raster:
        rock, stored = raster.read(2, masked=True), raster.tags(2)
    names = ("MINIMUM", "MAXIMUM", "MEAN", "STDDEV", "VALID_PERCENT")
    assert [float(stored[f"STATISTICS_{name}"]) for name in names] == pytest.approx(
        [rock.min(), rock.max(), rock.mean(), rock.std(), 100 * rock.count() / rock.size]
    )
    unstyled = QgsRasterLayer.LayerOptions(loadDefaultStyle=False)
    assert QgsRasterLayer(str(layer.source), "model", "gdal", unstyled).isValid()
    assert "ERROR" not in capfd.readouterr().err
