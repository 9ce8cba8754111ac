"""Real PyQt6 as `qgis.PyQt`, and stand-ins for the rest of QGIS. `dev.py qt6` runs these tests."""

import os
import sys
from importlib import import_module

import pytest

from lithocluster.tests.support.stand_ins import stand_in_for


def _put_qt6_in_place():
    for package in ("qgis", "processing"):
        stand_in_for(package)
    for name in ("QtCore", "QtGui", "QtWidgets", "QtXml", "QtTest", "sip"):
        sys.modules[f"qgis.PyQt.{name}"] = module = import_module(f"PyQt6.{name}")
        setattr(import_module("qgis.PyQt"), name, module)
    from qgis.PyQt import QtGui, QtWidgets

    core, gui = import_module("qgis.core"), import_module("qgis.gui")
    core.QgsApplication.getThemeIcon = lambda name: QtGui.QIcon()
    core.QgsProcessingUtils.tempFolder = lambda: "temporary"
    gui.QgsDockWidget = QtWidgets.QDockWidget


if "LITHOCLUSTER_QT6" in os.environ:
    _put_qt6_in_place()
else:
    collect_ignore_glob = ["*.py"]


@pytest.fixture(scope="session")
def application():
    from PyQt6.QtWidgets import QApplication

    return QApplication([])


@pytest.fixture(autouse=True)
def errors_in_slots(application, monkeypatch):
    """Qt cannot pass on an exception from a slot or an event, so they are collected."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, traceback: errors.append(error))
    yield
    application.processEvents()
    if errors:
        raise errors[0]
