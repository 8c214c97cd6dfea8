"""Numbers written as text."""

import polars as pl

from regretless._features.hashing import GAP_SPELLINGS, PADDING
from regretless._ground.errors import RowError, quoted

#: Among numbers these too can only mean a missing value.
NUMERIC_GAPS = frozenset({gap.lower() for gap in GAP_SPELLINGS} | {"none", "-", "--", ".", "–"})  # noqa: RUF001


class BadCellsError(RowError):
    """A column's first bad cell. It knows the others, so that they can be skipped in one go."""

    rows: pl.Series
    cells: pl.Series
    complaint: str

    def each(self) -> list[RowError]:
        pairs = zip(self.rows, self.cells, strict=True)
        return [
            RowError(row, self.column, f"{quoted(cell)} {self.complaint}") for row, cell in pairs
        ]


def refuse_cells(column: pl.Series, rows: pl.Series, complaint: str) -> None:
    """Raise if there are any ``rows``."""
    if len(rows):
        error = BadCellsError(rows[0], column.name, f"{quoted(column[rows[0]])} {complaint}")
        error.rows, error.cells, error.complaint = rows, column.gather(rows), complaint
        raise error


def trimmed(column: pl.Series) -> pl.Series:
    """A text column without padding, and with null for every spelling of a gap."""
    return column.str.strip_chars(PADDING).replace(GAP_SPELLINGS, None)


def to_numbers(column: pl.Series, plain: pl.Series | None = None) -> pl.Series:
    """Parse a text column, or name its first cell that is neither a number nor a gap.

    ``plain`` is the same column respelt with a decimal point and no thousands marks.
    """
    text = (column if plain is None else plain).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    unread = (numbers.is_null() & column.is_not_null()).arg_true()
    words = column.gather(unread).str.strip_chars().str.to_lowercase()
    truths = words.replace_strict({"true": 1.0, "false": 0.0}, default=None)
    wrong = unread.filter(truths.is_null() & ~words.is_in(list(NUMERIC_GAPS)))
    refuse_cells(column, wrong, "is not a number")
    return numbers.scatter(unread, truths)
