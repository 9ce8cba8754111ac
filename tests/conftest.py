import gc
import os
from collections import defaultdict
from functools import partial
from importlib.util import find_spec

import pytest
import rasterio
from hypothesis import settings

import lithocluster
from lithocluster.tests.support import surveys
from lithocluster.tests.support.stand_ins import stand_in_for

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

_RUNNING = []
_FIGURES = defaultdict(list)
# Without one of these, as under Wine, every file loads, and a test is skipped once it uses it.
_ABSENT = [name for name in ("qgis", "processing", "osgeo", "vtkmodules") if not find_spec(name)]


def _need(package):
    if package in _ABSENT and "PYTEST_CURRENT_TEST" in os.environ:
        pytest.skip(f"needs {package}")


for _package in _ABSENT:
    stand_in_for(_package, partial(_need, _package))


@pytest.fixture(params=["rasterio", "gdal"])
def driver(request):
    if request.param == "gdal":
        _need("osgeo")
    return request.param


@pytest.fixture
def survey(tmp_path):
    """Paths of three layers that hold three units."""
    return surveys.write_all(tmp_path / "in", surveys.units()[0])


@pytest.fixture
def kmeans(driver, log):
    """K-means for three classes, through each driver in turn, with its notes going to `log`."""
    defaults = {"clusters": 3, "driver": driver, "feedback": log.feedback}
    return lambda layers, **options: lithocluster.kmeans(layers, **defaults | options)


@pytest.fixture
def prepared(driver, log, tmp_path_factory):
    """The bands and the profile of a prepared stack, through each driver in turn."""

    def prepared(layers, **options):
        path = tmp_path_factory.mktemp("prepared") / "stack.tif"
        lithocluster.prepare(layers, path, driver=driver, feedback=log.feedback, **options)
        with rasterio.open(path) as raster:
            return raster.read(), raster.profile | {"names": raster.descriptions}

    return prepared


@pytest.fixture
def figure(request):
    """Passes a measurement through, and keeps its range for the end of the run."""

    def figure(value, what=""):
        _FIGURES[f"{request.function.__name__} {what}"].append(float(value))
        return value

    return figure


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "figure" in item.fixturenames:
            item.add_marker("figures")


def pytest_collection_finish():
    """Spare the garbage collector from searching every imported module, time after time."""
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    for name, values in _FIGURES.items():
        terminalreporter.line(f"{name}: {min(values):.4f} to {max(values):.4f}")


class Log(list):
    @property
    def feedback(self):
        return lithocluster.Feedback(note=self.append)

    def mentions(self, *words):
        return any(all(word in line for word in words) for line in self)


@pytest.fixture
def log():
    return Log()


@pytest.fixture(scope="session")
def qgis():
    _need("qgis")
    from lithocluster.scripts.headless import start_qgis

    _RUNNING.extend(start_qgis())
    return _RUNNING[0]


@pytest.fixture
def project(qgis):
    from qgis.core import QgsProject

    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture
def processing(project):
    import processing

    return processing


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """The folder of inputs for every tool, which no test may change."""
    from lithocluster.tests.support.every_tool import write_inputs

    return write_inputs(tmp_path_factory.getbasetemp() / "every_tool")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the records of two volcanoes, and a model and report trained on them."""
    from lithocluster.tests.support.waveforms import write_site

    return write_site(tmp_path_factory.mktemp("noise"))
