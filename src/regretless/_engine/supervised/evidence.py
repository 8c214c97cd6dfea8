"""The running sums behind the regret certificate and the columns' importance."""

import math

import numpy as np

from regretless._engine.gram import Gram
from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.regrouping import Regrouping
from regretless._engine.supervised.sampling import sample_weight
from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Struct
from regretless._rows import Rows, Shape
from regretless.losses import Loss


class Evidence(Struct):
    """Sums over true, unclipped values, with ``a`` the weighted slope at the score ``p`` played.

    Dense columns are taken from their first value, so that a large offset cancels nothing; a gap
    counts as that value. For squared error a Gram matrix is kept for as long as every row fits in
    ``narrow`` columns and slots.
    """

    played: float  # sum of a * p
    slopes: Floats  # sum of a
    dense: Floats  # sums of a * x
    tail: Floats
    origin: Floats
    placed: int  # columns whose origin is known
    census: Floats  # per slot, sampled sums of x and of x * x
    surveyed: float  # the rows that the census stands for
    gram: Gram
    target_origin: float
    target_squares: float
    too_wide: bool
    _loss: Loss

    def __init__(self, shape: Shape, loss: Loss, narrow: int) -> None:
        self._loss = loss
        self.slopes, self.dense = np.zeros(shape.outputs), np.zeros((shape.outputs, shape.dense))
        self.tail = np.zeros((shape.sparse, shape.outputs))
        self.origin, self.census = np.full(shape.dense, np.nan), np.zeros((shape.named, 2))
        self.too_wide = not loss.is_squared_error or shape.dense > narrow
        head, slots = (0, 0) if self.too_wide else (shape.dense, shape.seats(narrow))
        self.gram = Gram(1 + head, slots, 1)

    def record(self, batch: Batch, i: int, upcoming: int, row: int) -> None:
        loss, rows, target = self._loss, batch.rows, batch.targets[i]
        table, origin, dense = rows.dense, self.origin, self.dense
        tail, ahead = self.tail, rows.starts[upcoming] - rows.starts[i]
        if self.placed < len(origin):
            self.place(table, i)
        for k in range(loss.outputs(batch.scores)):
            slope = batch.weight(i) * loss.derive(batch.scores, batch.predictions, k, i, target)
            self.played += slope * batch.scores[k, i]
            self.slopes[k] += slope
            for j in range(len(origin)):
                shifted = table[i, j] - origin[j]
                dense[k, j] += slope * (0.0 if math.isnan(shifted) else shifted)
            for e in rows.span(i):
                tail[rows.slots[e], k] += slope * rows.values[e]
                lanes.prefetch(tail, (rows.slot_near(e + ahead), k))
        if loss.is_squared_error and not self.too_wide:
            self.record_squares(rows, i, row, target, batch.weight(i))
        weight = sample_weight(row, 4096, 64)
        if weight > 0:
            self.survey(rows, i, weight)

    def record_squares(self, rows: Rows, i: int, row: int, target: float, weight: float) -> None:
        gram, table, origin = self.gram, rows.dense, self.origin
        head, self.too_wide = gram._row, not gram.seat(rows, i)
        for j in range(gram._head - 1):
            shifted = table[i, j] - origin[j]
            head[1 + j] = 0.0 if math.isnan(shifted) else shifted
        if row == 0:
            self.target_origin = target
        target -= self.target_origin
        gram.add(0, weight, weight * target)
        self.target_squares += weight * target * target

    @rare
    def place(self, table: Floats, i: int) -> None:
        for j in range(len(self.origin)):
            if math.isnan(self.origin[j]) and not math.isnan(table[i, j]):
                self.origin[j] = table[i, j]
                self.placed += 1

    @rare
    def survey(self, rows: Rows, i: int, weight: float) -> None:
        census, slots, values = self.census, rows.slots, rows.values
        self.surveyed += weight
        for e in rows.span(i):
            if slots[e] < len(census):
                census[slots[e], 0] += weight * values[e]
                census[slots[e], 1] += weight * values[e] * values[e]

    def regroup(self, outputs: Regrouping) -> None:
        self.slopes = outputs.apply_to_slopes(self.slopes, 0)
        self.dense = outputs.apply_to_slopes(self.dense, 0)
        self.tail = outputs.apply_to_slopes(self.tail, 1)

    def inherit(self, old: Evidence) -> None:
        if self.too_wide or self.gram._seats < old.gram._seats:  # a matrix has grown too wide
            old.too_wide, old.gram = True, Gram(1, 0, 1)
        super().inherit(old)
