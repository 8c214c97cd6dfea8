"""Parquet, whose columns bring their own types."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from regretless._features.tables import as_text_column, is_numeric
from regretless._ground.errors import InputError
from regretless._readers.source import Source
from regretless._readers.table import Chunk, Kind, Table

_CHUNK_CELLS = 1 << 20
_SAMPLE_ROWS = 10_000


class ParquetTable(Table):
    def __init__(self, source: Source) -> None:
        self._name, self._read = source.name, 0
        with self._reading():
            path = Path(source.path).resolve()
            self._scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            self._schema = self._scan.collect_schema()
            self._rows = self._scan.select(pl.len()).collect().item()
        self.names, self.has_header, self.notes = self._schema.names(), True, ["Parquet"]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self._name} is damaged or cut short: {reason}") from None

    def kinds(self, names: Sequence[str]) -> dict[str, Kind]:
        return {name: "number" if is_numeric(self._schema[name]) else "text" for name in names}

    def sample(self, name: str) -> pl.Series:
        with self._reading():
            first = self._scan.select(pl.nth(self.names.index(name))).head(_SAMPLE_ROWS)
            return self._convert(first.collect().to_series())

    def chunks(self, verbatim: Collection[str] = ()) -> Iterator[Chunk]:
        # By position, because Polars reads some names as patterns.
        places = [j for j, name in enumerate(self.names) if name in self._kinds or name in verbatim]
        size = max(_CHUNK_CELLS // (len(places) + 8), 1)
        with self._reading():
            for frame in self._scan.select(pl.nth(places)).collect_batches(chunk_size=size):
                columns = [self._convert(frame[name]) for name in self._kinds]
                kept = pl.DataFrame([as_text_column(frame[name]) for name in verbatim])
                yield Chunk(pl.DataFrame(columns), kept, partial(self._locate, self._read))
                self._read += len(frame)

    def _convert(self, column: pl.Series) -> pl.Series:
        return as_text_column(column) if self._kinds[column.name] == "text" else column

    def _locate(self, first: int, row: int) -> str:
        return f"{self._name}, row {first + row + 1:,}"

    def progress(self) -> float | None:
        return self._read / self._rows if self._rows else None
