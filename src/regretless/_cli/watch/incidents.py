"""Incidents as CSV on standard output."""

import sys
from contextlib import suppress
from datetime import datetime
from threading import Lock, Timer, current_thread
from typing import Any, Self

import polars as pl

from regretless._cli.output import write_csv
from regretless._cli.terminal import note
from regretless._jobs.detect.findings import Incident
from regretless._jobs.detect.settings import Settings

#: A pipe's incident is announced if it stays open this long. Data that is already there passes
#: sooner, so ``cat FILE | regretless watch -`` prints what ``regretless watch FILE`` does.
_ANNOUNCE_AFTER = 0.5  # seconds
_REMARKS = {"open": " [still open]", "accepted": " [lasted, so it is now taken as normal]"}


def fields(incident: Incident, settings: Settings) -> dict[str, Any]:
    """An incident's row. Without times, rows count from 1."""
    return {
        "start": _place(incident.start, settings),
        "end": _place(incident.end, settings),
        "peak": _place(incident.peak, settings),
        "p_value": float(f"{incident.p_value:.3g}"),
        "reason": f"{incident.reason}{_REMARKS.get(incident.status, '')}",
        **({"key": incident.key} if settings.by else {}),
    }


def _place(place: Any, settings: Settings) -> Any:
    if not settings.time:
        return place + 1
    return place.isoformat(" ") if isinstance(place, datetime) else place


class IncidentPrinter:
    """Prints each incident when it ends. Behind a live pipe, also as it opens, with no end."""

    def __init__(self, settings: Settings, is_live: bool) -> None:
        self._settings, self._is_live = settings, is_live
        self._names = ["start", "end", "peak", "p_value", "reason", *["key"] * bool(settings.by)]
        self._lock, self._has_header = Lock(), False
        self._timers: dict[str | None, Timer] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            while self._timers:
                self._timers.popitem()[1].cancel()

    def repeat(self, rows: list[dict[str, Any]]) -> None:
        """Print the ``fields`` of incidents that ended before a checkpoint."""
        self._write(rows)

    def tell(self, events: list[Incident]) -> None:
        """Take the news from some rows."""
        with self._lock:
            self._write([fields(e, self._settings) for e in events if e.status != "open"])
            for key, latest in {event.key: event for event in events}.items():
                if key in self._timers:
                    self._timers.pop(key).cancel()
                if latest.status == "open" and self._is_live:
                    self._timers[key] = timer = Timer(_ANNOUNCE_AFTER, self._announce, [latest])
                    timer.start()

    def finish(self, still_open: list[Incident]) -> None:
        self.__exit__()
        self._write([fields(incident, self._settings) for incident in still_open], always=True)

    def _announce(self, incident: Incident) -> None:
        with self._lock, suppress(OSError):  # the main thread will meet a closed pipe too
            if self._timers.get(incident.key) is current_thread():
                row = fields(incident, self._settings) | {"end": None}
                self._write([row])
                if not sys.stdout.isatty():
                    note(f"Incident opened at {row['start']}: {incident.reason}")

    def _write(self, rows: list[dict[str, Any]], always: bool = False) -> None:
        if rows or (always and not self._has_header):
            cells = [[None if row[n] is None else str(row[n]) for n in self._names] for row in rows]
            frame = pl.DataFrame(cells, dict.fromkeys(self._names, pl.String), orient="row")
            write_csv(frame, sys.stdout.buffer, with_header=not self._has_header)
            self._has_header = True
