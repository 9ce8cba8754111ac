"""The client's side of a run on Dask: hand out blocks, take them back in order, and never hang."""

from __future__ import annotations

import asyncio
import threading
import time
import uuid
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib import import_module
from typing import Any

from ... import __version__
from ..errors import ClusterError, LithoClusterError, SettingError, import_extra
from ..feedback import Feedback
from ..pipeline.blocks import BlockTask, ClassifiedBlock
from ..redaction import redact_source
from . import dask_worker
from .stack import RasterStack

# In seconds: for the scheduler to answer, for a worker to appear, and between looks at a cancel.
_ANSWER = 10.0
_PATIENCE = 30.0
_POLL_SECONDS = 0.2
# Finished blocks wait in the client's memory for their turn to be written.
_AHEAD_PER_THREAD = 3
_MOST_AHEAD = 256
_LOST = (
    "The connection to the Dask scheduler is closed or lost. Check that the scheduler is running, "
    "and connect again. Nothing was written."
)


@contextmanager
def connect(scheduler: Any, feedback: Feedback) -> Iterator[DaskCluster]:
    """Yield the cluster at an address or behind a `Client`. The user's own client is left open."""
    distributed = import_extra("distributed")
    with ExitStack() as cleanup:
        if isinstance(scheduler, str):
            client = _open_client(distributed, scheduler, feedback)
            cleanup.callback(_close, client)
        elif isinstance(scheduler, distributed.Client) and not scheduler.asynchronous:
            client = scheduler
        else:
            raise SettingError(
                "The scheduler must be an address, such as tcp://HOST:8786, or a Dask Client "
                f"that is not asynchronous. This is a {type(scheduler).__name__}."
            )
        cluster = DaskCluster(client)
        cluster.check_versions(feedback)
        yield cluster


def _open_client(distributed: Any, address: str, feedback: Feedback) -> Any:
    """Connect on a thread that can be left behind.

    Dask's timeout does not cover its handshake, so it would wait for ever on a port that is open
    and silent.
    """
    attempt: Future[Any] = Future()

    def connect() -> None:
        try:
            attempt.set_result(distributed.Client(address, timeout=_ANSWER, set_as_default=False))
        except Exception as error:  # each of Dask's transports has errors of its own
            attempt.set_exception(error)

    def close_late(late: Future[Any]) -> None:
        if not late.exception():
            _close(late.result())

    threading.Thread(target=connect, name="lithocluster-connect", daemon=True).start()
    deadline = time.monotonic() + _ANSWER + 1
    while not wait([attempt], _POLL_SECONDS).done:
        if feedback.cancelled() or time.monotonic() > deadline:
            attempt.add_done_callback(close_late)
            feedback.check()
            cause: object = "The connection timed out."
            break
    else:
        if not (cause := attempt.exception()):
            return attempt.result()
    # Dask takes an address without a scheme too, and its errors quote pieces of one.
    user, _, server = address.rpartition("@")
    shown, *query = server.split("?")
    raise ClusterError(
        f"No Dask scheduler answers at {shown}. Check the address, and that the scheduler is "
        f"running. ({redact_source(str(cause), '', [user, *query])})"
    )


class DaskCluster:
    """A Dask cluster that classifies the blocks of a stack.

    Calls run on the client's event loop, so that we can watch and cancel while they wait.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads = 1

    def check_versions(self, feedback: Feedback) -> None:
        """Raise `ClusterError` unless every worker has this version of LithoCluster."""
        package = __name__.rsplit(".", 2)[0]

        def version() -> str:  # nested, so that it is sent whole, and runs without our package
            try:
                return str(import_module(package).__version__)
            except ImportError:
                return "missing"

        with _as_cluster_errors():
            asking = self._start(lambda: self._client.run(version, on_error="ignore"))
            for worker_version in self._result(asking, feedback).values():
                dask_worker.require_version(__version__, worker_version)

    def classify(
        self, stack: RasterStack, plan: dask_worker.StackPlan, task: BlockTask, feedback: Feedback
    ) -> closing[Generator[ClassifiedBlock, None, None]]:
        """Return a context that yields the blocks in order, as `Workers.stream` does."""
        return closing(self._blocks(stack, dask_worker.WorkOrder(plan, task), feedback))

    def _blocks(
        self, stack: RasterStack, order: dask_worker.WorkOrder, feedback: Feedback
    ) -> Generator[ClassifiedBlock, None, None]:
        client, places, name = self._client, stack.places(), f"lithocluster-{uuid.uuid4().hex}"
        pending: deque[tuple[Any, Future[Any]]] = deque()
        shared = None
        try:
            with _as_cluster_errors():
                # As a task's result it is sent once, and outlives any worker that holds it.
                shared = client.submit(_identity, order, key=f"order-{name}")
                counted = -_PATIENCE
                for done in range(len(places)):
                    if time.monotonic() - counted > 1:  # workers come and go
                        self._count_threads(feedback)
                        counted = time.monotonic()
                    ahead = min(_AHEAD_PER_THREAD * self._threads, _MOST_AHEAD)
                    for index in range(done + len(pending), min(done + ahead, len(places))):
                        arguments = name, __version__, shared, places[index]
                        block = client.submit(
                            dask_worker.classify_on_worker, *arguments, key=(name, index)
                        )
                        pending.append((block, self._start(block.result)))
                    classified, fills = self._result(pending[0][1], feedback)
                    pending.popleft()[0].release()
                    for band, fill_values in zip(stack.bands, fills, strict=True):
                        band.layer.fills[band.number].found.update(fill_values)
                    feedback.advance((done + 1) / len(places))
                    yield classified
        finally:
            for block, fetching in pending:
                fetching.cancel()
                block.release()
            if shared is not None:
                shared.release()
            with suppress(ClusterError):  # a cluster that is gone has nothing to close
                closed = self._start(
                    lambda: client.run(dask_worker.finish_on_worker, name, on_error="ignore")
                )
                wait([closed], _ANSWER / 5)
                closed.cancel()

    def _start(self, call: Callable[[], Awaitable[Any]]) -> Future[Any]:
        """Start a client's method on the client's event loop, where it gives an awaitable."""

        async def awaited() -> Any:
            return await call()

        self._require_scheduler()
        return asyncio.run_coroutine_threadsafe(awaited(), self._client.loop.asyncio_loop)

    def _result(self, call: Future[Any], feedback: Feedback) -> Any:
        """Dask would wait for ever for a worker, so count them meanwhile."""
        staffed = time.monotonic()
        while not wait([call], _POLL_SECONDS).done:
            if self._count_threads(feedback):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > _PATIENCE:
                raise ClusterError(
                    f"The Dask scheduler has had no workers for {_PATIENCE:g} s. Start some, or "
                    "see in their logs why they stopped. Nothing was written."
                )
        return call.result()

    def _count_threads(self, feedback: Feedback) -> int:
        feedback.check()
        asking, asked = self._start(self._client.nthreads), time.monotonic()
        while not wait([asking], _POLL_SECONDS).done:
            feedback.check()
            self._require_scheduler(time.monotonic() - asked < _PATIENCE)
        threads = sum(asking.result().values())
        self._threads = max(threads, 1)
        return int(threads)

    def _require_scheduler(self, answering: bool = True) -> None:
        if self._client.status != "running" or not answering:
            raise ClusterError(_LOST)


def _identity(order: dask_worker.WorkOrder) -> dask_worker.WorkOrder:
    return order


@contextmanager
def _as_cluster_errors() -> Iterator[None]:
    try:
        yield
    except LithoClusterError:
        raise
    except CancelledError as error:
        raise ClusterError(_LOST) from error
    except Exception as error:  # whatever went wrong on another machine
        raise ClusterError(
            "The Dask cluster failed. Check that the scheduler and every worker have LithoCluster "
            f"{__version__} and enough memory, and see their logs. "
            f"({type(error).__name__}: {error})"
        ) from error


def _close(client: Any) -> None:
    with suppress(OSError, asyncio.TimeoutError):
        client.close(timeout=_ANSWER / 5)
