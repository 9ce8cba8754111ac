"""Strip logs, and sections along lines of soundings."""

import numpy as np
import pandas as pd

import lithocluster
from lithocluster.tests.support.holes import bent_line, wells
from lithocluster.tests.support.report_page import Report, pixels

HOSTILE = "<img src=x onerror=console.error(1)>"


def class_at(report, image, x, y):
    """The number of the class whose colour a chart's image has at a point, or 0 if it is clear."""
    picture = pixels(image["source"])
    row = int(abs(y - image["y"]) / image["sizey"] * picture.shape[1])
    *colour, opacity = picture[:, row, int((x - image["x"]) / image["sizex"] * picture.shape[2])]
    colours = [list(item.colour) for item in report.result.model.classes]
    return colours.index(colour) + 1 if opacity else 0


def test_strip_logs_have_each_row_s_class_at_its_depth(tmp_path, browser):
    logs = wells(count=2, rows=100).replace("W1", HOSTILE)
    logs = logs[~logs["depth"].between(120, 125)]
    report = Report(tmp_path / "logs.html", lithocluster.kmeanstable, logs, clusters=3)
    strips = report.figures["strips"]["layout"]
    at = strips["xaxis"]["ticktext"].index("W0")
    drawn = [
        class_at(report, strips["images"][at], at, y) for y in logs["depth"][logs["well"] == "W0"]
    ]
    assert drawn == report.result.classes[logs["well"] == "W0"].tolist()
    assert class_at(report, strips["images"][at], at, 122.5) == 0
    browser.open(report.path)
    assert browser.ask("document.querySelectorAll('#strips .imagelayer image').length") == 2
    assert browser.ask("document.querySelectorAll('img[src=x]').length") == 0
    assert not browser.errors


def test_each_line_has_a_section_along_its_bends_under_its_ground(tmp_path, browser):
    hilly = bent_line().assign(TOPO=[200, 200, 200, 200, 230])
    hilly.loc[3, "RHO_1"] = 1000
    layers = lithocluster.soundings(pd.concat([hilly, hilly.assign(Line=8, X=hilly["X"] + 500)]))
    options = {"clusters": 3, "spatial": 0}
    report = Report(tmp_path / "aem.html", lithocluster.kmeanstable, layers.to_frame(), **options)
    (image,) = report.figures["line-0"]["layout"]["images"]
    points = [(0, 215), (0, 195), (0, 180), (0, 160), (150, 195), (200, 225), (200, 160)]
    assert [class_at(report, image, *point) for point in points] == [0, 1, 2, 3, 3, 1, 0]
    np.testing.assert_allclose(report.figures["line-1"]["layout"]["xaxis"]["range"], [-25, 225])
    browser.open(report.path)
    assert browser.ask("document.querySelectorAll('#line-1 .legendtext').length") == 3
    assert not browser.errors
