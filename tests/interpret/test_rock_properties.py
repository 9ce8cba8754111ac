"""Naming classes from ranges of rock properties."""

from math import inf, log10, nan

import numpy as np
import pytest
from qgis.core import (
    Qgis,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsRasterLayer,
    QgsVectorLayer,
)

import lithocluster
from lithocluster.core.errors import InputError, LithoClusterError
from lithocluster.core.interpret.rock_properties import RockUnit, rank_units
from lithocluster.core.interpret.rock_table import read_rock_units
from lithocluster.tests.support.rendering import legend_rows
from lithocluster.tests.support.surveys import read, units, write, write_all

TYPED = """Unit,Density (g/cm³),RESISTIVITY [Ω·m],Notes
Granite,2.61–2.69,428–1295,"pink, coarse"
Gneiss é,2.60 to 2.75,>100,
Shale,2.2-2.45,5-50,
"""
SAVED = """Rock properties;;;;
;;;;
Rock;density min;density max;Min. resistivity (ohm.m);Max. resistivity (ohm.m)
Granite;2,61;2,69;428;1.295
Gneiss é;2,6;2,75;100;
Shale;2,2;2,45;5;50
;;;;
"""
MERGED = """Unit\tDensity\t\tResistivity\t
\tmin\tmax\tmin\tmax
Granite\t2.61\t2.69\t428\t1,295
Gneiss é\t2.6\t2.75\t100\t
Shale\t2.2\t2.45\t5\t50
"""
VERDICTS = ["Gneiss é or Granite", "Shale", "no unit fits"]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """A map of three stripes, and the class of each."""
    folder, stripe = tmp_path_factory.mktemp("rocks"), units()[1] - 1
    noise = 1 + 0.002 * np.random.default_rng(0).normal(size=(2, *stripe.shape))
    layers = {
        "density": np.array([2.65, 2.3, 3.0])[stripe] * noise[0],
        "resistivity": np.array([800, 20, 60])[stripe] * noise[1],
    }
    lithocluster.kmeans(write_all(folder, layers), clusters=3, output=folder / "map.tif")
    return str(folder / "map.tif"), read(folder / "map.tif")[0, ::30].tolist()


@pytest.fixture
def name(project, classes):
    """The tool's results, with each stripe's rows and the log."""
    import processing

    def name(table, **parameters):
        feedback = QgsProcessingFeedback()
        parameters = {"INPUT": classes[0], "UNITS": table, "TABLE": "TEMPORARY_OUTPUT"} | parameters
        results = processing.run("lithocluster:nameclasses", parameters, feedback=feedback)
        ranks = results["TABLE"]
        rows = list((QgsVectorLayer(ranks) if isinstance(ranks, str) else ranks).getFeatures())
        stripes = [[row for row in rows if int(row["class"]) == n] for n in classes[1]]
        verdicts = [own[0]["verdict"] for own in stripes]
        return results | {"stripes": stripes, "verdicts": verdicts, "log": feedback.textLog()}

    return name


@pytest.fixture
def typed(tmp_path):
    (tmp_path / "rocks.csv").write_text(TYPED, "utf-8")
    return str(tmp_path / "rocks.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2.61–2.69", (2.61, 2.69)),
        (" 2,61 - 2,69 ", (2.61, 2.69)),
        ("2.610-2.690 g/cm3", (2.61, 2.69)),
        ("-5--2", (-5, -2)),
        ("−2 to −5", (-5, -2)),
        ("-5-2", (-5, 2)),
        ("1e-5-1E-3", (1e-5, 1e-3)),
        ("2×10^-3 … 0.01", (0.002, 0.01)),
        ("428–1 295", (428, 1295)),
        ("1,000–1,000,000", (1000, 1e6)),
        ("1 295,500–１３００", (1295.5, 1300)),
        (">100", (100, inf)),
        ("≤ -0,5", (-inf, -0.5)),
        ("10 ± 2", (8, 12)),
        (2.65, (2.65, 2.65)),
    ],
)
def test_a_range_is_read_as_typed(text, expected):
    assert read_rock_units([["Unit", "x"], ["A", text]], ["X"])[0].ranges == {"X": expected}


@pytest.mark.parametrize("text", ["428-1,295", "high", "428-95", "1-2-3", "100 200", "1.2.3", "5k"])
def test_doubtful_text_is_refused_with_its_row_and_value(text):
    with pytest.raises(InputError, match=rf'Row 3 .*"B".*"{text}"'):
        read_rock_units([["Unit", "x"], ["A", "1-2"], ["B", text]], ["x"])


def test_totals_and_a_row_of_units_of_measurement_are_not_rocks():
    rows = [["Unit", "d（SI）", "v, m/s"], ["", "g/cm3", "m/s"], ["A", "1-2", 3], ["Total", 3, 3]]
    assert read_rock_units(rows, ["d", "v"]) == [RockUnit("A", {"d": (1, 2), "v": (3, 3)})]


def test_misfits_are_in_widths_of_a_range_and_equal_ones_tie():
    ranges = {"a": (0.1, 0.3), "b": (0.7, 0.9), "c": (0.75, 0.95)}
    rocks = [RockUnit(name, {"x": span}) for name, span in ranges.items()]
    between, edge, unknown = rank_units([[0.5], [np.float32(0.3)], [nan]], ["x"], rocks)
    found = [(each.unit, each.rank, each.tied, each.misfit) for each in between.candidates]
    assert found == [("a", 1, True, 1), ("b", 1, True, 1), ("c", 3, False, 1.25)]
    assert (between.verdict, edge.verdict) == ("no unit fits", "a")
    assert unknown.verdict == "no values to judge"


def test_ranges_that_span_decades_are_judged_in_logarithm():
    rocks = [RockUnit("clay", {"rho": (1, 10)}), RockUnit("granite", {"rho": (1000, 10_000)})]
    ranking, negative = rank_units([[300], [-1]], ["rho"], rocks)
    assert [each.unit for each in ranking.candidates] == ["granite", "clay"]
    assert ranking.candidates[0].misfit == pytest.approx(3 - log10(300))
    assert negative.candidates[0].outside == ("rho too low",)


@pytest.mark.parametrize(
    ("text", "encoding"), [(TYPED, "utf-8-sig"), (SAVED, "utf-8"), (MERGED, "utf-16")], ids=range(3)
)
def test_every_layout_gives_the_same_verdicts(name, tmp_path, text, encoding):
    (tmp_path / "rocks.csv").write_text(text, encoding)
    results = name(str(tmp_path / "rocks.csv"))
    assert results["verdicts"] == VERDICTS
    ranks = [(row["unit"], row["rank"], row["tied"]) for row in results["stripes"][0]]
    assert ranks == [("Gneiss é", 1, "yes"), ("Granite", 1, "yes"), ("Shale", 3, "no")]
    assert "Granite: density 2.61 to 2.69; resistivity 428 to 1295" in results["log"]
    assert "Nearest: Gneiss é (density too high, resistivity too low)" in results["log"]


@pytest.mark.parametrize("ending", ["xlsx", "ods", "gpkg"])
def test_spreadsheets_and_databases_go_in_and_come_out(name, typed, tmp_path, ending):
    import processing

    saving = {"INPUT": typed, "OUTPUT": str(tmp_path / f"rocks.{ending}")}
    table = processing.run("native:savefeatures", saving)["OUTPUT"]
    assert name(table, TABLE=str(tmp_path / f"ranks.{ending}"))["verdicts"] == VERDICTS


def test_selected_rows_are_the_only_candidates(name, typed, project):
    layer = project.addMapLayer(QgsVectorLayer(typed, "rocks"))
    layer.selectByExpression("Unit = 'Granite'")
    results = name(QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True))
    assert results["verdicts"] == ["Granite", "no unit fits", "no unit fits"]


def test_the_renamed_map_has_the_verdicts_in_its_legend(name, typed, classes):
    rows = legend_rows(QgsRasterLayer(name(typed, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]))
    expected = [f"{n} · {verdict} · 33%" for n, verdict in zip(classes[1], VERDICTS, strict=True)]
    assert rows == sorted(expected)


def test_mistakes_get_plain_messages(name, typed, tmp_path):
    with pytest.raises(QgsProcessingException, match="would overwrite the input"):
        name(typed, TABLE=typed)
    with pytest.raises(QgsProcessingException, match="has no medians"):
        name(typed, INPUT=str(write(tmp_path / "other.tif", np.ones((4, 4), "uint8"))))
    for number, (text, message) in enumerate(
        [
            ("Unit,porosity\nA,1-2\n", 'any of "density", "resistivity"'),
            ("Unit,density\nA,2,61-2,69\n", "Row 2 .* more cells"),
            ("Unit,density min,density max\nA,3,2\n", "Row 2 .* above its maximum"),
            ("Unit,density,Density (SI)\nA,3,2\n", 'all describe "density"'),
        ]
    ):
        (tmp_path / f"{number}.csv").write_text(text)
        with pytest.raises(QgsProcessingException, match=message):
            name(str(tmp_path / f"{number}.csv"))


@pytest.fixture
def samples(tmp_path):
    """Three samples of each of the stripes' rocks."""
    rocks = [(2.65, 800), (2.3, 20), (3.0, 60)]
    rows = [f"{d + n / 500},{r + n}" for d, r in rocks for n in range(3)]
    (tmp_path / "samples.csv").write_text("\n".join(["density,resistivity", *rows]))
    return str(tmp_path / "samples.csv")


def test_a_tables_classes_are_named_and_the_table_is_safe(samples, typed, tmp_path):
    path = tmp_path / "classified.csv"
    result = lithocluster.kmeanstable(samples, clusters=3, output=path)
    before = path.read_bytes()
    for given in (path, result):
        rankings = lithocluster.nameclasses(given, typed).rankings
        assert [rankings[n - 1].verdict for n in result.classes[::3]] == VERDICTS
    with pytest.raises(LithoClusterError, match="is a table, and the renamed classes are a raster"):
        lithocluster.nameclasses(path, typed, output=tmp_path / "named.tif")
    with pytest.raises(LithoClusterError, match="would overwrite the input"):
        lithocluster.nameclasses(path, typed, table=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("output", ["classified.csv", "classified.gpkg", None])
def test_the_tool_names_a_tables_classes(processing, project, samples, typed, tmp_path, output):
    given = {"INPUT": samples, "FIELDS": ["density", "resistivity"], "CLUSTERS": 3}
    given["OUTPUT"] = str(tmp_path / output) if output else "TEMPORARY_OUTPUT"
    processing.runAndLoadResults("lithocluster:kmeanstable", given)
    (layer,) = project.mapLayers().values()
    given = {"RESULT": layer.id(), "UNITS": typed, "TABLE": "TEMPORARY_OUTPUT"}
    ranks = processing.run("lithocluster:nameclasses", given)["TABLE"]
    verdicts = {row["class"]: row["verdict"] for row in ranks.getFeatures()}
    assert [verdicts[int(row["cluster"])] for row in layer.getFeatures()][::3] == VERDICTS
    if output:
        with pytest.raises(QgsProcessingException, match="would overwrite the input"):
            processing.run("lithocluster:nameclasses", given | {"TABLE": str(tmp_path / output)})


def test_the_verbs_for_rasters_say_that_a_result_is_a_table(samples, tmp_path):
    path = tmp_path / "classified.csv"
    lithocluster.kmeanstable(samples, clusters=3, output=path)
    for verb in (
        lambda: lithocluster.polygons(path),
        lambda: lithocluster.visits(path),
        lambda: lithocluster.anomalies(path),
        lambda: lithocluster.compare(path, known_raster=path),
        lambda: lithocluster.slice3d(path, tmp_path / "slice.tif", at=10),
    ):
        with pytest.raises(InputError, match="is a table of classified rows"):
            verb()


def test_ranges_in_another_unit_of_measurement_get_a_note(log):
    rank_units([[2.65]], ["d"], [RockUnit("Granite", {"d": (2610, 2690)})], log.feedback)
    assert log.mentions('"d"', "units of measurement")


@pytest.mark.parametrize("tool", ["compare", "nameclasses"])
def test_the_tools_have_help_and_few_parameters(qgis, tool):
    tool = qgis.processingRegistry().algorithmById(f"lithocluster:{tool}")
    parameters, advanced = tool.parameterDefinitions(), Qgis.ProcessingParameterFlag.Advanced
    assert sum(not (p.isDestination() or p.flags() & advanced) for p in parameters) <= 4
    assert all(each.help() for each in parameters)
    assert tool.groupId() == "interpretation"
