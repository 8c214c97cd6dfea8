"""How one cell is timed."""

import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.timing import Process

_FEWEST_ROWS = 100
_WARM_UP_ROWS = 3000
_GROWTH = 30  # from one prefix to the next, at most
_MOST_TURNS, _MOST_LINGERING_TURNS = 50, 10
_GLANCE_SECONDS = 0.01
_TURNS_SECONDS = 0.25
_TWICE_SECONDS = 1.5  # a call that takes less is always timed again
_HOPELESS = 2  # times the fastest rival's first time
_UNITS = ("s", 1), ("ms", 1e-3), ("us", 1e-6)


class Side(NamedTuple):
    name: str
    #: From some rows to the call that is timed on them. It is not timed itself.
    prepare: Callable
    #: From that call's result, and the rows that every side has run on, to a sanity figure.
    judge: Callable | None = None
    #: It is timed on all the rows, however long that takes.
    whole: bool = False
    #: It was written for this benchmark, so it stays out of the geometric mean.
    is_baseline: bool = False


class Contest(NamedTuple):
    ours: Side
    rivals: list[Side]
    floor: Side | None = None


class Trial:
    """One side, warmed up and timed on as many rows as take it about ``patience`` seconds."""

    def __init__(self, side, data, patience):
        self.side, self._all = side, len(data)
        self._start(data.head(_WARM_UP_ROWS if side.whole else _FEWEST_ROWS))
        if self.rows == self._all:
            self.again()
        elif side.whole:
            self._start(data)
        else:
            self._grow(data, patience)

    def _grow(self, data, patience):
        self.again()
        self._fixed = self.best
        patience = max(patience, self._fixed)  # or start-up's noise would be scaled too
        self._start(data.head(10 * _FEWEST_ROWS))
        while self.is_scaled:
            if self.best - self._fixed >= patience / 2:
                self.again()  # one slow run may be chance
            if (spent := self.best - self._fixed) >= patience / 2:
                return
            rows = int(self.rows * patience / max(spent, patience / _GROWTH))
            self._start(data if 2 * rows > self._all else data.head(rows))

    def _start(self, data):
        self.rows, self._call, self.best = len(data), self.side.prepare(data), float("inf")
        self.lingers = True
        self.again()

    def again(self):
        self.result = None  # freeing the last one is not this run's work
        start = time.perf_counter()
        self.result = self._call()
        seconds = time.perf_counter() - start
        is_process = isinstance(self.result, Process)
        self.best = min(self.best, self.result.seconds if is_process else seconds)
        self.lingers = self.lingers and _await_quiet()

    @property
    def is_scaled(self):
        return self.rows < self._all

    @property
    def seconds(self):
        """For all the rows. Scaling a prefix counts start-up and other fixed costs only once."""
        if not self.is_scaled:
            return self.best
        each = (self.best - self._fixed) / (self.rows - _FEWEST_ROWS)
        return self.best + each * (self._all - self.rows)


def _await_quiet():
    """BLAS threads spin for a tenth of a second after a call, on a core that the next side needs.

    Returns whether there were any.
    """
    for glance in range(50):
        before = time.process_time()
        time.sleep(_GLANCE_SECONDS)
        if time.process_time() - before < _GLANCE_SECONDS / 4:
            return glance > 0
    return True


def take_turns(trials):
    """Short calls get many more runs, and long ones none. A prefix has had two already."""
    brief = [trial for trial in trials if not trial.is_scaled and trial.best < _TWICE_SECONDS]
    turns = _TURNS_SECONDS / sum(trial.best for trial in brief) if brief else 0
    most = _MOST_LINGERING_TURNS if any(trial.lingers for trial in brief) else _MOST_TURNS
    for _ in range(min(max(int(turns), 1), most)):
        for trial in brief:
            trial.again()


def measure(contest, data, patience):
    """The trials of our side, of the fastest rival, and of the floor if there is one."""
    ours, *rivals = (Trial(side, data, patience) for side in (contest.ours, *contest.rivals))
    least = min(rival.seconds for rival in rivals)
    rivals = [rival for rival in rivals if rival.seconds <= _HOPELESS * least]
    floor = contest.floor and Trial(contest.floor, data, patience)
    take_turns([ours, *rivals, *filter(None, [floor])])
    return ours, min(rivals, key=lambda rival: rival.seconds), floor


def spelt(seconds):
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    unit, size = next((u, s) for u, s in _UNITS if seconds >= 0.9995 * s or u == "us")
    return f"{seconds / size:.3g} {unit}"
