"""Where the manual describes each tool."""

from __future__ import annotations

from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
# ui/manual.py opens addresses of this scheme, so that help needs no connection.
SCHEME = "lithocluster"
CONTENTS = "index.md"

# A section of the guide: the ids of its tools. The reference lists the tools in this order.
_TOOLS_BY_SECTION = {
    "rasters.md#choose-a-method": "kmeans iwkmeans gmm som",
    "rasters.md#choose-the-number-of-classes": "choosek",
    "rasters.md#map-another-area-in-the-same-classes": "apply",
    "rasters.md#prepare-the-layers": "prepare",
    "rasters.md#derive-grids": "derive",
    "rasters.md#geosoft-grids": "importgeosoft",
    "outcrops.md#make-the-map": "classify",
    "outcrops.md#where-to-go-next": "visits",
    "outcrops.md#drill-holes-in-3d": "classify3d",
    "rasters.md#map-units-that-you-already-know": "lvq",
    "3d.md#cluster-a-model": "kmeans3d iwkmeans3d gmm3d som3d choosek3d apply3d",
    "3d.md#cut-a-slice": "slice3d",
    "3d.md#draw-a-section": "section3d",
    "3d.md#measure-a-body": "body3d",
    "tables.md#cluster-samples": (
        "kmeanstable iwkmeanstable gmmtable somtable choosektable applytable"
    ),
    "tables.md#classify-from-labelled-samples": "classifytable lvqtable",
    "tables.md#depth-profiles": "profiles applyprofiles",
    "holes.md#desurvey-drill-holes": "desurvey",
    "holes.md#set-holes-beside-a-3d-model": "backflag",
    "holes.md#airborne-em-soundings": "soundings",
    "interpreting.md#the-report": "report",
    "interpreting.md#compare-with-known-geology": "compare",
    "interpreting.md#name-classes-from-rock-properties": "nameclasses",
    "interpreting.md#group-classes": "group grouptable",
    "interpreting.md#subdivide-a-class": "subdivide subdividetable",
    "interpreting.md#find-similar-cells": "similar",
    "interpreting.md#classes-to-polygons-and-contacts": "polygons",
    "interpreting.md#rank-anomalies": "anomalies",
    "interpreting.md#print-a-map-sheet": "mapsheet",
    "interpreting.md#export-for-the-field": "export",
    "seismic.md#facies-from-seismic-lines": "attributes",
    "seismic.md#train-a-noise-fingerprint": "trainnoise",
    "seismic.md#classify-seismic-noise": "classifynoise",
    "install.md#the-python-packages": "install",
}
# A tool's id: its page and heading, relative to DOCS.
PAGES = {
    tool: f"guide/{section}"
    for section, tools in _TOOLS_BY_SECTION.items()
    for tool in tools.split()
}


def help_url(tool_id: str) -> str:
    """Return the address that a tool's Help button opens: its section, or else the contents."""
    return f"{SCHEME}:{PAGES.get(tool_id, CONTENTS)}"
