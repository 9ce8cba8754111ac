import numpy as np
import pytest
import rasterio
from rasterio.warp import transform

from lithocluster.core.errors import InputError, OutputError, SettingError
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.sections import SectionSettings, section_model
from lithocluster.core.interpret.slices import BodySettings, SliceSettings, map_body, slice_model
from lithocluster.core.mesh import Mesh
from lithocluster.core.pipeline.run import Outputs, Run
from lithocluster.tests.support.level_models import (
    COLOURS,
    UTM,
    hill,
    mapped,
    numbered,
    sampled,
    sloping_dem,
    uneven,
    written,
)
from lithocluster.tests.support.rendering import result_layers

GDAL = load_driver("gdal")
DRAPED = {"vertical": "draped", "levels": np.array([0.0, -10, -30, -60, -110])}
NORTH_ROW = [(10, 15), (25, 15), (45, 15), (80, 15)]


@pytest.fixture
def model(tmp_path):
    return lambda mesh, classes: written(tmp_path / "model.tif", mesh, classes)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.tif"


@pytest.fixture
def dem(tmp_path):
    return lambda *plane, **size: sloping_dem(tmp_path / "dem.tif", *plane, **size)


@pytest.fixture
def sliced(model, out, log):
    """The classes along the northern row of a slice."""

    def sliced(mesh, classes, dem=None, driver=GDAL, **settings):
        with Run(Outputs({"output": out}), log.feedback) as run:
            slice_model(model(mesh, classes), SliceSettings(**settings), dem, driver, run)
        return sampled(out, mapped(mesh, *NORTH_ROW))

    return sliced


@pytest.fixture
def section(model, out, log):
    def section(mesh, line, crs="", dem=None, driver=GDAL, **settings):
        layer, settings = model(mesh, numbered()), SectionSettings(**settings)
        with Run(Outputs({"output": out}), log.feedback) as run:
            return section_model(layer, line, crs, settings, dem, driver, run)

    return section


@pytest.fixture
def body(model, tmp_path):
    """The volume in m³, and top, base and thickness in three columns."""

    def body(mesh, classes, dem=None):
        paths = {name: tmp_path / f"{name}.tif" for name in ("top", "base", "thickness")}
        settings = BodySettings(classes=classes)
        with Run(Outputs(paths)) as run:
            volume = map_body(model(mesh, hill()), settings, dem, GDAL, run)
        points = mapped(mesh, (15, 15), (85, 55), (45, 15))
        return 1e9 * volume, np.array([sampled(path, points) for path in paths.values()])

    return body


def with_air():
    return numbered() * (hill() > 0)


@pytest.mark.parametrize("angle", [0, 30])
def test_a_slice_holds_the_cells_at_its_elevation(sliced, angle, driver):
    found = sliced(uneven(angle), numbered(), None, load_driver(driver), measure="elevation", at=41)
    assert found == [25, 26, 27, 28]


def test_without_a_dem_depth_is_below_the_top_rock_cell(sliced):
    assert sliced(uneven(), with_air()) == [1, 2, 15, 16]
    assert sliced(uneven(), with_air(), at=25) == [13, 14, 27, 28]


def test_depth_is_below_the_dem(sliced, dem):
    # The ground is at 95, 87.5, 77.5 and 60 m.
    assert sliced(uneven(), numbered(), dem(100, -0.5), at=22) == [13, 26, 27, 40]


def test_the_steps_of_a_mesh_leave_no_holes_just_below_the_ground(sliced, dem):
    assert sliced(uneven(), with_air(), dem(94)) == [1, 2, 15, 16]
    assert sliced(uneven(), with_air(), dem(104)) == [1, 2, 0, 0]


def test_a_dem_in_metres_suits_a_model_in_feet(sliced, dem, log):
    feet = uneven(unit=0.3048)
    assert sliced(feet, numbered(), dem(30.48), at=35) == [25, 26, 27, 28]
    assert log.mentions("read as m", "ft")
    assert sliced(feet, numbered(), dem(100), at=35, dem_unit="ft") == [25, 26, 27, 28]


def test_draped_levels_need_a_dem_only_for_an_elevation(sliced, dem):
    mesh = uneven(**DRAPED)
    assert sliced(mesh, with_air(), at=5) == [1, 2, 0, 0]
    assert sliced(mesh, numbered(), dem(500, 1), measure="elevation", at=506) == [1, 14, 27, 40]
    with pytest.raises(InputError, match="Give a DEM"):
        sliced(mesh, numbered(), measure="elevation")


def test_a_slice_that_misses_gives_the_range_and_no_file(sliced, out):
    with pytest.raises(InputError, match=r"no rock at elevation 500 m.*elevations 100 to -10 m"):
        sliced(uneven(), hill(), measure="elevation", at=500)
    assert not out.exists()


def test_a_dem_that_covers_part_of_the_model_is_reported(sliced, dem, log):
    assert sliced(uneven(), numbered(), dem(99, columns=30)) == [1, 2, 3, 0]
    assert log.mentions("no heights over 50%")


def test_a_slice_cannot_replace_its_model(model, tmp_path):
    layer = model(uneven(), hill())
    with pytest.raises(OutputError, match="overwrite the input"):
        slice_model(
            layer, SliceSettings(), None, GDAL, Run(Outputs({"output": tmp_path / "model.tif"}))
        )


@pytest.mark.parametrize(("angle", "crs"), [(0, UTM), (30, UTM), (30, "EPSG:4326")])
def test_a_bent_section_has_true_distance_and_elevation(section, out, angle, crs, driver):
    mesh = uneven(angle)
    line = np.array(mapped(mesh, (-50, 15), (80, 15), (80, 55)))
    line = np.transpose(transform(UTM, crs, *line.T))
    result = section(mesh, line, crs, None, load_driver(driver), exaggeration=2)
    assert result.length == pytest.approx(170, abs=0.01)
    assert sampled(out, [(x, 190) for x in (53, 67, 73, 83, 113, 150, 160)]) == [
        1,
        1,
        2,
        3,
        4,
        8,
        12,
    ]
    elevations = (90.5, 89.5, 70.5, 69.5, 40.5, 39.5, -9.5)
    assert sampled(out, [(60, 2 * z) for z in elevations]) == [1, 13, 13, 25, 25, 37, 37]
    places = {each.label: each.points[0] for each in result.axes if each.kind != "distance"}
    assert places["40 m"][1] == 80
    assert places["bend 1"][0] == pytest.approx(130, abs=0.01)


def test_distance_in_degrees_is_measured_on_the_ellipsoid(section, out):
    rows, columns = np.array([61, 60.5, 60, 59]), np.array([200.0, 201, 202, 203, 204])
    mesh = uneven(crs="EPSG:4326", rows=rows, columns=columns)
    # Published lengths of a degree at 60°: 55,800 m of longitude, and 111,412 m of latitude
    assert section(mesh, [(-160, 60), (-158, 60)]).length == pytest.approx(111_600, abs=1)
    assert sampled(out, [(55_600, 95), (56_000, 95)]) == [9, 10]
    assert section(mesh, [(201, 59.5), (201, 60.5)]).length == pytest.approx(111_412, abs=1)


def test_draped_levels_hang_from_the_dem_and_others_are_cut_off_at_it(section, dem, out):
    line = mapped(uneven(), (0, 15), (100, 15))
    section(uneven(**DRAPED), line, dem=dem(500, 1))
    points = [(10, 511), (10, 509), (10, 499), (80, 579), (80, 471), (80, 469)]
    assert sampled(out, points) == [0, 1, 13, 4, 40, 0]
    result = section(uneven(), line, dem=dem(100, -0.5))
    assert sampled(out, [(80, 61), (80, 59)]) == [0, 28]
    (ground,) = (each.points for each in result.axes if each.kind == "ground")
    assert ground[:, 1] == pytest.approx(100 - ground[:, 0] / 2)


@pytest.mark.parametrize(
    ("line", "words"),
    [([(0, 0), (9, 9)], "does not cross"), ([(1, 1), (1, 1)], "two or more"), ("A", "two or more")],
)
def test_a_useless_line_is_refused(section, line, words):
    with pytest.raises(InputError, match=words):
        section(uneven(), line)


@pytest.mark.parametrize(("angle", "error"), [(0, 1e-9), (30, 0.02)])
def test_a_body_has_the_top_base_thickness_and_volume_of_its_cells(body, angle, error):
    volume, maps = body(uneven(angle), "2")
    assert volume == pytest.approx(20 * 30 * 70 + 40 * 20 * 30, rel=error)
    np.testing.assert_equal(maps, [[90, 70, np.nan], [-10, 40, np.nan], [70, 30, np.nan]])


@pytest.mark.parametrize("classes", ["1, 2", "2 1", " 1 – 2;", "1,2,2"])
def test_several_classes_make_one_body(body, classes):
    assert body(uneven(), classes)[0] == pytest.approx(100 * 60 * 110 - 70 * 60 * 10)


@pytest.mark.parametrize("classes", ["", "0", "3", "granite", "1.5", "-1"])
def test_a_class_that_does_not_exist_is_refused(body, classes):
    with pytest.raises(SettingError, match="from 1 to 2"):
        body(uneven(), classes)


def test_a_model_in_feet_with_no_crs_has_a_true_volume(body):
    assert body(uneven(unit=0.3048, crs=""), "2")[0] == pytest.approx(66_000 * 0.3048**3)


def test_a_draped_body_has_depths_or_with_a_dem_elevations(body, dem):
    assert body(uneven(**DRAPED), "2")[1][:, 0].tolist() == [10, 110, 70]
    assert body(uneven(**DRAPED), "2", dem(500, 1))[1][:, 0].tolist() == [505, 405, 70]


@pytest.fixture
def run(processing, tmp_path):
    """Runs a tool on a faded model and loads its results."""
    source = written(tmp_path / "model.tif", uneven(), hill(), np.full((4, 3, 4), 128, "uint8"))
    return lambda tool, **given: processing.runAndLoadResults(
        f"lithocluster:{tool}", {"INPUT": source.source} | given
    )


def loaded(project, path):
    (layer,) = (each for each in result_layers(project) if each.source().startswith(path))
    return layer


def test_a_slice_loads_styled_and_can_be_turned_into_polygons(run, project, processing, out):
    from lithocluster.tests.support.rendering import legend_rows, render

    layer = loaded(project, run("slice3d", MEASURE=1, AT=80, OUTPUT=str(out))["OUTPUT"])
    assert legend_rows(layer) == ["1 · rock <1> · 90%", "2 · rock <2> · 10%"]
    assert render(layer)[0, 0] == pytest.approx([*COLOURS[1], 128], abs=2)
    assert layer.attributeTable(1).data()[1][:4] == [
        2,
        "2 · rock <2> · 10%",
        6,
        pytest.approx(6e-4),
    ]
    polygons = processing.run("lithocluster:polygons", {"INPUT": layer, "OUTPUT": "memory:"})
    assert sum(each.geometry().area() for each in polygons["OUTPUT"].getFeatures()) == 6000


def test_the_section_tool_follows_the_selected_line(run, project, out, tmp_path):
    from qgis.core import (
        QgsFeature,
        QgsGeometry,
        QgsLineString,
        QgsProcessingException,
        QgsProcessingFeatureSourceDefinition,
        QgsVectorLayer,
    )

    from lithocluster.tests.support.rendering import legend_rows

    lines = project.addMapLayer(QgsVectorLayer("LineString?crs=EPSG:4326", "lines", "memory"))
    for y in (50, 15):
        ends = np.transpose(mapped(uneven(), (0, y), (100, y)))
        feature = QgsFeature()
        feature.setGeometry(QgsGeometry(QgsLineString(*transform(UTM, "EPSG:4326", *ends))))
        lines.dataProvider().addFeature(feature)
    with pytest.raises(QgsProcessingException, match=r"several lines\. Select one"):
        run("section3d", LINE=lines, OUTPUT=str(out))
    lines.selectByIds([2])
    selected = QgsProcessingFeatureSourceDefinition(lines.id(), True)
    result = run("section3d", LINE=selected, OUTPUT=str(out), AXES=str(tmp_path / "axes.gpkg"))
    assert result["LENGTH"] == pytest.approx(100)
    assert sampled(out, [(10, 80), (10, 55), (80, 55), (80, 95)]) == [2, 1, 1, 0]
    assert len(legend_rows(loaded(project, str(out)))) == 2
    axes = loaded(project, result["AXES"])
    assert axes.labelsEnabled()
    assert {"A", "A′", "40 m"} <= {each["label"] for each in axes.getFeatures()}


def test_the_body_tool_gives_the_volume_and_the_maps_asked_for(run, project, out):
    from lithocluster.tests.support.rendering import render

    result = run("body3d", CLASSES="2", THICKNESS=str(out))
    assert result == {"THICKNESS": str(out), "VOLUME": pytest.approx(66e-6)}
    pixels = render(loaded(project, str(out)))
    assert pixels[0, 0].tolist() == [0xFD, 0xE7, 0x25, 255]
    assert pixels[0, -1, 3] == 0
    with rasterio.open(out) as file:
        assert file.descriptions == ("Thickness of class 2 (m)",)


def test_a_random_model_of_several_tiles_gives_its_own_section_and_body(tmp_path, driver):
    classes = np.random.default_rng(0).integers(0, 6, (6, 300, 300)).astype("uint8")
    levels, edges = np.array([0.0, -1, -2, -3, -5, -8, -11]), np.arange(301.0)
    model = written(tmp_path / "m.tif", Mesh(levels, -edges, edges, unit=1.0), classes)
    rest = None, load_driver(driver)
    cut, maps = (
        tmp_path / "cut.tif",
        {n: tmp_path / f"{n}.tif" for n in ("top", "base", "thickness")},
    )

    with Run(Outputs({"output": cut})) as run:
        section_model(model, [(0, -300), (300, 0)], "", SectionSettings(), *rest, run)
    middles, steps = (levels[:-1] + levels[1:]) / 2, np.arange(300)
    for level, z in enumerate(middles):
        found = sampled(cut, [((step + 0.5) * 2**0.5, z) for step in steps])
        assert found == classes[level, 299 - steps, steps].tolist()

    with Run(Outputs(maps)) as run:
        map_body(model, BodySettings(classes="1, 3-4"), *rest, run)
    inside = np.isin(classes, [1, 3, 4])
    expected = {
        "top": levels[inside.argmax(axis=0)],
        "base": levels[6 - inside[::-1].argmax(axis=0)],
        "thickness": np.tensordot(-np.diff(levels), inside, 1),
    }
    for name, path in maps.items():
        with rasterio.open(path) as file:
            wanted = np.where(inside.any(axis=0), expected[name], np.nan)
            np.testing.assert_array_equal(file.read(1), wanted)
