"""A row that dicts are encoded into, one after another, with nothing allocated."""

import struct
from functools import partial
from typing import Any

import numpy as np

from regretless._features.columns import Columns
from regretless._features.dicts import Row
from regretless._features.encoder import Encoder
from regretless._features.hashing import column_key
from regretless._features.maker import PROVISIONAL, Makings, make
from regretless._features.shortcut import Shortcut
from regretless._features.values import Keys, Remembered
from regretless._ground.jit import bind
from regretless._rows import Rows

#: What ``fill`` did: nothing, encoded the dict, or that and gave new features their slots.
REFUSED, FILLED, NAMED_MORE = range(3)
_FIRST_ROOM = 64  # for loose entries


class StandingRow:
    rows: Rows

    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self._room = encoder, _FIRST_ROOM
        self._spelt: dict[str, Any] = {}  # keys that are not text, by their names
        self._keys: dict[str, Keys] = {}
        self._columns, self._made_for = Columns("dict"), (0, 0)

    @staticmethod
    def suits(encoder: Encoder) -> bool:
        columns = encoder.columns
        if columns is None or not encoder.has_learnt:
            return False
        return not (columns.matrix_width or columns.dates or columns.words or columns.recipe.time)

    def spell(self, row: Row) -> bool:
        """Note a dict's keys and size. Returns whether ``lay_out`` is then due."""
        self._spelt |= {str(key): key for key in row if type(key) is not str}
        self._room = max(self._room, 1 << len(row).bit_length())
        is_same = self.encoder.columns is self._columns
        return not is_same or self._made_for != (len(self._spelt), self._room)

    def lay_out(self) -> None:
        encoder, columns = self.encoder, self.encoder.columns
        assert columns is not None
        maker, self._named = encoder.maker(), encoder.features
        if self._made_for == (now := (len(self._spelt), self._room)) and columns is self._columns:
            return
        self._made_for, self._columns, by = now, columns, columns.recipe.by
        room = maker.first_loose + self._room
        self.rows = rows = Rows(
            np.zeros((1, len(columns.numeric))), None, np.zeros(room, np.uint32), np.ones(room)
        )
        named = (*columns.text, *filter(None, [by]))
        keys = np.zeros((len(named), 1), np.int64)
        makings = Makings(rows, np.zeros(1, bool), keys[: len(columns.text)])
        if by:
            makings.group_keys, rows.groups = keys[-1], np.zeros(1, np.int64)
        makings.loose_starts = np.zeros(2, np.int64)
        makings.loose_keys, makings.loose_values = (
            np.zeros(self._room, np.int64),
            np.zeros(self._room),
        )
        makings.has_values = makings.is_unchecked = True
        self._teaches: Any = makings.teaches.data
        self._loose: Any = makings.loose_starts.data
        self._loose_keys, self._loose_values = makings.loose_keys.data, makings.loose_values.data
        self._loose_key = Remembered(partial(_key_of_loose, columns)).__getitem__
        self._text_keys = [self._spelt.get(name, name) for name in named]
        texts = [self._keys.setdefault(name, Keys(name)) for name in named]
        numeric = [self._spelt.get(name, name) for name in columns.numeric]
        lookups = dict(zip(self._text_keys, texts, strict=True))
        self._fill = Shortcut(numeric, lookups, rows.dense, keys).fill
        self._make = bind(make, maker, makings)
        self._held: dict[Any, Any] | None = None

    def fill(self, row: Row, teaches: bool) -> int:
        if self.encoder.columns is not self._columns:
            return REFUSED
        held, self._held = self._held, None
        # A dict is usually learnt just after it has been predicted, and is then still in place.
        if teaches and held is not None and row == held:
            return FILLED
        if (others := self._fill(row)) is None:
            return REFUSED
        is_whole = not others or self._columns.overflows
        if not others:
            self._loose[1] = 0
        elif (others := self._fill_loose(others, teaches)) is None:
            return REFUSED
        self._teaches[0] = teaches
        if (count := self._make()) == len(self._named):
            self._held = {**row} if is_whole and not teaches else None
            return FILLED
        if count < 0:
            return FILLED if count == PROVISIONAL else REFUSED
        names = list(others)
        texts = [[row.get(key)] for key in self._text_keys]
        self.encoder.name_news(texts, 0, lambda entry: (str(names[entry]), None))
        return NAMED_MORE

    def _fill_loose(self, others: dict[Any, Any], teaches: bool) -> dict[Any, Any] | None:
        """Returns the entries, or None if a key may need a column."""
        try:
            if not self._columns.overflows:
                for key, value in others.items():
                    if self._loose_key(key) and teaches and value is not None and value == value:
                        return None
                others = {}
            count = self._loose[1] = len(others)
            struct.pack_into(f"{count}q", self._loose_keys, 0, *map(self._loose_key, others))
            struct.pack_into(f"{count}d", self._loose_values, 0, *others.values())
        except (KeyError, TypeError, ValueError, OverflowError, struct.error):
            return None
        return others


def _key_of_loose(columns: Columns, key: Any) -> int:
    """It refuses a column under a new spelling, and a key that is still to get its column."""
    name = str(key)
    if name in columns.settled or (columns.overflows and name in columns.awaited):
        raise KeyError(key)
    return column_key(name)
