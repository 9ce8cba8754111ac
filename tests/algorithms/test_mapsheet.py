"""The map sheet, as a layout in a project and as a printed page."""

import shutil
import subprocess

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from qgis.core import (
    QgsLayoutExporter,
    QgsLayoutItem,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemPage,
    QgsLegendRenderer,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt.QtGui import QImage

import lithocluster
from lithocluster.core.interpret.paper import PAPERS, pages, round_scale
from lithocluster.tests.support import surveys
from lithocluster.tests.support.every_tool import algorithm, run_in_background

DPI = 60
RED, GREEN, BLUE = (200, 30, 30), (30, 160, 30), (30, 30, 200)


def make_map(folder, shape=(60, 90), dem=False, count=3, **profile):
    """Stripes of equal width, the first three classes red, green and blue."""
    grids = surveys.units(count, shape=shape, noise=0.15 if count == 3 else 0.001)[0]
    if dem:
        grids["DEM"] = ridges(shape)
    paths = surveys.write_all(folder / "in", grids, **profile)
    weights = "DEM: weight 0.001" if dem else ""
    options = {"clusters": count, "spatial": 0, "transforms": weights, "replicates": 2}
    lithocluster.kmeans(paths, output=folder / "map.tif", **options)
    lithocluster.open_result(folder / "map.tif").recoloured({1: RED, 2: GREEN, 3: BLUE}).save()
    return folder / "map.tif"


def ridges(shape):
    return np.broadcast_to(100 + 50 * np.sin(np.arange(shape[0]) / 3)[:, None], shape).astype("f4")


@pytest.fixture
def sheet(processing, project):
    def sheet(result, **options):
        log = QgsProcessingFeedback()
        options = {"RESULT": str(result), "PAPER": 0} | options
        name = processing.run("lithocluster:mapsheet", options, feedback=log).get("LAYOUT")
        sheet.log = log.textLog()
        return project.layoutManager().layoutByName(name)

    return sheet


def pixels(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    data = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), "uint8")
    return data.reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def notes(layout):
    labels = (item for item in layout.items() if isinstance(item, QgsLayoutItemLabel))
    return " ".join(word for label in labels for word in label.text().split())


def printed(layout):
    return pixels(QgsLayoutExporter(layout).renderPageToImage(0, dpi=DPI))


def inside(page, item, margin=0):
    box = item.mapRectToScene(item.rect()).adjusted(margin, margin, -margin, -margin)
    left, top, right, bottom = (round(mm * DPI / 25.4) for mm in box.getCoords())
    return page[top:bottom, left:right]


def items(layout):
    every = (item for item in layout.items() if isinstance(item, QgsLayoutItem))
    return [item for item in every if not isinstance(item, QgsLayoutItemPage)]


def share(picture, colour):
    return (np.abs(picture - colour).max(axis=-1) < 25).mean()


def pdf_text(path):
    text = subprocess.check_output(["pdftotext", "-raw", path, "-"], encoding="utf-8")
    return " ".join(text.replace("\u2060", "").split())


def test_every_item_prints_and_none_overlaps_another(sheet, tmp_path):
    layout = sheet(make_map(tmp_path, dem=True), OUTPUT=str(tmp_path / "sheet.pdf"))
    subprocess.run(["pdftoppm", "-r", str(DPI), "-png", "sheet.pdf", "p"], cwd=tmp_path, check=True)
    page = pixels(QImage(str(tmp_path / "p-1.png")))
    names = {item.id() for item in items(layout)}
    assert {"Title", "Map", "Legend", "Scale", "Scale bar", "North arrow", "Note 1"} <= names
    paper = layout.pageCollection().page(0).rect()
    boxes = {item.id(): item.mapRectToScene(item.rect()) for item in items(layout)}
    for item in items(layout):
        box = boxes.pop(item.id()).adjusted(0.1, 0.1, -0.1, -0.1)
        assert (inside(page, item).min(axis=-1) < 200).mean() > 0.003, item.id()
        assert paper.contains(box), item.id()
        assert [name for name, other in boxes.items() if box.intersects(other)] == [], item.id()
    for colour in (RED, GREEN, BLUE):
        assert share(inside(page, layout.itemById("Map")), colour) > 0.05
        assert share(inside(page, layout.itemById("Legend")), colour) > 0.001
    text = pdf_text(tmp_path / "sheet.pdf")
    # 4.5 km in a frame of about 197 mm
    for words in ("Scale 1:25,000", "K, Th, U and DEM", "50 m", "K-means", "32754", "501000"):
        assert words in text


def test_a_layout_is_whole_in_a_moved_project_without_its_result(sheet, project, tmp_path):
    (tmp_path / "work").mkdir()
    before = printed(sheet(make_map(tmp_path / "work", dem=True), TITLE="Hill"))
    assert project.write(str(tmp_path / "work" / "a.qgz"))
    project.clear()
    shutil.move(tmp_path / "work" / "a.qgz", tmp_path)
    shutil.rmtree(tmp_path / "work")
    other = QgsProject()
    assert other.read(str(tmp_path / "a.qgz"))
    after = printed(other.layoutManager().layoutByName("Hill"))
    assert share(after, RED) > 0.02
    assert (np.abs(after - before) > 8).mean() < 0.001
    other.clear()


def test_a_background_run_adds_a_layout_and_replaces_none(project, tmp_path):
    layer = project.addMapLayer(QgsRasterLayer(str(make_map(tmp_path)), "map"))
    layer.renderer().setLabel(1, "Granite")
    given = {"RESULT": layer.id(), "PAPER": 0, "OUTPUT": str(tmp_path / "a.pdf")}
    names = [run_in_background(algorithm("mapsheet"), given, project)["LAYOUT"] for _ in range(2)]
    assert names == ["map", "map (2)"]
    assert {each.thread() for each in project.layoutManager().layouts()} == {project.thread()}
    assert {each.thread() for each in project.mapLayers().values()} == {project.thread()}
    assert "Granite (33%)" in pdf_text(tmp_path / "a.pdf")


def test_qgis_process_prints_users_text_as_it_is(tmp_path):
    typed = "[% 6*7 %] <b>x</b> $CURRENT_DATE"
    stored = lithocluster.open_result(make_map(tmp_path))
    stored.renamed({1: f"N {typed}", 2: "[% 6*7 %]<i>"}).noted({3: f"O {typed}"}).save()
    given = [f"RESULT={stored.path}", f"TITLE=T {typed}", f"CREDIT=C {typed}", "OUTPUT=a.pdf"]
    command = ["qgis_process", "run", "lithocluster:mapsheet", "--", *given]
    subprocess.run(command, check=True, cwd=tmp_path)
    text = pdf_text(tmp_path / "a.pdf").replace(" ", "")
    assert all(start + typed.replace(" ", "") in text for start in "NOTC")
    assert text.count("[%6*7%]<i>") == 2  # in the legend, and on the map
    assert tmp_path.name.encode() not in (tmp_path / "a.pdf").read_bytes()


def test_a_long_narrow_unit_is_numbered_where_its_name_would_not_fit(sheet, tmp_path):
    result = make_map(tmp_path, shape=(200, 45))
    with rasterio.open(result, "r+") as raster:
        raster.write(np.tile(np.repeat([1, 2, 3], [30, 8, 7]), (200, 1)).astype("uint8"), 1)
    lithocluster.open_result(result).renamed({1: "Granite", 2: "Metaconglomerate"}).save()
    layout = sheet(result, FADE=False)
    exporter, view = QgsLayoutExporter(layout), layout.itemById("Map")
    exporter.exportToImage(str(tmp_path / "a.png"), QgsLayoutExporter.ImageExportSettings())
    labels = exporter.labelingResults()[view.uuid()].labelsWithinRect(view.extent())
    assert {label.labelText for label in labels} == {"Granite", "2", "3"}


def test_relief_is_shaded_only_if_there_is_a_dem(sheet, tmp_path):
    def shaded(layout):
        view = inside(printed(layout), layout.itemById("Map"))
        return share(view, np.multiply(GREEN, 0.7)) > 0.02

    result, dem = make_map(tmp_path), surveys.write(tmp_path / "ground.tif", ridges((60, 90)))
    assert not shaded(sheet(result, FADE=False))
    assert "no shaded relief" in sheet.log
    assert shaded(sheet(result, DEM=str(dem), FADE=False))
    result = make_map(tmp_path, dem=True)
    assert shaded(sheet(result, FADE=False))
    (tmp_path / "in" / "DEM.tif").unlink()
    assert not shaded(sheet(result, FADE=False))
    assert '"DEM" cannot be found' in sheet.log


def test_doubt_is_pale_and_has_a_key(sheet, tmp_path):
    result = make_map(tmp_path)
    with rasterio.open(result, "r+") as raster:
        raster.write(np.full(raster.shape, 64, "uint8"), 2)
    pale = 255 - (255 - np.array(RED)) * 64 / 255
    for fade, colour in ((True, pale), (False, RED)):
        layout = sheet(result, FADE=fade)
        assert share(inside(printed(layout), layout.itemById("Map")), colour) > 0.1
        assert (layout.itemById("Meaning of the fade") is not None) == fade


def test_doubt_between_classes_of_one_name_is_not_shown_as_doubt_of_the_unit(sheet, tmp_path):
    result = make_map(tmp_path)
    with rasterio.open(result, "r+") as raster:
        raster.write(np.full(raster.shape, 64, "uint8"), 2)
    lithocluster.open_result(result).renamed({1: "Granite", 2: "Granite"}).save()
    layout = sheet(result)
    view = inside(printed(layout), layout.itemById("Map"))
    assert share(view, RED) > 1.8 * share(view, BLUE) > 0.1
    assert layout.itemById("Meaning of the fade") is None
    assert "Group classes" in sheet.log
    assert "3 classes in 2 units" in notes(layout) and "gradual" not in notes(layout)


def test_a_unit_that_a_merge_has_left_pale_is_warned_of(sheet, tmp_path):
    values = np.tile(np.repeat(np.float32([0, 1, 2]), 10), (20, 1))
    values += np.random.default_rng(0).normal(0, 0.01, values.shape).astype("float32")
    paths, first = surveys.write_all(tmp_path, {"K": values}), tmp_path / "map.tif"
    lithocluster.kmeans(paths, clusters=3, spatial=0, output=first)
    sheet(first)
    assert "Mostly pale" not in sheet.log
    low, high = surveys.read(first)[0, [0, -1]]
    lithocluster.group(result=first, groups=f"{low}, {high}", output=tmp_path / "merged.tif")
    sheet(tmp_path / "merged.tif")
    assert "Mostly pale on the sheet: unit 1." in sheet.log


def test_a_sheet_says_when_the_data_have_no_clear_clusters(sheet, tmp_path):
    values = np.linspace(0, 1, 600, dtype="float32").reshape(20, 30) ** 2
    paths = surveys.write_all(tmp_path, {"K": values})
    lithocluster.kmeans(paths, spatial=0, output=tmp_path / "map.tif")
    assert "no clear clusters" in notes(sheet(tmp_path / "map.tif"))


@pytest.mark.parametrize(
    ("crs", "corner", "cell", "km", "turn"),
    [
        # 0.9° of longitude at 59.7° S, and the same across 180°
        ("EPSG:4326", (20, -59.4), 0.01, 50.7, 0),
        ("EPSG:4326", (179.9, -59.4), 0.01, 50.7, 0),
        # Mercator doubles lengths at 60°.
        ("EPSG:3857", (0, 8_403_000), 100, 4.5, 0),
        # North is away from the South Pole.
        ("EPSG:3031", (1_500_000, 1_503_000), 100, 9, 45),
        ("EPSG:2227", (6_561_000, 2_000_000), 100, 2.743, 0),
    ],
)
def test_scale_and_north_are_true_in_any_crs(crs, corner, cell, km, turn, sheet, tmp_path):
    transform = rasterio.Affine(cell, 0, corner[0], 0, -cell, corner[1])
    layout = sheet(make_map(tmp_path, crs=crs, transform=transform), FADE=False)
    view = layout.itemById("Map")
    picture = inside(printed(layout), view, margin=0.5)
    assert all(share(picture, colour) > 0.04 for colour in (RED, GREEN, BLUE))
    coloured = np.flatnonzero(np.ptp(picture[len(picture) // 2 + 3], axis=-1) > 60)
    assert np.ptp(coloured) * 25.4 / DPI * view.scale() / 1e6 == pytest.approx(km, rel=0.02)
    assert view.scale() == pytest.approx(float(f"{view.scale():.3g}"))
    bar = layout.itemById("Scale bar")
    metres = bar.unitsPerSegment() * bar.numberOfSegments() * {"km": 1000, "m": 1}[bar.unitLabel()]
    assert 0 < bar.rect().width() - 1000 * metres / view.scale() < 10  # and its labels
    rotation = layout.itemById("North arrow").pictureRotation()
    assert (rotation - turn + 180) % 360 - 180 == pytest.approx(0, abs=0.5)


def test_a_map_with_no_crs_claims_no_north_or_scale(sheet, tmp_path):
    layout = sheet(make_map(tmp_path, shape=(150, 60), crs=None), PAPER=4)
    assert layout.itemById("North arrow") is None and layout.itemById("Scale") is None
    assert layout.itemById("Scale bar").unitLabel() == "map units"
    assert layout.pageCollection().page(0).rect().getRect() == (0, 0, 841, 1189)


@pytest.mark.parametrize(("count", "words", "pages"), [(6, 20, 1), (24, 1, 1), (60, 18, 2)])
def test_a_legend_lists_every_unit_within_its_box(count, words, pages, sheet, tmp_path):
    stored = lithocluster.open_result(make_map(tmp_path, shape=(100, 180), count=count))
    stored.renamed({n: f"Unit{n}x " + "rock " * words for n in range(1, count + 1)}).save()
    layout = sheet(stored.path, OUTPUT=str(tmp_path / "a.pdf"))
    assert layout.pageCollection().pageCount() == pages
    text = pdf_text(tmp_path / "a.pdf")
    assert all(f"Unit{n}x" in text for n in range(1, count + 1))
    for legend in (item for item in items(layout) if isinstance(item, QgsLayoutItemLegend)):
        needed = QgsLegendRenderer(legend.model(), legend.legendSettings()).minimumSize()
        assert needed.height() <= legend.rect().height()
        assert needed.width() <= legend.rect().width()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"RESULT": "levels.tif"}, "Slice it first"),
        ({"RESULT": "K.tif"}, "not a result of LithoCluster"),
        ({"OUTPUT": "sheet.svg"}, "must end in .pdf or .png"),
        ({"TITLE": "x" * 151}, "at most 150"),
        ({"ADD_LAYOUT": False}, "Give a file"),
    ],
)
def test_a_refusal_leaves_no_trace(given, message, sheet, inputs, project, tmp_path):
    given = dict(given)
    result = inputs / given.pop("RESULT", "classes.tif")
    if "OUTPUT" in given:
        given["OUTPUT"] = str(tmp_path / given["OUTPUT"])
    with pytest.raises(QgsProcessingException, match=message):
        sheet(result, **given)
    assert not (project.layoutManager().layouts() or project.mapLayers() or any(tmp_path.iterdir()))


@given(st.sampled_from(list(PAPERS)), st.floats(1, 1e7), st.floats(1, 1e7))
def test_any_ground_fits_its_page_at_a_scale_that_wastes_little(paper, across, down):
    for page in pages(paper, across, down):
        per_mm = round_scale(page.fit(across, down))
        used = max(across / per_mm / page.map.width, down / per_mm / page.map.height)
        assert 0.75 < used < 1
        if max(across / down, down / across) > 3:
            assert (page.width > page.height) == (across > down)
