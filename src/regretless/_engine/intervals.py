"""Online conformal prediction intervals whose width follows the row."""

import math

import numpy as np

from regretless._engine.batch import FIRST_ERROR, ISSUE, LEARN, Batch
from regretless._engine.quantile import Quantiles
from regretless._engine.sampling import sample_weight
from regretless._engine.scaler import Scaler
from regretless._ground.errors import InputError
from regretless._ground.jit import helper, kernel
from regretless._ground.maths import exp
from regretless._ground.struct import Floats, Singles, Struct
from regretless._rows import Rows, Shape
from regretless.losses import Loss

#: The coverages that are tracked. Any other is served by the next one up.
COVERAGES = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999)
LIVE, STEADY = 0, 1
_WEIGHT, _SQUARES = 0, 2  # each followed by the same for the steady model
_STEP = 0.3
_WILD = 8.0  # an error this many times its expected size teaches no more than that


class Intervals(Struct):
    """For the live and the steady predictions: the expected size of the error, and its quantiles.

    The size is ``level * exp(weights @ features)``, fitted by AdaGrad. Trackers follow quantiles of
    the error over that size, so coverage holds in the long run even if the size is modelled badly.
    """

    scaler: Scaler
    dense: Singles  # (columns, 4)
    tail: Singles
    level: Floats
    streak: Floats  # errors in a row that were all far too large (+) or far too small (-)
    quantiles: Quantiles
    rows: int
    _loss: Loss
    _tails: Floats

    def __init__(self, shape: Shape, loss: Loss) -> None:
        dense, slots = (0, 0) if loss.classifies else (shape.dense, shape.sparse)
        self.scaler, self._loss = Scaler(dense), loss
        self.dense, self.tail = np.zeros((dense, 4), np.float32), np.zeros((slots, 4), np.float32)
        self.level, self.streak = np.zeros((2, 2))
        self._tails = 1 - np.array(COVERAGES)
        self.quantiles = Quantiles(2 * len(COVERAGES))
        self.quantiles.estimate[:] = np.tile(-np.log(self._tails), 2)  # as for Laplace errors

    def size(self, rows: Rows, i: int, model: int) -> float:
        """The expected error of row ``i``, which ``scaler`` has just read."""
        scaler, total = self.scaler, 0.0
        for j in range(len(self.dense)):
            total += self.dense[j, _WEIGHT + model] * scaler._deviations[j] * scaler.gain[j]
        for e in rows.span(i):
            total += self.tail[rows.slots[e], _WEIGHT + model] * _bounded(rows.values[e])
        return self.level[model] * exp(min(max(total, -20.0), 20.0))

    def learn(self, rows: Rows, i: int, model: int, error: float, issued: float) -> None:
        """``issued`` is the size that was expected when the row was predicted, or 0 for now."""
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
        step = _STEP / math.sqrt(max(len(self.dense) + len(rows.span(i)), 1))
        for j in range(len(self.dense)):
            value = self.scaler._deviations[j] * self.scaler.gain[j]
            self.nudge(self.dense, j, model, push * value, step)
        for e in rows.span(i):
            self.nudge(self.tail, rows.slots[e], model, push * _bounded(rows.values[e]), 2 * step)

    def nudge(self, state: Singles, place: int, model: int, push: float, step: float) -> None:
        state[place, _SQUARES + model] += push * push
        state[place, _WEIGHT + model] += step * push / math.sqrt(state[place, _SQUARES + model] + 4)

    def half_width(self, rows: Rows, i: int, model: int, level: int) -> float:
        """Infinite until there have been enough errors to speak of so rare a miss."""
        if level >= len(self._tails) or self.rows * self._tails[level] < 1 - 1e-9:
            return math.inf
        quantile = 0.0
        for lower in range(level + 1):  # so that a wider coverage is never a narrower interval
            quantile = max(quantile, self.quantiles.estimate[model * len(self._tails) + lower])
        return quantile * self.size(rows, i, model)


@helper
def _bounded(value: float) -> float:
    return min(max(value, -1.0), 1.0)


def level_for(coverage: float) -> int:
    if not 0 < coverage < 1:
        raise InputError(f"coverage must lie between 0 and 1, not {coverage}")
    return int(np.searchsorted(COVERAGES, coverage - 1e-12))


@kernel
def calibrate(intervals: Intervals, batch: Batch) -> None:
    """Follow a played batch: give each row its half-width, if wanted, and learn from its error."""
    rows, wanted = batch.rows, len(batch.half_widths) > 0
    for turn in range(len(batch.order)):
        i, step = batch.order[turn], batch.step(turn)
        teaches = step != ISSUE and not math.isnan(batch.targets[i])
        share = sample_weight(intervals.rows, 16384, 16) if teaches else 0.0
        if share > 0 or wanted or step == ISSUE:
            intervals.scaler.read(rows.dense, i)
        for model in range(2 if step == ISSUE else 0):
            batch.issued[0, FIRST_ERROR + model, i] = intervals.size(rows, i, model)
        if wanted and step != LEARN:
            model = STEADY if batch.wants_steady else LIVE
            batch.half_widths[i] = intervals.half_width(rows, i, model, batch.level)
        if share > 0 and intervals.rows:  # the first prediction had nothing to go by
            # With exposures the target is a rate, whose error falls as their square root.
            units = math.sqrt(batch.exposure(i))
            steady = intervals._loss.predict(batch.steady_scores[0, i])
            for model in range(2):
                prediction = batch.predictions[0, i] if model == LIVE else steady
                issued = batch.issued[0, FIRST_ERROR + model, i] if step == LEARN else 0.0
                intervals.learn(rows, i, model, units * abs(prediction - batch.targets[i]), issued)
        if share > 0:
            intervals.scaler.absorb(rows.dense, i, share)
        intervals.rows += teaches
