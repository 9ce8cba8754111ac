"""geoh5py writes workspaces for us to read, and reads ours.

It pins numpy too tightly for QGIS, so the test downloads it into an environment of its own.
"""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import lithocluster
from lithocluster.core.feedback import SILENT
from lithocluster.core.formats.voxels import geoh5
from lithocluster.core.mesh import cell_at

WRITE = """
import numpy as np
from geoh5py import Workspace
from geoh5py.objects import BlockModel, Grid2D, Octree
place = dict(origin=[500000.0, 7000000.0, 300.0], rotation=30.0)
flat = dict(u_count=6, v_count=4, u_cell_size=10.0, v_cell_size=20.0)
cells = [(i, j, k, 1) for i in (0, 1) for j in (0, 1) for k in (0, 1)]
cells += [(i, j, k, 2) for i in (0, 2, 4, 6) for j in (0, 2) for k in (0, 2) if i + j + k]
with Workspace.create("in.geoh5") as space:
    grids = [
        Octree.create(
            space, name=name, u_count=8, v_count=4, w_count=4, u_cell_size=10.0, v_cell_size=20.0,
            w_cell_size=size, octree_cells=np.array(cells), **place,
        )
        for name, size in (("tree up", 5.0), ("tree down", -5.0))
    ] + [
        BlockModel.create(
            space, name=name, u_cell_delimiters=np.array([0.0, 10, 25, 35, 45]),
            v_cell_delimiters=np.array([-20.0, 0, 20, 50]),
            z_cell_delimiters=sign * np.array([0.0, 5, 12]), **place,
        )
        for name, sign in (("blocks up", 1), ("blocks down", -1))
    ] + [
        Grid2D.create(space, name="flat", **flat, **place),
        Grid2D.create(space, name="upright", vertical=True, **flat, **place),
    ]
    for grid in grids:
        values = np.arange(grid.n_cells) + 0.5 + 100 * (np.arange(grid.n_cells) % 2)
        values[3] = np.nan
        grid.add_data({"den": {"values": values}})
        grid.coordinate_reference_system = {"Code": "EPSG:32749", "Name": "UTM 49S"}
"""
READ = """
import json, pathlib
from geoh5py import Workspace
found = {}
for path in pathlib.Path().glob("*.geoh5"):
    with Workspace(path, mode="r") as space:
        for grid in space.objects:
            (data,) = grid.children
            found[grid.name] = {"centres": grid.centroids.tolist(), "values": data.values.tolist()}
            found[grid.name]["crs"] = grid.coordinate_reference_system["Code"]
            if data.name == "class":
                found[grid.name]["names"] = {int(k): v for k, v in data.value_map().items()}
                found[grid.name]["colours"] = data.entity_type.color_map.values.T.tolist()
print(json.dumps(found))
"""
OBJECTS = ("tree up", "tree down", "blocks up", "blocks down", "flat", "upright")


@pytest.mark.filterwarnings("ignore::lithocluster.LithoClusterWarning")
def test_geoh5py_agrees_on_every_cell_and_on_the_names_and_colours_of_classes(tmp_path):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    home = tmp_path / "venv"
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(sys.executable, "-m", "venv", home)
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", "geoh5py")
    run(python, "-c", WRITE)
    source, results = tmp_path / "in.geoh5", {}
    for name in OBJECTS:
        paths = {key: tmp_path / f"{name} {key}.geoh5" for key in ("native", "silhouette")}
        results[name] = lithocluster.kmeans3d(source, contents=name, clusters=2, **paths)
    found = json.loads(run(python, "-c", READ))
    shutil.rmtree(home)  # pytest keeps the folders of its last runs, and this one is large

    for name, result in results.items():
        given, ours = found[name], found[f"{name} class"]
        (voxels,) = geoh5.read(source, [name], SILENT)
        centres, values = np.array(given["centres"]), np.array(given["values"])
        levels = voxels.properties["den"]
        levels = voxels.octree.spread(levels) if voxels.octree else levels
        where = cell_at(voxels.mesh.levels, centres[:, 2]), voxels.mesh.under(centres[:, :2].T)
        assert np.array_equal(levels.reshape(len(levels), -1)[where], values, equal_nan=True)
        assert ours["centres"] == given["centres"]
        assert voxels.mesh.crs == ours["crs"] == "EPSG:32749"
        assert ours["values"] == np.where(np.isnan(values), 0, 1 + (values > 100)).tolist()
        assert np.array_equal(np.isnan(found[f"{name} silhouette"]["values"]), np.isnan(values))
        for number, map_class in enumerate(result.legend.classes, 1):
            assert ours["names"][str(number)] == f"{number} {map_class.character}"
            assert [number, *map_class.colour, 255] in ours["colours"]
