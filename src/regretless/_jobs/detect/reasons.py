"""The engine's records and blame, in users' terms."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from regretless._engine.detect import incidents as fields
from regretless._engine.detect.blame import MOST_BLAMED, blame
from regretless._engine.detect.normality import Normality
from regretless._engine.detect.series import CHANNELS, ROUGHNESS, SURPRISE, SUSTAINED
from regretless._features.columns import Columns
from regretless._ground.struct import Floats, Integers
from regretless._jobs.detect.findings import Deviation, Incident, Reason
from regretless._jobs.detect.settings import Settings
from regretless._jobs.detect.times import TimeStyle

_LARGE = 4.0
_STATUS: Any = {fields.OPEN: "open", fields.CLOSED: "closed", fields.ACCEPTED: "accepted"}


class Blamed:
    """Rows to be blamed, on demand, by a model as it is now."""

    def __init__(
        self,
        normality: Normality,
        details: Floats,
        settings: Settings,
        columns: Columns,
        names: dict[float, str],
    ) -> None:
        self._details, self._settings = details, settings
        self._columns, self._names = columns, names
        self._numbers = len(normality.coordinates.centre)
        self._width = self._numbers + len(columns.text)
        self._normality = normality.frozen()

    @cached_property
    def _blame(self) -> tuple[Integers, Floats]:
        # Most incidents peak at their first row, so they close with the details that they had.
        words = np.ascontiguousarray(self._details, float).view(np.int64)
        is_new = np.append(True, (words[1:] != words[:-1]).any(axis=1))
        blamed, expected = blame(self._normality, self._details[is_new, : self._width])
        return blamed[is_new.cumsum() - 1], expected[is_new.cumsum() - 1]

    def reason(self, i: int) -> Reason:
        found: dict[str, Deviation] = {}
        detail, has_channels = self._details[i], self._settings.has_channels
        if has_channels:  # a large channel speaks for itself
            sizes = np.nan_to_num(np.abs(detail[: self._numbers]))
            for j in np.argsort(-sizes, kind="stable").tolist():
                if sizes[j] >= max(_LARGE, sizes.max() / 2) and len(found) < MOST_BLAMED:
                    deviation = self._of_channel(detail, j)
                    found.setdefault(deviation.column, deviation)
            if found:
                return Reason(found.values())
        blamed, values = self._blame
        for j, expected in zip(blamed[i].tolist(), values[i].tolist(), strict=True):
            if j >= self._numbers:
                name = self._columns.text[j - self._numbers]
                found[name] = Deviation(name, self._names.get(detail[j]), self._names.get(expected))
            elif j >= 0 and has_channels:
                deviation = self._of_channel(detail, j)
                found.setdefault(deviation.column, deviation)
            elif j >= 0:
                name = self._columns.numeric[j]
                known = None if math.isnan(expected) else expected
                found[name] = Deviation(name, float(detail[j]), known)
        return Reason(found.values())

    def _of_channel(self, detail: Floats, j: int) -> Deviation:
        column = j // CHANNELS
        channel = int(np.abs(detail[CHANNELS * column :][:CHANNELS]).argmax())
        j = CHANNELS * column + channel
        seen, baseline, forecast = detail[self._width + 3 * column :][:3].tolist()
        note = {
            SUSTAINED: f"{'high' if detail[j] > 0 else 'low'} for a while",
            ROUGHNESS: f"{'rougher' if detail[j] > 0 else 'flatter'} than usual",
        }.get(channel, "")
        expected = forecast if channel == SURPRISE else baseline
        return Deviation(self._columns.numeric[column], seen, expected, note)

    def incidents(
        self, heads: Floats, moments: Floats, style: TimeStyle, key: str, with_open: bool
    ) -> Iterator[tuple[float, Incident]]:
        """``heads`` are those of the records whose details these are."""
        for i, (head, moment) in enumerate(zip(heads.tolist(), moments.tolist(), strict=True)):
            if head[fields.STATUS] == fields.OPEN and not with_open:
                continue
            rows = [int(head[place]) for place in (fields.START, fields.END, fields.PEAK)]
            start, end, peak = rows
            if self._settings.time:  # a clock that went back must not turn an incident around
                times = [head[k] for k in (fields.START_TIME, fields.END_TIME, fields.PEAK_TIME)]
                start, end, peak = map(
                    style.shown, (np.fmin.reduce(times), np.fmax.reduce(times), times[2])
                )
            score = self._details[i, 0] if self._settings.takes_scores else head[fields.SCORE]
            facts = head[fields.P_VALUE], self.reason(i), _STATUS[head[fields.STATUS]]
            span, own_key = range(rows[0], rows[1] + 1), key if self._settings.by else None
            yield moment, Incident(start, end, peak, *facts, span, float(score), own_key)
