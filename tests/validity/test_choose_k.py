import csv

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import pdist
from sklearn import metrics
from sklearn.cluster import KMeans

import lithocluster
from lithocluster.core.errors import InputError, SettingError
from lithocluster.tests.support.surveys import DIAMANTINA, agreement, cells, real, sphered, units


def separate_units(count, seed):
    """Units up to six times as large as one another, at least seven noise deviations apart."""
    random = np.random.default_rng(seed)
    width = random.integers(3, 7)
    means = max(
        (random.normal(size=(count, width)) for _ in range(5)), key=lambda m: pdist(m).min()
    )
    means *= random.uniform(7, 12) / pdist(means).min()
    sizes = random.uniform(1, 6, count)
    truth = np.searchsorted(np.cumsum(sizes) / sizes.sum(), np.linspace(0, 0.9999, 8000))
    values = means[truth] + random.normal(size=(8000, width))
    return (values * 10.0 ** random.integers(-2, 3, width)).T.reshape(width, 80, 100)


@pytest.mark.parametrize("method", ["kmeans", "iwkmeans"])
def test_the_true_number_of_unequal_units_is_recommended(figure, method):
    choices = [lithocluster.choosek(separate_units(3 + s % 7, s), method=method) for s in range(30)]
    right = [each.clear and each.clusters == 3 + s % 7 for s, each in enumerate(choices)]
    assert figure(np.mean(right)) >= 0.9


@pytest.mark.parametrize("width", [1, 2, 6])
@pytest.mark.parametrize("method", ["kmeans", "iwkmeans"])
def test_one_gaussian_blob_has_no_clear_clusters(log, method, width):
    random = np.random.default_rng(width)
    blob = np.tensordot(random.normal(size=(width, width)), random.normal(size=(width, 70, 70)), 1)
    choice = lithocluster.choosek(blob, method=method, feedback=log.feedback)
    assert not choice.clear
    assert log.mentions("no clear clusters")


def smooth_fields(seed):
    noise = np.random.default_rng(seed).normal(size=(3, 120, 120))
    fields = ndimage.gaussian_filter(noise, (0, 6, 6))
    return fields / fields.std()


def test_a_continuum_is_divided_for_a_map():
    choices = [lithocluster.choosek(smooth_fields(0), seed=seed) for seed in range(3)]
    assert len({choice.clusters for choice in choices}) == 1
    assert 5 <= choices[0].clusters <= 8
    assert choices[0].recommended.largest_share <= 0.65
    for phrase in ("no clear clusters", "broader domains", "finer detail"):
        assert phrase in choices[0].reason


def test_a_small_body_does_not_end_the_search_in_a_continuum():
    layers = smooth_fields(1)
    layers[0, :30, :30] += 15
    assert 5 <= lithocluster.choosek(layers).clusters <= 8
    choice = lithocluster.choosek(layers, spatial=0)
    assert choice.candidates[0].separation == 1
    assert 5 <= choice.clusters <= 8
    assert choice.recommended.largest_share <= 0.65


def test_a_small_body_in_a_uniform_host_makes_two_classes():
    layers = np.random.default_rng(0).normal(size=(3, 120, 120))
    layers[0, :30, :30] += 15
    choice = lithocluster.choosek(layers)
    assert (choice.clusters, choice.clear) == (2, True)


def test_units_that_overlap_are_counted_by_their_elbow():
    corners = np.array([[0, 3.2, 1.6], [0, 0, 2.8]])
    values = corners[:, np.arange(90) // 30, None] + np.random.default_rng(0).normal(
        size=(2, 90, 90)
    )
    assert lithocluster.choosek(values).clusters == 3


@pytest.mark.parametrize("rows", [15, 24, 45])
@pytest.mark.parametrize("method", ["kmeans", "iwkmeans", "gmm"])
def test_the_rock_types_of_a_small_table_are_counted(method, rows):
    rhyolite = [73, 0.25, 13.5, 2.2, 0.4, 1.2, 3.6, 4.3]
    andesite = [59, 0.9, 17, 6.5, 3.3, 6.5, 3.5, 1.7]
    basalt = [49, 1.8, 15.5, 10.5, 7.5, 10.5, 2.6, 0.7]
    means = np.array([rhyolite, andesite, basalt])[np.arange(rows) % 3]
    for seed in range(3):
        assays = np.random.default_rng(seed).normal(means, 0.06 * means)
        choice = lithocluster.choosektable(
            dict(zip("abcdefgh", assays.T, strict=True)), method=method
        )
        assert (choice.clusters, choice.clear) == (3, True)


def test_a_small_table_without_groups_gets_few_classes():
    fields = np.random.default_rng(0).normal(size=(4, 20))
    choice = lithocluster.choosektable(dict(zip("abcd", fields, strict=True)))
    assert choice.clusters <= 4
    assert not choice.clear


def test_two_near_units_are_not_lumped_because_a_third_is_far():
    values = np.repeat([0, 8, 200], 1000) + np.random.default_rng(0).normal(size=3000)
    choice = lithocluster.choosek(values.reshape(50, 60))
    assert (choice.best["silhouette"][0], choice.clusters) == (2, 3)
    assert "would lump them into 2" in choice.reason


@pytest.mark.parametrize("count", [3, 5])
def test_units_along_one_trend_are_not_hidden_by_sphered_noise(log, count):
    truth = np.broadcast_to(np.arange(100) * count // 100, (60, 100))
    values = 8 * truth / np.sqrt(3) + np.random.default_rng(count).normal(size=(3, 60, 100))
    choice = lithocluster.choosek(values)
    assert (choice.clusters, choice.clear) == (count, True)
    classes = lithocluster.kmeans(values, clusters=count, feedback=log.feedback).classes
    assert agreement(classes, truth) > 0.999
    assert log.mentions("leaves out", "only noise")


def test_units_that_touch_along_a_trend_are_mapped_as_without_the_noise():
    truth = np.broadcast_to(np.arange(100) * 6 // 100, (60, 100))
    values = 4 * truth / np.sqrt(5) + np.random.default_rng(0).normal(size=(5, 60, 100))
    along = values.sum(axis=0) / np.sqrt(5)
    best = agreement(np.rint(along / 4).clip(0, 5), truth)
    assert agreement(lithocluster.kmeans(values, clusters=6).classes, truth) > best - 0.02


def test_faint_dykes_keep_the_layer_that_is_otherwise_noise():
    truth = np.tile(np.arange(200) // 70, (200, 1)).T.copy()
    values = np.random.default_rng(1).normal(size=(3, 200, 200))
    values[:2] += 5 * truth, 6 * (truth == 1)
    values[2, :, 3::20] += 4
    truth[:, 3::20] = 3
    assert agreement(lithocluster.kmeans(values, clusters=4).classes, truth) > 0.95


def test_two_groups_on_a_diagonal_are_two_in_a_table():
    values = np.repeat([0, 9], 1500) + np.random.default_rng(0).normal(size=(2, 3000))
    assert lithocluster.choosektable({"a": values[0], "b": values[1]}).clusters == 2


def test_a_unit_near_zero_on_a_linear_scale_is_not_split_by_a_logarithm(log):
    values = np.repeat([1.5, 12, 28], 2000) + np.random.default_rng(0).normal(0, 0.8, 6000)
    assert lithocluster.choosek(values.reshape(60, 100), feedback=log.feedback).clusters == 3
    assert not log.mentions("logarithm")


def test_the_indices_are_scikit_learns():
    layers = units(4, shape=(50, 60), noise=0.2)[0]
    choice = lithocluster.choosek(layers, scaling="sphere-all", min_clusters=3, max_clusters=6)
    table = sphered(cells(layers, np.ones((50, 60), bool)))
    peer = KMeans(4, n_init=20, random_state=0).fit(table)
    ours = choice.candidates[1]
    assert [each.clusters for each in choice.candidates] == [3, 4, 5, 6]
    assert ours.inertia == pytest.approx(peer.inertia_ / len(table), 1e-3)
    for index in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        expected = getattr(metrics, f"{index}_score")(table, peer.labels_)
        assert getattr(ours, index) == pytest.approx(expected, 1e-3)
    assert ours.stability == 1
    assert [best[0] for best in choice.best.values()][:4] == [4] * 4


@pytest.mark.parametrize("method", ["kmeans", "iwkmeans"])
def test_zero_clusters_follows_the_same_rule(method):
    paths = real("diamantina", *DIAMANTINA)
    choice = lithocluster.choosek(paths, method=method, seed=2)
    model = getattr(lithocluster, method)(paths, seed=2).model
    assert len(model.classes) == choice.clusters
    assert model.diagnostics["choice"]["reason"] == choice.reason


def test_an_impossible_range_is_refused():
    with pytest.raises(SettingError, match=r"fewest classes \(9\) is more"):
        lithocluster.choosek(units()[0], min_clusters=9, max_clusters=3)
    with pytest.raises(InputError, match=r"5 classes .* only 3 distinct"):
        lithocluster.choosek(np.arange(900.0).reshape(30, 30) % 3, min_clusters=5)


def test_the_command_prints_the_number_and_writes_the_indices(tmp_path, survey, capsys):
    from lithocluster import cli

    arguments = [*map(str, survey), "--max-clusters", "5", "--summary", str(tmp_path / "k.csv")]
    assert cli.run(["choosek", *arguments, "--quiet"]) == 0
    assert capsys.readouterr().out == "3\n"
    with (tmp_path / "k.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["Clusters"], row["Recommended"]) for row in csv.DictReader(file)]
    assert rows == [("2", "0"), ("3", "1"), ("4", "0"), ("5", "0")]
