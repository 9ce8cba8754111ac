"""Grouping and subdividing classes, through the Processing registry."""

import json
from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    Qgis,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
)
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import silhouette_samples

import lithocluster
from lithocluster.core.errors import ModelError, SettingError
from lithocluster.core.feedback import Feedback
from lithocluster.core.interpret.group import ClassGroup, group_text, read_groups
from lithocluster.core.methods.centres import cut_tree, ward_merges
from lithocluster.core.model.storage import read_model
from lithocluster.tests.support.rendering import legend_rows, result_layers
from lithocluster.tests.support.surveys import (
    agreement,
    cells,
    features,
    load,
    read,
    units,
    write_all,
)


@pytest.fixture
def run(project):
    """Runs a tool on a fitted survey or an earlier result, which the new result can stand for."""
    import processing

    def run(tool, earlier, **parameters):
        feedback = QgsProcessingFeedback()
        given = {"INPUT": earlier["INPUT"], "MODEL": earlier["MODEL"]}
        given |= dict.fromkeys(["OUTPUT", "OUTPUT_MODEL"], "TEMPORARY_OUTPUT") | parameters
        results = processing.run(f"lithocluster:{tool}", given, feedback=feedback)
        model = results.get("OUTPUT_MODEL")
        return results | {"INPUT": given["INPUT"], "MODEL": model, "log": feedback.textLog()}

    return run


def fitted(folder, layers, method=lithocluster.kmeans, **options):
    paths = list(map(str, write_all(folder, layers)))
    output, model = str(folder / "classes.tif"), str(folder / "model.json")
    method(paths, output=output, model=model, **options)
    return {"INPUT": paths, "MODEL": model, "OUTPUT": output}


def classes_of(result):
    return read_model(Path(result["MODEL"])).classes


@pytest.fixture(scope="module")
def five(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("five"), units(5, noise=0.7)[0], clusters=5)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    return fitted(folder, units(4)[0], lithocluster.som, columns=6, rows=6)


@pytest.mark.parametrize(
    "text",
    [
        "1-3,7: fluid\n5",
        " 1 \u2013 3, 7 : fluid ;5;",
        "3-1 and 7 = fluid\r\n\r\n5:",
        "fluid: 1 to 3 7; 5",
        "1\u20142: fluid; 5; 2, 3, 7: Fluid",
    ],
)
def test_groups_are_read_as_people_type_them(text):
    assert read_groups(text, 7) == [ClassGroup((0, 1, 2, 6), "fluid"), ClassGroup((4,))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1-3: a; 3-4: b", 'Class 3 is in two groups, "1-3: a" and "3-4: b"'),
        ("1-999999999", "has class 999999999, but the model's classes are 1 to 7"),
        ("0, 1", "has class 0"),
        ("granite", "cannot be read"),
        ("1-2: a, 3-4: b", "Put each group on a line of its own"),
        ("1.5", "cannot be read"),
    ],
)
def test_a_faulty_list_is_explained(text, message):
    with pytest.raises(SettingError, match=message):
        read_groups(text, 7)


def test_a_name_in_double_quotes_may_hold_anything():
    text = '1: "Unit 2: a; b=c" ; "7: ""x""" = 2\n3: 5" core; 4: 6" core; 5: “d;e”'
    names = ["Unit 2: a; b=c", '7: "x"', '5" core', '6" core', "d;e"]
    assert read_groups(text, 7) == [ClassGroup((n,), name) for n, name in enumerate(names)]
    random = np.random.default_rng(0)
    for _ in range(300):
        words = ("".join(random.choice(list('";:=“”1a,-'), size)) for size in (4, 5))
        groups = [ClassGroup((n,), word) for n, word in enumerate(words)]
        assert read_groups(";".join(map(group_text, groups)), 7) == groups


def test_weighted_ward_equals_scipys_on_repeated_points():
    random = np.random.default_rng(0)
    points, weights = random.normal(size=(40, 3)), random.integers(1, 9, 40)
    merges = ward_merges(points, weights, Feedback())
    tree = linkage(points.repeat(weights, axis=0), "ward")
    for count in range(2, 20):
        assert (
            agreement(cut_tree(merges, count).repeat(weights), fcluster(tree, count, "maxclust"))
            == 1
        )


def test_a_group_is_exactly_its_members_and_the_rest_follow_unchanged(run, five):
    result = run("group", five, GROUPS="2, 4\u20135: fluid")
    before, after = read(five["OUTPUT"]), read(result["OUTPUT"])
    assert (after == np.array([0, 2, 1, 3, 1, 1])[before]).all()
    old, new = classes_of(five), classes_of(result)
    assert new[1:] == (old[0], old[2])
    assert new[0].character == "fluid"
    layers = load(map(Path, five["INPUT"]))
    assert new[0].medians == pytest.approx(np.median(cells(layers, after == 1), axis=0), abs=0.01)


def test_groups_fade_by_their_own_silhouette(run, tmp_path):
    nodes = fitted(tmp_path, units(4)[0], lithocluster.som, columns=6, rows=6, spatial=0)
    result = run("group", nodes, CLUSTERS=3, SILHOUETTE="TEMPORARY_OUTPUT")
    groups, opacity = read(result["OUTPUT"], [1, 2])
    model = read_model(Path(result["MODEL"]))
    table = features(model, cells(load(map(Path, nodes["INPUT"])), groups > 0))
    exact = silhouette_samples(table, groups.ravel())
    assert np.abs(read(result["SILHOUETTE"]).ravel() - exact).mean() < 0.01
    assert opacity.min() < opacity.max() == 255
    assert (model.prototypes == read_model(Path(nodes["MODEL"])).prototypes).all()


def test_nodes_group_themselves_into_the_true_units_and_the_log_can_be_typed_back(run, nodes):
    result = run("group", nodes)
    assert agreement(read(result["OUTPUT"]), units(4)[1]) > 0.995
    listed = result["log"].split("in order:\n")[1].splitlines()[:4]
    again = run("group", nodes, GROUPS="\n".join(listed))
    assert (read(again["OUTPUT"]) == read(result["OUTPUT"])).all()


def test_nodes_that_won_no_cell_can_stay_classes(run, nodes):
    hits = np.bincount(read(nodes["OUTPUT"]).ravel(), minlength=37)[1:]
    assert (hits[18:] == 0).any()
    result = run("group", nodes, GROUPS="1-18")
    assert (read(result["OUTPUT"], 2) == 255).all()
    assert (read(result["OUTPUT"]) == (read(nodes["OUTPUT"]).astype(int) - 17).clip(1)).all()


@pytest.mark.parametrize("number", [1, 4])
def test_subdividing_changes_no_cell_outside_the_class_and_loses_none(run, five, number):
    result = run("subdivide", five, CLASS=number, CLUSTERS=3)
    before, after = read(five["OUTPUT"]), read(result["OUTPUT"])
    assert (after == before)[before != number].all()
    assert set(np.unique(after[before == number])) == {number, 6, 7}
    old, new = classes_of(five), classes_of(result)
    assert [each.colour for each in new[:5]] == [each.colour for each in old]
    assert len({each.colour for each in new}) == 7
    assert new[6].character.startswith(old[number - 1].character + " (")


def test_subdividing_finds_the_phases_hidden_in_a_class(run, tmp_path):
    random = np.random.default_rng(0)
    truth = np.broadcast_to(np.arange(90) // 18, (60, 90))
    means = np.array([[0, 9, 18, 18, 18], [0, 9, -2, 0, 2]])
    layers = dict(zip("KU", means[:, truth] + random.normal(50, 0.2, (2, 60, 90)), strict=True))
    survey = fitted(tmp_path, layers, clusters=3)
    result = run("subdivide", survey, CLASS=int(read(survey["OUTPUT"])[0, -1]))
    after = read(result["OUTPUT"])
    assert agreement(after, truth) == 1
    assert classes_of(result)[after[0, -1] - 1].character.endswith("(higher U)")


def test_revisions_chain_and_apply_repeats_them_even_where_layers_are_missing(run, tmp_path):
    layers = units(4, noise=0.6)[0]
    layers["K"][:20] = np.nan
    survey = fitted(tmp_path, layers, clusters=4, partial=True)
    first = run("subdivide", survey, CLASS=2, CLUSTERS=2)
    before, split = read(survey["OUTPUT"]), read(first["OUTPUT"])
    assert (np.where(split == 5, 2, split) == before).all()
    assert {2, 5} < set(split[:20].ravel())
    second = run("group", first, GROUPS="1, 5")
    merged = read(second["OUTPUT"])
    assert (merged == np.where(split == 5, 1, split)).all()
    third = run("subdivide", second, CLASS=1, CLUSTERS=2, DISTANCE="TEMPORARY_OUTPUT")
    last = read(third["OUTPUT"])
    assert (np.where(last == 5, 1, last) == merged).all()
    applied = run("apply", third, DISTANCE="TEMPORARY_OUTPUT")
    assert (read(applied["OUTPUT"], [1, 2]) == read(third["OUTPUT"], [1, 2])).all()
    assert (read(applied["DISTANCE"]) == read(third["DISTANCE"])).all()


def test_a_node_can_be_subdivided(run, nodes):
    before = read(nodes["OUTPUT"])
    number = int(np.bincount(before.ravel()).argmax())
    after = read(run("subdivide", nodes, CLASS=number, CLUSTERS=2)["OUTPUT"])
    assert after.max() == 37
    assert (np.where(after == 37, number, after) == before).all()


@pytest.mark.parametrize(("key", "value"), [("parents", [5]), ("class_of", [0, 6])])
def test_a_damaged_split_is_refused(run, five, key, value):
    path = Path(run("subdivide", five, CLASS=1, CLUSTERS=2)["MODEL"])
    document = json.loads(path.read_text(encoding="utf-8"))
    document["splits"][0][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ModelError, match=key):
        read_model(path)


@pytest.mark.parametrize(
    ("tool", "parameters", "message"),
    [
        ("group", {"GROUPS": "1-5"}, "One group holds every class"),
        ("group", {"GROUPS": "1-6"}, "classes are 1 to 5"),
        ("group", {"CLUSTERS": 5}, "too few to merge into 5"),
        ("group", {"CLUSTERS": 1}, "One group makes no map"),
        ("subdivide", {"CLASS": 6}, "There is no class 6"),
        ("subdivide", {"CLUSTERS": 1}, "One part is no split"),
        ("subdivide", {"CLUSTERS": 900}, "too few for 900 parts"),
    ],
)
def test_what_cannot_be_done_is_explained(run, five, tmp_path, tool, parameters, message):
    with pytest.raises(QgsProcessingException, match=message):
        run(tool, five, OUTPUT=str(tmp_path / "map.tif"), **parameters)
    assert not list(tmp_path.iterdir())


def test_a_processing_model_passes_temporary_models_along(project, nodes):
    import processing

    source = QgsProcessingModelChildParameterSource
    model = QgsProcessingModelAlgorithm("facies")
    steps = {
        "group": {"MODEL": nodes["MODEL"], "GROUPS": "1-18: south; 19-36: north"},
        "subdivide": {"CLASS": 2, "CLUSTERS": 2},
    }
    for tool, values in steps.items():
        step = QgsProcessingModelChildAlgorithm(f"lithocluster:{tool}")
        step.setChildId(tool)
        step.addParameterSources("INPUT", list(map(source.fromStaticValue, nodes["INPUT"])))
        step.addParameterSources("MODEL", [source.fromChildOutput("group", "OUTPUT_MODEL")])
        for name, value in values.items():
            step.addParameterSources(name, [source.fromStaticValue(value)])
        if tool == "subdivide":
            output = QgsProcessingModelOutput("map", "map")
            output.setChildId(tool)
            output.setChildOutputName("OUTPUT")
            step.setModelOutputs({"map": output})
        model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    (destination,) = model.destinationParameterDefinitions()
    processing.runAndLoadResults(model, {destination.name(): "TEMPORARY_OUTPUT"})
    (layer,) = result_layers(project)
    assert [row[:9] for row in legend_rows(layer)] == ["1 · south", "2 · north", "3 · north"]


@pytest.mark.parametrize("tool", ["group", "subdivide", "similar"])
def test_few_parameters_are_up_front_and_all_have_help(qgis, tool):
    algorithm = qgis.processingRegistry().algorithmById(f"lithocluster:{tool}")
    every = algorithm.parameterDefinitions()
    hidden = Qgis.ProcessingParameterFlag.Advanced
    assert sum(not (each.flags() & hidden or each.isDestination()) for each in every) <= 4
    assert all(each.help() for each in every)
    assert not algorithm.icon().pixmap(16).isNull()
