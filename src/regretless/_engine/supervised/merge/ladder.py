"""Merging ladders of AdaGrad learners.

A weight counts as much as its squared gradients (Agarwal et al., 2014), so a shard that never met a
feature has no say in it. But a plain average leaves a rare feature as far short of its goal as it
was in each shard. So goals are averaged, and the weight goes as far toward that as all the
gradients together would have taken it.
"""

import math
from typing import Any

import numpy as np

from regretless._engine.supervised.merge.scaler import change_of_standard
from regretless._engine.supervised.merge.shard import Shard
from regretless._engine.supervised.merge.translation import NOWHERE
from regretless._engine.supervised.pool import Pool
from regretless._engine.supervised.pool.ladder import (
    BASE_STEPS,
    DENSE_SCALE,
    GAIN,
    HITS,
    LAG,
    RUNGS,
    SQUARES,
    TINY,
    WEIGHT,
    Ladder,
)
from regretless._ground import lanes
from regretless._ground.jit import kernel
from regretless._ground.struct import Integers, Singles, Struct

#: The share of a row's features that compete for its error. Measured on text and click logs.
_RIVALS = 0.25


def add_ladder(into: Pool, shard: Shard[Pool]) -> None:
    new, old, translation = into.ladder, shard.part.ladder, shard.translation
    scale, was = into.target, shard.part.target
    unit, head = was.unit / scale.unit, old._head
    inflow = _Inflow(into, unit, (was.slope_unit / scale.slope_unit) ** 2, shard.share)
    inflow.lag = unit * new.mass() / max(old.mass(), TINY)
    # The intercept takes up the changes of centre, and of the flags that flip.
    first = old.cells[: head + len(translation.named)].astype(float)
    ratios, offsets = change_of_standard(into.scaler, shard.part.scaler, translation)
    flips = (translation.flipped != NOWHERE) & (translation.flags != NOWHERE)
    flips &= ~translation.flags_are_shared()
    flags = head + translation.flags[flips]
    for field in (WEIGHT, LAG):
        weights = first[:, :, field : field + RUNGS]
        weights[0] += np.tensordot(DENSE_SCALE * offsets, weights[1:head], 1)
        weights[0] += weights[flags].sum(axis=0)
        weights[flags] *= -1
        weights[1:head] *= ratios[:, None, None]
    first[0, :, WEIGHT : WEIGHT + RUNGS] += (was.anchor - scale.anchor) / was.unit
    first[1:head, :, SQUARES : SQUARES + RUNGS] /= np.where(ratios, ratios, 1)[:, None, None] ** 2
    first[:head, 0, GAIN] = 1
    inflow.places = np.concatenate([[0], 1 + translation.columns, new._head + translation.named])
    inflow.cells = first.astype(np.float32)
    _pour(new, inflow)
    inflow.places = new._head + np.arange(shard.part._slots)[translation.kept]
    inflow.cells = old.cells[head:][translation.kept]
    _pour(new, inflow)


class _Inflow(Struct):
    """Some of a ladder's cells, with their new places and a factor for each field."""

    cells: Singles
    places: Integers
    weight: float
    lag: float
    squares: float
    share: float
    # The squared gradients that take a weight half way: their root, as each rung's step allows,
    # and their sum, as sharing each error with the row's other features does.
    inertia: Singles
    crowd: float

    def __init__(self, pool: Pool, weight: float, squares: float, share: float) -> None:
        self.weight, self.squares, self.share = weight, squares, share
        scale, row_norm = pool.target, max(pool.ladder.row_norms / max(pool.ladder.rows, 1), 1)
        squared_slope = pool.squared_slope / scale.slope_unit**2
        pull = pool.stiffness * scale.unit / scale.slope_unit / (squared_slope + 1e-300)
        speeds = 2 * scale.spread / math.sqrt(row_norm) * pull * np.array(BASE_STEPS)
        self.inertia = 1 / speeds.clip(1e-3, 1e9).astype(np.float32)
        self.crowd = _RIVALS * row_norm * squared_slope

    def shortfall(self, squares: Any) -> Any:
        """A weight's goal over where it has got to, after these squared gradients."""
        root = lanes.rough_inverse_root(squares + (1e-4 * self.crowd + TINY))
        return 1 + (lanes.load(self.inertia, (0,)) + self.crowd * root) * root


@kernel
def _pour(ladder: Ladder, inflow: _Inflow) -> None:
    """Take each cell into the running average at its place. A slot keeps the smaller gain."""
    into, cells = ladder.cells, inflow.cells
    for e in range(len(cells)):
        place, given = inflow.places[e], cells[e, 0, GAIN]
        if given == 0:
            continue
        held = into[place, 0, GAIN]
        gain = min(abs(given), abs(held)) if held != 0 else abs(given)
        into[place, 0, GAIN] = gain if max(given, held) > 0 else -gain
        into[place, 0, HITS] += inflow.share * cells[e, 0, HITS]
        ours, theirs = max(abs(held) / gain, 1.0), abs(given) / gain
        for k in range(cells.shape[1]):
            before = lanes.load(into, (place, k, SQUARES)) * (1 / ours**2)
            whole = lanes.load(cells, (e, k, SQUARES)) * (inflow.squares / theirs**2)
            total = before + whole * inflow.share
            lanes.store(into, (place, k, SQUARES), total)
            share = (whole * inflow.share + TINY) / (total + TINY)
            kept = (1 - share) * inflow.shortfall(before) / inflow.shortfall(total) * ours
            taken = share * inflow.shortfall(whole) / inflow.shortfall(total) * theirs
            for field, factor in ((WEIGHT, inflow.weight), (LAG, inflow.lag)):
                added = lanes.load(cells, (e, k, field)) * taken * factor
                lanes.store(
                    into, (place, k, field), lanes.load(into, (place, k, field)) * kept + added
                )
