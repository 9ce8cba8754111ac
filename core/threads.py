"""Work spread over threads, each of which keeps BLAS and OpenMP to a single core.

That is faster than letting the libraries thread, and makes results independent of the core count.
"""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib import import_module
from typing import Any, TypeVar

from .feedback import Feedback
from .settings import Settings, setting

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True, kw_only=True)
class ThreadSettings(Settings):
    """How many threads a run uses."""

    threads: int = setting(
        0, "Threads", "0 uses every core. The result is the same with any number.", low=0, high=1024
    )


class _SharedLimit:
    """One counted limit for overlapping runs, on libraries whose thread count is process-wide."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._original: dict[str, tuple[Any, int]] = {}

    def enter(self, libraries: Sequence[Any]) -> None:
        with self._lock:
            self._holders += 1
            for library in libraries:
                self._original.setdefault(library.filepath, (library, library.get_num_threads()))
                _set_threads(library, 1)

    def leave(self) -> None:
        with self._lock:
            self._holders -= 1
            while self._original and not self._holders:
                _set_threads(*self._original.popitem()[1])


def _set_threads(library: Any, count: int) -> None:
    """Since 3.8, threadpoolctl lets only the thread that last set OpenBLAS's count change it."""
    disown = getattr(library, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    library.set_num_threads(count)
    disown(force=True)


_GUARD = _SharedLimit()
# Before 3.7, threadpoolctl can deadlock if another thread loads a library while it looks for them.
_LOADING = threading.Lock()


def _load(modules: Sequence[str]) -> None:
    with _LOADING:
        for module in modules:
            import_module(module)


@lru_cache(1)
def _libraries(modules: int) -> Any:
    """Finding them takes longer than a small job, so look again only after an import."""
    from threadpoolctl import ThreadpoolController

    with _LOADING:
        _register_numpys_blas()
        return ThreadpoolController()


@cache
def _register_numpys_blas() -> None:
    """numpy 2.6 for Windows has its OpenBLAS in a file whose name threadpoolctl does not know."""
    import threadpoolctl

    if sys.platform == "win32" and hasattr(threadpoolctl, "register"):

        class Renamed(threadpoolctl.OpenBLASController):
            filename_prefixes = ("scipy_openblas",)

        threadpoolctl.register(Renamed)


@contextmanager
def preloading(modules: Sequence[str], feedback: Feedback) -> Iterator[None]:
    """Import modules while the block reads files. Unlike the import, the wait can be cancelled."""

    def load() -> None:
        with suppress(Exception):  # `workers` meets it again, where it can be reported
            _load(modules)

    thread = threading.Thread(target=load, name="lithocluster-import")
    thread.start()
    yield
    while thread.is_alive():
        feedback.check()
        thread.join(0.05)


def core_count() -> int:
    """Return the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    """A pool of threads. Get one from `workers`."""

    def __init__(self, pool: ThreadPoolExecutor, count: int) -> None:
        self._pool = pool
        self._count = count

    def stream(
        self, work: Callable[[Item], Answer], items: Sequence[Item], feedback: Feedback
    ) -> closing[Generator[Answer, None, None]]:
        """Return a context that yields the answers in order, computing only a few ahead.

        Leaving it waits for work under way, so that files can then be closed safely.
        """
        return closing(self._answers(work, items, feedback))

    def map(
        self, work: Callable[[Item], Answer], items: Sequence[Item], feedback: Feedback
    ) -> list[Answer]:
        """Return `work` of each item, in order, and report progress as they finish."""
        with self.stream(work, items, feedback) as answers:
            return list(answers)

    def _answers(
        self, work: Callable[[Item], Answer], items: Sequence[Item], feedback: Feedback
    ) -> Generator[Answer, None, None]:
        ahead = 2 * self._count
        pending: deque[Future[Answer]] = deque()
        try:
            pending.extend(self._pool.submit(work, item) for item in items[:ahead])
            for done in range(len(items)):
                answer = pending.popleft().result()
                feedback.advance((done + 1) / len(items))
                if done + ahead < len(items):
                    pending.append(self._pool.submit(work, items[done + ahead]))
                yield answer
        finally:
            for running in [future for future in pending if not future.cancel()]:
                running.exception()


@contextmanager
def one_core(modules: Sequence[str] = ()) -> Iterator[Callable[[], object]]:
    """Hold BLAS, and this thread's OpenMP, to one core. Yields what does so for another thread.

    Only libraries that are already loaded can be limited, so `modules` are imported first.
    """
    _load(["threadpoolctl", *modules])
    controller = _libraries(len(sys.modules))
    openmp = controller.select(user_api="openmp")
    # Microsoft's OpenMP has one count for the process, as BLAS may. The others have one a thread.
    shared = controller.select(user_api="blas", prefix="vcomp").lib_controllers
    own = [library.filepath for library in openmp.lib_controllers if library not in shared]
    # Outermost, since a BLAS built on OpenMP has this thread's count, which the guard would give
    # back only to the last thread to leave.
    with controller.select(filepath=own).limit(limits=1):
        _GUARD.enter(shared)
        try:
            yield partial(openmp.limit, limits=1)
        finally:
            _GUARD.leave()


@contextmanager
def workers(count: int = 0, modules: Sequence[str] = ()) -> Iterator[Workers]:
    """Yield a pool of `count` threads, or one per core, for work that needs those `modules`."""
    count = count or core_count()
    with one_core(modules) as limit, ThreadPoolExecutor(count, "lithocluster", limit) as pool:
        yield Workers(pool, count)
