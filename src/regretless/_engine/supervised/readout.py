"""Applies a fixed linear model to rows."""

import math
import sys
from threading import Lock
from typing import Any

import numpy as np

from regretless._engine.supervised.learner import Learner
from regretless._ground import lanes
from regretless._ground.jit import kernel
from regretless._ground.layout import TILE, Strided
from regretless._ground.struct import Floats, Integers, Mask, Struct
from regretless._rows import Rows, no_rows
from regretless.losses import Loss

_ALWAYS_WHOLE = 256  # slots
_LARGEST = sys.float_info.max
_NONE, _NO_OFFSETS = np.empty(0), np.empty((0, 0))


class Readout(Struct):
    """A learner's steady model as it stands. Values are not clipped: it is exactly linear."""

    centre: Floats
    at_centre: Floats
    dense: Floats  # (columns, outputs)
    gaps: Floats  # the same: what a gap adds
    tail: Floats
    loss: Loss

    def __init__(self, learner: Learner, loss: Loss) -> None:
        model = learner.head_model()
        self.centre, self.at_centre = model.centre, np.ascontiguousarray(model.at_centre)
        self.dense, self.loss = np.ascontiguousarray(model.dense_weights), loss
        self.learner, self._lock, self._entries = learner, Lock(), 0
        #: What callers have worked out from this model, and may keep for as long as it stands.
        self.derived: dict[str, Any] = {}
        self.gaps, self.tail = np.zeros(self.dense.shape), np.zeros((0, len(self.at_centre)))

    def without_flags(self, slots: Integers, began_missing: Mask) -> Readout:
        """The same model for ``apply_to_table``, given each column's gap flag (-1 for none)."""
        folded, weights = self.alike(), np.zeros(self.dense.shape)
        known = (slots >= 0) & (slots < self.learner._slots)
        weights[known] = self.learner.tail_weights(slots[known].astype(np.uint32))
        folded.gaps = np.where(began_missing[:, None], -weights, weights)
        folded.at_centre = self.at_centre + weights[began_missing].sum(axis=0)
        return folded

    def apply(self, rows: Rows, out: Floats, raw: bool = False, targets: Floats = _NONE) -> None:
        """Fill in predictions, or ``raw`` scores, and replace any ``targets`` by their losses.

        If ``out`` has two columns for one output, they get the chances of both classes.
        """
        own = self.learner.group_shares(rows)
        offsets = _NO_OFFSETS if own is None else np.ascontiguousarray(own.sum(axis=1))
        model, tails = self._covering(rows)
        _apply(model, Strided.of(rows.dense), tails, offsets, out, raw, targets, *self._scratch())

    def apply_to_table(self, table: Strided, out: Floats, raw: bool) -> bool:
        """``apply``, for rows that are numbers alone. Returns False if any is infinite."""
        return _apply(self, table, no_rows(), _NO_OFFSETS, out, raw, _NONE, *self._scratch())

    def _scratch(self) -> tuple[Floats, Floats]:
        """Not the model's own, so that threads can share the model."""
        return np.empty((len(self.at_centre), TILE)), np.empty((1, TILE))

    def split(
        self, rows: Rows, outputs: Integers, owners: Integers, typical: Floats, shares: Floats,
        first: int,
    ) -> None:  # fmt: skip
        """Fill in (owners, rows) shares of each row's score for its one output, less ``typical``.

        ``owners`` says whose share each dense column is, and then each of the rows' entries. These
        rows are those of ``shares`` from ``first`` on.
        """
        _split(*self._covering(rows), outputs, owners, typical, shares, first)

    def _covering(self, rows: Rows) -> tuple[Readout, Rows]:
        """A model that has these rows' tail weights at hand, and the rows as it numbers them."""
        first, last, slots = rows.starts[0], rows.starts[-1], self.learner._slots
        with self._lock:  # or a thread could free the weights that another is using
            self._entries += last - first  # fetching them all soon pays for itself
            if len(self.tail) < slots and (self._entries >= slots // 8 or slots <= _ALWAYS_WHOLE):
                self.tail = np.ascontiguousarray(self.learner.tail_weights(slice(None)))
            if len(self.tail) == slots:
                return self, rows
            few = self.alike()
        few.tail = np.ascontiguousarray(self.learner.tail_weights(rows.slots[first:last]))
        places = np.arange(last - first, dtype=np.uint32)
        return few, Rows(rows.dense, rows.starts - first, places, rows.values[first:last])

    def chosen(self, outputs: Integers, i: int) -> int:
        """With one output it is a constant, which lets the compiler vectorise."""
        return outputs[i] if self.loss.classifies and len(self.at_centre) > 1 else 0

    def deviation(self, table: Floats, i: int, j: int) -> float:
        deviation = table[i, j] - self.centre[j]
        return 0.0 if math.isnan(deviation) else deviation

    def score_heads(self, table: Strided, top: int, tile: Floats, column: Floats) -> bool:
        """Returns whether any value was infinite."""
        outputs, largest = self.loss.outputs(tile), lanes.zeros_like(tile)
        for k in range(outputs):
            for t in range(TILE):
                tile[k, t] = self.at_centre[k]
        for j in range(len(self.centre)):
            table.read_tile(top, j, column, 0)
            centre, own_largest = self.centre[j], lanes.zeros_like(tile)
            for k in range(outputs):
                weight, gap = self.dense[j, k], self.gaps[j, k]
                for t in range(0, TILE, lanes.WIDTH):
                    values = lanes.load(column, (0, t))
                    sizes = lanes.with_sign(values, 1.0)
                    shares = lanes.choose(sizes, -1.0, (values - centre) * weight, gap)
                    lanes.store(tile, (k, t), lanes.load(tile, (k, t)) + shares)
                    own_largest = lanes.larger(sizes, own_largest)
            largest = lanes.larger(own_largest, largest)
        return lanes.bits(largest, _LARGEST) != 0

    def score_tail(self, rows: Rows, i: int, tile: Floats, t: int) -> None:
        if self.loss.outputs(tile) == 1:  # the sum then stays in a register
            score = 0.0
            for e in rows.span(i):
                score += self.tail[rows.slots[e], 0] * rows.values[e]
            tile[0, np.uint64(t)] += score
            return
        for e in rows.span(i):
            for k in range(len(tile)):
                tile[k, np.uint64(t)] += self.tail[rows.slots[e], k] * rows.values[e]


@kernel
def _apply(
    model: Readout, table: Strided, tails: Rows, offsets: Floats, out: Floats, raw: bool,
    targets: Floats, tile: Floats, column: Floats,
) -> bool:  # fmt: skip
    """A tile of rows at a time, four to a vector. Returns False at an infinite value."""
    outputs = model.loss.outputs(tile)
    for top in range(0, len(out), TILE):
        count = min(TILE, len(out) - top)
        if model.score_heads(table, top, tile, column):
            return False
        for t in range(count if len(tails.slots) else 0):
            model.score_tail(tails, top + t, tile, t)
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
    return True


@kernel
def _split(
    model: Readout, rows: Rows, outputs: Integers, owners: Integers, typical: Floats,
    shares: Floats, first: int,
) -> None:  # fmt: skip
    width = len(model.centre)
    for start in range(0, len(outputs), 64):  # a tile, so that each share is written in a run
        tile = range(start, min(start + 64, len(outputs)))
        for owner in range(len(shares)):
            for i in tile:
                k = np.uint64(model.chosen(outputs, i))
                shares[owner, np.uint64(first + i)] = -typical[k, owner]
        for j in range(width):
            own = np.uint64(owners[j])
            for i in tile:
                weight = model.dense[j, model.chosen(outputs, i)]
                shares[own, np.uint64(first + i)] += weight * model.deviation(rows.dense, i, j)
        for i in tile:
            for e in rows.span(i):
                share = model.tail[rows.slots[e], model.chosen(outputs, i)] * rows.values[e]
                shares[owners[width + e - rows.starts[0]], first + i] += share
