"""CSV and its relatives."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from regretless._ground.errors import InputError, RowError
from regretless._ground.threads import mapped
from regretless._readers import spelling
from regretless._readers.cells import CellReader
from regretless._readers.layout import SEPARATORS, find_layout, guess_separator
from regretless._readers.source import Source
from regretless._readers.table import SAMPLE_ROWS, ReadOptions
from regretless._readers.text_blocks import Text, TextBlock, top_of
from regretless._readers.typed import Raw, TypedTable, require_few_columns

_LAYOUT_ROWS = 200


class DelimitedTable(TypedTable):
    def __init__(self, source: Source, options: ReadOptions, text: Text) -> None:
        super().__init__(source, options)
        first, self._blocks = text.first, text.rest
        self._separator = options.separator or guess_separator(text.top)
        self._cells = CellReader(source.name, self._separator, options.skips_bad_rows)
        for block in (top_of(first, _LAYOUT_ROWS), first):
            rows = list(islice(self._cells.rows(block, strict=False), _LAYOUT_ROWS + 1))
            if len(rows) > _LAYOUT_ROWS or block is first:
                break
        rows = rows[:_LAYOUT_ROWS]
        if not rows:
            raise InputError(f"{source.name} is empty")
        require_few_columns(max(len(cells) for _, cells in rows))
        names, self.has_header, line, skipped, has_units = find_layout(rows, options.header)
        self._name_columns(names)
        if line is None:
            self._first = TextBlock(b"", first.data.count(b"\n") + 1, first.is_last)
        else:
            self._first = TextBlock(first.data.split(b"\n", line - 1)[-1], line, first.is_last)
        self.notes = [
            f"separated by {SEPARATORS.get(self._separator, repr(self._separator))}",
            text.encoding,
            "with a header" if self.has_header else "no header",
            *([f"{skipped} title row{'s' * (skipped > 1)} skipped"] if skipped else []),
            *(["a row of units skipped"] if has_units else []),
        ]

    def _first_rows(self) -> Raw:
        """Text is slow to make, so only as much of the block is read as the sample needs."""
        if (top := top_of(self._first, SAMPLE_ROWS)) is not self._first:
            with suppress(InputError):  # the cut may be to blame
                chunk, faults = self._cells.read(top, self.names, {})
                if len(chunk.frame) - len(faults) > SAMPLE_ROWS:
                    return chunk, faults
        return self._cells.read(self._first, self.names, {})

    def _all_rows(self, verbatim: Collection[str]) -> Iterator[Raw]:
        numeric = [n for n, kind in self._kinds.items() if kind == "number" and n not in verbatim]
        # Polars would read 1.234 with a decimal point, which semicolons put in doubt.
        if self._decimal == "," or (self._decimal is None and self._separator == ";"):
            numeric = []
        types = {name: spelling.plain_type(self._sample[1][name]) for name in numeric}
        plain = {name: own for name, own in types.items() if own}

        def parse(block: TextBlock) -> Raw:
            chunk, faults = self._cells.read(block, self.names, plain.copy())
            # A column that turns out to have fractions must not cost every block a failed try.
            for name in [name for name, kind in plain.items() if kind == pl.Int64]:
                plain[name] = pl.Int64 if chunk.frame[name].dtype == pl.Int64 else pl.Float64
            return chunk, (faults + _totals(chunk.frame.to_series()) if block.is_last else faults)

        # Numbers are slow to parse and quick to learn. With text, a second parser would only take
        # the processor from the learner.
        each = mapped if 2 * len(plain) > len(self.names) else map
        return each(parse, chain([self._first], self._blocks))


def _totals(first_column: pl.Series) -> list[RowError]:
    if first_column.dtype == pl.String:
        totals = first_column.tail(1000).str.contains(r"(?i)^\s*(?:grand )?(?:totals?|sum):?\s*$")
        if totals.sum() == 1 and totals[-1] and len(totals) > 1:
            return [RowError(len(first_column) - 1, None, "this is a row of totals. Remove it")]
    return []
