"""One dict at a time, as River passes rows."""

import math
import re
import struct
from collections.abc import Callable, Collection, Mapping
from datetime import date, time
from functools import partial
from operator import getitem, itemgetter
from typing import Any, NamedTuple

import numpy as np

from regretless._features.columns import Columns
from regretless._features.encoder import Encoder, Feature
from regretless._features.hashing import column_key, value_key
from regretless._features.recipe import Recipe
from regretless._features.sources import FLAG
from regretless._features.values import as_number, as_text, is_gap
from regretless._ground.errors import InputError, RowError, quoted
from regretless._rows import Rows

#: A numeric key that the first dict lacked gets a dense column while there are fewer than this.
#: After that it is a sparse feature, so that a bag of words costs only its own size.
LATE_DENSE = 64
_MOST_REMEMBERED = 50_000  # text values whose slot the shortcut keeps, per column
_PLAIN, _DATE_OR_PROSE = Recipe(), re.compile(r"\d[-/.: ]+\w+[-/.:, ]|\d:\d|(?:\S+\s+){7}\S")


class Record(NamedTuple):
    """A dict that has passed every check."""

    columns: Columns
    numbers: dict[str, float]
    texts: dict[str, str]


def needs_a_table(row: Any, columns: Columns | None, recipe: Recipe) -> bool:
    """Whether a dict may have features made from it, which only the path for tables does."""
    if recipe != _PLAIN or (columns and (columns.dates or columns.words)):
        return isinstance(row, Mapping)
    known = columns.text_places if columns else {}
    return isinstance(row, Mapping) and any(
        isinstance(value, date | time) or (isinstance(value, str) and _DATE_OR_PROSE.search(value))
        for key, value in row.items()
        if not isinstance(value, float) and str(key) not in known
    )


def to_record(row: Mapping[Any, Any], columns: Columns | None, number: int = 0) -> Record:
    """Check a dict against a model's columns. The record's own include its new keys."""
    if not isinstance(row, Mapping):
        raise InputError(f"a row must be a dict of column to value, not {type(row).__name__}")
    if columns is not None and columns.matrix_width:
        raise InputError("this model was learnt from sparse matrices, so it cannot take a dict")
    columns = columns or Columns("dict")
    numeric, text = columns.numeric_places, columns.text_places
    numbers, texts = {}, {}
    for key, value in row.items():
        name = str(key)
        if isinstance(value, Collection) and not isinstance(value, str):
            raise RowError(number, name, f"{quoted(value)} is neither a number nor text")
        if is_gap(value):
            continue
        if name in text or (name not in numeric and isinstance(value, str)):
            texts[name] = as_text(value)
        else:
            numbers[name] = as_number(value, name, number)
    new = [name for name in numbers if name not in numeric]
    room = max(LATE_DENSE - len(numeric), 0) if numeric else len(new)
    late_text = [name for name in texts if name not in text]
    return Record(columns.adding(new[:room], late_text), numbers, texts)


def encode_record(record: Record, teaches: bool, encoder: Encoder) -> Rows:
    """A record as one row, laid out as the same row of a table would be."""
    columns = record.columns if teaches else encoder.columns or Columns("dict")
    dense = np.array([[record.numbers.get(name, math.nan) for name in columns.numeric]])
    if teaches:
        encoder.adopt(columns, dense[0])
    entries: list[tuple[int, float, Feature]] = [
        (value_key(text, column_key(name)), 1.0, (name, text))
        for name in sorted(record.texts.keys() & columns.text_places, key=columns.text.index)
        for text in [record.texts[name]]
    ]
    flagged = [flag.column for flag in encoder.flags(dense, has_gaps=True)]
    entries += [(column_key(name), 1.0, (name, FLAG)) for name in flagged]
    entries += [
        (column_key(name), number, (name, None))
        for name, number in record.numbers.items()
        if name not in columns.numeric_places
    ]
    dense = dense if encoder.flags_gaps else np.nan_to_num(dense)
    if not entries:
        return Rows(dense)
    # Each entry goes in as a row of its own, so that a dropped one takes its value with it.
    keys, values, features = zip(*entries, strict=True)
    starts, slots, added = encoder.vocabulary.assign(
        np.array([keys], np.int64), np.full(len(keys), teaches)
    )
    for entry in added:
        encoder.name(*features[entry])
    kept = np.array(values)[starts[1:] > starts[:-1]]
    return Rows(dense, np.array([0, len(slots)]), slots, kept)


class Shortcut:
    """Moves a familiar dict into a standing row in about the time of one Python call.

    Familiar means the keys of the example, and text values seen before. The caller must still
    check that the numbers are finite.
    """

    def __init__(self, example: Mapping[Any, Any], encoder: Encoder, rows: Rows) -> None:
        assert encoder.columns is not None
        keys = {str(key): key for key in example}
        self.rows, self._size = rows, len(example)
        self._numbers = _getter([keys[name] for name in encoder.columns.numeric])
        self._texts = _getter([keys[name] for name in encoder.columns.text])
        self._slots: list[dict[str, int]] = [{} for _ in encoder.columns.text]
        self._pack_numbers = _packer(rows.dense.data, f"{rows.dense.shape[1]}d")
        self._pack_slots = _packer(rows.slots.data, f"{len(self._slots)}I")
        self.remember(example, rows)

    @staticmethod
    def suits(row: Mapping[Any, Any], record: Record, encoder: Encoder, rows: Rows) -> bool:
        """Whether a dict has every column, no other key, no gap and no unknown value."""
        columns = encoder.columns or Columns("dict")
        flags = sum(encoder.began_missing) if encoder.flags_gaps else 0
        return (
            record.numbers.keys() == columns.numeric_places.keys()
            and record.texts.keys() == columns.text_places.keys()
            and len(row) == len(record.numbers) + len(record.texts)
            and len(rows.slots) == len(record.texts) + flags
        )

    def remember(self, row: Mapping[Any, Any], rows: Rows) -> None:
        """Note the slots of a dict that ``suits``."""
        for known, text, slot in zip(self._slots, self._texts(row), rows.slots, strict=False):
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            if isinstance(text, str):
                known[text] = int(slot)

    def fill(self, row: Mapping[Any, Any]) -> bool:
        """Copy a dict into ``rows`` if it is familiar."""
        try:
            if len(row) != self._size or type(row) is not dict:
                return False
            self._pack_numbers(*self._numbers(row))
            if self._slots:
                self._pack_slots(*map(getitem, self._slots, self._texts(row)))
        except (KeyError, TypeError, OverflowError, struct.error):
            return False
        return True


def _packer(buffer: memoryview, layout: str) -> Callable[..., None]:
    return partial(struct.Struct(layout).pack_into, buffer, 0)


def _getter(keys: list[Any]) -> Callable[[Mapping[Any, Any]], tuple[Any, ...]]:
    return itemgetter(*keys) if len(keys) > 1 else lambda row: tuple([row[key] for key in keys])
