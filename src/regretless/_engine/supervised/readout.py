"""Applies a fixed linear model to rows."""

import math
from threading import Lock
from typing import Any

import numpy as np

from regretless._engine.supervised.learner import Learner
from regretless._ground import lanes
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Integers, Struct
from regretless._rows import Rows
from regretless.losses import Loss

_ALWAYS_WHOLE = 256  # slots
_TILE = 32  # rows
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
        tile = np.zeros((len(self.at_centre), _TILE))  # not the model's, so threads can share that
        _apply(*self._covering(rows), offsets, out, raw, targets, tile)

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

    def score(self, rows: Rows, i: int, tile: Floats, t: int) -> None:
        """Put row ``i``'s scores in column ``t``."""
        outputs, columns = self.loss.outputs(tile), len(self.centre)
        if outputs == 1:  # the sum then stays in a register
            sums = lanes.zeros_like(tile)
            for j in range(0, columns, lanes.WIDTH):
                values = lanes.load_in_turn(rows.dense, i, j, columns)
                deviations = values - lanes.load_some(self.centre, (j,), columns - j)
                present = lanes.choose(deviations, -math.inf, deviations, 0.0)
                sums += present * lanes.load_some(self.dense, (j,), columns - j)
            score = self.at_centre[0] + lanes.total(sums)
            for e in rows.span(i):
                score += self.tail[rows.slots[e], 0] * rows.values[e]
            tile[0, np.uint64(t)] = score
            return
        for k in range(0, outputs, lanes.WIDTH):
            sums = lanes.load_some(self.at_centre, (k,), outputs - k)
            for j in range(columns):
                weights = lanes.load_some(self.dense, (j * outputs + k,), outputs - k)
                sums += weights * self.deviation(rows.dense, i, j)
            for e in rows.span(i):
                sums += lanes.load_some(self.tail, (rows.slots[e], k), outputs - k) * rows.values[e]
            for lane in range(min(lanes.WIDTH, outputs - k)):
                tile[np.uint64(k + lane), np.uint64(t)] = lanes.pick(sums, lane)


@kernel
def _apply(
    model: Readout, rows: Rows, offsets: Floats, out: Floats, raw: bool, targets: Floats,
    tile: Floats,
) -> None:  # fmt: skip
    """A tile of rows at a time, so that the processor can work on several rows at once."""
    outputs = model.loss.outputs(tile)
    for top in range(0, len(out), _TILE):
        count = min(_TILE, len(out) - top)
        for t in range(count):
            model.score(rows, top + t, tile, t)
        for t in range(count if len(offsets) else 0):
            for k in range(outputs):
                tile[k, t] += offsets[top + t, k]
        for t in range(count if len(targets) else 0):
            targets[top + t] = model.loss.total(tile, t, targets[top + t])
        for first in range(0, 0 if raw else count, lanes.WIDTH):
            model.loss.respond_four(tile, first, tile)
        for t in range(count):
            i, extra = np.uint64(top + t), out.shape[1] - outputs
            out[i, 0] = 1 - tile[0, t]
            for k in range(outputs):
                out[i, np.uint64(extra + k)] = tile[k, t]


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
