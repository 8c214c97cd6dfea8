"""Labels that arrive late: the rows that wait for theirs, and the order of events."""

import re
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np

from regretless._engine.supervised.batch import FIRST_NOTE, ISSUE, LEARN, NO_WEIGHTS, Batch, in_full
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Arrays, Floats
from regretless._jobs.supervised.classes import Classes
from regretless._rows import Rows, Shape

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_delay(delay: Any, has_time: bool) -> float:
    """A number of rows or, with a time column, of seconds or of that column's own units."""
    span = (
        re.fullmatch(r"(\d+\.?\d*)\s*([a-z]+)", delay.lower()) if isinstance(delay, str) else None
    )
    if isinstance(delay, timedelta | np.timedelta64) or (span and span[2] in _SECONDS):
        if not has_time:
            raise InputError("a delay in time needs the column that holds the time: give time")
        unit = timedelta(seconds=1) if isinstance(delay, timedelta) else np.timedelta64(1, "s")
        delay = float(span[1]) * _SECONDS[span[2]] if span else delay / unit
    if not (isinstance(delay, Real) and 0 <= float(delay) < 1e15 and (has_time or delay % 1 == 0)):
        raise InputError(
            f"delay must be a number of rows or a span such as 2h, not {quoted(delay)}"
        )
    return float(delay)


class Waiting:
    """Rows that have been predicted, with all that was said of them, until their labels are due."""

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self.rows = Rows(np.empty((0, 0)))
        self.targets, self.weights, self.due = np.empty(0), NO_WEIGHTS, np.empty(0)
        self.issued = np.empty((0, 0, 0))
        self.clock = -np.inf

    def schedule(self, new: Batch, times: Floats | None, notes: int, filler: float) -> Batch:
        """A batch of the waiting rows and then the new ones, whose steps interleave the two events.

        Rows with no target wait for nothing, and without ``times`` they take no time.
        """
        waiting, labelled = len(self.rows), ~np.isnan(new.targets)
        if times is None:
            ticks = max(self.clock, 0) + np.concatenate([[0], labelled.cumsum()])
            times, wait = ticks[:-1], self._delay + 1
        else:
            ticks = np.maximum.accumulate(np.concatenate([[self.clock], times]))
            times, wait = ticks[1:], self._delay
        self.clock = float(ticks[-1])
        self._queue = np.concatenate([np.arange(waiting), waiting + np.flatnonzero(labelled)])
        self.due = np.concatenate([self.due, times[labelled] + wait])
        issued_before = waiting + labelled.cumsum() - labelled
        arrived = np.minimum(np.searchsorted(self.due, times, "right"), issued_before)
        self._arrived = int(np.searchsorted(self.due, self.clock, "right"))

        rows = Rows.join([self.rows, new.rows], filler)
        batch = Batch(rows, np.concatenate([self.targets, new.targets]), len(new.scores))
        batch.weights = np.concatenate([self.weights, in_full(new.weights, len(new.rows))])
        batch.issued = np.zeros((len(new.scores), FIRST_NOTE + notes, len(rows)))
        if waiting:
            batch.issued[:, :, :waiting] = self.issued
        steps = np.full(len(new.rows) + self._arrived, LEARN)
        steps[np.arange(len(new.rows)) + arrived] = ISSUE
        order = np.empty(len(steps), np.int64)
        order[steps == ISSUE] = np.arange(waiting, len(rows))
        order[steps == LEARN] = self._queue[: self._arrived]
        batch.order, batch.steps = order, steps
        return batch

    def keep_unlabelled(self, batch: Batch) -> None:
        """After a scheduled batch has been played, hold on to the rows that are still waiting."""
        left = self._queue[self._arrived :]
        self.rows, self.due = batch.rows.take(left), self.due[self._arrived :]
        self.targets, self.weights = batch.targets[left], batch.weights[left]
        self.issued = batch.issued[:, :, left]

    def regroup(self, new: Classes, old: Classes) -> None:
        if len(self.rows):
            self.issued = new.regrouping(old).apply(self.issued, 0)
            self.targets = new.translate(self.targets, old)

    def state(self) -> Arrays:
        own = {
            name: getattr(self, name) for name in ("targets", "weights", "due", "issued", "clock")
        }
        return self.rows.state("waiting.") | {f"waiting.{k}": np.asarray(v) for k, v in own.items()}

    def restore(self, arrays: Arrays, shape: Shape, classes: set[float] | None) -> None:
        own = {name.removeprefix("waiting."): a for name, a in arrays.items() if "waiting." in name}
        self.rows = rows = Rows(
            *(own[name].copy() for name in ("dense", "starts", "slots", "values"))
        )
        rows.groups = own["groups"].astype(np.int64)
        self.targets, self.weights, self.due = (
            own[k].astype(float) for k in ("targets", "weights", "due")
        )
        self.issued, self.clock = own["issued"].astype(float), float(own["clock"])
        sizes = {len(a) for a in (rows, rows.starts[1:], self.targets, self.weights, self.due)}
        if not (
            len(sizes) == 1
            and rows.fit_in(shape)
            and (classes is None or set(self.targets) <= classes)
        ):
            raise InputError("its waiting rows are inconsistent")
