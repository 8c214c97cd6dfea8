"""Numbers the keys of ``by``, exactly."""

import numpy as np

from regretless._features.hashing import NO_KEY
from regretless._ground.errors import InputError
from regretless._ground.struct import Integers, Mask

MOST_GROUPS = 1_000_000
UNSEEN = -1


class Groups:
    def __init__(self, keys: Integers | None = None) -> None:
        #: The hashes of the keys seen, in order of appearance.
        self.keys = np.empty(0, np.int64) if keys is None else keys
        self._index()

    def _index(self) -> None:
        self._numbers = self.keys.argsort()
        self._sorted = self.keys[self._numbers]

    def capacity(self) -> int:
        return 1 << max(len(self.keys) - 1, 15).bit_length()

    def find(self, keys: Integers) -> Integers:
        if not len(self.keys):
            return np.full(len(keys), UNSEEN)
        places = np.searchsorted(self._sorted[:-1], keys)
        return np.where(self._sorted[places] == keys, self._numbers[places], UNSEEN)

    def require_room(self, keys: Integers) -> None:
        if len(self.keys) + len(keys) > MOST_GROUPS:
            count = len(self.keys) + len(np.unique(keys[self.find(keys) == UNSEEN]))
            if count > MOST_GROUPS:
                raise InputError(f"by would have {count:,} keys, and the limit is {MOST_GROUPS:,}")

    def assign(self, keys: Integers, teaches: Mask) -> Integers:
        """Each row's group. Only rows that teach add one, and a blank key has none."""
        numbers = self.find(keys)
        new = keys[(numbers == UNSEEN) & teaches & (keys != NO_KEY)]
        if not len(new):
            return numbers
        self.keys = np.concatenate([self.keys, new[np.sort(np.unique(new, return_index=True)[1])]])
        self._index()
        return self.find(keys)
