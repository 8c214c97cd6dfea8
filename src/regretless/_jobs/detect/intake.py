"""Any kind of ``X``, checked and split into its values, times and keys."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regretless._features.arrays import positions
from regretless._features.blocks import to_block
from regretless._features.columns import Block, Columns, find_gaps, match_names
from regretless._features.dicts import to_record
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats, Slots
from regretless._jobs.detect.settings import Settings
from regretless._jobs.records import are_dicts
from regretless._rows import Rows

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


class Intake(NamedTuple):
    """Rows that have passed every check."""

    block: Block
    times: Floats | None  # in seconds, with NaN for a gap
    keys: "pl.Series | None"
    style: TimeStyle

    def rows(self, chosen: Any) -> Rows:
        """Some rows as the loop takes them: each has one slot for each text column."""
        dense, codes = self.block.dense[chosen], self.codes(chosen)
        if not codes.size:
            return Rows(dense)
        return Rows(dense, np.arange(len(dense) + 1) * codes.shape[1], codes.ravel())

    def table(self, chosen: Any) -> Floats:
        """Some rows as the models take them: numbers, then codes."""
        dense, codes = self.block.dense[chosen], self.codes(chosen)
        if not codes.size:
            return np.asarray(dense, float)
        return np.hstack([dense, np.where(codes, codes, np.nan)])

    def codes(self, chosen: Any) -> Slots:
        keys = self.block.keys
        return code_of(keys[:, chosen].T) if len(keys) else np.empty((0, 0), np.uint32)


def code_of(keys: Any) -> Slots:
    """Text is known by 32 bits of its key, which are 0 only for a gap."""
    return keys.astype(np.uint32)


def take_in(
    data: Any, settings: Settings, columns: Columns | None, style: TimeStyle, learning: bool
) -> Intake:
    """Check rows against a model's columns, if it has any yet. Nothing changes."""
    times = keys = None
    from_dicts = are_dicts(data)
    if from_dicts:
        data = _frame_of_dicts(data, settings, columns)
    elif hasattr(data, "tocsr") and columns is None and data.ndim == 2:
        columns = Columns("array", positions(data.shape[1]), positions(data.shape[1]))
        settings.check_columns(columns)  # before a wide matrix is made dense
    elif settings.takes_scores and not hasattr(data, "columns") and np.ndim(data) == 1:
        data = np.asarray(data)[:, None]
    if settings.time or settings.by:
        from regretless._features import tables
        from regretless._features.numbers import trimmed

        if not hasattr(data, "columns") and not hasattr(data, "__arrow_c_stream__"):
            raise InputError(
                "with a time or a key, X must be a table or dicts, whose columns have names"
            )
        frame = tables.to_frame(data)
        own = match_names(filter(None, (settings.time, settings.by)), frame.columns)
        if settings.time:
            times, style = _seconds(frame[own[settings.time]], style)
        if settings.by:
            keys = trimmed(tables.as_text_column(frame[own[settings.by]])).fill_null("")
        data = frame[[name for name in frame.columns if name not in own.values()]]
    if from_dicts:
        from regretless._features.tables import DictFrame

        data = DictFrame(data)  # a key may be new, even if the model began with a table
    block = to_block(data, Columns("dict") if from_dicts and not columns else columns, learning)
    if len(block) or not block.columns.width:
        settings.check_columns(block.columns)
    if settings.takes_scores and block.has_gaps:
        for row in np.flatnonzero(np.isnan(block.dense))[:1]:
            raise RowError(int(row), block.columns.numeric[0], "the score is missing")
    return Intake(block, times, keys, style)


def _frame_of_dicts(dicts: Any, settings: Settings, columns: Columns | None) -> "pl.DataFrame":
    import polars as pl

    special, records = [name for name in (settings.time, settings.by) if name], []
    for number, row in enumerate(dicts):
        if special and isinstance(row, Mapping):
            row = {key: value for key, value in row.items() if key not in special}
        records.append(to_record(row, columns, number))
        late = [
            name for name in records[-1].numbers if name not in records[-1].columns.numeric_places
        ]
        columns = records[-1].columns.adding(late, [])
    assert columns is not None
    cells = [pl.Series(n, [r.numbers.get(n) for r in records], pl.Float64) for n in columns.numeric]
    cells += [pl.Series(n, [r.texts.get(n) for r in records], pl.String) for n in columns.text]
    cells += [pl.Series(name, [row.get(name) for row in dicts], strict=False) for name in special]
    return pl.DataFrame(cells)


def _seconds(column: "pl.Series", style: TimeStyle) -> tuple[Floats, TimeStyle]:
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
