"""Where the manual describes each tool."""

from __future__ import annotations

from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
# ui/manual.py opens addresses of this scheme, so that help needs no connection.
SCHEME = "lithocluster"
CONTENTS = "index.md"

# page, with any heading: the ids of its tools
_TOOLS = {
    "tools.md": "kmeans iwkmeans gmm som choosek apply",
    "data.md#prepare-stack": "prepare",
    "geosoft.md": "importgeosoft",
    "install.md": "install",
    "3d.md": "kmeans3d iwkmeans3d gmm3d som3d choosek3d apply3d",
    "sections.md#slice-a-3d-model-slice3d": "slice3d",
    "sections.md#section-through-a-3d-model-section3d": "section3d",
    "sections.md#top-base-and-thickness-of-a-class-body3d": "body3d",
    "tables.md": "kmeanstable iwkmeanstable gmmtable somtable choosektable applytable",
    "classifying.md": "lvq lvqtable",
    "profiles.md": "profiles applyprofiles",
    "attributes.md": "attributes",
    "noise.md": "trainnoise classifynoise",
    "geology.md#compare-with-known-geology-compare": "compare",
    "geology.md#name-classes-from-rock-properties-nameclasses": "nameclasses",
    "exploration.md#group-classes-group": "group",
    "exploration.md#subdivide-a-class-subdivide": "subdivide",
    "exploration.md#find-similar-cells-similar": "similar",
    "polygons.md#classes-to-polygons-and-contacts": "polygons",
    "polygons.md#rank-anomalies": "anomalies",
}
PAGES = {tool: page for page, tools in _TOOLS.items() for tool in tools.split()}


def help_url(tool_id: str) -> str:
    return f"{SCHEME}:{PAGES.get(tool_id, CONTENTS)}"
