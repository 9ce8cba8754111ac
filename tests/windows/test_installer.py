"""The ZIP's installer on Python for Windows, with real wheels. QGIS is only a stand-in."""

import os
import subprocess
import sys
import zipfile

import pytest

from lithocluster.scripts.package import build_zip
from lithocluster.tests.support import stand_ins

pytestmark = pytest.mark.skipif(
    "LITHOCLUSTER_WHEELS" not in os.environ, reason="run by `dev.py windows`"
)

_INSTALL = """
import os, runpy, sys
from pathlib import Path

stand_ins, profile, wheels = sys.argv[1:]
runpy.run_path(stand_ins)["stand_in_for"]("qgis")
sys.path.insert(0, f"{profile}/python/plugins")
sys.executable = "C:/OSGeo4W/bin/qgis-bin.exe"
import lithocluster
from lithocluster.algorithms import packages
from lithocluster.core.errors import Cancelled

packages.QgsApplication.qgisSettingsDirPath = lambda: profile
log = []
try:
    packages.install(lithocluster.Feedback(log.append, cancelled=lambda: bool(log)), Path(wheels))
except Cancelled:
    print("cancelled")
print("scikit-learn" in packages.install(lithocluster.Feedback(), Path(wheels)), packages.missing())
import numpy, sklearn.cluster
labels = sklearn.cluster.KMeans(2).fit([[0], [1], [8], [9]]).labels_
print(labels[0] == labels[1] != labels[2] == labels[3])
print(*(Path(module.__file__).is_relative_to(profile) for module in (sklearn, numpy)))
"""


def test_the_packages_go_into_a_profile_with_any_name_after_a_cancel(tmp_path):
    profile = tmp_path / "João 地質" / "default"
    with zipfile.ZipFile(build_zip(tmp_path)) as plugin:
        plugin.extractall(profile / "python" / "plugins")
    arguments = [stand_ins.__file__, profile, os.environ["LITHOCLUSTER_WHEELS"]]
    done = subprocess.run(
        [sys.executable, "-c", _INSTALL, *arguments],
        env=os.environ | {"PYTHONPATH": os.environ["LITHOCLUSTER_STOCK"]},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == ["cancelled", "True []", "True", "True False"], done.stderr
    assert [folder.name for folder in (profile / "lithocluster").iterdir()] == ["python3.12"]
