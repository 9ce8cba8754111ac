"""What can be told in QGIS 3 of whether the plugin will run in QGIS 4, on Qt 6."""

import ast
import enum
import importlib

import pytest

from lithocluster.scripts import package

# Members of Qt 5's common classes that Qt 6 lacks, and that none of its other classes has.
QT5_ONLY = {
    *("exec_", "print_", "toTime_t", "fromTime_t", "posF", "localPos", "windowPos", "globalPosF"),
    *("setTabStopWidth", "byteCount", "setCodec"),
    *("QRegExp", "QDesktopWidget", "QTextCodec", "QMatrix", "QDirModel", "qApp", "MidButton"),
    "HighQualityAntialiasing",
}
MOVED_TO_GUI = {"QAction", "QActionGroup", "QShortcut", "QUndoCommand", "QUndoStack"}
# Called only where QGIS lacks its successor.
GUARDED = {"saveStyleToDatabase"}


def imports(tree):
    """What a module takes from QGIS and Qt: (module, name, local name)."""
    return [
        (node.module, each.name, each.asname or each.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis.")
        for each in node.names
    ]


def taken(tree):
    return {
        local: getattr(importlib.import_module(module), name)
        for module, name, local in imports(tree)
    }


def resolved(node, names):
    """What a dotted name stands for, or None if it does not start at one of `names`."""
    if isinstance(node, ast.Name):
        return names.get(node.id)
    if isinstance(node, ast.Attribute) and isinstance(owner := resolved(node.value, names), type):
        return getattr(owner, node.attr)
    return None


def is_enum(kind):
    return type(kind).__name__ == "enumtype" or isinstance(kind, enum.EnumMeta)


def is_deprecated(member):
    """sip gives all overloads one docstring, with a signature for each."""
    text = getattr(member, "__doc__", None) or ""
    overloads = text.count(f"{getattr(member, '__name__', '?')}(")
    return text.count(".. deprecated::") >= max(overloads, 1)


def faults(source, classes=()):
    """`classes` are those, beside its own imports, whose methods the source may call."""
    tree = ast.parse(source)
    names = taken(tree)
    for node in ast.walk(tree):  # such as `kinds = Qgis.ProcessingSourceType`
        if isinstance(node, ast.Assign) and is_enum(kind := resolved(node.value, names)):
            names[ast.unparse(node.targets[0])] = kind
    classes = [each for each in (*classes, *names.values()) if isinstance(each, type)]
    for module, name, _ in imports(tree):
        if name in QT5_ONLY or (name in MOVED_TO_GUI and module.endswith("QtWidgets")):
            yield f"{name} is not in Qt 6's {module}"
    for node in ast.walk(tree):
        if not isinstance(node, ast.Attribute) or ast.unparse(node).startswith("gdal."):
            continue
        text, owner, value = ast.unparse(node), resolved(node.value, names), resolved(node, names)
        if is_enum(type(value)) and owner is not type(value):
            yield f"{text} should go through {type(value).__qualname__}"
        elif node.attr in QT5_ONLY or text.startswith("QVariant."):
            yield f"{text} is not in Qt 6"
        elif text.startswith("Qt.") and is_flags(value):
            yield f"{text} is a type of flags, which Qt 6 merges with its enum"
        elif owner is None and not node.attr.islower() and node.attr not in GUARDED:
            # sip lists a data member, but gives it only to an instance.
            members = [getattr(each, node.attr, None) for each in classes if node.attr in dir(each)]
            if members and all(map(is_deprecated, members)):
                yield f"{text} is deprecated"
            elif members and all(is_enum(type(each)) for each in members):
                yield f"{text} takes an enum's member from an instance"
        elif owner is not None and is_deprecated(value):
            yield f"{text} is deprecated"


def is_flags(value):
    return isinstance(value, type) and not is_enum(value) and "__or__" in vars(value)


def test_the_plugin_uses_nothing_that_qgis_4_drops(qgis):
    files = package.select(["plugin.py", "algorithms/**/*.py", "ui/**/*.py"])
    sources = {str(file): (package.ROOT / file).read_text(encoding="utf-8") for file in files}
    classes = {
        id(each): each for text in sources.values() for each in taken(ast.parse(text)).values()
    }
    assert len(classes) > 100
    found = [
        f"{name}: {fault}"
        for name, text in sources.items()
        for fault in faults(text, classes.values())
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "source",
    [
        "from qgis.PyQt.QtCore import Qt; Qt.AlignLeft",
        "from qgis.PyQt.QtCore import Qt; Qt.Alignment",
        "from qgis.PyQt.QtCore import QVariant; QVariant.Type.Int",
        "from qgis.PyQt.QtWidgets import QAction",
        "from qgis.PyQt.QtWidgets import QDialog; dialog.Accepted",
        "from qgis.core import Qgis; Qgis.Warning",
        "from qgis.core import QgsTask; QgsTask.CanCancel",
        "from qgis.core import QgsWkbTypes; QgsWkbTypes.PointGeometry",
        "from qgis.core import QgsVectorLayer; layer.setShortName",
        "dialog.exec_()",
    ],
)
def test_each_kind_of_fault_is_seen(qgis, source):
    assert list(faults(source))
