"""Ranked anomalies, through the Processing registry. Cells are 50 m square."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer

import lithocluster
from lithocluster.core.errors import InputError
from lithocluster.core.interpret.anomalies import AnomalySearch, find_anomalies
from lithocluster.tests.support.surveys import units, write, write_all

TOOL = "lithocluster:anomalies"


@pytest.fixture
def rank(project, tmp_path):
    """The layer that is loaded for an array or a file."""
    import processing

    def rank(distance, **parameters):
        if isinstance(distance, np.ndarray):
            distance = write(tmp_path / "distance.tif", distance)
        parameters = {"INPUT": str(distance), "OUTPUT": "TEMPORARY_OUTPUT", **parameters}
        processing.runAndLoadResults(TOOL, parameters)
        (layer,) = project.mapLayers().values()
        return layer

    return rank


def bodies():
    """A broad body, a strong oblique dyke and a spike: 14 of 2,000 cells, on a background of 1."""
    distance = np.ones((40, 50), "float32")
    distance[2:5, 10:13] = 4
    distance[3, 12] = 13
    distance[range(20, 24), range(30, 34)] = 7
    distance[35, 5] = 20
    return distance


def column(layer, field):
    return [feature[field] for feature in layer.getFeatures()]


def test_bodies_are_measured_and_ranked_and_a_spike_is_dropped(rank):
    layer = rank(bodies())
    expected = {
        "rank": [1, 2],
        "score": [(5 - 1) * 0.0225, (7 - 1) * 0.01],
        "peak": [13, 7],
        "mean": [5, 7],
        "area_km2": [0.0225, 0.01],
        "cells": [9, 4],
        "peak_east": [500_625, 501_525],
        "peak_north": [6_999_825, 6_998_975],
    }
    for field, values in expected.items():
        assert column(layer, field) == pytest.approx(values, rel=1e-9)
    shapes = [feature.geometry() for feature in layer.getFeatures()]
    assert [(each.isGeosValid(), each.area()) for each in shapes] == [(True, 22500), (True, 10000)]


@pytest.mark.parametrize(
    ("parameters", "peaks"),
    [
        ({"MIN_CELLS": 1}, [13, 7, 20]),
        ({"MIN_CELLS": 1, "SCORE": 1}, [20, 13, 7]),
        ({"SCORE": 2}, [7, 13]),
        ({"MAX_COUNT": 1}, [13]),
        ({"TOP_PERCENT": 0.3}, [7]),
        ({"MIN_CELLS": 10}, []),
    ],
)
def test_the_settings_choose_and_order_the_anomalies(rank, parameters, peaks):
    assert column(rank(bodies(), **parameters), "peak") == peaks


def test_the_percentage_is_of_the_cells_with_data():
    distance = np.arange(400.0).reshape(20, 20)
    distance[10:] = np.nan
    distance[-1] = np.inf
    found = find_anomalies(distance, AnomalySearch(top_percent=5))
    assert (found.threshold, found.cells.tolist()) == (189, [10])


def test_a_flat_map_has_no_anomalies_and_an_empty_one_is_refused():
    assert not find_anomalies(np.ones((9, 9))).ranks.any()
    with pytest.raises(InputError, match="no cells with data"):
        find_anomalies(np.full((9, 9), np.nan))


def test_anomalies_are_labelled_by_rank_when_loaded_and_later(rank, tmp_path):
    path = str(tmp_path / "targets.gpkg")
    for layer in rank(bodies(), OUTPUT=path), QgsVectorLayer(path):
        assert layer.labelsEnabled()
        assert layer.labeling().settings().fieldName == "rank"


def test_a_planted_body_ranks_first_and_other_results_are_refused(rank, tmp_path):
    layers = units()[0]
    layers["K"][20:24, 40:44] += 1.5
    paths = {name: tmp_path / f"{name}.tif" for name in ("output", "silhouette", "distance")}
    lithocluster.kmeans(write_all(tmp_path / "in", layers), clusters=3, **paths)
    for name in "output", "silhouette":
        with pytest.raises(QgsProcessingException, match="not a raster of distances"):
            rank(paths[name])
    first = next(rank(paths["distance"]).getFeatures())
    assert first.geometry().contains(502_100, 6_998_900)


def test_masked_cells_are_no_data():
    distance = bodies()
    distance[:, 40:] = 1e30
    found = find_anomalies(np.ma.masked_greater(distance, 100))
    assert (found.threshold, found.peaks.tolist()) == (1, [13, 7])
