"""The report of a 3D result, in a browser with no network."""

from dataclasses import replace

import numpy as np
import pytest
from rasterio.crs import CRS

import lithocluster
from lithocluster.core.mesh import Mesh
from lithocluster.core.report.data import ReportData, RunRecord, VolumeView
from lithocluster.core.report.page import write_report
from lithocluster.core.report.volume import depth_shares, solid_view
from lithocluster.tests.support import surveys
from lithocluster.tests.support.report_page import Report, printed_colour

TRACES = "document.getElementById('solid').data"
# Turned so that its columns run 3 east for every 4 north.
MESH = Mesh(
    np.array([100.0, 90, 70, 40]),
    np.array([60.0, 40, 0]),
    np.array([0.0, 10, 30, 60, 100]),
    frame=(500_000, 0.6, -0.8, 7_000_000, 0.8, 0.6),
)
CLASSES = np.array([[[0] * 4] * 2, [[1, 1, 2, 0], [1, 1, 2, 0]], [[1, 1, 2, 0], [3, 2, 2, 0]]])


@pytest.fixture(scope="module")
def model():
    return lithocluster.kmeans(surveys.units()[0], clusters=3).model


def solid(mesh=MESH, classes=CLASSES, count=3):
    return VolumeView(mesh, classes, np.array([0.0, 10, 30]), np.ones((2, count)))


def page(path, model, solid):
    evidence = ReportData(RunRecord("3D", "1", (), {}, ()), model=model, solid=solid)
    write_report(evidence, path, lithocluster.Feedback())
    return path


def test_each_class_is_a_closed_surface_at_its_true_place(browser, model, tmp_path):
    named = (replace(each, character="</script><b>%{x}") for each in model.classes)
    browser.open(page(tmp_path / "r.html", replace(model, classes=tuple(named)), solid()))
    browser.ask("document.querySelector('input').click()")  # puts the corner back
    assert not browser.errors and len(browser.requests) == 1
    volumes, corners = [], []
    for trace in browser.ask(TRACES):
        corners.append(np.array([trace[axis] for axis in "xyz"]).T)
        volumes.append(np.linalg.det(corners[-1][np.array([trace[k] for k in "ijk"]).T]).sum() / 6)
    assert np.abs(volumes) == pytest.approx([54_000, 114_000, 12_000])

    scene = browser.ask("document.getElementById('solid').layout.scene")
    axes = [scene[f"{axis}axis"] for axis in "xyz"]
    zero = [float(each["ticktext"][0].replace(",", "")) - each["tickvals"][0] for each in axes]
    plan = (500_000, 7_000_000), (500_006, 7_000_008), (499_968, 7_000_024), (499_974, 7_000_032)
    expected = {(east, north, up) for east, north in plan for up in (40, 70)}
    assert set(map(tuple, (corners[2] + zero).round(3).tolist())) == expected
    key = "[...document.querySelectorAll('#solid .legendtext')].map(each => each.textContent)"
    assert browser.ask(key) == [f"{number} · </script><b>%{{x}}" for number in (1, 2, 3)]


def test_a_click_in_the_key_switches_a_class_off(browser, model, tmp_path):
    browser.open(page(tmp_path / "r.html", model, solid()))
    box = browser.ask(
        "document.querySelector('#solid .legendtoggle').getBoundingClientRect().toJSON()"
    )
    browser.ask(
        "window.switched = new Promise(done => "
        "document.getElementById('solid').on('plotly_restyle', () => done(1))), 0"
    )
    click = {"x": box["x"] + 15, "y": box["y"] + 8, "button": "left", "clickCount": 1}
    for kind in ("mousePressed", "mouseReleased"):
        browser.call("Input.dispatchMouseEvent", type=kind, **click)
    browser.ask("switched")
    assert browser.ask(f"{TRACES}.map(each => each.visible ?? true)") == ["legendonly", True, True]


def test_the_view_opens_with_the_corner_that_faces_the_camera_cut_away(browser, model, tmp_path):
    mesh = Mesh(np.array([1.0, 0]), np.array([2.0, 1, 0]), np.array([0.0, 1, 2]))
    browser.open(page(tmp_path / "r.html", model, solid(mesh, np.array([[[1, 1], [2, 3]]]))))
    assert browser.ask(f"{TRACES}.map(each => each.i.length)") == [20, 12, 0]


def test_bodies_in_a_background_open_whole_and_without_it(browser, model, tmp_path):
    mesh = Mesh(np.array([1.0, 0]), np.array([2.0, 1, 0]), np.array([0.0, 1, 2]))
    view = replace(solid(mesh, np.array([[[1, 1], [2, 3]]])), volumes=np.array([[8.0, 1, 1]] * 2))
    browser.open(page(tmp_path / "r.html", model, view))
    shown = browser.ask(f"{TRACES}.map(each => [each.visible ?? true, each.i.length])")
    assert shown == [["legendonly", 20], [True, 12], [True, 12]]


def test_a_class_that_is_shown_alone_is_whole(browser, model, tmp_path):
    mesh = Mesh(np.array([1.0, 0]), np.array([2.0, 1, 0]), np.array([0.0, 1, 2]))
    browser.open(page(tmp_path / "r.html", model, solid(mesh, np.array([[[1, 1], [2, 3]]]))))
    for others, triangles in (("'legendonly'", 12), ("true", 0)):
        browser.ask(f"Plotly.restyle('solid', 'visible', {others}, [0, 1]).then(() => 0)")
        assert browser.ask(f"{TRACES}[2].i.length") == triangles


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_the_view_gives_depths_to_the_pointer_and_prints_in_colour(browser, model, tmp_path):
    mesh = Mesh(np.array([70.0, 40]), np.array([60.0, 0]), np.array([0.0, 60]))
    buried = replace(solid(mesh, np.ones((1, 1, 1), int)), ground=100.0)
    browser.open(page(tmp_path / "r.html", model, buried))
    browser.ask(
        "window.seen = new Promise(done => document.getElementById('solid').on('plotly_hover', "
        "() => done(document.querySelector('#solid .hovertext').textContent))), 0"
    )
    for across in (0.49, 0.5):
        browser.point("#solid", across, 0.45)
    text = browser.ask("Promise.race([seen, new Promise(done => setTimeout(done, 20000, ''))])")
    assert "Depth 30 to 60 m" in text and "Elevation 70 to 40 m" in text
    view, depths = printed_colour(browser, tmp_path)
    assert view > 3000 and depths > 3000


def test_ten_million_speckled_cells_of_120_nodes_make_a_page_under_8_mb(tmp_path):
    nodes = lithocluster.som(surveys.units()[0], columns=12, rows=10, epochs=2).model
    mesh = Mesh(-np.arange(101.0), -np.arange(251.0), np.arange(401.0))
    classes = np.random.default_rng(0).integers(1, 121, mesh.shape, np.uint8)
    path = page(tmp_path / "r.html", nodes, solid(mesh, classes, 120))
    assert path.stat().st_size < 6e6  # the other sections need up to 2 MB
    assert "thinned from 400 × 250 × 100 cells" in path.read_text(encoding="utf-8")


def test_a_thin_model_in_degrees_keeps_its_shape_and_states_its_exaggeration(model):
    # At 60° north, 2° by 1° is a square of 111 km. 1 km stretched 50 times is under half of that.
    crs = CRS.from_epsg(4326).to_wkt()
    mesh = Mesh(np.array([0.0, -1000]), np.array([60.5, 59.5]), np.array([10.0, 12]), crs=crs)
    slab = solid(replace(mesh, vertical="draped"), np.ones((1, 1, 1), int))
    view = solid_view(replace(slab, degrees=True), model)
    scene = view.exhibits[0].layout["scene"]
    east, north, up = scene["aspectratio"].values()
    assert "exaggerated 50 times" in view.text
    assert (east / north, up / north) == pytest.approx((1, 50 / 111.2), rel=0.01)
    assert scene["xaxis"]["title"]["text"] == "Longitude (degrees)"
    assert scene["zaxis"]["ticktext"][0] == "1,000"


def test_the_class_table_gives_volume_and_depth_in_place_of_area(tmp_path):
    # 10 × 10 columns of 100 m, with two levels of 50 m over six.
    (tmp_path / "mesh.msh").write_text("10 10 8\n0 0 300\n10*100\n10*100\n8*50\n")
    noise = np.random.default_rng(0).normal(0, 0.01, 800)
    np.savetxt(tmp_path / "density.mod", np.tile([2.0] * 2 + [2.7] * 6, 100) + noise)
    files = {"files": [tmp_path / "density.mod"], "mesh": tmp_path / "mesh.msh"}
    report = Report(tmp_path / "r.html", lithocluster.kmeans3d, clusters=2, **files)
    assert sorted(row[1:6] for row in report.table("Size")) == [
        ["200", "0.100", "25.0%", "0 to 100", "200 to 300"],
        ["600", "0.300", "75.0%", "100 to 400", "−100 to 200"],
    ]
    assert "Fills 25% of the model" in report.body
    assert not any(words in report.body for words in ("km²", "Area", "he map ", "he map<"))


def test_shares_are_of_the_volume_at_each_depth_and_depth_runs_downwards(model):
    volumes = np.array([[3.0, 1, 0], [0, 1, 1], [0, 0, 0]])
    (chart,) = depth_shares(
        VolumeView(MESH, CLASSES, np.array([0, 10, 30, 70]), volumes), model
    ).exhibits
    assert [max(bar["x"]) for bar in chart.data] == [0.9] * 3  # however small the class
    assert [bar["customdata"] for bar in chart.data] == [[75, 0], [25, 50], [0, 50]]
    assert (chart.data[0]["y"], chart.data[0]["width"]) == ([5, 20], [10, 20])
    assert chart.layout["yaxis"]["range"] == [30, 0]


def test_the_view_names_its_unit_as_the_layer_does(model):
    view = solid_view(solid(replace(MESH, unit=1200 / 3937)), model)
    assert view.exhibits[0].layout["scene"]["zaxis"]["title"]["text"] == "Elevation (US ft)"
