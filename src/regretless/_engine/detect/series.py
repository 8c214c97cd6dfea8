"""A time series as the models see it: residuals, and the shape of recent windows."""

import math

import numpy as np

from regretless._engine.detect.baselines import Baselines, clipped
from regretless._engine.detect.lens import Lens
from regretless._engine.detect.seasons import DAY, WEEK
from regretless._engine.scaler import Scaler
from regretless._ground.jit import helper, rare
from regretless._ground.struct import Floats
from regretless._rows import Rows
from regretless.rules import AdaGrad

#: A series' channels for each column: the distance from its baseline, from its forecast, the
#: mean of the first over half a day, and the recent size of the second.
DEVIATION, SURPRISE, SUSTAINED, ROUGHNESS, CHANNELS = range(5)
_SHORT, _RECENT = 6.0, 24.0  # rows in two windows
_CLIP = 8.0  # usual sizes; the most that a window or the forecaster takes from one row
# Single rows have heavy tails, and a long mean is strong evidence. Roughness is a logarithm.
_GAINS = (1.0, 0.7, 2.0, 2.0)
#: Variances added to the channels. Slow ones have shown few independent values, however many rows
#: there are. The deviations stay sharp, so that a broken relation between columns shows.
BLUR = (0.0, 0.5, 0.5, 0.5)
_AWAY = 3.0
_FINEST = 0.003  # of a column's spread; the usual size of a mostly constant one would fade to 0


@helper
def _ratio(value: float, size: float) -> float:
    return min(max(value / size, -1e9), 1e9) if value else 0.0


class Series(Lens):
    """``_row`` has the channels, the codes, and for each column its value, baseline and forecast.

    The forecast is the baseline plus a linear model of recent deviations from it. Channels are in
    units of the usual error, so one model of them outlasts a change of baseline.
    """

    baselines: Baselines
    scaler: Scaler  # keeps wild values out of all that is learnt
    last: Floats
    recent: Floats  # the last deviation, and its means over a short window and half a day
    weights: Floats
    squares: Floats
    rough: Floats  # the recent mean of the absolute surprise
    usual_rough: Floats
    usual: Floats  # the usual surprise, in which lone spikes count in full
    settled: Floats  # the rows behind those
    drift: Floats  # the recent mean deviation, unclipped
    _rule: AdaGrad
    _detail: int
    _long: float
    _gains: Floats

    def __init__(
        self, numbers: int, texts: int, per_row: float, per_second: float, patience: int | None
    ) -> None:
        super().__init__((CHANNELS + 3) * numbers, texts, per_row, per_second, patience)
        self.baselines, self.scaler = Baselines(numbers), Scaler(numbers)
        self.last, self.rough, self.settled, self.drift = np.zeros((4, numbers))
        self.recent, self.weights, self.squares = np.zeros((3, numbers, 3))
        self.usual, self.usual_rough = np.zeros((2, numbers))
        self._gains = np.array(_GAINS)
        self._rule, self._detail = AdaGrad(0.2), CHANNELS * numbers + texts

    def finest(self, j: int) -> float:
        return _FINEST * math.sqrt(self.scaler.variance[j]) / self.scaler.inverse_unit[j]

    @rare
    def read(self, rows: Rows, i: int, time: float) -> float:
        clock, row, time = self.clock, self._row, self.read_time(time)
        self._long = clock.rows_in(DAY / 2, _RECENT, 288.0)
        # At first a lasting shift cannot be told from a daily cycle that has not come round yet.
        maturity = min(clock.rows / clock.rows_in(2 * DAY, 1.0, 4096.0), 1.0)
        for j in range(len(self.last)):
            baseline, size = self.baselines.read(j, clock, time)
            value, forecast, finest = rows.dense[i, j], baseline, self.finest(j)
            for k in range(3):
                forecast += self.weights[j, k] * self.recent[j, k]
            size, usual = max(size, finest), max(self.usual[j], finest)
            deviation, surprise = value - baseline, value - forecast
            # A step in the baseline is no surprise in the series, and nor is a return to normal.
            for other in (value - self.last[j], deviation):
                surprise = other if abs(other) + usual < abs(surprise) / 2 else surprise
            if clock.elapsed(time) > 10 * clock.spacing:  # recent rows say little about this one
                surprise = 0.0
            sustained = self.recent[j, 2]
            sustained += (clipped(deviation, _CLIP * size) - sustained) / self._long
            first, detail = CHANNELS * j, self._detail + 3 * j
            row[0, first + DEVIATION] = _ratio(deviation, size)
            row[0, first + SURPRISE] = _ratio(surprise, usual)
            row[0, first + SUSTAINED] = _ratio(sustained, size) * maturity
            excess = _ratio(self.rough[j] - self.usual_rough[j], self.usual_rough[j] + finest)
            row[0, first + ROUGHNESS] = math.log(1 + 0.95 * excess)
            for k in range(CHANNELS):
                row[0, first + k] *= (
                    math.nan if math.isnan(value) or self.settled[j] < 3 else self._gains[k]
                )
            row[0, detail], row[0, detail + 1], row[0, detail + 2] = value, baseline, forecast
        self.read_codes(rows, i, CHANNELS * len(self.last))
        return time

    def final_score(self, score: float) -> float:
        """No less than any channel's size, however many past excursions the models remember."""
        for j in range(CHANNELS * len(self.last)):
            score = abs(self._row[0, j]) if abs(self._row[0, j]) > score else score
        return score

    @rare
    def learn(self, rows: Rows, i: int, time: float, is_withheld: bool) -> None:
        """Learn from the row just read. A withheld one only moves the recent windows."""
        scaler, baselines, slot = self.scaler, self.baselines, self.clock.slot(time)
        horizon = self.clock.rows_in(4 * WEEK, 200.0, 8192.0)
        self.clock.advance(time)
        baselines.history.open(slot, is_withheld)
        scaler.absorb(rows.dense, i, 1.0)
        for j in range(len(self.last)):
            if math.isnan(rows.dense[i, j]):
                continue
            inside = scaler.mean[j] + scaler._deviations[j]
            value = self.last[j] = scaler.origin[j] + inside / scaler.inverse_unit[j]
            if self.settled[j] == 0 or (
                scaler._restarted[j] and scaler.seeded[j] >= self.settled[j]
            ):
                self.begin(j, value)
                continue
            baseline, size = self._row[0, self._detail + 3 * j + 1], baselines.usual_error(j)
            size, usual = max(size, self.finest(j)), max(self.usual[j], self.finest(j))
            miss = value - self._row[0, self._detail + 3 * j + 2]
            surprise = clipped(miss, _CLIP * usual)
            baselines.history.add(j, value)
            if baselines.compare(j, value, horizon, self.finest(j)):
                self.settled[j] = min(self.settled[j], _RECENT)
            if not is_withheld:
                self.learn_forecast(j, surprise, size, horizon)
                # Lone spikes count in full, as in a series of rare events. An excursion does not,
                # or it would make itself look usual.
                is_away = abs(self.recent[j, 0]) > _AWAY * size and size > self.finest(j)
                baselines.learn(j, value, horizon, _AWAY * is_away)
                self.usual[j] += (
                    abs(surprise if is_away else miss) - self.usual[j]
                ) / self.settled[j]
                self.usual_rough[j] += (abs(surprise) - self.usual_rough[j]) / self.settled[j]
                self.settled[j] = min(self.settled[j] + 1, horizon)
            self.drift[j] += (value - baseline - self.drift[j]) / (2 * _RECENT)
            self.rough[j] += (abs(surprise) - self.rough[j]) / min(self.settled[j], _RECENT)
            self.recent[j, 0] = clipped(value - baseline, _CLIP * size)
            self.recent[j, 1] += (self.recent[j, 0] - self.recent[j, 1]) / _SHORT
            # The long mean lets go quickly once the series is back, so that incidents end on time.
            is_back = abs(self.recent[j, 2]) > max(size, 3 * abs(self.recent[j, 1]))
            window = _SHORT if is_back else self._long
            self.recent[j, 2] += (self.recent[j, 0] - self.recent[j, 2]) / window

    def begin(self, j: int, value: float) -> None:
        self.baselines.begin(j, value)
        self.rough[j], self.settled[j], self.drift[j] = 0.0, 1.0, 0.0
        self.usual[j], self.usual_rough[j] = 0.0, 0.0
        for k in range(3):
            self.recent[j, k] = 0.0

    def learn_forecast(self, j: int, surprise: float, size: float, horizon: float) -> None:
        """AdaGrad on the Huber loss, in units of the usual deviation."""
        for k in range(3 if size > 0 else 0):
            slope = clipped(-_ratio(surprise, size) * _ratio(self.recent[j, k], size), _CLIP)
            self.squares[j, k] += slope * slope - self.squares[j, k] / (2 * horizon)
            self.weights[j, k] -= slope * self._rule.step_size(0, 0.0, 0.0, self.squares[j, k])

    def accept(self) -> None:
        """Move the baselines to where the series now is, and learn the usual sizes afresh."""
        self.baselines.move(self.drift)
        self.recent[:], self.drift[:], self.rough[:] = 0.0, 0.0, self.usual_rough
        np.minimum(self.settled, _RECENT, out=self.settled)
