"""Imports run one way, as docs/development/architecture.md draws them."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Each part may import only itself and the parts on earlier lines. "core" is its loose modules.
LAYERS = [
    ["core"],
    ["core.formats"],
    ["core.features"],
    ["core.model"],
    ["core.validity"],
    ["core.methods"],
    ["core.style", "core.report"],
    ["core.pipeline"],
    ["core.rasters", "core.tables"],
    ["core.volumes", "core.holes"],
    ["core.derive", "core.interpret", "core.profiles", "core.seismic"],
    ["core.demo"],
    ["api", "algorithms"],
    ["cli", "estimators", "ui"],
    ["plugin"],
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def modules():
    """The source's files, by their dotted names under the root."""
    tops = {part.split(".")[0] for part in LEVELS}
    names = {}
    for path in (file for top in tops for file in ROOT.glob(f"{top}/**/*.py")):
        names[".".join(path.relative_to(ROOT).with_suffix("").parts)] = path
    names |= {top: ROOT / f"{top}.py" for top in tops if (ROOT / f"{top}.py").exists()}
    return {name.removesuffix(".__init__"): path for name, path in names.items()}


def imports():
    """The modules that each module imports, also inside functions and for type checking."""
    known, graph = modules(), defaultdict(set)
    for name, path in known.items():
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = [*package[: len(package) - node.level + 1], *filter(None, [node.module])]
                for alias in node.names:
                    candidates = ".".join([*base, alias.name]), ".".join(base)
                    graph[name].update([module for module in candidates if module in known][:1])
    return graph


def part_of(module):
    two = ".".join(module.split(".")[:2])
    return two if two in LEVELS else module.split(".")[0]


def test_every_folder_of_core_has_its_place():
    folders = {f"core.{path.parent.name}" for path in ROOT.glob("core/*/__init__.py")}
    assert folders == {part for part in LEVELS if part.startswith("core.")} - {"core.demo"}


def test_no_module_imports_from_a_later_or_a_parallel_part():
    graph = imports()
    assert "core.cells" in graph["core.pipeline.clustering"]
    upward = [
        (module, imported)
        for module, imported_modules in graph.items()
        for imported in imported_modules
        if part_of(imported) != part_of(module)
        and LEVELS[part_of(imported)] >= LEVELS[part_of(module)]
    ]
    assert upward == []


def test_modules_form_no_cycle():
    order = list(graphlib.TopologicalSorter(imports()).static_order())
    assert order.index("core.errors") < order.index("plugin")
