"""The page of a detector's run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from heapq import nsmallest
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from regretless._ground.struct import Floats
from regretless._html import charts, scales
from regretless._html.charts import Axis, Line
from regretless._html.markup import short, table, text
from regretless._html.page import Page
from regretless._jobs.detect.evaluation import Evaluation
from regretless._jobs.detect.findings import Findings, Incident
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection, groups
from regretless._jobs.detect.report import report_on

_MOST_POINTS, _MOST_COLUMNS, _MOST_KEYS, _MOST_PANELS, _MOST_INCIDENTS = 1500, 32, 32, 4, 100
_REMARKS = {"open": " (still open)", "accepted": " (lasted, so it is now taken as normal)"}


@dataclass
class Sketch:
    """Enough of a stream to draw it: its first numeric columns and keys, thinned, and incidents."""

    rows: int = 0
    names: list[str] = field(default_factory=list)
    #: For each key, rows of a place, some values and a p-value.
    traces: dict[str, Floats] = field(default_factory=dict)
    incidents: int = 0
    #: The strongest incidents, in that order.
    strongest: list[dict[str, Any]] = field(default_factory=list)

    def add(self, detection: Detection, intake: Intake, found: Findings) -> None:
        """Take the rows that were just learnt."""
        if not self.traces:
            self.names = list(detection.columns.numeric[:_MOST_COLUMNS])
        self.rows += len(found.score)
        numbers = detection.rows - np.arange(len(found.score))[::-1]
        places = numbers if intake.times is None else intake.times
        rows = np.column_stack([places, intake.block.dense[:, : len(self.names)], found.p_value])
        for key, chosen in groups(intake):
            if key in self.traces or len(self.traces) < _MOST_KEYS:
                fresh = rows[chosen][~np.isnan(places[chosen])]
                self.traces[key] = _thinned(np.concatenate([self.traces.get(key, rows[:0]), fresh]))
        self._mark(detection, found.incidents)

    def _mark(self, detection: Detection, incidents: Sequence[Incident]) -> None:
        self.incidents += len(incidents)
        for one in nsmallest(_MOST_INCIDENTS, incidents, lambda one: (one.p_value, -one.score)):
            ends = [] if one.start is None else [one.start, one.end]
            self.strongest.append(
                {
                    "rank": [float(one.p_value), -float(one.score)],
                    "key": one.key or "",
                    "ends": [_written(end, detection) for end in (one.start, one.end)],
                    "span": [_place(end, detection) for end in ends],
                    "columns": [cause.column for cause in one.reason],
                    "reason": f"{one.reason}{_REMARKS.get(one.status, '')}",
                }
            )
        self.strongest = nsmallest(_MOST_INCIDENTS, self.strongest, lambda one: one["rank"])

    def page(self, detection: Detection, evaluation: Evaluation | None = None) -> Page:
        """Call it once, when the run is over."""
        page, by = report_on(detection).page(), detection.settings.by
        page.figures |= evaluation.figures() if evaluation else {}
        if not self.rows:
            return page
        self._mark(detection, detection.open_incidents())
        if earlier := detection.rows - self.rows:
            page.verdict += (
                f" That includes {earlier:,} rows before this run. What follows does not."
            )
        rows = [
            (
                " to ".join(dict.fromkeys(one["ends"])),
                f"{one['rank'][0]:.2g}",
                f"{short(one['key'])}: " * bool(by) + one["reason"],
            )
            for one in self.strongest
        ]
        if rows:
            first = self.strongest[0]
            where = first["ends"][0] + f", for {short(first['key'])}" * bool(by)
            page.verdict += f" The strongest began at {where}: {short(first['reason'], 160)}."
        some = f"The {len(rows)} strongest incidents" if self.incidents > len(rows) else "Incidents"
        headings = ("When", "p-value", "Reason")
        page.sections = {
            "The stream": [text(f"{some} are shaded." * bool(rows)), *self._panels(detection)],
            "Incidents, the strongest first": [
                table(headings, rows, self.incidents - len(rows), prose=1)
            ]
            * bool(rows),
            **page.sections,
        }
        return page

    def _panels(self, detection: Detection) -> list[Element]:
        """One for each of the most blamed columns, and one for the p-value."""
        settings, style, drawn = detection.settings, detection.style, []
        traces = {key: rows[rows[:, 0].argsort(kind="stable")] for key, rows in self.traces.items()}
        blame = Counter((one["key"], name) for one in self.strongest for name in one["columns"])
        pairs = [(key, name) for key in traces for name in self.names]
        pairs = sorted(pairs, key=lambda pair: -blame[pair])[:_MOST_PANELS]
        panels = [(key, name, 1 + self.names.index(name)) for key, name in pairs]
        if not (settings.by and pairs):
            panels += [(key, "How rare each row was: 1 / p-value", -1) for key in traces][
                :_MOST_PANELS
            ]
        places = np.concatenate([rows[:, 0] for rows in traces.values()]) * style.ticks
        is_dated = style.format not in (None, "number")
        scale = scales.calendar(places) if is_dated else scales.linear(places, not settings.time)
        across = Axis(settings.time or "row", scale)
        for key, name, column in panels:
            x, y = traces[key][:, 0] * style.ticks, traces[key][:, column]
            y = y if column > 0 else 1 / y.clip(1e-300)
            scale = scales.padded(y) if column > 0 else scales.logarithmic(y)
            spans = [one["span"] for one in self.strongest if one["key"] == key and one["span"]]
            up = Axis(f"{key}: {name}" if settings.by else name, scale)
            line = Line("", x, y, width=1)
            drawn.append(charts.lines(across, up, [line], np.multiply(spans, style.ticks), 130))
        return drawn


def _thinned(rows: Floats) -> Floats:
    """Few enough rows, in which each stretch keeps its extremes."""
    if len(rows) <= 2 * _MOST_POINTS:
        return rows
    rows = rows[rows[:, 0].argsort(kind="stable")]
    edges = np.linspace(rows[0, 0], rows[-1, 0], _MOST_POINTS // 2, endpoint=False)
    starts = np.unique(np.searchsorted(rows[:, 0], edges))
    pairs = np.hstack([np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)])
    return pairs.reshape(-1, rows.shape[1])


def _written(moment: Any, detection: Detection) -> str:
    if moment is None:
        return "an unknown time"
    return str(moment) if detection.settings.time else f"row {moment + 1:,}"


def _place(moment: Any, detection: Detection) -> float:
    """An incident's start or end in seconds, or else as a row from 1."""
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=UTC).timestamp()
    return float(moment / detection.style.ticks if detection.settings.time else moment + 1)
