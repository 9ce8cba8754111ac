"""Runs that are cancelled, killed, short of disk, or in each other's way."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsVectorLayer,
)

import lithocluster
from lithocluster.core.errors import Cancelled, OutputError
from lithocluster.core.feedback import Feedback
from lithocluster.core.formats.staging import Staging, holders
from lithocluster.tests.support.every_tool import (
    TOOLS,
    algorithm,
    parameters,
    temporary_outputs,
)
from lithocluster.tests.support.folders import disk_that_holds

MOMENTS = int(os.environ.get("LITHOCLUSTER_MOMENTS", "3"))
EARLIER = b"an earlier result"
# The exit status of a process that was sent signal 9
KILLED = 9 if os.name == "nt" else -9


def contents(folder):
    return {
        each.relative_to(folder).as_posix(): each.is_file() and each.read_bytes()
        for each in folder.rglob("*")
    }


def outputs(name, folder):
    tool = algorithm(name)
    ending = {
        key: tool.parameterDefinition(key).defaultFileExtension() for key in temporary_outputs(name)
    }
    return {key: str(folder / f"{key}.{each}") for key, each in ending.items()}


def run(name, given):
    return algorithm(name).run(given, QgsProcessingContext(), QgsProcessingFeedback(), {}, False)


def survives_faults(attempt, errors, folder, monkeypatch, moments=MOMENTS):
    """Cancel a run at several moments and fill its disk, and see what a kill would leave.

    `attempt` takes the `QgsProcessingFeedback` that cancels it, and writes into `folder`.
    """
    check, looks, moment, before = Feedback.check, itertools.count(), np.inf, {}
    left_by_a_kill = []

    def look_at_the_folder():
        shown = (each for each in folder.iterdir() if not each.name.startswith(".lithocluster-"))
        left_by_a_kill.append({each.name: each.read_bytes() for each in shown} == before)

    def counted(feedback):
        # Parts that are not given the tool's feedback cannot see a cancel.
        told = getattr(feedback.cancelled, "__self__", None)
        if isinstance(told, QgsProcessingFeedback) and next(looks) >= moment:
            look_at_the_folder()
            told.cancel()
        check(feedback)

    def exchanging(files, exchange):
        if files[0].parent == folder:
            look_at_the_folder()
        exchange()

    monkeypatch.setattr(Feedback, "check", counted)
    monkeypatch.setattr("lithocluster.core.formats.staging.holders", [*holders, exchanging])
    attempt(QgsProcessingFeedback())
    # All files come in one exchange, in which other tests kill a real process.
    assert left_by_a_kill == [True]
    last = next(looks) - 1
    sizes = sorted({each.stat().st_size for each in folder.iterdir()})
    for each in folder.iterdir():
        each.write_bytes(EARLIER)  # so that a file replaced by its like is noticed
    before = contents(folder)

    for moment in np.unique(np.linspace(last, 0, moments, dtype=int)):
        looks = itertools.count()
        with pytest.raises(errors, match=r"^Cancelled\. Nothing was written\.$"):
            attempt(QgsProcessingFeedback())
        assert contents(folder) == before, f"cancelled at look {moment} of {last}"
        assert all(left_by_a_kill), f"killed at look {moment} of {last}"

    moment = np.inf
    for place in np.unique(np.linspace(len(sizes) - 1, 0, max(moments - 1, 1), dtype=int)):
        with pytest.raises(errors) as caught, disk_that_holds(sizes[place] // 2):
            attempt(QgsProcessingFeedback())
        assert "the disk has room" in str(caught.value) and "Traceback" not in str(caught.value)
        assert contents(folder) == before, f"with room for {sizes[place] // 2} bytes"


@pytest.mark.parametrize("name", TOOLS)
def test_a_cancel_a_kill_or_a_full_disk_changes_no_file(
    name, inputs, project, tmp_path, monkeypatch
):
    given = parameters(name, inputs) | outputs(name, tmp_path)

    def attempt(feedback):
        assert algorithm(name).run(given, QgsProcessingContext(), feedback, {}, False)[1]

    survives_faults(attempt, QgsProcessingException, tmp_path, monkeypatch)


# Outside QGIS, other libraries write these.
@pytest.mark.parametrize(
    ("name", "output"),
    [
        *((name, "out.tif") for name in ("derive", "classify", "classify3d")),
        *((name, "out.csv") for name in ("classifytable", "grouptable", "subdividetable")),
        *((name, "out.csv") for name in ("desurvey", "soundings", "backflag")),
        *((name, "out.gpkg") for name in ("polygons", "anomalies", "export")),
        ("visits", "out.csv"),
        ("export", "out.kmz"),
        ("report", "out.html"),
    ],
)
def test_nor_do_they_in_the_api(name, output, inputs, tmp_path, monkeypatch):
    verb, given = getattr(lithocluster, name), parameters(name, inputs)
    (_, data), *others = given.items()
    options = {"class_number" if key == "CLASS" else key.lower(): value for key, value in others}
    options = {key: value for key, value in options.items() if key in signature(verb).parameters}

    def attempt(told):
        feedback = Feedback(cancelled=told.isCanceled, warning=told.pushWarning)
        verb(data, **options, output=tmp_path / output, feedback=feedback)

    survives_faults(attempt, (Cancelled, OutputError), tmp_path, monkeypatch, MOMENTS - 2)


@pytest.mark.parametrize("ending", ["geojson", "fgb", "gml", "tab", "mif", "csv", "shp"])
@pytest.mark.parametrize("interface", ["api", "processing"])
def test_shapes_that_lack_only_their_last_bytes_are_refused(
    interface, ending, inputs, tmp_path, request
):
    def attempt():
        path = str(tmp_path / f"units.{ending}")
        if interface == "api":
            return lithocluster.polygons(inputs / "classes.tif", output=path)
        request.getfixturevalue("project")
        return run("polygons", parameters("polygons", inputs) | {"OUTPUT": path})

    attempt()
    before = contents(tmp_path)
    largest = max(len(data) for name, data in before.items() if not name.endswith(".qml"))
    errors = OutputError if interface == "api" else QgsProcessingException
    with pytest.raises(errors, match="the disk has room"), disk_that_holds(largest - 8):
        attempt()
    assert contents(tmp_path) == before


def test_a_table_may_go_into_another_output_of_its_run(inputs, project, tmp_path):
    path = tmp_path / "map.gpkg"
    both = {"OUTPUT": str(path), "CONTACTS": f"""ogr:dbname='{path}' table="contacts" (geom)"""}
    assert run("polygons", parameters("polygons", inputs) | both)[1]
    for table in ("map", "contacts"):
        assert QgsVectorLayer(f"{path}|layername={table}").featureCount() > 0


# Dies just before its n-th change to a name on the disk.
_DYING = """
import os, sys
def dying(left):
    def hook(event, arguments):
        nonlocal left
        if event in ("os.rename", "os.remove") and ".lithocluster-" in str(arguments):
            left -= 1
            if left < 0:
                os.kill(os.getpid(), 9)
    sys.addaudithook(hook)
"""
_COMMAND = """
from lithocluster import cli
dying(int(sys.argv.pop(1)))
cli.main()
"""
_DELIVERY = """
from pathlib import Path
from lithocluster.core.formats.staging import Staging
dying(int(sys.argv[1]))
with Staging() as staging:
    raster = staging.reserve_raster(Path("a/map.tif"))
    others = [staging.reserve(Path(name)) for name in ("b/model.json", "a/table.csv")]
    for draft in (raster, raster.with_suffix(".qml"), *others):
        draft.write_text("new")
"""


def python(script, *arguments, folder=None):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def visible(folder):
    return {name: data for name, data in contents(folder).items() if ".lithocluster-" not in name}


def a_later_run(folder):
    with pytest.raises(OutputError, match="was not written"), Staging() as staging:
        staging.reserve(folder / "other.csv")


def earlier_files(folder):
    for name in ("a/map.tif", "a/map.qml", "a/map.tif.ovr", "b/model.json"):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(EARLIER)
    return contents(folder)


def test_a_kill_between_any_two_renames_leaves_one_whole_result(tmp_path):
    new = dict.fromkeys(("a/map.tif", "a/map.qml", "a/table.csv", "b/model.json"), b"new")
    new |= {"a": False, "b": False}
    outcomes = []
    for moment in itertools.count():
        folder = tmp_path / str(moment)
        old = earlier_files(folder)
        ended = python(_DYING + _DELIVERY, moment, folder=folder)
        if ended.returncode == 0:
            break
        assert ended.returncode == KILLED, ended.stderr
        assert not {EARLIER, b"new"} <= set(visible(folder).values())
        for each in ("ab", "ba")[moment % 2]:
            a_later_run(folder / each)
            assert visible(folder) in (old, new)
        assert contents(folder) in (old, new)
        outcomes.append(contents(folder) == new)
    assert contents(folder) == new
    assert outcomes[:9] == [False] * 9 and all(outcomes[9:])  # eight renames, then the plan goes


def test_recovery_keeps_a_file_made_since_the_kill(tmp_path):
    old = earlier_files(tmp_path)
    python(_DYING + _DELIVERY, 8, folder=tmp_path)
    (tmp_path / "b/model.json").write_bytes(b"edited by hand")
    a_later_run(tmp_path / "a")
    assert visible(tmp_path) == old | {"b/model.json": b"edited by hand"}


@pytest.mark.parametrize("moment", [3, 8])
def test_a_killed_command_is_cleared_but_a_live_run_is_not(moment, survey, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    paths = {"output": folder / "map.tif", "model": folder / "model.json"}
    lithocluster.kmeans(survey, clusters=2, **paths)
    before = contents(folder)
    words = ["kmeans", *survey, "--clusters=3", *(f"--{key}={to}" for key, to in paths.items())]
    with Staging() as staging:
        staging.reserve(folder / "live.csv").write_bytes(b"live")
        assert python(_DYING + _COMMAND, moment, *words).returncode == KILLED
        assert len(list(folder.glob(".lithocluster-*"))) == 3
        lithocluster.kmeans(survey, clusters=2, output=folder / "other.tif")
        assert len(list(folder.glob(".lithocluster-*"))) == 1
    after = {name: data for name, data in contents(folder).items() if not name.startswith("other")}
    assert after == before | {"live.csv": b"live"}


def test_another_machines_drafts_are_left_for_a_week(tmp_path):
    theirs = tmp_path / ".lithocluster-00000000-abc"
    (theirs / "draft").mkdir(parents=True)
    for days, stays in ((6, True), (8, False)):
        os.utime(theirs, (time.time() - days * 86400,) * 2)
        a_later_run(tmp_path)
        assert theirs.exists() == stays


def test_earlier_files_that_cannot_be_put_back_wait_for_a_later_run(tmp_path, monkeypatch):
    before, replace, path = earlier_files(tmp_path), Path.replace, tmp_path / "a/map.tif"

    def blocked(source, target):
        if target == path:
            raise PermissionError(13, "The file is in use")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", blocked)
        with pytest.raises(OutputError, match="in use"), Staging() as staging:
            staging.reserve_raster(path).write_bytes(b"new")
    a_later_run(path.parent)
    assert contents(tmp_path) == before


# Starts QGIS, and runs all the jobs of each round at once.
_ROUNDS = """
import json, os, sys
from qgis.core import *
from qgis.PyQt.QtCore import QEventLoop
from lithocluster.scripts.headless import start_qgis
application, plugin = start_qgis()
application.setMaxThreads(4)
manager = application.taskManager()
manager.threadPool().setMaxThreadCount(4)
assert not {"sklearn", "torch"} & set(sys.modules)
kept = []
for jobs in json.loads(sys.argv[1]):
    ended, tasks = [], []
    for name, given in jobs:
        tool = application.processingRegistry().createAlgorithmById("lithocluster:" + name)
        context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
        tasks.append(QgsProcessingAlgRunnerTask(tool, given, context, feedback))
        tasks[-1].executed.connect(lambda ok, _, told=feedback: ended.append((ok, told.textLog())))
        kept.append((tool, context, feedback, tasks[-1]))
    for task in tasks:
        manager.addTask(task)
    loop = QEventLoop()
    while len(ended) < len(jobs):
        loop.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    assert all(ok for ok, _ in ended), ended
os._exit(0)
"""


def test_tools_at_once_from_a_cold_start_give_what_they_give_alone(inputs, project, tmp_path):
    def job(name, place, **settings):
        (folder := tmp_path / place).mkdir(exist_ok=True)
        files = outputs(name, folder).items()
        wanted = {key: path for key, path in files if path.endswith((".tif", ".json"))}
        return name, parameters(name, inputs) | settings | wanted

    four = {"kmeans": {}, "gmm3d": {}, "som": {}, "trainnoise": {"NETWORK": 1, "EPOCHS": 1}}
    rounds = [[job(name, name, **settings) for name, settings in four.items()]]
    rounds.append([job("kmeans", "same", CLUSTERS=count) for count in (2, 3)])
    ended = python(_ROUNDS, json.dumps(rounds))
    assert ended.returncode == 0, ended.stderr

    def alone(name, place, **settings):
        shutil.rmtree(tmp_path / place)
        assert run(*job(name, place, **settings))[1]
        return contents(tmp_path / place)

    for name, settings in four.items():
        assert contents(tmp_path / name) == alone(name, name, **settings), name
    assert contents(tmp_path / "same") in [alone("kmeans", "same", CLUSTERS=k) for k in (2, 3)]
