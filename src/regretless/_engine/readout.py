"""Applies a fixed linear model to rows."""

import math

import numpy as np

from regretless._engine.learner import Learner
from regretless._ground.jit import kernel, sums_in_any_order
from regretless._ground.struct import Floats, Struct
from regretless._rows import Rows
from regretless.losses import Loss


class Readout(Struct):
    """A learner's steady model as it stands. Values are not clipped: it is exactly linear."""

    centre: Floats
    at_centre: Floats
    dense: Floats
    tail: Floats
    column: Floats
    loss: Loss

    def __init__(self, learner: Learner, loss: Loss) -> None:
        model = learner.head_model()
        self.centre, self.at_centre = model.centre, np.ascontiguousarray(model.at_centre)
        self.dense, self.loss = np.ascontiguousarray(model.dense_weights.T), loss
        self.column, self.learner = np.zeros((len(self.dense), 1)), learner
        self.tail = np.zeros((0, len(self.dense)))

    def apply(self, rows: Rows, scores: Floats, predictions: Floats, targets: Floats) -> None:
        """Fill in scores and predictions, and replace any ``targets`` by their losses."""
        own = self.learner.group_shares(rows)
        scores[:] = 0 if own is None else own.sum(axis=1)
        first, last, slots = rows.starts[0], rows.starts[-1], self.learner._slots
        if last - first < slots // 8 and len(self.tail) < slots:
            # Few entries for a large table: fetch their weights alone.
            few = Readout(self.learner, self.loss)
            few.tail = np.ascontiguousarray(self.learner.tail_weights(rows.slots[first:last]))
            places = np.arange(last - first, dtype=np.uint32)
            rows = Rows(rows.dense, rows.starts - first, places, rows.values[first:last])
            _apply(few, rows, scores, predictions, targets)
            return
        if len(self.tail) < slots:
            self.tail = np.ascontiguousarray(self.learner.tail_weights(slice(None)))
        _apply(self, rows, scores, predictions, targets)

    @sums_in_any_order
    def dense_score(self, table: Floats, i: int, k: int) -> float:
        centre, dense, score = self.centre, self.dense, 0.0
        for j in range(len(centre)):
            deviation = table[i, j] - centre[j]
            score += dense[k, j] * (0.0 if math.isnan(deviation) else deviation)
        return score


@kernel
def _apply(
    model: Readout, rows: Rows, scores: Floats, predictions: Floats, targets: Floats
) -> None:
    column, tail, slots, values = model.column, model.tail, rows.slots, rows.values
    outputs = model.loss.outputs(column)
    for i in range(len(scores)):
        for k in range(outputs):
            score = scores[i, k] + model.at_centre[k] + model.dense_score(rows.dense, i, k)
            for e in rows.span(i):
                score += tail[slots[e], k] * values[e]
            scores[i, k] = column[k, 0] = score
        if len(targets):
            targets[i] = model.loss.total(column, 0, targets[i])
        model.loss.respond(column, 0, column)
        for k in range(outputs):
            predictions[i, k] = column[k, 0]
