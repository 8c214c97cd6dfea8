"""Merging single rules by averaging their weights, which keeps them in a convex domain."""

import math
from collections.abc import Sequence

import numpy as np

from regretless._engine.supervised.descent import LAST_ROW, SQUARES, WEIGHT, Descent
from regretless._engine.supervised.merge.scaler import merge_scalers
from regretless._engine.supervised.merge.shard import Shard, add_up, inside
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats


def merge_descents(into: Descent, shards: Sequence[Shard[Descent]]) -> None:
    """A shard counts by its rows or, with a step per coordinate, by its squared gradients there."""
    add_up(into, shards, "rows", "squares")
    into.largest = max(shard.part.largest for shard in shards)
    merge_scalers(into.scaler, inside(shards, "scaler"))
    head, per_coordinate = 1 + into.head.shape[2], into._rule.per_coordinate
    weights, squares = np.zeros((2, head + len(into.tail), len(into.head)))
    for shard in shards:
        old, translation = shard.part, shard.translation
        model = old.head_model()
        own = np.vstack([model.at_centre, model.dense_weights, old.tail_weights(slice(None))])
        says = shard.share * _cells(old)[:, :, SQUARES] if per_coordinate else np.ones(own.shape)
        says *= 1 if per_coordinate else shard.rows
        for total, added in ((weights, says * own), (squares, says)):
            total[[0, *(1 + translation.columns)]] += added[: 1 + len(translation.columns)]
            translation.add_slots(total[head:], added[1 + len(translation.columns) :])
    weights /= squares + 1e-300 if per_coordinate else sum(shard.rows for shard in shards)
    into.squared_norm = float(np.vdot(weights, weights))
    cells = _cells(into)
    cells[:, :, WEIGHT] = weights
    if per_coordinate:
        cells[:, :, SQUARES], cells[:, :, LAST_ROW:] = squares, into.rows
        if into._l1 > 0:
            _add_cuts(into, cells)
    into.intercept[:], into.head[:] = np.split(cells[:head].transpose(1, 2, 0), [1], axis=2)
    into.tail[:] = cells[head:]


def _cells(descent: Descent) -> Floats:
    """A copy of every weight's state, shaped (features, outputs, fields)."""
    head = np.concatenate([descent.intercept, descent.head], axis=2).transpose(2, 0, 1)
    return np.ascontiguousarray(np.concatenate([head, descent.tail]))


@kernel
def _add_cuts(descent: Descent, cells: Floats) -> None:
    """Store each weight so that it is played as it is. The intercept has no penalty."""
    for j in range(1, len(cells)):
        for k in range(cells.shape[1]):
            if cells[j, k, WEIGHT] != 0:
                cut = descent.cut(cells[j, k, SQUARES])
                cells[j, k, WEIGHT] += math.copysign(cut, cells[j, k, WEIGHT])
