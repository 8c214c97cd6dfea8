"""A detector fed one dict at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless._engine.detect.loop import INFINITE, NEWS, Monitor, Shift, watch
from regretless._features.dicts import Shortcut
from regretless._ground.errors import InputError
from regretless._ground.jit import bind
from regretless._jobs.detect.findings import Verdict
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection
from regretless._rows import Rows

Row = Mapping[Any, Any]


class _Lane:
    """A standing row for one monitor, which familiar dicts are copied into."""

    def __init__(self, row: Row, rows: Rows, detection: Detection, monitor: Monitor) -> None:
        self.monitor, self.names = monitor, set(row)
        self.shortcut = Shortcut(row, detection.encoder, rows)
        self.shift = shift = Shift(rows, np.full(1, np.nan), np.zeros(1), monitor)
        self.fill, self.watch = self.shortcut.fill, bind(watch, monitor, shift)
        self.time: Any = shift.times.data
        self.number: Any = shift.numbers.data
        self.score: Any = shift.scores.data
        self.p_value: Any = shift.p_values.data
        self.alarm: Any = shift.alarms.data
        self.teaches: Any = shift.teaches.data


class OneByOne:
    """Familiar dicts take a shortcut to the same kernel that batches use."""

    def __init__(self, detection: Detection) -> None:
        self.detection = detection
        self._lanes: dict[Any, _Lane] = {}
        self._time, self._by = detection.settings.time, detection.settings.by
        self._given = detection.settings.takes_scores

    def __reduce__(self) -> Any:
        return type(self), (self.detection,)

    def learn(self, row: Row) -> Verdict:
        detection, lane = self.detection, self._ready(row)
        if lane:
            lane.teaches[0], lane.number[0] = True, detection.rows
            outcome = lane.watch()
            if outcome != INFINITE:
                detection.rows, detection.calibration = detection.rows + 1, None
                if outcome > NEWS:
                    detection.attend(row[self._by] if self._by else "", lane.shift, outcome)
                return Verdict(lane.score[0], lane.p_value[0], lane.alarm[0] == 1)
        intake = self._check(row, learning=True)
        found = detection.learn(intake)
        self._open_lane(row, intake)
        return Verdict(float(found.score[0]), float(found.p_value[0]), bool(found.alarm[0]))

    def score(self, row: Row) -> float:
        detection, lane = self.detection, self._ready(row)
        if lane:
            lane.teaches[0] = False
            if lane.watch() != INFINITE:
                return lane.score[0]
        intake = self._check(row, learning=not detection.monitors)
        monitor = detection.monitors.get(_key(intake))
        if self._given or monitor is None:
            return float(intake.block.dense[0, 0]) if self._given else 0.0
        shift = detection.shift(intake, slice(0, 1), monitor)
        shift.teaches[0] = False
        watch(monitor, shift)
        self._open_lane(row, intake)
        return float(shift.scores[0])

    def _ready(self, row: Row) -> _Lane | None:
        """The lane of a familiar dict, with that dict in it."""
        try:
            key = row[self._by] if self._by else ""
            lane = self._lanes[key]
            if lane.monitor is not self.detection.monitors[key] or not lane.fill(row):
                return None
            if self._time:
                lane.time[0] = self.detection.style.quickly(row[self._time])
        except (KeyError, TypeError):
            return None
        return lane

    def _check(self, row: Row, learning: bool) -> Intake:
        if not isinstance(row, Mapping):
            raise InputError(f"a row must be a dict of column to value, not {type(row).__name__}")
        return self.detection.prepare([row], learning)

    def _open_lane(self, row: Row, intake: Intake) -> None:
        detection, key = self.detection, _key(intake)
        columns, monitor = detection.columns, detection.monitors[key]
        wanted = {*columns.numeric, *columns.text, *filter(None, (self._time, self._by))}
        if self._given or len(row) != len(wanted) or set(map(str, row)) != wanted:
            return
        codes = intake.codes(slice(0, 1)).ravel()
        rows = Rows(np.array(intake.block.dense, float), np.array([0, len(codes)]), codes.copy())
        lane = self._lanes.get(key)
        if lane and lane.monitor is monitor and lane.names == row.keys():
            if detection.knows(codes):
                lane.shortcut.remember(row, rows)
        elif detection.knows(codes):
            self._lanes[key] = _Lane(row, rows, detection, monitor)


def _key(intake: Intake) -> str:
    return "" if intake.keys is None else intake.keys[0]
