import csv

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

import lithocluster
from lithocluster import LithoClusterError, cli
from lithocluster.core.mesh import Mesh
from lithocluster.core.volumes.selection import mesh_core
from lithocluster.tests.support import surveys
from lithocluster.tests.support.models3d import (
    bodies,
    read_model,
    write_mesh,
    write_model,
    write_project,
)

DENSITY, RESISTIVITY, TRUTH = bodies()
BOTH = {"density": DENSITY, "resistivity": RESISTIVITY}


@pytest.fixture
def run(tmp_path, log):
    def run(properties=BOTH, widths=None, verb="kmeans3d", **options):
        files, mesh = write_project(tmp_path / "in", properties, widths)
        options = {"clusters": 3} | options
        return getattr(lithocluster, verb)(files, mesh=mesh, feedback=log.feedback, **options)

    return run


def same(classes, truth):
    """Whether two labellings are one partition."""
    pairs = np.unique([classes.ravel(), truth.ravel()], axis=1)
    return pairs.shape[1] == len(np.unique(classes)) == len(np.unique(truth))


def column(result, name):
    index = [title for title, _ in result.summary.columns].index(name)
    return [row[index] for row in result.summary.rows]


def write_dem(path, heights):
    transform = rasterio.Affine(100, 0, 500_000, 0, -100, 7_001_200)
    shape = {"height": 12, "width": 16, "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", transform=transform, **shape) as raster:
        raster.write(np.broadcast_to(heights, (12, 16)), 1)
    return path


@pytest.mark.parametrize("verb", ["kmeans3d", "iwkmeans3d", "gmm3d"])
def test_known_bodies_are_found(run, verb):
    assert same(run(verb=verb).classes, TRUTH)


def test_no_som_node_mixes_two_bodies(tmp_path):
    files, mesh = write_project(tmp_path, BOTH)
    nodes = lithocluster.som3d(files, mesh=mesh).classes
    assert np.unique([nodes.ravel(), TRUTH.ravel()], axis=1).shape[1] == len(np.unique(nodes))


def test_the_number_of_bodies_is_recommended(tmp_path):
    files, mesh = write_project(tmp_path, BOTH)
    assert lithocluster.choosek3d(files, mesh=mesh).clusters == 3


def test_resistivity_that_spans_decades_is_taken_in_logarithm(run, log):
    run()
    assert log.mentions("resistivity ", "spans decades") and log.mentions("density ", "as it is")


def test_the_summary_gives_volumes_and_ranges(run):
    result = run()
    dense = result.classes[-1, 0, 0] - 1
    expected = {
        "Volume km3": 0.8 * 0.6 * 0.25,
        "Min depth": 250,
        "Max depth": 500,
        "Min elevation": 500,
        "Max elevation": 750,
    }
    assert {name: column(result, name)[dense] for name in expected} == pytest.approx(expected)


def test_uneven_cells_count_as_their_parts_would(run):
    """One level 150 m thick is three of 50 m."""
    values = np.random.default_rng(0).normal(size=(2, 30, 30)) + np.array([0, 1])[:, None, None]
    thick = run({"a": values}, ([100] * 30, [100] * 30, [50, 150]), clusters=2)
    split = run({"a": values[[0, 1, 1, 1]]}, clusters=2)
    assert (thick.classes == split.classes[:2]).mean() > 0.99
    assert thick.legend.volumes == pytest.approx(split.legend.volumes, rel=0.02)
    assert thick.model.scaling.centre == pytest.approx(np.average(values, 0, [1, 3]).mean())


@pytest.mark.parametrize(
    ("name", "mark"), [("density", -100), ("density", -99999), ("sigma", 1e-8), ("rho", 1e12)]
)
def test_air_is_missing(run, log, name, mark):
    properties = {"density": DENSITY.copy(), "sigma": 1 / RESISTIVITY, "rho": RESISTIVITY.copy()}
    air = np.zeros(TRUTH.shape, bool)
    air[0], air[1, :, :5] = True, True
    properties[name][air] = mark
    result = run(properties, partial=True)
    assert not result.classes[air].any() and same(result.classes[~air], TRUTH[~air])
    assert log.mentions(name, "252 air")
    # The conductive block's top is 100 m under the mesh's, and 50 m under the ground.
    assert column(result, "Min depth")[result.classes[3, -1, -1] - 1] == 50


def test_a_buried_contrast_of_minus_100_is_rock(run):
    assert same(run({"kg": np.array([0, 300, -100])[TRUTH]}).classes, TRUTH)


def test_padding_is_left_out_and_drives_nothing(run, log):
    wild = np.random.default_rng(1).uniform(5, 50, (12, 16, 20))
    padded = {name: wild.copy() for name in BOTH}
    for name, values in padded.items():
        values[:10, 2:-2, 2:-2] = BOTH[name]
    grow = [300, 900]
    widths = [[*grow[::-1], *[100] * count, *grow] for count in (16, 12)] + [[50] * 10 + grow]
    classes = run(padded, widths).classes
    assert np.array_equal(classes[:10, 2:-2, 2:-2], run().classes)
    assert np.count_nonzero(classes) == TRUTH.size and log.mentions("1,920 padding cells")
    assert run(padded, widths, keep_padding=True).classes.all()


def test_depth_counts_from_rock_that_lies_among_the_padding(run):
    grow = [300, 900]
    widths = [[*grow[::-1], *[100] * count, *grow] for count in (12, 8)]
    result = run(widths=[*widths, [400, *[50] * 9]])
    assert not result.classes[0].any() and min(column(result, "Min depth")) == 400


def mesh_of(*widths):
    down, south, east = (np.append(0, np.cumsum(each)) for each in widths)
    return Mesh(-down, -south, east)


@given(st.lists(st.integers(1, 9), min_size=3, max_size=3), st.floats(1.3, 3), st.integers(3, 8))
def test_the_core_of_any_geometric_padding_is_found(extra, factor, pads):
    grow = list(10 * factor ** np.arange(1, pads + 1))
    levels, rows, columns = (4 + each for each in extra)
    across = ([*grow[::-1], *[10] * count, *grow] for count in (rows, columns))
    core = mesh_core(mesh_of([10] * levels + grow, *across))
    assert core == (slice(0, levels), slice(pads, pads + rows), slice(pads, pads + columns))


@pytest.mark.parametrize("widths", [[10, 20, 30, 40], [10, 10, 10, 20, 40], [30, 10, 20, 15, 40]])
def test_cells_that_are_merely_uneven_are_not_padding(widths):
    assert mesh_core(mesh_of(widths, widths, widths)) == (slice(0, len(widths)),) * 3


def test_levels_that_stay_thinner_than_the_cells_are_wide_are_not_padding():
    across = [400, 200, 100, *[50] * 14, 100, 200, 400]
    core = mesh_core(mesh_of([10] * 6 + [25] * 6, across, across))
    assert core == (slice(0, 12), slice(3, 17), slice(3, 17))


def test_a_depth_range_limits_the_cells(run):
    classes = run(min_depth=100, max_depth=400).classes
    assert classes.any(axis=(1, 2)).tolist() == [False] * 2 + [True] * 6 + [False] * 2


def test_an_extent_limits_the_cells(run):
    classes = run(extent=(500_200, 7_000_100, 501_400, 7_001_200)).classes
    expected = np.zeros(TRUTH.shape, bool)
    expected[:, :11, 2:14] = True
    assert np.array_equal(classes > 0, expected)


def test_a_dem_removes_the_cells_above_it_and_is_the_datum_of_depth(run, tmp_path):
    ground = np.where(np.arange(16) < 8, 900, 1000)
    result = run(dem=write_dem(tmp_path / "dem.tif", ground), max_depth=300)
    elevations = 975 - 50 * np.arange(10)[:, None, None]
    expected = (elevations < ground) & (elevations > ground - 300)
    assert np.array_equal(result.classes > 0, np.broadcast_to(expected, TRUTH.shape))


@pytest.mark.parametrize(("low", "options"), [(0, {}), (1e-3, {}), (0.2, {"resolved_from": 0.5})])
def test_a_sensitivity_model_marks_the_resolved_cells(run, tmp_path, low, options):
    resolved = np.indices(TRUTH.shape)[0] < 8
    path = write_model(tmp_path / "sensitivity.txt", np.where(resolved, 1, low))
    assert np.array_equal(run(sensitivity=path, **options).classes > 0, resolved)


def test_limits_that_leave_nothing_say_so(run):
    with pytest.raises(LithoClusterError, match="within the limits"):
        run(min_depth=5000)


def test_a_coarser_mesh_is_resampled_to_the_finer(tmp_path, log):
    (density,), fine = write_project(tmp_path, {"density": DENSITY})
    coarse = write_mesh(tmp_path / "coarse.msh", [800] * 2, [600] * 2, [100, 150, 250])
    blocks = RESISTIVITY[[0, 2, 5]][:, ::6, ::8]
    files = [write_model(tmp_path / "rho.mod", blocks), coarse, density]
    result = lithocluster.kmeans3d(files, mesh=fine, clusters=3, feedback=log.feedback)
    assert same(result.classes, TRUTH) and log.mentions('"rho" is resampled')


def test_meshes_that_do_not_overlap_are_named(tmp_path):
    (density,), near = write_project(tmp_path, {"density": DENSITY})
    far = write_mesh(tmp_path / "far.msh", [800] * 2, [600] * 2, [250] * 2, (0, 0, 0))
    rho = write_model(tmp_path / "rho.mod", np.arange(8).reshape(2, 2, 2))
    with pytest.raises(LithoClusterError, match=r'"rho" \(around 800, 600.* does not overlap'):
        lithocluster.kmeans3d([density, rho, far], mesh=near, clusters=2)


def test_a_trend_with_depth_is_pointed_out_and_can_be_removed(run, log, tmp_path):
    body = np.zeros(TRUTH.shape, int)
    body[2:8, 3:8, 4:10] = 1
    noise = np.random.default_rng(0).normal(0, 0.01, body.shape)
    speed = {"vp": 2 + 0.4 * np.indices(body.shape)[0] + 0.3 * body + noise}
    assert not same(run(speed, clusters=2).classes, body) and log.mentions("trend with depth dom")
    log.clear()
    result = run(speed, clusters=2, remove_depth_trend=True, model=tmp_path / "model.json")
    assert same(result.classes, body) and not log.mentions("trend with depth dom")
    again = lithocluster.apply3d(
        tmp_path / "in/vp.mod", tmp_path / "model.json", mesh=tmp_path / "in/mesh.msh"
    )
    assert np.array_equal(again.classes, result.classes)
    with pytest.raises(LithoClusterError, match="needs a 3D grid"):
        lithocluster.apply({"vp": speed["vp"][0]}, result.model)


def test_a_small_distinct_body_is_not_a_spike(run):
    values = np.random.default_rng(0).normal(size=(30, 40, 40))
    pipe = np.zeros(values.shape, int)
    pipe[5:17, 10:13, 20:23] = 1
    assert same(run({"a": values + 60 * pipe}, clusters=2).classes, pipe)


def test_models_with_one_stem_are_told_apart_by_their_endings(tmp_path):
    _, mesh = write_project(tmp_path, BOTH)
    files = [write_model(tmp_path / f"inv.{e}", v) for e, v in (("den", DENSITY), ("con", TRUTH))]
    assert lithocluster.kmeans3d(files, mesh=mesh, clusters=3).model.layers == (
        "inv.den",
        "inv.con",
    )


def test_kilometres_and_a_crs_can_be_given(tmp_path):
    widths = [0.1] * 16, [0.1] * 12, [0.05] * 10
    files, mesh = write_project(tmp_path, BOTH, widths, corner=(500, 7000, 1))
    output = tmp_path / "classes.tif"
    result = lithocluster.kmeans3d(
        files, mesh=mesh, clusters=3, unit="km", crs="EPSG:32749", output=output
    )
    assert sum(result.legend.volumes) == pytest.approx(1.6 * 1.2 * 0.5)
    with rasterio.open(output) as raster:
        assert raster.crs.to_epsg() == 32749
        assert raster.bounds == pytest.approx((500_000, 7_000_000, 501_600, 7_001_200))


def test_the_log_names_the_unit_of_a_crs_in_kilometres(run, log):
    run(widths=([0.1] * 16, [0.1] * 12, [0.05] * 10), crs="+proj=utm +zone=49 +units=km")
    assert log.mentions("down to 999.5 km")


@pytest.mark.parametrize(("crs", "cause"), [("nonsense", "not a CRS"), ("EPSG:4326", "in degrees")])
def test_a_crs_that_cannot_be_right_is_refused(run, driver, crs, cause):
    with pytest.raises(LithoClusterError, match=cause):
        run(crs=crs, driver=driver)


def test_the_command_writes_every_output_on_the_same_cells(tmp_path):
    files, mesh = write_project(tmp_path, BOTH)
    names = {"output": "c.tif", "native": "c.mod", "silhouette": "s.mod", "summary": "c.csv"}
    names |= {"vtk": "c.vtk", "report": "c.html"}
    outputs = [f"--{name}={tmp_path / file}" for name, file in names.items()]
    assert cli.run(["kmeans3d", *map(str, files), f"--mesh={mesh}", "--clusters=3", *outputs]) == 0
    assert all((tmp_path / file).is_file() for file in names.values())
    classes = read_model(tmp_path / "c.mod", TRUTH.shape)
    with rasterio.open(tmp_path / "c.tif") as raster:
        assert same(classes, TRUTH) and np.array_equal(raster.read(range(1, 11)), classes)
    assert read_model(tmp_path / "s.mod", TRUTH.shape).mean() > 0.8
    with (tmp_path / "c.csv").open(encoding="utf-8-sig") as file:
        assert sum(float(row["Volume km3"]) for row in csv.DictReader(file)) == pytest.approx(0.96)


@pytest.mark.parametrize("victim", ["density.mod", "mesh.msh"])
def test_an_input_is_never_overwritten(run, tmp_path, victim):
    with pytest.raises(LithoClusterError, match="would overwrite the input"):
        run(native=tmp_path / "in" / victim)


def test_threads_and_blocks_change_nothing(run, monkeypatch):
    whole = run(threads=1, clusters=5)
    monkeypatch.setattr("lithocluster.core.volumes.volume.BLOCK_VALUES", 300)
    pieces = run(threads=3, clusters=5)
    assert np.array_equal(whole.classes, pieces.classes) and whole.legend == pieces.legend


def test_parkfield_is_mostly_a_trend_with_depth(log):
    files = surveys.real("parkfield", pattern="v?table.txt")
    result = lithocluster.kmeans3d(files, clusters=4, feedback=log.feedback)
    assert result.model.layers == ("vptable", "vstable")
    assert result.classes.shape == (9, 15, 18) and result.classes.all()
    assert log.mentions("trend with depth dominates")
    slowest = np.argmin(column(result, "Median vptable"))
    assert column(result, "Max depth")[slowest] < 15_000


@pytest.mark.parametrize("tool", ["kmeans3d", "iwkmeans3d", "gmm3d"])
def test_the_tools_fit_and_apply(processing, tmp_path, tool):
    files, mesh = write_project(tmp_path, BOTH)
    given = {"INPUT": list(map(str, files)), "MESH": str(mesh), "CRS": "EPSG:32749"}
    temporary = dict.fromkeys(["OUTPUT", "NATIVE", "MODEL"], "TEMPORARY_OUTPUT")
    fitted = processing.run(f"lithocluster:{tool}", given | temporary | {"CLUSTERS": 3})
    given["INPUT"].reverse()
    applied = processing.run("lithocluster:apply3d", given | temporary | {"MODEL": fitted["MODEL"]})
    first, second = (read_model(each["NATIVE"], TRUTH.shape) for each in (fitted, applied))
    assert same(first, TRUTH) and np.array_equal(first, second)
    assert fitted["NATIVE"].endswith(".mod")
    with rasterio.open(applied["OUTPUT"]) as raster:
        assert raster.crs.to_epsg() == 32749 and np.array_equal(raster.read(3), first[2])


def test_a_mixture_gives_a_file_for_each_class_and_leaves_no_stale_one(processing, tmp_path):
    files, mesh = write_project(tmp_path, BOTH)
    names = {"PROBABILITIES": "p.mod", "ENTROPY": "e.mod", "VTK": "all.vtk"}
    given = {"INPUT": list(map(str, files)), "MESH": str(mesh)}
    given |= {key: str(tmp_path / name) for key, name in names.items()}
    for clusters in (4, 3):
        processing.run("lithocluster:gmm3d", given | {"CLUSTERS": clusters})
    shares = np.array([np.loadtxt(path) for path in tmp_path.glob("p_class*")])
    own = np.loadtxt(tmp_path / "p.mod")
    assert len(shares) == 3 and np.array_equal(own, shares.max(axis=0))
    assert shares[:, own >= 0].sum(axis=0) == pytest.approx(1, abs=1e-4)
    assert np.array_equal(np.loadtxt(tmp_path / "e.mod") >= 0, own >= 0)
    assert b"probability_3" in (tmp_path / "all.vtk").read_bytes()


def test_the_tools_choose_k_and_map_nodes(processing, tmp_path):
    files, mesh = write_project(tmp_path, BOTH)
    given = {"INPUT": list(map(str, files)), "MESH": str(mesh)}
    assert processing.run("lithocluster:choosek3d", given)["CLUSTERS"] == 3
    size = {"COLUMNS": 3, "ROWS": 2, "NATIVE": "TEMPORARY_OUTPUT"}
    nodes = read_model(processing.run("lithocluster:som3d", given | size)["NATIVE"], TRUTH.shape)
    assert nodes.min() >= 1 and 3 <= nodes.max() <= 6


def test_a_model_that_starts_at_sea_level_is_not_said_to_start_at_minus_zero(tmp_path, capsys):
    model = tmp_path / "model.rho"
    model.write_text("# WS\n2 2 2 0 LINEAR\n9 9\n9 9\n5 5\n" + "10 11\n50 51\n" * 2 + "0 0 0\n0\n")
    words = ["kmeans3d", str(model), "--clusters", "2", "--output", str(tmp_path / "classes.tif")]
    assert cli.run(words) == 0
    assert "elevation 0 down to -10 m" in "".join(capsys.readouterr())
