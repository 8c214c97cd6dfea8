"""Sums of outer products: all that least squares needs to know of a narrow table."""

import numpy as np

from regretless._engine.supervised.growth import Slotted
from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Integers
from regretless._rows import Rows


class Gram(Slotted):
    """Per output, the lower triangle of ``sum(weight * x x')`` and ``sum(pull * x)``.

    The caller writes a row's head into ``_row``, then calls ``seat`` and ``add``. A row names
    each slot once, and costs the square of its nonzeros, however many slots there are.
    """

    feature_axes = {"matrix": (1, 2), "moment": (1,)}  # noqa: RUF012
    matrix: Floats
    moment: Floats
    _row: Floats
    _places: Integers
    _values: Floats
    _seats: int
    _count: int

    def __init__(self, head: int, slots: int, outputs: int) -> None:
        size, overhang = head + slots, lanes.WIDTH - 1
        self._head, self._seats = head, slots
        self.matrix = np.zeros((outputs, size, size + overhang))
        self.moment = np.zeros((outputs, size))
        self._row = np.zeros(head + overhang)
        self._row[0] = 1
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
        places, values = self._places, self._values
        blocked = head - head % lanes.WIDTH
        for a in range(0, blocked, lanes.WIDTH):  # four rows at once, to spare loops and loads
            own = lanes.load(row, (a,))
            lanes.store(moment, (k, a), lanes.load(moment, (k, a)) + pull * own)
            for j in range(0, a + 1, lanes.WIDTH):
                scaled = weight * lanes.load(row, (j,))
                for lane in range(lanes.WIDTH):
                    at = (k, a + lane, j)
                    lanes.store(matrix, at, lanes.load(matrix, at) + scaled * lanes.pick(own, lane))
        for entry in range(blocked, head + self._count):
            e = entry - head
            place, value = (entry, row[entry]) if e < 0 else (places[e], values[e])
            moment[k, place] += pull * value
            factor = weight * value
            for j in range(0, head, lanes.WIDTH):
                at = (k, place, j)
                lanes.store(matrix, at, lanes.load(matrix, at) + lanes.load(row, (j,)) * factor)
            for other in range(e + 1):
                high, low = max(place, places[other]), min(place, places[other])
                matrix[k, high, low] += factor * values[other]

    def include(self, k: int, matrix: Floats, moment: Floats) -> None:
        """Add other rows' sums, over the first features."""
        self.matrix[k, : len(moment), : len(moment)] += np.tril(matrix)
        self.moment[k, : len(moment)] += moment

    def symmetric(self, k: int) -> Floats:
        lower = np.tril(self.matrix[k, :, : self.matrix.shape[1]])
        return lower + np.tril(lower, -1).T
