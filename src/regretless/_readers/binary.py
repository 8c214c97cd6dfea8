"""Formats whose columns bring their own types: Parquet, and NumPy's and MATLAB's arrays."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from regretless._ground.errors import InputError
from regretless._readers import lookalikes
from regretless._readers.source import Source
from regretless._readers.table import SAMPLE_ROWS, Chunk, ReadOptions
from regretless._readers.typed import Raw, TypedTable, require_few_columns

_CHUNK_CELLS = 1 << 20


class BinaryTable(TypedTable):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self._read, self.notes, self._has_lookalikes = 0, [source.container], False
        with self._reading():
            if source.container == "Parquet":
                self._scan = pl.scan_parquet(source.file, glob=False, hive_partitioning=False)
            else:
                self._scan = _side_by_side(source).lazy()
            self._name_columns(self._scan.collect_schema().names())
            self.rows = self._scan.select(pl.len()).collect().item()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with self._source.unpacking():
                yield
        except pl.exceptions.PanicException:
            raise InputError(f"{self._source.name} is damaged or cut short") from None

    def _first_rows(self) -> Raw:
        with self._reading():
            rows = min(SAMPLE_ROWS, max(8 * _CHUNK_CELLS // max(len(self.names), 1), 100))
            frame = self._scan.head(rows).collect()
        # There is no block of text to search, so the first rows speak for the rest.
        self._has_lookalikes = lookalikes.in_frame(frame)
        return self._chunk(frame, self.names, 0)

    def _all_rows(self, verbatim: Collection[str]) -> Iterator[Raw]:
        # By position, because Polars reads some names as patterns.
        places = [j for j, name in enumerate(self.names) if name in self._kinds or name in verbatim]
        places, size = places or [0], max(_CHUNK_CELLS // (len(places) + 8), 1)
        span, self._read = self._options.span, self._options.span.start
        scan = self._scan.slice(span.start, None if span.stop is None else span.stop - span.start)
        with self._reading():
            for frame in scan.select(pl.nth(places)).collect_batches(chunk_size=size):
                yield self._chunk(frame, [self.names[j] for j in places], self._read)
                self._read += len(frame)

    def _chunk(self, frame: pl.DataFrame, names: list[str], first: int) -> Raw:
        def locate(row: int) -> str:
            return f"{self._source.name}, row {first + row + 1:,}"

        def quote(row: int) -> str:
            return ",".join("" if cell is None else str(cell) for cell in frame.row(row))

        frame.columns = names
        return Chunk(frame, pl.DataFrame(), locate, quote, has_lookalikes=self._has_lookalikes), []

    def progress(self) -> float | None:
        return self._read / self.rows if self.rows else None


def _side_by_side(source: Source) -> pl.DataFrame:
    """A file's arrays as one table. The columns of a matrix ``X`` are ``X1``, ``X2`` and so on."""
    arrays: dict[str, Any]
    if source.container == "NumPy":
        with np.load(source.file, allow_pickle=False) as archive:
            arrays = dict(archive)
    else:
        from scipy.io import loadmat

        arrays = {k: v for k, v in loadmat(source.file).items() if not k.startswith("__")}
    is_table = all(isinstance(a, np.ndarray) and a.ndim in (1, 2) for a in arrays.values())
    if not is_table or len({len(array) for array in arrays.values()}) != 1:
        raise InputError(f"the arrays in {source.name} are not columns of one length")
    columns: list[pl.Series] = []
    for name, array in arrays.items():
        matrix = array[:, None] if array.ndim == 1 else array
        require_few_columns(len(columns) + matrix.shape[1])
        for place, column in enumerate(matrix.T, 1):
            columns.append(pl.Series(f"{name}{place}" if matrix.shape[1] > 1 else name, column))
    return pl.DataFrame(columns)
