"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from regretless._features.cursor import count
from regretless._features.values import as_text
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.threads import mapped
from regretless._readers import lookalikes
from regretless._readers.source import Source
from regretless._readers.table import Chunk, ReadOptions
from regretless._readers.text_blocks import Lines, Text, TextBlock, decoded
from regretless._readers.typed import Raw, TypedTable, require_few_columns

_KEY_BYTES = 1 << 18  # the start of a block, where its keys are looked for
_MOST_CELLS = 1 << 26  # in a block, where every key is a column of every row


class JsonLinesTable(TypedTable):
    """A key that is absent is a gap, and nested objects give names such as ``user.age``."""

    def __init__(self, source: Source, options: ReadOptions, text: Text) -> None:
        # JSON's own numbers have a point, so nothing else may be inferred for them.
        super().__init__(source, replace(options, decimal="."))
        self._first, self._blocks = self._read((), text.first), text.rest
        chunk = self._without_malformed(*self._first)
        if not chunk.frame.width:
            raise InputError(f"{source.name} has no object with a key")
        self._name_columns(chunk.frame.columns)
        self._keys = chunk.frame.columns
        self.notes = ["JSON Lines", text.encoding]

    def allow(self, names: Sequence[str]) -> None:
        known = {name.strip().casefold() for name in self.names}
        absent = [name for name in names if name.strip().casefold() not in known]
        if absent:
            self.notes.append(f"none of the first rows has {', '.join(map(quoted, absent))}")
        self.names, self._keys = self.names + absent, self._keys + absent
        self.__dict__.pop("_sample", None)

    def _first_rows(self) -> Raw:
        return self._align(self._first)

    def _all_rows(self, verbatim: Collection[str]) -> Iterator[Raw]:
        pairs = zip(self._keys, self.names, strict=True)
        numeric = {k for k, n in pairs if self._kinds.get(n) == "number" and n not in verbatim}
        later = mapped(partial(self._read, numeric), self._blocks)
        return map(self._align, chain([self._first], later))

    def _align(self, raw: Raw) -> Raw:
        """Exactly the table's columns. A new key is a fault, or its values would be lost."""
        (chunk, faults), rows = raw, len(raw[0].frame)
        cells = {column.name: column for column in chunk.frame}
        found = [cells.pop(key, None) for key in self._keys]
        for key, column in {} if self._options.ignores_new_columns else cells.items():
            problem = "the first rows lack this key. Add it there as null, or name it in --ignore"
            faults = faults + [
                RowError(row, key, problem) for row in column.is_not_null().arg_true()
            ]
        gaps = pl.repeat(None, rows, eager=True)
        columns = [
            (gaps if column is None else column).alias(name)
            for column, name in zip(found, self.names, strict=True)
        ]
        return chunk._replace(frame=pl.DataFrame(columns)), sorted(faults, key=lambda e: e.row)

    def _read(self, numeric: Collection[str], block: TextBlock) -> Raw:
        lines, frame = Lines(self._source.name, block), _read_flat(block.data, numeric)
        frame, faults = (frame, []) if frame is not None else self._read_carefully(block)
        chunk = Chunk(frame, pl.DataFrame(), lines.locate, lines.quote)
        return chunk._replace(has_lookalikes=lookalikes.in_block(block.data)), faults

    def _read_carefully(self, block: TextBlock) -> tuple[pl.DataFrame, list[RowError]]:
        decoded(self._source.name, block)
        lines = [line for line in block.data.split(b"\n") if line.strip()]
        columns: dict[str, list[str | None]] = {}
        faults = []
        for row, line in enumerate(lines):
            try:
                cells = _cells(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", None) or quoted(error)
                faults.append(
                    RowError(row, None, f"{quoted(line.decode())} is no record: {reason}")
                )
                if not self._options.skips_bad_rows:
                    break
                continue
            for key, value in cells:
                if key not in columns:
                    require_few_columns(len(columns) + 1)
                    if len(columns) * len(lines) > _MOST_CELLS:
                        raise InputError(f"{self._source.name} has too many keys to be a table")
                    columns[key] = [None] * len(lines)
                columns[key][row] = value
        series = [pl.Series(key, values, pl.String) for key, values in columns.items()]
        return pl.DataFrame(series or None, height=len(lines)), faults


def _read_flat(data: bytes, numeric: Collection[str]) -> pl.DataFrame | None:
    """Polars' reading, if each line is one object with nothing nested and no rare keys."""
    text = np.frombuffer(data, np.uint8)
    starts = np.flatnonzero(text[:-1] == ord("\n")) + 1
    rows = len(starts) + 1
    if not data.startswith(b"{") or b"[" in data or (text[starts] != ord("{")).any():
        return None
    if not count(data, b"{") == count(data, b"}") == rows:
        return None
    try:
        first_lines = data[:_KEY_BYTES].split(b"\n")[:-1][:100]
        keys = dict.fromkeys(key for line in first_lines for key in json.loads(line))
        if not 0 < len(keys) * rows <= _MOST_CELLS or not all(keys):
            return None
        schema = {key: pl.Float64 if key in numeric else pl.String for key in keys}
        frame = pl.read_ndjson(data, schema=schema)
    except ValueError, pl.exceptions.PolarsError:
        return _read_flat(data, ()) if numeric else None
    # Polars drops a key that the schema lacks, so count them. Each ends just before a colon.
    colons = np.flatnonzero(text == ord(":"))
    before = text[colons - 1]
    is_key = (before == ord('"')) | (before <= ord(" "))
    is_null = (text[colons + 1] == ord("n")) | (
        (text[colons + 1] == ord(" ")) & (text.take(colons + 2, mode="clip") == ord("n"))
    )
    filled = sum(len(column) - column.null_count() for column in frame)
    return frame if len(frame) == rows and filled == (is_key & ~is_null).sum() else None


def _cells(line: bytes) -> list[tuple[str, str | None]]:
    record = json.loads(line)
    if not isinstance(record, dict):
        raise ValueError("it is not an object")
    cells = list(_flatten(record, ""))
    if b"\\u" in line:  # raises for half of a surrogate pair, which is no text
        "".join(key + (value or "") for key, value in cells).encode()
    return cells


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, list):
            value = {str(place): item for place, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key or '""', None if value is None else as_text(value)
