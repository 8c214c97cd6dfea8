"""The sparse features of some rows, before they have slots."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretless._features.hashing import NO_KEY, column_key, combine
from regretless._ground.struct import Floats, Integers

#: No text value is empty, so this can stand for a numeric column's gap flag.
FLAG = ""


class Source(NamedTuple):
    """One column's entries: a key a row, or those from ``starts[i]`` to ``starts[i + 1]``."""

    column: str
    keys: Integers
    #: What an entry is called: text, ``FLAG``, a bin's number, or None for a plain number.
    label: Callable[[int], str | int | None]
    values: Floats | None = None  # None: all are 1
    starts: Integers | None = None


def number_source(column: str, values: Floats) -> Source:
    return Source(column, np.full(len(values), column_key(column)), lambda _: None, values)


def cross(first: Source, second: Source) -> Source:
    """Two categories make a category. A number becomes the value of the crossed entry."""
    keys, values = combine(first.keys, second.keys), None
    for factor in (first.values, second.values):
        if factor is not None:
            with np.errstate(over="ignore"):
                values = np.clip(factor * (1.0 if values is None else values), -1e300, 1e300)
    if values is not None:
        keys[~(np.abs(values) > 0)] = NO_KEY  # a zero, or a gap

    def label(entry: int) -> str | None:
        parts = [part for part in (first.label(entry), second.label(entry)) if part is not None]
        return "*".join(f"bin {p}" if isinstance(p, int) else p for p in parts) or None

    return Source(f"{first.column}*{second.column}", keys, label, values)


class Flat(NamedTuple):
    """Every source's entries, row after row."""

    starts: Integers
    keys: Integers
    values: Floats
    sources: Integers  # which source each came from, and its place there
    places: Integers


def flatten(sources: list[Source], rows: int) -> Flat:
    spans = [np.arange(rows + 1) if s.starts is None else s.starts for s in sources]
    starts = sum((span - span[0] for span in spans), np.zeros(rows + 1, np.int64))
    keys, owners, places = np.empty((3, starts[-1]), np.int64)
    values, free = np.ones(starts[-1]), starts[:-1].copy()
    for number, (source, span) in enumerate(zip(sources, spans, strict=True)):
        own, sizes = np.arange(span[0], span[-1]), np.diff(span)
        at = own + np.repeat(free - span[:-1], sizes)
        keys[at], owners[at], places[at] = source.keys[own], number, own
        if source.values is not None:
            values[at] = source.values[own]
        free += sizes
    return Flat(starts, keys, values, owners, places)
