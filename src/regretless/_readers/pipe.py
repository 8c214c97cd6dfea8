"""Reading a stream whose bytes come when they please."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Condition, Thread

_READ = 1 << 16  # what a pipe holds
_POLL = 0.1  # seconds between looks at a Stop, which a signal handler sets without any lock


@dataclass
class Stop:
    """A request to take no more from a pipe. What has been taken is still delivered."""

    signal: int = 0
    #: False while a reader may be waiting for its very first byte, and so cannot notice.
    is_heeded: bool = False


class Inflow:
    """Collects a stream on another thread, so that a reader can take whatever has come.

    A slow writer's rows are then answered one by one, and a fast writer's in large blocks.
    """

    def __init__(
        self, read: Callable[[int], bytes], close: Callable[[], None], room: int, stop: Stop
    ) -> None:
        self._changed, self._room, self._stop = Condition(), room, stop
        self._held = bytearray()
        self._has_ended = False
        self._error: Exception | None = None
        # A daemon, because nothing can wake a thread that waits on a silent pipe.
        Thread(target=self._collect, args=(read, close), daemon=True).start()

    def _collect(self, read: Callable[[int], bytes], close: Callable[[], None]) -> None:
        try:
            while not self._has_ended and (piece := read(_READ)):
                with self._changed:
                    self._held += piece
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: len(self._held) < self._room or self._has_ended)
        except Exception as error:
            self._error = error
        self.end()
        close()

    def end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    @property
    def is_spent(self) -> bool:
        return self._has_ended and not self._held and not self._error

    def take(self, size: int, patience: float) -> bytes:
        """Wait for a first byte, then up to ``patience`` seconds for ``size`` of them."""
        with self._changed:
            self._wait(1, math.inf)
            self._wait(min(size, self._room), time.monotonic() + patience)
            if self._error and not self._held:
                raise self._error
            piece = bytes(memoryview(self._held)[:size])
            del self._held[:size]
            self._changed.notify_all()
            return piece

    def _wait(self, size: int, deadline: float) -> None:
        while True:
            if self._stop.signal:
                self.end()
            left = deadline - time.monotonic()
            if len(self._held) >= size or self._has_ended or left <= 0:
                return
            self._changed.wait(min(left, _POLL))
