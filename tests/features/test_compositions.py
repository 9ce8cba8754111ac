"""The clr transform on rows that lack some parts."""

import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import lithocluster
from lithocluster.tests.support.surveys import agreement

TRUTH = np.arange(900) % 3
MEANS = {
    "Si": (5e5, 6e5, 7e5),
    "Zr": (60, 120, 240),
    "Nb": (30, 3, 12),
    "Sr": (100, 700, 300),
    "Y": (40, 20, 10),
}
CLR = {"transforms": "*: clr", "clusters": 3}


def assays(gap_every=0):
    """Each row is diluted by its own factor. One row in `gap_every` lacks each element."""
    random = np.random.default_rng(0)
    dilution = random.uniform(0.1, 1, len(TRUTH))
    table = {}
    for index, (name, means) in enumerate(MEANS.items()):
        table[name] = np.array(means)[TRUTH] * dilution * random.lognormal(0, 0.08, len(TRUTH))
        if gap_every:
            table[name][index::gap_every] = np.nan
    return table


@pytest.mark.parametrize("gap_every", [5, 50], ids=["no complete row", "few gaps"])
@pytest.mark.parametrize("verb", ["kmeanstable", "iwkmeanstable", "gmmtable"])
def test_a_row_is_classified_from_the_parts_that_it_has(verb, gap_every):
    result = getattr(lithocluster, verb)(assays(gap_every), **CLR)
    assert result.classes.all() and agreement(result.classes, TRUTH) > 0.99


@pytest.mark.parametrize("missing", [["Si"], ["Nb", "Y"]])
def test_its_distance_is_the_mahalanobis_distance_of_its_subcomposition(missing, tmp_path):
    table, path = assays(), tmp_path / "model.json"
    whole = lithocluster.kmeanstable(table, scaling="sphere-all", model=path, **CLR).classes
    logs = np.log([values for name, values in table.items() if name not in missing])
    ratios = (logs[1:] - logs[0]).T
    centres = [ratios[whole == number].mean(axis=0) for number in (1, 2, 3)]
    inverse = np.linalg.inv(np.cov(ratios.T, ddof=0))
    expected = cdist(ratios, centres, "mahalanobis", VI=inverse)
    for name in missing:
        table[name][1:] = np.nan
    result = lithocluster.applytable(table, path)
    np.testing.assert_allclose(result.distance[1:], expected.min(axis=1)[1:], atol=0.01)


def test_the_log_counts_what_the_output_holds(log):
    table = assays(50)
    for name in ("Si", "Zr", "Nb", "Sr"):
        table[name][10:17] = np.nan
    result = lithocluster.kmeanstable(table, min_values=1, feedback=log.feedback, **CLR)
    assert np.flatnonzero(result.classes == 0).tolist() == list(range(10, 17))
    assert log.mentions("Classified 893 rows")
    assert log.mentions("Rows with gaps, classified", ": 90.")
    assert log.mentions("Rows left unclassified", "clr", ": 7.")


def test_a_model_without_typical_ratios_needs_every_part(tmp_path, log):
    path = tmp_path / "model.json"
    lithocluster.kmeanstable(assays(), model=path, **CLR)
    document = json.loads(path.read_bytes())
    del document["transforms"]["steps"][0]["typical"]
    path.write_text(json.dumps(document))
    result = lithocluster.applytable(assays(50), path, feedback=log.feedback)
    assert np.array_equal(result.classes > 0, result.used == 5)
    assert log.mentions("Rows left unclassified", ": 90.") and not log.mentions("Rows with gaps")


@pytest.mark.parametrize("spatial", [0, 1])
def test_cells_of_a_grid_are_classified_alike(spatial):
    layers = {name: values.reshape(-1, 3).T.reshape(30, 30) for name, values in assays(7).items()}
    result = lithocluster.kmeans(layers, partial=True, spatial=spatial, **CLR)
    assert result.classes.all()
    assert agreement(result.classes, np.sort(TRUTH).reshape(30, 30)) > 0.99


def test_taught_classes_take_rows_that_lack_a_part():
    labels = [f"unit {unit}" if row < 300 else "" for row, unit in enumerate(TRUTH)]
    table = assays(5) | {"unit": labels}
    result = lithocluster.lvqtable(table, class_field="unit", transforms="*: clr")
    assert result.classes.all() and agreement(result.classes, TRUTH) > 0.99


def test_ilr_keeps_the_aitchison_distance_and_is_stored(tmp_path):
    from scipy.spatial.distance import pdist

    parts = np.random.default_rng(0).lognormal(size=(4, 60))
    table = dict(zip(["Si", "Al", "Fe", "Ca"], parts, strict=True))
    path = tmp_path / "model.json"
    result = lithocluster.kmeanstable(table, clusters=3, transforms="*: ilr", model=path)
    ratios = result.model.transforms.apply(parts, None)
    logs = np.log(parts)
    np.testing.assert_allclose(pdist(ratios[:3].T), pdist((logs - logs.mean(axis=0)).T))
    np.testing.assert_allclose(ratios[2], (logs[2] - logs[3]) / np.sqrt(2))
    diluted = {name: values * np.linspace(0.1, 1, 60) for name, values in table.items()}
    np.testing.assert_array_equal(lithocluster.applytable(diluted, path).classes, result.classes)
