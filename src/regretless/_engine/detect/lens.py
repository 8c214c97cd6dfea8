"""What the models are shown of a row, and how much alarm budget that row brings."""

import math

import numpy as np

from regretless._engine.detect.seasons import DAY, Clock
from regretless._ground.struct import Floats, Struct
from regretless._rows import Rows


class Lens(Struct):
    """A table's rows as they are. ``_row`` has one row: the numbers, then the codes of the text."""

    clock: Clock
    _row: Floats
    _per_row: float
    _per_second: float
    _given_patience: int
    _rate: float  # the share of rows that may be alarms
    _earned: float  # alarms that the row just read adds to the budget
    _patience: int  # rows after which an incident is accepted as normal

    def __init__(
        self, numbers: int, texts: int, per_row: float, per_second: float, patience: int | None
    ) -> None:
        self.clock, self._row = Clock(), np.zeros((1, numbers + texts))
        self._per_row, self._per_second, self._given_patience = per_row, per_second, patience or 0

    def read(self, rows: Rows, i: int, time: float) -> float:
        """Fill ``_row``, changing no state. Returns the row's time."""
        for j in range(rows.dense.shape[1]):
            self._row[0, j] = rows.dense[i, j]
        self.read_codes(rows, i, rows.dense.shape[1])
        return self.read_time(time)

    def read_codes(self, rows: Rows, i: int, first: int) -> None:
        for e in rows.span(i):
            self._row[0, first + e - rows.starts[i]] = rows.slots[e] if rows.slots[e] else math.nan

    def read_time(self, time: float) -> float:
        clock = self.clock
        time = clock.fill(time)
        self._rate = self._per_row + min(self._per_second * clock.spacing, 0.5)
        self._earned = self._per_row + self._per_second * clock.elapsed(time)
        self._patience = self._given_patience or int(clock.rows_in(10 * DAY, 200.0, 2000.0))
        return time

    def final_score(self, score: float) -> float:
        """The score of the row just read, given the models' own."""
        return score

    def learn(self, rows: Rows, i: int, time: float, is_withheld: bool) -> None:
        """Learn from the row just read."""
        self.clock.advance(time)
