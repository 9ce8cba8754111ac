"""The plugin ZIP and the wheel hold what they should, and nothing else."""

import ast
import configparser
import json
import re
import subprocess
import sys
import zipfile
from pathlib import PurePosixPath
from xml.etree import ElementTree

import pytest
import tomllib

import lithocluster
from lithocluster.algorithms import packages
from lithocluster.scripts import package

ROOT = package.ROOT


def sources(*trees):
    return {
        path.relative_to(ROOT).as_posix() for tree in trees for path in (ROOT / tree).rglob("*.py")
    }


@pytest.fixture(scope="module")
def plugin_zip(tmp_path_factory):
    return package.build_zip(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def files(plugin_zip):
    """The ZIP's contents, by name below the top folder."""
    with zipfile.ZipFile(plugin_zip) as archive:
        return {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def metadata(files):
    parser = configparser.ConfigParser()  # as in the plugin repository, where a bare % is an error
    parser.read_string(files["metadata.txt"].decode())
    return dict(parser["general"])


def test_the_zip_has_one_top_folder_and_is_within_the_size_limit(plugin_zip):
    with zipfile.ZipFile(plugin_zip) as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {"lithocluster"}
    assert plugin_zip.name == f"lithocluster-{lithocluster.__version__}.zip"
    assert plugin_zip.stat().st_size < 25e6


def test_the_zip_holds_the_plugin_and_no_tests_caches_or_binaries(files):
    assert {name.split("/")[0] for name in files} - {"i18n"} == {
        *("__init__.py", "plugin.py", "api", "metadata.txt", "resources.qrc"),
        *("README.md", "CHANGELOG.md", "LICENSE", "algorithms", "ui", "core", "docs", "examples"),
        "estimators",
    }
    assert {PurePosixPath(name).suffix for name in files} - {".qm"} == {
        *(".py", ".svg", ".txt", ".qrc", ".md", ".html", ".css", ".js", ".png", ".model3", "")
    }


def test_the_zip_leaves_out_no_file_of_the_source_trees(files):
    for tree in ("algorithms", "ui", "core", "estimators", "docs"):
        for path in (ROOT / tree).rglob("[!.]*"):
            if path.is_file() and not {"__pycache__", "development"} & set(path.parts):
                assert path.relative_to(ROOT).as_posix() in files


def test_the_shipped_manual_links_only_to_shipped_files(files):
    assert not [name for name in files if name.startswith("docs/development/")]
    for name in filter(lambda name: re.fullmatch(r"docs/.+\.md", name), files):
        for target in re.findall(r"\]\(([^)#:]+)[)#]", files[name].decode()):
            path = (ROOT / name).parent.joinpath(target).resolve()
            assert path.relative_to(ROOT).as_posix() in files, name


def test_the_zip_holds_every_example_model(files):
    models = {f"examples/{path.name}" for path in ROOT.glob("examples/*.model3")}
    assert models and models <= set(files)


def test_every_tool_has_an_icon_of_ours_and_the_list_of_resources_has_every_icon(qgis, files):
    listed = {entry.text for entry in ElementTree.fromstring(files["resources.qrc"]).iter("file")}
    assert listed == {name for name in files if name.startswith("ui/icons/")}
    for tool in qgis.processingRegistry().providerById("lithocluster").algorithms():
        assert f"ui/icons/{tool.tool.icon_name or tool.name()}.svg" in listed
        picture = tool.icon().pixmap(16).toImage()
        inked = [picture.pixelColor(x, y).alpha() > 0 for x in range(16) for y in range(16)]
        assert sum(inked) > 30, tool.name()


def test_the_zip_has_nothing_that_the_plugin_repository_scans_for(files):
    for name in filter(lambda name: name.endswith(".py"), files):
        for node in ast.walk(ast.parse(files[name], feature_version=(3, 10))):
            assert not isinstance(node, ast.Assert), name
            assert getattr(node, "id", "") not in ("eval", "exec", "pickle"), name
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [getattr(node, "module", "") or "", *(one.name for one in node.names)]
                tops = {module.split(".")[0] for module in modules}
                assert not tops & {"pickle", "PyQt5", "PyQt6"}, name


def test_bandit_finds_nothing_in_the_zip(plugin_zip, files, tmp_path):
    with zipfile.ZipFile(plugin_zip) as archive:
        archive.extractall(tmp_path)
    command = [sys.executable, "-m", "bandit", "-q", "-r", "-f", "json", "lithocluster"]
    found = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    assert [(e["filename"], e["line_number"], e["issue_text"]) for e in found["results"]] == []
    assert found["errors"] == []
    assert len(found["metrics"].keys() - {"_totals"}) == sum(n.endswith(".py") for n in files)


def test_whatever_is_marked_safe_names_its_rule_and_a_reason(files):
    for name in filter(lambda name: name.endswith(".py"), files):
        for mark in re.findall(r"#\s*nosec\b.*", files[name].decode()):
            assert re.match(r"# nosec B\d{3} # \w", mark), name


def test_the_source_has_no_syntax_that_the_oldest_python_lacks():
    """By ruff, since `ast.parse` lets a newer Python's f-strings through."""
    claim = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"][
        "requires-python"
    ]
    target = "py" + claim.removeprefix(">=").replace(".", "")
    check = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "E9"]
    check += ["--target-version", target]
    shipped = {f for f in package.select([*package.PLUGIN, *package.WHEEL]) if f.suffix == ".py"}
    assert subprocess.run([*check, "dev.py", *shipped], cwd=ROOT).returncode == 0
    too_new = subprocess.run([*check, "-"], input=b'f"{"a"}"', capture_output=True)
    assert too_new.returncode == 1


def test_a_qgis_with_an_older_python_is_told_so(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ImportError, match="a newer build of QGIS"):
        patch.setattr(sys, "version_info", (3, 9, 5))
        lithocluster.classFactory(None)


def test_the_changelog_starts_with_this_version(files):
    versions = re.findall(r"^## (?!Unreleased)(.+)", files["CHANGELOG.md"].decode(), re.MULTILINE)
    assert (versions[0], versions[-1]) == (lithocluster.__version__, "1.0.0")


def test_building_twice_gives_the_same_bytes(plugin_zip, tmp_path):
    assert package.build_zip(tmp_path).read_bytes() == plugin_zip.read_bytes()


def test_a_listed_file_that_is_absent_stops_the_build():
    with pytest.raises(FileNotFoundError, match="absent"):
        package.select(["LICENSE", "absent.txt"])


def test_the_metadata_describes_this_version(metadata, files):
    assert metadata["version"] == lithocluster.__version__
    assert all(metadata[key] for key in ("name", "description", "about", "author"))
    assert (metadata["qgisminimumversion"], metadata["qgismaximumversion"]) == ("3.40", "4.99")
    assert metadata["hasprocessingprovider"] == "yes"
    assert metadata["icon"] in files


def test_the_plugin_installs_the_packages_of_the_wheel_except_those_for_use_outside_qgis():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert {f"{name}>={oldest}" for name, (_, oldest) in packages.PACKAGES.items()} == {
        line
        for line in project["dependencies"]
        if not line.startswith(("numpy", "rasterio", "netCDF4", "pyogrio", "shapely", "tqdm"))
    }


def test_each_extra_of_the_plugin_is_one_of_the_wheel():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"][
        "optional-dependencies"
    ]
    for name, oldest in packages.EXTRAS.items():
        assert extras[name] == [f"{name}>={oldest}"]


def test_pyproject_lists_every_package_of_the_engine():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"][
        "setuptools"
    ]["packages"]
    folders = {("lithocluster" / file).parent for file in package.select(package.WHEEL)}
    assert set(listed) == {".".join(folder.parts) for folder in folders}


def test_the_wheel_holds_the_engine_alone_and_leaves_no_litter(tmp_path):
    before = {*ROOT.glob("build"), *ROOT.glob("*.egg-info")}
    with zipfile.ZipFile(package.build_wheel(tmp_path)) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    expected = {
        "__init__.py",
        "__init__.pyi",
        "py.typed",
        *sources("api"),
        *sources("cli"),
        *sources("core", "estimators"),
    }
    expected |= {str(path.relative_to(ROOT)) for path in ROOT.glob("core/report/templates/*.*")}
    assert names == {f"lithocluster/{name}" for name in expected}
    assert {*ROOT.glob("build"), *ROOT.glob("*.egg-info")} == before
