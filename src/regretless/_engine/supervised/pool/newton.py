"""The second-order member: ridge regression on each row's quadratic model of the loss."""

import math

import numpy as np

from regretless._engine.gram import Gram
from regretless._engine.scaler import Scaler
from regretless._engine.slotted import Slotted
from regretless._engine.supervised.pool.ladder import Ladder
from regretless._engine.supervised.pool.loan import Loan
from regretless._engine.supervised.regrouping import Regrouping
from regretless._ground import lanes
from regretless._ground.algebra import Factoriser
from regretless._ground.jit import rare
from regretless._ground.struct import Floats
from regretless._rows import Rows, Shape

#: It takes the first so many dense columns, and as many slots.
NARROW = 256
_MOST_SWEEPS = 50


class Newton(Slotted):
    """Sums ``h x x'`` and ``(h p - a) x`` over rows, and solves for the weights now and then.

    Here ``a`` and ``h`` are the slope and stiffness at its own score ``p``. For squared error this
    is exact least squares. Solves come at geometrically spaced rows, so their cost fades.
    """

    feature_axes = {"weights": (1,)}  # noqa: RUF012
    gram: Gram
    loan: Loan
    weights: Floats
    seated: int  # slots seen so far
    active: int  # features that had varied at the last solve
    overflowed: bool  # some feature has no seat here
    rows: int  # since the last restart
    solved_at: int
    wait: int  # rows from then to the next solve
    mass: float  # the rows that the sums stand for
    _precision: Floats
    _factor: Factoriser
    _pulls: Floats
    _complete: bool
    _clipped: bool

    def __init__(self, shape: Shape) -> None:
        self.overflowed, slots = shape.dense > NARROW, shape.seats(NARROW)
        self._head = 1 + min(shape.dense, NARROW)
        self.gram = Gram(self._head, slots, shape.outputs)
        size = self._head + slots
        self.weights, self._precision = np.zeros((shape.outputs, size)), np.zeros(size)
        self._factor, self._pulls = Factoriser(size), np.zeros(size)
        self.loan = Loan(shape.outputs, shape.ranked and not self.overflowed)

    def size(self) -> int:
        return self._head + min(max(self.seated, 0), self.gram._seats)

    def read_dense(self, scaler: Scaler) -> None:
        for j in range(0, self._head - 1, lanes.WIDTH):
            values = scaler.four(scaler.mean, j) + lanes.load(scaler._deviations, (j,))
            lanes.store(self.gram._row, (1 + j,), values)

    def read_tail(self, rows: Rows, i: int, ladder: Ladder) -> None:
        gram = self.gram
        self._complete, self._clipped = gram.seat(rows, i), False
        for e in range(gram._count if ladder._unusual else 0):
            if not ladder.trusts(gram._places[e] - self._head, gram._values[e]):
                gram._values[e], self._clipped = 0.0, True

    def score(self, k: int, ladder: Ladder, rung: int, unit: float) -> float:
        """``unit`` is that of the ladder's scores."""
        loan, seats = self.loan, self.gram._seats
        lacks = loan._is_allowed and not self._complete
        loan._offers[k] = unit * ladder.score_beyond(seats, k, rung) if lacks else 0.0
        return loan.taken(k) + self.gram.dot(self.weights, k)

    def note_seats(self) -> None:
        gram = self.gram
        self.overflowed |= not self._complete
        for e in range(gram._count if self.seated < gram._seats else 0):
            self.seated = max(self.seated, gram._places[e] - self._head + 1)

    def is_due(self, patience: int) -> bool:
        return self.rows - self.solved_at > patience * self.wait

    @rare
    def set_prior(self, scaler: Scaler, ladder: Ladder, ridge: float, l2: float) -> None:
        """Its precision is ``ridge`` per standardised weight, plus ``l2`` a row per raw weight."""
        size, head, precision = self.size(), self._head, self._precision
        self.mass += self.rows - self.solved_at
        penalty, self.active = l2 * self.mass, 0
        for j in range(1, size):
            gain = scaler.gain[j - 1] if j < head else ladder.gain(j - head)
            self.active += gain > 0
            raw = scaler.inverse_unit[j - 1] if j < head else 1.0
            precision[j] = (ridge / (gain * gain) if gain > 0 else 1.0) + penalty * raw * raw
        precision[0] = ridge / 16

    @rare
    def solve(self) -> None:
        matrix, factor, size, pulls = self.gram.matrix, self._factor, self.size(), self._pulls
        for k in range(matrix.shape[0]):
            for a in range(size):
                for b in range(a, size):
                    factor.upper[a, b] = matrix[k, b, a]
                prior = factor._spare[a] = self._precision[a] + 1e-11 * matrix[k, a, a] + 1e-300
                factor.upper[a, a] += prior
                pulls[a] = self.gram.moment[k, a]
            factor.decompose(size)
            factor.solve(pulls, size)
            for a in range(size):
                self.weights[k, a] = pulls[a]

    @rare
    def solve_lasso(self, scaler: Scaler, l1: float) -> None:
        """Coordinate descent from the last weights. The intercept moves too, which centres each."""
        matrix, weights, size, pulls = self.gram.matrix, self.weights, self.size(), self._pulls
        for k in range(len(matrix)):
            for a in range(size):
                pulls[a] = self.gram.moment[k, a] - self._precision[a] * weights[k, a] * (a > 0)
                for b in range(size):
                    pulls[a] -= matrix[k, max(a, b), min(a, b)] * weights[k, b]
            for _sweep in range(_MOST_SWEEPS if matrix[k, 0, 0] > 0 else 0):
                self.move(k, 0, pulls[0] / matrix[k, 0, 0])
                gained, size_of_fit = 0.0, 0.0
                for a in range(1, size):
                    mean = matrix[k, a, 0] / matrix[k, 0, 0]
                    curvature = max(matrix[k, a, a] - mean * matrix[k, a, 0], 0.0)
                    curvature += self._precision[a] + 1e-11 * matrix[k, a, a] + 1e-300
                    free = weights[k, a] + pulls[a] / curvature
                    cut = l1 * self.mass * (scaler.inverse_unit[a - 1] if a < self._head else 1.0)
                    change = (
                        math.copysign(max(abs(free) - cut / curvature, 0.0), free) - weights[k, a]
                    )
                    if change != 0:
                        self.move(k, a, change)
                        self.move(k, 0, -mean * change)
                    gained += curvature * change * change
                    size_of_fit += curvature * weights[k, a] * weights[k, a]
                if gained <= 1e-9 * size_of_fit:
                    break

    def move(self, k: int, a: int, change: float) -> None:
        self.weights[k, a] += change
        self._pulls[a] -= self._precision[a] * change * (a > 0)
        for b in range(self.size()):
            self._pulls[b] -= self.gram.matrix[k, max(a, b), min(a, b)] * change

    @rare
    def fade(self, keep: float) -> None:
        matrix = self.gram.matrix
        for k in range(len(matrix) if keep < 1 else 0):
            for a in range(self.size()):
                self.gram.moment[k, a] *= keep
                for b in range(a + 1):
                    matrix[k, a, b] *= keep
        self.loan.settle(((self.solved_at + 8) / (self.rows + 8)) ** 2)
        self.solved_at, self.mass, size = self.rows, self.mass * keep, self.active + 1
        self.wait = max(self.rows // min(max(2048 // size, 4), 64), size // 32)

    def restart(self) -> None:
        self.forget(0, self.size())
        self.loan.settle(0.0)
        self.rows, self.solved_at, self.wait, self.mass = 0, 0, 0, 0.0

    @rare
    def forget(self, first: int, last: int) -> None:
        """Drop all that was learnt of some features."""
        matrix, size = self.gram.matrix, self.weights.shape[1]
        self.gram.catch_up()
        for k in range(matrix.shape[0]):
            for a in range(first, min(last, size)):
                self.weights[k, a], self.gram.moment[k, a] = 0.0, 0.0
                for b in range(size):
                    matrix[k, a, b], matrix[k, b, a] = 0.0, 0.0

    def regroup(self, outputs: Regrouping) -> None:
        self.weights = outputs.apply(self.weights, 0)
        self.gram.matrix = outputs.apply(self.gram.matrix, 0, signed=False)
        self.gram.moment = outputs.apply(self.gram.moment, 0)

    def inherit(self, old: Newton) -> None:
        old.overflowed |= self.overflowed
        if self.gram._seats < old.gram._seats:  # a matrix has grown too wide
            old.overflowed, old.gram, old._head = True, Gram(1, 0, 1), 1
            old.weights = np.zeros((1, 1))
        super().inherit(old)
