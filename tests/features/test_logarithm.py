import numpy as np
import pytest

import lithocluster
from lithocluster.tests.support.sources import SOURCES, cluster, smooth
from lithocluster.tests.support.surveys import agreement


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("power", [1, -1], ids=["resistivity", "conductivity"])
@pytest.mark.parametrize("scatter", [0, 0.15])
def test_resistivity_near_a_starting_model_is_taken_in_logarithm_from_any_source(
    source, power, scatter, tmp_path, log
):
    truth = np.zeros((40, 50), int)
    truth[5:11, 5:11], truth[20:26, 30:36] = 1, 2
    noise = np.random.default_rng(0).normal(size=truth.shape) * np.array([scatter, 0.3, 0.4])[truth]
    layers = {"value": (np.array([100, 2, 3000])[truth] * np.exp(noise)) ** power}
    classes = cluster(source, layers, tmp_path, clusters=3, feedback=log.feedback)[1]
    assert log.mentions("value ", "spans decades")
    assert agreement(classes, truth) > 0.998


def test_a_lake_in_a_uniform_layer_brings_no_logarithm(log):
    noise = np.random.default_rng(0).normal(0, 0.01, (80, 80))
    potassium = np.where(np.arange(80) < 20, 0.06, 2) + noise
    lithocluster.kmeans({"K": potassium}, clusters=2, feedback=log.feedback)
    assert not log.mentions("logarithm")


@pytest.mark.parametrize(("level", "logged"), [(100, True), (2, False)])
def test_a_layer_in_ohm_metres_is_taken_in_logarithm_unless_it_may_be_one(level, logged, log):
    values = level * (1 + 0.1 * smooth((30, 30), 2))
    lithocluster.kmeans({"Res (ohm m)": values}, clusters=2, spatial=0, feedback=log.feedback)
    assert log.mentions("Res ", "in logarithm") == logged
