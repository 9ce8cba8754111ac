"""3D results for modellers: a body's closed surface, and a CSV block model."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from discretize import TensorMesh
from osgeo import ogr

import lithocluster
from lithocluster.core.errors import OutputError
from lithocluster.core.volumes.surface import closed_surface
from lithocluster.tests.support.level_models import NORTH, WEST, hill, sloping_dem, uneven, written


def enclosed_volume(triangles):
    """Return the volume in (triangles, 3, 3), once each edge is seen to be run once each way."""
    edges = Counter(
        (tuple(corners[i - 1]), tuple(corners[i]))
        for corners in triangles.tolist()
        for i in range(3)
    )
    assert set(edges.values()) == {1}
    assert all(edge[::-1] in edges for edge in edges)
    return np.linalg.det(triangles - triangles[0, 0]).sum() / 6


def read_triangles(path):
    if path.suffix == ".dxf":
        source = ogr.Open(str(path))
        rings = (face.GetGeometryRef().GetGeometryRef(0).GetPoints() for face in source.GetLayer(0))
        return np.array([ring[:3] for ring in rings])
    rows = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    vertices = np.array([row[1:] for row in rows if row[0] == "v"], float)
    return vertices[np.array([row[1:] for row in rows if row[0] == "f"], int) - 1]


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8, 1])
@pytest.mark.parametrize("seed", range(3))
def test_the_surface_of_any_cells_is_watertight_and_holds_their_volume(share, seed):
    body = np.random.default_rng(seed).random((6, 7, 8)) < share
    vertices, triangles = closed_surface(body)
    assert enclosed_volume(vertices[triangles]) == pytest.approx(body.sum(), rel=2e-3)


@pytest.mark.parametrize("ending", [".obj", ".dxf"])
def test_the_tool_writes_a_bodys_surface_where_the_body_is(ending, qgis, tmp_path):
    import processing

    levels, out = written(tmp_path / "model.tif", uneven(), hill()), tmp_path / f"body{ending}"
    given = {"INPUT": levels.source, "CLASSES": "2", "SURFACE": str(out)}
    assert processing.run("lithocluster:body3d", given)["SURFACE"] == str(out)
    triangles = read_triangles(out)
    assert enclosed_volume(triangles) == pytest.approx(20 * 30 * (20 + 50) + 40 * 20 * 30)
    points = triangles.reshape(-1, 3)
    assert points.min(axis=0).tolist() == [WEST, NORTH - 60, -10]
    assert points.max(axis=0).tolist() == [WEST + 100, NORTH, 90]
    assert points[points[:, 2] == -10].max(axis=0).tolist() == [WEST + 20, NORTH, -10]


def test_a_surface_has_the_name_and_colour_that_the_user_gave(tmp_path):
    levels, model = tmp_path / "model.tif", np.arange(24.0).reshape(2, 3, 4) % 4 // 2
    lithocluster.kmeans3d(model, clusters=2, output=levels)
    result = lithocluster.open_result(levels)
    result.renamed({2: "Minério, 50% #1"}).recoloured({2: (0, 127, 255)}).save()
    for name in ("my body.obj", "body.dxf"):
        lithocluster.body3d(levels, classes="2", surface=tmp_path / name)
    head = (tmp_path / "my body.obj").read_text("utf-8").splitlines()[:3]
    assert head == ["mtllib my_body.mtl", "o 2_Minério_50_1", "usemtl 2_Minério_50_1"]
    material = (tmp_path / "my_body.mtl").read_text("utf-8").splitlines()
    assert material == ["newmtl 2_Minério_50_1", "Kd 0.0000 0.4980 1.0000"]
    source = ogr.Open(str(tmp_path / "body.dxf"))
    face = next(iter(source.GetLayer(0)))
    assert face["Layer"] == "2_Minerio_50_1"
    assert "#007fff" in face.GetStyleString()


def test_a_draped_body_hangs_from_the_dem(tmp_path):
    mesh = uneven(vertical="draped", levels=np.array([0.0, -10, -30, -60, -110]))
    levels, out = written(tmp_path / "model.tif", mesh, hill()).source, tmp_path / "body.obj"
    dem = sloping_dem(tmp_path / "dem.tif", 500, 0.5).source
    lithocluster.body3d(levels, classes="2", dem=dem, surface=out)
    triangles = read_triangles(out)
    assert enclosed_volume(triangles) == pytest.approx(66_000, rel=1e-4)
    assert triangles[..., 2].min() == pytest.approx(500 - 110)
    with pytest.raises(OutputError, match=r"\.obj or \.dxf"):
        lithocluster.body3d(levels, classes="2", surface=tmp_path / "body.stl")


@pytest.mark.filterwarnings("ignore:A trend with depth")
def test_a_block_model_lists_each_classified_cell_and_reads_back(tmp_path):
    mesh = TensorMesh([[10, 20, 15, 10], [30, 20, 25], [8, 5]], origin=(WEST, NORTH, -13))
    values = np.arange(24.0) + 0.5
    values[5] = np.nan
    model, out = tmp_path / "den.mod", tmp_path / "blocks.csv"
    mesh.write_UBC(str(tmp_path / "mesh.msh"), {str(model): values})
    result = lithocluster.kmeans3d(model, mesh=tmp_path / "mesh.msh", clusters=23, blocks=out)
    rows, kept = pd.read_csv(out).sort_values("class"), np.isfinite(values)
    assert np.array_equal(rows[["x", "y", "z"]], mesh.cell_centers[kept])
    assert np.array_equal(rows[["dx", "dy", "dz"]], mesh.h_gridded[kept])
    assert rows["name"].tolist() == [each.character for each in result.legend.classes]
    again = lithocluster.kmeans3d(out, clusters=23, vertical="elevation")
    assert again.mesh.coincides(result.mesh)
    assert np.array_equal(again.classes, result.classes)
