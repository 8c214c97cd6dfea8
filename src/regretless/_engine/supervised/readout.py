"""Applies a fixed linear model to rows."""

import math
from threading import Lock
from typing import Any

import numpy as np

from regretless._engine.supervised.learner import Learner
from regretless._ground.jit import kernel, sums_in_any_order
from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows
from regretless.losses import Loss

_ALWAYS_WHOLE = 256  # slots
_NONE, _NO_OFFSETS = np.empty(0), np.empty((0, 0))


class Readout(Struct):
    """A learner's steady model as it stands. Values are not clipped: it is exactly linear."""

    centre: Floats
    at_centre: Floats
    dense: Floats  # (columns, outputs), flat so that a single output has no stride
    tail: Floats
    loss: Loss

    def __init__(self, learner: Learner, loss: Loss) -> None:
        model = learner.head_model()
        self.centre, self.at_centre = model.centre, np.ascontiguousarray(model.at_centre)
        self.dense, self.loss = model.dense_weights.flatten(), loss
        self.learner, self._lock = learner, Lock()
        #: What callers have worked out from this model, and may keep for as long as it stands.
        self.derived: dict[str, Any] = {}
        self.tail = np.zeros((0, len(self.at_centre)))

    def apply(self, rows: Rows, out: Floats, raw: bool = False, targets: Floats = _NONE) -> None:
        """Fill in predictions, or ``raw`` scores, and replace any ``targets`` by their losses.

        If ``out`` has two columns for one output, they get the chances of both classes.
        """
        own = self.learner.group_shares(rows)
        offsets = _NO_OFFSETS if own is None else np.ascontiguousarray(own.sum(axis=1))
        column = np.empty((len(self.at_centre), 1))  # not the model's, so threads can share that
        _apply(*self._covering(rows), offsets, out, raw, targets, column)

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
        with self._lock:  # or a thread could free the weights that another is using
            if len(self.tail) < slots and (last - first >= slots // 8 or slots <= _ALWAYS_WHOLE):
                self.tail = np.ascontiguousarray(self.learner.tail_weights(slice(None)))
            if len(self.tail) == slots:
                return self, rows
            few = self.alike()
        few.tail = np.ascontiguousarray(self.learner.tail_weights(rows.slots[first:last]))
        places = np.arange(last - first, dtype=np.uint32)
        return few, Rows(rows.dense, rows.starts - first, places, rows.values[first:last])

    def deviation(self, table: Floats, i: int, j: int) -> float:
        deviation = table[i, j] - self.centre[j]
        return 0.0 if math.isnan(deviation) else deviation

    @sums_in_any_order
    def score(self, rows: Rows, i: int, column: Floats) -> None:
        outputs = self.loss.outputs(column)
        if outputs == 1:  # the sum then stays in a register
            score = self.at_centre[0]
            for j in range(len(self.centre)):
                score += self.dense[j] * self.deviation(rows.dense, i, j)
            for e in rows.span(i):
                score += self.tail[rows.slots[e], 0] * rows.values[e]
            column[0, 0] = score
            return
        for k in range(outputs):
            column[k, 0] = self.at_centre[k]
        for j in range(len(self.centre)):
            deviation = self.deviation(rows.dense, i, j)
            for k in range(outputs):
                column[k, 0] += self.dense[j * outputs + k] * deviation
        for e in rows.span(i):
            slot, value = rows.slots[e], rows.values[e]
            for k in range(outputs):
                column[k, 0] += self.tail[slot, k] * value


@kernel
def _apply(
    model: Readout, rows: Rows, offsets: Floats, out: Floats, raw: bool, targets: Floats,
    column: Floats,
) -> None:  # fmt: skip
    outputs = model.loss.outputs(column)
    for i in range(len(out)):
        model.score(rows, i, column)
        for k in range(outputs if len(offsets) else 0):
            column[k, 0] += offsets[i, k]
        if len(targets):
            targets[i] = model.loss.total(column, 0, targets[i])
        if not raw:
            model.loss.respond(column, 0, column)
        out[i, 0], first = 1 - column[0, 0], out.shape[1] - outputs
        for k in range(outputs):
            out[i, np.uint64(first + k)] = column[k, 0]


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
                weight = model.dense[j * len(model.at_centre) + outputs[i]]
                shares[owners[j], i] += weight * model.deviation(rows.dense, i, j)
        for i in range(start, stop):
            for e in rows.span(i):
                share = model.tail[rows.slots[e], outputs[i]] * rows.values[e]
                shares[owners[width + e - rows.starts[0]], i] += share
