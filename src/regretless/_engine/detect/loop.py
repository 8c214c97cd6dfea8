"""One stream's whole state, and the loop that watches it."""

import numpy as np

from regretless._engine.detect.incidents import ACCEPTED, HEAD, STATUS, Incidents
from regretless._engine.detect.lens import Lens
from regretless._engine.detect.memory import Memory
from regretless._engine.detect.normality import Normality
from regretless._engine.detect.ranks import Ranks
from regretless._engine.detect.vigil import Vigil
from regretless._ground.jit import kernel
from regretless._ground.struct import Floats, Integers, Struct
from regretless._ground.threads import in_halves
from regretless._rows import Rows

#: Scores from a model of fewer rows are wild, and would hide real anomalies in the ranks.
UNRANKED = 32
_LEAST_HORIZON = 8192.0
_WORTH_FORESEEING = 256  # rows


class Monitor(Struct):
    """Nothing in it is shared, so a stream with keys has one for each."""

    lens: Lens
    normality: Normality
    memory: Memory
    vigil: Vigil
    ranks: Ranks
    incidents: Incidents
    rows: int
    rate: float  # for each row, as last worked out


class Shift(Struct):
    """Some rows to watch, and room for what comes of them. A row's slots are its text's codes."""

    rows: Rows
    times: Floats
    numbers: Floats  # of the rows, in the whole stream
    scores: Floats
    p_values: Floats
    alarms: Integers
    log: Floats  # an incident's record when it opens, and when it ends
    logged_at: Floats
    logged: int
    done: int
    #: The models' scores of rows before ``foreseen``, worked out in advance.
    pooled: Floats
    foreseen: int
    teaches: Integers  # one flag; an array, because dicts set it through a view

    def __init__(self, rows: Rows, times: Floats, numbers: Floats, monitor: Monitor) -> None:
        self.rows, self.times, self.numbers = rows, times, numbers
        self.teaches = np.ones(1, np.int64)
        self.scores, self.p_values, self.pooled = np.empty((3, len(rows)))
        self.alarms = np.zeros(len(rows), np.int64)
        self.log = np.empty((min(2 * len(rows), 256), len(monitor.incidents.record)))
        self.logged_at = np.empty(len(self.log))

    def write(self, record: Floats, i: int) -> None:
        for j in range(len(record)):
            self.log[self.logged, j] = record[j]
        self.logged_at[self.logged] = self.numbers[i]
        self.logged += 1


def foresee(monitor: Monitor, shift: Shift, table: Floats) -> None:
    """Score a table's rows up to the next refit on two cores. Until then, none affects another."""
    normality, first = monitor.normality, shift.done
    count = min(len(table) - first, monitor.memory.fit_at - monitor.memory.offered)
    if first < shift.foreseen or count < _WORTH_FORESEEING:
        return
    rows, pooled = table[first : first + count], shift.pooled[first : first + count]

    def half(start: int, stop: int) -> None:
        (normality.frozen() if start else normality).score_all(rows[start:stop], pooled[start:stop])

    in_halves(half, count, count * normality.work)
    shift.foreseen = first + count


DONE, NEWS, REFIT, ACCEPT = range(4)


@kernel
def watch(monitor: Monitor, shift: Shift) -> int:
    """Go on from row ``shift.done`` until the end, or until there is work for Python.

    A shift of one row starts again, so that dicts can reuse it.
    """
    lens, incidents, memory, ranks = monitor.lens, monitor.incidents, monitor.memory, monitor.ranks
    shift.logged = 0
    if len(shift.scores) == 1:
        shift.done = 0
    for i in range(shift.done, len(shift.scores)):
        time = lens.read(shift.rows, i, shift.times[i])
        pooled = shift.pooled[i] if i < shift.foreseen else monitor.normality.score(lens._row, 0)
        score = lens.final_score(pooled)
        place, rate = ranks.bin(score), lens._rate
        p = ranks.p_value(place)
        shift.scores[i], shift.p_values[i], shift.done = score, p, i + 1
        if not shift.teaches[0]:
            continue
        alarm = shift.alarms[i] = incidents.judge(score, p, rate, lens._earned, ranks.total)
        is_odd, was_open = alarm or incidents._odd, incidents.heat > 0
        lens.learn(shift.rows, i, time, incidents._withheld)
        if not incidents._withheld:
            if monitor.rows >= UNRANKED:
                ranks.add(place, max(_LEAST_HORIZON, 20 / rate))
            memory.offer(lens._row)
            monitor.vigil.add(pooled)
        monitor.rows, monitor.rate = monitor.rows + 1, rate
        if is_odd and incidents.follow(score, p, rate, shift.numbers[i], time):
            for j in range(lens._row.shape[1]):
                incidents.record[HEAD + j] = lens._row[0, j]
        if is_odd or was_open:
            if not was_open:
                memory.set_aside = 0
                shift.write(incidents.record, i)
            memory.put_aside(lens._row)
            if incidents.grow_older(is_odd, rate, lens._patience):
                shift.write(incidents.record, i)
                if incidents.record[STATUS] == ACCEPTED:
                    return ACCEPT
        if memory.offered >= memory.fit_at:
            return REFIT
        if shift.logged + 2 > len(shift.log):
            break
    return NEWS if shift.logged else DONE
