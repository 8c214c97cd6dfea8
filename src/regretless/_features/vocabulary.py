"""From keys to slots: the first features get a slot each, and later ones share by hashing."""

import numpy as np

from regretless._features.hashing import NO_KEY
from regretless._ground.jit import kernel
from regretless._ground.struct import Integers, Slots, Struct

#: Features with a slot and a name of their own. Few enough that looking one up stays in the cache.
NAMED = 4096
_SPARSENESS = 8  # places per key; nearly every probe is then the first


class Vocabulary(Struct):
    """An open-addressing table of the first ``NAMED`` keys, in order of appearance."""

    count: int
    keys: Integers
    #: Slots for the features after those.
    hashed: int
    _table: Integers
    _slots: Slots
    _sources: Integers  # per slot, where in the last call its key stood

    def __init__(self, hashed: int) -> None:
        self.hashed, self.keys = hashed, np.zeros(NAMED, np.int64)
        self._table = np.zeros(NAMED * _SPARSENESS, np.int64)
        self._slots = np.zeros(NAMED * _SPARSENESS, np.uint32)
        self._sources = np.zeros(NAMED, np.int64)

    def assign(self, keys: Integers, teaches: Integers) -> tuple[Integers, Slots, Integers]:
        """Slots for a (columns, rows) array of keys.

        Only rows that teach can add a key; in other rows an unknown key is dropped, until the
        table is full. Returns the rows' starts, their slots, and the flat index in ``keys`` of
        each key that was added.
        """
        before, (columns, rows) = self.count, keys.shape
        starts, slots = np.empty(rows + 1, np.int64), np.empty(columns * rows + 1, np.uint32)
        _assign(self, keys, teaches, starts, slots)
        return starts, slots[: starts[-1]], self._sources[before : self.count]

    def capacity(self) -> int:
        """Slots that a model needs. It grows by doubling, so that state is seldom copied."""
        if self.count == NAMED:
            return NAMED + self.hashed
        return max(16, 1 << (self.count - 1).bit_length()) if self.count else 0

    def rebuild(self) -> None:
        """Fill the table again from ``keys``, as after loading."""
        keys, self.count = self.keys[: max(self.count, 0)].copy(), 0
        if len(keys):
            self.assign(keys[None], np.ones(len(keys), bool))


@kernel
def _assign(
    vocabulary: Vocabulary, keys: Integers, teaches: Integers, starts: Integers, slots: Slots
) -> None:
    table, own_slots, hashed = vocabulary._table, vocabulary._slots, vocabulary.hashed
    mask, count, filled = len(table) - 1, vocabulary.count, 0
    for i in range(keys.shape[1]):
        starts[i] = filled
        for column in range(keys.shape[0]):
            key = keys[column, i]
            place = (key >> 1) & mask
            while (table[place] != key) & (table[place] != NO_KEY):
                place = (place + 1) & mask
            known = table[place] == key
            if count < NAMED and not known:
                if not teaches[i]:
                    continue
                table[place], own_slots[place], vocabulary.keys[count] = key, count, key
                vocabulary._sources[count] = column * keys.shape[1] + i
                count, known = count + 1, True
            # No branch on ``known``: on skewed data it is a coin toss.
            spare = NAMED + ((((key >> 32) & 0xFFFFFFFF) * hashed) >> 32)
            slots[filled] = spare + known * (own_slots[place] - spare)
            filled += key != NO_KEY
    starts[keys.shape[1]] = filled
    vocabulary.count = count
