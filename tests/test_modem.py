from contextlib import suppress

import numpy as np
import pytest
from pyproj import Transformer

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.voxels import modem
from lithocluster.core.mesh import cell_at
from lithocluster.tests.fuzzing import mutations
from lithocluster.tests.surveys import real

pytestmark = pytest.mark.filterwarnings("error:::lithocluster")
VALUES = np.arange(1.0, 25)
TOP = np.array([[1, 4, 7, 10], [2, 5, 8, 11], [3, 6, 9, 12]])
SITES = np.array([[-9000, 2000], [8000, 7000], [500, -12000], [0, 0]])  # X north, Y east


def text(values=VALUES, scale="LINEAR", ending="-100 -200 -50\n0\n"):
    rows = "".join("".join(f"{v:13.5E}" for v in row) + "\n" for row in values.reshape(-1, 3))
    return f" # title\n 3 4 2 0 {scale}\n10 20 40\n5 15 25 35\n1 3\n\n{rows}\n{ending}"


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
    def read(model, sites=""):
        (tmp_path / "m.rho").write_text(model)
        if sites:
            (tmp_path / "m.dat").write_text(sites)
        return modem.read(tmp_path / "m.rho", Feedback(note=notes.append))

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
    mesh = read(text(ending="0 0 0\n90\n")).mesh
    np.testing.assert_allclose(mesh.plan()[:, 0], [50, -2.5])


def test_air_is_missing_and_counted(read, notes):
    values = np.log([1e10, 1e12, 1e17, 1e200, 1e8, *VALUES[5:]])
    assert np.isnan(read(text(values, "LOGE")).properties["m"]).sum() == 4
    assert "4 cells" in notes[0]


def test_results_are_read_back_on_the_same_cells(read, tmp_path):
    voxels = read(text(ending="6999900.125 500200.5 -50\n30\n"))
    classes = voxels.properties["m"].astype("uint8") - 1
    for values in (classes, np.where(classes == 3, np.nan, classes / 7 - 1).astype("float32")):
        voxels.native.write(tmp_path / "out.rho", "result", values)
        again = modem.read(tmp_path / "out.rho", Feedback())
        np.testing.assert_equal(again.properties["out"], values)
        assert again.mesh.coincides(voxels.mesh)


@pytest.mark.parametrize(("stated", "true"), [(0, 0), (30, 30), (0, 30), (-30, 30)])
def test_sites_fall_where_their_latitudes_and_longitudes_say(read, stated, true):
    voxels = read(text(ending=f"0 0 0\n{stated}\n"), data(true))
    listed = np.loadtxt(data(true).splitlines()[8:], usecols=(2, 3))
    expected = Transformer.from_crs(4326, voxels.mesh.crs).transform(*listed.T)
    np.testing.assert_allclose(voxels.mesh.to_map(SITES.T[::-1]), expected, atol=0.5)
    assert voxels.files[1].endswith("m.dat")


@pytest.mark.parametrize("sites", [data(origin="0 0"), data().replace("-9000", "90000"), "notes"])
def test_data_that_cannot_place_the_model_leave_it_local(read, notes, sites):
    assert read(text(), sites).mesh.crs == ""
    assert "m.dat" in notes[0]


def test_the_real_sites_stand_on_the_models_ground(figure):
    (path,) = real("formats-3d/modem", pattern="*.rho")
    voxels = modem.read(path, Feedback())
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
        with suppress(InputError):
            shapes.add(modem.read(tmp_path / "m.rho", Feedback()).properties["m"].shape)
    assert shapes == {(2, 3, 4)}
