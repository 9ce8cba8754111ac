import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import lithocluster
from lithocluster.core.errors import LithoClusterError, SettingError
from lithocluster.core.features.recipe import Instruction, TransformSettings, read_recipe
from lithocluster.tests.support.surveys import agreement, cells, units, write, write_all

LAYERS, TRUTH = units()
K, TH, U = LAYERS.values()
ROW, COLUMN = np.indices(K.shape)


def instructions(text, names=("K", "Th", "Res 0,5 m", "Res: deep")):
    return read_recipe(TransformSettings(transforms=text), names).instructions


@pytest.mark.parametrize(
    "text",
    [
        "K, Th: clip 2.5 98, log\nTh: weight 0.5",
        "\ufeff k ,TH.tif : Clip 2,5% 98% LOG ;\r\n\r\n# a comment\r\n“Th”：weight=0,5;",
        "K,Th,:clip(2.5, 98) log;\tT*:\u00a0weight 5e-1",
        "'K', 'Th': clip 2.5-98, log  # as last year\nTh: weight .5",
    ],
)
def test_a_recipe_reads_the_same_however_it_is_typed(text):
    assert instructions(text) == (
        Instruction("clip", (2.5, 98), ("K", "Th")),
        Instruction("log", (), ("K", "Th")),
        Instruction("weight", (0.5,), ("Th",)),
    )


@pytest.mark.parametrize("text", ["Res*: log", '"Res 0,5 m", Res: deep: log'])
def test_names_may_hold_commas_and_colons(text):
    assert instructions(text) == (Instruction("log", (), ("Res 0,5 m", "Res: deep")),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("K log", 'layers, a colon and steps, as in "K: log"'),
        ("Mag: log", 'name "Mag", but the layers are "K", "Th", "U"'),
        ("K: logg", '"logg" .* is not a step. The steps are log, '),
        ("K: weight", "weight 2"),
        ("K: weight -1", "weight 2"),
        ("K: clip 60", "clip 2, or clip 2 98"),
        ("K: clip 2,98", r"Write 2\.98 or 2 98"),
        ("K: clr", "two or more layers"),
        ("K: angle, log", '"K" is an angle'),
        ("K: log; *: log", '"K" the step "log" twice'),
        ("*: skip", "skip every layer"),
    ],
)
def test_a_wrong_recipe_says_what_to_write(text, message):
    with pytest.raises(SettingError, match=message):
        lithocluster.kmeans(LAYERS, transforms=text)


WORDS = (
    "log asinh clip normal angle clr detrend weight group none skip use 2 0 180 , ; K: U: *: 1e999"
)


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(WORDS.split()), max_size=5), st.sampled_from(["K:", "K, Th:", "*:"])
)
def test_any_recipe_gives_a_map_or_our_own_error(words, subject):
    layers = {name: values[:12, ::4] for name, values in LAYERS.items()}
    try:
        result = lithocluster.kmeans(
            layers, clusters=2, replicates=1, transforms=" ".join([subject, *words])
        )
    except LithoClusterError as error:
        assert str(error).endswith(".")
    else:
        assert set(result.classes.ravel()) == {1, 2}


@pytest.mark.parametrize(
    ("steps", "expected", "tolerance"),
    [
        ("log", np.log10(K), 1e-6),
        ("asinh 2", np.arcsinh(K / 2), 1e-6),
        ("asinh", np.arcsinh(K / np.median(K)), 1e-6),
        ("clip 5", K.clip(*np.percentile(K, [5, 95])), 1e-6),
        ("clip 10 70, log", np.log10(K.clip(*np.percentile(K, [10, 70]))), 1e-6),
        ("normal", stats.norm.ppf((stats.rankdata(K) - 0.5) / K.size).reshape(K.shape), 0.05),
    ],
)
def test_each_step_matches_its_definition(survey, prepared, steps, expected, tolerance):
    bands, profile = prepared(survey, transforms=f"K: {steps}")
    np.testing.assert_allclose(bands[0], expected, atol=tolerance)
    np.testing.assert_array_equal(bands[1], TH)
    assert profile["names"] == ("K", "Th", "U")


def test_the_centred_log_ratio_removes_a_shared_factor(tmp_path, prepared, kmeans):
    dilution = np.random.default_rng(1).uniform(0.2, 1, K.shape)
    paths = write_all(tmp_path, {name: values * dilution for name, values in LAYERS.items()})
    expected = np.log(np.array([K, TH, U]) / stats.gmean([K, TH, U]))
    np.testing.assert_allclose(prepared(paths, transforms="*: clr")[0], expected, atol=1e-5)
    assert agreement(kmeans(paths, transforms="*: clr").classes, TRUTH) > 0.99


def test_prepared_features_are_sphered_and_then_weighted(survey, prepared):
    bands = prepared(survey, scaling="sphere-all", transforms="K: weight 4; Th, U: group")[0]
    np.testing.assert_allclose(np.cov(bands.reshape(3, -1)), np.diag([4, 0.5, 0.5]), atol=2e-3)


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
@pytest.mark.parametrize("heavy", ["a", "b"])
def test_a_weight_decides_which_layer_draws_the_classes(verb, heavy):
    noise = np.random.default_rng(0).normal(0, 0.05, (2, *K.shape))
    halves = {"a": ROW < 30, "b": COLUMN < 45}
    layers = {"a": halves["a"] + noise[0], "b": 100 * (halves["b"] + noise[1])}
    result = getattr(lithocluster, verb)(layers, clusters=2, transforms=f"{heavy}: weight 2")
    assert agreement(result.classes, halves[heavy]) == 1


@pytest.mark.parametrize(
    "recipe", ["band 2: skip", "*: skip; band 3, band 1: use", "band 2: weight 0"]
)
def test_bands_can_be_chosen_and_a_skipped_one_costs_no_cells(tmp_path, kmeans, recipe):
    path = write(tmp_path / "all.tif", np.array([K, np.where(ROW < 30, TH, np.nan), U]))
    result = kmeans([path], transforms=recipe)
    assert result.model.layers == ("band 1", "band 3")
    assert result.classes.all()


@pytest.mark.parametrize(("period", "near"), [(360, 5), (180, 1)])
@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
def test_angles_either_side_of_north_belong_together(tmp_path, driver, period, near, verb):
    wobble = np.random.default_rng(0).choice([-near, near], K.shape)
    angles = ((COLUMN >= 45) * period / 2 + wobble) % period
    path = write(tmp_path / "strike.tif", angles)
    options = {"clusters": 2, "transforms": f"strike: angle {period}", "driver": driver}
    result = getattr(lithocluster, verb)([path], spatial=0, **options)
    assert agreement(result.classes, COLUMN >= 45) == 1
    characters = {each.character for each in result.model.classes}
    assert characters == {"strike near 0°", f"strike near {period // 2}°"}


def test_angles_are_averaged_round_the_circle(tmp_path, prepared):
    path = write(tmp_path / "dip.tif", np.where(COLUMN % 2, 355.0, 5.0))
    bands, profile = prepared([path], transforms="dip: angle", cell_size=100)
    assert profile["names"] == ("dip cos", "dip sin")
    np.testing.assert_allclose(bands.mean(axis=(1, 2)), [1, 0], atol=1e-6)


def banded(trend):
    return (ROW // 5 % 2) + np.random.default_rng(0).normal(0, 0.05, K.shape) + trend


@pytest.mark.parametrize(("order", "trend"), [("", 0.3 * COLUMN), ("2", (COLUMN - 30) ** 2 / 99)])
def test_removing_a_trend_shows_the_units_under_it(tmp_path, kmeans, order, trend):
    path = write(tmp_path / "Mag.tif", banded(trend + 50_000))
    assert agreement(kmeans([path], clusters=2).classes, ROW // 5 % 2) < 0.6
    result = kmeans([path], clusters=2, transforms=f"Mag: detrend {order}")
    assert agreement(result.classes, ROW // 5 % 2) == 1
    assert [each.character for each in result.model.classes] == [
        "low residual Mag",
        "high residual Mag",
    ]
    assert result.model.classes[0].medians[0] > 50_000


def test_a_trend_is_kept_in_its_own_area_and_fitted_again_in_another(tmp_path, log):
    from rasterio import Affine

    path = write(tmp_path / "Mag.tif", banded(0.3 * COLUMN))
    fitted = lithocluster.kmeans(path, clusters=2, transforms="Mag: detrend")
    extent = (500_000, 6_999_750, 501_000, 7_000_000)  # one unit only: a new trend would level it
    np.testing.assert_array_equal(
        lithocluster.apply(path, fitted.model, extent=extent).classes, fitted.classes[:5, :20]
    )
    write(path, banded(40 - 0.2 * COLUMN), transform=Affine(50, 0, 600_000, 0, -50, 7_000_000))
    applied = lithocluster.apply(path, fitted.model, feedback=log.feedback)
    np.testing.assert_array_equal(applied.classes, fitted.classes)
    assert log.mentions('trend of "Mag" is fitted again')


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans", "som"])
def test_transforms_are_stored_in_the_model_and_undone_in_its_statistics(tmp_path, verb):
    layers = units(layers=6)[0]
    recipe = (
        "K, Th: clr; U: normal, weight 2; Mag: detrend 3, asinh; Gravity: angle 180; Res: clip, log"
    )
    fitted = getattr(lithocluster, verb)(layers, transforms=recipe, model=tmp_path / "m.json")
    applied = lithocluster.apply(layers, tmp_path / "m.json")
    np.testing.assert_array_equal(applied.classes, fitted.classes)
    np.testing.assert_array_equal(applied.distance, fitted.distance)
    largest = int(np.argmax(fitted.legend.cells))
    expected = np.median(cells(layers, fitted.classes == largest + 1), axis=0)
    np.testing.assert_allclose(applied.model.classes[largest].medians, expected, atol=0.05)


def test_a_layer_that_spans_decades_is_taken_in_logarithm_and_its_logarithm_is_not(
    tmp_path, kmeans, log
):
    exponent = TRUTH + np.random.default_rng(0).normal(0, 0.1, K.shape)
    for values, logged in ((exponent, False), (10**exponent, True)):
        result = kmeans([write(tmp_path / "Res.tif", values)])
        np.testing.assert_array_equal(result.classes, TRUTH)
        assert log.mentions("Res ", "spans decades", "logarithm") == logged
    assert result.model.classes[1].medians[0] == pytest.approx(100, rel=0.02)
    assert agreement(kmeans([tmp_path / "Res.tif"], transforms="Res: none").classes, TRUTH) < 0.7


@pytest.mark.parametrize("draw", ["uniform", "exponential", "rayleigh"])
def test_a_layer_that_merely_comes_near_zero_is_not(draw, log):
    values = getattr(np.random.default_rng(0), draw)(size=K.shape)
    lithocluster.kmeans(values, clusters=2, feedback=log.feedback)
    assert not log.mentions("logarithm")


def test_a_few_zeros_do_not_hide_the_decades_and_a_floor_does_not_make_them(log):
    noise = np.random.default_rng(0).normal(0, 0.1, K.shape)
    layers = {
        "Res": np.where(ROW == 0, 0, 10 ** (TRUTH + noise)),
        "K": (1.2 * (TRUTH - 1) + 3 * noise).clip(0.01),
        "DEM": np.where(ROW < 10, 0.1, 300 + 100 * noise),
    }
    lithocluster.kmeans(layers, clusters=3, feedback=log.feedback)
    assert [name for name in layers if log.mentions(f"{name} ", "spans")] == ["Res"]
    assert log.mentions('"Res" is zero or negative in 90 cells')


def test_values_that_a_logarithm_cannot_take_are_kept_and_counted(survey, kmeans, log):
    write(survey[0], np.where((ROW == 0) & (COLUMN < 7), np.minimum(0, COLUMN - 3), K))
    assert kmeans(survey, transforms="K: log").classes.all()
    assert log.mentions('"K" is zero or negative in 7 cells', '"K: asinh"')


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans"])
def test_a_huge_offset_or_tiny_unit_changes_nothing(tmp_path, driver, verb):
    layers = {"K": K.astype(float) + 50_000, "Th": TH * np.float32(1e-6), "U": U}
    method = getattr(lithocluster, verb)
    changed = method(write_all(tmp_path, layers), clusters=3, driver=driver)
    np.testing.assert_array_equal(changed.classes, method(LAYERS, clusters=3).classes)
