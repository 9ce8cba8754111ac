import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import lithocluster
from lithocluster.core.errors import Cancelled
from lithocluster.core.feedback import Feedback
from lithocluster.core.threads import one_core, preloading, workers
from lithocluster.tests.support.surveys import units


def limits(*_):
    return {library["num_threads"] for library in threadpool_info()}


def test_workers_hold_every_library_to_one_thread():
    with threadpool_limits(2), workers(3) as pool:
        assert pool.map(limits, range(6), lithocluster.Feedback()) == [{1}] * 6


def test_overlapping_runs_agree_and_give_the_threads_back():
    layers = units(noise=1)[0]
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: lithocluster.kmeans(layers, clusters=5), range(6)))
        assert limits() == {2}
    for run in runs:
        np.testing.assert_array_equal(run.classes, runs[0].classes)


def test_a_run_that_ends_before_another_gets_its_threads_back():
    with threadpool_limits(2), ThreadPoolExecutor(1) as other, ExitStack() as later:
        with one_core():
            other.submit(later.enter_context, one_core()).result()
        assert other.submit(limits).result() == {1}
        other.submit(later.close).result()
        assert limits() == {2}


def test_work_runs_only_a_little_ahead_and_stops_at_a_failure():
    started = []

    def work(item):
        started.append(item)
        return 1 / (item - 10)

    with pytest.raises(ZeroDivisionError), workers(2) as pool:
        pool.map(work, range(1000), lithocluster.Feedback())
    assert max(started) <= 14


@pytest.mark.parametrize("verb", ["kmeans", "iwkmeans", "som"])
def test_progress_only_rises_and_ends_at_one(verb):
    seen = []
    getattr(lithocluster, verb)(units()[0], feedback=lithocluster.Feedback(progress=seen.append))
    assert np.diff(seen).min() > -1e-9
    assert len(seen) > 20
    assert seen[-1] == pytest.approx(1)


def test_the_wait_for_a_slow_import_can_be_cancelled(tmp_path, monkeypatch):
    (tmp_path / "gate.py").write_text("import threading\nopened = threading.Event()\n")
    (tmp_path / "slow.py").write_text("import gate\ngate.opened.wait(30)\nloaded = True\n")
    monkeypatch.syspath_prepend(tmp_path)
    import gate

    with pytest.raises(Cancelled), preloading(["slow"], Feedback(cancelled=lambda: True)):
        pass
    assert not hasattr(sys.modules.get("slow"), "loaded")
    gate.opened.set()
    with workers(1, ["slow"]):
        assert sys.modules["slow"].loaded


_FROM_SHORT_THREADS = """
import sys, threading, time
import numpy as np
from lithocluster.core.formats.driver import load_driver

def move():
    moved.append(driver.transform(np.array([[5e5], [0]]), "EPSG:32633", "EPSG:4326"))

driver, moved = load_driver(sys.argv[1]), []
for _ in range(30):
    thread = threading.Thread(target=move)
    thread.start()
    thread.join()
    time.sleep(0.01)
print(round(moved[-1][0, 0], 6))
"""


def test_coordinates_can_be_transformed_from_threads_that_come_and_go(driver):
    spoiling = os.environ | {"MALLOC_PERTURB_": "165"}  # so that a use of freed memory crashes
    command = [sys.executable, "-c", _FROM_SHORT_THREADS, driver]
    printed = subprocess.check_output(command, env=spoiling)
    assert float(printed) == 15  # the central meridian of zone 33
