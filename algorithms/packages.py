"""The Python packages that stock QGIS lacks: which are missing, and adding them to the profile."""

from __future__ import annotations

import importlib
import re
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..core.errors import EXTRAS, PackageError
from ..core.feedback import Feedback
from .pip_process import PYTHON, explain_failure, interpreter, pins, pip_options, run_logged

# Name for pip: (name for import, oldest version). A test keeps this in step with pyproject.toml.
PACKAGES = {
    "scikit-learn": ("sklearn", "1.4"),
    "threadpoolctl": ("threadpoolctl", "3.1"),
    "minisom": ("minisom", "2.3.3"),
    "charset-normalizer": ("charset_normalizer", "3"),
    "plotly": ("plotly", "5.11"),
    "jinja2": ("jinja2", "3"),
    "pandas": ("pandas", "2.0"),
    "openpyxl": ("openpyxl", "3.1"),
}
FOR_REPORTS = ("plotly", "jinja2")
# Installed with the others, but used only for tables and by the online SOM
_OCCASIONAL = ("pandas", "openpyxl", "minisom")
TORCH_SIZE = "torch is a large download, and on Linux it takes several GB."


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


def basics() -> list[str]:
    """The packages that any clustering may use, by pip's names."""
    return [name for name in PACKAGES if name not in (*FOR_REPORTS, *_OCCASIONAL)]


def have(names: Sequence[str]) -> bool:
    """Whether all these packages can be found."""
    return set(names).isdisjoint(missing([name for name in names if name in EXTRAS]))


def require(names: Sequence[str] | None = None) -> None:
    """Raise `PackageError`, and prompt the offer to install, if any of these is missing.

    By default they are the `basics`.
    """
    names = basics() if names is None else names
    if have(names):
        return
    extras = [name for name in names if name in EXTRAS]
    lacking = missing(extras)
    signals.needed.emit(extras)
    flags = "".join(f" --{name.upper()}=true" for name in lacking if name in extras)
    raise PackageError(
        f"LithoCluster needs Python packages that this QGIS lacks: {', '.join(lacking)}. "
        "Press Install in the message bar of the main window, or run the command "
        f'"qgis_process run lithocluster:install{flags}". Without internet, give a folder of '
        'wheels to the tool "Install required packages", under LithoCluster in the toolbox.'
    )


@contextmanager
def offering() -> Iterator[None]:
    """Turn a failure to import one of the packages into the offer to install it.

    Packages are imported where they are used, so a tool waits only for those that its run uses.
    """
    try:
        yield
    except Exception as error:
        require(_not_found(error))
        raise


def _not_found(error: BaseException | None) -> list[str]:
    """The package whose absence led to this error, if there is one."""
    by_module = {module: name for name, (module, _) in _wanted(list(EXTRAS)).items()}
    by_module["scipy"] = "scikit-learn"  # which brings it
    while error is not None:
        if isinstance(error, ModuleNotFoundError):
            module = (error.name or "").partition(".")[0]
            if module in by_module:
                return [by_module[module]]
        error = error.__cause__ or error.__context__
    return []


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
    python = interpreter()
    folder().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder().parent, ignore_cleanup_errors=True) as path:
        scratch = Path(path).absolute()
        (scratch / "pins.txt").write_text("\n".join(pins()), encoding="utf-8")
        command = [str(python), "-m", "pip", "install", "--prefix", str(scratch / "new")]
        command += ["--constraint", str(scratch / "pins.txt"), *pip_options(wheels)]
        command += requirements
        status, log = run_logged(command, scratch, feedback)
        if status:
            raise PackageError(explain_failure(log, wheels))
        feedback.check()
        _move_in(scratch / "new")
    activate()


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
