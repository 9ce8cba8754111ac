"""A class has one median, that of its cells on the map, wherever it is shown."""

import numpy as np
import pytest

import lithocluster
from lithocluster.core.formats.driver import load_driver
from lithocluster.core.interpret.explore import open_result
from lithocluster.core.model.storage import read_model
from lithocluster.tests.support.surveys import read, units, write_all


def spiked():
    layers = units(noise=0.5)[0]
    layers["K"][::9, ::11] = 500
    return layers


def medians_of(described):
    """NaN for a class with no cells, as a SOM can have."""
    return np.array([each.medians for each in described.classes], float)


def check(result, layers, classes, log):
    exact = [values.astype(float) for values in layers.values()]
    expected = [
        [np.median(values[classes == number]) if number in classes else np.nan for values in exact]
        for number in range(1, classes.max() + 1)
    ]
    columns = [result.summary.columns.index((f"Median {name}", float)) for name in layers]
    np.testing.assert_allclose(
        np.array(result.summary.rows)[:, columns].astype(float), expected, 1e-6
    )
    for described in (result.model, result.legend):
        np.testing.assert_allclose(medians_of(described), expected, 1e-6)
    found = [medians[0] for medians in expected if np.isfinite(medians[0])]
    assert all(log.mentions(f"medians: K {median:.6g}") for median in found)
    return expected


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("kmeans", {"clusters": 3}),
        ("kmeans", {"clusters": 3, "spatial": 1}),
        ("iwkmeans", {"clusters": 3}),
        ("gmm", {"clusters": 3}),
        ("som", {"columns": 3, "rows": 2}),
    ],
)
def test_spikes_count_in_the_medians_of_every_output(verb, options, tmp_path, log):
    layers, output, model = spiked(), tmp_path / "map.tif", tmp_path / "model.json"
    result = getattr(lithocluster, verb)(
        write_all(tmp_path, layers), output=output, model=model, feedback=log.feedback, **options
    )
    assert log.mentions('"K" has spikes')
    expected = check(result, layers, read(output), log)
    opened = open_result(output, load_driver("rasterio"))
    for saved in (read_model(model), opened.model):
        np.testing.assert_allclose(medians_of(saved), expected, 1e-6)
    shown = [[spread.median if spread else np.nan for spread in row.layers] for row in opened.rows]
    np.testing.assert_allclose(shown, expected, 1e-6)


def test_a_model_applied_elsewhere_keeps_its_names_and_gives_the_medians_there(log):
    model = lithocluster.kmeans(spiked(), clusters=3).model
    layers = {name: values + np.float32(0.2) for name, values in spiked().items()}
    result = lithocluster.apply(layers, model, feedback=log.feedback)
    check(result, layers, result.classes, log)
    assert [each.character for each in result.model.classes] == [
        each.character for each in model.classes
    ]


def test_taught_classes_have_the_medians_of_all_that_they_are_given(log):
    layers, truth = units(noise=1)
    table = {name: values.ravel() for name, values in layers.items()}
    labels = [f"unit {unit}" if row % 20 == 0 else "" for row, unit in enumerate(truth.ravel())]
    result = lithocluster.lvqtable(
        table | {"unit": labels}, class_field="unit", feedback=log.feedback
    )
    check(result, table, result.classes, log)
