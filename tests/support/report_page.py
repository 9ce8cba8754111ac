"""A report's page, parsed."""

import base64
import html
import json
import re
import subprocess

import numpy as np
from rasterio import MemoryFile

import lithocluster

# Leaves the print styles as they are, but puts each figure alone on a sheet.
_FIGURES_ALONE = """document.head.insertAdjacentHTML("beforeend", `<style>
    header, h2, .words, table, figcaption { display: none } @page { @bottom-right { content: "" } }
    .passage, figure { display: block !important } figure { break-after: page }</style>`)"""


def pixels(png):
    """(bands, rows, columns), as GDAL decodes a PNG in a data URI or in bytes."""
    data = png if isinstance(png, bytes) else base64.b64decode(png.split(",")[1])
    with MemoryFile(data) as file, file.open() as picture:
        return picture.read()


def printed_colour(browser, folder):
    """How many pixels of each of the open page's figures have colour, once printed. Axes and text
    are grey."""
    browser.ask(_FIGURES_ALONE)
    (folder / "printed.pdf").write_bytes(browser.pdf())
    subprocess.run(["pdftoppm", "-r", "50", "-png", "printed.pdf", "sheet"], cwd=folder, check=True)
    sheets = [pixels(path.read_bytes()) for path in sorted(folder.glob("sheet-*.png"))]
    counts = [int((np.ptp(sheet[:3], axis=0) > 50).sum()) for sheet in sheets]
    return counts[: browser.ask("document.querySelectorAll('figure').length")]


def map_pixels(browser):
    """(4, rows, columns) of the map that the open page shows, with a pixel for each cell."""
    picture = pixels(browser.ask("document.querySelector('#map image').href.baseVal"))
    zoom = picture.shape[1] // browser.ask("FIGURES.map.extras.rows")
    return picture[:, ::zoom, ::zoom]


class Report:
    """A report, read without a browser."""

    def __init__(self, path, run, *arguments, **options):
        notes = []
        self.path = path
        feedback = lithocluster.Feedback(note=notes.append)
        self.result = run(*arguments, report=path, feedback=feedback, **options)
        assert path.exists(), notes
        self.body, rest = path.read_text(encoding="utf-8").split(
            '<script type="application/json" id="figures">'
        )
        self.figures = json.loads(rest.partition("</script>")[0])

    def table(self, heading):
        """The cells of the first table after a heading."""
        table = self.body.split(f"<h3>{heading}</h3>")[1].partition("</table>")[0]
        rows = (re.findall("<td.*?>(.*?)</td>", row) for row in table.split("<tr>"))
        return [[html.unescape(re.sub("<.*?>", " ", c)).strip() for c in r] for r in rows if r]
