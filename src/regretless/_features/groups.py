"""Numbers the keys of ``by``, exactly."""

from typing import Any

import numpy as np

from regretless._features.columns import match_names
from regretless._features.hashing import NO_KEY, column_key, fill_keys
from regretless._ground.errors import InputError
from regretless._ground.struct import Integers, Mask

MOST_GROUPS = 1_000_000
UNSEEN = -1


def owners(keys: Integers, shards: int) -> Integers:
    """The shard that has each key to itself."""
    return (keys >> 1) % shards


def owned_rows(table: Any, by: str, shard: int, shards: int) -> Integers:
    """The rows of a Polars table whose keys are one shard's."""
    from regretless._features.tables import as_text_column

    keys = np.empty(len(table), np.int64)
    fill_keys(as_text_column(table[match_names([by], table.columns)[by]]), column_key(by), keys)
    return np.flatnonzero(owners(keys, shards) == shard)


class Groups:
    def __init__(self, keys: Integers | None = None) -> None:
        #: The hashes of the keys seen, in order of appearance.
        self.keys = np.empty(0, np.int64) if keys is None else keys
        if len(np.unique(self.keys)) < len(self.keys):
            raise InputError("its keys repeat")

    def capacity(self) -> int:
        return 1 << max(len(self.keys) - 1, 15).bit_length()

    def find(self, keys: Integers) -> Integers:
        import polars as pl  # keys come only from tables, so it is loaded already

        numbers = np.arange(len(self.keys))
        return (
            pl.Series(keys)
            .replace_strict(self.keys, numbers, default=UNSEEN)
            .to_numpy(writable=True)
        )

    def require_room(self, keys: Integers) -> None:
        if len(self.keys) + len(keys) > MOST_GROUPS:
            count = len(self.keys) + len(np.unique(keys[self.find(keys) == UNSEEN]))
            if count > MOST_GROUPS:
                raise InputError(f"by would have {count:,} keys, and the limit is {MOST_GROUPS:,}")

    def assign(self, keys: Integers, teaches: Mask) -> Integers:
        """Each row's group. Only rows that teach add one, and a blank key has none."""
        import polars as pl

        numbers = self.find(keys)
        new = keys[(numbers == UNSEEN) & teaches & (keys != NO_KEY)]
        if not len(new):
            return numbers
        self.keys = np.concatenate(
            [self.keys, pl.Series(new).unique(maintain_order=True).to_numpy()]
        )
        return self.find(keys)
