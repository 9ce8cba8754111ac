import inspect
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lithocluster
from lithocluster import api, cli
from lithocluster.tests.support.surveys import read


def command(*arguments):
    return subprocess.run(["lithocluster", *map(str, arguments)], capture_output=True, text=True)


def test_the_command_gives_what_the_api_gives(tmp_path, survey):
    out, model = tmp_path / "out.tif", tmp_path / "model.json"
    done = command(
        "kmeans", *survey, "--clusters", 4, "--seed", 3, "--output", out, "--model", model
    )
    expected = lithocluster.kmeans(survey, clusters=4, seed=3)
    assert done.returncode == 0
    assert expected.legend.labels()[0] in done.stderr
    np.testing.assert_array_equal(read(out, [1, 2]), [expected.classes, expected.opacity])
    done = command("apply", *survey, "--model", model, "--output", out, "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_model_is_grouped_and_subdivided_from_the_command(tmp_path, survey):
    out, model = tmp_path / "out.tif", tmp_path / "model.json"
    classes = lithocluster.kmeans(survey, clusters=3, model=model).classes
    common = [*map(str, survey), "--model", str(model), "--output", str(out), "--quiet"]
    assert cli.run(["group", *common, "--groups", "1, 3: cover"]) == 0
    np.testing.assert_array_equal(read(out), np.where(classes == 2, 2, 1))
    assert cli.run(["subdivide", *common, "--class-number", "2", "--clusters", "2"]) == 0
    np.testing.assert_array_equal(np.where(read(out) == 4, 2, read(out)), classes)
    assert read(out).max() == 4


def test_the_api_finds_the_cells_like_a_point(survey):
    similarity = lithocluster.similar(survey, [(500_100, 6_999_900)]).similarity
    assert similarity[:, :30].min() > similarity[:, 30:].max()


def test_every_public_name_exists():
    assert all(getattr(lithocluster, name) for name in dir(lithocluster))


def test_an_error_is_one_line(tmp_path):
    done = command("som", tmp_path / "absent.tif", "--output", tmp_path / "out.tif")
    assert done.returncode == 1
    assert done.stderr.startswith('lithocluster: "absent" cannot be read')
    assert done.stderr.count("\n") == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows sends Ctrl+C only to a whole console")
def test_an_interrupt_leaves_nothing_behind(tmp_path, survey):
    arguments = ["som", *survey, "--trainer", "online", "--epochs", "9999", "--output", "out.tif"]
    with subprocess.Popen(
        ["lithocluster", *arguments], cwd=tmp_path, stderr=subprocess.PIPE
    ) as run:
        run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait(30) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    "verb", ["kmeans", "iwkmeans", "som", "apply", "group", "subdivide", "prepare"]
)
def test_each_verb_has_help(verb, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.run([verb, "--help"])
    assert "--output FILE" in capsys.readouterr().out


def test_the_api_and_its_settings_import_only_numpy():
    script = "import lithocluster.cli as c, lithocluster.api.volumes, sys; c.build_parser(); "
    script += "print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded
    assert not {"sklearn", "scipy", "minisom", "rasterio", "osgeo", "qgis", "threadpoolctl"} & {
        *loaded
    }


def modules_after(script):
    script += "; import sys; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_importing_the_package_or_the_command_loads_no_core_and_no_numpy():
    loaded = modules_after("import lithocluster; from lithocluster import cli")
    assert not [name for name in loaded if name.startswith(("numpy", "lithocluster.core"))]


def test_a_raster_run_loads_no_other_kind_of_data(tmp_path, survey):
    model = str(tmp_path / "model.json")
    common = [*map(str, survey), "--output", str(tmp_path / "out.tif"), "--model", model]
    runs = [["kmeans", *common, "--clusters", "3"], ["group", *common, "--clusters", "2"]]
    loaded = modules_after(f"from lithocluster import cli; assert not any(map(cli.run, {runs}))")
    parts = {name.split(".")[2] for name in loaded if re.match(r"lithocluster\.\w+\.", name)}
    assert "rasters" in parts
    assert not parts & {"tables", "volumes", "profiles", "seismic"}


@pytest.mark.parametrize("name", sorted(api.verb_names()))
def test_a_misspelt_option_is_refused_before_any_file_is_read(name):
    verb = getattr(lithocluster, name)
    parameters = inspect.signature(verb).parameters.values()
    arguments = {item.name: "absent" for item in parameters if item.default is item.empty}
    with pytest.raises(lithocluster.LithoClusterError, match=r"^There is no option called 'sede'"):
        verb(**arguments, sede=1)


NEW_METHOD = """
class Other(KMeans):
    name, title = "other", "Another method"

METHODS["other"] = Other
"""
NEW_KIND = """
from dataclasses import replace
from . import tables

SUFFIX = "logs"
KIND = replace(tables.KIND, suffix=SUFFIX, title_suffix=", for logs", add_training=None)
"""


def test_a_new_method_and_a_new_kind_of_data_get_their_verbs(tmp_path):
    source, copy = Path(lithocluster.__file__).parent, tmp_path / "lithocluster"
    for folder in ("core", "api", "cli"):
        shutil.copytree(source / folder, copy / folder)
    shutil.copy(source / "__init__.py", copy)
    with (copy / "core/methods/__init__.py").open("a") as methods:
        methods.write(NEW_METHOD)
    (copy / "api/logs.py").write_text(NEW_KIND)
    (tmp_path / "in.csv").write_text("Zr\n90\n95\n210\n205\n")
    script = """
import lithocluster
from lithocluster import cli
assert {"other", "other3d", "othertable", "kmeanslogs", "chooseklogs"} <= set(dir(lithocluster))
assert not hasattr(lithocluster, "lvqlogs")
assert cli.run("otherlogs in.csv --clusters 2 --output out.csv --model model.json".split()) == 0
print(lithocluster.applylogs("in.csv", "model.json").classes.tolist())
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed.strip() == "[1, 1, 2, 2]"


def test_every_tool_has_a_verb_under_one_heading_of_the_help(qgis, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.run(["--help"])
    groups = capsys.readouterr().out.split("\n\nFor ")[1:]
    verbs = {text.split(":")[0]: re.findall(r"(?m)^  (\w+)", text) for text in groups}
    assert "polygons" in verbs["interpreting a map"]
    assert "kmeans3d" in verbs["3D grids"]
    listed = sorted(verb for names in verbs.values() for verb in names)
    assert listed == sorted(api.verb_names())
    tools = qgis.processingRegistry().providerById("lithocluster").algorithms()
    assert {tool.name() for tool in tools} - set(listed) == {"install", "mapsheet"}


@pytest.mark.parametrize(("terminal", "quiet"), [(True, False), (True, True), (False, False)])
def test_only_a_terminal_shows_progress(tmp_path, survey, capsys, monkeypatch, terminal, quiet):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    arguments = ["prepare", *map(str, survey), "--output", str(tmp_path / "out.tif")]
    assert cli.run(arguments + ["--quiet"] * quiet) == 0
    assert ("%|" in capsys.readouterr().err) == (terminal and not quiet)


def test_wildcards_are_expanded_without_a_shell(tmp_path, survey):
    folder = tmp_path / "survey [2020]"
    folder.mkdir()
    for name, file in zip(("b.tif", "C.tif", "a.tif"), survey, strict=False):
        shutil.copy(file, folder / name)
    found = cli.expand_wildcards(str(folder / "?.t*"))
    assert [Path(file).name for file in found] == ["a.tif", "b.tif", "C.tif"]
    assert cli.expand_wildcards("absent*.tif") == ["absent*.tif"]
    assert cli.run(["prepare", str(folder / "*.tif"), "--output", str(tmp_path / "out.tif")]) == 0
    np.testing.assert_allclose(read(tmp_path / "out.tif", 2), read(survey[0]))


@pytest.mark.parametrize(
    "fields", [["Zr", "Nb", "Y, total"], ["Zr,Nb", "Y, total"], ['Zr, Nb, "Y, total"']]
)
def test_fields_are_given_between_spaces_or_commas(tmp_path, fields):
    table, model = tmp_path / "in.csv", tmp_path / "model.json"
    rows = (f"{n},{n * n % 7},{n % 5},{n % 3}\n" for n in range(20))
    table.write_text('Zr,Nb,"Y, total",Sr\n' + "".join(rows))
    files = ["--output", str(tmp_path / "out.csv"), "--model", str(model)]
    assert cli.run(["kmeanstable", str(table), "--fields", *fields, "--clusters=2", *files]) == 0
    assert list(lithocluster.applytable(table, model).model.layers) == ["Zr", "Nb", "Y, total"]
