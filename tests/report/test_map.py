"""What a reader does with a report: point, click, zoom, save, print, and read it on a phone."""

import numpy as np
import pytest

import lithocluster
from lithocluster.tests.support import surveys
from lithocluster.tests.support.report_page import Report, map_pixels, pixels, printed_colour

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

FRAME = "#map .nsewdrag"
LAYOUT = "document.getElementById('map').layout"
TIP = "document.querySelector('.tip').textContent"


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Three stripes of 60 × 30 cells of 50 m, noisy enough for some cells to fade."""
    folder = tmp_path_factory.mktemp("stripes")
    paths = surveys.write_all(folder, surveys.units(noise=1)[0])
    return Report(folder / "r.html", lithocluster.kmeans, paths, clusters=3, spatial=0)


def in_colour(picture, result, number):
    return (result.model.classes[number - 1].colour == picture[:3].T).all(axis=2).T


def test_the_map_has_each_cell_s_colour_and_the_fade_can_be_switched_off(stripes, browser):
    browser.open(stripes.path)
    result = stripes.result
    assert result.opacity.min() < 128
    assert np.abs(map_pixels(browser)[3] - result.opacity.astype(int)).max() <= 8
    browser.click(".controls input")
    picture = map_pixels(browser)
    assert (picture[3] == 255).all()
    for number in (1, 2, 3):
        assert np.array_equal(in_colour(picture, result, number), result.classes == number)

    place = (FRAME, 75.5 / 90, 10.5 / 60)
    number = int(result.classes[10, 75])
    browser.point(*place)
    assert browser.ask(TIP).startswith(f"{number} · {result.model.classes[number - 1].character}")
    assert "503,77" in browser.ask(TIP)
    browser.click(*place)
    assert np.array_equal(np.ptp(map_pixels(browser)[:3], axis=0) > 30, result.classes == number)
    assert browser.ask("document.querySelector('.selected td').textContent") == str(number)
    assert not browser.errors


def test_the_scale_bar_follows_a_zoom_and_a_saved_picture_has_the_legend(stripes, browser):
    browser.open(stripes.path)
    layout = browser.ask(LAYOUT)
    assert layout["xaxis"]["range"] == [500_000, 504_500]
    assert layout["yaxis"]["range"] == [6_997_000, 7_000_000]
    bar = layout["shapes"][0]
    assert (bar["x1"] - bar["x0"], layout["annotations"][0]["text"]) == (1000, "1 km")
    view = "{'xaxis.range': [503000, 503900], 'yaxis.range': [6998000, 6998600]}"
    browser.ask(f"Plotly.relayout('map', {view}).then(() => 0)")
    layout = browser.ask(LAYOUT)
    assert (layout["shapes"][0]["x0"], layout["shapes"][0]["x1"]) == (503_000, 503_200)
    assert layout["annotations"][0]["text"] == "200 m"

    browser.ask("Plotly.downloadImage = (...given) => (window.saved = Plotly.toImage(...given)), 0")
    browser.click(".controls button")
    beside_the_map = pixels(browser.ask("saved"))[:, :, -860:]
    for number in (1, 2, 3):
        assert in_colour(beside_the_map, stripes.result, number).sum() > 400


def test_every_printed_figure_has_colour_and_no_blank_sheet_can_follow(stripes, browser, tmp_path):
    browser.open(stripes.path)
    browser.call("Emulation.setEmulatedMedia", media="print")
    below_the_last_table = browser.ask("""document.body.getBoundingClientRect().bottom
        - [...document.querySelectorAll("table")].at(-1).getBoundingClientRect().bottom""")
    browser.call("Emulation.setEmulatedMedia", media="")
    assert below_the_last_table < 1
    counts = printed_colour(browser, tmp_path)
    assert len(counts) == len(stripes.figures) and "pca" in stripes.figures
    assert min(counts) > 40, counts


def test_on_a_phone_text_keeps_its_size_and_a_swipe_on_a_figure_scrolls(browser, tmp_path):
    # Headings so long that some tables overflow in any font
    layers = {f"{name}_from_the_air": grid for name, grid in surveys.units()[0].items()}
    report = Report(tmp_path / "r.html", lithocluster.kmeans, layers, clusters=3, spatial=0)
    browser.use_phone()
    try:
        browser.open(report.path)
        assert browser.ask("[visualViewport.scale, document.documentElement.scrollWidth]") == [
            1,
            390,
        ]
        assert 300 < browser.ask(f"{LAYOUT}.width") < 390
        cues = browser.ask("""[...document.querySelectorAll(".scrolls > table")].map(table => [
            table.getBoundingClientRect().right > innerWidth,
            getComputedStyle(table.parentElement, "::before").content.includes("sideways")])""")
        assert [True, True] in cues and [False, False] in cues and [True, False] not in cues
        for figure in ("#map", "#pca"):
            start = browser.place(figure)
            before = browser.ask("scrollY")
            browser.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[start])
            for step in (30, 60, 90):
                moved = start | {"y": start["y"] - step}
                browser.call("Input.dispatchTouchEvent", type="touchMove", touchPoints=[moved])
            browser.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
            browser.ask("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            assert browser.ask("scrollY") > before + 20, figure
    finally:
        browser.use_phone(False)


def test_a_som_s_nodes_and_map_find_each_other(browser, tmp_path):
    layers = surveys.units(layers=2)[0]
    report = Report(tmp_path / "r.html", lithocluster.som, layers, columns=5, rows=3, spatial=0)
    browser.open(report.path)
    assert "prototype" in report.body
    assert report.figures["plane-0"]["data"][0]["text"] == [str(n) for n in range(1, 16)]
    classes = report.result.classes
    browser.click("#plane-0 .nsewdrag", 0.1, 0.15)  # the first of the top row
    assert browser.ask(TIP).startswith("Node 11: ")
    assert np.array_equal(
        (map_pixels(browser)[:3].T != (228, 231, 235)).any(axis=2).T, classes == 11
    )

    row, column = np.argwhere(classes != 11)[1000]
    browser.click(FRAME, (column + 0.5) / 90, (row + 0.5) / 60)
    numbers = report.figures["key"]["data"][0]
    for name in ("key", "plane-1"):
        (ring,) = browser.ask(f"document.getElementById('{name}').layout.shapes")
        centre = [(ring[f"{axis}0"] + ring[f"{axis}1"]) / 2 for axis in "xy"]
        assert centre == pytest.approx([numbers[axis][classes[row, column] - 1] for axis in "xy"])

    browser.ask("toggleClass(0)")
    small = pixels(browser.ask("document.querySelector('canvas[data-colours]').toDataURL()"))
    green = small[1, 5::10, 3::10][:, :60]  # which rises all along the colour ramp
    values = next(iter(layers.values()))[(np.arange(40) * 1.5 + 0.8).astype(int)]
    assert (
        np.corrcoef(
            green.mean(axis=0), values.mean(axis=0)[(np.arange(60) * 1.5 + 0.5).astype(int)]
        )[0, 1]
        > 0.9
    )
    assert not browser.errors


def test_a_heatmap_of_sixteen_columns_fits_a_phone_with_its_colour_bar(browser, tmp_path):
    options = {"columns": 16, "rows": 8, "epochs": 2, "spatial": 0}
    report = Report(tmp_path / "r.html", lithocluster.som, surveys.units(layers=1)[0], **options)
    browser.use_phone()
    try:
        browser.open(report.path)
        ticks = browser.ask("""[...document.querySelectorAll("#plane-0 .cbaxis text")].map(
            tick => tick.getBoundingClientRect().right)""")
        assert len(ticks) == 3 and max(ticks) < 378
        assert not browser.ask("document.querySelector('.overflows > #plane-0') !== null")
    finally:
        browser.use_phone(False)
