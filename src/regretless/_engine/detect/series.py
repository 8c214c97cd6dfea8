"""A time series as the models see it: residuals, and the shape of recent windows."""

import math

import numpy as np

from regretless._engine.detect.seasons import DAY, WEEK, History
from regretless._engine.detect.lens import Lens
from regretless._engine.scaler import Scaler
from regretless._ground.jit import helper, rare
from regretless._ground.struct import Floats, Integers
from regretless._rows import Rows
from regretless.rules import AdaGrad

#: A series' channels for each column: the distance from its baseline, from its forecast, the
#: recent mean of the first, and the recent size of the second.
DEVIATION, SURPRISE, SUSTAINED, ROUGHNESS, CHANNELS = range(5)
FLAT, DAILY, WEEKLY = range(3)
_SHORT, _LONG = 6.0, 24.0  # rows in the recent windows
_CLIP = 6.0  # usual sizes; what a window or the forecaster takes from one row
_CLEARLY_BETTER = 0.9


@helper
def _ratio(value: float, size: float) -> float:
    return min(max(value / size, -1e9), 1e9) if value else 0.0


class Series(Lens):
    """``_row`` has the channels, the codes, and for each column its value, baseline and forecast.

    The baseline is a slow level, or the median of the same time on the last 7 days or 4 weeks,
    whichever has been closest. The forecast adds a linear model of recent deviations. Channels are
    in units of their own usual size, so one model of them outlasts a change of baseline.
    """

    history: History
    scaler: Scaler  # keeps wild values out of all that is learnt
    level: Floats
    season: Integers
    errors: Floats  # the mean absolute error of each baseline
    tried: Floats  # and the rows behind it
    recent: Floats  # the last deviation, and its means over a short and a long window
    weights: Floats
    squares: Floats
    rough: Floats  # the mean absolute surprise over a long window
    sizes: Floats  # the usual surprise, and the usual long mean
    settled: Floats  # the rows behind those
    shift: Floats  # the recent mean deviation, unclipped
    _rule: AdaGrad
    _baselines: Floats
    _detail: int

    def __init__(
        self, numbers: int, texts: int, per_row: float, per_second: float, patience: int | None
    ) -> None:
        super().__init__((CHANNELS + 3) * numbers, texts, per_row, per_second, patience)
        self.history, self.scaler = History(numbers), Scaler(numbers)
        self.level, self.rough, self.settled, self.shift = np.zeros((4, numbers))
        self.errors, self.tried, self._baselines = np.zeros((3, numbers, 3))
        self.recent, self.weights, self.squares = np.zeros((3, numbers, 3))
        self.sizes, self.season = np.zeros((numbers, 2)), np.zeros(numbers, np.int64)
        self._rule, self._detail = AdaGrad(0.2), CHANNELS * numbers + texts

    def chosen(self, j: int) -> int:
        """The baseline to use now: the best one, or a simpler one where it has no history."""
        season = min(max(self.season[j], FLAT), WEEKLY)
        while season > FLAT and math.isnan(self._baselines[j, season]):
            season -= 1
        return season

    @rare
    def read(self, rows: Rows, i: int, time: float) -> float:
        """Fill ``_row``, changing no state. Returns the row's time."""
        clock, row, baselines = self.clock, self._row, self._baselines
        time = self.read_time(time)
        slot, elapsed = clock.slot(time), clock.elapsed(time)
        for j in range(len(self.level)):
            value, simpler = rows.dense[i, j], self.level[j]
            baselines[j, FLAT], baselines[j, DAILY], baselines[j, WEEKLY] = simpler, np.nan, np.nan
            if not math.isnan(slot):
                daily = self.history.median(j, slot, DAY / clock.width, 7, simpler)
                simpler = simpler if math.isnan(daily) else daily
                baselines[j, DAILY] = daily
                baselines[j, WEEKLY] = self.history.median(j, slot, WEEK / clock.width, 4, simpler)
            season, forecast = self.chosen(j), 0.0
            for k in range(3):
                forecast += self.weights[j, k] * self.recent[j, k]
            deviation, size = value - baselines[j, season], self.errors[j, season]
            # After a silence, recent rows say little about this one.
            surprise = deviation - forecast if elapsed <= 10 * clock.spacing else self.sizes[j, 0]
            sustained = self.recent[j, 2] + (self.tame(deviation, size) - self.recent[j, 2]) / _LONG
            rough = self.rough_after(j, surprise)
            first, detail = CHANNELS * j, self._detail + 3 * j
            row[0, first + DEVIATION] = _ratio(deviation, size)
            row[0, first + SURPRISE] = _ratio(surprise, self.sizes[j, 0])
            row[0, first + SUSTAINED] = _ratio(sustained, self.sizes[j, 1])
            row[0, first + ROUGHNESS] = math.log(0.25 + _ratio(rough, self.sizes[j, 0]))
            for k in range(CHANNELS if math.isnan(value) or self.tried[j, FLAT] < 3 else 0):
                row[0, first + k] = math.nan
            row[0, detail], row[0, detail + 1] = value, baselines[j, season]
            row[0, detail + 2] = baselines[j, season] + forecast
        self.read_codes(rows, i, CHANNELS * len(self.level))
        return time

    def tame(self, value: float, size: float) -> float:
        return min(max(value, -_CLIP * size), _CLIP * size) if size > 0 else value

    def rough_after(self, j: int, surprise: float) -> float:
        return self.rough[j] + (abs(self.tame(surprise, self.sizes[j, 0])) - self.rough[j]) / _LONG

    @rare
    def learn(self, rows: Rows, i: int, time: float, is_odd: bool, is_withheld: bool) -> None:
        """Learn from the row just read. A withheld one only moves the recent windows."""
        scaler, slot = self.scaler, self.clock.slot(time)
        horizon = self.clock.rows_in(WEEK, 200.0, 4096.0)
        self.clock.advance(time)
        if not math.isnan(slot):
            self.history.open(slot)
        scaler.absorb(rows.dense, i, 1.0)
        for j in range(len(self.level)):
            if math.isnan(rows.dense[i, j]):
                continue
            inside = scaler.mean[j] + scaler._deviations[j]
            value = scaler.origin[j] + inside / scaler.inverse_unit[j]
            if self.tried[j, FLAT] == 0 or (scaler._restarted[j] and self.tried[j, FLAT] < _LONG):
                self.begin(j, value)
                continue
            season, detail = self.chosen(j), self._detail + 3 * j
            deviation, surprise = value - self._row[0, detail + 1], value - self._row[0, detail + 2]
            self.shift[j] += (deviation - self.shift[j]) / (2 * _LONG)
            if not is_withheld:
                self.learn_forecast(j, surprise, self.errors[j, season], horizon, is_odd)
                self.learn_baselines(j, value, horizon, is_odd)
                if not math.isnan(slot):
                    self.history.add(j, value)
            self.rough[j] = self.rough_after(j, surprise)
            self.recent[j, 0] = self.tame(deviation, self.errors[j, season])
            self.recent[j, 1] += (self.recent[j, 0] - self.recent[j, 1]) / _SHORT
            self.recent[j, 2] += (self.recent[j, 0] - self.recent[j, 2]) / _LONG

    def begin(self, j: int, value: float) -> None:
        self.level[j], self.rough[j], self.settled[j], self.shift[j] = value, 0.0, 0.0, 0.0
        self.sizes[j, 0], self.sizes[j, 1] = 0.0, 0.0
        for k in range(3):
            self.errors[j, k], self.tried[j, k], self.recent[j, k] = 0.0, float(k == FLAT), 0.0

    def learn_forecast(
        self, j: int, surprise: float, size: float, horizon: float, is_odd: bool
    ) -> None:
        """AdaGrad on the Huber loss, in units of the usual deviation."""
        tamed = self.tame(surprise, self.sizes[j, 0])
        for k in range(3 if size > 0 else 0):
            slope = -_ratio(tamed, size) * _ratio(self.recent[j, k], size)
            slope = min(max(slope, -_CLIP), _CLIP)
            self.squares[j, k] += slope * slope - self.squares[j, k] / (8 * horizon)
            self.weights[j, k] -= slope * self._rule.step_size(0, 0.0, 0.0, self.squares[j, k])
        self.settled[j] = min(self.settled[j] + 1, horizon)
        self.sizes[j, 0] += (abs(tamed if is_odd else surprise) - self.sizes[j, 0]) / self.settled[
            j
        ]
        self.sizes[j, 1] += (abs(self.recent[j, 2]) - self.sizes[j, 1]) / self.settled[j]

    def learn_baselines(self, j: int, value: float, horizon: float, is_odd: bool) -> None:
        best, enough = min(max(self.season[j], FLAT), WEEKLY), horizon / 7
        for k in range(3):
            error = value - self._baselines[j, k]
            if not math.isnan(error):
                error = self.tame(error, self.errors[j, k]) if is_odd else error
                self.tried[j, k] = min(self.tried[j, k] + 1, horizon)
                self.errors[j, k] += (abs(error) - self.errors[j, k]) / self.tried[j, k]
                self.level[j] += error / self.tried[j, k] if k == FLAT else 0.0
        for k in range(3):
            if (
                self.tried[j, k] >= enough
                and self.errors[j, k] < _CLEARLY_BETTER * self.errors[j, best]
            ):
                best, self.season[j], self.settled[j] = k, k, min(self.settled[j], _LONG)

    def accept(self) -> None:
        """Move the baselines to where the series now is, and learn the usual sizes afresh."""
        self.level += self.shift
        self.history.means += self.shift
        self.recent[:], self.shift[:] = 0.0, 0.0
        for counts in (self.tried, self.settled):
            np.minimum(counts, 4.0, out=counts)
