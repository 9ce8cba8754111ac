"""Write i18n/lithocluster.ts, the template that a translator fills in with Qt Linguist."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from qgis.core import QgsApplication, QgsProcessingParameterEnum

from ..algorithms.install import HELP
from ..algorithms.text import CONTEXT, TRANSLATIONS
from ..algorithms.tool import Algorithm
from .headless import run_in_qgis
from .package import ROOT


def tool_texts(algorithm: Algorithm) -> Iterator[str]:
    """Yield every text of a tool's dialog."""
    tool = algorithm.tool
    yield from (tool.title, algorithm.group(), *tool.about)
    for parameter in algorithm.parameterDefinitions():
        yield from (parameter.description(), parameter.help())
        if isinstance(parameter, QgsProcessingParameterEnum):
            yield from parameter.options()
    yield from (output.description() for output in algorithm.outputDefinitions())


def literals(path: Path) -> Iterator[str]:
    """The text of every call of `tr` on a literal."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(func=ast.Name(id="tr"), args=[ast.Constant(value=str(text))]):
                yield text


def write_template(target: Path) -> None:
    """Needs the plugin's tools registered, in English."""
    tools = QgsApplication.processingRegistry().providerById("lithocluster").algorithms()
    texts = [text for tool in tools for text in tool_texts(tool)] + [HELP]
    for path in sorted([*ROOT.glob("algorithms/**/*.py"), *ROOT.glob("ui/**/*.py")]):
        texts += literals(path)
    root = ElementTree.Element("TS", version="2.1", sourcelanguage="en")
    context = ElementTree.SubElement(root, "context")
    ElementTree.SubElement(context, "name").text = CONTEXT
    for text in dict.fromkeys(filter(None, texts)):
        message = ElementTree.SubElement(context, "message")
        ElementTree.SubElement(message, "source").text = text
        ElementTree.SubElement(message, "translation", type="unfinished")
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(target, encoding="utf-8", xml_declaration=True)


def main() -> None:
    target = TRANSLATIONS / "lithocluster.ts"
    write_template(target)
    print(target)


if __name__ == "__main__":
    run_in_qgis(main)
