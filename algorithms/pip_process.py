"""Running pip with this QGIS's own Python, and telling why it failed."""

from __future__ import annotations

import importlib.metadata
import os
import re
import signal
import subprocess  # nosec B404 # runs only QGIS's own Python, without a shell
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ..core.errors import EXTRAS, PackageError
from ..core.feedback import Feedback

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
# Linux distributions ship versions such as "0.23ubuntu1", which pip refuses in a constraint.
VALID_PIN = re.compile(r"[a-z0-9-]+==\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[\w.]+)?")


def pip_options(wheels: Path | None) -> list[str]:
    """Return the options of `pip install`, to download or to use only a folder of wheels."""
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
    """Variables under which pip sees the library and the packages that QGIS sees."""
    path = os.pathsep.join(filter(None, map(str, sys.path)))
    variables = {"PYTHONPATH": path, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}
    # The macOS app's Python needs a home. One would undo a virtual environment.
    home = {"PYTHONHOME": sys.prefix} if sys.prefix == sys.exec_prefix == sys.base_prefix else {}
    return {**home, **os.environ, **variables}


def interpreter() -> Path:
    """The Python that QGIS embeds. On Windows and macOS, `sys.executable` is QGIS itself.

    It must start without our PYTHONPATH, which pip replaces when it builds a package.
    """
    environment = _environment()
    del environment["PYTHONPATH"]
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
                env=environment,
                creationflags=NO_CONSOLE,
                timeout=30,
                check=True,
            )
            return python
    raise PackageError(
        f'Cannot find the Python {PYTHON} program of this QGIS under "{sys.exec_prefix}". '
        "Add the packages in the way that QGIS itself was installed."
    )


def run_logged(command: Sequence[str], scratch: Path, feedback: Feedback) -> tuple[int, str]:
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


def explain_failure(log: str, wheels: Path | None) -> str:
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
