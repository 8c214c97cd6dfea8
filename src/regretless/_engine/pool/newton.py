"""The second-order member: ridge regression on each row's quadratic model of the loss."""

import math

import numpy as np

from regretless._engine.gram import Gram
from regretless._engine.growth import Regrouping, Slotted
from regretless._engine.pool.ladder import Ladder
from regretless._engine.scaler import Scaler
from regretless._ground.jit import rare, sums_in_any_order
from regretless._ground.struct import Floats
from regretless._rows import Rows, Shape

#: It takes this many dense columns, and the first so many slots.
NARROW = 256


class Newton(Slotted):
    """Sums ``h x x'`` and ``(h p - a) x`` over rows, and solves for the weights now and then.

    Here ``a`` and ``h`` are the slope and stiffness at its own score ``p``. For squared error this
    is exact least squares. Solves come at geometrically spaced rows, so their cost fades.
    """

    feature_axes = {"weights": (1,)}  # noqa: RUF012
    gram: Gram
    weights: Floats
    seated: int  # slots seen so far
    active: int  # features that had varied at the last solve
    overflowed: bool  # some feature has no seat here
    rows: int  # since the last restart
    solved_at: int
    mass: float  # the rows that the sums stand for
    _precision: Floats
    _factor: Floats
    _complete: bool
    _clipped: bool

    def __init__(self, shape: Shape) -> None:
        self.overflowed = shape.dense > NARROW
        dense, slots = (0, 0) if self.overflowed else (shape.dense, shape.seats(NARROW))
        self._head = 1 + dense
        self.gram = Gram(self._head, slots, shape.outputs)
        size = self._head + slots
        self.weights, self._precision = np.zeros((shape.outputs, size)), np.zeros(size)
        self._factor = np.zeros((size + 1, size + 1))

    def size(self) -> int:
        return self._head + min(max(self.seated, 0), self.gram._seats)

    def read_dense(self, scaler: Scaler) -> None:
        row, mean, deviations = self.gram._row, scaler.mean, scaler._deviations
        for j in range(self._head - 1):
            row[1 + j] = mean[j] + deviations[j]

    def read_tail(self, rows: Rows, i: int, ladder: Ladder) -> None:
        gram = self.gram
        self._complete, self._clipped = gram.seat(rows, i), False
        for e in range(gram._count if ladder._unusual else 0):
            if not ladder.trusts(gram._places[e] - self._head, gram._values[e]):
                gram._values[e], self._clipped = 0.0, True

    def note_seats(self) -> None:
        gram = self.gram
        self.overflowed |= not self._complete
        for e in range(gram._count if self.seated < gram._seats else 0):
            self.seated = max(self.seated, gram._places[e] - self._head + 1)

    def is_due(self) -> bool:
        size = self.active + 1
        spacing = min(max(2048 // size, 4), 64)
        return self.rows - self.solved_at > max(self.solved_at // spacing, size // 32)

    @rare
    def solve(self, scaler: Scaler, ladder: Ladder, ridge: float, l2: float, keep: float) -> None:
        """Refit, then scale the sums by ``keep``.

        The prior's precision is ``ridge`` per standardised weight plus ``l2`` per raw weight.
        """
        matrix, moment, factor = self.gram.matrix, self.gram.moment, self._factor
        size, head, precision = self.size(), self._head, self._precision
        self.mass += self.rows - self.solved_at
        penalty, self.active = l2 * self.mass, 0
        for j in range(1, size):
            gain = scaler.gain[j - 1] if j < head else ladder.gain(j - head)
            self.active += gain > 0
            raw = scaler.inverse_unit[j - 1] if j < head else 1.0
            precision[j] = (ridge / (gain * gain) if gain > 0 else 1.0) + penalty * raw * raw
        precision[0] = ridge / 16
        for k in range(matrix.shape[0]):
            # Cholesky, with the right-hand side as one more row: that is the forward solve.
            for a in range(size + 1):
                for b in range(min(a + 1, size)):
                    entry = matrix[k, a, b] if a < size else moment[k, b]
                    rest = entry - self.overlap(factor, a, b)
                    if a == b:
                        floor = 1e-11 * entry + 1e-300
                        factor[a, a] = 1 / math.sqrt(max(rest, 0.0) + floor + precision[a])
                    else:
                        factor[a, b] = rest * factor[b, b]
            for a in range(size - 1, -1, -1):
                weight = self.weights[k, a] = factor[size, a] * factor[a, a]
                moment[k, a] *= keep
                matrix[k, a, a] *= keep
                for b in range(a):
                    factor[size, b] -= weight * factor[a, b]
                    matrix[k, a, b] *= keep
        self.solved_at, self.mass = self.rows, self.mass * keep

    @sums_in_any_order
    def overlap(self, factor: Floats, a: int, b: int) -> float:
        total = 0.0
        for j in range(b):
            total += factor[a, j] * factor[b, j]
        return total

    def restart(self) -> None:
        self.forget(0, self.size())
        self.rows, self.solved_at, self.mass = 0, 0, 0.0

    @rare
    def forget(self, first: int, last: int) -> None:
        """Drop all that was learnt of some features."""
        matrix, size = self.gram.matrix, self.weights.shape[1]
        for k in range(matrix.shape[0]):
            for a in range(first, min(last, size)):
                self.weights[k, a], self.gram.moment[k, a] = 0.0, 0.0
                for b in range(size):
                    matrix[k, a, b], matrix[k, b, a] = 0.0, 0.0

    def regroup(self, outputs: Regrouping) -> None:
        self.weights = outputs.apply(self.weights, 0)
        self.gram.matrix = outputs.apply(self.gram.matrix, 0, signed=False)
        self.gram.moment = outputs.apply(self.gram.moment, 0)

    def inherit(self, old: "Newton") -> None:
        if self.overflowed:
            old.overflowed, old.gram, old._head = True, Gram(1, 0, 1), 1
            old.weights = np.zeros((1, 1))
        super().inherit(old)
