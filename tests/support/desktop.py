"""Running a script in the real QGIS desktop, which installs the plugin from its ZIP."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lithocluster.dev import OFFLINE
from lithocluster.scripts.package import build_zip


def run_in_desktop(name, folder):
    """Run a script of this folder in `folder`, and return what it wrote to seen.json."""
    if shutil.which("xvfb-run") is None:
        pytest.skip("needs xvfb-run: the QGIS desktop does not start without a screen")
    build_zip(folder).rename(folder / "plugin.zip")
    home = folder / "João Silva"
    settings = home / "profiles" / "default" / "QGIS" / "QGIS3.ini"
    settings.parent.mkdir(parents=True)
    settings.write_text(OFFLINE)
    script = Path(__file__).with_name(name)
    qgis = ["qgis", "--nologo", "--noversioncheck", "--code", script]
    # Without the checkout on the path, so that only the ZIP's files are found.
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    paths = [path for path in paths if not Path(path, "lithocluster").exists()]
    variables = {"QT_QPA_PLATFORM": "xcb", "QGIS_CUSTOM_CONFIG_PATH": str(home)}
    variables["PYTHONPATH"] = os.pathsep.join(paths)
    command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x900x24", *qgis]
    subprocess.run(command, cwd=folder, env=os.environ | variables, timeout=400, check=True)
    seen = json.loads((folder / "seen.json").read_text("utf-8"))
    assert not seen["errors"], "".join(seen["errors"])
    assert Path(seen["plugin"]).is_relative_to(home)
    return seen
