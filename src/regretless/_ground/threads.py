"""A second core for kernels, which release the GIL. No thread outlives its call, so forks work."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Empty, Queue
from threading import Event, Thread
from typing import Any, Self, TypeVar

Result = TypeVar("Result")

_WORTH_A_THREAD = 1 << 21  # array elements; a thread can take a millisecond to get a core
_IDLE_SECONDS = 0.1


class Background:
    """Runs one call at a time on another thread, which starts only if there is a call."""

    def __init__(self) -> None:
        self._worker: ThreadPoolExecutor | None = None
        self._pending: Future[Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._worker:
            self._worker.shutdown()

    def start(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._worker = self._worker or ThreadPoolExecutor(1)
        self._pending = self._worker.submit(function, *arguments)

    def result(self) -> Any:
        """That of the call last started, or None if there is none to collect."""
        pending, self._pending = self._pending, None
        return pending and pending.result()


def ahead(items: Iterator[Result], idle: Callable[[], None] = lambda: None) -> Iterator[Result]:
    """The same items, with the next made on another thread while the caller works.

    ``idle`` is called now and then while an item is awaited.
    """
    ready: Queue[Future[Result] | None] = Queue(1)
    abandoned = Event()

    def produce() -> None:
        while not abandoned.is_set():
            outcome: Future[Result] = Future()
            try:
                outcome.set_result(next(items))
            except StopIteration:
                return ready.put(None)
            except BaseException as error:
                outcome.set_exception(error)
                abandoned.set()
            ready.put(outcome)
        return None

    # A daemon, because it may be waiting on a pipe when the caller fails.
    Thread(target=produce, daemon=True).start()
    try:
        while True:
            try:
                outcome = ready.get(timeout=_IDLE_SECONDS)
            except Empty:
                idle()
                continue
            if outcome is None:
                return
            yield outcome.result()
    finally:
        abandoned.set()
        while not ready.empty():
            ready.get()


def mapped(function: Callable[[Any], Result], items: Iterator[Any]) -> Iterator[Result]:
    """``map``, with two calls under way at a time, so that one's serial parts hide in the other."""
    with ThreadPoolExecutor(2) as workers:
        started = (workers.submit(function, item) for item in items)
        for outcome in ahead(started):
            yield outcome.result()


def in_halves(function: Callable[[int, int], Result], rows: int, work: int) -> list[Result]:
    """``function(start, stop)`` over all rows, on two threads if there is ``work`` enough."""
    if work < _WORTH_A_THREAD or rows < 2:
        return [function(0, rows)]
    with ThreadPoolExecutor(1) as worker:
        second = worker.submit(function, rows // 2, rows)
        return [function(0, rows // 2), second.result()]
