"""Each tool's Help leads to its page, and the manual's window shows pages as they are meant."""

import re

import pytest
from qgis.PyQt.QtCore import QPoint, Qt, QUrl
from qgis.PyQt.QtGui import QColor, QDesktopServices, QImage, QPalette, QTextCursor, QTextDocument
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDialog, QWidget

from lithocluster.algorithms.manual import CONTENTS, DOCS, PAGES
from lithocluster.ui.manual import Manual, ManualWindow, PageView


@pytest.fixture
def tools(qgis):
    return qgis.processingRegistry().providerById("lithocluster").algorithms()


@pytest.fixture
def view(qgis):
    view = PageView()
    view.resize(600, 400)
    view.show()
    yield view
    view.close()


@pytest.fixture
def parent(qgis):
    parent = QWidget()
    manual = Manual(parent)
    yield parent
    manual.close()
    assert parent.findChild(ManualWindow) is None


def top_of(view, words):
    return view.cursorRect(view.document().find(words)).top()


def click(view, words):
    cursor = view.document().find(words)
    cursor.setPosition(cursor.selectionStart() + 1)
    place = view.cursorRect(cursor).center() + QPoint(1, 0)
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_every_tool_has_a_page_that_names_it(tools):
    assert set(PAGES) == {tool.name() for tool in tools}
    for tool in tools:
        text = " ".join((DOCS / QUrl(tool.helpUrl()).path()).read_text(encoding="utf-8").split())
        assert tool.displayName() in text or f"`{tool.name()}`" in text, tool.name()


def test_every_help_address_opens_its_page_at_its_heading(tools, parent):
    for tool in tools:
        page, _, heading = PAGES[tool.name()].partition("#")
        assert QDesktopServices.openUrl(QUrl(tool.helpUrl()))
        (window,) = parent.findChildren(ManualWindow)
        assert window.isVisible() and window.view.page == DOCS / page
        place = window.view.cursorRect(QTextCursor(window.view.headings()[heading]))
        assert window.view.viewport().rect().contains(place), tool.name()


def test_a_modal_dialog_does_not_block_the_manual(tools, parent):
    dialog = QDialog(parent)
    dialog.setModal(True)
    dialog.show()
    QDesktopServices.openUrl(QUrl(tools[0].helpUrl()))
    assert dialog.findChild(ManualWindow).isVisible()
    dialog.close()


def test_every_link_between_pages_finds_its_heading_in_the_window(view):
    assert (DOCS / CONTENTS).is_file()
    links = {
        ((page.parent / (name or page.name)).resolve(), heading)
        for page in DOCS.rglob("*.md")
        for name, heading in re.findall(r"]\(([\w./-]+\.md)?#([^)]+)\)", page.read_text("utf-8"))
    }
    assert links
    for page, heading in sorted(links):
        if view.page != page:
            view.visit(page)
        assert heading in view.headings(), page.name


def test_a_click_follows_a_link_to_its_heading_and_back_returns(view, tmp_path):
    filler = "Gneiss.\n\n" * 80
    (tmp_path / "a.md").write_text("# A\n\nSee [the dykes](b.md#dykes-dyke3d).\n")
    (tmp_path / "b.md").write_text(f"# B\n\n{filler}## Dykes (`dyke3d`)\n\n{filler}")
    view.visit(tmp_path / "a.md")
    click(view, "the dykes")
    assert view.page.name == "b.md" and 0 <= top_of(view, "Dykes") < 40
    view.go_back()
    assert view.page.name == "a.md"


def test_links_and_pictures_lead_across_the_manuals_folders(view):
    view.visit(DOCS / CONTENTS)
    click(view, "tutorial")
    assert view.page.samefile(DOCS / "guide" / "tutorial.md")
    picture = view.document().resource(
        QTextDocument.ResourceType.ImageResource, QUrl("../images/demo.png")
    )
    assert 400 < picture.width() < 600


def test_a_wide_picture_is_drawn_and_fits_the_window(view, tmp_path):
    picture = QImage(2000, 500, QImage.Format.Format_RGB32)
    picture.fill(QColor("red"))
    (tmp_path / "images").mkdir()
    picture.save(str(tmp_path / "images" / "map.png"))
    (tmp_path / "a.md").write_text("![A map](images/map.png)\n")
    view.visit(tmp_path / "a.md")
    for width in (600, 400, 800):
        view.resize(width, 400)
        drawn = view.grab().toImage()
        red = sum(drawn.pixelColor(x, 60) == QColor("red") for x in range(width))
        assert width - 100 < red < width and view.horizontalScrollBar().maximum() == 0


def test_links_turn_light_on_a_dark_theme(view, tmp_path):
    (tmp_path / "a.md").write_text("[Granite](b.md)\n")
    view.visit(tmp_path / "a.md")
    on_light = view.document().find("Granite").charFormat().foreground().color()
    view.setPalette(QPalette(QColor("#303030")))
    on_dark = view.document().find("Granite").charFormat().foreground().color()
    assert on_light.lightness() < 110 < 170 < on_dark.lightness()


def test_a_page_that_is_absent_says_so(view, tmp_path):
    view.visit(tmp_path / "absent.md")
    assert view.toPlainText() == '"absent.md" does not come with the plugin.'


def test_a_number_box_has_few_decimals_but_enough_for_its_default_and_limits(qgis):
    provider = qgis.processingRegistry().providerById("lithocluster")
    spatial = provider.algorithm("kmeans").parameterDefinition("SPATIAL")
    assert spatial.metadata()["widget_wrapper"]["decimals"] == 3
    for tool in provider.algorithms():
        for each in tool.parameterDefinitions():
            if each.metadata().get("widget_wrapper", {}).get("decimals") == 3:
                values = [each.defaultValue(), each.minimum(), each.maximum()]
                assert [round(value, 3) for value in values] == values, each.name()
