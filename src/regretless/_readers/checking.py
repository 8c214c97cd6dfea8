"""Checking chunks ahead of the job that uses them, and listing the rows that fail."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from regretless._ground.threads import ahead
from regretless._readers.chunk import Chunk, sift

REJECT_COLUMNS = dict.fromkeys(("place", "column", "problem", "row"), pl.String)


def as_prepared(_chunk: Chunk, prepared: Any) -> Any:
    return prepared


def checked(
    chunks: Iterator[Chunk],
    prepare: Callable[[Chunk], Any],
    check: Callable[[Chunk, Any], Any],
    skipping: bool,
    idle: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Chunk, Any]]:
    """Each chunk with ``check(chunk, prepare(chunk))``, or with None if no row of it is left.

    Either function may raise ``RowError``, and neither may change the job. ``prepare`` runs ahead
    on another thread, so only ``check`` may read learnt state.
    """
    ready = ((chunk, None) if skipping else sift(chunk, prepare, False) for chunk in chunks)
    for chunk, prepared in ahead(ready, idle):

        def finish(chunk: Chunk, prepared: Any = prepared) -> Any:
            if not len(chunk.frame):
                return None
            return check(chunk, prepare(chunk) if skipping else prepared)

        yield sift(chunk, finish, skipping)


def rejects_of(chunk: Chunk) -> pl.DataFrame:
    """A line for each row that has been set aside."""
    whole, errors = chunk.whole, chunk.sifted.errors if chunk.sifted else []
    errors = sorted(errors, key=lambda error: error.row)
    rows = [(whole.locate(e.row), e.column, e.problem, whole.quote(e.row)) for e in errors]
    return pl.DataFrame(rows, REJECT_COLUMNS, orient="row")
