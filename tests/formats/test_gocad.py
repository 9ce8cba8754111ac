"""GOCAD voxets, written here by hand."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest

from lithocluster.core.errors import InputError
from lithocluster.core.feedback import SILENT
from lithocluster.core.formats.voxels import gocad
from lithocluster.tests.support.fuzzing import mutations
from lithocluster.tests.support.surveys import real

COUNTS, LOW, HIGH = (4, 3, 2), np.array([-1, 0, 2]), np.array([2, 0.5, 3])
ORIGIN = np.array([500_000, 7_000_000, 300])
NODES = [(i, j, k) for k, j, i in product(range(2), range(3), range(4))]
UPRIGHT = [(10, 0, 0), (0, 80, 0), (0, 0, 5)]
AXES = {
    "upright": UPRIGHT,
    "vertical first": [(0, 0, -5), (-10, 0, 0), (0, 80, 0)],
    "north first": [(0, -80, 0), (0, 0, 5), (10, 0, 0)],
    "rotated": [(-30, 40, 0), (80, 60, 0), (0, 0, 5)],
}


def voxet(folder, flavour="binary", axes=UPRIGHT, up="Elevation", units="m m m", **stored):
    """Node n of `NODES` holds n + 1."""
    lines = ["GOCAD Voxet 1", "HEADER {", "name: END", "}", "GOCAD_ORIGINAL_COORDINATE_SYSTEM"]
    lines += [f"AXIS_UNIT {units}", f"ZPOSITIVE {up}", "END_ORIGINAL_COORDINATE_SYSTEM"]
    keys = ("O", "U", "V", "W", "MIN", "MAX", "N")
    for key, numbers in zip(keys, (ORIGIN, *axes, LOW, HIGH, COUNTS), strict=True):
        lines.append(f"AXIS_{key} " + " ".join(map(str, numbers)))
    data = stored.pop("data", np.arange(1, 25, dtype=">f4").tobytes())
    lines += ['PROPERTY 1 "bulk density"', *(f"PROP_{k} 1 {v}" for k, v in stored.items())]
    if flavour == "inline":
        lines += ["DATA 1 2 3", " ".join(map(str, range(4, 25)))]
    elif flavour == "table":
        lines.append("ASCII_DATA_FILE a b@@")
        rows = [f"{i} {j} {k} {n}\n" for n, (i, j, k) in enumerate(NODES, 1)]
        data = ("*\n* I J K density\n*\n" + "".join(sorted(rows))).encode()
    else:
        lines.append(r"PROP_FILE 1 C:\models\A B@@")
    (folder / "a b@@").write_bytes(data)
    (folder / "a.vo").write_text("\n".join([*lines, "END\n"]))
    return folder / "a.vo"


def read(path):
    return gocad.read(path, SILENT)


@pytest.mark.parametrize("flavour", ["binary", "table", "inline"])
@pytest.mark.parametrize("axes", AXES.values(), ids=AXES)
@pytest.mark.parametrize(("up", "sign"), [("Elevation", 1), ("Depth", -1)])
def test_every_value_lies_at_its_node_and_is_written_back_there(tmp_path, flavour, axes, up, sign):
    voxels = read(voxet(tmp_path, flavour, axes, up))
    mesh, values = voxels.mesh, voxels.properties["bulk density"]
    truth = ORIGIN + (LOW + NODES * (HIGH - LOW) / (np.array(COUNTS) - 1)) @ axes
    truth = truth[values.astype(int).reshape(len(values), -1) - 1]
    np.testing.assert_allclose(truth[..., :2] - mesh.plan().T, 0, atol=1e-6)
    np.testing.assert_allclose(sign * truth[..., 2].T - mesh.centres[0], 0, atol=1e-6)
    assert mesh.rotated == (axes is AXES["rotated"])

    out = tmp_path / "my result.vo"
    floats = np.where(values == 5, np.nan, values / 7).astype("float32")
    classes = np.where(values == 5, np.nan, values)
    for written, expected in ((floats, floats), (np.nan_to_num(classes).astype("u1"), classes)):
        voxels.native.write(out, "result", written)
        again = read(out)
        assert again.mesh.coincides(mesh)
        np.testing.assert_array_equal(again.properties["result"], expected)
    (data,) = voxels.native.companions(out)
    if flavour == "binary":
        assert np.fromfile(data, ">i2").tolist() == [n * (n != 5) for n in range(1, 25)]
    else:
        assert np.loadtxt(data, comments="*")[5].tolist() == [1, 1, 0, 6]


@pytest.mark.parametrize(
    ("stored", "one", "expected"),
    [
        ({"ESIZE": 1}, b"\xfe", 254),
        ({"ESIZE": 1, "SIGNED": 1}, b"\xfe", -2),
        ({"STORAGE_TYPE": "Short"}, b"\xff\xfe", -2),
        ({"ESIZE": 2, "SIGNED": 0}, b"\xff\xfe", 65534),
        ({"ETYPE": "IBM"}, b"\xc2\x76\xa0\x00", -118.625),
        ({"OFFSET": 4}, b"\x3f\xc0\x00\x00", 1.5),
        ({"NO_DATA_VALUE": 1.5}, b"\x3f\xc0\x00\x00", np.nan),
    ],
)
def test_stored_numbers_are_decoded(tmp_path, stored, one, expected):
    path = voxet(tmp_path, data=bytes(stored.get("OFFSET", 0)) + one * 24, **stored)
    np.testing.assert_array_equal(read(path).properties["bulk density"], expected)


def test_heights_in_feet_take_the_unit_of_the_eastings(tmp_path):
    mesh = read(voxet(tmp_path, units='"m" "m" "ft"')).mesh
    assert (mesh.unit, *mesh.centres[0]) == pytest.approx((1, 315 * 0.3048, 310 * 0.3048))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Voxet", "SGrid", "is a GOCAD SGrid"),
        ("AXIS_W 0 0 5", "AXIS_W 1 0 5", "tilted"),
        ("AXIS_N 4 3 2", "AXIS_N 40000 30000 2000", "limits"),
        ("AXIS_N 4 3 2", "AXIS_N 4000 3000 20", "has 96 bytes"),
        ("AXIS_N 4 3 2", "AXIS_N 3 3 2", "has 96 bytes"),
        ("A B@@", "other@@", "not beside it"),
        ("m m m", "m m ms", "travel time"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, old, new, words):
    path = voxet(tmp_path)
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    assert gocad.recognises(path.read_text(encoding="utf-8").splitlines())
    with pytest.raises(InputError, match=words):
        read(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("flavour", "file"), [("binary", "a.vo"), ("inline", "a.vo"), ("table", "a b@@")]
)
def test_damage_gives_a_whole_grid_or_a_message(tmp_path, flavour, file):
    path = voxet(tmp_path, flavour, ESIZE=4, OFFSET=0, NO_DATA_VALUE=-9)
    for data in mutations((tmp_path / file).read_bytes(), 400, 1):
        (tmp_path / file).write_bytes(data)
        with suppress(InputError):
            voxels = read(path)
            assert {v.shape for v in voxels.properties.values()} == {voxels.mesh.shape}


def test_the_real_voxets_match_their_own_statistics():
    binary = read(*real("formats-3d/gocad-binary", pattern="*.vo"))
    assert (binary.mesh.shape, set(binary.coded)) == ((10, 17, 10), {"Lithology"})
    np.testing.assert_allclose(np.concatenate(binary.mesh.widths), 500, rtol=1e-6)
    np.testing.assert_allclose(binary.properties["VPmg_density"], 0.1095, rtol=1e-6)
    values = read(*real("formats-3d/gocad-ascii", pattern="*.vo")).properties["random"]
    assert (values.mean(), values[-1, -1, 1]) == pytest.approx((6.05339, 4.57474), rel=1e-5)
