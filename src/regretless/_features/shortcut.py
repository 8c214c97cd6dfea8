"""One dict at a time, as River passes rows: a compiled walk over its items."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from regretless._features.hashing import NO_KEY, column_key, gap_table, name_key, trimmed_key
from regretless._features.values import category_of
from regretless._ground import objects
from regretless._ground.jit import kernel, rare
from regretless._ground.objects import address_of, type_of
from regretless._ground.struct import Floats, Integers, Struct

#: What to do with a key that has no column, unless its value is a gap.
REFUSE, IGNORE, KEEP = range(3)
#: What a kernel that reads a dict may raise, for a value that needs a closer look.
TROUBLE = (TypeError, ValueError, OverflowError)
_IDLE, _AWAITED, _STRANGER = -1, -2, -3  # places that are no column


class Shortcut(Struct):
    """Moves a plain dict into standing arrays. It declines any that needs the full checks.

    ``numeric`` values go to ``dense``, with NaN for a gap, and the keys of ``text`` values go to
    ``keys``. Other numbers that are kept become loose entries.
    """

    dense: Floats  # one row
    keys: Integers
    loose_starts: Integers
    loose_keys: Integers
    loose_values: Floats
    strangers: int
    low: float
    high: float
    _salts: Integers
    _names: Integers  # the addresses of the columns' names, and then a 0
    _cursor: Integers  # written by Python: a position in the dict, a key, a value, a text's size
    _cursor_at: int
    _gaps: int
    # The addresses of objects.
    _places: int
    _category_of: int
    _none: int
    _dict: int
    _str: int
    _int: int

    def __init__(
        self,
        numeric: Sequence[str],
        text: Sequence[str] = (),
        idle: Collection[str] = (),
        awaited: Collection[str] = (),
        room: int = 0,
    ) -> None:
        """``idle`` keys are ignored, and ``awaited`` ones refused. Loose ones have ``room``."""
        self.names = (*numeric, *text)
        self.places = dict.fromkeys(idle, _IDLE) | dict.fromkeys(awaited, _AWAITED)
        self.places |= {name: place for place, name in enumerate(self.names)}
        self.dense, self.keys = np.zeros((1, len(numeric))), np.zeros(len(text), np.int64)
        self.loose_starts, self.loose_keys = np.zeros(2, np.int64), np.zeros(room, np.int64)
        self.loose_values, self.low, self.high = np.zeros(room), -math.inf, math.inf
        self._salts = np.array(list(map(column_key, text)), np.int64)
        self._names, self._gaps = np.array([*map(id, self.names), 0]), gap_table() if text else 0
        self._cursor = np.zeros(4, np.int64)
        self._cursor_at, self._places = address_of(self._cursor), id(self.places)
        self._category_of, self._none = id(category_of), id(None)
        self._dict, self._str, self._int = id(dict), id(str), id(int)

    def read(self, row: Any) -> bool:
        if type_of(row) != self._dict:
            return False
        numbers, at, guess = self.dense.shape[1], self._cursor_at, 0
        for j in range(numbers):
            self.dense[0, j] = math.nan
        for j in range(len(self.keys)):
            self.keys[j] = NO_KEY
        self._cursor[0], self.loose_starts[1] = 0, 0
        while objects.PyDict_Next(row, at, at + 8, at + 16):
            key, value = self._cursor[1], self._cursor[2]
            # Dicts from one source tend to share their keys, in one order.
            place = guess if key == self._names[guess] else self.place_of(key)
            if 0 <= place < numbers:
                number = self.dense[0, place] = self.number_of(value)
                if not self.is_allowed(number):
                    return False
            elif not self.read_other(row, key, value, place):
                return False
            guess = place + 1 if place >= 0 else guess
        return True

    def number_of(self, value: Any) -> float:
        """Infinity for what is no number."""
        number = math.nan if value == self._none else objects.PyFloat_AsDouble(value)
        return math.inf if number == -1 and objects.PyErr_Occurred() else number

    def is_allowed(self, number: float) -> bool:
        return not (number < self.low or number > self.high or abs(number) == math.inf)

    @rare
    def place_of(self, key: Any) -> int:
        name = objects.PyObject_Str(key)
        found = objects.PyDict_GetItem(self._places, name) if name else 0
        objects.Py_DecRef(name)
        return objects.PyLong_AsLongLong(found) if found else _STRANGER

    @rare
    def read_other(self, row: Any, key: Any, value: Any, place: int) -> bool:
        if objects.PyErr_Occurred():
            return False
        if place >= 0:
            return self.read_text(value, place - self.dense.shape[1])
        if place == _IDLE or (place == _STRANGER and self.strangers == IGNORE):
            return True
        number = self.number_of(value)
        if math.isnan(number):
            return True
        is_kept = place == _STRANGER and self.strangers == KEEP and self.is_allowed(number)
        return is_kept and self.keep(row, key, number)

    def read_text(self, value: Any, column: int) -> bool:
        if type_of(value) == self._str:
            text = objects.PyObject_Str(value)
        else:
            text = objects.PyObject_CallOneArg(self._category_of, value)
        start = objects.PyUnicode_AsUTF8AndSize(text, self._cursor_at + 24) if text else 0
        if start:
            self.keys[column] = trimmed_key(start, self._cursor[3], self._salts[column], self._gaps)
        objects.Py_DecRef(text)
        return start != 0

    def keep(self, row: Any, key: Any, number: float) -> bool:
        """Two keys must not be spelt alike, so only text and whole numbers are taken."""
        count, is_text = self.loose_starts[1], type_of(key) == self._str
        if count == len(self.loose_keys) or not (is_text or type_of(key) == self._int):
            return False
        name = objects.PyObject_Str(key)
        is_single = name != 0 and (is_text or not objects.PyDict_GetItem(row, name))
        start = objects.PyUnicode_AsUTF8AndSize(name, self._cursor_at + 24) if is_single else 0
        if start:
            self.loose_keys[count], self.loose_values[count] = (
                name_key(start, self._cursor[3]),
                number,
            )
            self.loose_starts[1] = count + 1
        objects.Py_DecRef(name)
        return start != 0

    def loose_names(self, row: dict[Any, Any]) -> list[str]:
        """Those of the entries just kept from this dict."""
        named = ((str(key), value) for key, value in row.items())
        return [n for n, v in named if n not in self.places and v is not None and v == v]


@kernel
def read_dict(shortcut: Shortcut, row: Any) -> bool:
    return shortcut.read(row)
