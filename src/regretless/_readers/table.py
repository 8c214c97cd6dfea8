"""What every format offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from regretless._readers.chunk import Chunk, located
from regretless._readers.pipe import Stop

__all__ = ["SAMPLE_ROWS", "Chunk", "Kind", "ReadOptions", "Table", "located"]

#: A column is ``unknown`` while it has shown only gaps.
type Kind = Literal["number", "text", "unknown"]

#: How many rows types are inferred from.
SAMPLE_ROWS = 10_000


class Span(NamedTuple):
    """Part of a file: bytes of text, from the start of ``line``, or rows of Parquet."""

    start: int = 0
    stop: int | None = None
    line: int = 1
    #: The rows to give, counted within that part.
    rows: slice = slice(0, None)


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what would otherwise be inferred. Those left out of ``repr`` are no guesses."""

    separator: str | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    #: Settles dates such as 01/02/2024: ``dmy``, ``mdy`` or ``ymd``.
    date_order: str | None = None
    format: str | None = None
    sheet: str | None = None
    #: Whether times such as 45292.5 are a spreadsheet's dates.
    day_numbers: bool | None = None
    #: Set bad rows aside in ``Chunk.sifted``, and list them in the file ``rejects``.
    skips_bad_rows: bool = field(default=False, repr=False)
    rejects: str | None = field(default=None, repr=False)
    #: Whether the caller can use ``Chunk.entries``, and so LIBSVM and Vowpal Wabbit text.
    takes_sparse: bool = field(default=False, repr=False)
    #: Whether a column that turns up late, in JSON Lines or a later file, may go unread.
    ignores_new_columns: bool = field(default=False, repr=False)
    #: Seconds for which a pipe's first rows are gathered, to infer its layout and types from.
    patience: float = field(default=0.2, repr=False)
    #: The layout and types still come from the top of the file.
    span: Span = field(default=Span(), repr=False)
    stop: Stop = field(default_factory=Stop, repr=False, compare=False)


class Table(ABC):
    #: The header's names, or positions from 1. A caller may rename them before reading.
    names: list[str]
    has_header: bool
    #: What was inferred about the file, in words.
    notes: list[str]
    #: Text columns whose dates are to come year first, each with its format in earlier files or
    #: None. ``expect`` puts this file's format there.
    dates: dict[str, str | None]
    #: ``libsvm`` or ``vw`` if the features come as ``Chunk.entries``.
    sparse_format: str | None = None
    #: The rows that ``chunks`` gives. Those above have been learnt.
    wanted = slice(0, None)

    def allow(self, names: Sequence[str]) -> None:  # noqa: B027
        """Add columns that the first rows lack, if the format leaves out a gap's name."""

    def is_empty(self) -> bool:
        """Whether it is known to have no row."""
        return False

    @abstractmethod
    def kinds(self, names: Sequence[str]) -> dict[str, Kind]:
        """What the first rows suggest for these columns."""

    @abstractmethod
    def holds_day_numbers(self, name: str) -> bool:
        """Whether a column of times is a spreadsheet's dates. In doubt, it asks for the option."""

    def expect(self, kinds: Mapping[str, Kind]) -> None:
        """Say which columns to read, and as what."""
        self._kinds = dict(kinds)

    @abstractmethod
    def sample(self, name: str) -> pl.Series:
        """An expected column's first values."""

    @abstractmethod
    def chunks(self, verbatim: Collection[str] = ()) -> Iterator[Chunk]:
        """The whole table, once."""

    @abstractmethod
    def progress(self) -> float | None:
        """The share read so far, if the size is known."""
