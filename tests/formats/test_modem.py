import shutil
from contextlib import suppress

import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from qgis.core import QgsProcessingException

import lithocluster
from lithocluster import cli
from lithocluster.core.errors import InputError, SettingError
from lithocluster.core.feedback import SILENT, Feedback
from lithocluster.core.formats.voxels import modem
from lithocluster.core.mesh import cell_at
from lithocluster.tests.support.fuzzing import mutations
from lithocluster.tests.support.surveys import real

pytestmark = pytest.mark.filterwarnings("error:::lithocluster")
VALUES = np.arange(1.0, 25)
TOP = np.array([[1, 4, 7, 10], [2, 5, 8, 11], [3, 6, 9, 12]])
SITES = np.array([[-9000, 2000], [8000, 7000], [500, -12000], [0, 0]])  # X north, Y east


def text(values=VALUES, scale="LINEAR", ending="-100 -200 -50\n0\n"):
    rows = "".join("".join(f"{v:13.5E}" for v in row) + "\n" for row in values.reshape(-1, 3))
    return f" # title\n 3 4 2 0 {scale}\n10 20 40\n5 15 25 35\n1 3\n\n{rows}\n{ending}"


def wide(angle):
    """A model that reaches 15 km each way from its origin, and so holds all the sites."""
    model = text(ending=f"-15000 -15000 0\n{angle}\n")
    return model.replace("10 20 40\n5 15 25 35", "1e4 1e4 1e4\n7500 7500 7500 7500")


def bearing(mesh):
    """Of the mesh's X, in degrees clockwise from north."""
    return np.degrees(np.arctan2(*mesh.matrix[:, 1]))


def data(turn=0, origin="-30.2 139.7"):
    """Sites on a mesh whose X points `turn` degrees east of north."""
    local = "+proj=tmerc +lat_0=-30.2 +lon_0=139.7 +datum=WGS84"
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    x, y = SITES.T
    places = Transformer.from_crs(local, 4326).transform(x * sin + y * cos, x * cos - y * sin)
    header = f"# a\n# b\n> Full_Impedance\n> exp(+iwt)\n> Ohm\n> 0\n> {origin}\n> 1 4\n"
    return header + "".join(
        f"1.0 s {lat:.6f} {lon:.6f} {x} {y} 0 ZXY 1 1 1\n"
        for lat, lon, x, y in zip(*places, x, y, strict=True)
    )


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(model, sites="", rotation=None, name="m.dat"):
        (tmp_path / "m.rho").write_text(model)
        if sites:
            (tmp_path / name).write_text(sites)
        feedback = Feedback(note=notes.append, warning=notes.append)
        return modem.read(tmp_path / "m.rho", feedback, rotation)

    return read


@pytest.mark.parametrize(
    ("scale", "stored"),
    [("LINEAR", np.array), ("", np.array), ("LOGE", np.log), ("LOG10", np.log10)],
)
def test_values_run_south_then_east_then_down(read, scale, stored):
    model = text(stored(VALUES), scale)
    assert modem.recognises(model.splitlines())
    voxels = read(model)
    np.testing.assert_allclose(voxels.properties["m"], [TOP, TOP + 12], rtol=2e-5)
    assert voxels.mesh.rows.tolist() == [-30, -70, -90, -100]
    assert voxels.mesh.columns.tolist() == [-200, -195, -180, -155, -120]
    assert voxels.mesh.levels.tolist() == [50, 49, 46]
    assert (voxels.mesh.rotated, voxels.mesh.unit, voxels.mesh.crs) == (False, 1, "")


def test_a_model_with_no_origin_is_centred(read):
    mesh = read(text(ending="")).mesh
    assert (mesh.rows[0], mesh.columns[0], mesh.levels[0]) == (35, -40, 0)


def test_rotation_turns_north_towards_east(read):
    mesh = read(text(ending="0 0 0\n-90\n"), rotation=90).mesh
    np.testing.assert_allclose(mesh.plan()[:, 0], [50, -2.5])


def test_air_is_missing_and_counted(read, notes):
    values = np.log([1e10, 1e12, 1e17, 1e200, 1e8, *VALUES[5:]])
    assert np.isnan(read(text(values, "LOGE")).properties["m"]).sum() == 4
    assert "4 cells" in notes[0]


def test_results_are_read_back_on_the_same_cells(read, tmp_path):
    voxels = read(text(ending="6999900.125 500200.5 -50\n30\n"), rotation=30)
    classes = voxels.properties["m"].astype("uint8") - 1
    for values in (classes, np.where(classes == 3, np.nan, classes / 7 - 1).astype("float32")):
        voxels.native.write(tmp_path / "out.rho", "result", values)
        again = modem.read(tmp_path / "out.rho", SILENT, 30)
        np.testing.assert_equal(again.properties["out"], values)
        assert again.mesh.coincides(voxels.mesh)


@pytest.mark.parametrize(("stated", "true"), [(0, 0), (30, 30), (0, 30), (-30, 30)])
def test_sites_fall_where_their_latitudes_and_longitudes_say(read, stated, true):
    voxels = read(text(ending=f"0 0 0\n{stated}\n"), data(true))
    listed = np.loadtxt(data(true).splitlines()[8:], usecols=(2, 3))
    expected = Transformer.from_crs(4326, voxels.mesh.crs).transform(*listed.T)
    np.testing.assert_allclose(voxels.mesh.to_map(SITES.T[::-1]), expected, atol=0.5)
    assert voxels.files[1].endswith("m.dat")


@pytest.mark.parametrize("name", ["m.dat", "ModEM_Data.dat", "SITES.DAT"])
@pytest.mark.parametrize(("stated", "true"), [(-40, 40), (40, 40), (0, 40), (-3, 3), (-40, 41)])
def test_any_matching_data_file_shows_which_way_the_mesh_is_turned(
    read, tmp_path, name, stated, true
):
    (tmp_path / "a_log.dat").write_bytes(bytes(range(256)))
    (tmp_path / "z_response.dat").write_text(data(true))
    voxels = read(wide(stated), data(true), name=name)
    assert bearing(voxels.mesh) == pytest.approx(true, abs=1)
    assert "lon_0=139.7" in voxels.mesh.crs and voxels.files[1].endswith(name)


@pytest.mark.parametrize(
    ("model", "sites", "name"),
    [
        (wide(-40), "", ""),
        (wide(-40), data(40, origin="0 0"), "m.dat"),
        (wide(-40), "\n".join(data(40).splitlines()[:8]), "m.dat"),
        (wide(-40), data(0), "unturned.dat"),
        (text(ending="0 0 0\n-40\n"), data(40), "wider_survey.dat"),
    ],
)
def test_an_angle_that_no_sites_settle_is_asked_for(read, model, sites, name):
    with pytest.raises(SettingError, match=r"turned by -40°.*\(rotation\).*: 40 if MTpy"):
        read(model, sites, name=name)
    assert bearing(read(model, sites, 40, name).mesh) == pytest.approx(40)


@pytest.mark.parametrize("other", [data(30), data().replace("139.", "140.")])
def test_data_files_that_disagree_place_nothing(read, tmp_path, notes, other):
    (tmp_path / "a.dat").write_text(other)
    assert read(wide(0), data(), name="b.dat").mesh.crs == ""
    assert "different places" in notes[0]
    assert "lon_0=139.7" in read(wide(0), data()).mesh.crs


def test_the_angle_can_be_given_in_processing_the_command_and_the_api(processing, tmp_path):
    model, output = tmp_path / "m.rho", tmp_path / "classes.tif"
    model.write_text(wide(90).replace("-15000 -15000", "0 0"))

    def corners():
        with rasterio.open(output) as raster:
            return np.round(raster.bounds).tolist()

    given = {"INPUT": [str(model)], "CLUSTERS": 2, "OUTPUT": str(output)}
    with pytest.raises(QgsProcessingException, match="Rotation of a ModEM mesh"):
        processing.run("lithocluster:kmeans3d", given)
    processing.run("lithocluster:kmeans3d", given | {"ROTATION": 0})
    assert corners() == [0, 0, 30_000, 30_000]
    words = ["kmeans3d", str(model), "--clusters=2", f"--output={output}", "--rotation", "-90"]
    assert cli.run(words) == 0
    assert corners() == [-30_000, 0, 0, 30_000]
    lithocluster.kmeans3d(model, clusters=2, output=output, rotation=90)
    assert corners() == [0, -30_000, 30_000, 0]
    for wrong in ("east", "nan", 400, True):
        with pytest.raises(SettingError, match="number of degrees"):
            lithocluster.kmeans3d(model, clusters=2, rotation=wrong)


def test_the_real_data_file_places_its_model_under_any_name(tmp_path):
    (path,) = real("formats-3d/modem", pattern="*.rho")
    shutil.copy(path.with_suffix(".dat"), tmp_path / "ModEM_Data.dat")
    shutil.copy(path, tmp_path)
    named, renamed = (modem.read(each, SILENT).mesh for each in (path, tmp_path / path.name))
    assert "lon_0=139.728" in renamed.crs and renamed.coincides(named)


@pytest.mark.parametrize("sites", [data(origin="0 0"), data().replace("-9000", "90000"), "notes"])
def test_data_that_cannot_place_the_model_leave_it_local(read, notes, sites):
    assert read(text(), sites).mesh.crs == ""
    assert "m.dat" in notes[0]


def test_the_real_sites_stand_on_the_models_ground(figure):
    (path,) = real("formats-3d/modem", pattern="*.rho")
    voxels = modem.read(path, SILENT)
    mesh, values = voxels.mesh, voxels.properties[path.stem]
    table = np.loadtxt(path.with_suffix(".dat"), skiprows=8, usecols=range(2, 7))
    latitude, longitude, north, east, down = np.unique(table, axis=0).T
    placed = np.array(Transformer.from_crs(4326, mesh.crs).transform(latitude, longitude))
    assert figure(np.hypot(*(placed - mesh.to_map(np.array([east, north])))).max(), "m") < 160
    air = np.isnan(values).sum(axis=0)[cell_at(mesh.rows, north), cell_at(mesh.columns, east)]
    np.testing.assert_allclose(mesh.levels[air], -down, atol=0.11)
    assert np.nanmedian(values) == pytest.approx(100, rel=0.2)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (text().replace("3 4 2", "99999 99999 999"), "limits"),
        (text().replace("3 4 2", "400000000 1 1"), "should have 400,000,000"),
        (text(VALUES[:18]), "22 numbers.* 24"),
        (text(scale="LOGE VTI"), "one resistivity"),
        (text().replace("1.30000E+01", "rock"), 'Line 11 .*"rock"'),
    ],
)
def test_a_model_that_does_not_add_up_is_refused(read, model, message):
    with pytest.raises(InputError, match=message):
        read(model)


def test_other_formats_are_not_recognised():
    for other in (
        "x y z v\n" + "1 2 3 0\n" * 9,
        "4 3 2\n0 0 0\n1 2 3 4\n",
        "1 2 3 4 granite\n",
        "",
    ):
        assert not modem.recognises(other.splitlines())


@pytest.mark.parametrize("damaged", ["m.rho", "m.dat"])
def test_damage_gives_a_model_or_our_own_message(read, tmp_path, damaged):
    read(text(np.log(VALUES), "LOGE"), data(10))
    shapes = set()
    for mutant in mutations((tmp_path / damaged).read_bytes(), 400, seed=1):
        (tmp_path / damaged).write_bytes(mutant)
        modem.recognises(mutant.decode(errors="replace").splitlines())
        with suppress(InputError, SettingError):
            shapes.add(modem.read(tmp_path / "m.rho", SILENT).properties["m"].shape)
    assert shapes == {(2, 3, 4)}
