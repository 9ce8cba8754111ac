"""Getting the packages: the rules, on tiny wheels; then the built ZIP in stock QGIS 3.40."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from osgeo import gdal, osr

from lithocluster.algorithms import packages
from lithocluster.core.errors import Cancelled, PackageError
from lithocluster.core.feedback import Feedback
from lithocluster.dev import OFFLINE
from lithocluster.scripts.package import ROOT, build_zip

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="these tests start QGIS through env(1)"),
    pytest.mark.filterwarnings("ignore:Neither gdal.UseExceptions"),
]

# Keeps the desktop from fetching its news feed, fonts and the list of plugins.


def write_wheel(folder, name, version="1.0", requires=()):
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    files = {
        f"{name}.py": "",
        f"{info}/METADATA": "\n".join(metadata),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path


def contents(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def offline():
    """Variables under which pip's only index is a port of ours that accepts no connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"http://127.0.0.1:{closed.getsockname()[1]}/",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_FIND_LINKS": "",
            "PIP_NO_CACHE_DIR": "1",
            "no_proxy": "127.0.0.1",
        }


@pytest.fixture
def tiny(tmp_path, monkeypatch, offline):
    """An empty profile and an empty folder of wheels, for a plugin that needs only `gneiss`."""
    store, wheels = tmp_path / "profile", tmp_path / "my wheels; é & <b>"
    wheels.mkdir()
    monkeypatch.setattr(packages, "PACKAGES", {"gneiss": ("gneiss", "1")})
    monkeypatch.setattr(packages, "folder", lambda: store / "python")
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, value in offline.items():
        monkeypatch.setenv(name, value)
    packages.activate()
    return SimpleNamespace(store=store, wheels=wheels)


def test_the_folder_is_on_the_path_once_and_last(tiny):
    sys.path.append("later")
    packages.activate()
    assert sys.path.index(str(packages.folder())) == len(sys.path) - 1


def test_install_works_where_the_executable_is_qgis_and_there_is_no_console(tiny, monkeypatch):
    write_wheel(tiny.wheels, "gneiss")
    with monkeypatch.context() as windowed:
        windowed.setattr(sys, "executable", str(tiny.wheels / "qgis-bin"))
        for stream in ("stdin", "stdout", "stderr"):
            windowed.setattr(sys, stream, None)
        assert packages.install(Feedback(), tiny.wheels) == ["gneiss"]
    packages.require()
    assert "gneiss" not in sys.modules
    assert packages.install(Feedback()) == []


def write_macos_app(contents):
    """Lay this Python out as the official app does, and return where QGIS itself would be.

    The library is in Frameworks. The program in MacOS was built for a folder that is not there,
    so it needs the PYTHONHOME that the script beside it sets. That script fails if the app's name
    has a space.
    """
    programs, home = contents / "MacOS", os.fsencode(sys.base_prefix)
    programs.mkdir(parents=True)
    (contents / "Frameworks").mkdir()
    (contents / "Frameworks" / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    built = Path(sys.executable).read_bytes()
    if home not in built:
        pytest.skip("needs a Python program that holds its own prefix")
    program, script = programs / f"python{packages.PYTHON}", programs / "python"
    program.write_bytes(built.replace(home, b"/".ljust(len(home), b"x")))
    script.write_text(
        f'#!/bin/sh\nPYTHONHOME="{contents}/Frameworks" exec {program} "$@"\n', encoding="utf-8"
    )
    for each in (program, script):
        each.chmod(0o755)
    return programs / "QGIS"


def write_source(folder, wheel):
    """A source package, as MiniSom is. Its build needs nothing, and gives `wheel`."""
    source = wheel.parent / "gneiss-1.0"
    source.mkdir()
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "build"\n'
        'backend-path = ["."]',
        "build.py": "import shutil\ndef build_wheel(folder, *_, **__):\n"
        f"    shutil.copy({str(wheel)!r}, folder)\n    return {wheel.name!r}",
    }
    for name, text in files.items():
        (source / name).write_text(text, encoding="utf-8")
    with tarfile.open(folder / "gneiss-1.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)


def test_a_source_package_is_built_in_the_layout_of_the_macos_app(tiny, tmp_path, monkeypatch):
    contents = tmp_path / "QGIS LTR.app" / "Contents"
    write_source(tiny.wheels, write_wheel(tmp_path, "gneiss"))
    monkeypatch.setattr(sys, "executable", str(write_macos_app(contents)))
    for name in ("prefix", "exec_prefix", "base_prefix"):
        monkeypatch.setattr(sys, name, str(contents / "Frameworks"))
    monkeypatch.delenv("PYTHONHOME", raising=False)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tiny.wheels.as_uri())
    assert packages.install(Feedback()) == ["gneiss"]


def test_an_extra_is_asked_for_and_installed_only_by_the_tool_that_needs_it(tiny, monkeypatch):
    monkeypatch.setitem(packages.EXTRAS, "schist", "1")
    write_wheel(tiny.wheels, "gneiss")
    write_wheel(tiny.wheels, "schist")
    assert packages.install(Feedback(), tiny.wheels) == ["gneiss"]
    packages.require()
    offered = []
    packages.signals.needed.connect(offered.append)
    with pytest.raises(PackageError, match=r"lacks: schist.*install --SCHIST=true"):
        packages.require(["schist"])
    packages.signals.needed.disconnect(offered.append)
    assert offered == [["schist"]]
    assert packages.install(Feedback(), tiny.wheels, ["schist"]) == ["schist"]
    packages.require(["schist"])


def test_a_later_install_adds_to_an_earlier_one(tiny):
    write_wheel(tiny.wheels, "gneiss")
    packages.install(Feedback(), tiny.wheels)
    packages.PACKAGES["schist"] = ("schist", "1")
    write_wheel(tiny.wheels, "schist", requires=["gneiss"])
    assert packages.install(Feedback(), tiny.wheels) == ["schist"]
    assert {"gneiss.py", "schist.py"} <= set(contents(tiny.store))


def test_a_package_that_qgis_has_is_never_upgraded(tiny, tmp_path):
    with zipfile.ZipFile(write_wheel(tmp_path, "schist", "1.0")) as old:
        old.extractall(tmp_path / "qgis")
    sys.path.insert(0, str(tmp_path / "qgis"))
    write_wheel(tiny.wheels, "schist", "2.0")
    write_wheel(tiny.wheels, "gneiss", requires=["schist>=2"])
    with pytest.raises(PackageError, match="that QGIS already has"):
        packages.install(Feedback(), tiny.wheels)
    assert (tmp_path / "qgis" / "schist-1.0.dist-info").exists()
    assert contents(tiny.store) == []


def test_numpy_is_pinned_to_the_loaded_version_and_invalid_versions_are_not(tiny, tmp_path):
    for name, version in (("numpy", "0.1"), ("schist", "0.23ubuntu1")):
        with zipfile.ZipFile(write_wheel(tmp_path, name, version)) as stale:
            stale.extractall(tmp_path / "qgis")
    sys.path.insert(0, str(tmp_path / "qgis"))
    pins = [pin for pin in packages.pins() if pin.startswith(("numpy==", "schist=="))]
    assert pins == [f"numpy=={np.__version__}"]


def test_a_wheel_that_the_folder_lacks_is_named(tiny):
    write_wheel(tiny.wheels, "gneiss", requires=["schist"])
    with pytest.raises(PackageError, match=re.escape(f'"{tiny.wheels}" has no wheel of schist')):
        packages.install(Feedback(), tiny.wheels)
    assert contents(tiny.store) == []


def test_a_damaged_wheel_is_named(tiny):
    write_wheel(tiny.wheels, "gneiss").write_bytes(b"cut short")
    with pytest.raises(PackageError, match=r"Nothing was installed.*gneiss"):
        packages.install(Feedback(), tiny.wheels)


def test_a_folder_that_does_not_exist_is_named(tiny):
    with pytest.raises(PackageError, match=r"no folder .*typo"):
        packages.install(Feedback(), tiny.wheels / "typo")


def test_being_offline_is_explained(tiny):
    with pytest.raises(PackageError, match=r"cannot reach the internet.*folder of wheels"):
        packages.install(Feedback())
    assert contents(tiny.store) == []


def test_the_absence_of_pip_is_explained(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    with pytest.raises(PackageError, match="python3-pip"):
        packages.install(Feedback())


def test_a_cancel_as_pip_ends_still_leaves_nothing(tiny):
    write_wheel(tiny.wheels, "gneiss")
    notes = []
    feedback = Feedback(note=notes.append, cancelled=lambda: "Successfully" in "".join(notes))
    with pytest.raises(Cancelled):
        packages.install(feedback, tiny.wheels)
    assert contents(tiny.store) == []


def test_a_failure_while_moving_in_leaves_nothing(tiny, monkeypatch):
    write_wheel(tiny.wheels, "gneiss")
    rename = Path.rename

    def refuse_the_module(source, target):
        if source.name == "gneiss.py":
            raise PermissionError("in use")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", refuse_the_module)
    with pytest.raises(PackageError, match="in use"):
        packages.install(Feedback(), tiny.wheels)
    assert contents(tiny.store) == []


def test_two_installs_do_not_run_at_once(tiny):
    write_wheel(tiny.wheels, "gneiss")
    with pytest.raises(PackageError, match="already being installed"):
        packages.install(Feedback(note=lambda _: packages.install(Feedback())), tiny.wheels)


@pytest.mark.skipif(
    not any(Path("/usr/lib").glob("python3*/EXTERNALLY-MANAGED"))
    or not Path("/usr/lib/python3/dist-packages/pip").exists(),
    reason="needs Debian's python3-pip",
)
def test_install_works_with_the_externally_managed_python_of_debian(tiny, tmp_path, offline):
    write_wheel(tiny.wheels, "gneiss")
    (tmp_path / "lithocluster").symlink_to(ROOT)
    script = """
import pathlib, sys, unittest.mock
for name in ("qgis", "qgis.core", "qgis.PyQt", "qgis.PyQt.QtCore", "numpy"):
    sys.modules[name] = unittest.mock.MagicMock(QObject=object, __version__="1.24.2")
from lithocluster.algorithms import packages
packages.QgsApplication.qgisSettingsDirPath = lambda: sys.argv[1]
packages.PACKAGES = {"gneiss": ("gneiss", "1")}
packages.install(packages.Feedback(), pathlib.Path(sys.argv[2]))
import gneiss
"""
    command = ["/usr/bin/python3", "-B", "-c", script, tiny.store, tiny.wheels]
    subprocess.run(command, cwd=tmp_path, env=offline, check=True)
    assert any(tiny.store.glob("lithocluster/python3.*/gneiss.py"))


class Stock:
    """QGIS 3.40 with nothing added, a new profile, the plugin's ZIP and two small layers."""

    def __init__(self, folder):
        self.folder = folder
        self.profile = folder / "João Silva" / "profiles" / "default"
        self.plugins = self.profile / "python" / "plugins"
        self.plugins.mkdir(parents=True)
        (self.profile / "QGIS").mkdir()
        (self.profile / "QGIS" / "QGIS3.ini").write_text(OFFLINE)
        build_zip(folder).rename(folder / "plugin.zip")
        # Stock QGIS has no rasterio, so only a decoy can show that nothing tries to import it.
        self.decoy_imported = folder / "rasterio was imported"
        (self.plugins.parent / "rasterio.py").write_text(f"open({str(self.decoy_imported)!r}, 'w')")
        noise = np.random.default_rng(0).normal(size=(2, 40, 40))
        for name, values in zip("ab", noise + 20 * (np.arange(40) >= 20), strict=True):
            driver = gdal.GetDriverByName("GTiff")
            with driver.Create(str(folder / f"{name}.tif"), 40, 40, 1, gdal.GDT_Float32) as layer:
                layer.SetGeoTransform((500_000, 100, 0, 8_000_000, 0, -100))
                layer.SetProjection(osr.GetUserInputAsWKT("EPSG:32723"))
                layer.WriteArray(values)

    def run(self, *command, check=True, **variables):
        variables["QGIS_CUSTOM_CONFIG_PATH"] = self.profile.parents[1]
        settings = [f"{name}={value}" for name, value in variables.items()]
        done = subprocess.run(
            [sys.executable, ROOT / "dev.py", "stock", "env", *settings, *command],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1200,  # the first use downloads QGIS
        )
        assert (done.returncode == 0) == check, done.stdout
        return done.stdout

    def installed(self):
        return {path.name for path in self.profile.glob("lithocluster/*/*")}

    def map_has_the_two_halves(self):
        with gdal.Open(str(self.folder / "map.tif")) as result:
            classes = result.GetRasterBand(1).ReadAsArray()
        return sorted(np.unique(half).tolist() for half in np.hsplit(classes, 2)) == [[1], [2]]


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    """The online route, through the desktop's own Install from ZIP and the button."""
    if shutil.which("xvfb-run") is None:
        pytest.skip("needs xvfb-run: the QGIS desktop does not start without a screen")
    stock = Stock(tmp_path_factory.mktemp("desktop"))
    script = Path(__file__).parents[1] / "support" / "install_in_desktop.py"
    qgis = ["qgis", "--nologo", "--noversioncheck", "--code", script]
    stock.run("xvfb-run", "--auto-servernum", *qgis, QT_QPA_PLATFORM="xcb")
    stock.seen = json.loads((stock.folder / "seen.json").read_text(encoding="utf-8"))
    assert "error" not in stock.seen, stock.seen["error"]
    return stock


@pytest.fixture(scope="module")
def command(tmp_path_factory, offline):
    """The offline route, through qgis_process, with wheels prepared as the tool's help says."""
    stock = Stock(tmp_path_factory.mktemp("command"))
    shutil.unpack_archive(stock.folder / "plugin.zip", stock.plugins)
    kmeans = ["qgis_process", "run", "lithocluster:kmeans", "--INPUT=a.tif", "--INPUT=b.tif"]
    kmeans += ["--CLUSTERS=2", f"--OUTPUT={stock.folder / 'map.tif'}"]
    stock.run("qgis_process", "plugins", "enable", "lithocluster")
    stock.listing = stock.run("qgis_process", "list")
    stock.refusal = stock.run(*kmeans, check=False)
    manual = stock.run("qgis_process", "help", "lithocluster:install")
    for line in re.findall("<code>(.+?)</code>", manual):
        stock.run(*shlex.split(line))
    stock.run("qgis_process", "run", "lithocluster:install", "--WHEELS=wheels", **offline)
    stock.run(*kmeans)
    return stock


def test_stock_qgis_lists_every_tool_without_the_packages(command):
    tools = set(re.findall(r"lithocluster:(\w+)", command.listing))
    assert tools >= {"kmeans", "iwkmeans", "som", "apply", "install"}


def test_a_tool_says_what_is_missing_and_how_to_get_it(command):
    assert "lacks: scikit-learn, threadpoolctl, minisom" in command.refusal
    assert "qgis_process run lithocluster:install" in command.refusal
    assert "Traceback" not in command.refusal


def test_two_refused_runs_make_one_offer(desktop):
    assert "lacks: scikit-learn" in desktop.seen["first run"]["log"]
    (offer,) = desktop.seen["offer"]
    assert "scikit-learn, threadpoolctl, minisom" in offer


def test_the_cancel_button_stops_within_a_second_and_leaves_nothing(desktop):
    cancel = desktop.seen["cancel"]
    assert cancel["seconds"] < 1
    assert (cancel["messages"], cancel["left"]) == (["Cancelled. Nothing was installed."], [])


def test_one_click_makes_the_tools_work_without_a_restart(desktop):
    assert desktop.seen["installed"] == ["The packages are installed. Run the tool again."]
    assert desktop.seen["second run"]["ok"], desktop.seen["second run"]["log"]
    assert desktop.map_has_the_two_halves()


def test_a_folder_of_wheels_makes_the_tools_work_without_an_index(command):
    assert command.map_has_the_two_halves()


def test_the_numpy_of_qgis_is_unchanged_and_comes_first(desktop):
    assert desktop.seen["numpy after"] == desktop.seen["numpy before"]
    afresh = desktop.run("python", "-c", "import numpy; print(numpy.__version__, numpy.__file__)")
    assert afresh.strip() == " ".join(desktop.seen["numpy before"])
    assert Path(desktop.seen["last on path"]).parent == desktop.profile / "lithocluster"


@pytest.mark.parametrize("route", ["command", "desktop"])
def test_the_profile_gets_no_second_numpy(route, request):
    installed = request.getfixturevalue(route).installed()
    assert {"sklearn", "minisom.py"} <= installed
    assert not any(name.startswith("numpy") for name in installed)


@pytest.mark.parametrize("route", ["command", "desktop"])
def test_rasterio_is_never_imported_in_qgis(route, request):
    assert not request.getfixturevalue(route).decoy_imported.exists()


def test_unloading_leaves_nothing_behind(desktop):
    assert desktop.seen["unloaded"] == {"provider": False, "messages": [], "path": []}


def test_qgis_forgets_the_plugin_module_so_that_an_upgrade_loads_afresh(desktop):
    # QGIS unloads only what an import statement loaded: classFactory must not use import_module.
    assert not desktop.seen["plugin module kept"]
