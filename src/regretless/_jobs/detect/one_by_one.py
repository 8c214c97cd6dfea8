"""A detector fed one dict at a time."""

import math
from typing import Any

import numpy as np

from regretless._engine.detect.loop import NEWS, Shift, watch
from regretless._features.dicts import Row, require_dict
from regretless._features.shortcut import TROUBLE, Shortcut, read_dict
from regretless._features.values import as_text
from regretless._ground.jit import bind
from regretless._jobs.detect.findings import Verdict
from regretless._jobs.detect.intake import Intake, code_of
from regretless._jobs.detect.job import Detection
from regretless._rows import Rows

_new_tuple: Any = tuple.__new__  # twice as fast as a named tuple's constructor


class _Lane:
    """A standing row for one monitor, which familiar dicts are copied into."""

    def __init__(self, detection: Detection, key: str) -> None:
        self.monitor, self.key, columns = detection.monitors[key], key, detection.columns
        idle = [name for name in (detection.settings.time, detection.settings.by) if name]
        shortcut, texts = Shortcut(columns.numeric, columns.text, idle), len(columns.text)
        rows = Rows(shortcut.dense, np.array([0, texts]), np.zeros(texts, np.uint32))
        self.read, self.keys, self.has_text = bind(read_dict, shortcut), shortcut.keys, texts > 0
        self.shift = shift = Shift(rows, np.full(1, np.nan), np.zeros(1), self.monitor)
        self.watch = bind(watch, self.monitor, shift)
        self.time: Any = shift.times.data
        self.number: Any = shift.numbers.data
        scores = rows.dense[0] if detection.settings.takes_scores else shift.scores
        self.score: Any = scores.data
        self.p_value: Any = shift.p_values.data
        self.alarm: Any = shift.alarms.data
        self.teaches: Any = shift.teaches.data


class OneByOne:
    """Familiar dicts take a shortcut to the same kernel that batches use."""

    def __init__(self, detection: Detection) -> None:
        self.detection = detection
        self._lanes: dict[str, _Lane] = {}
        self._time, self._by = detection.settings.time, detection.settings.by
        self._given = detection.settings.takes_scores

    def __reduce__(self) -> Any:
        return type(self), (self.detection,)

    def learn(self, row: Row) -> Verdict:
        detection, lane = self.detection, self._ready(row)
        if lane:
            lane.teaches[0], lane.number[0] = True, detection.rows
            outcome = lane.watch()
            detection.rows, detection.calibration = detection.rows + 1, None
            if outcome > NEWS:
                detection.attend(lane.key, lane.shift, outcome)
            return _new_tuple(Verdict, (lane.score[0], lane.p_value[0], lane.alarm[0] == 1))
        intake = self._check(row, learning=True)
        found = detection.learn(intake)
        self._open_lane(intake)
        return Verdict(float(found.score[0]), float(found.p_value[0]), bool(found.alarm[0]))

    def score(self, row: Row) -> float:
        detection, lane = self.detection, self._ready(row)
        if lane:
            lane.teaches[0] = False
            lane.watch()
            return lane.score[0]
        intake = self._check(row, learning=not detection.monitors)
        monitor = detection.monitors.get(_key(intake))
        if self._given or monitor is None:
            return float(intake.block.dense[0, 0]) if self._given else 0.0
        shift = detection.shift(intake, slice(0, 1), monitor)
        shift.teaches[0] = False
        watch(monitor, shift)
        self._open_lane(intake)
        return float(shift.scores[0])

    def _ready(self, row: Row) -> _Lane | None:
        """The lane of a familiar dict, with that dict in it."""
        try:
            lane = self._lanes[as_text(row[self._by]) if self._by else ""]
            if lane.monitor is not self.detection.monitors[lane.key]:
                return None
            if not lane.read(row if type(row) is dict else {**row}):
                return None
            if lane.has_text:
                lane.shift.rows.slots[:] = codes = code_of(lane.keys)
                if not self.detection.knows(codes):  # new text must go the long way, for its name
                    return None
            if self._given and math.isnan(lane.score[0]):
                return None
            if self._time:
                lane.time[0] = self.detection.style.quickly(row[self._time])
        except (KeyError, AttributeError, *TROUBLE):
            return None
        return lane

    def _check(self, row: Row, learning: bool) -> Intake:
        require_dict(row)
        return self.detection.prepare([row], learning)

    def _open_lane(self, intake: Intake) -> None:
        lane = self._lanes.get(key := _key(intake))
        if not lane or lane.monitor is not self.detection.monitors[key]:
            self._lanes[key] = _Lane(self.detection, key)


def _key(intake: Intake) -> str:
    return "" if intake.keys is None else intake.keys[0]
