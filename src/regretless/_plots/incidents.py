"""A series with its incidents."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from regretless._ground.struct import Floats
from regretless._jobs.detect.findings import Findings, Incident
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection, groups
from regretless._plots.canvas import canvas, label

_MOST_POINTS, _MOST_COLUMNS, _MOST_KEYS, _MOST_PANELS = 20_000, 32, 32, 4
_RED = "#d1495b"


@dataclass
class Sketch:
    """Enough of a stream to draw it: its first numeric columns and keys, thinned, and incidents."""

    names: list[str] = field(default_factory=list)
    #: For each key, rows of a place, some values and a score.
    traces: dict[str, Floats] = field(default_factory=dict)
    #: For each incident its key, the columns blamed, and its first and last place if it has any.
    marks: list[tuple[str, list[str], list[float]]] = field(default_factory=list)

    def add(self, detection: Detection, intake: Intake, found: Findings) -> None:
        """Take the rows that were just learnt."""
        if not self.traces:
            self.names = list(detection.columns.numeric[:_MOST_COLUMNS])
        numbers = detection.rows - np.arange(len(found.score))[::-1]
        places = numbers if intake.times is None else intake.times
        rows = np.column_stack([places, intake.block.dense[:, : len(self.names)], found.score])
        for key, chosen in groups(intake):
            if key in self.traces or len(self.traces) < _MOST_KEYS:
                fresh = rows[chosen][~np.isnan(places[chosen])]
                self.traces[key] = _thinned(np.concatenate([self.traces.get(key, rows[:0]), fresh]))
        self.mark(detection, found.incidents)

    def mark(self, detection: Detection, incidents: Sequence[Incident]) -> None:
        for one in incidents:
            ends = [] if one.start is None else [_place(e, detection) for e in (one.start, one.end)]
            self.marks.append((one.key or "", [cause.column for cause in one.reason], ends))

    def draw(self, path: str | os.PathLike[str], detection: Detection) -> None:
        """A panel for each of the most blamed columns, and one for the score."""
        settings, names = detection.settings, self.names
        blame = Counter((key, column) for key, columns, _ in self.marks for column in columns)
        pairs = [(key, name) for key in self.traces for name in names]
        pairs = sorted(pairs, key=lambda pair: -blame[pair])[:_MOST_PANELS]
        panels = [(key, name, 1 + names.index(name)) for key, name in pairs]
        panels += [(key, "score", -1) for key in self.traces if not settings.by or not pairs]
        panels = panels[: _MOST_PANELS + 1]
        with canvas(path, 11, 1 + 1.8 * len(panels)) as figure:
            grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
            for axes, (key, name, column) in zip(grid, panels, strict=True):
                rows = self.traces[key]
                axes.plot(_axis(rows[:, 0], detection), rows[:, column], linewidth=0.6)
                axes.set_ylabel(label(f"{key}: {name}" if settings.by else name, 24))
                if column < 0 and not settings.takes_scores:
                    axes.set_yscale("symlog", linthresh=10, linscale=2)
                spans = [ends for own, _, ends in self.marks if own == key and ends]
                _shade(axes, _axis(np.array(spans), detection))
            count = len(self.marks)
            grid[0].set_title(f"{count:,} incident{'s' * (count != 1)}, in red", loc="left")
            grid[-1].set_xlabel(label(settings.time or "row"))


def _thinned(rows: Floats) -> Floats:
    """Few enough rows, in which each stretch keeps its extremes."""
    if len(rows) <= 2 * _MOST_POINTS:
        return rows
    rows = rows[rows[:, 0].argsort(kind="stable")]
    edges = np.linspace(rows[0, 0], rows[-1, 0], _MOST_POINTS // 2, endpoint=False)
    starts = np.unique(np.searchsorted(rows[:, 0], edges))
    pairs = np.hstack([np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)])
    return pairs.reshape(-1, rows.shape[1])


def _place(moment: Any, detection: Detection) -> float:
    """An incident's start or end in seconds, or else as a row from 1."""
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=UTC).timestamp()
    return float(moment / detection.style.ticks if detection.settings.time else moment + 1)


def _axis(places: Floats, detection: Detection) -> Any:
    style = detection.style
    if style.format in (None, "number"):
        return places * style.ticks
    return (places * 1e6).astype(np.int64).astype("datetime64[us]")


def _shade(axes: Any, spans: Any) -> None:
    """The edge keeps an incident of one row visible."""
    axes.broken_barh(
        [(start, end - start) for start, end in spans],
        (0, 1),
        transform=axes.get_xaxis_transform(),
        color=_RED,
        alpha=0.35,
        linewidth=1,
    )
