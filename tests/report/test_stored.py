"""The report on a stored result, from Python, the command and QGIS."""

import csv
import re
from datetime import date

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import lithocluster
from lithocluster import cli
from lithocluster.core.errors import InputError, OutputError, SettingError
from lithocluster.tests.support import surveys
from lithocluster.tests.support.casts import save
from lithocluster.tests.support.models3d import bodies, write_mesh, write_model
from lithocluster.tests.support.report_page import Report


def report(result, folder, **options):
    def run(report, feedback):
        return lithocluster.report(result, report, feedback=feedback, **options)

    return Report(folder / "later.html", run)


@pytest.fixture
def survey(tmp_path):
    """The layers, their map, its first report, and the true units."""
    grids, truth = surveys.units(noise=1)
    paths, output = surveys.write_all(tmp_path, grids), tmp_path / "map.tif"
    first = Report(tmp_path / "first.html", lithocluster.kmeans, paths, clusters=3, output=output)
    return paths, output, first, truth


def test_it_is_the_page_that_the_run_wrote(survey, tmp_path):
    first = survey[2]
    later = report(first.result, tmp_path)
    assert later.figures == first.figures
    assert later.body.split("<h3>Inputs")[0] == first.body.split("<h3>Inputs")[0]


def test_it_has_the_user_s_words_colours_and_units_as_text(survey, tmp_path):
    stored = lithocluster.open_result(survey[1]).renamed({2: "Granite <b>"})
    stored.recoloured({2: (1, 2, 3)}).noted({2: "Dated at 430 Ma"}).save()
    words = {"title": "Hill & Dale", "credit": "By <i>us</i>", "remarks": "One.\nTwo."}
    page = report(survey[1], tmp_path, layer_units="k = %; Th = ppm", **words)
    assert "<h1>Hill &amp; Dale</h1>" in page.body and "By &lt;i&gt;us" in page.body
    assert "<p>One.</p>" in page.body and "<p>Two.</p>" in page.body and "<b>" not in page.body
    assert str(date.today().year) in page.body and "UTM" in page.body
    _, name, sentence = page.table("Legend")[1]
    assert name == "Granite <b>" and sentence.startswith("Dated at 430 Ma")
    assert page.table("Size")[1][0] == "2 Granite <b>"
    assert page.figures["map"]["extras"]["colours"][1] == "#010203"
    assert "<th>K (%)</th><th>Th (ppm)</th>" in page.body
    assert "The data state no unit for U." in page.body
    assert page.table("What was used")[1][:2] == ["Th", "ppm"]


def test_the_comparison_counts_the_cells_of_the_map(survey, tmp_path):
    paths, output, _, truth = survey
    known = np.where(np.arange(len(truth))[:, None] < 15, 4, truth)
    (geology,) = surveys.write_all(tmp_path, {"geology": known.astype("float32")})
    classes = lithocluster.kmeans(paths, clusters=3).classes
    page = report(output, tmp_path, known_raster=geology)
    right = sum(np.bincount(known[classes == n]).max() for n in (1, 2, 3)) / known.size
    assert f"right for {right:.0%} of the {known.size:,} cells" in page.body
    score = adjusted_mutual_info_score(known.ravel(), classes.ravel())
    assert f"mutual information is {score:.2f}" in page.body
    assert re.fullmatch(r"\d+% unit \d \d+% unit 4", page.table("What each class lies on")[0][2])
    chart = page.figures["geology"]
    row = chart["layout"]["yaxis"]["ticktext"].index("unit 4")
    shares = [(classes[known == 4] == n).mean() for n in (1, 2, 3)]
    assert [bars["x"][row] for bars in chart["data"]] == pytest.approx(shares, abs=1e-3)


def test_warnings_on_the_data_open_a_later_report_and_those_on_editing_do_not(survey, tmp_path):
    paths, output, _, _ = survey
    lithocluster.open_result(output).renamed(dict.fromkeys((1, 2, 3), "Rock")).save()
    warnings = []
    options = {"output": output, "feedback": lithocluster.Feedback(warning=warnings.append)}
    model = lithocluster.kmeans(paths, names="K (%), Th, U", clusters=2, **options).model
    assert "has no match" in warnings[0] and "has no match" not in report(output, tmp_path).body
    lithocluster.apply(paths, model, names="K (ppm), Th, U", by_order=True, **options)
    opening = report(output, tmp_path).body.split("</header>")[0]
    assert "is in ppm, but the model was fitted on %" in opening


def test_a_3d_model(tmp_path):
    density, resistivity, _ = bodies()
    models, output = [tmp_path / "a.den", tmp_path / "b.res"], tmp_path / "model.tif"
    write_mesh(tmp_path / "mesh.msh", [100] * 16, [100] * 12, [50] * 10)
    write_model(models[0], density)
    write_model(models[1], resistivity)
    options = {"mesh": tmp_path / "mesh.msh", "clusters": 3, "output": output}
    first = Report(tmp_path / "first.html", lithocluster.kmeans3d, models, **options)
    assert report(output, tmp_path).figures == first.figures
    page = report(lithocluster.open_result(output).renamed({3: "Ore"}), tmp_path)
    assert page.table("Legend")[2][1] == "Ore" and "km³" in page.table("Legend")[2][2]


def test_a_table_is_compared_with_its_own_field(tmp_path):
    rocks = np.repeat(["Shale", "Granite", "", "Granite"], [30, 10, 5, 15])
    values = np.repeat([1.0, 9.0], [40, 20]) + np.random.default_rng(0).normal(0, 0.1, (2, 60))
    table = save({"K": values[0], "Th": values[1], "rock": rocks}, tmp_path / "in.csv")
    output = tmp_path / "out.csv"
    lithocluster.kmeanstable(table, clusters=2, output=output)
    page = report(output, tmp_path, logged_field="Rock")
    assert "right for 82% of the 55 rows" in page.body
    with output.open(encoding="utf-8-sig") as file:
        low = int(next(csv.DictReader(file))["cluster"])
    assert page.table("What each class lies on")[low - 1][2] == "75% Shale 25% Granite"


def test_layers_that_have_changed_or_gone_leave_the_earlier_report(survey, tmp_path):
    _, output, first, truth = survey
    before = first.path.read_bytes()
    surveys.write_all(tmp_path, {name: 0.0 * truth + np.arange(90) for name in ("K", "Th")})
    with pytest.raises(InputError, match="have changed since it was made"):
        lithocluster.report(output, first.path, feedback=lithocluster.Feedback(note=str))
    (tmp_path / "K.tif").unlink()
    with pytest.raises(InputError, match='"K" cannot be found'):
        lithocluster.report(output, first.path)
    assert first.path.read_bytes() == before


def test_bad_options_name_their_cause(survey, tmp_path):
    output, page = survey[1], tmp_path / "r.html"
    for error, message, arguments, options in (
        (SettingError, "Name the file", (), {}),
        (OutputError, ".html", (output,), {}),
        (SettingError, 'not "ppm"', (page,), {"layer_units": "ppm"}),
        (InputError, '"Cu"', (page,), {"layer_units": "Cu = ppm"}),
        (SettingError, 'has no field "rock"', (page,), {"logged_field": "rock"}),
    ):
        with pytest.raises(error, match=re.escape(message)):
            lithocluster.report(output, *arguments, **options)
    assert not page.exists()


def test_the_tool_and_the_command_write_what_the_verb_does(survey, processing, tmp_path):
    output, pages = str(survey[1]), [tmp_path / f"{name}.html" for name in "abc"]
    lithocluster.report(output, pages[0], title="T", known_raster=output)
    cli.run(["report", output, "--output", str(pages[1]), "--title", "T", "--known-raster", output])
    given = {"RESULT": output, "TITLE": "T", "KNOWN_RASTER": output, "REPORT": str(pages[2])}
    assert processing.run("lithocluster:report", given)["REPORT"] == str(pages[2])
    verb, command, tool = (page.read_text("utf-8").split("<h3>Inputs")[0] for page in pages)
    assert verb == command == tool and "Close agreement" in verb


def test_a_continuum_is_never_well_separated_and_is_still_a_doubt_after_a_merge(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 50)).astype("float32")
    paths, output = surveys.write_all(tmp_path, {"K": values}), tmp_path / "map.tif"
    first = Report(tmp_path / "a.html", lithocluster.kmeans, paths, spatial=0, output=output)
    assert max(float(row[-1]) for row in first.table("Size")) > 0.5
    assert "No clear clusters" in first.body and "well separated" not in first.body
    lithocluster.group(result=output, groups="1, 2", output=tmp_path / "merged.tif")
    assert "No clear clusters" in report(tmp_path / "merged.tif", tmp_path).body


def test_classes_of_one_name_say_which_unit_of_the_sheet_they_are(survey, tmp_path):
    lithocluster.open_result(survey[1]).renamed({2: "Granite", 3: "Granite"}).save()
    share = (surveys.read(survey[1]) > 1).mean()
    words = f"classes 2 and 3 are drawn together as number 2 ({share:.0%})"
    legend = report(survey[1], tmp_path).table("Legend")
    assert [words in sentence for _, _, sentence in legend] == [False, True, True]


def test_a_long_name_is_whole_in_the_legend_and_short_in_the_tables(survey, tmp_path):
    name = "Pilliga Sandstone, quartzose, under a thin cover of colluvial sand and gravel"
    lithocluster.open_result(survey[1]).renamed({1: name, 2: "x" * 80}).save()
    page = report(survey[1], tmp_path)
    assert page.table("Legend")[0][1] == name
    for heading in ("Size", "From very low to very high", "In field units"):
        names = [row[0] for row in page.table(heading)]
        assert names == ["1 Pilliga Sandstone, quartzose…", f"2 {'x' * 30}…", "3"]
