"""Tables of float64, however they lie in memory."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from regretless._ground import lanes
from regretless._ground.jit import kernel
from regretless._ground.objects import address_of
from regretless._ground.struct import Floats, Integers, Struct
from regretless._ground.threads import in_halves

_INFINITY, _MAGNITUDE = 0x7FF << 52, (1 << 63) - 1
#: Rows that a kernel takes through each step at once.
TILE = 32
_CACHEFUL = 4096  # cells


class Strided(Struct):
    """A table that kernels read where it lies: by rows, by columns, or as separate columns.

    A slice of it is a C-ordered array, so it can become rows a cacheful at a time.
    """

    starts: Integers  # each column's address
    stride: int  # bytes from one row to the next
    rows: int
    dtype, ndim = np.dtype(float), 2

    def __init__(self, starts: Integers, stride: int, rows: int, memory: Any) -> None:
        self.starts, self.stride, self.rows, self._memory = starts, stride, rows, memory
        self.shape = rows, len(starts)

    @classmethod
    def of_columns(cls, columns: Sequence[NDArray[Any]], rows: int) -> Self:
        held = [np.ascontiguousarray(column, np.float64) for column in columns]
        return cls(np.array(list(map(address_of, held)), np.int64), 8, rows, held)

    @staticmethod
    def of(table: Table) -> Strided:
        if isinstance(table, Strided):
            return table
        table = np.asarray(table, np.float64)
        starts = address_of(table) + table.strides[1] * np.arange(table.shape[1])
        return Strided(starts, table.strides[0], len(table), table)

    def part(self, rows: slice) -> Strided:
        """Some rows, where they lie."""
        start, stop, step = rows.indices(len(self))
        starts, count = self.starts + self.stride * start, len(range(start, stop, step))
        return Strided(starts, self.stride * step, count, self._memory)

    def read_tile(self, top: int, j: int, out: Floats, place: int) -> None:
        """Copy column ``j``, from row ``top`` on, into a row of ``out`` that is ``TILE`` long.

        The last row stands in for any beyond it. The tile after the next is fetched meanwhile.
        """
        stride = self.stride
        start = self.starts[j] + top * stride
        if top + TILE > self.rows:
            for t in range(TILE):
                at = start + min(t, self.rows - 1 - top) * stride
                out[place, t] = lanes.pick(lanes.gather(at, at, at, at), 0)
        elif stride == 8:
            for t in range(0, TILE, lanes.WIDTH):
                lanes.prefetch_at(start + 8 * (t + 2 * TILE))
                lanes.store(out, (place, t), lanes.load_at(start + 8 * t))
        else:
            for t in range(0, TILE, lanes.WIDTH):
                at = start + t * stride
                lanes.prefetch_at(at + (2 * TILE + (j & 3)) * stride)
                four = lanes.gather(at, at + stride, at + 2 * stride, at + 3 * stride)
                lanes.store(out, (place, t), four)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Floats:
        if not isinstance(index, slice):
            return self._whole[index]
        own = self.part(index)
        table = np.empty(own.shape)
        if table.size:
            in_halves(partial(_copy, own, table.view(np.int64)), len(own), table.size)
        return table

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._whole, dtype, copy=copy)

    def __reduce__(self) -> Any:
        return np.asarray, (self[:],)

    @cached_property
    def _whole(self) -> Floats:
        return self[:]


type Table = NDArray[Any] | Strided


def in_place(table: Table, rows: slice) -> Strided:
    """Some rows, copied only if they are not float64."""
    return table.part(rows) if isinstance(table, Strided) else Strided.of(table[rows])


def by_rows(table: Table) -> Floats:
    """As C-ordered float64, and the same array if it is that already."""
    if isinstance(table, Strided):
        return table[:]
    if table.dtype != np.float64 or not table.flags.aligned:
        return np.array(table, np.float64, order="C")
    if table.flags.c_contiguous or table.size < _CACHEFUL:
        return np.ascontiguousarray(table)
    return Strided.of(table)[:]  # several times faster than NumPy's copy


@kernel
def _copy(table: Strided, words: NDArray[np.int64], first: int, last: int) -> None:
    tile = max(_CACHEFUL // len(table.starts), 16)
    for top in range(first, last, tile):
        for j in range(len(table.starts)):
            start, stride = table.starts[j], table.stride
            for i in range(top, min(top + tile, last)):
                words[np.uint64(i), np.uint64(j)] = lanes.word_at(start + stride * i)


def oddities(table: Table) -> tuple[bool, bool]:
    """Whether there is any NaN, and any infinity."""
    if isinstance(table, Strided) and table.stride == 8:
        starts, length = table.starts, len(table)
    elif isinstance(table, np.ndarray) and table.dtype == np.float64 and table.flags.forc:
        starts, length = np.array([address_of(table)]), table.size
    else:
        return bool(np.isnan(table).any()), bool(np.isinf(table).any())
    found = in_halves(partial(_find_oddities, starts), length, length * len(starts))
    return found[0][0] or found[-1][0], found[0][1] or found[-1][1]


@kernel
def _find_oddities(starts: Integers, first: int, last: int) -> tuple[bool, bool]:
    nans, infinities = 0, 0
    for start in starts:
        for i in range(first, last):
            size = lanes.word_at(start + 8 * i) & _MAGNITUDE
            nans, infinities = nans + (size > _INFINITY), infinities + (size == _INFINITY)
    return nans > 0, infinities > 0
