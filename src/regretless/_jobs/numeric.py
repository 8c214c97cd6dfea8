"""Columns that are all numbers, one for each expert or asset."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from regretless._features.arrays import positions
from regretless._features.blocks import to_block
from regretless._features.columns import require_distinct
from regretless._features.values import as_number
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats

LARGEST = 1e100
_COUNTER = re.compile(
    r"(?i)(^|[\W_])(date|time|timestamp|datetime|year|month|week|day|id|index|row|unnamed)($|[\W_])"
)


class Numbers(NamedTuple):
    """NaN is a gap."""

    names: tuple[str, ...]
    values: Floats

    def arranged(self, names: tuple[str, ...]) -> "Numbers":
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


def is_table(data: Any) -> bool:
    return hasattr(data, "columns") or hasattr(data, "__arrow_c_stream__")


def are_records(data: Any) -> bool:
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
    numbers = Numbers(columns.numeric, np.require(block.dense, np.float64, ["C", "A"]))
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
    require_distinct(map(str, keys))
    cells = [
        [as_number(record.get(key, math.nan), str(key), row) for key in keys]
        for row, record in enumerate(records)
    ]
    return Numbers(tuple(map(str, keys)), np.array(cells, float).reshape(len(records), len(keys)))


def has_counter_name(name: str) -> bool:
    """Whether a column is named as dates and IDs are."""
    return not name.strip() or bool(_COUNTER.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def counts_up(column: Floats) -> bool:
    """Whether a column holds whole numbers that move, and in one direction only."""
    values = column[~np.isnan(column)]
    steps = np.diff(values)
    one_way = (steps >= 0).all() or (steps <= 0).all()
    return bool(steps.any() and one_way and (values == values.round()).all())
