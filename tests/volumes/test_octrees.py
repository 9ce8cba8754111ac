"""Octrees in UBC and geoh5 files, checked against discretize."""

import h5py
import numpy as np
import pandas as pd
import pytest
from discretize import TensorMesh

import lithocluster
from lithocluster.core import octree
from lithocluster.core.errors import InputError, LithoClusterError, OutputError, SettingError
from lithocluster.core.feedback import SILENT
from lithocluster.core.formats.voxels import geoh5, ubc
from lithocluster.core.mesh import cell_at
from lithocluster.tests.support import octrees, surveys
from lithocluster.tests.support.fuzzing import mutations

pytestmark = pytest.mark.filterwarnings("ignore::lithocluster.LithoClusterWarning")


def at(mesh, values, points):
    """Return the values of a mesh at (n, 3) points."""
    levels, columns = cell_at(mesh.levels, points[:, 2]), mesh.under(points[:, :2].T)
    assert min(levels.min(), columns.min()) >= 0
    return values.reshape(mesh.shape[0], -1)[levels, columns]


def units_of(tree):
    """Three units that do not follow the sizes of cells, and a density that shows them."""
    x, y, z = ((tree.cell_centers - tree.origin) / [sum(h) for h in tree.h]).T
    units = 1 + (x > 0.4) + ((x > 0.4) & (y + z > 1))
    return units, 2 + 0.4 * units + np.random.default_rng(0).normal(0, 0.01, len(x))


def workspace(folder, tree, **values):
    return octrees.write_geoh5(folder / "in.geoh5", tree=(*octrees.geoh5_octree(tree), values))


@pytest.mark.parametrize("kind", ["ubc", "geoh5"])
def test_every_cell_lands_in_its_place_and_round_trips(kind, tmp_path):
    tree = octrees.small_tree()
    values = np.arange(tree.n_cells) + 0.5
    out = tmp_path / "out"
    if kind == "ubc":
        mesh, (model,) = octrees.write_ubc(tmp_path, tree, den=values)
        voxels = ubc.read_model(model, {mesh: ubc.read_mesh(mesh)}, SILENT)
    else:
        (voxels,) = geoh5.read(workspace(tmp_path, tree, den=values), [], SILENT)
    points = np.random.default_rng(0).uniform(tree.origin, tree.nodes.max(axis=0), (5000, 3))
    points = np.vstack([points, tree.cell_centers])
    found = at(voxels.mesh, voxels.octree.spread(voxels.properties["den"]), points)
    assert np.array_equal(found, values[tree.get_containing_cells(points)])
    voxels.native.write(out, "den", voxels.properties["den"])
    back = tree.read_model_UBC(str(out)) if kind == "ubc" else octrees.read_geoh5(out)
    assert np.array_equal(back, values)


@pytest.mark.parametrize("most", [10**6, 600], ids=["whole", "too detailed to draw"])
def test_the_original_cells_are_classified_and_measured(most, tmp_path, monkeypatch):
    monkeypatch.setattr(octree, "_AMPLE", most)
    monkeypatch.setattr(octree, "_MOST_PER_CELL", 0)
    tree = octrees.small_tree()
    units, density = units_of(tree)
    air = tree.cell_centers[:, 2] > -40
    air |= (tree.cell_centers[:, 2] > -45) & (tree.h_gridded[:, 2] == 5)
    units[air], density[air] = 0, -100
    mesh, models = octrees.write_ubc(tmp_path, tree, den=density)
    assert ubc.read_mesh(mesh).shown.all() == (most > 600)
    out, blocks = tmp_path / "classes.mod", tmp_path / "blocks.csv"
    result = lithocluster.kmeans3d(models, mesh=mesh, clusters=3, native=out, blocks=blocks)
    assert np.array_equal(tree.read_model_UBC(str(out)), units)
    assert result.legend.cells == tuple(np.bincount(units)[1:])
    assert result.legend.volumes == pytest.approx(np.bincount(units, tree.cell_volumes)[1:] / 1e9)
    rows = pd.read_csv(blocks)
    cells = tree.get_containing_cells(rows[["x", "y", "z"]].to_numpy())
    assert sorted(cells) == np.flatnonzero(units).tolist()
    assert np.array_equal(rows[["x", "y", "z"]], tree.cell_centers[cells])
    assert np.array_equal(rows[["dx", "dy", "dz"]], tree.h_gridded[cells])
    assert np.array_equal(rows["class"], units[cells])


def test_cells_count_by_their_volume(tmp_path):
    tree = octrees.small_tree()
    fine = tree.h_gridded[:, 0] == 10
    assert fine.mean() > 0.5 > 2 * tree.cell_volumes[fine].sum() / tree.cell_volumes.sum()
    values = np.random.default_rng(0).normal(1.0 * fine, 0.01)
    model = lithocluster.kmeans3d(workspace(tmp_path, tree, den=values), clusters=2).model
    mean = np.average(values, weights=tree.cell_volumes)
    assert model.scaling.centre[0] == pytest.approx(mean, abs=0.01)


@pytest.mark.parametrize("spatial", [0, 1])
def test_a_mixture_writes_its_measures_on_the_cells_and_its_levels(spatial, tmp_path):
    tree = octrees.small_tree()
    units, density = units_of(tree)
    paths = {name: tmp_path / f"{name}.geoh5" for name in ("native", "probabilities")}
    source, output = workspace(tmp_path, tree, den=density), tmp_path / "levels.tif"
    result = lithocluster.gmm3d(source, clusters=3, spatial=spatial, output=output, **paths)
    assert np.array_equal(octrees.read_geoh5(paths["native"]), units)
    assert np.array_equal(at(result.mesh, result.classes, tree.cell_centers), units)
    second = octrees.read_geoh5(tmp_path / "probabilities_class2.geoh5")
    assert np.array_equal(second > 0.5, units == 2)
    lithocluster.slice3d(output, measure="elevation", at=-52, output=tmp_path / "slice.tif")
    x, y = np.meshgrid(tree.cell_centers_x, tree.cell_centers_y[::-1])
    expected = units[tree.get_containing_cells(np.c_[x.ravel(), y.ravel(), np.full(x.size, -52)])]
    assert np.array_equal(surveys.read(tmp_path / "slice.tif").ravel(), expected)


def test_large_cells_far_from_the_core_are_padding(tmp_path):
    tree = octrees.small_tree(padded=True)
    source, out = workspace(tmp_path, tree, den=units_of(tree)[1]), tmp_path / "out.geoh5"
    lithocluster.kmeans3d(source, clusters=2, native=out)
    classes, widths = octrees.read_geoh5(out), tree.h_gridded[:, 0]
    assert classes[widths <= 20].all()
    assert not classes[tree.cell_centers[:, 0] > octrees.ORIGIN[0] + 900].any()
    lithocluster.kmeans3d(source, clusters=2, native=out, keep_padding=True)
    assert octrees.read_geoh5(out).all()


def test_an_octree_joins_a_model_on_a_tensor_mesh(tmp_path):
    tree = octrees.small_tree()
    coarse = TensorMesh([[160.0] * 2, [320.0], [80.0]], origin=octrees.ORIGIN)
    coarse.write_UBC(
        str(tmp_path / "coarse.msh"), {str(tmp_path / "sus.mod"): np.array([1.5, 2.5])}
    )
    north = tree.cell_centers[:, 1] > octrees.ORIGIN[1] + 160
    files = [workspace(tmp_path, tree, den=north + 0.5), tmp_path / "sus.mod"]
    out = tmp_path / "out.geoh5"
    lithocluster.kmeans3d(files, mesh=tmp_path / "coarse.msh", clusters=4, native=out)
    east = tree.cell_centers[:, 0] > octrees.ORIGIN[0] + 160
    assert surveys.agreement(octrees.read_geoh5(out), 1 + north + 2 * east) == 1


def test_objects_and_data_are_chosen_by_name(tmp_path):
    tree = octrees.small_tree()
    values, shape = units_of(tree)[1], octrees.geoh5_octree(tree)
    source = octrees.write_geoh5(
        tmp_path / "in.geoh5",
        gravity=(*shape, {"den": values, "start": values[::-1]}),
        magnetics=(*shape, {"sus": values**2, "start": -values}),
    )

    def layers(contents):
        return lithocluster.kmeans3d(source, clusters=2, contents=contents).model.layers

    assert layers("Gravity") == ("den", "start")
    assert layers("den, sus") == ("den", "sus")
    assert layers("magnetics, start") == layers("gravity/start") == ("start",)
    with pytest.raises(InputError, match=r'holds "gravity".* "magnetics"'):
        layers("")
    with pytest.raises(SettingError, match=r'named "density".*"gravity" has "den"'):
        layers("sus, density")
    with pytest.raises(OutputError, match="overwrite the input"):
        lithocluster.kmeans3d(source, contents="den", native=source)


def test_a_tool_fits_on_a_workspace_and_applies_the_model_to_a_ubc_octree(qgis, tmp_path):
    import processing

    tree = octrees.small_tree()
    units, density = units_of(tree)
    names = {"OUTPUT": "levels.tif", "MODEL": "model.json", "BLOCKS": "blocks.csv"}
    given = {key: str(tmp_path / name) for key, name in names.items()}
    given |= {"INPUT": [str(workspace(tmp_path, tree, den=density))], "CONTENTS": "tree"}
    given |= {"CLUSTERS": 3, "NATIVE": "TEMPORARY_OUTPUT"}
    result = processing.run("lithocluster:kmeans3d", given)
    assert result["NATIVE"].endswith(".geoh5")
    assert np.array_equal(octrees.read_geoh5(result["NATIVE"]), units)
    assert len(pd.read_csv(result["BLOCKS"])) == tree.n_cells
    mesh, (model,) = octrees.write_ubc(tmp_path, tree, den=density)
    out = str(tmp_path / "classes.mod")
    given = {"INPUT": [str(model), str(mesh)], "MODEL": result["MODEL"], "NATIVE": out}
    processing.run("lithocluster:apply3d", given)
    assert np.array_equal(tree.read_model_UBC(out), units)


def test_a_result_goes_out_with_the_names_and_colours_that_the_user_gave(qgis, tmp_path):
    import processing

    tree, levels, merged = octrees.small_tree(), tmp_path / "levels.tif", tmp_path / "merged.tif"
    units, density = units_of(tree)
    source = workspace(tmp_path, tree, **{"den, g/cc": density, "other": -density})
    lithocluster.kmeans3d(source, contents='"den, g/cc"', clusters=3, output=levels)
    lithocluster.group(result=levels, groups="1, 2", output=merged)
    lithocluster.open_result(merged).renamed({2: "Minério"}).recoloured({2: (200, 0, 16)}).save()
    given = {"RESULT": str(merged), "NATIVE": "TEMPORARY_OUTPUT", "BLOCKS": "TEMPORARY_OUTPUT"}
    written = processing.run("lithocluster:apply3d", given)
    assert written["NATIVE"].endswith(".geoh5")
    assert np.array_equal(octrees.read_geoh5(written["NATIVE"]), 1 + (units == 3))
    with h5py.File(written["NATIVE"]) as file:
        (kind,) = file["GEOSCIENCE/Types/Data types"].values()
        assert kind["Value map"][2].tolist() == (2, "2 Minério".encode())
        assert kind["Color map"][2].tolist() == (2, 200, 0, 16, 255)
    rows = pd.read_csv(written["BLOCKS"]).query("`class` == 2")
    assert rows[["name", "colour"]].to_numpy().tolist() == [["Minério", "#c80010"]] * sum(units > 2)
    with pytest.raises(InputError, match="its raster of levels"):
        lithocluster.open_result(written["NATIVE"])


def test_an_inversions_workspace_gives_its_last_model_in_the_cells_that_it_resolves(tmp_path):
    tree, out = octrees.small_tree(), tmp_path / "out.geoh5"
    units, density = units_of(tree)
    active, seen = tree.cell_centers[:, 2] < -40, tree.cell_centers[:, 2] > -80
    data = {
        "Iteration_9_model": density[::-1],
        "Iteration_10_model": density,
        "active_cells": 1.0 * active,
    }
    result = lithocluster.kmeans3d(workspace(tmp_path, tree, **data), clusters=3, native=out)
    assert result.model.layers == ("Iteration_10_model",)
    assert np.array_equal(octrees.read_geoh5(out), units * active)
    source = workspace(tmp_path, tree, **data, sensitivities=np.where(seen, 1, 1e-6) * density)
    given = {"contents": "Iteration_10_model", "clusters": 3, "sensitivity": source}
    lithocluster.kmeans3d(source, native=out, **given)
    assert np.array_equal(octrees.read_geoh5(out), units * active * seen)
    with pytest.raises(InputError, match="sensitivity on its own"):
        lithocluster.kmeans3d(workspace(tmp_path, tree, **data), **given)


def test_logged_points_train_on_an_octree(tmp_path):
    tree, out = octrees.small_tree(), tmp_path / "out.geoh5"
    units, density = units_of(tree)
    points = pd.DataFrame(tree.cell_centers, columns=list("xyz")).assign(rock=units)
    points[::7].to_csv(tmp_path / "logs.csv", index=False)
    source = workspace(tmp_path, tree, den=density)
    lithocluster.classify3d(source, tmp_path / "logs.csv", "rock", native=out)
    assert np.array_equal(octrees.read_geoh5(out), units)


def test_a_workspace_is_not_followed_into_other_files(tmp_path):
    tree = octrees.small_tree()
    source = workspace(tmp_path, tree, den=np.ones(tree.n_cells))
    with h5py.File(tmp_path / "other.h5", "w") as other, h5py.File(source, "a") as file:
        other["values"] = np.ones(tree.n_cells)
        (group,) = file["GEOSCIENCE/Objects"].values()
        (data,) = group["Data"].values()
        del data["Data"]
        data["Data"] = h5py.ExternalLink(other.filename, "values")
    with pytest.raises(InputError, match="of its own"):
        geoh5.read(source, [], SILENT)


HEAD = "2 2 2 0 0 0 0 0 0 ! with padding\n0 0 0\n1 1 1 ! smallest cell\n"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("2\n1 1 1 2\n2 2 2 1\n", "overlap"),
        ("2\n1 1 1 1\n2 2 2 2\n", "Cell 2 .* outside"),
        ("2\n1 1 1 1\n2 1.5 2 1\n", "Cell 2 .* whole numbers"),
        ("3\n1 1 1 1\n2 2 2 1\n", "should list 3 cells"),
        ("99999999999\n1 1 1 1\n", "The limits are"),
    ],
)
def test_a_faulty_octree_is_refused_with_its_fault(cells, message, tmp_path):
    (tmp_path / "tree.msh").write_text(HEAD + cells)
    with pytest.raises(InputError, match=message):
        ubc.read_mesh(tmp_path / "tree.msh")


def test_a_damaged_ubc_octree_gives_only_our_errors(tmp_path):
    tree = octrees.small_tree()
    mesh, (model,) = octrees.write_ubc(tmp_path, tree, den=np.ones(tree.n_cells))
    refused = 0
    for damaged in mutations(mesh.read_bytes(), 300, seed=0):
        mesh.write_bytes(damaged)
        try:
            ubc.read_model(model, {mesh: ubc.read_mesh(mesh)}, SILENT)
        except LithoClusterError:
            refused += 1
    assert refused > 150


def test_a_damaged_workspace_gives_only_our_errors(tmp_path):
    tree = octrees.small_tree()
    source = workspace(tmp_path, tree, den=np.ones(tree.n_cells, np.float32))
    refused = 0
    for damaged in mutations(source.read_bytes(), 200, seed=0):
        source.write_bytes(damaged)
        try:
            geoh5.read(source, [], SILENT)
        except LithoClusterError:
            refused += 1
    assert 50 < refused < 200


@pytest.mark.parametrize("value", [0, -1, 1e300, np.nan, 2**40, "text", [], [[1, 2], [3, 4]]])
def test_any_value_of_an_attribute_gives_only_our_errors(value, tmp_path):
    tree, steps = octrees.small_tree(), np.arange(3.0)
    place = {"Origin": octrees.point(0, 0, 0), "Rotation": 0}
    flat = place | {"U Count": 2, "V Count": 4, "U Size": 1, "V Size": 1, "Dip": 0}
    objects = [
        (*octrees.geoh5_octree(tree), tree.n_cells),
        (octrees.BLOCK_MODEL, place, {f"{axis} cell delimiters": steps for axis in "UVZ"}, 8),
        (octrees.GRID, flat, {}, 8),
    ]
    refused = 0
    for kind, attributes, datasets, cells in objects:
        changes = [(attributes | {key: value}, datasets) for key in attributes]
        for changed in changes + [(attributes, datasets | {key: value}) for key in datasets]:
            source = tmp_path / "in.geoh5"
            octrees.write_geoh5(source, grid=(kind, *changed, {"den": np.ones(cells)}))
            try:
                geoh5.read(source, [], SILENT)
            except LithoClusterError:
                refused += 1
    assert refused >= 10
