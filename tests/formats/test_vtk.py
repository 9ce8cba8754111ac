import json
import subprocess
import sys

import numpy as np
import pytest

from lithocluster.core.errors import Cancelled
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.voxels.vtk import write_vtk
from lithocluster.core.grid import NO_TRANSFORM
from lithocluster.core.mesh import Mesh

EDGES = np.array([10.0, 8, 2]), np.array([70.0, 30, 10, 0]), np.array([0.0, 2, 6, 12, 20])
CLASSES = np.arange(24, dtype="uint8").reshape(2, 3, 4)

# In a process of its own, so that VTK's libraries never meet QGIS's.
READER = """
import json, sys
from vtkmodules.vtkIOLegacy import vtkDataSetReader
reader = vtkDataSetReader()
reader.SetFileName(sys.argv[1])
reader.Update()
grid = reader.GetOutput()
data, cells = grid.GetCellData(), range(grid.GetNumberOfCells())
arrays = map(data.GetArray, range(data.GetNumberOfArrays()))
print(json.dumps([
    [grid.GetCell(cell).GetBounds() for cell in cells],
    {array.GetName(): [array.GetTuple1(cell) for cell in cells] for array in arrays},
]))
"""


def read(path):
    done = subprocess.run([sys.executable, "-c", READER, path], capture_output=True, check=True)
    assert not done.stderr
    bounds, fields = json.loads(done.stdout)
    return np.reshape(bounds, (-1, 3, 2)).mean(axis=2), fields


@pytest.mark.parametrize("frame", [NO_TRANSFORM, (500_000.25, 0.8, 0.6, 7_000_000.5, -0.6, 0.8)])
def test_vtk_finds_every_value_in_its_place(tmp_path, frame):
    write_vtk(tmp_path / "m.vtk", Mesh(*EDGES, frame), {"class": CLASSES}, Feedback())
    centres, fields = read(tmp_path / "m.vtk")
    assert sorted(fields["class"]) == list(range(24))
    level, row, column = np.unravel_index(np.int64(fields["class"]), CLASSES.shape)
    x, y, z = np.take([1, 4, 9, 16], column), np.take([50, 20, 5], row), np.take([9, 5], level)
    east, a, b, north, c, d = frame
    expected = [east + a * x + b * y, north + c * x + d * y, z]
    np.testing.assert_allclose(centres.T, expected, rtol=0, atol=1e-6)


def test_fields_keep_their_names_and_values(tmp_path):
    fields = {
        "rock class": CLASSES.astype("uint16") * 300,
        'ρ (Ω·m) "50%"': np.where(CLASSES == 5, np.nan, CLASSES / 4).astype("float32"),
        "signed": -CLASSES.astype("int64"),
    }
    long = {"ρ" * 300 + end: CLASSES for end in "ab"}
    write_vtk(tmp_path / "m.vtk", Mesh(*EDGES), fields | long, Feedback())
    _, found = read(tmp_path / "m.vtk")
    assert len(found) == 5
    for name, values in fields.items():
        np.testing.assert_equal(np.array(found[name]), values[::-1, ::-1].ravel())


def test_writing_can_be_cancelled(tmp_path):
    with pytest.raises(Cancelled):
        write_vtk(tmp_path / "m", Mesh(*EDGES), {"a": CLASSES}, Feedback(cancelled=lambda: True))
