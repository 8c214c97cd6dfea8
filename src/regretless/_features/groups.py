"""Numbers the keys of ``by``, exactly."""

from typing import Any

import numpy as np

from regretless._features.columns import match_names
from regretless._features.hashing import NO_KEY, keys_of
from regretless._ground.errors import InputError
from regretless._ground.jit import kernel
from regretless._ground.struct import Integers, Struct

MOST_GROUPS = 1_000_000
_FEWEST = 64  # places; each growth copies the model
UNSEEN, NO_ROOM = -1, -2


class Groups(Struct):
    """An open-addressing table of the keys' hashes, numbered in order of appearance."""

    _count: int
    _keys: Integers
    _table: Integers  # a number plus 1

    def __init__(self, keys: Integers | None = None) -> None:
        self._hold(np.empty(0, np.int64) if keys is None else keys, 0)

    def _hold(self, keys: Integers, spare: int) -> None:
        self.capacity = 1 << max(len(keys) + spare - 1, _FEWEST - 1).bit_length()
        self._count, self._keys = 0, np.empty(min(self.capacity, MOST_GROUPS), np.int64)
        self._table = np.zeros(2 * self.capacity, np.int64)
        if len(keys):
            _number(self, np.array(keys), True, np.empty(len(keys), np.int64))
        if self._count < len(keys):
            raise InputError("its keys repeat, or are too many")

    @property
    def keys(self) -> Integers:
        return self._keys[: self._count]

    def grow(self) -> None:
        self._hold(self.keys, 1)

    def number(self, key: int, adds: bool) -> int:
        """A blank key has no group."""
        table, mask = self._table, len(self._table) - 1
        place = (key >> 1) & mask
        while table[place] and self._keys[table[place] - 1] != key:
            place = (place + 1) & mask
        if not table[place] and adds and key != NO_KEY:
            if self._count == len(self._keys):
                return NO_ROOM
            self._keys[self._count] = key
            self._count = table[place] = self._count + 1
        return table[place] - 1

    def find(self, keys: Integers) -> Integers:
        numbers = np.empty(len(keys), np.int64)
        _number(self, np.array(keys), False, numbers)
        return numbers

    def require_room(self, keys: Integers) -> None:
        if self._count + len(keys) > MOST_GROUPS:
            import polars as pl  # it counts several times faster than NumPy

            column = pl.Series(keys)
            estimate: Any = column.approx_n_unique()  # within a few percent
            if self._count + 2 * estimate < MOST_GROUPS:
                return
            distinct = column.unique().to_numpy()
            count = self._count + np.count_nonzero(self.find(distinct) == UNSEEN)
            if count > MOST_GROUPS:
                raise InputError(f"by would have {count:,} keys, and the limit is {MOST_GROUPS:,}")


@kernel
def _number(groups: Groups, keys: Integers, adds: bool, numbers: Integers) -> None:
    for i in range(len(keys)):
        numbers[i] = groups.number(keys[i], adds)


def owners(keys: Integers, shards: int) -> Integers:
    """The shard that has each key to itself. The table uses a key's low bits, and this its high."""
    return (keys >> 32) % shards


def owned_rows(table: Any, by: str, shard: int, shards: int) -> Integers:
    """The rows of a Polars table whose keys are one shard's."""
    from regretless._features.tables import as_text_column

    column = as_text_column(table[match_names([by], table.columns)[by]])
    keys = keys_of([column], [by], len(table))[0]
    return np.flatnonzero(owners(keys, shards) == shard)
