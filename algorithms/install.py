"""The tool that adds the missing Python packages to the profile."""

from __future__ import annotations

import sysconfig
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsProcessingOutputFolder,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
)

from ..core.pipeline.run import Run
from . import packages
from .dialog import Dialog
from .inputs import Arguments
from .outputs import Results
from .pip_process import PYTHON, pins
from .text import tr
from .tool import Tool

HELP = """\
Adds the Python packages that LithoCluster needs and this QGIS lacks (scikit-learn, MiniSom and \
what they depend on) to your user profile. It downloads about 50 MB and needs no administrator \
rights. The packages that came with QGIS stay as they are, and the tools work at once, with no \
restart.

<b>Without internet</b>, run these two commands on a connected computer that has Python (for \
Linux or macOS, one of the same kind), copy the folder <i>wheels</i> to this one, and choose it as \
the folder of wheels:

<code>python -m pip wheel --no-deps -w wheels minisom</code>

<code>{download}</code>

For a seismic tool, add its package's name to the second command, and tick it here.

To remove the packages, close QGIS and delete the folder <i>lithocluster</i> at the top of the \
profile (Settings, User Profiles, Open Active Profile Folder)."""
# extra: (label, help)
_EXTRAS = {
    "segyio": ("Also segyio, to read SEG-Y", "For seismic attributes."),
    "obspy": ("Also obspy, to read waveforms", "For the noise fingerprint."),
    "torch": ("Also torch, for the noise fingerprint's CNN", packages.TORCH_SIZE),
    "lasio": ("Also lasio, to read LAS well logs", "For the table tools."),
    "h5py": ("Also h5py, to read geoh5", "For the 3D tools."),
}


def download_command() -> str:
    """Return the command that fetches, on another computer, the wheels for this QGIS."""
    # Linux and macOS wheels name a system version too, so those need a computer of the same kind.
    system = sysconfig.get_platform().replace("-", "_")
    platform = f"--platform {system} " if system.startswith("win") else ""
    wheels = " ".join(name for name in packages.PACKAGES if name != "minisom")
    pinned = " ".join(pin for pin in pins() if pin.startswith(("numpy==", "scipy==")))
    return (
        f"python -m pip download -d wheels --only-binary=:all: {platform}"
        f"--python-version {PYTHON} {wheels} {pinned}"
    )


class InstallInputs(NamedTuple):
    """A folder of wheels, or None to download, and the optional packages that were ticked."""

    wheels: Path | None
    extras: list[str]


class InstallPackages(Tool[InstallInputs]):
    """Runs pip, and relays what it prints."""

    tool_id = "install"
    title = "Install required packages"
    section = "Set-up"
    about = ("Adds the Python packages that LithoCluster needs to your profile.",)
    tags = ("pip", "dependencies", "scikit-learn", "minisom", "offline", "wheels")

    def help_text(self) -> str:
        return tr(HELP).format(download=download_command())

    def define(self, dialog: Dialog) -> None:
        wheels = QgsProcessingParameterFile(
            "WHEELS",
            "Folder of wheels, to install without internet",
            behavior=Qgis.ProcessingFileParameterBehavior.Folder,
            optional=True,
        )
        dialog.add(wheels, "Leave this empty to download. With a folder, nothing is downloaded.")
        for name, (label, help) in _EXTRAS.items():
            dialog.add(QgsProcessingParameterBoolean(name.upper(), label, False), help)
        dialog.add_output(QgsProcessingOutputFolder("FOLDER", "Package folder"))

    def read(self, arguments: Arguments) -> InstallInputs:
        extras = [name for name in _EXTRAS if arguments.flag(name.upper())]
        return InstallInputs(arguments.optional_path("WHEELS"), extras)

    def run(self, inputs: InstallInputs, run: Run, results: Results) -> None:
        console = replace(run.feedback, note=results.log.pushConsoleInfo)
        names = packages.install(console, inputs.wheels, inputs.extras)
        done = f"Installed {', '.join(names)}." if names else "Nothing was missing."
        run.feedback.note(f"{done} LithoCluster's tools are ready.")
        results.values["FOLDER"] = str(packages.folder())


TOOLS = (InstallPackages(),)
