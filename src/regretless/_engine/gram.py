"""Sums of outer products: all that least squares needs to know of a narrow table."""

import numpy as np

from regretless._engine.slotted import Slotted
from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Integers
from regretless._rows import Rows

_AT_ONCE = 8  # rows; one at a time, fetching the matrix would take longer than the arithmetic


class Gram(Slotted):
    """Per output, the lower triangle of ``sum(weight * x x')`` and ``sum(pull * x)``.

    The caller writes a row's head into ``_row``, then calls ``seat`` and ``add``. A row names
    each slot once, and costs the square of its nonzeros, however many slots there are. Heads are
    held back in small groups, so call ``catch_up`` before reading the matrix.
    """

    feature_axes = {"matrix": (1, 2), "moment": (1,)}  # noqa: RUF012
    matrix: Floats
    moment: Floats
    _row: Floats
    _places: Integers
    _values: Floats
    _heads: Floats
    _weights: Floats
    _held: Integers
    _seats: int
    _count: int

    def __init__(self, head: int, slots: int, outputs: int) -> None:
        size, overhang = head + slots, lanes.WIDTH - 1
        self._head, self._seats = head, slots
        self.matrix = np.zeros((outputs, size, size + overhang))
        self.moment = np.zeros((outputs, size))
        self._row = np.zeros(head + overhang)
        self._row[0] = 1
        self._heads = np.zeros((outputs, _AT_ONCE, head + overhang))
        self._weights, self._held = np.zeros((outputs, _AT_ONCE)), np.zeros(outputs, np.int64)
        self._places, self._values = np.zeros(slots + 1, np.int64), np.zeros(slots + 1)

    def seat(self, rows: Rows, i: int) -> bool:
        """Take the entries of row ``i`` whose slots are kept here. Returns whether that is all."""
        places, values, count = self._places, self._values, 0
        for e in rows.span(i) if self._seats else range(0):
            places[count], values[count] = self._head + rows.slots[e], rows.values[e]
            count += rows.slots[e] < self._seats  # not a branch: it would be a coin toss
        self._count = count
        return count == len(rows.span(i))

    def dot(self, weights: Floats, k: int) -> float:
        places, values, sums = self._places, self._values, lanes.zeros_like(weights)
        for j in range(1, self._head, lanes.WIDTH):
            sums += lanes.load_some(weights, (k, j), self._head - j) * lanes.load(self._row, (j,))
        total = weights[k, 0] + lanes.total(sums)
        for e in range(self._count):
            total += weights[k, places[e]] * values[e]
        return total

    @rare
    def add(self, k: int, weight: float, pull: float) -> None:
        matrix, moment, row, head = self.matrix, self.moment, self._row, self._head
        places, values, held = self._places, self._values, self._held[k]
        for j in range(0, head, lanes.WIDTH):
            lanes.store(self._heads, (k, held, j), lanes.load(row, (j,)))
        for j in range(head):
            moment[k, j] += pull * row[j]
        self._weights[k, held], self._held[k] = weight, (held + 1) % _AT_ONCE
        if held + 1 == _AT_ONCE:
            self.add_heads(k, 0, _AT_ONCE)
        for e in range(self._count):
            place, factor = places[e], weight * values[e]
            moment[k, place] += pull * values[e]
            for j in range(0, head, lanes.WIDTH):
                at = (k, place, j)
                lanes.store(matrix, at, lanes.load(matrix, at) + lanes.load(row, (j,)) * factor)
            for other in range(e + 1):
                high, low = max(place, places[other]), min(place, places[other])
                matrix[k, high, low] += factor * values[other]

    @rare
    def catch_up(self) -> None:
        """Add the heads that are held. They go in one after another, so no bit depends on when."""
        for k in range(len(self._held)):
            for first in range(self._held[k]):
                self.add_heads(k, first, 1)
            self._held[k] = 0

    def add_heads(self, k: int, first: int, count: int) -> None:
        """With a constant ``count``, the compiler keeps each row's factor in a register."""
        matrix, heads, weights = self.matrix, self._heads, self._weights
        for a in range(self._head):
            for j in range(0, a + 1, lanes.WIDTH):
                sums = lanes.load(matrix, (k, a, j))
                for n in range(count):
                    factor = weights[k, first + n] * heads[k, first + n, a]
                    sums += lanes.load(heads, (k, first + n, j)) * factor
                lanes.store(matrix, (k, a, j), sums)

    def include(self, k: int, matrix: Floats, moment: Floats) -> None:
        """Add other rows' sums, over the first features."""
        self.matrix[k, : len(moment), : len(moment)] += np.tril(matrix)
        self.moment[k, : len(moment)] += moment

    def symmetric(self, k: int) -> Floats:
        lower = np.tril(self.matrix[k, :, : self.matrix.shape[1]])
        return lower + np.tril(lower, -1).T
