"""Dates as a spreadsheet stores them: days since the end of 1899, such as 45292.5."""

import polars as pl

from regretless._features.numbers import trimmed

#: Stands beside ``dmy`` and the other formats in ``Table.dates``.
FORMAT = "day numbers"

_FIRST_OF_1970, _FIRST_OF_2100 = 25_569, 73_051
_FIRST_OF_MARCH_1900 = 61  # before it, spreadsheets disagree by a day


def fit(column: pl.Series, recent: bool = False) -> bool:
    """Whether every value of a text column could be one. If ``recent``, one since 1970."""
    days = _days(trimmed(column).drop_nulls())
    is_recent = not recent or (days >= _FIRST_OF_1970).all()
    return len(days) > 0 and not days.has_nulls() and is_recent


def as_dates(column: pl.Series) -> pl.Series:
    """As ISO 8601 text, to the second. Any other cell stays as it is."""
    seconds = ((_days(column) - _FIRST_OF_1970) * 86_400).round().cast(pl.Int64)
    times = (seconds * 1000).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%d %H:%M:%S")
    return times.fill_null(column).alias(column.name)


def _days(column: pl.Series) -> pl.Series:
    days = column.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    return days.set(~days.is_between(_FIRST_OF_MARCH_1900, _FIRST_OF_2100).fill_null(True), None)
