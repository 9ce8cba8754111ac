"""Each kind of report in a browser with no network, and its numbers against outside references."""

import re
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from rasterio import Affine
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
from lithocluster.tests.support.casts import save
from lithocluster.tests.support.report_page import Report, map_pixels, pixels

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


def figures_in(text):
    return [
        float(each) for each in re.findall(r"-?[\d.]+", text.replace("−", "-").replace(",", ""))
    ]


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
    assert sorted(name for name in names if "-" not in name) == sorted(opened.charts)
    assert sum(name.startswith("cross") for name in names) == (6 if "pca" in names else 0)
    assert all(count for _, count in marks), marks
    if "pca" in names:  # its axes are grey, so any colour is a cell
        picture = pixels(browser.screenshot("#pca"))
        assert (np.ptp(picture[:3], axis=0) > 60).sum() > 200


def test_nothing_is_wider_than_the_page(opened, browser):
    overhangs = (
        "[...document.querySelectorAll('body, .scrolls')].map(e => e.scrollWidth - e.clientWidth)"
    )
    assert max(browser.ask(overhangs)) <= 1


def test_names_are_shown_as_text(opened, browser):
    assert (
        browser.ask(
            "document.querySelectorAll('img:not(.picture, .still), b, td i:not(:empty)').length"
        )
        == 0
    )
    assert browser.ask("document.scripts.length") == 3
    if opened.kind not in ("kmeans", "iwkmeans", "som", "grouped"):
        return

    def texts(selector):
        return browser.ask(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")

    places = ["th", "td", "#correlations .xtick text", "[id^=cross] .infolayer text"]
    places += ["#weights .ytick text"] * (opened.kind == "iwkmeans")
    places += ["figcaption"] * ("key" in opened.charts)
    for place in places:
        assert set(HOSTILE) <= set(texts(place)), place
    browser.ask('Plotly.Fx.hover("correlations", {xval: 1, yval: 0})')
    assert HOSTILE[1] + HOSTILE[0] in "".join(texts("#correlations .hovertext"))
    assert (CLASS_NAME in texts(".legend td")) == (opened.kind == "grouped")


def test_the_map_comes_first_and_the_record_last(known):
    titles = re.findall("<h2>(.*?)</h2>", known.body)
    assert (titles[0], titles[-1]) == ("The map", "To repeat this run")
    record = dict(known.table("Parameters"))
    assert (record["seed"], record["LithoCluster version"]) == ("0", lithocluster.__version__)
    assert known.table("Inputs") == [[f"{name}.tif", name] for name in known.layers]


def test_a_gap_is_clear_on_the_map_and_makes_no_cluster_in_3d(tmp_path, browser):
    layers = surveys.units(noise=0.02)[0]
    layers["K"][:10, :40] = np.nan
    report = Report(tmp_path / "r.html", lithocluster.kmeans, layers, clusters=3)
    browser.open(report.path)
    assert np.array_equal(map_pixels(browser)[3] == 0, np.isnan(layers["K"]))
    report = Report(tmp_path / "p.html", lithocluster.kmeans, layers, clusters=3, partial=True)
    cloud = report.figures["pca"]["data"][0]
    points, classes = np.array([cloud[name] for name in "xyz"]), np.array(cloud["customdata"])
    assert max(np.ptp(points[:, classes == each], axis=1).max() for each in (1, 2, 3)) < 0.3


def test_a_degree_of_longitude_is_half_as_long_at_60_degrees(tmp_path, browser):
    place = {"crs": "EPSG:4326", "transform": Affine(0.01, 0, 10, 0, -0.01, 60.3)}
    paths = surveys.write_all(tmp_path / "in", surveys.units()[0], **place)
    browser.open(Report(tmp_path / "r.html", lithocluster.kmeans, paths, clusters=3).path)
    layout = browser.ask("document.getElementById('map').layout")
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
    for layer, row in enumerate(known.table("Each layer")):
        values, others = known.cells[:, layer], np.delete(known.cells, layer, axis=1)
        expected = [LinearRegression().fit(x, values).score(x, values) for x in (others, scores)]
        assert [float(row[3]), float(row[4])] == pytest.approx(expected, abs=0.006)


def test_one_of_two_copies_could_be_left_out_and_noise_could_not(known):
    groups = [row[:2] for row in known.table("Redundant layers")]
    assert ["K", "K2"] in groups or ["K2", "K"] in groups
    assert "Noise" not in str(groups)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_of_a_total_and_its_parts_only_the_total_could_be_left_out(tmp_path, noise):
    common, *own = np.random.default_rng(0).normal(size=(6, 40, 40))
    parts = {name: common + part for name, part in zip(("K", "Th", "U"), own, strict=False)}
    layers = {"TC": sum(parts.values()) + noise * own[3], **parts, "Mag": own[4]}
    report = Report(tmp_path / "r.html", lithocluster.kmeans, layers, clusters=2, spatial=0)
    assert report.table("Redundant layers") == [["K, Th, U", "TC", "100%"]]


def test_each_label_of_the_circle_leads_to_its_own_arrow_and_none_overlap(known):
    circle = known.figures["circle"]
    tips = {t["text"].split("<br>")[0]: (t["x"][1], t["y"][1]) for t in circle["data"]}
    labels = circle["layout"]["annotations"]
    assert {label["text"]: (label["x"], label["y"]) for label in labels} == tips
    for side in ("left", "right"):
        heights = sorted(label["ay"] for label in labels if label["xanchor"] == side)
        assert (np.diff(heights) > 0.13).all()


def test_the_sentence_on_iw_counts_the_runs_in_its_chart(tmp_path):
    layers = list(np.random.default_rng(0).normal(size=(3, 40, 40)))
    report = Report(tmp_path / "r.html", lithocluster.iwkmeans, layers, clusters=4, spatial=0)
    runs, ours, _ = report.figures["rivals"]["data"]
    better = int(re.search(r"(\d+) better", report.body)[1])
    gaps = ours["y"][0] - np.array(runs["y"])
    assert (gaps > 0.0015).sum() <= better <= (gaps > -0.0015).sum()
    assert "best plain" not in report.body


def test_lvq_records_its_training_file_and_each_file_once(tmp_path):
    rows = [f"{'AB'[n % 2]},{n % 2 * 9 + n % 5},{n % 2 * 7 + n % 3}" for n in range(40)]
    for name in ("known.csv", "new.csv"):
        (tmp_path / name).write_text("\n".join(["rock,Zr,Nb", *rows]))
    training = {"training": tmp_path / "known.csv", "class_field": "rock"}
    report = Report(tmp_path / "r.html", lithocluster.lvqtable, tmp_path / "new.csv", **training)
    (new, fields), (known, role) = report.table("Inputs")
    assert (Path(new).stem, fields) == ("new", "Zr and Nb")
    assert (Path(known).stem, role) == ("known", "Training samples, labelled in rock")
    assert "(s)" not in report.body


def test_the_page_opens_with_the_date_the_crs_the_doubts_and_values_in_units(tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, 50, 50)).astype("float32")
    paths = surveys.write_all(tmp_path, dict(zip(("Mag (nT)", "K_pct"), noise, strict=True)))
    report = Report(tmp_path / "r.html", lithocluster.kmeans, paths)
    header = report.body.partition("</header>")[0]
    for words in (f"{date.today():%B %Y}", "UTM zone", "No clear clusters", "like pure noise"):
        assert words in header
    legend = str(report.table("Legend"))
    assert re.search(r"Mag \(−?[\d.]+ nT\)", legend) and re.search(r"K \(−?[\d.]+%\)", legend)
    assert "<th>Mag (nT)</th><th>K (%)</th>" in report.body
    assert "The result has 50 × 50 cells of 50 × 50 m." in report.body
    assert "opaque" not in report.body + report.result.model.heading


def test_a_class_s_sentence_starts_with_what_sets_it_apart_most(tmp_path):
    layers = np.random.default_rng(0).normal(size=(2, 30, 50))
    layers[:, :, :10] += np.array([3, -30])[:, None, None]
    named = dict(zip(("K", "Th"), layers, strict=True))
    report = Report(tmp_path / "r.html", lithocluster.kmeans, named, clusters=2, spatial=0)
    sentence = report.table("Legend")[report.result.classes[0, 0] - 1][2]
    assert re.search(r"\. Low Th \(−[\d.]+\); high K", sentence)


def test_a_search_says_when_one_class_dominates_and_maps_its_candidates(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 40, 50))
    values[:, :10, :10] += 30
    options = {"spatial": 0, "max_clusters": 5}
    report = Report(tmp_path / "r.html", lithocluster.choosek, list(values), **options)
    assert "Recommended: 2 classes, but one holds 95%" in report.body
    pictures = dict(re.findall(r'src="(data:[^"]+)" alt="(\d)', report.body))
    assert len(pictures) > 1
    for source, count in pictures.items():
        colours = pixels(source).reshape(4, -1).T
        assert len(np.unique(colours, axis=0)) == int(count)
        assert (colours == colours[0]).all(axis=1).mean() == pytest.approx(0.05, abs=0.005)


def test_the_numbers_that_a_search_offers_are_all_mapped(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 0.5, size=(1, 40, 50))
    report = Report(tmp_path / "r.html", lithocluster.choosek, list(values), spatial=0)
    offered = re.findall(r"(?:Recommended:|domains,|detail,) (\d+) classes", report.body)
    assert len(offered) == 3
    assert set(offered) <= set(re.findall(r'alt="(\d+) classes', report.body))


def test_the_circle_names_twenty_arrows_and_a_logarithmic_axis_has_whole_values(tmp_path):
    rng = np.random.default_rng(0)
    signs = np.resize([1, -1], 20)[:, None, None]
    values = 10 ** (signs * rng.uniform(-1, 1, (30, 30)) + rng.normal(0, 0.02, (20, 30, 30)))
    options = {"clusters": 2, "spatial": 0, "transforms": "*: log"}
    report = Report(tmp_path / "r.html", lithocluster.kmeans, list(values), **options)
    assert len(report.figures["circle"]["layout"]["annotations"]) == 20
    plot = next(figure for name, figure in report.figures.items() if name.startswith("cross"))
    across = plot["layout"]["xaxis"]
    assert {"0.1", "0.3", "1", "3", "10"} <= set(across["ticktext"])
    assert figures_in(" ".join(across["ticktext"])) == across["tickvals"]


def test_a_pair_is_correlated_over_the_cells_that_have_both():
    values = np.random.default_rng(0).normal(size=(3, 500)).cumsum(axis=0)
    values[0, values[1] > 0.5], values[2] = np.nan, 0.1
    both = np.isfinite(values[0])
    found = principal_components(values)
    assert found.correlation[0, 1] == pytest.approx(np.corrcoef(values[:2, both])[0, 1])
    assert not found.correlation[2].any()
    assert np.isfinite(found.scores).all()


def test_a_field_that_few_rows_have_replaces_no_other_and_describes_no_class(tmp_path):
    rng = np.random.default_rng(0)
    zr = np.repeat([100.0, 300], 60) + rng.normal(0, 20, 120)
    fields = {"Zr": zr, "Nb": rng.normal(20, 2, 120), "Ga": np.full(120, np.nan), "Hf": zr / 40}
    fields["Ga"][[0, 1, 118, 119]] = 10, 10.1, 30, 30.1
    fields["Hf"][::2] = np.nan
    fields["Hf"][1:40:2] = np.nan
    table = save(fields, tmp_path / "rocks.csv")
    options = {"clusters": 2, "fields": list(fields)}
    report = Report(tmp_path / "r.html", lithocluster.kmeanstable, table, **options)
    assert [row[:2] for row in report.table("Redundant fields")] == [["Zr", "Hf"]]
    assert report.figures["correlations"]["data"][0]["z"][0][2:] == [None, 1]
    assert "Zr (" in str(report.table("Legend")) and "Ga (" not in str(report.table("Legend"))


@pytest.mark.parametrize("spatial", [0, 1])
def test_the_planes_of_a_som_span_the_units_in_field_units(tmp_path, spatial):
    layers, truth = surveys.units(noise=0.02)
    layers["K"] = 10 ** (layers["K"] - 3)
    report = Report(
        tmp_path / "r.html", lithocluster.som, layers, transforms="K: log", spatial=spatial
    )
    for row, values in enumerate(layers.values()):
        ticks = report.figures[f"plane-{row}"]["data"][-1]["marker"]["colorbar"]["ticktext"]
        text = f"{ticks[0]} {ticks[-1]}"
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
    model = lithocluster.som(layers, columns=6, rows=4, epochs=5, spatial_scale=3).model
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
