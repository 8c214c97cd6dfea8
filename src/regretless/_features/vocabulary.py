"""From keys to slots: the first features get a slot each, and later ones share by hashing."""

import numpy as np

from regretless._features.hashing import NO_KEY
from regretless._ground import lanes
from regretless._ground.jit import helper, kernel
from regretless._ground.struct import Integers, Mask, Slots, Struct

#: Features with a slot and a name of their own. Few enough that looking one up stays in the cache.
NAMED = 4096
_SPARSENESS = 8  # places per key; nearly every probe is then the first


class Vocabulary(Struct):
    """An open-addressing table of the first ``NAMED`` keys, in order of appearance."""

    count: int
    room: int  # ``NAMED``, or less after a merge
    keys: Integers
    #: Slots for the features after those.
    hashed: int
    _table: Integers  # a key, with its slot in place of its low bits
    _sources: Integers  # per slot, where in the last call its key stood

    def __init__(self, hashed: int) -> None:
        self.room, self.hashed, self.keys = NAMED, hashed, np.zeros(NAMED, np.int64)
        self._table = np.zeros(NAMED * _SPARSENESS + 1, np.int64)
        self._sources = np.zeros(NAMED, np.int64)

    def assign(self, keys: Integers, teaches: Mask) -> tuple[Integers, Slots, Integers]:
        """Slots for a (columns, rows) array of keys.

        Only rows that teach can add a key; in other rows an unknown key is dropped, until the
        table is full. Returns the rows' starts, their slots, and the flat index in ``keys`` of
        each key that was added.
        """
        before, (columns, rows) = self.count, keys.shape
        starts, slots = np.empty(rows + 1, np.int64), np.empty(columns * rows + 1, np.uint32)
        _assign(self, keys, teaches, starts, slots)
        return starts, slots[: starts[-1]], self._sources[before : self.count]

    def find(self, keys: Integers) -> Integers:
        """Each key's slot, or -1 if it has none yet."""
        starts, slots, _ = self.assign(keys[None], np.zeros(len(keys), bool))
        found = np.full(len(keys), -1)
        found[starts[1:] > starts[:-1]] = slots
        return found

    @property
    def is_full(self) -> bool:
        return self.count == self.room

    def capacity(self) -> int:
        """Slots that a model needs. It grows by doubling, so that state is seldom copied."""
        if self.is_full:
            return NAMED + self.hashed
        return max(16, 1 << (self.count - 1).bit_length()) if self.count else 0

    def rebuild(self) -> None:
        """Fill the table again from ``keys``, as after loading."""
        keys, self.count = self.keys[: max(self.count, 0)].copy(), 0
        self.room = min(max(self.room, 0), NAMED)
        if len(keys):
            self.assign(keys[None], np.ones(len(keys), bool))


@kernel
def _assign(
    vocabulary: Vocabulary, keys: Integers, teaches: Mask, starts: Integers, slots: Slots
) -> None:
    table, hashed, count, filled = vocabulary._table, vocabulary.hashed, vocabulary.count, 0
    mask, room = len(table) - 2, vocabulary.room
    # On skewed data, whether a key is known is a coin toss, so the usual path has no branch on it.
    for i in range(keys.shape[1]):
        starts[i], upcoming = filled, min(i + 1, keys.shape[1] - 1)
        for column in range(keys.shape[0]):
            key = keys[column, i]
            place = (key >> 1) & mask
            tag = (key & -NAMED) | NAMED
            lanes.prefetch(table, ((keys[column, upcoming] >> 1) & mask,))
            while min(_clash(table[place], tag), _clash(table[place + 1], tag)):
                place = (place + 2) & mask
            place += _clash(table[place], tag) != 0
            known = table[place] != 0
            if (count < room) & (not known) & (key != NO_KEY):
                if not teaches[i]:
                    continue
                table[place], vocabulary.keys[count] = tag | count, key
                vocabulary._sources[count] = column * keys.shape[1] + i
                count, known = count + 1, True
            spare = NAMED + ((((key >> 32) & 0xFFFFFFFF) * hashed) >> 32)
            slots[np.uint64(filled)] = spare ^ (
                (spare ^ (table[place] & (NAMED - 1))) & -int(known)
            )
            filled += key != NO_KEY
    starts[keys.shape[1]] = filled
    vocabulary.count = count


@helper
def _clash(entry: int, tag: int) -> np.uint64:
    """Zero unless another key has the place. A number, as tests on truths would each branch."""
    held = entry & -NAMED
    return min(np.uint64(held), np.uint64(held ^ tag))
