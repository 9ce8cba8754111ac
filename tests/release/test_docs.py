import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from lithocluster import cli
from lithocluster.scripts import reference
from lithocluster.tests.support.assays import MEANS, TRUTH, assays
from lithocluster.tests.support.models3d import bodies, write_mesh, write_model
from lithocluster.tests.support.surveys import units, write_all

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_commands_and_python_examples_run(tmp_path, monkeypatch, processing):
    layers = units(layers=4)[0]
    write_all(tmp_path, layers | {"mag": layers["Mag"]})
    density, resistivity, _ = bodies()
    write_mesh(tmp_path / "mesh.msh", [100] * 16, [100] * 12, [50] * 10)
    write_model(tmp_path / "density.den", density)
    write_model(tmp_path / "resistivity.res", resistivity)
    rows = np.column_stack([assays()[name] for name in MEANS] + [TRUTH])
    header = ",".join([*MEANS, "rock"])
    np.savetxt(tmp_path / "assays.csv", rows, "%.4g", ",", header=header, comments="")
    monkeypatch.chdir(tmp_path)
    pytest.importorskip("matplotlib").use("Agg")  # or it would open a window of QGIS's Qt
    text = "\n".join(
        page.read_text(encoding="utf-8") for page in PAGES if page.parent.name != "development"
    )
    commands = re.findall(r"^lithocluster (.+)$", text, re.MULTILINE)
    assert {cli.run(shlex.split(command)) for command in commands} == {0}
    for example in re.findall(r"```python\n(.+?)```", text, re.DOTALL):
        exec(example, {})


def test_the_generated_pages_are_current(qgis):
    stale = [
        name
        for name, text in reference.generate_pages().items()
        if (ROOT / "docs" / "reference" / name).read_text(encoding="utf-8") != text
    ]
    assert not stale, "Run: python3 dev.py run python -m lithocluster.scripts.reference"


def test_every_parameter_is_in_its_tools_section_of_the_reference(qgis):
    sections = (ROOT / "docs" / "reference" / "tools.md").read_text(encoding="utf-8").split("\n## ")
    for tool in qgis.processingRegistry().providerById("lithocluster").algorithms():
        (section,) = [text for text in sections if f"`{tool.id()}`" in text]
        for parameter in tool.parameterDefinitions():
            assert f"`{parameter.name()}`" in section, tool.name()


def test_the_guide_calls_parameters_by_their_labels(qgis):
    tools = qgis.processingRegistry().providerById("lithocluster").algorithms()
    parameters = [parameter for tool in tools for parameter in tool.parameterDefinitions()]
    guide = " ".join(
        " ".join(page.read_text(encoding="utf-8").split()) for page in ROOT.glob("docs/guide/*.md")
    )
    mentions = re.findall(r"\*\*([^*]+)\*\* \(`([A-Z_]+)`\)", guide)
    assert mentions
    for label, name in mentions:
        labels = [parameter.description() for parameter in parameters if parameter.name() == name]
        assert any(text.startswith(label) for text in labels), (label, name)
