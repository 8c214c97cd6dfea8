"""A series with its incidents."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless._ground.struct import Floats
from regretless._jobs.detect.findings import Findings, Incident
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection, groups
from regretless._plots.canvas import canvas, label

_MOST_POINTS, _MOST_COLUMNS, _MOST_KEYS, _MOST_PANELS = 20_000, 32, 32, 4
_RED = "#d1495b"


class _Trace:
    """Rows of a place, some values and a score, thinned so that each stretch keeps its extremes."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []
        self._size = 0

    def add(self, rows: Floats) -> None:
        self._parts.append(rows)
        self._size += len(rows)
        if self._size > 2 * _MOST_POINTS:
            rows = self.rows()
            rows = rows[rows[:, 0].argsort(kind="stable")]
            edges = np.linspace(rows[0, 0], rows[-1, 0], _MOST_POINTS // 2, endpoint=False)
            starts = np.unique(np.searchsorted(rows[:, 0], edges))
            pairs = np.hstack([np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)])
            self._parts, self._size = [pairs.reshape(-1, rows.shape[1])], 2 * len(starts)

    def rows(self) -> Floats:
        return np.concatenate(self._parts)


class Sketch:
    """Enough of a stream to draw it, in bounded memory: its first numeric columns and keys."""

    def __init__(self) -> None:
        self._traces: dict[str, _Trace] = {}
        self._names: Sequence[str] | None = None

    def add(self, detection: Detection, intake: Intake, found: Findings) -> None:
        """Take the rows that were just learnt."""
        if self._names is None:
            self._names = detection.columns.numeric[:_MOST_COLUMNS]
        numbers = detection.rows - np.arange(len(found.score))[::-1]
        places = numbers if intake.times is None else intake.times
        rows = np.column_stack([places, intake.block.dense[:, : len(self._names)], found.score])
        for key, chosen in groups(intake):
            if key in self._traces or len(self._traces) < _MOST_KEYS:
                self._traces.setdefault(key, _Trace()).add(rows[chosen][~np.isnan(places[chosen])])

    def draw(
        self, path: str | os.PathLike[str], detection: Detection, incidents: Sequence[Incident]
    ) -> None:
        """A panel for each of the most blamed columns, and one for the score."""
        settings, names = detection.settings, self._names or ()
        blame = Counter((one.key or "", cause.column) for one in incidents for cause in one.reason)
        pairs = [(key, name) for key in self._traces for name in names]
        pairs = sorted(pairs, key=lambda pair: -blame[pair])[:_MOST_PANELS]
        panels = [(key, name, 1 + names.index(name)) for key, name in pairs]
        panels += [(key, "score", -1) for key in self._traces if not settings.by or not pairs]
        panels = panels[: _MOST_PANELS + 1]
        with canvas(path, 11, 1 + 1.8 * len(panels)) as figure:
            grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
            for axes, (key, name, column) in zip(grid, panels, strict=True):
                rows = self._traces[key].rows()
                axes.plot(_axis(rows[:, 0], detection), rows[:, column], linewidth=0.6)
                axes.set_ylabel(label(f"{key}: {name}" if settings.by else name, 24))
                if column < 0 and not settings.takes_scores:
                    axes.set_yscale("symlog", linthresh=10, linscale=2)
                    axes.yaxis.set_major_formatter("{x:g}")  # the default is a formula
                _shade(axes, [one for one in incidents if (one.key or "") == key], detection)
            count = len(incidents)
            grid[0].set_title(f"{count:,} incident{'s' * (count != 1)}, in red", loc="left")
            grid[-1].set_xlabel(label(settings.time or "row"))


def _axis(places: Floats, detection: Detection) -> Any:
    style = detection.style
    if style.format in (None, "number"):
        return places * style.ticks
    return (places * 1e6).astype(np.int64).astype("datetime64[us]")


def _shade(axes: Any, incidents: Sequence[Incident], detection: Detection) -> None:
    """The edge keeps an incident of one row visible."""
    spans = [
        (one.start, one.end) if detection.settings.time else (one.start + 1, one.end + 1)
        for one in incidents
        if one.start is not None
    ]
    axes.broken_barh(
        [(start, end - start) for start, end in spans],
        (0, 1),
        transform=axes.get_xaxis_transform(),
        color=_RED,
        alpha=0.35,
        linewidth=1,
    )
