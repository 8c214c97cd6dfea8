"""Ctrl-C and SIGTERM as requests to stop at the next chunk."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from regretless._readers.pipe import Stop

_ECHO = 1.0  # seconds; timeout(1) and shells signal a process and its group, so one may come twice


@contextmanager
def deferring_signals(stop: Stop) -> Iterator[None]:
    """A first signal is noted in ``stop``. A second ends the run where it stands."""
    first = 0.0

    def note(number: int, _frame: object) -> None:
        nonlocal first
        if not stop.is_heeded or (stop.signal and time.monotonic() > first + _ECHO):
            sys.exit(128 + number)
        if not stop.signal:
            stop.signal, first = number, time.monotonic()

    earlier = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
