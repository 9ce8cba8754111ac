from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from discretize import TensorMesh

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import SILENT
from lithocluster.core.formats.voxels import ubc
from lithocluster.tests.support.fuzzing import mutations
from lithocluster.tests.support.surveys import real

pytestmark = pytest.mark.filterwarnings("error:::lithocluster")
MESH = "4 3 2\n500000 7000000 300\n20 2*10 40\n5 15 25\n1 3\n"
MODEL = "".join(f"{value:14.6E}\n" for value in range(24))


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def read(model, *meshes):
    return ubc.read_model(model, {path: ubc.read_mesh(path) for path in meshes}, SILENT)


def at(voxels, points):
    (values,) = voxels.properties.values()
    levels = np.abs(voxels.mesh.centres[0] - points[:, 2:]).argmin(axis=1)
    return values.reshape(len(values), -1)[levels, voxels.mesh.under(points[:, :2].T)]


@pytest.fixture
def files(tmp_path):
    return save(tmp_path / "den.mod", MODEL), save(tmp_path / "mesh.msh", MESH)


def test_values_run_down_then_east_then_north_from_the_top_south_west_corner(files):
    voxels = read(*files)
    assert voxels.mesh.levels.tolist() == [300, 299, 296]
    assert voxels.mesh.rows.tolist() == [7000045, 7000020, 7000005, 7000000]
    assert voxels.mesh.columns.tolist() == [500000, 500020, 500030, 500040, 500080]
    top = np.array([[16, 18, 20, 22], [8, 10, 12, 14], [0, 2, 4, 6]])
    np.testing.assert_equal(voxels.properties["den"], [top, top + 1])
    assert voxels.files == tuple(map(str, files))


def test_discretize_agrees_both_ways(tmp_path):
    theirs = TensorMesh([[1, 2, 3, 4], [5, 7, 6], [9, 8]], origin=(100, 200, -50))
    values = np.arange(24.0) / 4
    theirs.write_UBC("m.msh", {"m.den": values}, directory=str(tmp_path))
    voxels = read(tmp_path / "m.den", tmp_path / "m.msh")
    np.testing.assert_equal(at(voxels, theirs.cell_centers), values)
    assert voxels.native.suffix == ".den"
    ours, out = voxels.properties["m"], tmp_path / "out.den"
    voxels.native.write(out, "class", (4 * ours).astype("uint8"))
    np.testing.assert_equal(theirs.read_model_UBC(str(out)), 4 * values)
    voxels.native.write(out, "silhouette", np.where(ours == 1, np.nan, ours))
    np.testing.assert_equal(theirs.read_model_UBC(str(out)), np.where(values == 1, -99999, values))


def test_raglan_is_read_as_discretize_reads_it():
    mesh, model = (real("formats-3d/ubc-raglan", pattern=p)[0] for p in ("*.msh", "*.sus"))
    theirs = TensorMesh.read_UBC(str(mesh))
    np.testing.assert_equal(
        at(read(model, mesh), theirs.cell_centers), np.float32(theirs.read_model_UBC(str(model)))
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "! mesh\r\n4 3 2 ! cells\r\n\r\n5.0D+05 7.0E6 300.\r\n20 2*1.0d1\r\n40\r\n5 15 25\r\n1 3",
        "4, 3, 2\n500000,7000000,300\n20,2*10,40,5,15,25,1,3\n",
        "4\t3\t2\n500000\t7000000\t300\n" + "\n".join(MESH.split()[6:]),
    ],
)
def test_a_mesh_is_the_same_however_it_is_spelled(files, tmp_path, text, encoding):
    mesh = ubc.read_mesh(save(tmp_path / "other.msh", text, encoding))
    assert mesh.coincides(ubc.read_mesh(files[1]))
    assert ubc.is_mesh(text.splitlines())
    assert not ubc.is_model(text.splitlines())


def test_models_and_tables_are_not_taken_for_meshes():
    assert ubc.is_model(MODEL.splitlines())
    for text in (MODEL, "x y z v\n1 2 3 4\n" * 3, "1 2 3 4\n" * 9, "1 2 3\n" * 9, ""):
        assert not ubc.is_mesh(text.splitlines())
        assert ubc.is_model(text.splitlines()) == (text == MODEL)


def test_several_values_to_a_line_are_read(files, tmp_path):
    model = save(tmp_path / "wide" / "den.mod", MODEL.replace("\n", " ", 17))
    np.testing.assert_equal(read(model, files[1]).properties, read(*files).properties)


@pytest.mark.parametrize(
    ("count", "message"),
    [(23, "23 values.* 24 cells"), (25, "25 values.* 24 cells"), (72, "vector"), (0, "0 values")],
)
def test_a_model_that_does_not_fit_gives_both_numbers(files, count, message):
    with pytest.raises(InputError, match=message):
        read(save(files[0], "1\n" * count), files[1])


def test_a_model_without_a_mesh_asks_for_it(files):
    with pytest.raises(InputError, match="Give its mesh"):
        read(files[0])


def test_the_mesh_is_chosen_by_size_then_name_then_folder(files, tmp_path):
    model, beside = files
    small = save(tmp_path / "den.msh", "1 1 1\n0 0 0\n1\n1\n1\n")
    named = save(tmp_path / "far" / "den.msh", MESH.replace("300", "400"))
    far = save(tmp_path / "far" / "mesh.msh", MESH.replace("300", "500"))
    twin = save(tmp_path / "twin.msh", MESH)
    assert read(model, small, beside, named).mesh.levels[0] == 400
    assert read(model, small, far, beside, twin).mesh.levels[0] == 300
    with pytest.raises(InputError, match="fits both"):
        read(model, beside, save(twin, MESH.replace("300", "600")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("99999 99999 999\n0 0 0\n99999*1\n99999*1\n999*1\n", "limits"),
        ("400000000 1 1\n0 0 0\n400000000*1\n1\n1\n", "one side"),
        (MESH.replace("2*10", "99999999999999*10"), "calls for 9"),
        (MESH.replace("15", "15,5"), "decimal points"),
        (MESH.replace("300", "300,5"), "decimal points"),
        (MESH.replace("15", "-15"), "size is zero"),
        (MESH.replace("15", "wide"), 'Line 4 .*"wide"'),
    ],
)
def test_an_absurd_mesh_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        ubc.read_mesh(save(tmp_path / "mesh.msh", text))


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r'"absent\.msh" cannot be read'):
        ubc.read_mesh(Path("absent.msh"))


@pytest.mark.parametrize("damaged", [0, 1])
def test_damage_gives_a_model_or_our_own_message(files, damaged):
    shapes = []
    for data in mutations(files[damaged].read_bytes(), 400, seed=damaged):
        files[damaged].write_bytes(data)
        lines = data.decode(errors="replace").splitlines()
        assert not (ubc.is_mesh(lines) and ubc.is_model(lines))
        with suppress(InputError):
            shapes.append(read(*files).properties["den"].shape)
    assert set(shapes) == {(2, 3, 4)}
    assert len(shapes) < 300
