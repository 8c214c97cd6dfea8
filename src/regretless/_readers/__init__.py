"""Floor 5: files as tables, a block at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

from regretless._readers.delimited import DelimitedTable
from regretless._readers.parquet import ParquetTable
from regretless._readers.source import open_source
from regretless._readers.table import Chunk, Kind, ReadOptions, Table

__all__ = ["Chunk", "Kind", "ReadOptions", "Table", "open_table"]


@contextmanager
def open_table(path: str, options: ReadOptions) -> Iterator[Table]:
    """A file, or ``-`` for standard input. Its content decides the format, not its name."""
    with open_source(path) as source:
        yield ParquetTable(source) if source.is_parquet else DelimitedTable(source, options)
