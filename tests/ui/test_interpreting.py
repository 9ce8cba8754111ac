"""Two public surveys, from the first run to polygons, in the real QGIS desktop.

To see the screenshots, give pytest a `--basetemp`.
"""

import json
import shutil

import pytest

from lithocluster.tests.support.desktop import run_in_desktop
from lithocluster.tests.support.surveys import real

# The folder of each survey, the layers of its first run, and the two that are swapped
SURVEYS = {
    "edgeroi": (
        "surveys/edgeroi",
        [
            ["potassium_pct", "thorium_ppm", "u_over_th", "dem", "landsat_pc1"],
            "landsat_pc1",
            "landsat_pc2",
        ],
    ),
    "sir-samuel": (
        "sir-samuel",
        [["k_15v5", "U_15v1", "U_TH_15", "gg_clip", "dem_foc2"], "U_TH_15", "tpi_300"],
    ),
}
GNEISS = "Gneiss [%1%] é"


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interpreting")
    for survey, (source, (used, _, spare)) in SURVEYS.items():
        (folder / survey).mkdir()
        for path in real(source, *used, spare):
            shutil.copyfile(path, folder / survey / path.name)
    plan = {survey: layers for survey, (_, layers) in SURVEYS.items()}
    (folder / "plan.json").write_text(json.dumps(plan), "utf-8")
    return run_in_desktop("interpret_in_desktop.py", folder)


@pytest.fixture(params=SURVEYS)
def seen(request, session):
    return session[request.param] | {"plan": SURVEYS[request.param][1]}


def test_a_merged_class_joins_its_names_and_the_rest_keep_their_order(seen):
    granite, merged, *rest = seen["merged"]
    assert sorted(merged.split(" + ")) == ["Alluvium", "Basalt"]
    assert [granite, *rest] == ["Granite", "Sandstone", "Laterite", GNEISS]


def test_undo_keeps_a_name_typed_since_and_redo_brings_back_the_rest(seen):
    merged = seen["merged"][1]
    assert seen["split"] == ["Monzogranite", merged, "Arkose", "Laterite", GNEISS, "Quartzite"]
    assert seen["undone"] == ["Monzogranite", merged, "Sandstone", "Laterite", GNEISS]
    assert seen["redone"] == seen["split"]
    assert seen["undone after the move"] == seen["undone"]


def test_the_layer_is_swapped_and_the_runs_are_shown_side_by_side(seen):
    used, out, spare = seen["plan"]
    assert set(seen["layers"]) == {*used, spare} - {out}
    assert seen["previewed"]
    assert seen["side by side"] == ["map_v3.tif", "map_v4.tif"]


def test_every_name_survives_the_new_run_and_the_move(seen):
    assert not seen["invalid"]
    assert seen["reopened map_v3"] == seen["split"]
    assert seen["reopened map_v4"] == seen["final"]
    assert seen["lost"] in seen["final"]
    former_names, former_notes = zip(*seen["former"], strict=True)
    typed = {*seen["split"], "Basalt", "Alluvium", "Sandstone"}
    assert typed <= {*seen["run again"], *former_names}
    # The other layers still show these three in both surveys.
    assert {"Monzogranite", "Arkose", GNEISS} <= set(seen["run again"])
    assert "Sampled in 2019" in [*seen["notes"], *former_notes]


def test_the_polygons_have_the_names_of_the_map(seen):
    assert seen["polygons"] == sorted(seen["final"])
    assert seen["in view"]


def test_no_file_is_asked_for(session):
    assert session["asked"] == []
