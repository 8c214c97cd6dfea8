"""What every format offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from regretless._ground.errors import InputError, RowError

#: A column is ``unknown`` while it has shown only gaps.
Kind = Literal["number", "text", "unknown"]


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what would otherwise be inferred."""

    separator: str | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    #: Settles dates such as 01/02/2024: ``dmy``, ``mdy`` or ``ymd``.
    date_order: str | None = None
    #: Seconds for which a pipe's first rows are gathered, to infer its layout and types from.
    patience: float = 0.2


class Chunk(NamedTuple):
    """Some rows: as asked for, and as written."""

    frame: pl.DataFrame
    verbatim: pl.DataFrame
    #: From a row's number in this chunk to its place in the file.
    locate: Callable[[int], str]


@contextmanager
def located(locate: Callable[[int], str]) -> Iterator[None]:
    """Restate errors about a chunk's rows in terms of the file."""
    try:
        yield
    except RowError as error:
        raise InputError(error.at(locate(error.row))) from None


class Table(ABC):
    #: The header's names, or positions from 1. A caller may rename them before reading.
    names: list[str]
    has_header: bool
    #: What was inferred about the file, in words.
    notes: list[str]

    @abstractmethod
    def kinds(self, names: Sequence[str]) -> dict[str, Kind]:
        """What the first rows suggest for these columns."""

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
