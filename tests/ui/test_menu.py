"""The menu and the demo, from the plugin's ZIP in the real QGIS desktop."""

import re
import subprocess
import sys

import pytest

from lithocluster.scripts.package import ROOT
from lithocluster.tests.support.desktop import run_in_desktop

LAYERS = ["K", "Th", "U", "Mag", "Gravity", "Resistivity"]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return run_in_desktop("menu_in_desktop.py", tmp_path_factory.mktemp("menu"))


def test_the_menu_and_the_button_offer_the_same_entries(seen):
    assert seen["entries"] == [
        *("Open Demo Survey", "Class Explorer", "Cluster for a first map (Sphered K-means)…"),
        "Cluster with learnt weights (IW k-means++)…",
        "Cluster for gradual change (Self-organising map)…",
        *("Map sheet…", "Example Models", "Manual"),
    ]
    assert seen["button"]


def test_the_dock_is_hidden_until_it_is_asked_for(seen):
    assert seen["dock"] == [False, True]


def test_the_dock_opens_after_a_first_run_but_not_against_the_users_will(seen):
    assert seen["dock after runs"] == [True, False]


def test_each_main_tool_opens_its_dialog_whose_help_button_opens_the_manual(seen):
    clustering = [[tool, "rasters.md"] for tool in ("kmeans", "iwkmeans", "som")]
    assert seen["dialogs"] == [*clustering, ["mapsheet", "interpreting.md"]]
    assert seen["manual"] == "index.md"


def test_every_example_opens_and_none_is_copied_or_can_be_saved_over(seen):
    texts = [path.read_text() for path in sorted(ROOT.glob("examples/*.model3"))]
    tags = [re.search(r'<Option [^>]*"model_name"[^>]*>', text)[0] for text in texts]
    assert seen["examples"] == [re.search('value="(.*?)"', tag)[1] for tag in tags]
    assert (seen["designer"], seen["copied"]) == (["Seismic facies", ""], [])


def test_without_the_packages_the_demo_shows_its_layers_and_offers_them(seen):
    layers = [[name, name == "K"] for name in LAYERS]
    assert seen["waiting"]["tree"] == [["Demo survey", layers], ["Outcrops", []]]
    (offer,) = seen["waiting"]["messages"]
    assert "will appear once you install" in offer


def test_once_they_are_there_the_demo_finishes_a_styled_map_by_itself(seen):
    finished = seen["finished"]
    layers = [["Demo classes (K-means)", True], *([name, False] for name in LAYERS)]
    assert finished["tree"] == [["Demo survey", layers], ["Outcrops", []]]
    assert len(finished["legend"]) >= 4 and any("high Th" in text for text in finished["legend"])
    assert finished["dock"] and not any("missing" in text for text in finished["messages"])


def test_the_tutorial_lists_the_classes_that_the_demo_has(seen):
    tutorial = (ROOT / "docs/guide/tutorial.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| (\d+ · .+?) \|", tutorial, re.MULTILINE)
    assert listed == [row.rpartition(" · ")[0] for row in seen["finished"]["legend"]]


def test_the_demo_zooms_to_its_map_and_keeps_the_crs_of_the_project(seen):
    finished = seen["finished"]
    assert finished["crs"] == "EPSG:3857"
    assert finished["in view"] and finished["share of view"] > 0.3


def test_asking_again_adds_nothing(seen):
    assert seen["again"] == seen["finished"]["tree"]


def test_a_second_demo_leaves_the_files_of_the_first(seen):
    assert len(seen["files after"]) == 2 * len(seen["files before"]) > 0
    assert seen["files before"].items() <= seen["files after"].items()


def test_a_demo_does_not_follow_the_user_into_another_project(seen):
    assert seen["new project"] == []


def test_unloading_in_the_middle_of_the_demo_leaves_nothing(seen):
    assert (seen["left"], seen["map after unload"]) == ([], False)


def test_the_demo_layers_need_only_numpy_and_gdal(tmp_path):
    script = """
import pathlib, sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "threadpoolctl", "minisom", "rasterio"]))
from lithocluster.core.demo import write_survey
write_survey(pathlib.Path(sys.argv[1]))
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert {path.stem for path in tmp_path.glob("*.tif")} == {*LAYERS, "truth"}
