"""From a format's raw cells to the types asked for: the part that all formats share."""

import sys
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress, islice

import numpy as np
import polars as pl

from regretless._features.columns import MOST_COLUMNS, require_distinct
from regretless._features.dates import AmbiguousDatesError, infer_format, respelt
from regretless._features.numbers import refuse_cells, trimmed
from regretless._features.tables import as_text_column, is_numeric
from regretless._ground.errors import InputError, RowError, quoted
from regretless._readers import day_numbers, lookalikes, spelling
from regretless._readers.chunk import sift
from regretless._readers.source import Source
from regretless._readers.table import SAMPLE_ROWS, Chunk, Kind, ReadOptions, Table

#: A chunk whose frame has the cells as the format gives them, and the rows that are malformed.
type Raw = tuple[Chunk, list[RowError]]


class TypedTable(Table):
    """Infers types from the first rows, then holds every row to them."""

    _separator = ","

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source, self._options, self._decimal = source, options, options.decimal
        self.has_header, self.dates, self.wanted = True, {}, options.span.rows

    @abstractmethod
    def _first_rows(self) -> Raw:
        """At least ``SAMPLE_ROWS`` rows if they are at hand, with every column."""

    @abstractmethod
    def _all_rows(self, verbatim: Collection[str]) -> Iterator[Raw]:
        """Every row, with at least the expected and ``verbatim`` columns."""

    def _name_columns(self, names: Sequence[str]) -> None:
        require_few_columns(len(names))
        names = lookalikes.replaced(pl.Series(names, dtype=pl.String)).to_list()
        self.names = [name or str(place) for place, name in enumerate(names, 1)]
        require_distinct(self.names)

    @cached_property
    def _sample(self) -> tuple[Chunk, dict[str, pl.Series]]:
        chunk = self._without_malformed(*self._first_rows())
        return chunk, _cells(chunk._replace(frame=chunk.frame.head(SAMPLE_ROWS)))

    def is_empty(self) -> bool:
        chunk, faults = self._first_rows()
        return not (len(chunk.frame) or faults) and (
            bool(self._source.container) or self._source.is_spent
        )

    def kinds(self, names: Sequence[str]) -> dict[str, Kind]:
        columns = {name: self._sample[1][name] for name in names}
        texts = [column for column in columns.values() if column.dtype == pl.String]
        plain = {column.name for column in compress(texts, spelling.plainly_numeric(texts))}
        return {name: "number" if name in plain else _kind_of(own) for name, own in columns.items()}

    def expect(self, kinds: Mapping[str, Kind]) -> None:
        super().expect(kinds)
        self._settle_decimal([self._sample[1][n] for n, kind in kinds.items() if kind == "number"])
        if self._decimal == "," and "decimal commas" not in self.notes:
            self.notes.append("decimal commas")
        for name, earlier in self.dates.items():
            self.dates[name] = self._date_format(self._sample[1][name], earlier)
            note = f"day numbers in {quoted(name)} read as dates"
            if self.dates[name] == day_numbers.FORMAT and note not in self.notes:
                self.notes.append(note)

    def holds_day_numbers(self, name: str) -> bool:
        column, given = as_text_column(self._sample[1][name]), self._options.day_numbers
        if given is None and day_numbers.fit(column, recent=True):
            raise InputError(
                f"column {quoted(name)}: {quoted(trimmed(column).drop_nulls()[0])} could be a "
                "spreadsheet's date or a plain number. Give --day-numbers or --no-day-numbers"
            )
        return bool(given) and day_numbers.fit(column)

    def _date_format(self, column: pl.Series, earlier: str | None) -> str | None:
        given = self._options.day_numbers
        may_count_days = earlier in ("ymd", "dmy", "mdy", day_numbers.FORMAT) and given is not False
        if may_count_days and day_numbers.fit(as_text_column(column), recent=not given):
            return day_numbers.FORMAT
        try:
            found = infer_format(as_text_column(column), self._options.date_order or earlier)
        except AmbiguousDatesError:
            if earlier:
                raise
            return None  # so the text stays as it is, for whoever needs it as dates to ask
        return found or ("ymd" if earlier == day_numbers.FORMAT else earlier)

    def _settle_decimal(self, columns: list[pl.Series]) -> None:
        if self._decimal is None:
            texts = (column for column in columns if column.dtype == pl.String)
            self._decimal = spelling.guess_decimal(texts, self._separator)

    def sample(self, name: str) -> pl.Series:
        first, columns = self._sample
        alone = Chunk(columns[name].to_frame(), pl.DataFrame(), first.locate, first.quote)
        skipping = self._options.skips_bad_rows
        return sift(alone, lambda chunk: self._convert(chunk.frame.to_series()), skipping)[1]

    def chunks(self, verbatim: Collection[str] = ()) -> Iterator[Chunk]:
        end, wanted = 0, range(sys.maxsize)[self.wanted]
        # A later span of text comes after the top block, which has served for the layout.
        top = bool(self._options.span.start and not self._source.container)
        for chunk, faults in islice(self._all_rows(verbatim), top, None):
            self.__dict__.pop("_sample", None)
            size = len(chunk.frame)
            rows, end = range(max(wanted.start - end, 0), min(wanted.stop - end, size)), end + size
            if not rows:
                continue
            kept = [as_text_column(chunk.frame.get_column(name)) for name in verbatim]
            chunk = chunk._replace(verbatim=pl.DataFrame(kept), end=end)
            if len(rows) < size:
                chunk = chunk.take(np.arange(rows.start, rows.stop))
                faults = [
                    RowError(e.row - rows.start, e.column, e.problem)
                    for e in faults
                    if e.row in rows
                ]
            chunk = self._without_malformed(chunk, faults)
            chunk, frame = sift(chunk, self._convert_all, self._options.skips_bad_rows)
            yield chunk._replace(frame=frame)
            if end >= wanted.stop:
                return

    def _without_malformed(self, chunk: Chunk, faults: list[RowError]) -> Chunk:
        if faults and not self._options.skips_bad_rows:
            raise InputError(faults[0].at(chunk.locate(faults[0].row)))
        return chunk.without(faults) if faults else chunk

    def _convert_all(self, chunk: Chunk) -> pl.DataFrame:
        cells = _cells(chunk)
        self._settle_decimal([cells[n] for n, kind in self._kinds.items() if kind == "number"])
        columns = [self._convert(cells[name]) for name in self._kinds]
        return pl.DataFrame(columns or None, height=len(chunk.frame))

    def _convert(self, column: pl.Series) -> pl.Series:
        kinds = self._kinds
        if kinds[column.name] == "unknown":
            kinds[column.name] = _kind_of(column)
            self._settle_decimal([column] if kinds[column.name] == "number" else [])
        if kinds[column.name] == "unknown":
            return trimmed(as_text_column(column))
        if kinds[column.name] == "text":
            text, form = as_text_column(column), self.dates.get(column.name)
            return day_numbers.as_dates(text) if form == day_numbers.FORMAT else respelt(text, form)
        if not is_numeric(column.dtype):
            column = spelling.parse(as_text_column(column), self._decimal)
        if self._options.skips_bad_rows and column.dtype.is_float():  # all at once, for speed
            refuse_cells(column, column.is_infinite().arg_true(), "is not a finite number")
        return column

    def progress(self) -> float | None:
        return self._source.progress()


def require_few_columns(width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(f"there are {width:,} columns, and the limit is {MOST_COLUMNS:,}")


def _cells(chunk: Chunk) -> dict[str, pl.Series]:
    cells = {column.name: column for column in chunk.frame}
    for name, column in cells.items() if chunk.has_lookalikes else ():
        if column.dtype in (pl.String, pl.Categorical):
            cells[name] = lookalikes.replaced(as_text_column(column))
    return cells


def _kind_of(column: pl.Series) -> Kind:
    if column.dtype == pl.String:
        return spelling.kind_of(column)
    return (
        "number" if is_numeric(column.dtype) else "unknown" if column.dtype == pl.Null else "text"
    )
