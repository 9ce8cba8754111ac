"""Domains: the classes that a textured map gets by default."""

import json

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import lithocluster
from lithocluster.benchmarks import quality_field
from lithocluster.core.demo import generate_survey
from lithocluster.core.errors import ModelError, SettingError
from lithocluster.core.model.neighbourhood import Neighbourhood
from lithocluster.tests.support import surveys

VERBS = ["kmeans", "iwkmeans", "gmm"]


def banded(shape=(120, 160), period=8, seed=0):
    """One layer with one mean: quiet in the west, and banded in the east."""
    row, column = np.indices(shape)
    east = column >= shape[1] // 2
    bands = 100 * np.sin((row + 0.3 * column) * 2 * np.pi / period)
    noise = np.random.default_rng(seed).normal(0, 5, shape)
    return (east * bands + noise).astype(np.float32), east + 1


def patchwork(shape=(150, 200), seed=0):
    """Three layers over four quadrants, which differ in level and in how much they vary."""
    row, column = np.indices(shape)
    truth = 2 * (row >= shape[0] // 2) + (column >= shape[1] // 2)
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, *shape)), (0, 1, 1))
    levels = np.array([[0, 3, 0, 3], [0, 0, 3, 3], [0, 0, 0, 0]])
    spreads = np.array([[1, 1, 1, 1], [1, 1, 1, 1], [0.3, 3, 3, 0.3]])
    layers = levels[:, truth] + spreads[:, truth] * noise / noise.std()
    return dict(zip("ABC", layers.astype(np.float32), strict=True)), truth + 1


def neighbourhood(width, rows=1):
    zeros = np.zeros(rows)
    return Neighbourhood(np.array([[-1e6, 1e6]] * rows), zeros, zeros + 1, zeros + 0.1, width, 1, 1)


@pytest.mark.parametrize("width", [1, 1.5, 2.8, 5.6, 8, 20, 48])
def test_the_bell_has_about_the_width_that_was_asked_for(width):
    around = neighbourhood(width)
    impulse = np.zeros((1, 4 * around.reach + 1, 4 * around.reach + 1), np.float32)
    impulse[0, 2 * around.reach, 2 * around.reach] = np.sinh(1)
    bell = around.statistics(impulse)[0].sum(axis=0)
    offsets = np.arange(len(bell)) - around.reach
    assert bell.sum() == pytest.approx(1, rel=1e-4)
    assert np.sqrt(bell @ offsets**2) == pytest.approx(width, rel=0.1)


@given(st.integers(0, 999), st.floats(0.7, 4), st.floats(0, 0.6))
def test_a_slope_with_holes_has_the_texture_of_its_gradient(seed, width, holes):
    around = neighbourhood(width)
    row, column = np.indices((2 * around.reach + 6,) * 2)
    slope = (0.3 * (row + column)).astype(np.float32)[None]
    slope[np.random.default_rng(seed).random(slope.shape) < holes] = np.nan
    texture = around.statistics(slope)[1]
    assert texture[np.isfinite(texture)] == pytest.approx(np.log(0.1 + 0.3**2), abs=1e-3)


@given(st.integers(0, 999), st.floats(0.7, 4))
def test_statistics_do_not_depend_on_what_lies_beyond_their_reach(seed, width):
    around = neighbourhood(width, 2)
    side = 2 * around.reach + 5
    values = np.random.default_rng(seed).normal(size=(2, side, side + 9)).astype(np.float32)
    values[0, :, -1] = np.nan
    alone = around.statistics(values[:, :, :side])
    assert np.array_equal(around.statistics(values)[:, :, :5], alone)


@pytest.mark.parametrize("period", [4, 8, 16])
@pytest.mark.parametrize("verb", VERBS)
def test_quiet_and_banded_ground_of_one_mean_are_two_classes(verb, period):
    layer, truth = banded(period=period)
    result = getattr(lithocluster, verb)({"Mag": layer})
    assert len(result.model.classes) == 2
    assert surveys.agreement(result.classes, truth) > 0.97


@pytest.mark.parametrize("verb", VERBS)
def test_faded_cells_are_wrong_far_more_often_than_solid_ones(verb):
    layers, truth = patchwork()
    result = getattr(lithocluster, verb)(layers)
    units = np.array([np.bincount(truth[result.classes == c]).argmax() for c in range(1, 5)])
    wrong, solid = units[result.classes - 1] != truth, result.opacity >= 230
    assert len(result.model.classes) == 4 and solid.mean() > 0.5
    assert wrong[~solid].mean() > 3 * wrong[solid].mean() and wrong.mean() < 0.04


@pytest.mark.parametrize("seed", [0, 1])
def test_units_with_gaps_keep_their_dykes(seed):
    survey = generate_survey(seed=seed)
    classes = lithocluster.kmeans(survey.layers).classes
    dykes, granite = (survey.truth == survey.units.index(u) + 1 for u in ("Dolerite", "Granite"))
    inside = dykes & ndimage.binary_closing(granite, iterations=8)
    assert inside.sum() > 100
    assert (classes[inside] != np.bincount(classes[granite]).argmax()).mean() > 2 / 3


def test_a_heavy_tail_takes_no_class():
    layers, truth = patchwork()
    layers["D"] = np.sinh(3 * layers["C"] / layers["C"].std())
    assert surveys.agreement(lithocluster.kmeans(layers, clusters=4).classes, truth) > 0.93


@pytest.mark.parametrize("scale", [0, 3], ids=["sharp contacts", "domains"])
@pytest.mark.parametrize("heavy", ["East", "South"])
def test_a_weight_decides_which_layer_the_classes_follow(heavy, scale):
    row, column = np.indices((90, 120))
    halves = {"East": column >= 60, "South": row >= 45}
    random = np.random.default_rng(0)
    layers = {
        name: step * half + random.normal(size=half.shape)
        for (name, half), step in zip(halves.items(), (3, 4), strict=True)
    }
    weight = f"{heavy}: weight 10"
    result = lithocluster.kmeans(layers, clusters=2, transforms=weight, spatial_scale=scale)
    assert surveys.agreement(result.classes, halves[heavy] + 1) > 0.97


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("layers", [1, 4])
def test_pure_noise_is_pale_and_said_to_be_noise(verb, layers, log):
    noise = np.random.default_rng(0).normal(size=(layers, 80, 80))
    result = getattr(lithocluster, verb)(noise, feedback=lithocluster.Feedback(warning=log.append))
    assert log.mentions("pure noise")
    assert result.opacity.mean() < 0.7 * 255


def test_the_scale_is_in_map_units(tmp_path):
    files = surveys.write_all(tmp_path, patchwork()[0])
    around = lithocluster.kmeans(files, spatial_scale=200).model.domains.neighbourhood
    assert (around.width, around.cell) == (4, 50)
    with pytest.raises(SettingError, match="200 cells of 50 map units"):
        lithocluster.kmeans(files, spatial_scale=10_000)


@pytest.mark.parametrize("verb", [*VERBS, "som"])
def test_a_saved_model_gives_the_same_map_with_no_seams(verb, tmp_path):
    files = surveys.write_all(tmp_path, patchwork((300, 120))[0])
    saved = tmp_path / "model.json"
    fitted = getattr(lithocluster, verb)(files, model=saved)
    again = lithocluster.apply(files, saved)
    assert np.array_equal(fitted.classes, again.classes)
    assert np.array_equal(fitted.opacity, again.opacity)
    # The whole map's blocks meet at row 256, and those of its lower part do not.
    lower = {name: values[100:] for name, values in patchwork((300, 120))[0].items()}
    part = lithocluster.apply(surveys.write_all(tmp_path, lower), saved)
    assert np.array_equal(part.classes[50:], fitted.classes[150:])


def test_a_model_covers_the_same_ground_on_finer_cells(tmp_path):
    layers, truth = patchwork()
    model = lithocluster.kmeans(surveys.write_all(tmp_path, layers)).model
    finer = {name: ndimage.zoom(values, 3, order=1) for name, values in layers.items()}
    transform = surveys.TRANSFORM * rasterio.Affine.scale(1 / 3)
    result = lithocluster.apply(surveys.write_all(tmp_path, finer, transform=transform), model)
    assert surveys.agreement(result.classes[1::3, 1::3], truth) > 0.95


def test_a_model_passes_between_files_and_plain_arrays_of_the_same_cells(tmp_path):
    layers = patchwork()[0]
    paths = surveys.write_all(tmp_path, layers)
    for first, second in ((paths, layers), (layers, paths)):
        fitted = lithocluster.kmeans(first, clusters=4)
        assert fitted.model.domains
        assert np.array_equal(lithocluster.apply(second, fitted.model).classes, fitted.classes)


def test_cells_that_lack_a_layer_are_classified_by_the_others():
    layers, truth = patchwork()
    layers["C"][20:130, 30:90] = np.nan
    classes = lithocluster.kmeans(layers, clusters=4, partial=True).classes
    assert classes.all() and surveys.agreement(classes, truth) > 0.93


def test_grouping_and_subdividing_keep_every_other_cell(tmp_path):
    layers, _ = patchwork()
    first = lithocluster.kmeans(layers, clusters=4)
    grouped = lithocluster.group(layers, first.model, groups="1, 2")
    assert np.array_equal(grouped.classes, np.array([0, 1, 1, 2, 3])[first.classes])
    saved = tmp_path / "split.json"
    split = lithocluster.subdivide(
        layers, grouped.model, class_number=1, clusters=2, output_model=saved
    )
    assert surveys.agreement(split.classes, first.classes) > 0.98
    assert np.array_equal(lithocluster.apply(layers, saved).classes, split.classes)


def test_the_search_for_k_recommends_what_a_fit_chooses():
    assert lithocluster.choosek(patchwork()[0]).clusters == 4


@pytest.mark.parametrize("key, value", [("width", 1e6), ("spread", [0, 0, 0]), ("floor", [1])])
def test_damaged_domains_are_refused(key, value, tmp_path):
    layers, saved = patchwork()[0], tmp_path / "model.json"
    lithocluster.kmeans(layers, clusters=4, model=saved)
    document = json.loads(saved.read_text(encoding="utf-8"))
    document["domains"][key] = value
    saved.write_text(json.dumps(document))
    with pytest.raises(ModelError, match=key):
        lithocluster.apply(layers, saved)


@pytest.mark.parametrize(
    "tool, default", [("kmeans", 1), ("som", 1), ("choosek", 1), ("kmeans3d", 0), ("som3d", None)]
)
def test_context_is_on_for_rasters_alone(tool, default, processing):
    from qgis.core import QgsApplication

    algorithm = QgsApplication.processingRegistry().algorithmById(f"lithocluster:{tool}")
    parameter = algorithm.parameterDefinition("SPATIAL")
    assert (parameter and parameter.defaultValue()) == default


@pytest.mark.parametrize("folder", ["diamantina", "lapland", "mississippi"])
def test_real_surveys_are_mapped_as_domains(folder):
    first, second = (lithocluster.kmeans(surveys.real(folder), seed=seed) for seed in (0, 1))
    mapped = first.classes > 0
    assert first.model.domains
    assert np.bincount(first.classes[mapped]).max() <= 0.65 * mapped.sum()
    assert (first.opacity[mapped] >= 230).mean() >= 0.5
    assert adjusted_rand_score(first.classes[mapped], second.classes[mapped]) >= 0.8


def test_the_seed_does_not_decide_the_weights_of_domains():
    first, second = (
        lithocluster.iwkmeans(patchwork()[0], clusters=3, sample_size=5000, seed=seed)
        for seed in (0, 1)
    )
    assert first.model.domains
    assert first.model.diagnostics["weights"] == pytest.approx(
        second.model.diagnostics["weights"], rel=1e-6
    )


def test_domains_match_mapped_geology_better_than_cells_alone():
    surveys.real("diamantina")
    survey = quality_field.diamantina()
    known = (survey.truth >= 0) & np.isfinite(list(survey.layers.values())).all(axis=0)
    cells = np.array([layer[known] for layer in survey.layers.values()]).T
    alone = KMeans(6, n_init=3, random_state=0).fit_predict((cells - cells.mean(0)) / cells.std(0))
    ours = lithocluster.kmeans(survey.layers).classes[known]
    scores = [adjusted_mutual_info_score(survey.truth[known], found) for found in (ours, alone)]
    assert scores[0] > 1.5 * scores[1]
