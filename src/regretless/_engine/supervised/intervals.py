"""Online conformal prediction intervals whose width follows the row."""

import math
from bisect import bisect_left

import numpy as np

from regretless._engine.quantile import Quantiles
from regretless._engine.scaler import Scaler
from regretless._engine.supervised.batch import FIRST_ERROR, ISSUE, LEARN, Batch
from regretless._engine.supervised.sampling import sample_weight
from regretless._ground import lanes
from regretless._ground.errors import InputError
from regretless._ground.jit import helper, kernel
from regretless._ground.maths import exp
from regretless._ground.struct import Floats, Singles, Struct
from regretless._rows import Rows, Shape
from regretless.losses import Loss

#: The coverages that are tracked. Any other is served by the next one up.
COVERAGES = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999)
LIVE, STEADY = 0, 1
_TAILS = 1 - np.array(COVERAGES)
_FIRST_QUANTILES = np.tile(-np.log(_TAILS), 2)  # as for Laplace errors
_WEIGHT, _SQUARES = 0, 2  # each followed by the same for the steady model
_STEP = 0.3
_WILD = 8.0  # an error this many times its expected size teaches no more than that


class Intervals(Struct):
    """For the live and the steady predictions: the expected size of the error, and its quantiles.

    The size is ``level * exp(weights @ features)``, fitted by AdaGrad. Trackers follow quantiles of
    the error over that size, so coverage holds in the long run even if the size is modelled badly.
    """

    scaler: Scaler
    dense: Singles  # (4, columns)
    tail: Singles  # (slots, 4)
    level: Floats
    streak: Floats  # errors in a row that were all far too large (+) or far too small (-)
    quantiles: Quantiles
    rows: int
    _loss: Loss
    _tails: Floats

    def __init__(self, shape: Shape, loss: Loss) -> None:
        dense, slots = shape.dense, shape.sparse
        self.scaler, self._loss = Scaler(dense), loss
        self.dense, self.tail = np.zeros((4, dense), np.float32), np.zeros((slots, 4), np.float32)
        self.level, self.streak, self._tails = np.zeros(2), np.zeros(2), _TAILS
        self.quantiles = Quantiles(2 * len(COVERAGES))
        self.quantiles.estimate[:] = _FIRST_QUANTILES

    def size(self, rows: Rows, i: int, model: int) -> float:
        """The expected error of row ``i``."""
        total = self.dense_part(rows.dense, i, model)
        for e in rows.span(i):
            total += self.tail[rows.slots[e], _WEIGHT + model] * _bounded(rows.values[e])
        return self.level[model] * exp(min(max(total, -20.0), 20.0))

    def dense_part(self, table: Floats, i: int, model: int) -> float:
        scaler, columns, sums = self.scaler, self.dense.shape[1], lanes.zeros_like(self.level)
        for j in range(0, columns, lanes.WIDTH):
            weights = lanes.like(
                lanes.load_some(self.dense, (_WEIGHT + model, j), columns - j), table
            )
            sums += weights * scaler.four(scaler.gain, j) * scaler.believed(table, i, j)[0]
        return lanes.total(sums)

    def learn(self, rows: Rows, i: int, model: int, error: float, issued: float) -> None:
        """From the row that the scaler has just read.

        ``issued`` is the size that was expected when the row was predicted, or 0 for now.
        """
        if self.level[model] == 0:
            self.level[model] = error
            return
        ratio, levels = error / (self.size(rows, i, model) + 1e-300), len(self._tails)
        surprise = error / issued if issued > 0 else ratio
        pace = max(1 / (self.quantiles.seen[model * levels] + 10), 0.002)
        for level in range(levels):
            tail = self._tails[level]
            self.quantiles.update(model * levels + level, surprise, tail, min(pace / tail, 0.5))
        push = min(ratio, _WILD) - 1
        self.level[model] *= 1 + max(2 * pace, 0.01) * push
        # The first errors can be out by orders of magnitude, and so can those after a change.
        side = float(ratio > _WILD) - float(0 < ratio < 0.05)
        self.streak[model] = self.streak[model] + side if self.streak[model] * side > 0 else side
        if abs(self.streak[model]) >= 3:
            self.level[model] *= 3.0**side
            return
        if not sample_weight(self.rows, 4096, 16):
            return
        dense, tail, weight, squares = self.dense, self.tail, _WEIGHT + model, _SQUARES + model
        step = _STEP / math.sqrt(max(dense.shape[1] + len(rows.span(i)), 1))
        for j in range(dense.shape[1]):
            nudge = push * self.scaler._deviations[j] * self.scaler.gain[j]
            dense[squares, j] += nudge * nudge
            dense[weight, j] += step * _adapted(nudge, dense[squares, j])
        for e in rows.span(i):
            slot, nudge = rows.slots[e], push * _bounded(rows.values[e])
            tail[slot, squares] += nudge * nudge
            tail[slot, weight] += 2 * step * _adapted(nudge, tail[slot, squares])

    def quantile(self, model: int, level: int) -> float:
        """Infinite until there have been enough errors to speak of so rare a miss."""
        if level >= len(self._tails) or self.rows * self._tails[level] < 1 - 1e-9:
            return math.inf
        quantile = 0.0
        for lower in range(level + 1):  # so that a wider coverage is never a narrower interval
            quantile = max(quantile, self.quantiles.estimate[model * len(self._tails) + lower])
        return quantile

    def ends(
        self, rate: float, quantile: float, size: float, exposure: float
    ) -> tuple[float, float]:
        """With exposures the target is a rate, whose error falls as their square root."""
        half = quantile if quantile == math.inf else quantile * size * math.sqrt(exposure)
        half = half if exposure > 0 else 0.0
        return max(rate * exposure - half, self._loss.lowest_target), rate * exposure + half


@helper
def _adapted(nudge: float, squares: float) -> float:
    return nudge / math.sqrt(squares + 4)


@helper
def _bounded(value: float) -> float:
    return min(max(value, -1.0), 1.0)


def level_for(coverage: float) -> int:
    if not 0 < coverage < 1:
        raise InputError(f"coverage must lie between 0 and 1, not {coverage}")
    return bisect_left(COVERAGES, coverage - 1e-12)


@kernel
def calibrate(intervals: Intervals, batch: Batch) -> None:
    """Follow a played batch: give each row its half-width, if wanted, and learn from its error."""
    rows, wanted = batch.rows, len(batch.ends) > 0
    for turn in range(len(batch.order)):
        i, step = batch.order[turn], batch.step(turn)
        teaches = step != ISSUE and not math.isnan(batch.targets[i])
        share = sample_weight(intervals.rows, 16384, 16) if teaches else 0.0
        for model in range(2 if step == ISSUE else 0):
            batch.issued[0, FIRST_ERROR + model, i] = intervals.size(rows, i, model)
        if wanted and step != LEARN:
            quantile, size = intervals.quantile(LIVE, batch.level), intervals.size(rows, i, LIVE)
            ends = intervals.ends(batch.predictions[0, i], quantile, size, batch.exposure(i))
            batch.ends[i, 0], batch.ends[i, 1] = ends
        if share > 0 and intervals.rows:  # the first prediction had nothing to go by
            intervals.scaler.read(rows.dense, i)
            units = math.sqrt(batch.exposure(i))
            steady = intervals._loss.predict(batch.steady_scores[0, i])
            for model in range(2):
                prediction = batch.predictions[0, i] if model == LIVE else steady
                issued = batch.issued[0, FIRST_ERROR + model, i] if step == LEARN else 0.0
                intervals.learn(rows, i, model, units * abs(prediction - batch.targets[i]), issued)
        if share > 0 and (intervals.scaler._unusual or sample_weight(intervals.rows, 1024, 64)):
            intervals.scaler.absorb(rows.dense, i, sample_weight(intervals.rows, 1024, 64))
        intervals.rows += teaches


@kernel
def surround(
    intervals: Intervals, rows: Rows, centres: Floats, exposures: Floats, ends: Floats,
    level: int, live: bool,
) -> None:  # fmt: skip
    """Fill in the ends of the intervals around some predictions. It changes nothing else."""
    model = LIVE if live else STEADY
    quantile = intervals.quantile(model, level)
    for i in range(len(centres)):
        size, exposure = intervals.size(rows, i, model), exposures[i] if len(exposures) else 1.0
        ends[i, 0], ends[i, 1] = intervals.ends(centres[i, 0], quantile, size, exposure)
