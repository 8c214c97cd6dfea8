"""Ending a pipe that has no end."""

import signal
from collections.abc import Generator, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def until_stopped(items: Iterator[Item]) -> Generator[Item, None, None]:
    """The same items, until Ctrl-C or SIGTERM. The caller finishes the item that it has."""
    waiting = stopped = False

    def stop(*_signal: object) -> None:
        nonlocal stopped
        again, stopped = stopped, True
        if waiting or again:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        while True:
            try:
                waiting = True
                if stopped:
                    return
                item = next(items)
                waiting = False
            except (StopIteration, KeyboardInterrupt):
                return
            yield item
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
