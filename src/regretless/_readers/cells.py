"""A block of delimited text as cells: quickly when it is regular, and carefully when not."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl

from regretless._features.cursor import count
from regretless._ground.errors import InputError, RowError
from regretless._readers import lookalikes
from regretless._readers.chunk import Chunk
from regretless._readers.text_blocks import LONGEST_LINE, TextBlock, decoded
from regretless._readers.typed import Raw

type Schema = Mapping[str, type[pl.DataType]]

_MOST_PADDING = 1 << 25  # cells that a block's short rows may lack between them


class CellReader:
    """Rows with nothing in any cell are skipped, by both routes alike."""

    def __init__(self, name: str, separator: str, skipping: bool) -> None:
        self._name, self._separator, self._skipping = name, separator, skipping
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))

    def rows(self, block: TextBlock, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line that it starts on."""
        lines = io.StringIO(decoded(self._name, block), newline="\n")
        reader = csv.reader(lines, delimiter=self._separator, strict=strict, skipinitialspace=True)
        line = block.first_line
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line, cells
                line = block.first_line + reader.line_num
        except csv.Error as error:
            problem = "a quote is never closed" if "end of data" in str(error) else str(error)
            raise InputError(f"{self._name}, line {line:,}: {problem.split(' - ')[0]}") from None

    def read(self, block: TextBlock, names: Sequence[str], numeric: Schema) -> Raw:
        """The ``numeric`` columns come as numbers if all of them are plain ones, else as text."""
        rows = cache(lambda: list(self.rows(block)))

        def locate(row: int) -> str:
            return f"{self._name}, line {rows()[row][0]:,}"

        def quote(row: int) -> str:
            csv.writer(text := io.StringIO(), delimiter=self._separator).writerow(rows()[row][1])
            return text.getvalue().removesuffix("\r\n")

        empty = Chunk(pl.DataFrame(), pl.DataFrame(), locate, quote)
        chunk = empty._replace(has_lookalikes=lookalikes.in_block(block.data))
        floats = dict.fromkeys(numeric, pl.Float64)
        for types in dict.fromkeys(tuple(own.items()) for own in (numeric, floats, {})):
            schema = dict.fromkeys(names, pl.String) | dict(types)
            if (frame := self._read_regular(block.data, schema)) is not None:
                return chunk._replace(frame=frame), []
        frame, faults = self._read_carefully(block, names)
        return chunk._replace(frame=frame), faults

    def _read_regular(self, data: bytes, schema: Schema) -> pl.DataFrame | None:
        separator, width = self._separator.encode(), len(schema)
        if width > 64 and width * count(data, b"\n") > len(data) + _MOST_PADDING:
            return None  # Polars would pad every short line to the full width
        quotes = np.flatnonzero(np.frombuffer(data, np.uint8) == ord('"')) if b'"' in data else None
        if quotes is not None and not _are_orderly(data, quotes, separator):
            return None
        # Polars would take the width from the first row, and some first bytes for compression.
        header = separator.join(b"c%d" % place for place in range(width)) + b"\n"
        own = dict(
            zip(header.decode().strip().split(self._separator), schema.values(), strict=True)
        )
        try:
            frame = pl.read_csv(header + data, separator=self._separator, schema=own)
        except pl.exceptions.PolarsError:
            return None
        frame.columns = list(schema)
        if not frame.to_series(width - 1).has_nulls() and not _may_have_blank_rows(frame):
            return frame
        # Polars pads a short row, and an empty line, with nulls. Counting separators finds them.
        separators = count(data, separator)
        if quotes is not None:
            places = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(separator))
            separators = int((np.searchsorted(quotes, places) % 2 == 0).sum())
        if separators != (width - 1) * len(frame):
            return None
        cells = (pl.nth(j) for j in range(width))
        blanks = [
            cell.is_null() if kind != pl.String else cell.fill_null("").str.strip_chars() == ""
            for cell, kind in zip(cells, schema.values(), strict=True)
        ]
        return frame.filter(~pl.all_horizontal(blanks))

    def _read_carefully(
        self, block: TextBlock, names: Sequence[str]
    ) -> tuple[pl.DataFrame, list[RowError]]:
        rows: list[list[str]] = []
        faults, width, padding = [], len(names), 0
        for line, cells in self.rows(block):
            if len(cells) < width or "".join(cells[width:]).strip():
                size = f"{len(cells):,} cell{'s' * (len(cells) != 1)}"
                problem = f"the row has {size}, and the table has {width:,} columns"
                padding += max(width - len(cells), 0)
                if not self._skipping or padding > _MOST_PADDING:
                    raise InputError(f"{self._name}, line {line:,}: {problem}")
                faults.append(RowError(len(rows), None, problem))
            rows.append(cells[:width] + [""] * (width - len(cells)))
        return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row"), faults


def _may_have_blank_rows(frame: pl.DataFrame) -> bool:
    if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
        return False
    return bool((frame.to_series(-1).cast(pl.String).str.strip_chars() == "").any())


def _are_orderly(data: bytes, quotes: np.ndarray, separator: bytes) -> bool:
    """Whether quotes open only at the start of a cell and close only at its end."""
    padded, edges = np.frombuffer(b"\n" + data + b"\n", np.uint8), list(separator + b'"\r\n')
    outside = np.concatenate([padded[quotes[::2]], padded[quotes[1::2] + 2]])
    return len(quotes) % 2 == 0 and bool(np.isin(outside, edges).all())
