import doctest
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import lithocluster
from lithocluster import estimators
from lithocluster.benchmarks.estimators import generate, inertia
from lithocluster.estimators import LVQ, SOM, IWKMeans, SpheredKMeans, clusterers, lvq

TRUTH = np.arange(300) % 3
MEANS = np.array([[10, 50, 300], [14, 62, 340], [20, 56, 420]])
ROCKS = np.array(["basalt", "granite", "shale"])[TRUTH]
DEFAULTS = [SpheredKMeans(), IWKMeans(), SOM(), LVQ()]
OF_THREE = [SpheredKMeans(3), IWKMeans(3), SOM(6, 5, n_clusters=3), LVQ()]


def each(instances):
    return pytest.mark.parametrize("estimator", instances, ids=lambda one: type(one).__name__)


@pytest.fixture
def table():
    noise = np.random.default_rng(0).normal(size=(len(TRUTH), 3)) * [0.3, 0.6, 5]
    return pd.DataFrame(MEANS[TRUTH] + noise, columns=["K", "Th", "Mag"])


@each(DEFAULTS)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass(estimator):
    estimator_checks.check_estimator(estimator)
    # `check_estimator` leaves these to scikit-learn's own tests.
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check(type(estimator).__name__, estimator)


@pytest.mark.parametrize("module", [estimators, clusterers, lvq])
def test_the_docstrings_examples_run(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


def test_lithocluster_imports_without_scikit_learn_and_an_old_one_is_named():
    script = """
import sys, lithocluster
lithocluster.kmeans, dir(lithocluster)
print("sklearn" in sys.modules)
import sklearn.utils
del sklearn.utils.Tags
from lithocluster import estimators
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "False\n"
    assert "needs scikit-learn 1.6 or later" in run.stderr


def test_inertia_is_that_of_whitening_and_kmeans_though_only_a_sample_is_fitted():
    values = generate(30_000, seed=1)
    whitened = PCA(whiten=True).fit_transform(values)
    best = KMeans(8, n_init=10, random_state=0).fit(whitened).inertia_
    ours = SpheredKMeans(8, sample_size=10_000).fit(values)
    assert inertia(whitened, ours.labels_) == pytest.approx(best, rel=0.005)
    assert ours.inertia_ == pytest.approx(best, rel=0.02)


def test_transform_and_score_are_in_mahalanobis_distance_over_the_values_present(table):
    kmeans = SpheredKMeans(3).fit(table)
    covariance = np.cov(table.T, ddof=0)
    for present in ([0, 1, 2], [0, 2]):
        rows = table.iloc[:, present]
        inverse = np.linalg.inv(covariance[np.ix_(present, present)])
        expected = cdist(rows, kmeans.cluster_centers_[:, present], "mahalanobis", VI=inverse)
        rows = rows.reindex(columns=table.columns)
        assert kmeans.transform(rows) == pytest.approx(expected, abs=1e-4)
        assert kmeans.score(rows) == pytest.approx(-np.square(expected.min(axis=1)).sum(), 1e-4)
    assert kmeans.inertia_ == -kmeans.score(table)


@each(OF_THREE[:3])
def test_centres_are_in_field_units(estimator, table):
    fitted = clone(estimator).fit(table)
    assert adjusted_rand_score(TRUTH, fitted.labels_) == 1
    assert fitted.cluster_centers_[fitted.labels_[:3]] == pytest.approx(MEANS, rel=0.01)


@pytest.mark.parametrize(
    ("step", "average"),
    [
        ("log", lambda values: np.exp(np.log(values).mean())),
        ("asinh 2", lambda values: 2 * np.sinh(np.arcsinh(values / 2).mean())),
        ("angle 25", lambda v: np.angle(np.exp(2j * np.pi * v / 25).sum()) * 12.5 / np.pi % 25),
        ("skip", lambda values: np.nan),
    ],
)
def test_centres_are_taken_back_through_a_transform(table, step, average):
    kmeans = SpheredKMeans(3, transforms=f"K: {step}").fit(table)
    expected = [average(table.K[kmeans.labels_ == label].to_numpy()) for label in range(3)]
    assert kmeans.cluster_centers_[:, 0] == pytest.approx(expected, rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("transforms", ["*: normal", "*: clr", "*: ilr", "K, Th: angle; Mag: log"])
def test_centres_stay_among_their_members_under_other_transforms(table, transforms):
    kmeans = SpheredKMeans(3, transforms=transforms).fit(table)
    medians = table.groupby(kmeans.labels_).median().to_numpy()
    assert kmeans.cluster_centers_ == pytest.approx(medians, rel=0.03)


def test_a_skewed_column_is_taken_in_logarithm_unless_that_is_turned_off():
    values = np.random.default_rng(0).lognormal(0, 1, (500, 1))
    logged = SpheredKMeans(1).fit(values)
    assert logged.cluster_centers_.item() == pytest.approx(np.exp(np.log(values).mean()), 1e-5)
    assert any("logarithm" in note for note in logged.notes_)
    plain = SpheredKMeans(1, transforms="*: none").fit(values)
    assert plain.cluster_centers_.item() == pytest.approx(values.mean(), 1e-5)
    assert plain.inertia_ == pytest.approx(500, 1e-5)


@pytest.mark.parametrize(
    ("estimator", "verb", "options"),
    [
        (SpheredKMeans(0, scaling="sphere", random_state=5), "kmeanstable", {"seed": 5}),
        (IWKMeans(4, n_init=3), "iwkmeanstable", {"clusters": 4, "replicates": 3}),
        (SOM(5, 4), "somtable", {"columns": 5, "rows": 4}),
    ],
)
def test_labels_are_those_of_the_table_tools_less_one(table, estimator, verb, options):
    table.iloc[::7, 1] = table.iloc[0] = np.nan
    result = getattr(lithocluster, verb)(table, **options)
    assert (estimator.fit_predict(table) + 1).tolist() == result.classes.tolist()
    assert estimator.n_clusters_ == len(estimator.cluster_centers_) == len(result.model.classes)


@each([*OF_THREE, SpheredKMeans(1), SOM(n_clusters=1)])
def test_the_model_can_be_saved_and_applied_to_rasters(estimator, table, tmp_path):
    fitted = clone(estimator).fit(table, TRUTH)
    fitted.model_.save(tmp_path / "model.json")
    assert isinstance(fitted.model_, lithocluster.Model)
    grids = {name: table[name].to_numpy().reshape(15, 20) for name in ("Mag", "K", "Th")}
    classes = lithocluster.apply(grids, tmp_path / "model.json").classes
    assert (classes.ravel() - 1).tolist() == fitted.predict(table).tolist()


@each(OF_THREE)
def test_threads_and_pickling_change_nothing(estimator, table):
    one, two = (clone(estimator).set_params(threads=n).fit(table, TRUTH) for n in (1, 2))
    assert np.array_equal(one.transform(table), pickle.loads(pickle.dumps(two)).transform(table))


@given(st.integers(0, 1000), st.sampled_from(OF_THREE))
def test_with_any_gaps_the_label_is_the_least_distance(seed, estimator):
    random = np.random.default_rng(seed)
    values = random.normal(size=(60, 4)) + 3 * TRUTH[:60, None]
    values[:, 1:][random.random((60, 3)) < 0.25] = np.nan
    before = values.copy()
    fitted = clone(estimator).set_params(min_values=1).fit(values, TRUTH[:60])
    distances = fitted.transform(values)
    assert distances[np.arange(60), fitted.predict(values)] == pytest.approx(
        distances.min(axis=1), abs=1e-3
    )
    assert np.array_equal(values, before, equal_nan=True)


def test_rows_of_more_than_one_block_keep_their_order(table):
    kmeans = SpheredKMeans(3).fit(table)
    many = pd.concat([table] * 500)
    assert np.array_equal(kmeans.predict(many), np.tile(TRUTH, 500))
    assert np.array_equal(kmeans.transform(many).argmin(axis=1), np.tile(TRUTH, 500))


def test_a_row_with_too_few_values_has_no_cluster_and_no_inertia(table):
    table.iloc[0, :2] = np.nan, -1e32
    kmeans = SpheredKMeans(3).fit(table)
    assert kmeans.labels_.tolist() == [-1, *TRUTH[1:]]
    assert kmeans.predict(table[:1]).tolist() == [-1]
    assert np.isnan(kmeans.transform(table[:1])).all()
    assert kmeans.inertia_ == pytest.approx(-kmeans.score(table[1:]))
    assert SpheredKMeans(3, min_values=1).fit_predict(table).tolist() == TRUTH.tolist()


def test_an_empty_column_is_left_out_with_a_warning_and_a_constant_one_has_no_say(table):
    table.insert(0, "Au", np.nan)
    table["Depth"] = 7.0
    with pytest.warns(lithocluster.LithoClusterWarning, match='"Au" holds no data'):
        fitted = IWKMeans(3).fit(table)
    assert fitted.predict(table).tolist() == TRUTH.tolist()
    assert fitted.cluster_centers_[0] == pytest.approx([np.nan, *MEANS[0], 7], 0.01, nan_ok=True)
    assert fitted.feature_weights_[[0, 4]].tolist() == [0, 0]
    assert fitted.feature_weights_.sum() == pytest.approx(1)


def test_a_soms_labels_count_its_nodes_row_by_row(table):
    som = SOM(5, 4).set_output(transform="pandas").fit(table)
    nodes = pd.DataFrame(som.nodes_.reshape(20, 3), columns=table.columns)
    assert som.predict(nodes).tolist() == list(range(20))
    assert som.u_matrix_.shape == (4, 5)
    assert list(som.transform(table).columns[:2]) == ["som0", "som1"]


def test_a_search_over_a_pipeline_finds_the_number_of_clusters(table):
    pipeline = make_pipeline(StandardScaler(), SpheredKMeans())
    grid = {"spheredkmeans__n_clusters": [2, 3, 5]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=2).fit(table, TRUTH)
    assert (search.best_estimator_[-1].n_clusters, search.best_score_) == (3, 1)


@each([IWKMeans(3), SOM(4, 3)])
def test_a_clusterers_distances_feed_lvq_in_a_search(estimator, table):
    pipeline = make_pipeline(estimator, LVQ()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"lvq__prototypes": [1, 2]}, cv=2, error_score="raise")
    assert search.fit(table, ROCKS).best_score_ == 1
    assert search.decision_function(table).argmax(axis=1).tolist() == TRUTH.tolist()


def test_lvq_keeps_labels_as_they_are_and_has_prototypes_in_field_units(table):
    labels = np.array(["NA", "a", "A"])[TRUTH]
    fitted = LVQ(1).fit(table, labels)
    assert fitted.predict(table).tolist() == labels.tolist()
    assert fitted.prototype_labels_.tolist() == ["A", "NA", "a"]
    assert fitted.prototypes_ == pytest.approx(MEANS[[2, 0, 1]], rel=0.01)


def test_lvq_warns_of_a_class_and_of_rows_that_have_no_values(table):
    table[TRUTH == 0] = np.nan
    with pytest.warns(lithocluster.LithoClusterWarning, match='"basalt"'):
        fitted = LVQ().fit(table[2:], ROCKS[2:])
    assert fitted.classes_.tolist() == ["granite", "shale"]
    with pytest.warns(lithocluster.LithoClusterWarning, match='1 of 3 rows .* "shale"'):
        assert fitted.predict(table[:3]).tolist() == ["shale", "granite", "shale"]


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (SpheredKMeans(301), "only 300 distinct"),
        (SpheredKMeans("auto"), "0 chooses it"),
        (SpheredKMeans(scaling="white"), "one of sphere"),
        (IWKMeans(n_init=0), "n_init"),
        (IWKMeans(transforms="U: log"), 'name "U"'),
        (SOM(2, 2, n_clusters=5), "too few to merge"),
        (LVQ(), "300 classes"),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_bad_parameter_is_a_value_error_that_names_the_cause(estimator, cause, table):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(table, np.arange(300))


def test_a_failed_fit_leaves_no_earlier_model(table):
    kmeans = SpheredKMeans(3).fit(table)
    with pytest.raises(lithocluster.LithoClusterError, match="is missing"):
        kmeans.fit(np.full((9, 2), np.nan))
    with pytest.raises(NotFittedError):
        kmeans.predict([[1, 2]])
