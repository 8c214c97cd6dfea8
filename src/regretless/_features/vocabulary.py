"""From keys to slots: the first features get a slot each, and later ones share by hashing."""

import numpy as np

from regretless._ground.jit import helper, kernel
from regretless._ground.struct import Integers, Struct

#: Features with a slot and a name of their own. Few enough that looking one up stays in the cache.
NAMED = 4096
FEWEST_SLOTS = 16
_PLACES = 8 * NAMED  # nearly every probe is then the first
_CROWDED = NAMED  # the bit that marks a place which some later key had to pass
_LOW_BITS = _CROWDED.bit_length()


class Vocabulary(Struct):
    """An open-addressing table of the first ``NAMED`` keys, in order of appearance."""

    count: int
    room: int  # ``NAMED``, or less after a merge
    keys: Integers
    #: Slots for the features after those.
    hashed: int
    _table: Integers  # a key, with ``_CROWDED`` and its slot in place of its low bits

    def __init__(self, hashed: int) -> None:
        self.room, self.hashed, self.keys = NAMED, hashed, np.zeros(NAMED, np.int64)
        self._table = np.zeros(_PLACES, np.int64)

    def slot(self, key: int) -> int:
        """-1 for an unknown key while there is room. Being known is a coin toss, so no branch."""
        place = _home(key)
        entry = self._table[place]
        while min(_difference(entry, key), np.uint64(entry & _CROWDED)):
            place = (place + 1) & (_PLACES - 1)
            entry = self._table[place]
        spare = NAMED + ((((key >> 32) & 0xFFFFFFFF) * self.hashed) >> 32)
        spare |= -int(self.count < self.room)
        return spare ^ ((spare ^ (entry & (NAMED - 1))) & -int(_difference(entry, key) == 0))

    def add(self, key: int) -> int:
        """For a key that is unknown."""
        table, place, slot = self._table, _home(key), self.count
        while table[place]:
            table[place] |= _CROWDED
            place = (place + 1) & (_PLACES - 1)
        table[place], self.keys[slot] = (key & -(1 << _LOW_BITS)) | slot, key
        self.count += 1
        return slot

    def find(self, keys: Integers, adds: bool = False) -> Integers:
        """Each key's slot, or -1 if it has none yet."""
        slots = np.empty(len(keys), np.int64)
        if len(keys):
            _find(self, np.array(keys), adds, slots)
        return slots

    @property
    def is_full(self) -> bool:
        return self.count == self.room

    def capacity(self) -> int:
        """Slots that a model needs. It grows by doubling, so that state is seldom copied."""
        if self.is_full:
            return NAMED + self.hashed
        return max(FEWEST_SLOTS, 1 << (self.count - 1).bit_length()) if self.count else 0

    def rebuild(self) -> None:
        """Fill the table again from ``keys``, as after loading."""
        keys, self.count = self.keys[: max(self.count, 0)].copy(), 0
        self.room = min(max(self.room, 0), NAMED)
        self.find(keys, adds=True)


@kernel
def _find(vocabulary: Vocabulary, keys: Integers, adds: bool, slots: Integers) -> None:
    for i in range(len(keys)):
        slots[i] = vocabulary.slot(keys[i])
        if slots[i] < 0 and adds:
            slots[i] = vocabulary.add(keys[i])


@helper
def _home(key: int) -> int:
    return (key >> 1) & (_PLACES - 1)


@helper
def _difference(entry: int, key: int) -> np.uint64:
    """Zero if the entry is this key's. A number, as tests on truths would each branch."""
    return np.uint64(entry ^ key) >> np.uint64(_LOW_BITS)
