"""The Python packages that stock QGIS lacks: which are missing, and adding them to the profile."""

from __future__ import annotations

import importlib
import importlib.metadata
import os
import re
import signal
import subprocess  # nosec B404 # runs only QGIS's own Python, without a shell
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..core.errors import PackageError
from ..core.extras import EXTRAS
from ..core.feedback import Feedback

# Name for pip: (name for import, oldest version). A test keeps this in step with pyproject.toml.
PACKAGES = {
    "scikit-learn": ("sklearn", "1.4"),
    "threadpoolctl": ("threadpoolctl", "3.1"),
    "minisom": ("minisom", "2.3.3"),
    "charset-normalizer": ("charset_normalizer", "3"),
    "plotly": ("plotly", "5.11"),
    "jinja2": ("jinja2", "3"),
}
# Installed with the others, but a run that makes no report does not wait for them.
FOR_REPORTS = ("plotly", "jinja2")
TORCH_SIZE = "torch is a large download, and on Linux it takes several GB."
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
# Linux distributions ship versions such as "0.23ubuntu1", which pip refuses in a constraint.
VALID_PIN = re.compile(r"[a-z0-9-]+==\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[\w.]+)?")


class Signals(QObject):
    """`needed` is emitted, from any thread, when a tool could not run for want of a package. It
    carries the extras that the tool asked for."""

    needed = pyqtSignal(list)


signals = Signals()
_installing = threading.Lock()


def folder() -> Path:
    """Where the packages go. Compiled ones suit one Python version, and a profile outlives that."""
    return Path(QgsApplication.qgisSettingsDirPath(), "lithocluster", f"python{PYTHON}")


def activate() -> None:
    """Put the folder last on the import path, so that it can never hide a package of QGIS's."""
    deactivate()
    sys.path.append(str(folder()))
    importlib.invalidate_caches()


def deactivate() -> None:
    with suppress(ValueError):
        sys.path.remove(str(folder()))


def _wanted(extras: Sequence[str]) -> dict[str, tuple[str, str]]:
    return PACKAGES | {name: (name, EXTRAS[name]) for name in extras}


def missing(extras: Sequence[str] = ()) -> list[str]:
    """The packages that cannot be found, by pip's names. Imports none of them."""
    importlib.invalidate_caches()  # another process may have installed them since the last look
    return [name for name, (module, _) in _wanted(extras).items() if find_spec(module) is None]


def require(report: bool = False, extras: Sequence[str] = ()) -> None:
    """Raise `PackageError`, and prompt the offer to install, unless the run has what it needs."""
    names = missing(extras)
    if any(report or name not in FOR_REPORTS for name in names):
        signals.needed.emit(list(extras))
        flags = "".join(f" --{name.upper()}=true" for name in names if name in extras)
        raise PackageError(
            f"LithoCluster needs Python packages that this QGIS lacks: {', '.join(names)}. "
            "Press Install in the message bar of the main window, or run the command "
            f'"qgis_process run lithocluster:install{flags}". Without internet, give a folder of '
            'wheels to the tool "Install required packages", under LithoCluster in the toolbox.'
        )


def install(
    feedback: Feedback, wheels: Path | None = None, extras: Sequence[str] = ()
) -> list[str]:
    """Install what is missing, from the internet or only from `wheels`, and return its names.

    pip works in a scratch folder, so a failed or cancelled run leaves the profile as it was.
    """
    if wheels is not None and not wheels.is_dir():
        raise PackageError(f'There is no folder "{wheels}". Choose the one that holds the wheels.')
    if not _installing.acquire(blocking=False):
        raise PackageError("The packages are already being installed. Wait for that to end.")
    try:
        if names := missing(extras):
            _add([f"{name}>={_wanted(extras)[name][1]}" for name in names], wheels, feedback)
    except OSError as error:
        raise PackageError(f'Cannot install into "{folder()}": {error}.') from error
    finally:
        _installing.release()
    if still := missing(extras):
        raise PackageError(
            f"pip reports success, but Python cannot find {', '.join(still)}. "
            f'Close QGIS, delete "{folder()}" and install again.'
        )
    return names


def _add(requirements: Sequence[str], wheels: Path | None, feedback: Feedback) -> None:
    if find_spec("pip") is None:
        raise PackageError(
            "This QGIS has no pip, which installs Python packages. Add the package python3-pip, "
            "with OSGeo4W Setup on Windows or the package manager on Linux, and try again."
        )
    python = _interpreter()
    folder().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder().parent, ignore_cleanup_errors=True) as path:
        scratch = Path(path).absolute()
        (scratch / "pins.txt").write_text("\n".join(pins()), encoding="utf-8")
        command = [str(python), "-m", "pip", "install", "--prefix", str(scratch / "new")]
        command += ["--constraint", str(scratch / "pins.txt"), *_options(wheels)]
        command += requirements
        status, log = _run(command, scratch, feedback)
        if status:
            raise PackageError(_explain(log, wheels))
        feedback.check()
        _move_in(scratch / "new")
    activate()


def _options(wheels: Path | None) -> list[str]:
    options = ["--no-input", "--no-user", "--no-compile", "--no-warn-script-location"]
    options += ["--no-warn-conflicts", "--disable-pip-version-check", "--progress-bar=off"]
    # MiniSom is published as source only. It is plain Python; these would need a compiler.
    options += ["--prefer-binary", f"--only-binary=numpy,scipy,scikit-learn,{','.join(EXTRAS)}"]
    if wheels is None:
        return [*options, "--retries=2", "--timeout=20"]
    # Should the folder hold MiniSom's source, build it with QGIS's setuptools: pip can fetch none.
    if find_spec("setuptools"):
        options.append("--no-build-isolation")
    return [*options, "--no-index", "--find-links", str(wheels.resolve())]


def pins() -> list[str]:
    """Hold numpy, and everything else that QGIS has, at its present version.

    Even under `--prefix`, pip uninstalls a package that it decides to upgrade.
    """
    import numpy

    versions = {"numpy": numpy.__version__}
    for package in importlib.metadata.distributions():
        name = re.sub(r"[-_.]+", "-", package.metadata["Name"] or "").lower()
        versions.setdefault(name, package.version)
    lines = (f"{name}=={version}" for name, version in versions.items())
    return [line for line in lines if VALID_PIN.fullmatch(line)]


def _environment() -> dict[str, str]:
    """Variables under which pip sees the packages that QGIS sees."""
    path = os.pathsep.join(filter(None, map(str, sys.path)))
    return {**os.environ, "PYTHONPATH": path, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}


def _interpreter() -> Path:
    """The Python that QGIS embeds. On Windows and macOS, `sys.executable` is QGIS itself."""
    homes = (Path(sys.exec_prefix), Path(sys.executable or sys.exec_prefix).parent)
    places = [place for home in homes for place in (home, home / "bin")]
    names = ("python.exe",) if os.name == "nt" else (f"python{PYTHON}", "python3", "python")
    check = f"import sys; sys.exit(sys.version_info[:2] != {sys.version_info[:2]})"
    for python in (place / name for place in places for name in names):
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(  # nosec B603 # fixed arguments
                [python, "-c", check],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=_environment(),
                creationflags=NO_CONSOLE,
                timeout=30,
                check=True,
            )
            return python
    raise PackageError(
        f'Cannot find the Python {PYTHON} program of this QGIS under "{sys.exec_prefix}". '
        "Add the packages in the way that QGIS itself was installed."
    )


def _run(command: Sequence[str], scratch: Path, feedback: Feedback) -> tuple[int, str]:
    """Run pip, relaying what it prints, and return its exit status and that text."""
    path, log = scratch / "pip.log", ""
    # All three streams are given, since a windowed QGIS has none to inherit.
    with path.open("wb") as sink, path.open(encoding="utf-8", errors="replace") as source:
        process = subprocess.Popen(  # nosec B603 # pip, with our own list of packages
            command,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.STDOUT,
            cwd=scratch,
            env={**_environment(), "TMPDIR": str(scratch)},
            creationflags=NO_CONSOLE,
            start_new_session=True,
        )
        try:
            while process.returncode is None:
                feedback.check()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
                text = source.read()
                log += text
                for line in filter(str.strip, text.splitlines()):
                    feedback.note(line)
        finally:
            if process.poll() is None:
                if sys.platform == "win32":
                    process.kill()
                else:  # with the processes in which pip builds MiniSom
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    return process.returncode, log


def _explain(log: str, wheels: Path | None) -> str:
    """Turn the output of a failed pip into what to do next."""
    absent = re.search(r"No matching distribution found for (\S+)", log)
    errors = re.findall(r"^error: *(.+)", log, flags=re.IGNORECASE | re.MULTILINE)
    if wheels is None and re.search(r"(Connection|Proxy|SSL|Timeout|Protocol)Error", log):
        reason = (
            "pip cannot reach the internet. Check the connection and any proxy, or install from "
            "a folder of wheels."
        )
    elif wheels is not None and absent:
        reason = f'"{wheels}" has no wheel of {absent[1]} for Python {PYTHON} on this system.'
    elif "ResolutionImpossible" in log:
        import numpy

        reason = (
            f"No versions {'on offer' if wheels is None else 'in the folder'} suit the packages "
            f"that QGIS already has, such as numpy {numpy.__version__}."
        )
    else:
        reason = f"pip stopped with: {(errors or log.splitlines() or ['no message'])[-1].strip()}"
    return f"Nothing was installed. {reason}"


def _move_in(prefix: Path) -> None:
    """Move everything that pip installed under `prefix` into the folder, or nothing."""
    # The layout varies: Lib/site-packages, lib64/…, Debian's local/lib/python3.x/dist-packages.
    libraries = {info.parent.resolve() for info in prefix.glob("**/*-packages/*.dist-info")}
    target = folder()
    target.mkdir(exist_ok=True)
    moved = []
    try:
        for entry in sorted(entry for library in libraries for entry in library.iterdir()):
            # pip fetches a numpy of its own where QGIS's has no metadata. Two would break GDAL.
            if not re.match(r"numpy\b", entry.name) and not (target / entry.name).exists():
                entry.rename(target / entry.name)
                moved.append(entry)
    except OSError:
        for entry in moved:
            (target / entry.name).rename(entry)
        raise
