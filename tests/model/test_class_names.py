import numpy as np
import pytest

import lithocluster
from lithocluster.core.features.transforms import Transforms
from lithocluster.core.model.classes import class_colours, describe_classes
from lithocluster.core.model.short_names import name_after, short_names
from lithocluster.tests.support.surveys import load, real, units

CELLS = 400


def names_of(layers, count=None):
    """Names from {layer: [(mean, deviation) of each class]}."""
    random = np.random.default_rng(0)
    values = np.array(
        [np.concatenate([random.normal(*pair, CELLS) for pair in row]) for row in layers.values()]
    )
    classes = np.arange(values.shape[1]) // CELLS
    colours = class_colours(count or classes.max() + 1)
    transforms = lithocluster.kmeans(
        dict(zip(layers, values[:, None], strict=True)), clusters=2
    ).model.transforms
    described = describe_classes(list(layers), transforms, values, values, classes, colours)
    return [map_class.character for map_class in described]


def assert_distinct(result):
    names = [frozenset(map_class.character.split(", ")) for map_class in result.legend.classes]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ("P1152_north_K_grid P1152_north_Th_grid", "K Th"),
        ("Cu_ppm Zn_ppm", "Cu Zn"),
        ("resistivity_0_5m resistivity_5_10m", "0_5m 5_10m"),
        ("scene_band_1 scene_band_2", "band_1 band_2"),
        ("P1152_north_K P1152_north_Th dem", "K Th dem"),
        ("index_ferrous_iron index_silica_index mag", "ferrous_iron silica_index mag"),
        ("magnetic_analytic_signal magnetic_rtp K", "analytic_signal magnetic_rtp K"),
        ("gravity gravity_residual", None),
        ("U_K U_TH", None),
        ("K_over_Th U_over_Th", None),
        ("depth_to_basement depth_to_water", None),
        ("old_survey_K old_survey_U new_survey_K new_survey_U", None),
        ("survey_K", None),
    ],
)
def test_shared_words_go_unless_the_name_needs_them(layers, expected):
    assert short_names(layers.split()) == (expected or layers).split()


def test_a_row_says_a_prefix_once_unless_the_rest_could_be_another_layer():
    assert name_after("mag_rtp", "mag_tilt", ["mag_rtp", "mag_tilt"]) == "tilt"
    assert name_after("mag_rtp", "mag_tilt", ["mag_tilt", "gravity_tilt"]) == "mag_tilt"


def test_classes_with_one_mean_are_named_by_their_texture():
    assert names_of({"mag": [(50, 4), (50, 90)], "K": [(2, 1), (2, 1)]}) == [
        "quiet mag",
        "variable mag",
    ]


def test_the_top_class_of_a_skewed_layer_is_high_and_not_variable():
    assert names_of({"mag": [(1, 0.1), (10, 1), (100, 10)]})[::2] == ["low mag", "high mag"]


def test_alike_classes_name_the_layer_that_differs_most():
    high = [(9, 1), (9, 1), *[(0, 1)] * 4]
    thorium = [(-0.6, 1), (0.6, 1), *[(0, 1)] * 4]
    first, second, *_ = names_of({"K": high, "U": high, "Mag": [(0, 1)] * 6, "Th": thorium})
    assert set(first.split(", ")) == {"high K", "high U", "low Th"}
    assert set(second.split(", ")) == {"high K", "high U", "high Th"}


def test_alike_classes_at_one_level_give_their_order():
    names = names_of({"K": [(30, 1), (20, 1), *[(0, 1)] * 4], "U": [(0, 1)] * 6}, count=8)
    assert names[:2] == ["high K (higher)", "high K (lower)"]
    assert len(set(names)) == 8


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans", "gmm", "som"])
def test_no_two_classes_have_the_same_words(verb):
    options = {} if verb == "som" else {"clusters": 12}
    assert_distinct(getattr(lithocluster, verb)(units()[0], **options))


def test_grouped_and_subdivided_maps_have_distinct_names():
    layers = units(layers=2, noise=0.6)[0]
    model = lithocluster.kmeans(layers, clusters=12).model
    for first in range(1, 12):
        assert_distinct(lithocluster.group(layers, model, groups=f"{first}-{first + 1}"))
    assert_distinct(lithocluster.subdivide(layers, model, class_number=1, clusters=12))


def test_a_real_legend_leaves_out_the_shared_prefix():
    result = lithocluster.kmeans(load(real("mississippi", pattern="res*.tif")), clusters=8)
    assert_distinct(result)
    assert not any("resistivity" in label for label in result.legend.labels())


def test_a_name_gives_the_median_where_the_unit_is_known():
    table = {"K_pct": [0.5, 0.6, 0.7, 3.1, 3.2, 3.3], "Th_pct": [4.0] * 6}
    result = lithocluster.kmeanstable(table, clusters=2)
    assert all("K_pct" in label and "(" not in label for label in result.legend.labels())
    values, classes = np.array([[50_010.0, 50_012, 50_014, 50_410, 50_412, 50_414]]), result.classes
    described = describe_classes(
        ["Mag"], Transforms(), values, values, classes - 1, class_colours(2), ["nT"]
    )
    assert [item.character for item in described] == ["low Mag (50012 nT)", "high Mag (50412 nT)"]


def test_a_class_is_not_named_after_a_layer_that_few_of_its_samples_have():
    classes = np.arange(200) // 100
    values = np.array([np.arange(200.0), np.where(classes, np.nan, np.arange(200.0))])
    values[1, -3:] = 1000
    described = describe_classes(
        ["Zr", "Sn"], Transforms(), values, values, classes, class_colours(2)
    )
    assert described[1].character == "high Zr"
