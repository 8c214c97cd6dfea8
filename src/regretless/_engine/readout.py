"""Applies a fixed linear model to rows."""

import math
from typing import Any

import numpy as np

from regretless._engine.learner import Learner
from regretless._ground.jit import kernel, sums_in_any_order
from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows
from regretless.losses import Loss

_ALWAYS_WHOLE = 256  # slots


class Readout(Struct):
    """A learner's steady model as it stands. Values are not clipped: it is exactly linear."""

    centre: Floats
    at_centre: Floats
    dense: Floats
    tail: Floats
    loss: Loss

    def __init__(self, learner: Learner, loss: Loss) -> None:
        model = learner.head_model()
        self.centre, self.at_centre = model.centre, np.ascontiguousarray(model.at_centre)
        self.dense, self.loss = np.ascontiguousarray(model.dense_weights.T), loss
        self.learner = learner
        #: What callers have worked out from this model, and may keep for as long as it stands.
        self.derived: dict[str, Any] = {}
        self.tail = np.zeros((0, len(self.dense)))

    def apply(self, rows: Rows, scores: Floats, predictions: Floats, targets: Floats) -> None:
        """Fill in scores and predictions, and replace any ``targets`` by their losses."""
        own = self.learner.group_shares(rows)
        scores[:] = 0 if own is None else own.sum(axis=1)
        _apply(*self._covering(rows), scores, predictions, targets, np.empty((len(self.dense), 1)))

    def split(
        self, rows: Rows, outputs: Integers, owners: Integers, typical: Floats, shares: Floats
    ) -> None:
        """Fill in (owners, rows) shares of each row's score for its one output, less ``typical``.

        ``owners`` says whose share each dense column is, and then each of the rows' entries.
        """
        _split(*self._covering(rows), outputs, owners, typical, shares)

    def _covering(self, rows: Rows) -> "tuple[Readout, Rows]":
        """A model that has these rows' tail weights at hand, and the rows as it numbers them."""
        first, last, slots = rows.starts[0], rows.starts[-1], self.learner._slots
        if len(self.tail) == slots or first == last:
            return self, rows
        if last - first >= slots // 8 or slots <= _ALWAYS_WHOLE:
            self.tail = np.ascontiguousarray(self.learner.tail_weights(slice(None)))
            return self, rows
        few = self.alike()
        few.tail = np.ascontiguousarray(self.learner.tail_weights(rows.slots[first:last]))
        places = np.arange(last - first, dtype=np.uint32)
        return few, Rows(rows.dense, rows.starts - first, places, rows.values[first:last])

    @sums_in_any_order
    def dense_score(self, table: Floats, i: int, k: int) -> float:
        centre, dense, score = self.centre, self.dense, 0.0
        for j in range(len(centre)):
            deviation = table[i, j] - centre[j]
            score += dense[k, j] * (0.0 if math.isnan(deviation) else deviation)
        return score


@kernel
def _apply(
    model: Readout, rows: Rows, scores: Floats, predictions: Floats, targets: Floats, column: Floats
) -> None:
    """``column`` is scratch space. It is not the model's, so that threads can share that."""
    tail, slots, values = model.tail, rows.slots, rows.values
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


@kernel
def _split(
    model: Readout, rows: Rows, outputs: Integers, owners: Integers, typical: Floats, shares: Floats
) -> None:
    width = len(model.centre)
    for start in range(0, len(outputs), 64):  # a tile, so that each share is written in a run
        stop = min(start + 64, len(outputs))
        for owner in range(len(shares)):
            for i in range(start, stop):
                shares[owner, i] = -typical[outputs[i], owner]
        for j in range(width):
            for i in range(start, stop):
                deviation = rows.dense[i, j] - model.centre[j]
                deviation = 0.0 if math.isnan(deviation) else deviation
                shares[owners[j], i] += model.dense[outputs[i], j] * deviation
        for i in range(start, stop):
            for e in rows.span(i):
                share = model.tail[rows.slots[e], outputs[i]] * rows.values[e]
                shares[owners[width + e - rows.starts[0]], i] += share
