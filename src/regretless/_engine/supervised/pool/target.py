"""The pool's view of a numeric target: its level, its scale, and which values to believe."""

import math

import numpy as np

from regretless._engine.scaler import Scaler
from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Struct
from regretless.losses import Loss


class TargetScale(Struct):
    """For classes every field keeps its starting value."""

    scaler: Scaler
    doubted: bool
    anchor: float  # the score that predicts the running mean
    base: float  # the same, held still since the last restart
    unit: float  # the ladder's scores are in this unit, and its slopes in ``slope_unit``
    slope_unit: float
    spread: float  # a typical score, in that unit; 0 while the target is constant
    lowest: float  # scores beyond these would predict a wild target
    highest: float
    _loss: Loss
    _cell: Floats
    _restarted: bool
    _clipped: bool

    def __init__(self, loss: Loss) -> None:
        self._loss, self.scaler, self._cell = loss, Scaler(1), np.zeros((1, 1))
        self.unit, self.slope_unit, self.spread = 1.0, 1.0, float(loss.classifies)

    def plausible(self, score: float) -> float:
        return score if self._loss.classifies else min(max(score, self.lowest), self.highest)

    def all_plausible(self, scores: lanes.Lanes) -> lanes.Lanes:
        return scores if self._loss.classifies else lanes.within(scores, self.lowest, self.highest)

    def from_ladder(self, scores: lanes.Lanes) -> lanes.Lanes:
        return (
            scores
            if self._loss.classifies
            else self.all_plausible(self.anchor + self.unit * scores)
        )

    def observe(self, target: float, weight: float) -> float:
        """Take in a target that stands for ``weight`` rows, and return it clipped."""
        self._cell[0, 0], self._restarted, self._clipped = target, False, False
        is_usual = abs(self.scaler.deviation(0, target)) <= self.scaler.reach[0]
        return target if is_usual and weight <= 0 else self.absorb(target, weight)

    @rare
    def absorb(self, target: float, weight: float) -> float:
        scaler, first = self.scaler, self.scaler.origin[0]
        if scaler.reach[0] == 0 and not self.doubted and target * first != 0:
            # Two values cannot outvote each other. If they differ wildly, trust the smaller once.
            if abs(target) > 1e4 * abs(first):
                self.doubted, self._clipped = True, True
                return first
            if abs(first) > 1e4 * abs(target):
                self.doubted, scaler.seeded[0], scaler.count[0] = True, 0, 0.0
        is_first = scaler.seeded[0] == 0
        scaler.absorb(self._cell, 0, 1.0 if is_first else weight)
        self._restarted, self._clipped = is_first or scaler._any_restarted, scaler._clipped > 0
        mean = self.follow_scaler()
        if self._restarted:
            self.base = self.anchor
        return mean + scaler._deviations[0] / scaler.inverse_unit[0] if self._clipped else target

    def follow_scaler(self) -> float:
        """Bring the other fields in line with the scaler. Returns the mean target."""
        scaler, loss, unit = self.scaler, self._loss, 1 / self.scaler.inverse_unit[0]
        mean = scaler.origin[0] + scaler.mean[0] * unit
        self.anchor = loss.link(mean + loss.prior_count / scaler.count[0])
        # Narrower than the gate, which a single wild value widens fourfold.
        usual = max(12 * math.sqrt(scaler.variance[0]), scaler.reach[0])
        margin = min(scaler.gate[0], usual) * unit
        self.lowest = min(loss.link(mean - margin), self.anchor)
        self.highest = max(loss.link(mean + margin), self.anchor)
        if loss.in_target_units:
            self.unit, self.spread = unit, math.sqrt(scaler.variance[0])
            at = mean if loss.lowest_target > 0 else 0.0  # a target that the loss accepts
            self.slope_unit = abs(loss.slope(at + unit, at)) + abs(loss.slope(at - unit, at))
        else:
            self.slope_unit, self.spread = unit, float(scaler.reach[0] > 0)
        return mean
