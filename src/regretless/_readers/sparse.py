"""LIBSVM and Vowpal Wabbit text: a small table of labels, with the features beside it."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from regretless._features.sparse_rows import Entries
from regretless._features.sparse_text import PROBLEMS, LibsvmScanner, Scanner, VowpalWabbitScanner
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.threads import mapped
from regretless._readers.source import Source
from regretless._readers.table import Chunk, ReadOptions
from regretless._readers.text_blocks import Lines, Text, TextBlock
from regretless._readers.typed import Raw, TypedTable

TITLES = {"libsvm": "LIBSVM text", "vw": "Vowpal Wabbit text"}
_WORD, _NAME = re.compile(rb"[^\0- ]*"), re.compile(rb"[^\0- :|]*")


class SparseTable(TypedTable):
    def __init__(self, source: Source, options: ReadOptions, text: Text, form: str) -> None:
        super().__init__(source, options)
        if not options.takes_sparse:
            raise InputError(
                f"{source.name} is {TITLES[form]}, which only learn and predict read. "
                "If it is a table, give --format csv"
            )
        self.sparse_format, self.notes = form, [TITLES[form]]
        self.names = ["label"] if form == "libsvm" else ["label", "weight", "tag"]
        self._first, self._blocks = self._read(True, text.first), text.rest

    def _first_rows(self) -> Raw:
        return self._first

    def _all_rows(self, verbatim: Collection[str]) -> Iterator[Raw]:
        return chain([self._first], mapped(partial(self._read, "tag" in verbatim), self._blocks))

    def _read(self, with_tags: bool, block: TextBlock) -> Raw:
        data, is_named = block.data, self.sparse_format == "vw"
        scanner = (VowpalWabbitScanner if is_named else LibsvmScanner)(data)
        rows = scanner.rows
        starts = scanner.starts[: rows + 1]
        keys, values = scanner.keys[: starts[-1]], scanner.values[: starts[-1]]
        name = partial(_feature_name, data, scanner) if is_named else None
        columns = [pl.Series("label", scanner.labels[:rows], nan_to_null=True)]
        if is_named:
            columns.append(pl.Series("weight", scanner.weights[:rows]))
        if is_named and with_tags:
            tags = [_text(data[begin:end]) or None for begin, end in scanner.tags[:rows].tolist()]
            columns.append(pl.Series("tag", tags, pl.String))
        faults, bad = [], np.flatnonzero(scanner.faults[:rows, 0])
        for row in bad if self._options.skips_bad_rows else bad[:1]:
            code, place = scanner.faults[row]
            word = quoted(_match(_WORD, data, place))
            faults.append(RowError(int(row), None, f"{word} {PROBLEMS[code]}"))
        lines = Lines(self._source.name, block, scanner.lines)
        entries = Entries(starts, keys, values, name)
        return Chunk(
            pl.DataFrame(columns), pl.DataFrame(), lines.locate, lines.quote, entries
        ), faults


def _feature_name(data: bytes, scanner: Scanner, entry: int) -> str:
    place = int(scanner.places[entry])
    space = _match(_NAME, data, data.rfind(b"|", 0, place) + 1)
    return f"{space}{'^' * bool(space)}{_match(_NAME, data, place)}"


def _match(pattern: re.Pattern[bytes], data: bytes, place: int) -> str:
    found = pattern.match(data, place)
    return _text(found[0] if found else b"")


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
