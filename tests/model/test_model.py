import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lithocluster
from lithocluster.core.errors import ModelError, OutputError
from lithocluster.tests.support.surveys import read, units, write, write_all


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    recipe = "K: clip 0 100, log; Th: angle; U: asinh"
    return path, lithocluster.kmeans(units()[0], clusters=3, model=path, transforms=recipe)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("kmeans", {"clusters": 5, "min_opacity": 10, "solid_from": 0.8}),
        ("kmeans", {"metric": "squared"}),
        ("iwkmeans", {"clusters": 4}),
        ("som", {}),
    ],
)
def test_a_saved_model_gives_the_same_files_from_the_same_input(
    tmp_path, survey, driver, verb, options
):
    names = ["output", "distance", "rgb"] + ["silhouette"] * (verb != "som")
    first, second = ({n: tmp_path / f"{n}{run}.tif" for n in names} for run in (1, 2))
    model = tmp_path / "model.json"
    getattr(lithocluster, verb)(survey, model=model, driver=driver, **first, **options)
    lithocluster.apply(survey[::-1], model, driver=driver, **second)
    for name in names:
        for suffix in (".tif", ".qml"):
            files = [paths[name].with_suffix(suffix).read_bytes() for paths in (first, second)]
            assert files[0] == files[1]


def test_another_area_keeps_the_classes_and_gets_its_own_shares(saved):
    path, fitted = saved
    west = {name.lower(): values[:, :45] for name, values in units()[0].items()}
    result = lithocluster.apply({"extra": np.full((60, 45), np.nan), **west}, path)
    np.testing.assert_array_equal(result.classes, fitted.classes[:, :45])
    assert sorted(row.split(" · ")[2] for row in result.legend.labels()) == ["0%", "33%", "67%"]


def test_a_missing_layer_is_named_and_order_can_stand_in_for_names(saved):
    path, fitted = saved
    renamed = dict(zip(["K", "Th", "uranium"], units()[0].values(), strict=True))
    with pytest.raises(ModelError, match=r'needs "U", but the layers given are .*"uranium"'):
        lithocluster.apply(renamed, path)
    by_order = lithocluster.apply(renamed, path, by_order=True)
    np.testing.assert_array_equal(by_order.classes, fitted.classes)


def test_layers_that_only_their_order_tells_apart_are_not_matched_by_name(tmp_path):
    values = units()[0].values()
    paths = [
        write(tmp_path / (digit * 32) / "OUTPUT.tif", v)
        for digit, v in zip("abc", values, strict=True)
    ]
    model = lithocluster.kmeans(paths, clusters=3).model
    assert model.layers == ("OUTPUT", "OUTPUT (2)", "OUTPUT (3)")
    with pytest.raises(ModelError, match='Several layers are called "OUTPUT"'):
        lithocluster.apply(paths[::-1], model)


def test_a_multiband_model_fits_a_file_of_another_name(tmp_path):
    bands = np.array(list(units()[0].values()))
    fitted = lithocluster.kmeans(write(tmp_path / "north.tif", bands), clusters=3)
    applied = lithocluster.apply(write(tmp_path / "south.tif", bands), fitted.model)
    np.testing.assert_array_equal(applied.classes, fitted.classes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_model_saved_again_by_an_editor_still_works(tmp_path, encoding):
    layers = dict(zip(["Potássio", "Tório", "铀"], units()[0].values(), strict=True))
    path = tmp_path / "model.json"
    fitted = lithocluster.kmeans(layers, clusters=3, model=path)
    text = json.dumps(json.loads(path.read_bytes()), indent=2, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    lithocluster.apply(write_all(tmp_path, layers), path, output=tmp_path / "out.tif")
    np.testing.assert_array_equal(read(tmp_path / "out.tif"), fitted.classes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: '{"type": "FeatureCollection"}', "not a LithoCluster model"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "version 99.*Update"),
        (lambda text: text.replace('"prototypes"', '"x"'), "'prototypes' is missing"),
        (lambda text: text.replace('"class_of": [0', '"class_of": [7'), "'class_of' has the wrong"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(tmp_path, saved, change, message):
    (tmp_path / "bad.json").write_text(
        change(saved[0].read_text(encoding="utf-8")), encoding="utf-8"
    )
    with pytest.raises(ModelError, match=message):
        lithocluster.apply(units()[0], tmp_path / "bad.json")


@settings(max_examples=150)
@given(st.data())
def test_any_change_to_a_model_gives_a_map_or_our_own_error(saved, data):
    document = parent = json.loads(saved[0].read_text(encoding="utf-8"))
    while True:
        key = data.draw(
            st.sampled_from(list(parent if isinstance(parent, dict) else range(len(parent))))
        )
        if not (
            isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 3))
        ):
            break
        parent = parent[key]
    parent[key] = data.draw(
        st.sampled_from([None, "x", -1, 0, 1e300, np.nan, [], [[1]], {}, 10**400])
    )
    path = saved[0].with_name("changed.json")
    path.write_text(json.dumps(document))
    try:
        result = lithocluster.apply({n: v[:4] for n, v in units()[0].items()}, path)
    except ModelError as error:
        assert "changed.json" in str(error) or "needs" in str(error)
    else:
        assert set(np.unique(result.classes)) <= {1, 2, 3}


def test_a_som_has_no_silhouette_to_write(tmp_path):
    model = lithocluster.som(units()[0]).model
    with pytest.raises(OutputError, match="no silhouette"):
        lithocluster.apply(units()[0], model, silhouette=tmp_path / "s.tif")
