"""Where a detector stands."""

import math
from dataclasses import dataclass

from regretless._engine.detect.loop import UNRANKED, Monitor
from regretless._engine.detect.series import Series
from regretless._jobs.detect.frozen import rows_needed
from regretless._jobs.detect.job import Detection
from regretless._jobs.wording import Figures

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

    def lines(self) -> list[str]:
        budget = self.rate if isinstance(self.rate, str) else f"{100 * self.rate:g}% of rows"
        still = f" ({self.open_incidents:,} still open)" * bool(self.open_incidents)
        lines = [
            f"Rows:      {self.rows:,}",
            f"Alarms:    {self.alarms:,} (the budget is {budget})",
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
