"""From p-values to alarms within a budget, and from alarms to incidents."""

import numpy as np

from regretless._engine.quantile import Quantiles
from regretless._ground.jit import helper, rare
from regretless._ground.struct import Floats, Struct

#: Alarms may run ahead of their budget by this many, and one more. It is one over OGD's step.
BURST = 20
#: An incident's first odd rows count as any others, or p-values would be too small. The rest are
#: kept from the model, from the ranks and from the second half of the budget.
GRACE = 4
_HOTTEST = 6.0
_GROSS = 3.0  # times a series' least score; far beyond what noise or a slow drift gives
_SLACK = 1 - 1e-9  # so that a p-value equal to the level is an alarm

#: The head of an incident's record. The detail of its peak row follows.
STATUS, START, END, PEAK, START_TIME, END_TIME, PEAK_TIME, SCORE, P_VALUE, HEAD = range(10)
OPEN, CLOSED, ACCEPTED = 1, 2, 3


@helper
def _odd_share(rate: float) -> float:
    """The share of ordinary rows that count as odd while an incident is open."""
    return max(rate, min(5 * rate, 0.05))


class Incidents(Struct):
    """The threshold tracks ``-p / rate``, and never rises above the rate itself.

    One incident must not hide the next in a short series. So only its first gross row is ranked,
    and a gross row within the rate opens one even when earlier alarms have lowered the level.

    Only an alarm opens an incident. It stays open while odd rows, by a fixed and more lenient
    level, keep it warm: a threshold that has spent its budget cannot close it.
    """

    threshold: Quantiles
    record: Floats  # of the open incident, or the last one
    count: int
    heat: float  # above 0 while one is open
    heat_at_end: float
    strikes: int  # its odd rows
    age: int
    _cooling: float  # heat lost on an ordinary row; an odd one adds 1
    _least_score: float
    _odd: bool
    _withheld: bool

    def __init__(self, detail: int, cooling: float, least_score: float) -> None:
        self.threshold, self.record = Quantiles(1, -1.0, floor=-1.0), np.zeros(HEAD + detail)
        self._cooling, self._least_score = cooling, least_score

    def judge(self, score: float, p: float, rate: float, earned: float, ranked: float) -> bool:
        """Whether a row is an alarm. It adds ``earned`` alarms to the budget."""
        lenient = max(_odd_share(rate), min((GRACE + 2) / (ranked + 1), 0.1))
        self._odd = self.heat > 0 and p <= lenient and score > self._least_score / 2
        is_gross = score > _GROSS * self._least_score > 0
        is_echo = is_gross and self.record[SCORE] > _GROSS * self._least_score
        self._withheld = self._odd and (self.strikes >= GRACE or is_echo)
        spared = self._withheld and self.threshold.estimate[0] > -0.5
        level = lenient if is_gross and self.heat <= 0 and p <= rate else rate
        number = -2.0 if spared or score <= self._least_score or rate <= 0 else -_SLACK * p / level
        return self.threshold.update(0, number, earned, 1 / BURST)

    @rare
    def follow(self, score: float, p: float, rate: float, row: float, time: float) -> bool:
        """Take in an odd row, or an alarm. Returns whether it is the new peak."""
        record = self.record
        if self.heat <= 0:
            record[STATUS], record[START], record[START_TIME] = OPEN, row, time
            record[SCORE], record[P_VALUE] = -np.inf, p
            self.heat, self.heat_at_end, self.strikes, self.age = 0.0, 0.0, 0, 0
            self.count += 1
        self.heat, self.strikes = min(self.heat + 1, _HOTTEST), self.strikes + 1
        if p <= rate or self.heat >= self.heat_at_end:  # a stray odd row does not move the end
            record[END], record[END_TIME], self.heat_at_end = row, time, self.heat
        if score <= record[SCORE] or record[END] != row:
            return False
        record[PEAK], record[PEAK_TIME], record[SCORE] = row, time, score
        record[P_VALUE] = min(record[P_VALUE], p)
        return True

    def grow_older(self, is_odd: bool, rate: float, patience: int) -> bool:
        """Count a row of the open incident. Returns whether that ended it."""
        self.age += 1
        if not is_odd:
            # Well above the heat that ordinary rows bring by chance, or it might never close.
            self.heat -= max(self._cooling, 4 * _odd_share(rate))
        if self.heat <= 1e-9:
            self.record[STATUS], self.heat = CLOSED, 0.0
        elif is_odd and self.age >= patience:
            self.record[STATUS], self.heat = ACCEPTED, 0.0
        return self.heat == 0
