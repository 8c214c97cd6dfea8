"""Floor 5: files as tables, a block at a time."""

from regretless._readers.formats import open_table
from regretless._readers.table import Chunk, Kind, ReadOptions, Table

__all__ = ["Chunk", "Kind", "ReadOptions", "Table", "open_table"]
