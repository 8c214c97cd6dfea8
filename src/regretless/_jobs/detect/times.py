"""A time column as seconds, and back again as it was written."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._features.columns import find_gaps
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats

if TYPE_CHECKING:
    import polars as pl
_EPOCH = datetime(1970, 1, 1)
_YEARS = (-62_135_596_800, 253_402_300_799)  # what ``datetime`` can hold, in seconds


@dataclass(frozen=True)
class TimeStyle:
    """How a time column is written. Its first values settle that for good."""

    #: A date format, ``datetime`` or ``number``. None until a value has been seen.
    format: str | None = None
    #: For numbers, how many make a second.
    ticks: float = 1.0
    #: The user's answer to dates such as 01/02/2024.
    order: str | None = None

    def shown(self, seconds: float) -> Any:
        """A time as it was given: a number, or a ``datetime``, in UTC if it had a zone."""
        if math.isnan(seconds):
            return None
        if self.format == "number":
            number = float(f"{seconds * self.ticks:.16g}")
            return round(number) if number.is_integer() or self.ticks > 1 else number
        return _EPOCH + timedelta(seconds=min(max(seconds, _YEARS[0]), _YEARS[1]))

    def quickly(self, value: Any) -> float | None:
        """Seconds for one value of the commonest kinds, or None if it needs the whole check."""
        if self.format == "number" and isinstance(value, int | float):
            return value / self.ticks if abs(value) < 1e300 else None
        if self.format == "ymd" and isinstance(value, str) and value[4:5] == value[7:8] == "-":
            with suppress(ValueError):
                value = datetime.fromisoformat(value)
        if self.format in (None, "number") or not isinstance(value, datetime) or value != value:
            return None
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()


def to_seconds(column: pl.Series, style: TimeStyle) -> tuple[Floats, TimeStyle]:
    import polars as pl

    from regretless._features import dates, tables
    from regretless._features.numbers import to_numbers, trimmed

    if column.dtype not in (pl.Date, pl.Datetime) and not column.dtype.is_numeric():
        column = trimmed(tables.as_text_column(column))
    if column.null_count() == len(column):
        return np.full(len(column), np.nan), style
    if column.dtype == pl.String:
        written = style.format
        if written in (None, "datetime"):
            written = dates.infer_format(column, style.order)
        if written and written != "number":
            column, style = (
                dates.parse_dates(column, written),
                TimeStyle(written, order=style.order),
            )
        else:
            try:
                column = to_numbers(column)
            except RowError as error:
                problem = f"{quoted(column[error.row])} is not a date, a time or a number"
                raise RowError(error.row, column.name, problem) from None
    if style.format and (style.format == "number") != column.dtype.is_numeric():
        raise InputError(f"column {quoted(column.name)} has held both dates and numbers")
    if not column.dtype.is_numeric():
        micro = column.dt.epoch("us").cast(pl.Float64).to_numpy()
        return micro / 1e6, style if style.format else TimeStyle("datetime", order=style.order)
    numbers = column.cast(pl.Float64).to_numpy()
    find_gaps(numbers[:, None], [column.name])
    for first in numbers[~np.isnan(numbers)][: style.format is None]:
        # Since 1973, Unix times in milli-, micro- and nanoseconds each have a range of their own.
        style = TimeStyle("number", 1000.0 ** int(np.searchsorted([1e11, 1e14, 1e17], abs(first))))
    return numbers / style.ticks, style
