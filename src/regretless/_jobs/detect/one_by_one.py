"""A detector fed one dict at a time."""

import math
from functools import partial
from typing import Any

import numpy as np

from regretless._engine.detect.loop import INFINITE, NEWS, Shift, watch
from regretless._features.dicts import Row, require_dict
from regretless._features.hashing import column_key
from regretless._features.shortcut import Shortcut
from regretless._features.values import Remembered, as_text, key_of
from regretless._ground.jit import bind
from regretless._jobs.detect.findings import Verdict
from regretless._jobs.detect.intake import Intake, code_of
from regretless._jobs.detect.job import Detection
from regretless._rows import Rows


class _Lane:
    """A standing row for one monitor, which familiar dicts are copied into."""

    def __init__(self, blank: dict[Any, Any], detection: Detection, key: str) -> None:
        monitor = detection.monitors[key]
        numbers, texts = len(detection.columns.numeric), len(detection.columns.text)
        rows = Rows(np.zeros((1, numbers)), np.array([0, texts]), np.zeros(texts, np.uint32))
        self.monitor, self.blank, self.key = monitor, blank, key
        spelt, columns = {str(name): name for name in blank}, detection.columns
        codes = {
            spelt[name]: Remembered(partial(_known_code, detection, column_key(name)))
            for name in columns.text
        }
        numeric = [spelt[name] for name in columns.numeric]
        idle = [name for name in (detection.settings.time, detection.settings.by) if name]
        self.fill = Shortcut(numeric, codes, rows.dense, rows.slots, idle).fill
        self.shift = shift = Shift(rows, np.full(1, np.nan), np.zeros(1), monitor)
        self.watch = bind(watch, monitor, shift)
        self.time: Any = shift.times.data
        self.number: Any = shift.numbers.data
        scores = rows.dense[0] if detection.settings.takes_scores else shift.scores
        self.score: Any = scores.data
        self.p_value: Any = shift.p_values.data
        self.alarm: Any = shift.alarms.data
        self.teaches: Any = shift.teaches.data


def _known_code(detection: Detection, salt: int, value: Any) -> int:
    """Text that would add a name must go the long way."""
    codes = code_of(np.array([key_of(salt, value)]))
    if not detection.knows(codes):
        raise KeyError(value)
    return int(codes[0])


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
            if outcome != INFINITE:
                detection.rows, detection.calibration = detection.rows + 1, None
                if outcome > NEWS:
                    detection.attend(lane.key, lane.shift, outcome)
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
            lane = self._lanes[as_text(row[self._by]) if self._by else ""]
            if lane.monitor is not self.detection.monitors[lane.key]:
                return None
            others = lane.fill(row)
            if others is None or (others and any(v is not None for v in others.values())):
                return None
            if self._given and math.isnan(lane.score[0]):
                return None
            if self._time:
                lane.time[0] = self.detection.style.quickly(row[self._time])
        except (KeyError, TypeError, AttributeError):
            return None
        return lane

    def _check(self, row: Row, learning: bool) -> Intake:
        require_dict(row)
        return self.detection.prepare([row], learning)

    def _open_lane(self, row: Row, intake: Intake) -> None:
        detection, key = self.detection, _key(intake)
        columns, spelt = detection.columns, {str(name): name for name in row}
        blank: dict[Any, Any] = {spelt.get(name, name): math.nan for name in columns.numeric}
        blank |= {spelt.get(name, name): "" for name in columns.text}
        blank |= dict.fromkeys(filter(None, (self._time, self._by)))
        lane = self._lanes.get(key)
        if not lane or lane.monitor is not detection.monitors[key] or lane.blank != blank:
            self._lanes[key] = _Lane(blank, detection, key)


def _key(intake: Intake) -> str:
    return "" if intake.keys is None else intake.keys[0]
