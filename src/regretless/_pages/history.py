"""A run's totals at a few rows, from which its curves are drawn."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import polars as pl

from regretless._features.dates import parse_dates
from regretless._ground.errors import InputError, RowError
from regretless._ground.struct import Floats
from regretless._html import charts, scales
from regretless._html.charts import Axis, Line
from regretless._html.markup import text
from regretless._jobs.wording import measure_of, readable

#: The rows learnt, then the measured regret, its certificate and its theorem. None is unknown.
type Regrets = Sequence[float | None]
_LEAST_STRETCH, _MOST_STRETCHES = 20, 64


@dataclass
class History:
    """Marks fall on the run's row numbers, so they do not depend on how it was cut or resumed."""

    most: int = 128
    #: The rows that the model had learnt before.
    earlier: int = 0
    rows: int = 0
    stride: int = 1
    #: Each is a row number, that row's date or None, and the totals after it.
    marks: list[Any] = field(default_factory=list)
    last: Any = None
    regrets: list[Regrets] = field(default_factory=list)
    regrets_due: float = 0

    def follow(
        self,
        count: int,
        learn: Callable[[slice], object],
        totals: Callable[[], list[float]],
        regrets: Callable[[], Regrets],
        dates: pl.Series | None = None,
    ) -> None:
        """Have ``count`` rows learnt in parts. ``regrets`` is slow, so it is asked more rarely."""
        if count and not self.marks:
            self.marks.append([0, None if dates is None else dates[0], totals()])
        for part in self._parts(count):
            try:
                learn(part)
            except RowError as error:
                raise RowError(part.start + error.row, error.column, error.problem) from None
            if not count:
                return
            self.rows += part.stop - part.start
            self.last = [self.rows, None if dates is None else dates[part.stop - 1], totals()]
            if self.rows % self.stride == 0:
                self.marks.append(self.last)
                if self.rows >= self.regrets_due:
                    self.regrets.append(regrets())
                    self.regrets_due = 1.15 * self.rows
            if len(self.marks) > self.most:
                self.marks, self.stride = self.marks[::2], 2 * self.stride

    def _parts(self, count: int) -> Iterator[slice]:
        """At least one, because even a lesson with no rows may name columns."""
        start, stop = 0, -1
        while stop < count:
            stop = min(start + self.stride - self.rows % self.stride, count)
            yield slice(start, stop)
            start = stop

    def latest(self, first: int, count: int) -> Floats:
        """The totals from the ``first`` on, or ``count`` zeros at the start."""
        return np.array(self.last[2][first:]) if self.last else np.zeros(count)

    def shown(self) -> list[Any]:
        """The marks and the last row, which replaces a mark that is very near it."""
        if not (rest := self.rows % self.stride):
            return self.marks
        return [*self.marks[: -1 if 2 * rest < self.stride else None], self.last]

    def curves(self, unit: str) -> tuple[Axis, Floats, Floats]:
        """The axis, each mark's place on it, and the totals there. The first is the start."""
        rows, dates, totals = zip(*self.shown(), strict=True)
        if (seconds := _seconds(dates)) is not None:
            return Axis("date", scales.calendar(seconds)), seconds, np.array(totals, float)
        axis = Axis(unit + " of this run" * bool(self.earlier), scales.linear(rows, whole=True))
        return axis, np.array(rows, float), np.array(totals, float)

    def scope(self, unit: str) -> str:
        """A sentence to end the verdict of a resumed model with."""
        if not self.earlier:
            return ""
        return f" The figures include the {self.earlier:,} {unit} learnt before this run."

    def loss_charts(self, loss_name: str, styles: Sequence[Line]) -> list[Element]:
        """The totals must begin with the summed weight, then a summed loss for each style."""
        across, places, totals = self.curves("rows")
        totals, name = totals[:, : 1 + len(styles)], measure_of(loss_name)
        name = name[:1].upper() + name[1:]

        def chart(title: str, x: Floats, sums: Floats) -> Element:
            with np.errstate(all="ignore"):  # a stretch may have no target
                means = readable(loss_name, (sums[:, 1:] / sums[:, :1]).clip(0))
            drawn = [style._replace(x=x, y=y) for style, y in zip(styles, means.T, strict=True)]
            return charts.lines(across, Axis(title, scales.logarithmic(means)), drawn, height=190)

        figures = [chart(f"{name} so far", places[1:], totals[1:])]
        count = min(max(self.rows // _LEAST_STRETCH, 1), _MOST_STRETCHES)
        step, last = math.ceil((len(places) - 1) / count), len(places) - 1
        if len(cuts := np.append(np.arange(0, last - step // 2, step), last)) > 3:
            title = f"{name} in each stretch of {step * self.stride:,} rows"
            middles = (places[cuts[1:]] + places[cuts[:-1]]) / 2
            figures.append(chart(title, middles, np.diff(totals[cuts], axis=0)))
        return figures

    def regret_chart(self, name: str, unit: str, final: Regrets) -> list[Element]:
        """Each bound is drawn only where it holds and tells something."""
        points = np.array([*(p for p in self.regrets if p[0] != final[0]), final], float)
        # The first few rows would set the scale for all the rest.
        points = points[
            points[:, 0] >= max(points[-1, 0] / 1000, min(math.sqrt(points[-1, 0]), 30))
        ]
        rows, *series = points.T
        if np.isfinite(series).sum(axis=1).max() < 2:
            return []
        least = min((abs(own[-1]) for own in series if np.isfinite(own[-1])), default=0.0)
        drawn = [
            Line("measured", rows, series[0]),
            Line("certificate: at most this", rows, series[1], charts.ORANGE, charts.DASHED),
            Line("the rule's theorem: at most this", rows, series[2], charts.GREY, charts.DOTTED),
        ]
        is_long = rows[-1] >= 20 * rows[0]
        across = Axis(
            f"{unit} learnt", scales.logarithmic(rows) if is_long else scales.linear(rows, True)
        )
        caption = text(
            "Each point is what the report would have said after that much data.",
            "A bound is left out wherever it did not hold or told nothing."
            * bool(np.isnan(series[1]).any() and not np.isnan(series[1]).all()),
        )
        return [
            charts.lines(across, Axis(name, scales.signed(series, least)), drawn),
            caption,
        ]


def _seconds(dates: Sequence[str | None]) -> Floats | None:
    """None unless every mark has a date, and they run forward."""
    try:
        times = parse_dates(pl.Series(dates, dtype=pl.String), "ymd")
    except InputError:
        return None
    if times.has_nulls() or not times.is_sorted() or times[0] == times[-1]:
        return None
    return times.dt.epoch("ms").to_numpy() / 1000


def weight_chart(
    across: Axis, name: str, edges: Floats, sums: Floats, names: Sequence[str]
) -> Element:
    """``sums`` holds each name's weight, summed over the rows up to each edge."""
    stretches = np.diff(sums, axis=0)
    shares = stretches / stretches.sum(axis=1, keepdims=True).clip(1e-300)
    return charts.stack(across, name, edges, shares, names)
