from functools import partial

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import davies_bouldin_score
from sklearn.preprocessing import scale

import lithocluster
from lithocluster.core.methods.iwkmeans import farthest_seeds, iterate, published_rule
from lithocluster.tests.support.surveys import DIAMANTINA, agreement, cells, load, real, units


def weights(result):
    return result.model.diagnostics["weights"]


def test_the_published_rule_matches_a_hand_calculation():
    # Clusters {(0, 0), (2, 2)} and {(10, 2), (12, 5)}: centres (1, 1), (11, 3.5); mean (6, 2.25).
    # x: centres 25 + 25 = 50 over within 4 × 1 = 4.
    # y: centres 2 × 1.25² = 3.125 over within 1 + 1 + 2.25 + 2.25 = 6.5.
    ratios = np.array([50 / 4, 3.125 / 6.5])
    points = np.array([[0, 2, 10, 12], [0, 2, 2, 5]], "float32")
    seeds = farthest_seeds(points, 2)
    assert seeds.tolist() == [[12, 5], [0, 0]]
    solution = iterate(points, seeds, np.full(2, 0.5), published_rule, lithocluster.Feedback())
    assert solution.centres.tolist() == [[11, 3.5], [1, 1]]
    np.testing.assert_allclose(solution.weights, ratios / ratios.sum())
    # The ratio has no units, so standardising first gives the same.
    whole = lithocluster.iwkmeans(points[:, None], clusters=2, variant="published")
    np.testing.assert_allclose(list(weights(whole).values()), ratios / ratios.sum(), 1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_the_default_neither_collapses_nor_makes_slivers_on_diamantina(figure, seed):
    result = lithocluster.iwkmeans(real("diamantina", *DIAMANTINA), clusters=6, seed=seed)
    assert figure(max(weights(result).values()), "largest weight") <= 0.5
    assert figure(min(result.legend.cells) / sum(result.legend.cells), "least share") >= 0.01


def test_the_published_rule_collapses_on_diamantina():
    paths = real("diamantina", *DIAMANTINA)
    result = lithocluster.iwkmeans(paths, clusters=6, variant="published", spatial=0)
    assert max(weights(result).values()) > 0.99


@pytest.mark.parametrize("count", [1, 4, 12])
@pytest.mark.parametrize("source", ["units", "diamantina"])
def test_white_noise_layers_get_almost_no_weight(figure, source, count):
    layers = units(4, noise=0.4)[0] if source == "units" else load(real(source, *DIAMANTINA))
    random = np.random.default_rng(count)
    whole = [partial(random.integers, levels) for levels in (2, 5, 100)]
    draws = [random.normal, random.uniform, random.exponential, *whole]
    noise = {f"noise{i}": draws[i % 6](size=layers["K"].shape) for i in range(count)}
    found = weights(lithocluster.iwkmeans(layers | noise, clusters=6))
    assert figure(max(found[name] for name in noise)) < 0.02
    assert sum(found.values()) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_one_informative_layer_is_not_outvoted_by_five_copies_of_another(figure, seed):
    random = np.random.default_rng(seed)
    row, column = np.indices((80, 80)) // 40
    resistivity = column + 0.22 * random.normal(size=row.shape)
    layers = {f"res{i}": resistivity + 0.03 * random.normal(size=row.shape) for i in range(5)}
    layers["mag"] = row * column + 0.15 * random.normal(size=row.shape)
    result = lithocluster.iwkmeans(layers, clusters=3)
    assert figure(agreement(result.classes, column + row * column)) > 0.97
    assert weights(result)["mag"] > 0.3


@pytest.mark.parametrize("variant", ["guarded", "published"])
def test_davies_bouldin_chooses_the_true_number_of_units(variant):
    layers, truth = units(4, noise=0.1)
    assert agreement(lithocluster.iwkmeans(layers, variant=variant).classes, truth) > 0.999


def test_both_davies_bouldin_indices_are_in_unweighted_z_scores(log):
    layers = load(real("diamantina", *DIAMANTINA))
    result = lithocluster.iwkmeans(layers, clusters=6, spatial=0, feedback=log.feedback)
    table = scale(cells(layers, result.classes > 0))
    ours = davies_bouldin_score(table, result.classes[result.classes > 0])
    plain = davies_bouldin_score(table, KMeans(6, n_init=20, random_state=0).fit_predict(table))
    reported = result.model.diagnostics["davies_bouldin"]
    assert reported == pytest.approx({"iwkmeans": ours, "kmeans": plain}, abs=0.02)
    assert log.mentions("Davies-Bouldin", f"{reported['iwkmeans']:.3f}", "plain K-means")
    assert log.mentions("Weights:", "GT 0.", "MDT 0.")


def test_domains_are_given_no_index_that_is_not_their_own(tmp_path, log):
    paths, report = real("diamantina", *DIAMANTINA), tmp_path / "report.html"
    result = lithocluster.iwkmeans(paths, clusters=6, report=report, feedback=log.feedback)
    assert result.model.domains
    assert log.mentions("Weights:", "GT 0.")
    assert not log.mentions("Davies-Bouldin")
    page = report.read_text(encoding="utf-8")
    assert "Final weights" in page
    assert "Against plain K-means" not in page
