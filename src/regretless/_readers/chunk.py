"""Some rows of a file, and setting aside those that are bad."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl

from regretless._features.numbers import BadCellsError
from regretless._features.sparse_rows import Entries
from regretless._ground.errors import InputError, RowError
from regretless._ground.struct import Integers

_MOST_TRIES = 300  # for one chunk


class Sifted(NamedTuple):
    """A chunk as it was before it lost its bad rows, in whose numbering the others are."""

    whole: Chunk
    kept: Integers
    errors: list[RowError]


class Chunk(NamedTuple):
    """Some rows: as asked for, and as written."""

    frame: pl.DataFrame
    verbatim: pl.DataFrame
    #: From a row's number in this chunk to its place in the file.
    locate: Callable[[int], str]
    #: From a row's number to its text.
    quote: Callable[[int], str]
    #: The features, in a sparse format.
    entries: Entries | None = None
    sifted: Sifted | None = None
    #: Which of the files this is from, and how many of its rows have now been read.
    file: int = 0
    end: int = 0
    #: Whether the cells need ``lookalikes.replaced``.
    has_lookalikes: bool = False

    @property
    def whole(self) -> Chunk:
        return self.sifted.whole if self.sifted else self

    def take(self, rows: Integers) -> Chunk:
        return self._replace(
            frame=self.frame[rows],
            verbatim=self.verbatim[rows] if self.verbatim.width else self.verbatim,
            locate=lambda row: self.locate(int(rows[row])),
            quote=lambda row: self.quote(int(rows[row])),
            entries=self.entries and self.entries.take(rows),
        )

    def without(self, errors: Sequence[RowError]) -> Chunk:
        whole, kept, earlier = self.sifted or (self, np.arange(len(self.frame)), [])
        firsts = {error.row: error for error in reversed(errors)}
        restated = [RowError(int(kept[row]), e.column, e.problem) for row, e in firsts.items()]
        rows = np.delete(np.arange(len(kept)), list(firsts))
        return self.take(rows)._replace(sifted=Sifted(whole, kept[rows], earlier + restated))

    def spread(self, answers: pl.DataFrame) -> pl.DataFrame:
        """From an answer for each good row to a line for each row, verbatim cells first."""
        if self.sifted:
            places = pl.Series([None] * len(self.whole.frame), dtype=pl.UInt32)
            if len(answers):
                places = places.scatter(self.sifted.kept, np.arange(len(answers)))
            answers = pl.DataFrame([column.gather(places) for column in answers])
        return pl.DataFrame([*self.whole.verbatim, *answers])


@contextmanager
def located(locate: Callable[[int], str]) -> Iterator[None]:
    """Restate errors about a chunk's rows in terms of the file."""
    try:
        yield
    except RowError as error:
        raise InputError(error.at(locate(error.row))) from None


def sift[Result](
    chunk: Chunk, check: Callable[[Chunk], Result], skipping: bool
) -> tuple[Chunk, Result]:
    """``check(chunk)``, which must change nothing. If ``skipping``, without the rows it refuses."""
    tries = 0
    while True:
        with located(chunk.locate):
            try:
                return chunk, check(chunk)
            except RowError as error:
                if not skipping:
                    raise
                if (tries := tries + 1) > _MOST_TRIES + chunk.frame.width:
                    advice = "There are too many different bad values near it to skip"
                    raise RowError(error.row, error.column, f"{error.problem}. {advice}") from None
                chunk = chunk.without(_with_its_like(error, chunk.frame))


def _with_its_like(error: RowError, frame: pl.DataFrame) -> list[RowError]:
    """A bad cell, and others that would otherwise each cost a check of the whole chunk."""
    if isinstance(error, BadCellsError):
        return error.each()
    if error.column not in frame.columns:
        return [error]
    later = frame.get_column(error.column)[error.row :]
    rows = later.eq_missing(later[:1]).arg_true() + error.row
    return [RowError(row, error.column, error.problem) for row in rows]
