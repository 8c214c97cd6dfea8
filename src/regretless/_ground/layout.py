"""Passes over tables of float64 that NumPy makes at a fraction of memory's speed."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._ground.jit import kernel
from regretless._ground.lanes import word_at
from regretless._ground.objects import address_of
from regretless._ground.threads import in_halves

_INFINITY, _MAGNITUDE = 0x7FF << 52, (1 << 63) - 1
_TILE = 4096  # cells


class Columnar:
    """Columns that become rows a slice at a time, while that slice fits in the cache."""

    dtype, ndim = np.dtype(float), 2

    def __init__(self, columns: Sequence[NDArray[Any]], rows: int) -> None:
        self._columns = [np.ascontiguousarray(column, np.float64) for column in columns]
        self.starts = np.array([address_of(column) for column in self._columns], np.int64)
        self.shape = rows, len(columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> NDArray[np.float64]:
        if isinstance(index, slice) and index.step is None:
            start, stop, _ = index.indices(len(self))
            return _side_by_side(self.starts + 8 * start, max(stop - start, 0))
        return self._whole[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._whole, dtype, copy=copy)

    def __reduce__(self) -> Any:
        return Columnar, (self._columns, len(self))

    @cached_property
    def _whole(self) -> NDArray[np.float64]:
        return self[:]


Table = NDArray[Any] | Columnar


def by_rows(table: Table) -> NDArray[np.float64]:
    """As C-ordered float64, and the same array if it is that already."""
    if isinstance(table, Columnar):
        return table[:]
    if table.dtype != np.float64 or not table.flags.aligned:
        return np.array(table, np.float64, order="C")
    if table.flags.c_contiguous or table.strides[0] != 8 or table.size < _TILE:
        return np.ascontiguousarray(table)
    starts = address_of(table) + table.strides[1] * np.arange(table.shape[1])
    return _side_by_side(starts, len(table))


def _side_by_side(starts: NDArray[np.int64], rows: int) -> NDArray[np.float64]:
    table = np.empty((rows, len(starts)))
    if table.size:
        in_halves(partial(_transpose, starts, table.view(np.int64)), rows, table.size)
    return table


@kernel
def _transpose(starts: NDArray[np.int64], table: NDArray[np.int64], first: int, last: int) -> None:
    tile = max(_TILE // len(starts), 16)
    for top in range(first, last, tile):
        for j in range(len(starts)):
            start = starts[j]
            for i in range(top, min(top + tile, last)):
                table[np.uint64(i), np.uint64(j)] = word_at(start + 8 * i)


def oddities(table: Table) -> tuple[bool, bool]:
    """Whether there is any NaN, and any infinity."""
    if isinstance(table, Columnar):
        starts, length = table.starts, len(table)
    elif table.dtype == np.float64 and table.flags.forc:
        starts, length = np.array([address_of(table)]), table.size
    else:
        return bool(np.isnan(table).any()), bool(np.isinf(table).any())
    found = in_halves(partial(_find_oddities, starts), length, length * len(starts))
    return found[0][0] or found[-1][0], found[0][1] or found[-1][1]


@kernel
def _find_oddities(starts: NDArray[np.int64], first: int, last: int) -> tuple[bool, bool]:
    nans, infinities = 0, 0
    for start in starts:
        for i in range(first, last):
            size = word_at(start + 8 * i) & _MAGNITUDE
            nans, infinities = nans + (size > _INFINITY), infinities + (size == _INFINITY)
    return nans > 0, infinities > 0
