"""CSV and its relatives."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, islice

import polars as pl

from regretless._features.columns import MOST_COLUMNS, require_distinct
from regretless._features.numbers import trimmed
from regretless._ground.errors import InputError, RowError
from regretless._ground.threads import mapped
from regretless._readers import spelling
from regretless._readers.cells import CellReader
from regretless._readers.layout import SEPARATORS, find_layout, guess_separator
from regretless._readers.source import Source
from regretless._readers.table import Chunk, Kind, ReadOptions, Table, located
from regretless._readers.text_blocks import TextBlock, TextBlocks

_LAYOUT_BYTES, _LAYOUT_ROWS = 1 << 16, 200
_SAMPLE_ROWS = 10_000


class DelimitedTable(Table):
    """Infers its layout and types from the first block, then holds every block to them."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source, self._decimal = source, options.decimal
        text = TextBlocks(source, options.encoding, options.patience)
        self._blocks = iter(text)
        first = next(self._blocks)
        top = first.data[:_LAYOUT_BYTES].decode(errors="replace")
        if "\0" in top:
            raise InputError(f"{source.name} is not CSV text or Parquet")
        whole_lines = top if len(first.data) <= _LAYOUT_BYTES else top[: top.rfind("\n") + 1] or top
        self._separator = options.separator or guess_separator(whole_lines)
        self._cells = CellReader(source.name, self._separator)
        rows = list(islice(self._cells.rows(first, strict=False), _LAYOUT_ROWS))
        if not rows:
            raise InputError(f"{source.name} is empty")
        if (width := max(len(cells) for _, cells in rows)) > MOST_COLUMNS:
            raise InputError(f"there are {width:,} columns, and the limit is {MOST_COLUMNS:,}")
        self.names, self.has_header, line, skipped = find_layout(rows, options.header)
        require_distinct(self.names)
        data = b"" if line is None else first.data.split(b"\n", line - 1)[-1]
        self._first = TextBlock(data, line or 1, first.is_last)
        self.notes = [
            f"separated by {SEPARATORS.get(self._separator, repr(self._separator))}",
            text.encoding,
            "with a header" if self.has_header else "no header",
            *([f"{skipped} title row{'s' * (skipped > 1)} skipped"] if skipped else []),
        ]

    @cached_property
    def _sample(self) -> dict[str, pl.Series]:
        frame = self._cells.frame(self._first, self.names, set()).head(_SAMPLE_ROWS)
        return {column.name: column for column in frame}

    def kinds(self, names: Sequence[str]) -> dict[str, Kind]:
        return {name: spelling.kind_of(self._sample[name]) for name in names}

    def expect(self, kinds: Mapping[str, Kind]) -> None:
        super().expect(kinds)
        if self._decimal is None:
            numeric = (self._sample[name] for name, kind in kinds.items() if kind == "number")
            self._decimal = spelling.guess_decimal(numeric, self._separator)
        if self._decimal == ",":
            self.notes.append("decimal commas")

    def sample(self, name: str) -> pl.Series:
        with located(partial(self._cells.locate, self._first)):
            return self._convert(self._sample[name])

    def chunks(self, verbatim: Collection[str] = ()) -> Iterator[Chunk]:
        numeric = [name for name, kind in self._kinds.items() if kind == "number"]
        plain = {name for name in numeric if spelling.is_plain(self._sample[name])}
        plain = set() if self._decimal == "," else plain - set(verbatim)
        del self._sample

        def parse(block: TextBlock) -> tuple[TextBlock, pl.DataFrame]:
            return block, self._cells.frame(block, self.names, plain)

        for block, frame in mapped(parse, chain([self._first], self._blocks)):
            locate = partial(self._cells.locate, block)
            cells = {c.name: c for c in frame}
            with located(locate):
                if block.is_last:
                    _refuse_totals(cells[self.names[0]])
                columns = [self._convert(cells[name]) for name in self._kinds]
            if len(cells[self.names[0]]):
                yield Chunk(
                    pl.DataFrame(columns), pl.DataFrame([cells[n] for n in verbatim]), locate
                )

    def _convert(self, column: pl.Series) -> pl.Series:
        kinds = self._kinds
        if kinds[column.name] == "unknown":
            kinds[column.name] = spelling.kind_of(column)
        if kinds[column.name] == "unknown":
            return trimmed(column)
        if kinds[column.name] == "text" or column.dtype == pl.Float64:
            return column
        return spelling.parse(column, self._decimal)

    def progress(self) -> float | None:
        return self._source.progress()


def _refuse_totals(first_column: pl.Series) -> None:
    if first_column.dtype == pl.String:
        totals = first_column.tail(1000).str.contains(r"(?i)^\s*(?:grand )?(?:totals?|sum):?\s*$")
        if totals.sum() == 1 and totals[-1] and len(totals) > 1:
            raise RowError(len(first_column) - 1, None, "this is a row of totals. Remove it")
