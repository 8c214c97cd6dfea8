"""A second core for kernels, which release the GIL. No work outlives its call, so forks work."""

from _thread import start_new_thread
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import Empty, Queue
from threading import Event, Lock, Thread
from typing import Any, Self

_WORTH_A_THREAD = 1 << 19  # array elements
_IDLE_SECONDS = 0.1


class Beside[Result]:
    """A call offered to a new thread. If that has found no core by ``result``, the caller makes it.

    Leaving a ``with`` block sees it through, whatever else has failed.
    """

    def __init__(self, call: Callable[[], Result], offered: bool = True) -> None:
        self._call, self._unclaimed, self._unfinished = call, Lock(), Lock()
        self._error: BaseException | None = None
        self._unfinished.acquire()
        if offered:
            start_new_thread(self._attempt, ())  # ``Thread.start`` would wait until it runs

    def _attempt(self) -> None:
        if self._unclaimed.acquire(blocking=False):
            try:
                self._result = self._call()
            except BaseException as error:
                self._error = error
            finally:
                del self._call  # a thread that is yet to run must not keep the arguments alive
                self._unfinished.release()

    def result(self) -> Result:
        self.__exit__()
        if self._error:
            raise self._error
        return self._result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._attempt()
        with self._unfinished:
            pass


def ahead[Result](
    items: Iterator[Result], idle: Callable[[], None] = lambda: None
) -> Iterator[Result]:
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


def mapped[Result](function: Callable[[Any], Result], items: Iterator[Any]) -> Iterator[Result]:
    """``map``, with two calls under way at a time, so that one's serial parts hide in the other."""
    with ThreadPoolExecutor(2) as workers:
        started = (workers.submit(function, item) for item in items)
        for outcome in ahead(started):
            yield outcome.result()


def in_halves[Result](function: Callable[[int, int], Result], rows: int, work: int) -> list[Result]:
    """``function(start, stop)`` over all rows, on two threads if there is ``work`` enough."""
    if work < _WORTH_A_THREAD or rows < 2:
        return [function(0, rows)]
    with Beside(partial(function, rows // 2, rows)) as second:
        return [function(0, rows // 2), second.result()]
