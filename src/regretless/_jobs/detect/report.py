"""Where a detector stands."""

import math
from dataclasses import dataclass

from regretless._engine.detect.loop import UNRANKED, Monitor
from regretless._engine.detect.series import Series
from regretless._html.markup import table
from regretless._html.page import Page
from regretless._jobs.detect.frozen import rows_needed
from regretless._jobs.detect.job import Detection
from regretless._jobs.wording import Figures, counted

_PERIODS = ("none", "daily", "weekly")


@dataclass(frozen=True, repr=False)
class DetectorReport(Figures):
    """Totals since the detector's first row. It prints as a few lines."""

    rows: int
    alarms: int
    incidents: int
    open_incidents: int
    #: The budget: a share of the rows, or text such as ``2/day``.
    rate: float | str
    #: No alarm is possible yet: with keys, for at least one of them.
    warming_up: bool
    #: The most rows that any stream still needs before an alarm is possible, if that is known.
    rows_needed: int | None
    #: For a time series, each column's period: ``none``, ``daily`` or ``weekly``.
    periods: dict[str, str]

    warnings = []  # noqa: RUF012  # it never has one, so this is no field

    @property
    def status(self) -> str:
        """A line that says whether an alarm is possible."""
        wait = f"for {self.rows_needed:,} more rows" if self.rows_needed else "yet"
        state = f"warming up; no alarm is possible {wait}"
        return f"Status:    {state if self.warming_up else 'warmed up; alarms are possible'}"

    @property
    def _budget(self) -> str:
        return self.rate if isinstance(self.rate, str) else f"{100 * self.rate:g}% of rows"

    def page(self) -> Page:
        if not self.rows:
            return Page("Anomalies", "No row has been watched yet.")
        found = counted(self.incidents, "incident") if self.incidents else "no incident"
        still = f", with {self.open_incidents:,} still open" * bool(self.open_incidents)
        figures: dict[str, str | None] = {
            "rows": f"{self.rows:,}",
            "incidents": f"{self.incidents:,}",
            "alarms": f"{self.alarms:,}",
            "alarm rate": f"{self.alarms / self.rows:.2%}",
            "budget": self._budget.removesuffix(" of rows"),
        }
        verdict = f"The detector found {found} in {counted(self.rows, 'row')}{still}."
        if self.incidents:
            verdict += " It flags the oddest rows within a budget, so ordinary data has some too."
        warning = f"It is {self.status.partition(':')[2].strip()}, so silence proves nothing."
        periods = [(name, own) for name, own in self.periods.items() if own != "none"]
        cycles = {"Cycles allowed for": [table(("Column", "Cycle"), periods)] * bool(periods)}
        return Page("Anomalies", verdict, figures, [warning] * self.warming_up, cycles)

    def lines(self) -> list[str]:
        still = f" ({self.open_incidents:,} still open)" * bool(self.open_incidents)
        lines = [
            f"Rows:      {self.rows:,}",
            f"Alarms:    {self.alarms:,} (the budget is {self._budget})",
            f"Incidents: {self.incidents:,}{still}",
        ]
        if found := [f"{name} {own}" for name, own in self.periods.items() if own != "none"]:
            lines.append(f"Periods:   {', '.join(found[:8])}{', ...' * (len(found) > 8)}")
        return lines + [self.status] * self.warming_up


def report_on(detection: Detection) -> DetectorReport:
    monitors, settings = list(detection.monitors.values()), detection.settings
    wait = max(map(_wait, monitors), default=math.inf)
    periods = {
        f"{key}: {name}" if settings.by else name: _PERIODS[lens.baselines.period(j, lens.clock)]
        for key, monitor in detection.monitors.items()
        if isinstance(lens := monitor.lens, Series)
        for j, name in enumerate(detection.columns.numeric)
    }
    return DetectorReport(
        rows=detection.rows,
        alarms=sum(int(monitor.incidents.threshold.exceeded[0]) for monitor in monitors),
        incidents=sum(monitor.incidents.count for monitor in monitors),
        open_incidents=sum(monitor.incidents.heat > 0 for monitor in monitors),
        rate=settings.budget,
        warming_up=wait > 0,
        rows_needed=int(wait) if wait < math.inf else None,
        periods=periods,
    )


def _wait(monitor: Monitor) -> float:
    if monitor.rate <= 0:
        return math.inf
    unranked = max(UNRANKED - monitor.rows, 0)
    return unranked + max(math.ceil(rows_needed(monitor.rate) - monitor.ranks.total), 0)
