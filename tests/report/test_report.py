"""Each kind of report in a browser with no network, and its numbers against outside references."""

import base64
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from rasterio import Affine, MemoryFile
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import silhouette_score

import lithocluster
from lithocluster.core.errors import Cancelled
from lithocluster.core.report.data import ReportData, RunRecord
from lithocluster.core.report.layers import principal_components
from lithocluster.core.report.page import write_report
from lithocluster.core.wording import number
from lithocluster.tests.support import surveys
from lithocluster.tests.support.browser import PROGRAM, Browser
from lithocluster.tests.support.report_page import Report

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

HOSTILE = ("</script><img src=x>", "<b>K</b> & %{x} $a$", "<!--<script> {{7*7}}", "\"'&lt;é 2020")
CLASS_NAME = "<i>granite</i></td>"
SHARED = {"map", "pca", "correlations", "circle"}
LATTICE = {"key", "u_matrix", "hits", "training"}
INDICES = {"inertia", "silhouette", "calinski_harabasz", "davies_bouldin", "stability"}


def hostile():
    layers = dict(zip(HOSTILE, surveys.units(layers=4)[0].values(), strict=True))
    layers[HOSTILE[1]][:10, :40] = np.nan
    return layers


def grouped(**options):
    """A SOM whose left and right halves are two classes, applied to its own survey."""
    layers = hostile()
    model = lithocluster.som(layers, columns=6, rows=4, epochs=5, spatial=0).model
    classes = tuple(replace(model.classes[node], character=CLASS_NAME) for node in (0, 23))
    model = replace(model, class_of=np.arange(24) % 6 // 3, classes=classes)
    lithocluster.apply(layers, model, **options)


def crowded(**options):
    layers = np.random.default_rng(0).normal(size=(100, 50, 60)).astype("float32")
    named = {f"A long name for a band of the survey, number {n}": v for n, v in enumerate(layers)}
    lithocluster.kmeans(named, clusters=100, replicates=1, **options)


def blob(**options):
    lithocluster.choosek(list(np.random.default_rng(0).normal(size=(3, 50, 50))), **options)


# kind: (the run, the charts that it must have besides its cross-plots)
KINDS = {
    "kmeans": (
        lambda **options: lithocluster.kmeans(hostile(), partial=True, **options),
        SHARED | {"silhouettes"} | INDICES,
    ),
    "iwkmeans": (
        lambda **options: lithocluster.iwkmeans(hostile(), clusters=3, **options),
        SHARED | {"silhouettes", "weights", "convergence", "rivals"},
    ),
    "som": (
        lambda **options: lithocluster.som(hostile(), columns=40, rows=40, epochs=4, **options),
        SHARED | LATTICE,
    ),
    "grouped": (grouped, SHARED | LATTICE),
    "one layer": (
        lambda **options: lithocluster.kmeans(surveys.units(layers=1)[0], clusters=3, **options),
        {"map", "silhouettes", "histogram"},
    ),
    "crowded": (crowded, SHARED | {"silhouettes"}),
    "choosek": (blob, INDICES),
}


def pixels(png):
    """(bands, rows, columns), as GDAL decodes a PNG in a data URI or in bytes."""
    data = png if isinstance(png, bytes) else base64.b64decode(png.split(",")[1])
    with MemoryFile(data) as file, file.open() as picture:
        return picture.read()


def figures_in(text):
    return [
        float(each) for each in re.findall(r"-?[\d.]+", text.replace("−", "-").replace(",", ""))
    ]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if PROGRAM is None or sys.platform == "win32":
        pytest.skip("needs chromium on the PATH, on Linux or macOS")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture(scope="module", params=KINDS)
def opened(request, browser, tmp_path_factory):
    run, charts = KINDS[request.param]
    report = Report(tmp_path_factory.mktemp("report") / f"{request.param}.html", run)
    report.kind, report.charts = request.param, charts
    browser.open(report.path)
    return report


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    """Three stripes of 60 × 30 cells of 50 m. K2 is nearly a copy of K."""
    folder = tmp_path_factory.mktemp("known")
    layers = surveys.units(layers=4, noise=0.3)[0]
    noise = np.random.default_rng(1).normal(size=(60, 90)).astype("float32")
    layers |= {"K2": 100 * layers["K"] + noise, "Noise": noise[::-1].copy()}
    paths = surveys.write_all(folder / "in", layers)
    report = Report(folder / "r.html", lithocluster.kmeans, paths, clusters=3, scaling="zscore")
    report.layers, report.cells = layers, surveys.cells(layers, np.ones((60, 90), bool))
    return report


def test_a_report_opens_offline_with_no_error_and_is_under_8_mb(opened, browser):
    assert browser.errors == []
    assert browser.requests == [opened.path.as_uri()]
    assert opened.path.stat().st_size < 8e6


def test_every_chart_is_drawn(opened, browser):
    marks = browser.ask("""[...document.querySelectorAll(".chart")].map(chart =>
        [chart.id, chart.querySelectorAll(".point, .js-line, .js-fill, image, canvas").length])""")
    names = [name for name, _ in marks]
    assert sorted(name for name in names if not name.startswith("cross")) == sorted(opened.charts)
    assert len(names) - len(opened.charts) == (6 if "pca" in names else 0)
    assert all(count for _, count in marks), marks
    if "pca" in names:  # its axes are grey, so any colour is a cell
        picture = pixels(browser.screenshot("#pca"))
        assert (np.ptp(picture[:3], axis=0) > 60).sum() > 200


def test_nothing_is_wider_than_the_page(opened, browser):
    assert browser.ask("document.body.scrollWidth - document.body.clientWidth") == 0


def test_names_are_shown_as_text(opened, browser):
    assert (
        browser.ask("document.querySelectorAll('img:not(.plane img), b, td i:not(:empty)').length")
        == 0
    )
    assert browser.ask("document.scripts.length") == 3
    if opened.kind not in ("kmeans", "iwkmeans", "som", "grouped"):
        return

    def texts(selector):
        return browser.ask(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")

    places = ["th", "td", "#correlations .xtick text", "[id^=cross] .infolayer text"]
    places += ["#weights .ytick text"] * (opened.kind == "iwkmeans")
    places += [".plane figcaption"] * ("key" in opened.charts)
    for place in places:
        assert set(HOSTILE) <= set(texts(place)), place
    browser.ask('Plotly.Fx.hover("correlations", {xval: 1, yval: 0})')
    assert HOSTILE[1] + HOSTILE[0] in "".join(texts("#correlations .hovertext"))
    assert (CLASS_NAME in texts(".legend td")) == (opened.kind == "grouped")


def test_a_printed_report_has_a_few_pages_and_its_pictures(known, browser):
    browser.open(known.path)
    printed = browser.pdf()
    assert 4 <= len(re.findall(rb"/Type /Page\b", printed)) <= 7
    assert printed.count(b"/Subtype /Image") >= 3  # the map, the 3D view and the correlations


def test_the_map_comes_first_and_the_record_last(known):
    titles = re.findall("<h2>(.*?)</h2>", known.body)
    assert (titles[0], titles[-1]) == ("The map", "To repeat this run")
    record = dict(known.table("Parameters"))
    assert (record["seed"], record["LithoCluster version"]) == ("0", lithocluster.__version__)
    assert known.table("Inputs") == [[name, f"{name}.tif"] for name in known.layers]


def test_the_map_has_the_colours_and_the_place_of_the_classes(known):
    layout = known.figures["map"]["layout"]
    palette = np.array([each.colour for each in known.result.model.classes])
    picture = pixels(layout["images"][0]["source"])
    assert np.array_equal(picture[:3].transpose(1, 2, 0), palette[known.result.classes - 1])
    assert layout["xaxis"]["range"] == [500_000, 504_500]
    assert layout["yaxis"]["range"] == [6_997_000, 7_000_000]
    bar = layout["shapes"][0]
    assert (bar["x1"] - bar["x0"], layout["annotations"][0]["text"]) == (1000, "1 km")


def test_a_gap_is_clear_on_the_map_and_makes_no_cluster_in_3d(tmp_path):
    layers = surveys.units(noise=0.02)[0]
    layers["K"][:10, :40] = np.nan
    report = Report(tmp_path / "r.html", lithocluster.kmeans, layers, clusters=3)
    picture = pixels(report.figures["map"]["layout"]["images"][0]["source"])
    assert np.array_equal(picture[3] == 0, np.isnan(layers["K"]))
    report = Report(tmp_path / "p.html", lithocluster.kmeans, layers, clusters=3, partial=True)
    cloud = report.figures["pca"]["data"][0]
    points, classes = np.array([cloud[name] for name in "xyz"]), np.array(cloud["customdata"])
    assert max(np.ptp(points[:, classes == each], axis=1).max() for each in (1, 2, 3)) < 0.3


def test_a_degree_of_longitude_is_half_as_long_at_60_degrees(tmp_path):
    place = {"crs": "EPSG:4326", "transform": Affine(0.01, 0, 10, 0, -0.01, 60.3)}
    paths = surveys.write_all(tmp_path / "in", surveys.units()[0], **place)
    layout = Report(tmp_path / "r.html", lithocluster.kmeans, paths, clusters=3).figures["map"]
    layout = layout["layout"]
    assert layout["yaxis"]["scaleratio"] == pytest.approx(2)
    assert layout["annotations"][0]["text"] == "10 km"
    assert layout["shapes"][0]["x1"] - 10 == pytest.approx(10 / 55.8, rel=0.01)


def test_areas_and_quartiles_are_those_of_the_cells(known):
    classes = known.result.classes
    for index, (size, row) in enumerate(
        zip(known.table("Size"), known.table("In field units"), strict=True), 1
    ):
        assert float(size[2]) == pytest.approx((classes == index).sum() * 0.05**2, abs=0.006)
        for text, values in zip(row[1:], known.layers.values(), strict=True):
            expected = np.percentile(values[classes == index], [50, 25, 75])
            assert figures_in(text) == pytest.approx(expected, abs=np.ptp(expected) / 10)


def test_the_mean_silhouette_is_that_of_scikit_learn(known):
    scores = known.cells / known.cells.std(axis=0)
    expected = silhouette_score(scores, known.result.classes.ravel())
    drawn = known.figures["silhouettes"]["layout"]["shapes"][0]["x0"]
    assert drawn == pytest.approx(expected, abs=0.02)


def test_correlations_cos2_and_r2_are_those_of_numpy_and_scikit_learn(known):
    drawn = known.figures["correlations"]["data"][0]["z"]
    assert np.array(drawn) == pytest.approx(np.corrcoef(known.cells.T), abs=0.006)
    scores = PCA(2).fit_transform(known.cells / known.cells.std(axis=0))
    for layer, row in enumerate(known.table("Redundant layers")):
        values, others = known.cells[:, layer], np.delete(known.cells, layer, axis=1)
        expected = [LinearRegression().fit(x, values).score(x, values) for x in (others, scores)]
        assert [float(row[3]), float(row[4])] == pytest.approx(expected, abs=0.006)


def test_a_copy_is_flagged_and_noise_is_not(known):
    flags = {row[0]: row[-1] for row in known.table("Redundant layers")}
    assert (flags["K"], flags["K2"], flags["Noise"]) == ("repeats K2", "repeats K", "")


def test_a_sum_of_layers_is_flagged_although_it_repeats_none(tmp_path):
    layers = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 40, 40)), strict=True))
    layers["sum"] = layers["a"] + layers["b"] + layers["c"]
    report = Report(tmp_path / "r.html", lithocluster.kmeans, layers, clusters=2)
    flags = {row[0]: row[-1] for row in report.table("Redundant layers")}
    assert (flags["sum"], flags["d"]) == ("a mix of the others", "")


def test_a_pair_is_correlated_over_the_cells_that_have_both():
    values = np.random.default_rng(0).normal(size=(3, 500)).cumsum(axis=0)
    values[0, values[1] > 0.5], values[2] = np.nan, 0.1
    both = np.isfinite(values[0])
    found = principal_components(values)
    assert found.correlation[0, 1] == pytest.approx(np.corrcoef(values[:2, both])[0, 1])
    assert not found.correlation[2].any()
    assert np.isfinite(found.scores).all()


@pytest.mark.parametrize("spatial", [0, 1])
def test_the_planes_of_a_som_span_the_units_in_field_units(tmp_path, spatial):
    layers, truth = surveys.units(noise=0.02)
    layers["K"] = 10 ** (layers["K"] - 3)
    report = Report(
        tmp_path / "r.html", lithocluster.som, layers, transforms="K: log", spatial=spatial
    )
    ends = re.findall('<div class="ends">(.*?)</div>', report.body)
    for text, values in zip(ends, layers.values(), strict=True):
        medians = [np.median(values[truth == unit]) for unit in (1, 2, 3)]
        assert figures_in(text) == pytest.approx([min(medians), max(medians)], rel=0.1)


def test_a_report_on_domains_says_their_scale_and_what_is_measured(tmp_path):
    paths = surveys.write_all(tmp_path, surveys.units()[0])
    domains = Report(tmp_path / "a.html", lithocluster.kmeans, paths, spatial_scale=150)
    cells = Report(tmp_path / "b.html", lithocluster.kmeans, paths, spatial=0)
    for words in (
        "at a scale of 150 m.",
        "ground around the cell",
        "Domains overlap",
        "K-means on",
    ):
        assert words in domains.body
        assert words not in cells.body


def test_a_grouped_som_of_domains_has_a_report(tmp_path):
    layers = surveys.units()[0]
    model = lithocluster.som(layers, columns=6, rows=4, epochs=5).model
    report = Report(tmp_path / "r.html", lithocluster.group, layers, model, clusters=3)
    assert report.result.model.domains
    assert set(report.figures) >= SHARED | LATTICE | {"silhouettes"}
    assert len(report.table("Legend")) == 3


def test_each_number_of_the_colour_key_lies_on_the_colour_of_its_node(tmp_path):
    report = Report(tmp_path / "r.html", lithocluster.som, surveys.units()[0], columns=7, rows=4)
    key = report.figures["key"]
    image, numbers = key["layout"]["images"][0], key["data"][-1]
    picture = pixels(image["source"])
    assert len(numbers["text"]) == 28
    for text, x, y in zip(numbers["text"], numbers["x"], numbers["y"], strict=True):
        row = int((image["y"] - y) / image["sizey"] * picture.shape[1])
        column = int((x - image["x"]) / image["sizex"] * picture.shape[2])
        assert tuple(picture[:3, row, column]) == report.result.model.classes[int(text) - 1].colour


def test_a_search_recommends_the_true_k_or_says_that_there_is_none(tmp_path):
    clear = Report(tmp_path / "clear.html", lithocluster.choosek, surveys.units(count=4)[0])
    assert "<h3>Recommended: 4 classes</h3>" in clear.body
    for column in list(zip(*clear.table("Scores"), strict=True))[1:6]:
        assert sorted(re.findall(r"\((\w+)\)", " ".join(column))) == ["1st", "2nd", "3rd"]
    assert "<h3>No clear clusters" in Report(tmp_path / "blob.html", blob).body


def test_a_speckled_map_of_a_million_cells_and_many_layers_stays_under_8_mb(tmp_path):
    layers = list(np.random.default_rng(0).random((4, 1000, 1000), "float32"))
    options = {"clusters": 60, "replicates": 1, "sample_size": 3000}
    assert (
        Report(tmp_path / "r.html", lithocluster.kmeans, layers, **options).path.stat().st_size
        < 8e6
    )


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (2.654, 0.08, "2.654"),
        (54_321.26, 4, "54,321.3"),
        (1295.4, 800, "1,295"),
        (-0.01234, 0, "−0.0123"),
        (3.2e-7, 0, "3.20e−07"),
        (1e-12, 5, "0.00"),
        (float("nan"), 0, "–"),
    ],
)
def test_a_number_has_the_digits_that_its_spread_calls_for(value, spread, text):
    assert number(value, spread) == text


def test_a_cancelled_report_leaves_no_file(tmp_path):
    evidence = ReportData(RunRecord("K-means", "1", (), {}, ()))
    with pytest.raises(Cancelled):
        write_report(evidence, tmp_path / "r.html", lithocluster.Feedback(cancelled=lambda: True))
    assert not list(tmp_path.iterdir())


def test_without_plotly_the_map_is_delivered_and_the_note_says_what_to_install(
    survey, tmp_path, monkeypatch, log
):
    monkeypatch.setitem(sys.modules, "plotly", None)
    outputs = {"output": tmp_path / "map.tif", "report": tmp_path / "r.html"}
    lithocluster.kmeans(survey, clusters=3, feedback=log.feedback, **outputs)
    assert [path.exists() for path in outputs.values()] == [True, False]
    assert log.mentions("pip install plotly jinja2")
