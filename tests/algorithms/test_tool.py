"""What holds for any tool: a new method gets its tools, and a refused run closes its files."""

import gc
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from lithocluster.algorithms.clustering import clustering_tools
from lithocluster.algorithms.rasters import RasterData
from lithocluster.algorithms.tables.data import TableData
from lithocluster.algorithms.tool import Algorithm
from lithocluster.algorithms.volumes import VolumeData
from lithocluster.core.methods import METHODS, KMeans
from lithocluster.core.methods.base import Figure
from lithocluster.tests.support.every_tool import algorithm, parameters, run_in_background, to_load

DESCRIPTORS = Path("/proc/self/fd")


@dataclass(frozen=True, kw_only=True)
class Toy(KMeans):
    name = "toy"
    title = "Toy"
    figures = (Figure("COUNT", "Number of classes", float, lambda model: len(model.classes)),)


@pytest.mark.parametrize(
    ("data", "suffix"), [(RasterData(), ""), (VolumeData(), "3d"), (TableData(), "table")]
)
def test_a_new_method_gets_a_working_tool(data, suffix, inputs, processing, monkeypatch):
    monkeypatch.setitem(METHODS, Toy.name, Toy)
    tools = {tool.tool_id: tool for tool in clustering_tools(data)}
    toy = Algorithm(tools[f"toy{suffix}"]).create()
    assert toy.shortDescription().startswith("Toy") and not toy.icon().pixmap(16).isNull()
    assert toy.helpUrl() == "lithocluster:index.md"
    given = parameters(f"kmeans{suffix}", inputs) | {"OUTPUT": "TEMPORARY_OUTPUT"}
    assert processing.run(toy, given)["COUNT"] == 3


@pytest.mark.skipif(not DESCRIPTORS.is_dir(), reason="needs Linux's list of open files")
@pytest.mark.parametrize("reason", ["would overwrite", "Ask for fewer"])
def test_a_refused_run_leaves_no_input_open(reason, inputs, project, tmp_path):
    """The first is refused on the main thread, and the second by core."""
    layer = str(shutil.copy(inputs / "classes.tif", tmp_path))
    tool = algorithm("kmeans")
    given = to_load(tool, project) | {"INPUT": [layer], "CLUSTERS": 9}
    if reason == "would overwrite":
        given["OUTPUT"] = layer
    with pytest.raises(AssertionError, match=reason):
        run_in_background(tool, given, project)
    gc.collect()
    assert Path(layer).resolve() not in {link.resolve() for link in DESCRIPTORS.iterdir()}
