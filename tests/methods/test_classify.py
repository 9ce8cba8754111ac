"""Maps from outcrops: what they honour, where position counts, and their models."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from scipy import ndimage
from scipy.spatial.distance import cdist

import lithocluster
from lithocluster.api.rasters import raster_dataset
from lithocluster.core.errors import InputError, ModelError
from lithocluster.core.features.labels import class_codes
from lithocluster.core.features.recipe import TransformSettings
from lithocluster.core.feedback import SILENT
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.grid import Grid
from lithocluster.core.methods import Classify
from lithocluster.core.methods.classify.kriging import Sites, Tuning, fit_scores
from lithocluster.core.model.classifier import Position
from lithocluster.core.pipeline.run import Run
from lithocluster.core.rasters import outcrops as shapes
from lithocluster.core.rasters import painting
from lithocluster.core.rasters.painting import open_painter
from lithocluster.core.rasters.shapes import LabelledLines
from lithocluster.core.rasters.stack import RasterStack
from lithocluster.tests.support import surveys
from lithocluster.tests.support.outcrops import box, feature, outcrops, place, twins


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """Paths of a survey whose units 1 and 3 look alike, its truth, outcrops, and their map."""
    folder = tmp_path_factory.mktemp("twins")
    layers, truth = twins()
    paths, points = surveys.write_all(folder, layers), outcrops(truth)
    result = lithocluster.classify(paths, points, "unit", model=folder / "model.json")
    return paths, truth, points, result


def test_scores_are_those_of_a_gaussian_process_with_the_sum_of_both_kernels():
    random = np.random.default_rng(0)
    classes, places = np.arange(30) % 3, random.uniform(0, 100, (2, 40))
    values, ones = random.normal(size=(4, 40)), np.ones(30)
    sites = Sites(
        values[:, :30], classes, places[:, :30], np.arange(30), ones, 3, np.zeros(4), ones[:4], 30
    )
    likeness, position = fit_scores(sites, Tuning(noise=0.1, position=0.6), np.array([50.0, 50.0]))
    features = likeness.scaling.apply(values).T
    kernel = np.exp(-cdist(features, features[:30]))
    kernel += 0.6 * (1 - cdist(places.T, places.T[:30]) / 50).clip(0) ** 2
    targets = np.eye(3)[classes] - 1 / 3
    expected = kernel[30:] @ np.linalg.solve(kernel[:30] + 0.1 * np.eye(30), targets)
    found = likeness.evaluate(values[:, 30:]) + position.evaluate(places[:, 30:])
    np.testing.assert_allclose(found[:-1].T, expected, atol=1e-3)


@given(st.integers(-300, 300), st.integers(-300, 300), st.integers(1, 40), st.integers(1, 40))
def test_position_on_a_lattice_is_close_to_exact_and_the_same_in_any_window(top, left, high, wide):
    random, steps = np.random.default_rng(0), np.array([[0.0, 10], [-10, 0]])
    sites = steps @ random.integers(-300, 300, (2, 20))
    position = Position(sites, np.array([7000.0, 7000.0]), random.normal(size=(2, 20)))
    window = position.evaluate_map(steps @ [top, left], steps, (high, wide))
    larger = position.evaluate_map(steps @ [top - 9, left - 4], steps, (high + 9, wide + 4))
    np.testing.assert_allclose(window, larger[:, 9:, 4:], atol=1e-5)
    cells = np.indices((high, wide)).reshape(2, -1) + np.array([[top], [left]])
    np.testing.assert_allclose(window.reshape(3, -1), position.evaluate(steps @ cells), atol=0.04)


def test_position_tells_apart_units_that_the_layers_cannot(mapped):
    paths, truth, points, result = mapped
    assert np.mean(result.classes == truth) > 0.96
    alone = lithocluster.classify(paths, points, "unit", layers_only=True)
    assert np.mean(alone.classes == truth) < 0.85
    assert np.mean((alone.classes == 2) == (truth == 2)) > 0.96


def test_far_from_the_outcrops_the_layers_decide():
    layers, truth = surveys.units(shape=(60, 90), noise=0.5)
    # Beyond the first half, the stripes come in the opposite order.
    layers = {name: np.vstack([grid, grid[::-1, ::-1]]) for name, grid in layers.items()}
    points = outcrops(truth[:40], transform=rasterio.Affine.identity())
    classes = lithocluster.classify(layers, points, "unit").classes
    assert np.mean(classes[70:] == truth[:50, ::-1]) > 0.93


def test_probabilities_sum_to_one_and_drive_the_fade(mapped):
    result = mapped[3]
    np.testing.assert_allclose(result.probabilities.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(result.probabilities.argmax(axis=0) + 1, result.classes)
    np.testing.assert_array_equal(result.probabilities.max(axis=0), result.confidence)
    familiar = result.novelty <= 1
    expected = 255 * (0.25 + 0.75 * result.confidence[familiar])
    np.testing.assert_allclose(result.opacity[familiar], expected, atol=1)


def test_a_body_unlike_any_outcrop_is_marked_and_faint(log):
    layers, truth = surveys.units()
    unseen = truth.copy()
    unseen[:30, :30] = 0
    for grid in layers.values():
        grid[6:18, 6:18] += 12
    points = outcrops(unseen, transform=rasterio.Affine.identity())
    result = lithocluster.classify(layers, points, "unit", feedback=log.feedback)
    assert (result.novelty[8:16, 8:16] > 1).all() and (result.opacity[8:16, 8:16] == 64).all()
    assert np.mean(result.novelty[30:] > 1) < 0.05
    assert log.mentions("unlike any training sample")


def test_noise_does_not_matter_and_accuracy_is_given_near_and_far(log):
    layers, truth = surveys.units(layers=1)
    layers["noise"] = np.random.default_rng(1).normal(size=truth.shape)
    points = outcrops(truth, transform=rasterio.Affine.identity())
    model = lithocluster.classify(layers, points, "unit", feedback=log.feedback).model
    assert model.diagnostics["importance"]["K"] > 0.9
    for where in ("among the outcrops", "far from the outcrops"):
        assert log.mentions(f"Accuracy {where}", "the nearest outcrop gets")


def test_labels_at_random_get_the_accuracy_and_the_probability_of_chance():
    random = np.random.default_rng(0)
    layers = ndimage.gaussian_filter(random.normal(size=(12, 60, 90)), (0, 1, 1))
    points = outcrops(random.integers(1, 5, (60, 90)), 25, rasterio.Affine.identity())
    result = lithocluster.classify(layers, points, "unit")
    assert result.model.diagnostics["validation"]["accuracy"] < 0.38
    assert np.median(result.confidence) < 0.4


def test_points_lines_and_polygons_from_several_layers_keep_their_units(mapped, tmp_path, driver):
    paths, truth, points, _ = mapped
    line = {"type": "LineString", "coordinates": [place(10, 2), place(10, 12), place(-500, 12)]}
    square = box(40, 60, 55, 85)
    in_degrees = [feature(transform_geom(surveys.CRS, "EPSG:4326", square), "x")]
    file = tmp_path / "polygons.geojson"
    file.write_text(json.dumps({"type": "FeatureCollection", "features": in_degrees}))
    inside = feature({"type": "Point", "coordinates": place(45, 70)}, "2")
    training = [[*points, feature(line, "y"), inside], file]
    result = lithocluster.classify(paths, training, "unit", driver=driver, feedback=SILENT)
    names = np.array(["", *(unit.character for unit in result.model.classes)])[result.classes]
    visited = rasterize([p["geometry"] for p in points], truth.shape, transform=surveys.TRANSFORM)
    expected = np.where(visited, truth.astype(str), "")
    for cells, unit in ((np.s_[40:55, 60:85], "x"), (np.s_[10, 2:13], "y"), (np.s_[:11, 12], "y")):
        expected[cells] = np.where(visited[cells], expected[cells], unit)
    expected[45, 70] = "2"
    known = expected != ""
    np.testing.assert_array_equal(names[known], expected[known])
    assert (result.confidence[known] == 1).all()


@given(st.lists(st.tuples(st.floats(-60, 90), st.floats(-60, 90)), min_size=2, max_size=5))
def test_a_line_is_followed_wherever_it_crosses_the_grid(vertices):
    line, grid = np.array(vertices), Grid(20, 30)
    coordinates = shapes.Coordinates(load_driver("rasterio"))
    found = shapes._along_lines(LabelledLines([line], ["a"]), grid, coordinates)[0].T
    dense = np.linspace(line[:-1], line[1:], 2000).reshape(-1, 2)
    inside = dense[((dense > 0.01) & (dense < [29.99, 19.99])).all(axis=1)]
    assert (cdist(inside, found).min(axis=1, initial=9) <= 0.26).all()
    assert (cdist(found, dense).min(axis=1) < 0.1).all()


def test_one_polygon_of_each_unit_is_enough_for_a_map_but_not_for_a_test(survey, log, tmp_path):
    polygons = [feature(box(20, 30 * n + 8, 32, 30 * n + 22), n + 1) for n in range(3)]
    polygons += [feature(box(row, 8, row + 3, 22), 1) for row in (2, 40, 50)]
    report = tmp_path / "report.html"
    result = lithocluster.classify(survey, polygons, "unit", report=report, feedback=log.feedback)
    assert log.mentions('too high for "2", "3":')
    assert "accuracy is too high for" in report.read_text(encoding="utf-8")
    assert np.mean(result.classes == surveys.units()[1]) > 0.93
    assert np.median(result.confidence) > 0.7


def test_one_point_of_each_unit_gives_a_map_and_a_warning(survey):
    points = [
        feature({"type": "Point", "coordinates": place(30, 30 * n + 15)}, n) for n in range(3)
    ]
    with pytest.warns(lithocluster.LithoClusterWarning) as warned:
        result = lithocluster.classify(survey, points, "unit")
    assert any("cannot be tested" in str(warning.message) for warning in warned)
    assert np.mean(result.classes == surveys.units()[1]) > 0.9


def test_cells_that_lack_a_layer_are_classified_on_request():
    layers, truth = surveys.units()
    layers["K"][:20], layers["Th"][50:, :50] = np.nan, np.nan
    points = outcrops(truth, transform=rasterio.Affine.identity())
    strict = lithocluster.classify(layers, points, "unit", feedback=SILENT)
    assert not strict.classes[:20].any() and np.isnan(strict.confidence[:20]).all()
    lenient = lithocluster.classify(layers, points, "unit", partial=True)
    assert np.mean(lenient.classes == truth) > 0.95


def test_blocks_threads_and_windows_leave_no_seams(tmp_path, monkeypatch):
    layers, truth = twins((300, 560))
    paths, points = surveys.write_all(tmp_path, layers), outcrops(truth)
    whole = lithocluster.classify(paths, points, "unit", threads=2)
    dataset, known = raster_dataset(paths, {}), shapes.outcrop_shapes(points, "unit")
    with open_painter(dataset, Classify(), TransformSettings(), Run(threads=1)) as painter:
        model = painter.fit(known, SILENT)
        bounds = (*place(292, 11), *place(23, 550))
        exact = painter.picture(model, bounds, SILENT)
        monkeypatch.setattr(painting, "MOST_CELLS", 20_000)
        wide = painter.picture(model, (*place(290, 301), *place(7, 900)), SILENT)
        wider = painter.picture(model, None, SILENT)
        assert painter.picture(model, (0, 0, 1, 1), SILENT) is None
    np.testing.assert_array_equal(exact.classes, whole.classes[23:293, 11:551])
    for picture in (wide, wider):
        x, y = ~surveys.TRANSFORM @ tuple(picture.grid.all_centres(picture.grid.window))
        assert picture.classes.size < 22_000
        same = picture.classes.ravel() == whole.classes[y.astype(int), x.astype(int)]
        assert same.mean() > 0.999


def test_after_a_stroke_only_the_ground_under_it_is_read(mapped, monkeypatch):
    paths, truth, points, result = mapped
    known = shapes.outcrop_shapes(points, "unit")
    stroke = shapes.outcrop_shapes([feature(box(2, 2, 12, 12), "2")], "unit")
    with open_painter(raster_dataset(paths, {}), Classify(), TransformSettings(), Run()) as painter:
        painter.picture(painter.fit(known, SILENT), None, SILENT)
        read, windows = RasterStack.read, []
        monkeypatch.setattr(RasterStack, "read", lambda s, w: windows.append(w) or read(s, w))
        classes = painter.picture(painter.refit([*known, *stroke], SILENT), None, SILENT).classes
    assert len(windows) == 1 and windows[0].slices[1].stop < truth.shape[1] // 2
    assert np.mean(classes[2:12, 2:12] == 2) > 0.97  # an outcrop counts over a polygon
    assert np.mean(classes[:, 45:] != result.classes[:, 45:]) < 0.02


def test_a_saved_model_repeats_the_map_and_any_part_of_it(mapped, log):
    paths, _, _, result = mapped
    file = paths[0].with_name("model.json")
    again = lithocluster.apply(paths, file, feedback=log.feedback)
    np.testing.assert_array_equal(again.probabilities, result.probabilities)
    assert log.mentions("its outcrops are used")
    extent = (*surveys.TRANSFORM @ (45, 60), *surveys.TRANSFORM @ (90, 0))
    part = lithocluster.apply(paths, file, extent=extent)
    np.testing.assert_array_equal(part.classes[:, 15:], result.classes[:, 60:])


@pytest.mark.parametrize("east", [0, 4500])
def test_in_another_area_no_position_is_used_even_at_the_same_coordinates(
    mapped, tmp_path, log, east
):
    model, (layers, truth) = mapped[3].model, twins(seed=1)
    layers = {name: np.roll(grid, 30, axis=1) for name, grid in layers.items()}
    moved = rasterio.Affine.translation(east, 0) @ surveys.TRANSFORM
    paths = surveys.write_all(tmp_path, layers, transform=moved)
    result = lithocluster.apply(paths, model, feedback=log.feedback)
    assert log.mentions("uses no position")
    bare = replace(model, classifier=replace(model.classifier, area=None))
    np.testing.assert_array_equal(result.classes, lithocluster.apply(paths, bare).classes)
    assert np.mean((result.classes == 2) == np.roll(truth == 2, 30, axis=1)) > 0.93


def test_a_model_of_a_map_classifies_samples_by_their_own_values(survey):
    layers, truth = surveys.units()
    model = lithocluster.classify(survey, outcrops(truth), "unit").model
    rows = lithocluster.applytable({name: grid[7] for name, grid in layers.items()}, model)
    assert np.mean(rows.classes == truth[7]) > 0.95


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["weights"], [[1.0]]),
        (["widths"], [1000]),
        (["near"], 0),
        (["covariance"], np.zeros((12, 12)).tolist()),
        (["area", "reach"], [0, 0]),
        (["area", "known", "runs"], [[0, 0, 1, 3]]),
        (["area", "marks"], "__import__('os')"),
    ],
)
def test_a_damaged_classifier_is_refused(mapped, tmp_path, path, value):
    document = json.loads(mapped[0][0].with_name("model.json").read_text(encoding="utf-8"))
    entry = document["classifier"]
    for key in path[:-1]:
        entry = entry[key]
    entry[path[-1]] = value
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(ModelError, match=f"damaged.*{path[-1]}"):
        lithocluster.apply(mapped[0], tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ([], "no points, lines or polygons"),
        ([feature(box(1, 1, 9, 9), "a")], "two or more classes"),
        ([feature(box(-90, 1, -80, 9), unit) for unit in "ab"], "lies on the data"),
        ([{"type": "Feature"}], "must be GeoJSON features"),
    ],
)
def test_unusable_outcrops_are_refused(survey, training, message):
    with pytest.raises(InputError, match=message):
        lithocluster.classify(survey, training, "unit")


def test_on_a_real_survey_it_beats_the_forest_and_the_nearest_outcrop(figure):
    from lithocluster.benchmarks import outcrops as benchmark

    survey = benchmark.Survey(surveys.real("surveys/edgeroi")[0].parent)
    errors = benchmark.errors(survey, 0)
    assert figure(errors["ours"] / errors["forest"], "forest") < 0.6
    assert figure(errors["ours"] / errors["nearest"], "nearest") < 0.85
    corrected = benchmark.correction(survey, 0)
    assert corrected["taken"] == 1 and figure(corrected["changed"], "changed") < 0.05


@pytest.mark.parametrize("headings", ["Easting,Northing", "Longitude,Latitude"])
def test_a_table_of_stations_gives_the_map_of_its_points(mapped, tmp_path, headings, log):
    paths, _, points, expected = mapped
    with rasterio.open(paths[0]) as raster:
        crs = raster.crs, "EPSG:4326" if "Longitude" in headings else raster.crs
    rows = [f"{headings},Unit", ",,1"]
    for point in points:
        x, y = transform_geom(*crs, point["geometry"])["coordinates"]
        rows.append(f"{x},{y},{point['properties']['unit']}")
    (path := tmp_path / "stations.csv").write_text("\n".join(rows))
    result = lithocluster.classify(paths, path, "unit", feedback=log.feedback)
    np.testing.assert_array_equal(result.classes, expected.classes)
    assert log.mentions("1 row with a blank coordinate")


def test_a_table_with_no_coordinates_is_refused(survey):
    with pytest.raises(InputError, match="no fields of coordinates"):
        lithocluster.classify(survey, {"station": [1, 2], "unit": ["a", "b"]}, "unit")


def test_each_band_of_probabilities_is_named_after_its_unit(survey, tmp_path):
    shapes = [feature(box(1, 1, 9, 9), "Schist"), feature(box(20, 20, 29, 29), "Granite")]
    lithocluster.classify(survey, shapes, "unit", probabilities=tmp_path / "p.tif")
    with rasterio.open(tmp_path / "p.tif") as raster:
        assert raster.descriptions == ("Probability of Granite", "Probability of Schist")
        assert raster.read()[:, 5, 5].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("rare", "warned"),
    [("Granit", True), ("Granite?", True), ("?Qa", True), ("Gneiss", False), ("Member 12", False)],
)
def test_a_rare_name_that_is_nearly_a_common_one_gets_a_warning(rare, warned, log):
    names = class_codes([*["Granite", "Qa", "Member 1"] * 5, rare], "points", log.feedback)[0]
    assert rare in names
    assert bool(log.mentions(f'"{rare}" (like')) == warned
