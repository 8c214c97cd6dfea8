"""What to watch in a file: the options given, a model's own record, and the first rows."""

from collections.abc import Sequence
from typing import NamedTuple

from regretless._cli.as_typed import find_columns, is_named_as_dates
from regretless._cli.reported_run import ignored_columns
from regretless._features.columns import match_names
from regretless._features.dates import AmbiguousDatesError, infer_format
from regretless._ground.errors import InputError, quoted
from regretless._jobs.detect.job import Detection
from regretless._jobs.detect.settings import Settings, resolve_members, resolve_rate
from regretless._jobs.detect.times import TimeStyle
from regretless._readers import Kind, Table


class Request(NamedTuple):
    """The options of ``watch``, as typed."""

    time: str | None
    by: str | None
    labels: str | None
    ignore: Sequence[str]
    categorical: Sequence[str]
    rate: str | None
    normality: str | None
    accept_after: int | None

    @property
    def members(self) -> list[str] | None:
        return None if self.normality in (None, "pool") else str(self.normality).split(",")


class Plan(NamedTuple):
    detection: Detection
    #: The columns that the detector takes, its time and key among them.
    columns: list[str]
    labels: str | None
    notes: list[str]


def start(table: Table, request: Request, date_order: str | None) -> Plan:
    time, by, labels = (_one(table, request, role) for role in ("time", "by", "labels"))
    if labels is not None and labels in (time, by):
        raise InputError(f"the column {quoted(labels)} cannot be the labels too")
    settings = Settings.resolve(
        request.members, request.rate, time, by, accept_after=request.accept_after
    )
    ignored = ignored_columns(table, request.ignore)
    categorical = find_columns(table, request.categorical)
    used = [name for name in table.names if name not in (*ignored, time, by, labels)]
    inferred = table.kinds([name for name in used if name not in categorical])
    kinds: dict[str, Kind] = {name: inferred.get(name, "text") for name in used}
    table.expect(kinds)
    dates = [name for name, kind in inferred.items() if kind == "text" and _is_dates(table, name)]
    dates += [
        name for name in inferred if is_named_as_dates(name) and table.holds_day_numbers(name)
    ]
    kinds = {name: kind for name, kind in kinds.items() if name not in dates}
    if not kinds:
        raise InputError("there is no column with values to watch")
    detection = Detection(settings)
    detection.style = TimeStyle(order=date_order)
    left_out = [*ignored, *dates, *filter(None, [labels])]
    detection.source = {"columns": table.names, "ignored": left_out}
    notes = [
        f"Left out: {quoted(name)} holds dates. To watch a time series, give it as --time"
        for name in dates
        if not time
    ]
    return _reading(table, detection, kinds, labels, notes)


def resume(table: Table, request: Request, detection: Detection) -> Plan:
    """Options may repeat what the model was started with, but not change it."""
    settings, columns = detection.settings, detection.columns
    own = [name for name in (settings.time, settings.by) if name]
    if not table.has_header:
        layout = detection.source.get("columns", [*own, *columns.names])
        if len(layout) != len(table.names):
            sizes = f"{len(table.names)} columns, and the model was started on {len(layout)}"
            raise InputError(f"the file has no header and {sizes}")
        table.names = list(layout)
    if any(name.casefold() in map(str.casefold, table.names) for name in (*own, *columns.names)):
        table.allow([*columns.names, *detection.source.get("ignored", [])])
    kinds: dict[str, Kind] = {name: "unknown" for name in columns.names if name in table.names}
    kinds |= dict.fromkeys(_named(table, columns.numeric), "number")
    kinds |= dict.fromkeys(_named(table, columns.text), "text")
    time, by, labels = (_one(table, request, role) for role in ("time", "by", "labels"))
    ignored = ignored_columns(table, request.ignore)
    differences = {
        "--time": time and [time] != _named(table, own[: bool(settings.time)]),
        "--by": by and [by] != _named(table, own[bool(settings.time) :]),
        "--labels": labels in kinds or labels in own,
        "--ignore": any(name in kinds for name in ignored),
        "--categorical": "number" in map(kinds.get, find_columns(table, request.categorical)),
        "--rate": request.rate and resolve_rate(request.rate) != (settings.rate, settings.per),
        "--normality": request.normality and resolve_members(request.members) != settings.members,
        "--accept-after": request.accept_after not in (None, settings.accept_after),
    }
    for option in (option for option, differs in differences.items() if differs):
        raise InputError(f"{option} differs from the model's. Drop it, or give a new --model path")
    known = {*kinds, *_named(table, own), *ignored, labels, *detection.source.get("ignored", [])}
    for name in (name for name in table.names if name not in known):
        raise InputError(f"the model does not watch a column {quoted(name)}. Name it in --ignore")
    return _reading(
        table, detection, kinds, labels, [f"Model:   resumed after {detection.rows:,} rows"]
    )


def _reading(
    table: Table, detection: Detection, kinds: dict[str, Kind], labels: str | None, notes: list[str]
) -> Plan:
    settings = detection.settings
    times = _named(table, [settings.time] if settings.time else [])
    style = detection.style.format
    for name in times:
        style = style or ("ymd" if table.holds_day_numbers(name) else None)
        is_number = table.kinds([name])[name] == "number" and not _may_be_packed_date(table, name)
        kinds[name] = "number" if is_number and style in (None, "number") else "text"
    kinds |= dict.fromkeys(_named(table, [settings.by] if settings.by else []), "text")
    # The reader puts the year first, so that each file may write its dates in its own way.
    if times and kinds[times[0]] == "text" and style in (None, "ymd"):
        table.dates[times[0]] = detection.source.get("dates", style)
    table.expect(kinds | ({labels: "number"} if labels else {}))
    for form in filter(None, table.dates.values()):
        detection.source.setdefault("dates", form)
    return Plan(detection, list(kinds), labels, notes)


def _named(table: Table, names: Sequence[str]) -> list[str]:
    return list(match_names(names, table.names).values())


def _one(table: Table, request: Request, role: str) -> str | None:
    if (typed := getattr(request, role)) is None:
        return None
    if len(found := find_columns(table, [typed])) != 1:
        raise InputError(f"--{role} takes one column, not {quoted(typed)}")
    return found[0]


def _is_dates(table: Table, name: str) -> bool:
    try:
        return infer_format(table.sample(name)) is not None
    except AmbiguousDatesError:
        return True


def _may_be_packed_date(table: Table, name: str) -> bool:
    """Such as 20240131, which reads as a number too."""
    table.expect({name: "text"})
    return _is_dates(table, name)
