"""Columns that stand for several features: dates, and free text."""

import numpy as np
import polars as pl

from regretless._features import hashing
from regretless._features.columns import CALENDAR, Loose
from regretless._features.dates import infer_format, parse_dates
from regretless._features.numbers import trimmed
from regretless._ground.errors import RowError
from regretless._ground.struct import Floats

_SAMPLE_ROWS = 1000


def date_format(column: pl.Series, order: str | None) -> str | None:
    """How a column spells its dates, or None if it holds none."""
    if column.dtype.is_temporal():
        return "time" if column.dtype == pl.Time else "ymd"
    return infer_format(column, order) if column.dtype == pl.String else None


def timestamps(column: pl.Series, spelling: str) -> pl.Series:
    if column.dtype in (pl.Date, pl.Datetime):
        return column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column
    distinct = column.cast(pl.String).unique(maintain_order=True)  # dates repeat, and parse slowly
    try:
        times = parse_dates(distinct, spelling)
    except RowError:
        times = parse_dates(column.cast(pl.String), spelling)  # to name the row in the column
    return column.cast(pl.String).replace_strict(distinct, times, return_dtype=times.dtype)


def calendar(times: pl.Series, spelling: str) -> list[pl.Series]:
    """The parts in ``CALENDAR``, as text."""
    return [getattr(times.dt, part)().cast(pl.String) for part in CALENDAR[spelling]]


def seconds(times: pl.Series) -> Floats:
    return (times.dt.epoch("us") / 1e6).to_numpy()


def is_prose(column: pl.Series) -> bool:
    """Whether values run to several words and seldom repeat."""
    if column.dtype != pl.String or not column.head(_SAMPLE_ROWS).str.contains(r"\s").any():
        return False
    sample = trimmed(column.head(_SAMPLE_ROWS)).drop_nulls()
    spaces = sample.str.count_matches(r"\s+").sum()
    fewest = 3 if len(sample) >= 20 else 7  # a few rows cannot show whether values repeat
    return (
        len(sample) > 0 and spaces >= fewest * len(sample) and 2 * sample.n_unique() > len(sample)
    )


def split_words(column: pl.Series, name: str, place: int) -> Loose:
    """Each row's distinct words, in lower case."""
    lists = trimmed(column).str.to_lowercase().str.extract_all(r"\w+")
    lists = lists.list.unique(maintain_order=True).fill_null([])
    words = lists.filter(lists.list.len() > 0).explode().drop_nulls()
    keys = hashing.keys_of([words], [name], len(words))[0]
    starts = np.concatenate([[0], lists.list.len().to_numpy().cumsum(dtype=int)])
    ones = np.ones(len(keys))
    return Loose(starts, keys, ones, lambda entry: (name, words[entry]), np.full(len(keys), place))
