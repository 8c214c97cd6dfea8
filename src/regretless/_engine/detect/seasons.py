"""The clock of a time series, and what each column was at the same time on earlier days."""

import math

import numpy as np

from regretless._ground.jit import helper, rare
from regretless._ground.struct import Floats, Struct

DAY, WEEK = 86_400.0, 604_800.0
_SLOTS = 8192  # four weeks of the narrowest slots
_WIDTHS = (300, 600, 900, 1200, 1800, 3600, 7200, 10_800, 14_400, 21_600, 28_800, 43_200, 86_400)
_SEEDS = 9


@helper
def _insert(ordered: Floats, count: int, value: float) -> None:
    while count > 0 and ordered[count - 1] > value:
        ordered[count], count = ordered[count - 1], count - 1
    ordered[count] = value


class Clock(Struct):
    """Times are in seconds, and may repeat, be missing, jump or go backwards."""

    latest: float
    steps: Floats  # the first forward steps, sorted
    seeded: int
    step: float  # their median
    spacing: float  # the mean time for each row, with long silences cut short
    rows: int
    width: float  # of a slot of history; 0 until the step is known
    _widths: Floats

    def __init__(self) -> None:
        self.latest, self.steps = math.nan, np.zeros(_SEEDS)
        self._widths = np.array(_WIDTHS, float)

    def fill(self, time: float) -> float:
        return self.latest + self.step if math.isnan(time) else time

    def elapsed(self, time: float) -> float:
        return time - self.latest if time > self.latest else 0.0

    def advance(self, time: float) -> None:
        if math.isnan(time):
            return
        elapsed = self.elapsed(time)
        if elapsed > 0 and 0 <= self.seeded < _SEEDS:
            _insert(self.steps, self.seeded, elapsed)
            self.step, self.seeded = self.steps[self.seeded // 2], self.seeded + 1
            for k in range(len(self._widths) if self.seeded == _SEEDS else 0):
                if k == 0 or self._widths[k - 1] < 0.9 * self.step:
                    self.width = self._widths[k]
        if not math.isnan(self.latest):
            self.rows += 1
            longest = 20 * max(self.step, self.spacing)
            self.spacing += (min(elapsed, longest) - self.spacing) / min(self.rows, 1000)
        # One time far in the future must not stop the clock for good.
        if not 0 <= self.latest - time <= max(DAY, 20 * self.step):
            self.latest = time

    def rows_in(self, seconds: float, least: float, most: float) -> float:
        return min(max(seconds / self.spacing, least), most) if self.spacing > 0 else most

    def slot(self, time: float) -> float:
        return np.floor(time / self.width + 0.5) if self.width > 0 else math.nan


class History(Struct):
    """Each column's mean in each recent slot of time, in a ring."""

    slots: Floats  # which slot each place holds
    means: Floats
    doubted: Floats  # 1 where a slot was part of an incident
    counts: Floats  # of the slot written last
    last: float
    _ordered: Floats

    def __init__(self, columns: int) -> None:
        self.slots, self.means = np.zeros(_SLOTS), np.full((_SLOTS, columns), np.nan)
        self.doubted, self.counts, self._ordered = np.zeros(_SLOTS), np.zeros(columns), np.zeros(8)

    def open(self, slot: float, is_doubted: bool) -> None:
        """Make ready to ``add`` to a slot, or with NaN to none."""
        if math.isnan(slot):
            self.last = slot
            return
        place = int(slot) & (_SLOTS - 1)
        for j in range(len(self.counts) if slot != self.last else 0):
            if self.slots[place] != slot:
                self.means[place, j] = math.nan
            self.counts[j] = not math.isnan(self.means[place, j])
        self.doubted[place] = is_doubted or (self.slots[place] == slot and self.doubted[place] > 0)
        self.slots[place], self.last = slot, slot

    def add(self, j: int, value: float) -> None:
        if math.isnan(self.last):
            return
        place = int(self.last) & (_SLOTS - 1)
        mean = self.means[place, j] if self.counts[j] else value
        self.counts[j] += 1
        self.means[place, j] = mean + (value - mean) / self.counts[j]

    @rare
    def median(self, j: int, slot: float, period: float, is_daily: bool, simpler: float) -> float:
        """The median over 7 days or 4 weeks, or NaN. ``simpler`` settles an even count.

        Days pass over incidents, so that a long one is not absorbed. Weeks do not, because what
        recurs each week is no incident.
        """
        ordered, count = self._ordered, 0
        for back in range(1, 1 if math.isnan(slot) else 22 if is_daily else 5):
            earlier = slot - back * period
            place = int(earlier) & (_SLOTS - 1)
            is_usable = self.slots[place] == earlier and not (is_daily and self.doubted[place])
            if is_usable and not math.isnan(self.means[place, j]):
                _insert(ordered, count, self.means[place, j])
                count += 1
                if count == 7:
                    break
        if count == 0:
            return math.nan
        return min(max(simpler, ordered[(count - 1) // 2]), ordered[count // 2])

    def change(self, j: int, lag: int) -> float:
        """The mean absolute difference between slots ``lag`` apart, or NaN if there are none."""
        paired = np.roll(self.slots, lag) == self.slots - lag
        changes = np.abs(self.means[:, j] - np.roll(self.means[:, j], lag))[paired]
        changes = changes[~np.isnan(changes)]
        return float(changes.mean()) if len(changes) else math.nan
