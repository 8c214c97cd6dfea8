"""Dates and times written as text.

A format is the order of the fields: ``ymd``, ``dmy``, ``mdy``, ``ym``, ``my``, or ``time`` for a
time of day alone. The marks between fields, month names and the time may vary from row to row.
"""

import polars as pl

from regretless._features.numbers import refuse_cells, trimmed
from regretless._ground.errors import InputError, quoted

FORMATS = ("ymd", "dmy", "mdy", "ym", "my", "time")

_SAMPLE_ROWS = 10_000
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(
        (
            *("january", "february", "march", "april", "may", "june", "july", "august"),
            *("september", "october", "november", "december"),
        ),
        1,
    )
    for length in (3, 4, 9)
}
_ROUGHLY = rf"(?i)\d[-/.:, ]+\w|(?:{'|'.join(_MONTHS)})[-/ ]\d|^(?:19|20)\d{{6}}"
_MARK = r"(?:[-/]|[.,]\s?|\s+)"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?<month>\d\d?|[a-z]{3,9})"
_YEAR, _LONG_YEAR = r"(?<year>[12]\d{3}|\d\d)", r"(?<year>(?:1[6-9]|2[01])\d\d)"
_TIME = (
    r"(?<hour>\d\d?):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))?\s*(?<half>[ap]m)?"
    r"\s*(?:z|utc|gmt)?\s*(?:(?<sign>[-+])(?<east>\d\d):?(?<east_minutes>\d\d)?)?"
)
_WEEKDAY, _THEN_TIME = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?", r"(?:t|,?\s+|[_:])"
_PATTERNS = {
    "ymd": f"{_WEEKDAY}{_YEAR}{_MARK}{_MONTH}{_MARK}{_DAY}(?:{_THEN_TIME}{_TIME})?",
    "dmy": f"{_WEEKDAY}{_DAY}{_MARK}{_MONTH}{_MARK}{_YEAR}(?:{_THEN_TIME}{_TIME})?",
    "mdy": f"{_WEEKDAY}{_MONTH}{_MARK}{_DAY}{_MARK}{_YEAR}(?:{_THEN_TIME}{_TIME})?",
    "ym": rf"{_LONG_YEAR}[-/ ](?<month>\d\d|[a-z]{{3,9}})",
    "my": rf"{_MONTH}[-/ ]{_LONG_YEAR}",
    "time": _TIME,
}
_FIELDS = (
    *("year", "month", "day", "hour", "minute", "second"),
    *("half", "sign", "east", "east_minutes"),
)
#: ISO 8601 without marks, and C's ctime, each with its respelling.
_RESPELLINGS = {
    r"^((?:19|20)\d\d)(\d\d)(\d\d)[t ]?(\d\d)(\d\d)(\d\d)(z?)$": "$1-$2-$3 $4:$5:$6",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)$": "$1-$2-$3",
    r"^([a-z]{3} [a-z]{3} +\d\d?) ([\d:]{8}) (?:utc |gmt )?(\d{4})$": "$1 $3 $2",
}
#: By length. Polars reads these many times faster than the patterns.
_ISO = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}


class AmbiguousDatesError(InputError):
    """The first rows fit two orders of day and month, and mean different days in each."""


def infer_format(column: pl.Series, order: str | None = None) -> str | None:
    """The format of a text column, from its first rows. None if they are not mostly dates.

    ``order`` is the user's answer to an ambiguity. It matters only if there is one.

    >>> infer_format(pl.Series(["1 Feb 2024", "2 Feb 2024 9:30 pm"]))
    'dmy'
    """
    present = trimmed(column.head(_SAMPLE_ROWS)).drop_nulls()
    top = present.head(100)
    if 2 * top.str.contains(_ROUGHLY).sum() <= len(top):  # spares most columns all that follows
        return None
    values = present.unique(maintain_order=True)
    if values.str.contains(r"^(?:\d\.\d\d?|\d\d\.\d)\.\d\d?$").any():
        return None  # version numbers
    readings = {name: _read(values, name) for name in FORMATS}
    unread = min(times.null_count() for times in readings.values())
    if 2 * unread >= len(values):
        return None
    fitting = [name for name, times in readings.items() if times.null_count() == unread]
    if order in fitting:
        return order
    # By custom the year comes last between slashes or dots, and with dots the day comes first.
    if values.str.contains(r"^\d\d?\.\d\d?\.").all() and "dmy" in fitting:
        return "dmy"
    if values.str.contains(r"^\d\d?(?:/|[- ][A-Za-z])").all() and len(fitting) > 1:
        fitting = [name for name in fitting if name != "ymd"]
    first, *others = fitting
    for other in others:
        for row in readings[first].ne_missing(readings[other]).arg_true()[:1]:
            one, two = (readings[name].dt.strftime("%-d %B %Y")[row] for name in (first, other))
            raise AmbiguousDatesError(
                f"column {quoted(column.name)}: {quoted(values[row])} could be {one or 'no date'} "
                f"or {two or 'no date'}. Give --date-order {first} or --date-order {other}"
            )
    return first


def parse_dates(column: pl.Series, date_format: str) -> pl.Series:
    """Timestamps in microseconds, with null for a gap. A time with a zone is moved to UTC.

    >>> parse_dates(pl.Series(["2/1/24 12:30 am"]), "mdy")[0].isoformat()
    '2024-02-01T00:30:00'
    """
    text = trimmed(column)
    times = _read(text, date_format)
    kind = "a time of day" if date_format == "time" else f"a date in the order {date_format}"
    refuse_cells(column, (times.is_null() & text.is_not_null()).arg_true(), f"is not {kind}")
    return times.alias(column.name)


def respelt(column: pl.Series, date_format: str | None) -> pl.Series:
    """Dates that have their year last, as ISO 8601 text. Any other cell stays as it is."""
    if date_format not in ("dmy", "mdy"):
        return column
    times = _read(trimmed(column), date_format).dt.strftime("%Y-%m-%d %H:%M:%S%.f")
    return times.str.strip_suffix(" 00:00:00").fill_null(column).alias(column.name)


def _read(text: pl.Series, date_format: str) -> pl.Series:
    """Null where a cell does not fit."""
    lengths = text.str.len_bytes().drop_nulls().unique().to_list()
    is_iso = date_format == "ymd" and len(lengths) == 1 and lengths[0] in _ISO
    if is_iso and text.str.contains(r"^[12]\d{3}-").all():
        spaced = text.str.replace("T", " ", literal=True)
        times = spaced.str.to_datetime(_ISO[lengths[0]], time_unit="us", strict=False)
        if times.null_count() == text.null_count():
            return times
    text = text.str.to_lowercase()
    for pattern, respelling in _RESPELLINGS.items():
        text = text.str.replace(pattern, respelling)
    fields = text.str.extract_groups(f"^{_PATTERNS[date_format]}$").struct.unnest()
    absent = [pl.lit(None, pl.String).alias(name) for name in _FIELDS if name not in fields]
    return fields.with_columns(absent).select(_timestamp(date_format)).to_series()


def _timestamp(date_format: str) -> pl.Expr:
    def whole(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    # As in POSIX, a two-digit year lies between 1969 and 2068.
    year = pl.when(whole("year") < 100).then((whole("year") + 31) % 100 + 1969)
    month = whole("month").fill_null(pl.col("month").replace_strict(_MONTHS, default=None))
    written = pl.format(
        "{}-{}-{}", year.otherwise(whole("year")), month, pl.col("day").fill_null("1")
    )
    midnight = written.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    hour, half = whole("hour").fill_null(0), pl.col("half")
    exists = hour <= pl.when(half.is_null()).then(24).otherwise(12)
    if date_format == "time":
        midnight, exists = pl.datetime(1970, 1, 1), exists & pl.col("hour").is_not_null()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    east = (60 * whole("east") + whole("east_minutes").fill_null(0)).fill_null(0)
    east = pl.when(pl.col("sign") == "-").then(-east).otherwise(east)
    minutes = 60 * hour + whole("minute").fill_null(0) - east
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    elapsed = 60_000_000 * minutes + (second * 1e6).round().cast(pl.Int64)
    return pl.when(exists).then(midnight + pl.duration(microseconds=elapsed))
