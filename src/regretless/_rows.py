"""Rows as kernels see them: a dense head and a sparse tail, either of which may be empty."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._ground import lanes
from regretless._ground.jit import kernel
from regretless._ground.layout import by_rows
from regretless._ground.struct import Floats, Integers, Slots, Struct

_NO_SLOTS, _NO_VALUES, _NO_GROUPS = np.empty(0, np.uint32), np.empty(0), np.empty(0, np.int64)


def _plain(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    return np.ascontiguousarray(array, dtype) if array.flags.aligned else np.array(array, dtype)


class Shape(NamedTuple):
    """The size of a linear model."""

    dense: int
    sparse: int
    outputs: int
    #: The first so many slots belong to one feature each. The rest are shared by hashing.
    named: int
    #: Slots are numbered as their features appear, so the first ones tend to be the common ones.
    ranked: bool
    #: Room for keys that have a model each.
    groups: int = 0

    def seats(self, limit: int) -> int:
        """How many leading slots are worth a place in a matrix that has room for ``limit``."""
        return min(self.named, limit) if self.ranked or self.named <= limit else 0


class Rows(Struct):
    """Row ``i`` is ``dense[i]``, then ``values[e]`` at ``slots[e]`` for ``e`` in ``span(i)``.

    NaN in ``dense`` is a gap. Arrays of the right type are used as they are and never written to.
    """

    dense: Floats
    starts: Integers
    slots: Slots
    values: Floats
    groups: Integers  # empty, or the number of each row's key; -1 for an unseen one

    def __init__(
        self,
        dense: Floats,
        starts: Integers | None = None,
        slots: Slots = _NO_SLOTS,
        values: Floats = _NO_VALUES,
    ) -> None:
        self.dense = by_rows(dense)
        self.starts = (
            np.zeros(len(dense) + 1, np.int64) if starts is None else _plain(starts, np.int64)
        )
        self.slots, self.values = _plain(slots, np.uint32), _plain(values, np.float64)
        self.groups = _NO_GROUPS

    def __len__(self) -> int:
        return len(self.dense)

    def span(self, i: int) -> range:
        return range(self.starts[i], self.starts[i + 1])

    def slot_near(self, e: int) -> int:
        """The slot of entry ``e``, or of the last one. For prefetching from a later row."""
        return self.slots[min(e, len(self.slots) - 1)]

    def prefetch_dense(self, i: int) -> None:
        for j in range(0, self.dense.shape[1], 8):
            lanes.prefetch(self.dense, (i, j))

    def longest_tail(self) -> int:
        return _longest_tail(self) if len(self.slots) else 0

    def take(self, chosen: Integers) -> Rows:
        """A copy of some rows."""
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.concatenate([[0], sizes.cumsum()])
        entries = np.repeat(self.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])
        taken = Rows(self.dense[chosen], starts, self.slots[entries], self.values[entries])
        taken.groups = self.groups[chosen] if len(self.groups) else _NO_GROUPS
        return taken

    @staticmethod
    def join(parts: list[Rows], filler: float) -> Rows:
        """One batch. Dense columns that a part came too early for get ``filler``."""
        width = max(part.dense.shape[1] for part in parts)
        dense, row = np.full((sum(map(len, parts)), width), filler), 0
        for part in parts:
            dense[row : row + len(part), : part.dense.shape[1]], row = part.dense, row + len(part)
        tails = [(part, slice(part.starts[0], part.starts[-1])) for part in parts]
        joined = Rows(
            dense,
            np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum(),
            np.concatenate([part.slots[tail] for part, tail in tails]),
            np.concatenate([part.values[tail] for part, tail in tails]),
        )
        joined.groups = np.concatenate([part.groups for part in parts])
        return joined

    def fit_in(self, shape: Shape) -> bool:
        """Whether kernels could safely use these rows, which came from a file, in such a model."""
        starts, rows = self.starts, np.repeat(np.arange(len(self)), np.diff(self.starts).clip(0))
        named = self.slots < shape.named
        return bool(
            self.dense.shape[1] <= shape.dense
            and starts[0] == 0 and (np.diff(starts) >= 0).all()
            and starts[-1] == len(self.slots) == len(self.values)
            and (self.slots < shape.sparse).all()
            and len(np.unique((rows << 32 | self.slots)[named])) == named.sum()
            and len(self.groups) in (0, len(self)) and (self.groups < shape.groups).all()
        )  # fmt: skip


@cache
def no_rows() -> Rows:
    return Rows(np.empty((0, 0)))


@kernel
def _longest_tail(rows: Rows) -> int:
    longest = 0
    for i in range(len(rows.starts) - 1):
        longest = max(longest, rows.starts[i + 1] - rows.starts[i])
    return longest
