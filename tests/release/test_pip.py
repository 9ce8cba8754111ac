"""The command and the API as pip installs them: away from the checkout, and with no QGIS.

Each route downloads the dependencies. The git route installs the last commit.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest

from lithocluster.scripts import package
from lithocluster.tests.support import labelled, surveys

IMPORT_ALL = """
import importlib, importlib.util, pathlib, pkgutil, sys
import lithocluster
assert pathlib.Path(lithocluster.__file__).is_relative_to(sys.prefix)
assert not any(map(importlib.util.find_spec, ["qgis", "osgeo", "PyQt5", "xarray", "matplotlib"]))
for module in pkgutil.walk_packages(lithocluster.__path__, "lithocluster."):
    # These need QGIS, GDAL or torch. From a clone, setuptools takes every module of the root.
    if not module.name.endswith(("__main__", ".plugin", ".gdal_driver", ".cnn")):
        print(importlib.import_module(module.name).__name__)
for name in dir(lithocluster):
    getattr(lithocluster, name)
"""


THREE_LINES = """
import lithocluster, xarray
result = lithocluster.kmeans(xarray.open_dataset("survey.nc"), clusters=3)
result.plot().figure.savefig("map.png")
"""
CHECK_MAP = """
import rioxarray
ax, classes = result.plot(), result.to_xarray().classes
print(classes.rio.crs, round(ax.get_xlim()[0]), len(ax.get_legend().texts))
classes.to_netcdf("classes.nc")
"""
TYPED = """import lithocluster
result = lithocluster.kmeans(["K.tif"], clusters=3, scaling="sphere", output="map.tif")
result.model.save("model.json")
lithocluster.kmaens(["K.tif"])
lithocluster.kmeans(["K.tif"], klusters=3)
lithocluster.kmeans(["K.tif"], clusters="3")
lithocluster.kmeans(["K.tif"], scaling="spere")
result.to_xaray()
"""


def source(route, folder):
    if route == "wheel":
        return package.build_wheel(folder)
    if not (shutil.which("git") and (package.ROOT / ".git").exists()):
        pytest.skip("this is not a git clone")
    return f"git+{package.ROOT.as_uri()}"


def check_types(python, folder, variables):
    """mypy finds the mistake on each of the last five lines, and no other."""
    (folder / "typed.py").write_text(TYPED)
    command = [sys.executable, "-m", "mypy", "--python-executable", python, "typed.py"]
    found = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert re.findall(r"^(.+): error:", found.stdout, re.MULTILINE) == [
        f"typed.py:{line}" for line in range(4, 9)
    ], found.stdout


def check_notebook_extra(python, wheel, folder, run):
    """Three lines go from a dataset to a plotted, georeferenced map."""
    xarray = pytest.importorskip("xarray")
    survey, truth = labelled.survey_dataset()
    survey.to_netcdf(folder / "survey.nc")
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", f"{wheel}[notebook]")
    assert run(python, "-c", THREE_LINES + CHECK_MAP).split() == ["EPSG:32754", "499985", "3"]
    assert (folder / "map.png").is_file()
    classes = xarray.load_dataset(folder / "classes.nc").classes
    xarray.align(classes, truth, join="exact")
    assert surveys.agreement(classes.values, truth.values) > 0.95


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_a_clean_installation_makes_a_map_and_a_report(route, tmp_path):
    foreign = ("PYTHON", "QGIS_", "GDAL_", "PROJ_", "CONDA_", "MYPY")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    wanted, home = source(route, tmp_path), tmp_path / "venv"
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "venv", home)
    run(programs / "python", "-m", "pip", "install", "--quiet", "--no-compile", wanted)

    layers, truth = surveys.units()
    paths = surveys.write_all(tmp_path / "in", layers)
    outputs = ["--output", "classes.tif", "--report", "report.html"]
    run(programs / "lithocluster", "kmeans", *paths, "--clusters", "3", *outputs)
    assert surveys.agreement(surveys.read(tmp_path / "classes.tif"), truth) > 0.99
    assert (tmp_path / "classes.qml").is_file()
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Plotly" in report and all(path.name in report for path in paths)

    imported = run(programs / "python", "-c", IMPORT_ALL).split()
    folders = [path.parent for path in package.select(["core/**/__init__.py"])]
    assert {".".join(["lithocluster", *each.parts]) for each in folders} <= set(imported)
    if route == "wheel":
        check_types(programs / "python", tmp_path, variables)
        check_notebook_extra(programs / "python", wanted, tmp_path, run)
    shutil.rmtree(home)  # pytest keeps the folders of its last runs, and this one is large
