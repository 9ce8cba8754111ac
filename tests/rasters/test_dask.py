"""Blocks on a Dask cluster of our own, on loopback, give what threads give."""

import os
import socket
import threading
from contextlib import contextmanager

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

import lithocluster
from lithocluster import Feedback, cli
from lithocluster.core.errors import Cancelled, ClusterError, SettingError
from lithocluster.core.model.predict import Labeller
from lithocluster.core.rasters import dask_cluster, dask_worker
from lithocluster.tests.support import surveys


@contextmanager
def local_cluster(workers, processes=True, threads=1):
    # Even with no dashboard a scheduler serves its health over HTTP, so that is on loopback too.
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            processes=processes,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs=options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as client:
        yield client


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    """Twelve blocks, with a gap, cells that a logarithm floors, and a fill too rare to sample."""
    values = surveys.units(shape=(3000, 48), noise=0.5)[0]
    values["K"][250:270, 10:30] = np.nan
    values["Th"][2000, 20] = -9999
    values["U"][510:514, 5] = -1
    return surveys.write_all(tmp_path_factory.mktemp("layers"), values)


def run(verb, layers, folder, progress=lambda fraction: None, **options):
    """Every file that a run writes, and its notes."""
    folder.mkdir()
    notes = []
    files = {"output": "classes.tif", "distance": "distance.tif", "summary": "classes.csv"}
    options |= {name: folder / file for name, file in files.items()}
    if verb != "apply":
        options |= {"model": folder / "model.json", "sample_size": 1000, "transforms": "U: log"}
    getattr(lithocluster, verb)(layers, feedback=Feedback(notes.append, progress), **options)
    return {path.name: path.read_bytes() for path in folder.iterdir()}, notes


def open_rasters(client):
    pids = client.run(os.getpid).values()
    return [f.path for pid in pids for f in psutil.Process(pid).open_files() if ".tif" in f.path]


def once_labelling(action):
    """A progress callback that acts when the first block has come back."""
    waiting = [action]
    return lambda fraction: waiting and fraction > 0.46 and waiting.pop()()


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("kmeans", {"clusters": 3}),
        ("som", {"columns": 4, "rows": 3}),
        ("kmeans", {"clusters": 3, "spatial": 1}),
        ("gmm", {"clusters": 3, "partial": True}),
    ],
)
def test_files_and_notes_are_those_of_threads(client, layers, tmp_path, verb, options):
    expected = run(verb, layers, tmp_path / "threads", **options)
    assert run(verb, layers, tmp_path / "dask", scheduler=client, **options) == expected
    gaps = "with gaps" if options.get("partial") else '"K" lacks 400 cells'
    for words in ("cells of -9999", gaps, "zero or negative in 4 cells"):
        assert any(words in note for note in expected[1])
    assert open_rasters(client) == []


def test_a_map_of_domains_is_that_of_threads(client, layers, tmp_path):
    model = lithocluster.kmeans(layers, clusters=4, sample_size=1000, spatial_scale=200).model
    assert model.domains.neighbourhood.width == 4
    expected = run("apply", layers, tmp_path / "threads", model=model)
    assert run("apply", layers, tmp_path / "dask", model=model, scheduler=client) == expected


@pytest.mark.parametrize("one_file", [True, False])
def test_a_border_of_zeros_is_missing(client, tmp_path, one_file):
    values = surveys.units(shape=(1100, 48), noise=0.5)[0]
    row, column = np.indices((1100, 48))
    border = (column < row // 100) | (row < 5)
    values = {name: np.where(border, 0, layer) for name, layer in values.items()}
    if one_file:
        layers = [surveys.write(tmp_path / "stack.tif", np.array(list(values.values())))]
    else:
        layers = surveys.write_all(tmp_path, values)
    options = {"clusters": 3, "sample_size": 1000, "spatial_scale": 100}
    lithocluster.kmeans(layers, output=tmp_path / "threads.tif", **options)
    lithocluster.kmeans(layers, output=tmp_path / "dask.tif", scheduler=client, **options)
    np.testing.assert_array_equal(surveys.read(tmp_path / "dask.tif") == 0, border)
    assert (tmp_path / "dask.tif").read_bytes() == (tmp_path / "threads.tif").read_bytes()


def test_a_saved_model_on_a_reprojected_layer(client, layers, tmp_path):
    model = lithocluster.kmeans(layers, clusters=3, sample_size=1000).model
    mixed = [surveys.warp(layers[0], tmp_path / "K.tif", dstSRS="EPSG:4326"), *layers[1:]]
    expected = run("apply", mixed, tmp_path / "threads", model=model)
    assert any("reprojected" in note for note in expected[1])
    assert run("apply", mixed, tmp_path / "dask", model=model, scheduler=client) == expected


def test_the_command_with_relative_paths(client, layers, tmp_path, monkeypatch):
    monkeypatch.chdir(layers[0].parent)
    command = ["kmeans", "K.tif", "GTIFF_DIR:1:Th.tif", "--reference", "U.tif", "--clusters", "3"]
    assert cli.run([*command, "--output", str(tmp_path / "a.tif")]) == 0
    address = ["--scheduler", client.scheduler.address]
    assert cli.run([*command, *address, "--output", str(tmp_path / "b.tif")]) == 0
    assert (tmp_path / "a.tif").read_bytes() == (tmp_path / "b.tif").read_bytes()


def test_few_blocks_are_in_flight_and_a_cancel_leaves_nothing(client, layers, tmp_path):
    held = []

    def count(fraction):
        if fraction > 0.46:
            client.nthreads()  # a round trip, so that the client's loop has seen each release
            held.append(len(client.futures))

    feedback = Feedback(progress=count, cancelled=lambda: len(held) >= 3)
    with pytest.raises(Cancelled):
        lithocluster.kmeans(
            layers, clusters=3, output=tmp_path / "a.tif", scheduler=client, feedback=feedback
        )
    assert 2 < max(held) <= 8
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("fault", ["missing", "other"])
def test_a_worker_that_sees_no_file_or_another(client, survey, tmp_path, monkeypatch, fault):
    classify = dask_cluster.DaskCluster.classify

    def after_a_change(*arguments):
        status = survey[0].stat()
        survey[0].unlink()
        if fault == "other":  # of the same size and time
            surveys.write(survey[0], surveys.units(seed=1)[0]["K"])
            os.utime(survey[0], ns=(status.st_atime_ns, status.st_mtime_ns))
        return classify(*arguments)

    monkeypatch.setattr(dask_cluster.DaskCluster, "classify", after_a_change)
    words = {"missing": 'cannot open the layers. "K"', "other": '"K.tif" is not as it is here'}
    with pytest.raises(ClusterError, match=words[fault]):
        run("kmeans", survey, tmp_path / "out", clusters=3, scheduler=client)
    assert list((tmp_path / "out").iterdir()) == []


def test_a_worker_with_another_version(client, survey, monkeypatch):
    monkeypatch.setattr(dask_cluster, "__version__", "99.0")
    with pytest.raises(ClusterError, match=f"has LithoCluster {lithocluster.__version__}.*99.0"):
        lithocluster.kmeans(survey, clusters=3, scheduler=client)
    # As for a worker that joins later
    monkeypatch.setattr(dask_cluster.DaskCluster, "check_versions", lambda *_: None)
    with pytest.raises(ClusterError, match="Install the same version"):
        lithocluster.kmeans(survey, clusters=3, scheduler=client)


def test_what_cannot_use_a_scheduler_is_refused(client, survey):
    with pytest.raises(SettingError, match="cannot see an array"):
        lithocluster.kmeans(surveys.units()[0], scheduler=client)
    with pytest.raises(SettingError, match="no option called 'scheduler'"):
        lithocluster.choosek(survey, scheduler=client)
    with pytest.raises(SettingError, match="must be an address"):
        lithocluster.kmeans(survey, scheduler=8786)


def test_a_worker_killed_midway_changes_nothing(client, layers, tmp_path):
    options = {"clusters": 3, "spatial": 1}
    victim = min(client.run(os.getpid).values())
    kill = once_labelling(lambda: os.kill(victim, 9))
    found = run("kmeans", layers, tmp_path / "dask", kill, scheduler=client, **options)
    assert victim not in client.run(os.getpid, on_error="ignore").values()
    assert found == run("kmeans", layers, tmp_path / "threads", **options)


def test_every_thread_of_a_worker_keeps_to_one_core(layers, tmp_path, monkeypatch):
    label, limits = Labeller.label, set()

    def watched(*arguments):
        limits.update(library["num_threads"] for library in threadpool_info())
        return label(*arguments)

    monkeypatch.setattr(Labeller, "label", watched)
    with local_cluster(1, processes=False, threads=3) as client:
        run("kmeans", layers, tmp_path / "out", clusters=3, scheduler=client)
    assert limits == {1}


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_losing_the_cluster_is_an_error_and_leaves_nothing(layers, tmp_path, monkeypatch, lost):
    monkeypatch.setattr(dask_cluster, "_PATIENCE", 1.5)
    monkeypatch.setattr(dask_cluster, "_ANSWER", 2)
    monkeypatch.setattr(dask_worker, "_ABANDONED", 1)
    # Or closing the cluster would spend 30 s looking for its scheduler.
    brief = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with brief, local_cluster(1, processes=False) as client:
        cluster, address = client.cluster, client.scheduler.address
        closing = cluster.workers[0] if lost == "workers" else cluster.scheduler
        stop = once_labelling(lambda: cluster.sync(closing.close))
        words = {"workers": "has had no workers", "scheduler": "closed or lost"}
        with pytest.raises(ClusterError, match=words[lost]):
            run("kmeans", layers, tmp_path / "out", stop, clusters=3, scheduler=address)
        client.close(timeout=2)
    assert list((tmp_path / "out").iterdir()) == []
    for thread in threading.enumerate():
        if thread.name in list(dask_worker._RUNS):
            thread.join(30)
    held = {each.path for each in psutil.Process().open_files()}
    assert not held & set(map(str, layers))


@pytest.mark.parametrize("listening", [False, True])
def test_a_port_where_no_scheduler_answers(survey, tmp_path, monkeypatch, capsys, listening):
    monkeypatch.setattr(dask_cluster, "_ANSWER", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        options = ["--scheduler", address, "--output", str(tmp_path / "a.tif")]
        assert cli.run(["kmeans", *map(str, survey), *options]) == 1
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [survey[0].parent]
