"""The map of cells like chosen ones, through the Processing registry."""

import numpy as np
import pytest
import rasterio.warp
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsVectorLayer,
)
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from lithocluster.core.errors import InputError
from lithocluster.core.features.recipe import TransformSettings
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.driver import Layer, load_driver
from lithocluster.core.interpret.similarity import (
    SimilaritySettings,
    map_similarity,
    pick_cells,
    targets_in,
)
from lithocluster.core.pipeline.run import Outputs, Run
from lithocluster.core.rasters.source import RasterDataset
from lithocluster.tests.support.rendering import legend_rows
from lithocluster.tests.support.surveys import (
    CRS,
    TRANSFORM,
    cells,
    read,
    sphered,
    units,
    write,
    write_all,
)


def place(column, row):
    return f"{TRANSFORM.c + TRANSFORM.a * column} {TRANSFORM.f + TRANSFORM.e * row}"


def point(column, row):
    return f"POINT({place(column + 0.5, row + 0.5)})"


def box(left, top, right, bottom):
    corners = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
    return f"POLYGON(({','.join(place(*corner) for corner in corners)}))"


@pytest.fixture
def similar(project, tmp_path):
    """Gives the similarity, the distance and the log."""
    import processing

    def similar(layers, shapes, crs=CRS, **parameters):
        kind = shapes[0].split("(")[0] if shapes else "Point"
        targets = QgsVectorLayer(f"{kind}?crs={crs}", "targets", "memory")
        onto = QgsCoordinateTransform(QgsCoordinateReferenceSystem(CRS), targets.crs(), project)
        for shape in shapes:
            feature, geometry = QgsFeature(), QgsGeometry.fromWkt(shape)
            geometry.transform(onto)
            feature.setGeometry(geometry)
            targets.dataProvider().addFeatures([feature])
        parameters |= dict.fromkeys(["OUTPUT", "DISTANCE"], "TEMPORARY_OUTPUT")
        parameters |= {"INPUT": list(map(str, write_all(tmp_path, layers))), "TARGETS": targets}
        feedback = QgsProcessingFeedback()
        results = processing.runAndLoadResults("lithocluster:similar", parameters, feedback)
        return read(results["OUTPUT"]), read(results["DISTANCE"]), feedback.textLog()

    return similar


@pytest.mark.parametrize("crs", [CRS, "EPSG:4326"])
def test_similarity_is_the_rank_of_the_mahalanobis_distance_to_the_nearest_point(similar, crs):
    layers, truth = units(shape=(20, 300), noise=0.5)
    ranks, distance, _ = similar(layers, [point(5, 7), point(280, 12)], crs, KEEP_SPIKES=True)
    table = sphered(cells(layers, truth > 0))
    exact = cdist(table, table[[7 * 300 + 5, 12 * 300 + 280]]).min(axis=1)
    assert ranks.dtype == np.float32
    assert distance.ravel() == pytest.approx(exact, abs=1e-3)
    assert ranks.ravel() == pytest.approx(100 - 100 * rankdata(exact) / len(exact), abs=0.4)
    assert ranks[7, 5] == pytest.approx(100, abs=0.05)


def test_both_results_load_styled(similar, project):
    similar(units()[0], [point(5, 7)])
    assert len(project.mapLayers()) == 2
    for layer in project.mapLayers().values():
        assert any("most alike 1%" in row for row in legend_rows(layer))


@pytest.mark.parametrize(
    ("shapes", "wanted"),
    [
        ([box(2, 5, 10, 15), box(75, 5, 85, 15)], [1, 5]),
        ([box(12, 5, 24, 25)], [1, 2]),
        ([box(0, 5, 20, 25)], [1]),
        ([box(40.1, 5.1, 40.3, 5.3)], [3]),
        ([box(80, -50, 500, 30)], [5]),
    ],
    ids=["two kinds", "two kinds in one", "a rim of host", "under a cell", "over the edge"],
)
def test_polygons_find_the_units_that_they_lie_on(similar, shapes, wanted):
    layers, truth = units(5)
    ranks = similar(layers, shapes, "EPSG:3857")[0]
    sought = np.isin(truth, wanted)
    assert ((ranks > 100 * (1 - sought.mean())) == sought).mean() > 0.99


def test_targets_off_the_data_are_counted_and_missing_cells_stay_empty(similar):
    layers = units()[0]
    layers["K"][:10, :10] = np.nan
    ranks, _, log = similar(layers, [point(40, 30), point(2, 2), point(-5, 3)])
    assert "2 of the 3 targets lie outside the data" in log
    assert (np.isnan(ranks) == np.isnan(layers["K"])).all()


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([point(500, 3)], "No target lies on a cell"),
        ([box(-30, -30, -20, -20)], "No target lies on a cell"),
        ([], "There are no targets"),
    ],
)
def test_having_no_usable_target_is_explained(similar, shapes, message):
    with pytest.raises(QgsProcessingException, match=message):
        similar(units()[0], shapes)


def test_cells_that_lack_layers_do_not_look_more_alike(similar):
    noise = np.random.default_rng(0).normal(10, 1, (4, 60, 90))
    noise[:3, :20] = np.nan
    ranks = similar(dict(zip("ABCD", noise, strict=True)), [point(40, 40)], PARTIAL=True)[0]
    assert (ranks[:20] > 90).mean() == pytest.approx(0.1, abs=0.03)


def test_one_spike_matches_another_of_a_different_height(similar):
    layers = units()[0]
    layers["K"][[10, 40], [10, 20]] = 300, 9000
    ranks, _, log = similar(layers, [point(10, 10)])
    assert ranks[40, 20] > 99.9
    assert "has spikes" in log
    assert "except in the distance" not in log


def test_arrays_and_hundreds_of_points_work_without_qgis(driver):
    layers, truth = units()
    points = np.vstack([np.argwhere(truth == 1)[:900, ::-1], [[80, 5]]]) + 0.5
    job = RasterDataset(
        [Layer(values, name) for name, values in layers.items()], load_driver(driver)
    )
    ranks = map_similarity(
        job, targets_in(points), SimilaritySettings(), TransformSettings(), Run(Outputs(keep=True))
    ).similarity
    assert ranks[truth == 2].max() < np.quantile(ranks[truth == 3], 0.01)


def test_the_edges_of_a_large_target_bend_in_the_crs_of_the_map(tmp_path, driver):
    cells_2km = rasterio.Affine(2000, 0, 100_000, 0, -2000, 7_000_000)
    path = write(tmp_path / "K.tif", np.ones((100, 400), "float32"), transform=cells_2km)
    strip = [(137.5, -27.6), (144.5, -27.6), (144.5, -27.7), (137.5, -27.7), (137.5, -27.6)]
    targets = targets_in({"type": "Polygon", "coordinates": [strip]}, "EPSG:4326")
    job = RasterDataset([Layer(str(path))], load_driver(driver))
    with job.open(Run()) as survey:
        (picked,) = pick_cells(
            targets, survey.source(TransformSettings())[0], job.driver, Feedback()
        )
    latitudes = rasterio.warp.transform(CRS, "EPSG:4326", *picked.locations)[1]
    assert (min(latitudes), max(latitudes)) == pytest.approx((-27.7, -27.6), abs=0.002)


def test_lines_are_refused():
    with pytest.raises(InputError, match="Buffer any lines"):
        targets_in({"type": "LineString", "coordinates": [[0, 0], [1, 1]]})
