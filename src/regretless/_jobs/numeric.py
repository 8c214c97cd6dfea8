"""Columns that are all numbers, one for each expert or asset."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from regretless._features.arrays import positions
from regretless._features.blocks import to_block
from regretless._features.columns import require_distinct
from regretless._features.shortcut import TROUBLE, Shortcut, read_dict
from regretless._features.values import as_number
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.jit import bind
from regretless._ground.layout import by_rows
from regretless._ground.struct import Floats

LARGEST = 1e100


class Numbers(NamedTuple):
    """NaN is a gap."""

    names: tuple[str, ...]
    values: Floats

    def arranged(self, names: tuple[str, ...]) -> Numbers:
        """In the order of ``names``, which include all of these. Any others are gaps."""
        if names == self.names:
            return self
        places = {name: place for place, name in enumerate(names)}
        values = np.full((len(self.values), len(names)), np.nan)
        values[:, [places[name] for name in self.names]] = self.values
        return Numbers(names, values)

    def require_within(self, low: float, high: float, problem: str) -> None:
        """Name the first value out of range."""
        values = self.values
        if np.fmin.reduce(values, None, initial=low) < low or (
            np.fmax.reduce(values, None, initial=high) > high
        ):
            row, column = divmod(int(((values < low) | (values > high)).argmax()), values.shape[1])
            raise RowError(row, self.names[column], f"{values[row, column]:g} {problem}")


class OneRow:
    """A standing row that a plain dict or sequence is copied into. It declines any other."""

    def __init__(self, names: tuple[str, ...], low: float, high: float) -> None:
        shortcut = Shortcut(names)
        shortcut.low, shortcut.high = low, high
        self.values, self._names, self._read = shortcut.dense, names, bind(read_dict, shortcut)

    def fill(self, row: Any) -> bool:
        """A key that is absent, or None, is a gap."""
        try:
            if type(row) is not dict and type(row) in (list, tuple, np.ndarray):
                values = row.tolist() if type(row) is np.ndarray else row
                row = dict(zip(self._names, values, strict=True))
            return self._read(row)
        except TROUBLE:
            return False


def is_table(data: Any) -> bool:
    return hasattr(data, "columns") or hasattr(data, "__arrow_c_stream__")


def are_records(data: Any) -> bool:
    """Whether these are rows with named values: dicts, or pandas' series."""
    return isinstance(data, list | tuple) and len(data) > 0 and hasattr(data[0], "keys")


def read_numbers(data: Any, known: tuple[str, ...], what: str) -> Numbers:
    """An array, a table or a list of dicts. An array's columns are the ``known`` ones, if any.

    ``what`` is the plural of what a column holds, for messages.
    """
    if are_records(data):
        return _from_records(data)
    if hasattr(data, "tocsr"):
        raise InputError(f"the {what} must be dense, with NaN for a gap")
    block = to_block(data, None, learning=True)
    columns = block.columns
    for name in columns.text[:1]:
        raise InputError(f"column {quoted(name)} holds text or dates, not {what}. Leave it out")
    numbers = Numbers(columns.numeric, by_rows(block.dense))
    names, values = numbers.arranged(columns.names)
    if not names:
        raise InputError(f"there is no column of {what}")
    by_position = not is_table(data) or (known == positions(len(known)) and names[0] not in known)
    if not (known and by_position):
        return Numbers(names, values)
    if len(names) != len(known):
        raise InputError(f"there are {len(names)} columns of {what}, and there were {len(known)}")
    return Numbers(known, values)


def _from_records(records: Sequence[Mapping[Any, Any]]) -> Numbers:
    if not all(hasattr(record, "keys") for record in records):
        raise InputError("some rows are dicts and some are not")
    keys = list(dict.fromkeys(key for record in records for key in record.keys()))  # noqa: SIM118
    names = tuple(map(str, keys))
    require_distinct(names)
    cells = [
        [
            value if type(value) is float and abs(value) < math.inf else as_number(value, name, row)
            for name, value in zip(names, map(record.get, keys), strict=True)
        ]
        for row, record in enumerate(records)
    ]
    return Numbers(names, np.array(cells, float).reshape(len(records), len(keys)))
