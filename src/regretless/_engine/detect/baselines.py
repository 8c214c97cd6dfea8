"""Where a series usually is at a given time, and which period says that best."""

import math

import numpy as np

from regretless._engine.detect.seasons import DAY, WEEK, Clock, History
from regretless._ground.jit import helper
from regretless._ground.struct import Floats, Integers, Struct

FLAT, DAILY, WEEKLY = range(3)
_TO_WIN, _TO_STAY = 0.75, 0.9  # a period's error, as a share of that of anything simpler
_YOUNG = 24.0  # rows, before which the usual error is not known well enough to clip by


@helper
def clipped(value: float, limit: float) -> float:
    """A limit of 0 is one that is not known yet."""
    return min(max(value, -limit), limit) if limit > 0 else value


class Baselines(Struct):
    """For each column: a slow level, and the median of this time on the last 7 days and 4 weeks."""

    history: History
    level: Floats
    season: Integers  # the best of the three
    errors: Floats  # the usual absolute error of each
    tried: Floats  # and the rows behind it
    losses: Floats  # the mean absolute error, unclipped
    _values: Floats  # as last read; NaN where there is no history

    def __init__(self, columns: int) -> None:
        self.history, self.level = History(columns), np.zeros(columns)
        self.errors, self.tried, self.losses, self._values = np.zeros((4, columns, 3))
        self.season = np.zeros(columns, np.int64)

    def read(self, j: int, clock: Clock, time: float) -> tuple[float, float]:
        """The baseline at a time, and its usual error."""
        values, slot, simpler = self._values, clock.slot(time), self.level[j]
        values[j, FLAT] = simpler
        values[j, DAILY] = self.history.median(j, slot, DAY / clock.width, True, simpler)
        simpler = simpler if math.isnan(values[j, DAILY]) else values[j, DAILY]
        values[j, WEEKLY] = self.history.median(j, slot, WEEK / clock.width, False, simpler)
        return values[j, self.chosen(j)], self.usual_error(j)

    def chosen(self, j: int) -> int:
        """The best baseline, or a simpler one where that has no history."""
        season = min(max(self.season[j], FLAT), WEEKLY)
        while season > FLAT and math.isnan(self._values[j, season]):
            season -= 1
        return season

    def usual_error(self, j: int) -> float:
        return self.errors[j, self.chosen(j)]

    def begin(self, j: int, value: float) -> None:
        self.level[j] = value
        for k in range(3):
            self.errors[j, k], self.tried[j, k], self.losses[j, k] = 0.0, 0.0, 0.0

    def learn(self, j: int, value: float, horizon: float, limit: float) -> None:
        """Learn a value at the time last read. ``limit`` is in usual errors, or 0 for none."""
        for k in range(3):
            error = value - self._values[j, k]
            if not math.isnan(error):
                tried = self.tried[j, k] = min(self.tried[j, k] + 1, horizon)
                error = clipped(error, limit * self.errors[j, k] * (tried > _YOUNG))
                self.errors[j, k] += (abs(error) - self.errors[j, k]) / tried
                if k == FLAT:  # nearly a median
                    self.level[j] += clipped(error, 3 * self.errors[j, k]) / (tried + 1)

    def compare(self, j: int, value: float, horizon: float, finest: float) -> bool:
        """Judge the three by every row, in an incident or not. Returns whether the best changed."""
        before, best = self.season[j], FLAT
        for k in range(3):
            error = abs(value - self._values[j, k])
            if not math.isnan(error):
                self.losses[j, k] += (error - self.losses[j, k]) / min(
                    self.tried[j, k] + 1, horizon
                )
            bar = (_TO_STAY if before == k else _TO_WIN) * self.losses[j, best] - finest
            is_tested = before == k or self.tried[j, k] >= horizon / 28  # about a day
            if is_tested and self.losses[j, k] < bar:
                best = k
        self.season[j] = best
        return best != before

    def period(self, j: int, clock: Clock) -> int:
        """The best baseline's period, if the series repeats: a trend also favours recent days."""
        if self.season[j] not in (DAILY, WEEKLY) or not clock.width:
            return FLAT
        day = round(DAY / clock.width)
        whole, part = (day, day // 2) if self.season[j] == DAILY else (7 * day, 3 * day)
        repeats = part and self.history.change(j, whole) < _TO_STAY * self.history.change(j, part)
        return int(self.season[j]) if repeats else FLAT

    def move(self, offsets: Floats) -> None:
        """Shift what was normal. The rows of the incident are there already."""
        self.level += offsets
        self.history.means[self.history.doubted == 0] += offsets
        np.minimum(self.tried, 2 * _YOUNG, out=self.tried)
