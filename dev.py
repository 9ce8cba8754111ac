#!/usr/bin/env python3
"""Develop LithoCluster with nothing but Python 3.

  python3 dev.py demo        cluster a generated survey in QGIS; results land in demo/
  python3 dev.py test [ARG]  run the tests (arguments go to pytest)
  python3 dev.py lint        ruff on all code, mypy on the source
  python3 dev.py qt6 [ARG]   test the widgets on Qt 6
  python3 dev.py windows [ARG]  test on Windows Python, under Wine; `windows quick` runs a part
  python3 dev.py bench [ARG] time the tools beside their peers; `bench quality` scores their maps
  python3 dev.py package     build the plugin ZIP and the wheel in dist/
  python3 dev.py qgis        open QGIS with the plugin
  python3 dev.py run CMD...  run any command in the environment
  python3 dev.py stock CMD.. run a command in QGIS 3.40 with nothing added

The first use downloads QGIS from conda-forge into your cache folder.
Set LITHOCLUSTER_QGIS=3.40 to work against the oldest supported QGIS.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent
WINDOWS = os.name == "nt"
CACHE = Path(
    os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
).joinpath("lithocluster")

QGIS = os.environ.get("LITHOCLUSTER_QGIS", "3.44")
# Left alone, the solver can pick an old sqlite whose library hides the one that GDAL needs.
BASE = ["pip", "sqlite >=3.45"]
# rasterio comes from conda-forge so that it shares QGIS's GDAL, and one process can test both.
CONDA = [f"qgis {QGIS}.*", *BASE, "scikit-learn", "rasterio", "netcdf4"]
CONDA += ["pyogrio", "h5py"]
# PyPI's torch for Linux brings gigabytes of CUDA, and the MKL build would change numpy's BLAS.
CONDA += ["pytorch * cpu_generic*"]
PYPI = ["minisom", "charset-normalizer", "pandas", "openpyxl", "lasio"]
PYPI += ["tqdm", "xarray", "rioxarray", "geopandas", "matplotlib", "nbclient", "ipykernel"]
PYPI += ["pytest", "hypothesis", "ruff", "mypy", "build"]
# Independent readers and filters, against which the tests check our own.
PYPI += ["discretize", "vtk", "scikit-image", "harmonica"]
PYPI += ["segyio", "obspy", "distributed", "pytest-xdist", "bandit"]
STOCK = ["qgis 3.40.*", *BASE]
# The Python of QGIS for Windows. scripts/windows.py adds the wheels.
WINDOWS_PYTHON = ["python 3.12.*"]

# QGIS settings that turn off its start-up downloads.
OFFLINE = r"""[core]
httpsfeedqgisorg\disabled=true
NewsFeed\httpsfeedqgisorg\disabled=true
[fonts]
downloadMissingFonts=false
[plugin-manager]
automatically-check-for-updates=false
"""

# Runs under the bootstrap interpreter, the only one that has py-rattler.
CREATE = """
import asyncio, os, pathlib, sys, rattler
from rattler.shell import ActivationVariables, PathModificationBehavior, Shell, activate

async def create(prefix, script, specs):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, prefix, execute_link_scripts=True, show_progress=False)
    variables = ActivationVariables(None, [str(prefix)], PathModificationBehavior.Prepend)
    shell = Shell.cmd_exe if os.name == "nt" else Shell.bash
    script.write_text(activate(prefix, variables, shell).script)

asyncio.run(create(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), sys.argv[3:]))
os._exit(0)  # rattler's threads can outlive the interpreter and crash its shutdown
"""

# The same for Windows packages on another system, where none of their scripts can run.
CREATE_FOR_WINDOWS = """
import asyncio, os, sys, rattler

async def create(prefix, specs):
    windows = rattler.Subdir("win-64")
    machine = rattler.GenericVirtualPackage(
        rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
    )
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=[windows, "noarch"], virtual_packages=[machine]
    )
    await rattler.install(records, prefix, platform=windows, show_progress=False)

asyncio.run(create(sys.argv[1], sys.argv[2:]))
os._exit(0)
"""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def bootstrap_python(folder: Path) -> Path:
    """An interpreter that has py-rattler, which installs conda packages without conda."""
    python = folder / ("Scripts/python.exe" if WINDOWS else "bin/python")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "py-rattler==0.30.*"], check=True)
    return python


def environment(conda: Sequence[str], pypi: Sequence[str] = ()) -> dict[str, str]:
    """The variables of an activated environment with these packages, built on first use."""
    prefix = CACHE / f"env-{digest(conda, pypi)}"
    script = prefix / ("activate.bat" if WINDOWS else "activate.sh")
    python = prefix / ("python.exe" if WINDOWS else "bin/python")
    ready = prefix / ".ready"
    if not ready.exists():
        print(f"Installing {conda[0]} into {prefix}; this takes a few minutes.", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            bootstrap = bootstrap_python(Path(scratch))
            subprocess.run([bootstrap, "-c", CREATE, prefix, script, *conda], check=True)
        if pypi:
            subprocess.run([python, "-m", "pip", "install", "-q", *pypi], check=True)
        # Packages arrive with stale or no bytecode, which would slow every start. The result is
        # not checked, since some ship test files that are invalid on purpose.
        subprocess.call([python, "-W", "ignore", "-m", "compileall", "-qq", "-j0", prefix])
        ready.touch()
    if WINDOWS:
        shell = ["cmd", "/c", "call", str(script), ">nul", "&&"]
    else:
        shell = ["bash", "-c", '. "$0" >/dev/null; exec "$@"', str(script)]
    dump = "import json, os; print(json.dumps(dict(os.environ)))"
    foreign = ("PYTHONPATH", "PYTHONHOME", "QGIS_", "GDAL_", "PROJ_", "CONDA_")
    outer = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    variables = json.loads(subprocess.check_output([*shell, python, "-c", dump], env=outer))
    # A trailing separator would put the working folder on the import path.
    variables["PYTHONPATH"] = variables.get("PYTHONPATH", "").strip(os.pathsep)
    # Or each of the many processes that tests start would compile the plugin again.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return {
        "QT_QPA_PLATFORM": "offscreen",
        **variables,
        "PYTHONNOUSERSITE": "1",
        "PROJ_NETWORK": "OFF",
    }


def windows_python() -> Path:
    """The folder of a Python for Windows, fetched on first use."""
    prefix = CACHE / f"windows-{digest(WINDOWS_PYTHON)}"
    if not (prefix / ".ready").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            bootstrap = bootstrap_python(Path(scratch))
            create = [str(bootstrap), "-c", CREATE_FOR_WINDOWS, str(prefix), *WINDOWS_PYTHON]
            subprocess.run(create, check=True)
        (prefix / ".ready").touch()
    return prefix


def with_plugin(variables: dict[str, str]) -> dict[str, str]:
    """Add a QGIS profile in which this checkout is an enabled plugin, and its command."""
    home = CACHE / f"checkout-{digest(ROOT, variables['CONDA_PREFIX'], OFFLINE)}"
    profile = home / "profiles" / "default"
    plugins = profile / "python" / "plugins"
    command = home / "bin" / ("lithocluster.bat" if WINDOWS else "lithocluster")
    if not command.exists():
        shutil.rmtree(home, ignore_errors=True)
        for folder in (plugins, profile / "QGIS", command.parent):
            folder.mkdir(parents=True)
        (profile / "QGIS" / "QGIS3.ini").write_text(
            OFFLINE + "[PythonPlugins]\nlithocluster=true\n"
        )
        if WINDOWS:  # a junction needs no privilege, where a symbolic link does
            subprocess.run(
                ["cmd", "/c", "mklink", "/J", plugins / "lithocluster", ROOT], check=True
            )
            command.write_text("@python -P -m lithocluster.cli %*\n")
        else:
            (plugins / "lithocluster").symlink_to(ROOT)
            command.write_text('#!/bin/sh\nexec python -P -m lithocluster.cli "$@"\n')
            command.chmod(0o755)
    return {
        **variables,
        "PATH": os.pathsep.join([str(command.parent), variables["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(plugins), variables["PYTHONPATH"]]),
        "QGIS_CUSTOM_CONFIG_PATH": str(home),
        "LITHOCLUSTER_PLUGINS": str(plugins),
    }


def run(command: Sequence[object], variables: dict[str, str], folder: Path | None = None) -> int:
    program = shutil.which(str(command[0]), path=variables["PATH"])
    if program is None:
        sys.exit(f'There is no command "{command[0]}" in the environment.')
    return subprocess.call([program, *map(str, command[1:])], env=variables, cwd=folder)


def lint(variables: dict[str, str]) -> int:
    # mypy wants the package under its own name, whatever the checkout is called.
    plugins = Path(variables["LITHOCLUSTER_PLUGINS"])
    mypy = ["mypy", "--config-file", ROOT / "pyproject.toml", "-p", "lithocluster"]
    return max(
        run(["ruff", "check", "."], variables, ROOT),
        run(["ruff", "format", "--check", "."], variables, ROOT),
        run(mypy, variables, plugins),
    )


def main(verb: str = "", *arguments: str) -> int:
    # The whole suite is spread over the cores, a file at a time. A spare worker fills the waits.
    spread = [] if arguments else ["-n", min(os.cpu_count() or 1, 7) + 1, "--dist", "loadfile"]
    commands: dict[str, list[object]] = {
        "demo": ["python", "-m", "lithocluster.scripts.demo"],
        "test": ["python", "-m", "pytest", *spread],
        "bench": ["python", "-m", "lithocluster.benchmarks.speed"],
        "package": ["python", "-m", "lithocluster.scripts.package"],
        "qgis": ["qgis"],
        "qt6": ["python", "-m", "lithocluster.scripts.qt6", CACHE],
        "windows": ["python", "-m", "lithocluster.scripts.windows"],
    }
    if verb == "stock" and arguments:
        return run(arguments, environment(STOCK))
    if verb not in (*commands, "lint") and not (verb == "run" and arguments):
        print(__doc__)
        return 0 if verb in ("-h", "--help") else 2
    if verb == "windows":
        if not shutil.which("wine"):
            sys.exit('This needs Wine, such as Debian\'s packages "wine" and "wine64".')
        commands[verb].append(windows_python())
    variables = with_plugin(environment(CONDA, PYPI))
    if verb == "lint":
        return lint(variables)
    if verb == "run":
        return run(arguments, variables)
    if verb == "test":  # idle threads would spin on the cores that other workers need
        variables |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
    if verb == "qgis" and "QT_QPA_PLATFORM" not in os.environ:
        del variables["QT_QPA_PLATFORM"]
    return run([*commands[verb], *arguments], variables, ROOT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
