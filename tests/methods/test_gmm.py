"""The Gaussian mixture, against known truth, scikit-learn and SciPy."""

import json

import numpy as np
import pytest
import rasterio
from scipy.stats import entropy, multivariate_normal
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import lithocluster
from lithocluster.core.errors import ModelError, OutputError

# pytest sets aside the filter that the mixture installs.
pytestmark = pytest.mark.filterwarnings("ignore:.*nitialization.* did not converge")


def trends(seed=0, count=3):
    """Parallel, elongated units in stripes."""
    random = np.random.default_rng(seed)
    truth = np.repeat(np.arange(count), 6000 // count).reshape(60, 100)
    along, across, other = random.normal(size=(3, 60, 100))
    across = 0.16 * across + truth
    return {"a": 4 * along + across, "b": 4 * along - across, "c": other + along}, truth


@pytest.fixture(scope="module")
def fitted():
    return lithocluster.gmm(trends()[0], clusters=3, spatial=0)


@pytest.mark.parametrize(("seed", "count"), [(1, 2), (2, 3), (3, 4), (4, 5)])
def test_parallel_elongated_units_are_found(seed, count):
    layers, truth = trends(seed, count)
    classes = lithocluster.gmm(layers, clusters=count, seed=seed).classes
    assert adjusted_rand_score(truth.ravel(), classes.ravel()) > 0.97


def test_the_number_of_elongated_units_is_chosen():
    choice = lithocluster.choosek(trends()[0], method="gmm", max_clusters=6)
    assert (choice.clusters, choice.clear) == (3, True)


@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical"])
def test_probabilities_are_scikit_learns(covariance):
    layers = trends()[0]
    result = lithocluster.gmm(
        layers, clusters=3, spatial=0, covariance=covariance, replicates=2, scaling="sphere-all"
    )
    model, peer = result.model, GaussianMixture(3)
    peer.means_, peer.weights_ = model.prototypes, model.mixture.weights
    peer.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(model.mixture.covariances))
    cells = model.scaling.apply(np.reshape(list(layers.values()), (3, -1))).T.astype(float)
    expected = peer.predict_proba(cells).T
    assert result.probabilities.reshape(3, -1) == pytest.approx(expected, abs=1e-3)
    assert result.entropy.ravel() == pytest.approx(entropy(expected, base=3), abs=1e-3)
    assert np.mean(result.classes.ravel() == peer.predict(cells) + 1) > 0.999


def test_cells_that_lack_a_layer_get_the_marginal():
    layers = trends()[0]
    layers["b"][:, :10] = np.nan
    result = lithocluster.gmm(layers, clusters=3, spatial=0, scaling="sphere-all", partial=True)
    model, kept = result.model, [0, 2]
    back = np.linalg.inv(model.scaling.matrix)[kept]
    cells = np.column_stack([layers[name][:, :10].ravel() for name in "ac"])
    densities = [
        weight
        * multivariate_normal(back @ mean + model.scaling.centre[kept], back @ shape @ back.T).pdf(
            cells
        )
        for mean, shape, weight in zip(
            model.prototypes, model.mixture.covariances, model.mixture.weights, strict=True
        )
    ]
    expected = densities / np.sum(densities, axis=0)
    assert result.probabilities[:, :, :10].reshape(3, -1) == pytest.approx(expected, abs=1e-3)


def test_repeated_and_constant_layers_and_threads_change_nothing(fitted):
    layers = trends()[0]
    alone = lithocluster.gmm(layers, clusters=3, spatial=0, threads=1)
    assert np.array_equal(alone.probabilities, fitted.probabilities)
    more = layers | {"d": 2 * layers["a"], "e": np.ones((60, 100))}
    classes = lithocluster.gmm(more, clusters=3, spatial=0).classes
    assert adjusted_rand_score(fitted.classes.ravel(), classes.ravel()) > 0.99


def test_no_class_collapses_onto_a_detection_limit():
    random = np.random.default_rng(0)
    truth = np.repeat([0, 1], 3000).reshape(60, 100)
    a, b = random.normal(size=(2, 60, 100))
    result = lithocluster.gmm({"a": a + 5 * truth, "b": b.clip(-0.3)}, clusters=2)
    assert adjusted_rand_score(truth.ravel(), result.classes.ravel()) > 0.9


def test_uniform_units_are_exact():
    truth = np.repeat([1, 2, 3], 200).reshape(20, 30)
    assert np.array_equal(lithocluster.gmm({"a": truth * 1.5}, clusters=3).classes, truth)


def test_the_ends_of_long_units_are_solid_and_distance_is_mahalanobis(fitted):
    assert np.mean(fitted.opacity == 255) > 0.98
    assert "probability margin" in fitted.model.fading
    assert np.mean(fitted.distance**2) == pytest.approx(3, rel=0.05)


def test_units_that_show_in_no_layer_alone_are_not_taken_for_noise(log):
    result = lithocluster.gmm(trends()[0], clusters=3, feedback=log.feedback)
    assert not log.mentions("pure noise")
    assert np.mean(result.opacity == 255) > 0.98


def test_groups_and_parts_share_out_the_probability(fitted):
    layers = trends()[0]
    grouped = lithocluster.group(layers, fitted.model, groups="1, 2; 3")
    assert grouped.probabilities[0] == pytest.approx(fitted.probabilities[:2].sum(0), abs=1e-4)
    parts = lithocluster.subdivide(layers, fitted.model, class_number=3, clusters=2)
    assert parts.probabilities[2:].sum(0) == pytest.approx(fitted.probabilities[2], abs=1e-4)
    assert np.array_equal(parts.classes >= 3, fitted.classes == 3)


def test_a_saved_mixture_gives_the_same_and_a_damaged_one_is_refused(tmp_path):
    layers, path = trends()[0], tmp_path / "model.json"
    first = lithocluster.gmm(
        layers, clusters=3, spatial=0, model=path, report=tmp_path / "report.html"
    )
    assert "probability margin" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert np.array_equal(lithocluster.apply(layers, path).probabilities, first.probabilities)
    document = json.loads(path.read_text(encoding="utf-8"))
    document["mixture"]["covariances"][0][0][0] = -1
    path.write_text(json.dumps(document))
    with pytest.raises(ModelError, match="covariances"):
        lithocluster.apply(layers, path)
    del document["mixture"]
    path.write_text(json.dumps(document))
    with pytest.raises(OutputError, match="needs a Gaussian mixture"):
        lithocluster.apply(layers, path, entropy=tmp_path / "entropy.tif")


def test_the_tool_writes_named_and_styled_probabilities(processing, tmp_path, fitted):
    from qgis.core import QgsRasterLayer

    stack, place = tmp_path / "stack.tif", rasterio.Affine(50, 0, 5e5, 0, -50, 7e6)
    with rasterio.open(stack, "w", "GTiff", 100, 60, 3, "EPSG:32754", place, "float32") as raster:
        raster.write(np.float32(list(trends()[0].values())))
    outputs = dict.fromkeys(["OUTPUT", "PROBABILITIES", "ENTROPY"], "TEMPORARY_OUTPUT")
    results = processing.run("lithocluster:gmm", {"INPUT": [str(stack)], "CLUSTERS": 3} | outputs)
    with rasterio.open(results["PROBABILITIES"]) as raster:
        assert raster.descriptions[2] == "Probability of class 3"
        assert raster.read().sum(axis=0) == pytest.approx(1, abs=1e-5)
        assert np.mean(raster.read().argmax(axis=0) + 1 == fitted.classes) > 0.99
    for name in ("PROBABILITIES", "ENTROPY"):
        layer = QgsRasterLayer(results[name])
        assert layer.renderer().type() == "singlebandpseudocolor"
