"""Run the tests on Python for Windows, with PyPI's Windows wheels, under Wine.

Wine cannot run QGIS, so the tests that use it or its GDAL are skipped. The first argument is the
folder of that Python. The rest go to pytest, except that "quick" stands for what `.ci/run` runs.
"""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from pathlib import Path

from .package import ROOT
from .wheels import built_once, pip

QUICK = ["tests/windows", "tests/core/test_threads.py"]

# Compiled packages are held to series that have run on Wine 8, which lacks parts of Windows.
# What a new QGIS has, of all that the installer needs or leaves alone
STOCK = ["pip", "numpy<2.7", "scipy<1.19"]
WHEELS = ["scikit-learn<1.11", "rasterio<1.6", "netCDF4<1.8", "pandas<3.2", "pyogrio<0.14"]
WHEELS += ["shapely<2.3", "segyio<1.10", "obspy<1.6", "h5py<3.17", "matplotlib<3.12", "pyproj<3.9"]
WHEELS += ["charset-normalizer", "plotly", "jinja2", "openpyxl", "tqdm", "lasio", "xarray"]
WHEELS += ["rioxarray", "geopandas", "discretize<0.14", "scikit-image<0.27"]
WHEELS += ["pytest", "pytest-timeout", "hypothesis", "distlib"]
# Needed only on Windows, so pip would not fetch them from here
WHEELS += ["colorama", "tzdata"]
FOR_WINDOWS = ["--only-binary=:all:", "--platform=win_amd64", "--python-version=3.12"]
_AS_THEY_ARE = ["--no-deps", "--no-compile", "--ignore-requires-python"]

DLL_OVERRIDES = [
    "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",  # each would wait in a window of its own
    "wbemprox=",  # Python's `platform` aborts in Wine's WMI
    "ucrtbase,vcomp140=n,b",  # Microsoft's own C library and OpenMP, as users have them
]
# Wine 8 exports this function, but aborts in it. shutil does without.
_START_UP = "import _winapi\nvars(_winapi).pop('CopyFile2', None)\n"
_MAKE_COMMAND = """
import sys
from distlib.scripts import ScriptMaker
ScriptMaker(None, sys.argv[1]).make("lithocluster = lithocluster.cli:main")
"""


def windows_path(*folders: Path) -> str:
    """Return paths as Wine sees them, joined as in PATH."""
    return ";".join("Z:" + str(folder).replace("/", "\\") for folder in folders)


def wine_variables(python: Path, home: Path) -> dict[str, str]:
    """Return a new environment. UTF-8 mode is off in it, so text is in cp1252 unless named."""
    return {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(home / "wine"),
        "WINEARCH": "win64",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": ";".join(DLL_OVERRIDES),
        "WINEPATH": windows_path(python, home / "commands"),
        "PYTHONUNBUFFERED": "1",
        "PYTHONPATH": windows_path(home / "stock", home / "added"),
        # For tests/windows/test_installer.py
        "LITHOCLUSTER_STOCK": windows_path(home / "stock"),
        "LITHOCLUSTER_WHEELS": windows_path(home / "wheels"),
    }


def run_python(python: Path, variables: dict[str, str], *arguments: str) -> int:
    """Run Python under Wine, in the root of the checkout, and return its exit status."""
    # Wine's services outlive a program and would keep its streams open, so they start first.
    for command in (["wineserver", "-p20"], ["wine", "cmd", "/c", "exit"]):
        null = subprocess.DEVNULL
        subprocess.call(command, env=variables, stdin=null, stdout=null, stderr=null)
    # Python for Windows takes only pipes as its streams.
    process = subprocess.Popen(
        ["wine", python / "python.exe", *arguments],
        env=variables,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
    )

    def relay() -> None:
        while process.stdout and (printed := process.stdout.read(4096)):
            os.write(sys.stdout.fileno(), printed.replace(b"\r", b""))

    relaying = threading.Thread(target=relay, daemon=True)
    relaying.start()
    status = process.wait()
    relaying.join(5)
    return status


def install(python: Path, home: Path) -> None:
    """Fetch the wheels, unpack them, and make the `lithocluster` command."""
    wheels = home / "wheels"
    pip("wheel", "--no-deps", "--wheel-dir", wheels, "minisom")  # published only as source
    pip("download", *FOR_WINDOWS, "--dest", wheels, *STOCK, *WHEELS)
    stock = [wheel for name in STOCK for wheel in wheels.glob(f"{name.partition('<')[0]}-*")]
    added = [wheel for wheel in wheels.iterdir() if wheel not in stock]
    for name, files in (("stock", stock), ("added", added)):
        pip("install", *FOR_WINDOWS, *_AS_THEY_ARE, "--target", home / name, *files)
    (home / "stock" / "sitecustomize.py").write_text(_START_UP, encoding="utf-8")
    (home / "commands").mkdir()
    variables = wine_variables(python, home)
    if run_python(python, variables, "-c", _MAKE_COMMAND, windows_path(home / "commands")):
        sys.exit("Python for Windows does not run in this Wine.")


def main(folder: str, *arguments: str) -> int:
    """Return pytest's exit status."""
    python = Path(folder)
    home = built_once(python, (STOCK, WHEELS, _START_UP), lambda home: install(python, home))
    variables = wine_variables(python, home)
    # The folder in which dev.py has linked this checkout under the package's name
    variables["PYTHONPATH"] += ";" + windows_path(Path(os.environ["LITHOCLUSTER_PLUGINS"]))
    chosen = [each for word in arguments for each in (QUICK if word == "quick" else [word])]
    options = ["-p", "no:cacheprovider", "--timeout=600", "--tb=short", "-rfE"]
    return run_python(python, variables, "-m", "pytest", *options, *chosen)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
