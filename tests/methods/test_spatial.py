import json

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import lithocluster
from lithocluster.benchmarks import quality, quality_rivals
from lithocluster.benchmarks.quality_geology import elongated
from lithocluster.core.model.spatial import Smoothing, neighbourhood_sum
from lithocluster.tests.support import surveys
from lithocluster.tests.support.models3d import write_project

MEANS = np.array([[0, 3, 0], [0, 0, 3.5]])


def noisy(truth, blur=0, seed=0):
    """Two layers over three units that lie three deviations apart."""
    noise = np.random.default_rng(seed).normal(size=(2, *truth.shape))
    noise = ndimage.gaussian_filter(noise, (0, *[blur] * truth.ndim))
    return (MEANS[:, truth] + noise / noise.std()).astype(np.float32)


def blocks(shape=(90, 120)):
    row, column = np.indices(shape)[-2:]
    return np.where(column + row // 3 < shape[-1] // 2, 0, 1 + (row > shape[-2] // 2))


def wrong(classes, truth):
    return 1 - surveys.agreement(classes, truth + 1)


@pytest.mark.parametrize("case", ["white", "thin", "correlated"])
@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans", "gmm"])
def test_dykes_survive_while_speckle_goes(case, verb):
    generate, target = quality.CASES[case]
    geology = generate(11, 150)
    classes = quality.ours(verb, spatial=1)(geology.layers, geology.clusters)
    rivals = quality_rivals.rivals(geology, blur=case == "correlated")
    assert target(quality_rivals.score(classes, geology), rivals)


def test_at_zero_the_model_has_no_context():
    assert lithocluster.kmeans(noisy(blocks()), clusters=3, spatial=0).model.context is None


def test_the_centres_are_refitted_to_the_true_means():
    """K-means alone pushes overlapping centres apart."""
    layers = noisy(blocks())
    alone, informed = (
        np.array([each.medians for each in result.legend.classes]).T
        for result in (lithocluster.kmeans(layers, clusters=3, spatial=s) for s in (0, 1))
    )
    assert np.abs(informed - MEANS).max() < 0.06 < np.abs(alone - MEANS).max()


@pytest.mark.parametrize("blur", [0, 2])
@pytest.mark.parametrize("verb", ["kmeans", "gmm"])
def test_blocks_strips_and_threads_change_nothing(monkeypatch, verb, blur):
    layers = noisy(blocks((300, 290)), blur)
    layers[:, 250:262, 200:270] = np.nan
    run = getattr(lithocluster, verb)
    first = run(layers, clusters=3, spatial=1, threads=1)
    monkeypatch.setattr(
        "lithocluster.core.rasters.stack.RasterStack.places",
        lambda stack: list(stack.grid.window.split(256, 256)),
    )
    monkeypatch.setattr("lithocluster.core.model.halo._STRIP_VALUES", 1)
    second = run(layers, clusters=3, spatial=1, threads=3)
    assert np.array_equal(first.classes, second.classes) and first.legend == second.legend
    assert np.abs(first.opacity.astype(int) - second.opacity).max() <= 1


def test_a_shifted_map_has_no_seam_at_the_edge_of_a_block():
    layers = noisy(blocks((300, 80)), 2)
    result = lithocluster.kmeans(layers, clusters=3, spatial=1)
    shifted = np.pad(layers, ((0, 0), (37, 0), (5, 0)), constant_values=np.nan)
    assert np.array_equal(
        lithocluster.apply(shifted, result.model).classes[37:, 5:], result.classes
    )


@pytest.mark.parametrize("blur", [0, 2])
def test_nothing_leaks_across_one_line_of_no_data(blur):
    layers = noisy(blocks(), blur)
    layers[:, :, 60] = np.nan
    result = lithocluster.kmeans(layers, clusters=3, spatial=1)
    layers[:, :, 61:] = layers[::-1, ::-1, 61:]
    changed = lithocluster.apply(layers, result.model)
    assert np.array_equal(changed.classes[:, :61], result.classes[:, :61])
    assert np.array_equal(changed.opacity[:, :61], result.opacity[:, :61])
    assert not result.classes[:, 60].any() and not result.opacity[:, 60].any()


def test_a_saved_model_keeps_its_context(tmp_path):
    layers, path = noisy(blocks(), 2), tmp_path / "model.json"
    result = lithocluster.kmeans(layers, clusters=3, spatial=1, model=path)
    again = lithocluster.apply(layers, path)
    assert np.array_equal(again.classes, result.classes) and again.summary == result.summary
    assert wrong(lithocluster.apply(noisy(blocks(), 2, seed=5), path).classes, blocks()) < 0.02
    document = json.loads(path.read_text(encoding="utf-8"))
    document["context"]["smoothing"]["rounds"] = [40, 40]
    path.write_text(json.dumps(document))
    with pytest.raises(lithocluster.LithoClusterError, match="damaged"):
        lithocluster.apply(layers, path)


def test_a_moved_cell_has_a_negative_silhouette_but_leaves_no_speck():
    layers = 0.3 * noisy(blocks()) + 0.7 * MEANS[:, blocks()]
    layers[:, 40, 10] = 1.6, 0
    result = lithocluster.kmeans(layers, clusters=3, spatial=1, scaling="none")
    assert result.classes[40, 10] == result.classes[40, 11]
    assert result.silhouette[40, 10] < 0 and result.opacity[40, 10] == 255
    assert result.distance[40, 10] == pytest.approx(1.6, abs=0.05)


def test_the_summary_describes_the_classes_of_the_map():
    layers = noisy(blocks())
    result = lithocluster.kmeans(layers, clusters=3, spatial=1, keep_spikes=True)
    column = [name for name, _ in result.summary.columns].index("Median band 1")
    expected = [np.median(layers[0][result.classes == number]) for number in (1, 2, 3)]
    assert [row[column] for row in result.summary.rows] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("verb", ["kmeans", "gmm"])
def test_cells_that_lack_a_layer_are_informed_too(verb):
    truth = np.minimum(blocks(), 1)
    layers = np.array([noisy(truth, seed=seed)[0] for seed in (0, 1)])
    layers[1, :45] = np.nan
    result = getattr(lithocluster, verb)(layers, clusters=2, spatial=1, partial=True)
    assert wrong(result.classes[:45], truth[:45]) < 0.01


def test_probabilities_include_the_neighbours():
    result = lithocluster.gmm(noisy(blocks()), clusters=3, spatial=1)
    assert np.array_equal(result.probabilities.argmax(axis=0) + 1, result.classes)
    assert wrong(result.classes, blocks()) < 0.005
    assert result.probabilities.sum(axis=0) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("blur", [0, 1.5])
def test_a_strong_sheet_one_cell_thick_survives_in_3d(tmp_path, monkeypatch, blur):
    truth = (np.indices((20, 30, 40))[0] > 9).astype(int)
    truth[:, :, 17] = 2
    first, second = noisy(truth, blur)
    files, mesh = write_project(tmp_path, {"a": first, "b": second + 1.5 * (truth == 2)})
    alone, informed = (
        lithocluster.kmeans3d(files, mesh=mesh, clusters=3, spatial=s) for s in (0, 1)
    )
    assert wrong(informed.classes, truth) < wrong(alone.classes, truth) / 3
    sheet = informed.classes[:, :, 17]
    assert (sheet == np.median(sheet)).mean() > 0.85
    monkeypatch.setattr("lithocluster.core.volumes.volume.BLOCK_VALUES", 12_000)
    assert np.array_equal(
        lithocluster.apply3d(files, informed.model, mesh=mesh).classes, informed.classes
    )


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans", "gmm"])
@pytest.mark.parametrize(
    "layers",
    [
        MEANS[:, blocks()],
        MEANS[:, blocks()][:, 50:51],
        noisy(blocks())[:1, ::20, ::20],
        np.array([*noisy(blocks()), noisy(blocks())[0], np.ones((90, 120))]),
    ],
    ids=["no noise", "one row", "tiny", "repeated and constant"],
)
def test_degenerate_stacks_are_classified_and_saved(tmp_path, layers, verb):
    path = tmp_path / "model.json"
    result = getattr(lithocluster, verb)(layers, clusters=2, spatial=1, model=path)
    assert result.classes.all()
    assert np.array_equal(lithocluster.apply(layers, path).classes, result.classes)


def test_groups_and_parts_keep_the_boundaries_that_context_drew():
    layers = noisy(blocks(), 2)
    result = lithocluster.kmeans(layers, clusters=3, spatial=1)
    grouped = lithocluster.group(layers, result.model, groups="1, 2")
    parted = lithocluster.subdivide(layers, result.model, class_number=3, clusters=2)
    assert np.array_equal(grouped.classes == 2, result.classes == 3)
    assert np.array_equal(parted.classes.clip(max=3), result.classes)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=3), st.integers(0, 99))
def test_neighbours_are_summed_as_scipy_sums_them(shape, seed):
    values = np.random.default_rng(seed).random(shape)
    expected = ndimage.correlate(values, np.ones((3,) * len(shape)), mode="constant")
    assert neighbourhood_sum(values[None])[0] == pytest.approx(expected)


@given(st.lists(st.integers(1, 12), min_size=2, max_size=3), st.integers(0, 99))
def test_smoothing_keeps_the_total_and_range_of_each_connected_piece(shape, seed):
    random = np.random.default_rng(seed)
    present = random.random(shape) < 0.7
    values = (random.random(shape) * present).astype(np.float32)
    smoothed = Smoothing(np.eye(1), np.array([4]), 9.0).apply(values[None], present)[0]
    pieces, count = ndimage.label(present)
    for piece in (pieces == number for number in range(count + 1)):
        assert smoothed[piece].sum() == pytest.approx(values[piece].sum(), abs=1e-3)
        assert (smoothed[piece] <= values[piece].max(initial=0) + 1e-5).all()


def test_the_tool_takes_spatial(processing, tmp_path):
    paths = surveys.write_all(tmp_path, dict(zip("ab", noisy(blocks()), strict=True)))
    given = {"INPUT": list(map(str, paths)), "CLUSTERS": 3, "SPATIAL": 1}
    outputs = dict.fromkeys(["OUTPUT", "REPORT"], "TEMPORARY_OUTPUT")
    results = processing.run("lithocluster:kmeans", given | outputs)
    with rasterio.open(results["OUTPUT"]) as raster:
        assert wrong(raster.read(1), blocks()) < 0.005 and "REPORT" in results


def test_a_mixture_keeps_its_own_shapes_and_a_rare_dyke():
    geology = elongated(3)
    classes = lithocluster.gmm(geology.layers, clusters=3, spatial=1).classes
    assert wrong(classes, geology.truth) < 0.003
    layers = noisy(blocks((300, 300)), 2)
    layers[0, 20:120, 40:42] -= 6
    classes = lithocluster.gmm(layers, clusters=4, spatial=1).classes
    dyke = classes == np.median(classes[20:120, 40:42])
    assert dyke[20:120, 40:42].mean() > 0.9 and dyke.sum() < 300


@pytest.mark.parametrize("covariance", ["tied", "diag", "spherical"])
def test_a_mixture_keeps_the_kind_of_shape_that_was_asked_for(covariance):
    model = lithocluster.gmm(noisy(blocks()), clusters=3, spatial=1, covariance=covariance).model
    shapes = model.mixture.covariances
    assert np.ptp(shapes, axis=0).any() == (covariance != "tied") == (not shapes[:, 0, 1].any())
