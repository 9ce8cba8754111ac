"""A result's plot, its repr, and what Jupyter shows of it."""

import base64
import io
import re
import subprocess
import sys

import numpy as np
import pytest

import lithocluster
from lithocluster.tests.support.labelled import survey_dataset, volume_dataset

pytest.importorskip("rioxarray")
gpd = pytest.importorskip("geopandas")
Figure = pytest.importorskip("matplotlib.figure").Figure
imread = pytest.importorskip("matplotlib.image").imread

QUICK = {"clusters": 3, "spatial": 0, "replicates": 3}


def drawn(result, **options):
    """Return the axes, and a function that gives the rendered colour at a point."""
    ax = result.plot(Figure(layout="constrained").subplots(), **options)
    ax.figure.savefig(png := io.BytesIO(), format="png")
    pixels = imread(io.BytesIO(png.getvalue()))[::-1, :, :3] * 255

    def colour_at(x, y):
        column, row = ax.transData.transform((float(x), float(y))).astype(int)
        return pixels[row, column]

    return ax, colour_at


@pytest.mark.parametrize("written", [False, True])
def test_a_cell_is_drawn_at_its_coordinates_in_its_colour_with_its_fade(written, tmp_path):
    survey = survey_dataset()[0]
    survey["K"][30, 40] = np.nan
    output = tmp_path / "map.tif" if written else None
    result = lithocluster.kmeans(survey, output=output, solid_from=1, **QUICK)
    mapped = result.to_xarray()
    (ax, faded), (_, solid) = drawn(result), drawn(result, fade=False)
    for row, column in [(3, 5), (30, 5), (35, 50)]:
        cell = mapped.isel(y=row, x=column)
        colour = np.array(result.legend.classes[int(cell.classes) - 1].colour)
        assert cell.opacity < 250
        over_white = 255 - (255 - colour) * int(cell.opacity) / 255
        np.testing.assert_allclose(faded(cell.x, cell.y), over_white, atol=2)
        np.testing.assert_allclose(solid(cell.x, cell.y), colour, atol=1)
    np.testing.assert_allclose(faded(survey.x[40], survey.y[30]), 255)
    assert [text.get_text() for text in ax.get_legend().texts] == result.legend.labels()
    assert "UTM zone 54S" in ax.get_xlabel()


def test_a_level_of_a_3d_result_is_drawn_at_its_coordinates():
    volume = volume_dataset()[0]
    result = lithocluster.kmeans3d(volume, clusters=2)
    ax, colour_at = drawn(result, level=2, fade=False)
    assert ax.get_title() == "Depth 125 m"
    dense = max(result.legend.classes, key=lambda item: item.medians[0]).colour
    np.testing.assert_allclose(colour_at(volume.x[3], volume.y[2]), dense, atol=1)
    assert np.abs(colour_at(volume.x[3], volume.y[10]) - dense).max() > 50
    with pytest.raises(lithocluster.LithoClusterError, match="from 0 to 9"):
        result.plot(level=10)


def test_a_table_is_drawn_by_its_geometry_or_by_two_fields():
    columns = {"Zr": [90, 95, 93, 210, 205, 203], "Nb": [2, 3, 4, 21, 20, 25]}
    points = gpd.points_from_xy([0, 10, 20, 30, 40, 50], [0, 20, 40, 10, 30, 50])
    result = lithocluster.kmeanstable(gpd.GeoDataFrame(columns, geometry=points), clusters=2)
    colour = result.legend.classes[1].colour
    np.testing.assert_allclose(drawn(result, fade=False)[1](30, 10), colour, atol=1)
    by_fields = drawn(result, fields=["Nb", "Zr"], fade=False)[1]
    np.testing.assert_allclose(by_fields(21, 210), colour, atol=1)


def test_the_reprs_are_short_however_many_the_classes():
    result = lithocluster.som(survey_dataset()[0], columns=8, rows=8, spatial=0)
    assert repr(result).startswith("<Result: som, 64 classes on 60 × 40 cells>")
    assert len(repr(result)) < 800
    assert repr(result.model) == "<Model: som, 64 classes of K, Th and Mag>"


def test_jupyter_gets_a_picture_and_a_table_in_which_names_stay_text():
    name = r"<b>$\K$"
    result = lithocluster.kmeans(survey_dataset()[0].rename(K=name), **QUICK)
    page = result._repr_html_()
    picture = imread(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', page)[1])))
    colours = set(map(tuple, (picture[..., :3] * 255).round().reshape(-1, 3).tolist()))
    assert {item.colour for item in result.legend.classes} <= colours
    assert page.count("<tr>") == 4
    assert "<b>" not in page
    assert any("<b>" in text.get_text() for text in drawn(result)[0].get_legend().texts)


def test_a_run_on_plain_arrays_loads_none_of_these_packages():
    script = """
import sys, numpy, lithocluster
repr(lithocluster.kmeans(numpy.arange(40.0).reshape(5, 8) / 7, clusters=2, spatial=0))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"xarray", "rioxarray", "geopandas", "matplotlib"} & set(loaded)


def test_a_large_som_has_its_lattice_as_a_key():
    result = lithocluster.som(survey_dataset(), columns=6, rows=5)
    (key,) = drawn(result)[0].child_axes
    colours = np.rint(255 * key.collections[0].get_facecolor()[:, :3])
    assert colours.tolist() == [list(item.colour) for item in result.legend.classes]
    assert [text.get_text().split()[0] for text in key.texts] == ["1", "6", "25", "30"]
