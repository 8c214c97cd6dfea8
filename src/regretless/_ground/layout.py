"""Passes over tables of float64 that NumPy makes at a fraction of memory's speed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._ground.jit import kernel
from regretless._ground.lanes import word_at
from regretless._ground.threads import in_halves

_INFINITY, _MAGNITUDE = 0x7FF << 52, (1 << 63) - 1
_TILE = 4096  # cells


def by_rows(table: NDArray[Any]) -> NDArray[np.float64]:
    """As C-ordered float64, and the same array if it is that already."""
    if table.dtype != np.float64 or not table.flags.aligned:
        return np.array(table, np.float64, order="C")
    if table.flags.c_contiguous or table.strides[0] != 8 or table.size < _TILE:
        return np.ascontiguousarray(table)
    starts = table.ctypes.data + table.strides[1] * np.arange(table.shape[1])
    return _side_by_side(starts, len(table))


def side_by_side(columns: Sequence[NDArray[Any]], rows: int) -> NDArray[np.float64]:
    """Columns as one C-ordered table."""
    if rows * len(columns) < _TILE:  # not worth loading a kernel for
        return np.array(columns, np.float64).reshape(len(columns), rows).T.copy()
    held = [np.ascontiguousarray(column, np.float64) for column in columns]
    return _side_by_side(np.array([column.ctypes.data for column in held], np.int64), rows)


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


def oddities(table: NDArray[Any]) -> tuple[bool, bool]:
    """Whether there is any NaN, and any infinity."""
    if table.dtype != np.float64 or not table.flags.forc or table.size < _TILE:
        return bool(np.isnan(table).any()), bool(np.isinf(table).any())
    bits = table.ravel("K").view(np.int64)
    found = in_halves(lambda first, last: _count_oddities(bits[first:last]), len(bits), len(bits))
    return any(nans for nans, _ in found), any(infinities for _, infinities in found)


@kernel
def _count_oddities(bits: NDArray[np.int64]) -> tuple[int, int]:
    nans, infinities = 0, 0
    for i in range(len(bits)):
        size = bits[np.uint64(i)] & _MAGNITUDE
        nans, infinities = nans + (size > _INFINITY), infinities + (size == _INFINITY)
    return nans, infinities
