"""Which text columns hold numbers, and how those are spelt."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from regretless._features.numbers import NUMERIC_GAPS, to_numbers, trimmed
from regretless._ground.errors import InputError, quoted
from regretless._readers.table import Kind

_SPACES = " '’\xa0\u202f"  # noqa: RUF001
_CURRENCY = "$€£¥"
_CODE = r"^(?:0\d+|\d{16,})$"


def _pattern(decimal: str) -> str:
    marks = f"[{_SPACES}{',' if decimal == '.' else '.'}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{marks}\d{{2,3}})*{marks}\d{{3}}|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    amount = rf"[{_CURRENCY}]?\s?-?{digits}\s?[%{_CURRENCY}]?"
    return rf"^(?:[-+−]?{amount}|\({amount}\))$"  # noqa: RUF001


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}


def _present(column: pl.Series) -> pl.Series:
    values = column.drop_nulls().str.strip_chars()
    return values.filter(~values.str.to_lowercase().is_in(list(NUMERIC_GAPS)))


def plainly_numeric(columns: Sequence[pl.Series]) -> list[bool]:
    """Which text columns are numbers beyond doubt. All are tried at once, as calls are costly."""
    if not (columns and len(columns[0])):
        return [False] * len(columns)
    cells = pl.concat(columns)
    is_number = cells.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    is_fine = cells.is_null() | (is_number & ~cells.str.contains(_CODE))
    fine, numbers = (own.to_numpy().reshape(len(columns), -1) for own in (is_fine, is_number))
    return np.logical_and(fine.all(axis=1), numbers.any(axis=1)).tolist()


def kind_of(column: pl.Series) -> Kind:
    """A mostly numeric column is numeric, so that its stray text is reported and not learnt."""
    plain = is_plain(column)
    values = column.drop_nulls() if plain else _present(column)
    if values.is_empty():
        return "unknown" if trimmed(column).null_count() == len(column) else "text"
    if values.str.contains(_CODE).any() and values.str.contains(r"^\d+$").all():
        return "text"  # codes: as numbers they would lose their zeros or their last digits
    if plain and values.cast(pl.Float64).is_finite().all():
        return "number"
    distinct = values.unique()
    lengths = distinct.str.len_bytes()
    if lengths.n_unique() == 1 and distinct.str.contains(r"^[0-9A-Za-z]{6,}$").all():
        return "text"  # hexadecimal codes, some of which read as numbers
    if 2 * _is_number(distinct).sum() >= len(distinct) and 2 * _is_number(values).sum() > len(
        values
    ):
        return "number"
    units = distinct.str.extract(r"^[-+]?\d[\d.,]*\s?([^\d\s.,-]{1,5})$")
    if len(distinct) > 12 and not units.has_nulls() and units.n_unique() == 1:
        raise InputError(
            f"column {quoted(column.name)} holds numbers with a unit, such as {quoted(values[0])}. "
            "Remove the unit, or name the column in --categorical or --ignore"
        )
    return "text"


def _is_number(values: pl.Series) -> pl.Series:
    spelt = values.str.contains(f"{_PATTERNS['.']}|{_PATTERNS[',']}")
    return spelt | values.str.contains(r"(?i)^(?:true|false|[-+]?inf(?:inity)?)$")


def guess_decimal(columns: Iterable[pl.Series], separator: str) -> str | None:
    """The decimal mark of these numeric columns, or None if nothing shows it."""
    votes, doubt, columns = dict.fromkeys(_PATTERNS, 0), None, list(columns)
    are_plain = bool(columns) and is_plain(pl.concat(columns))
    for column in columns:
        marked = column.filter(column.str.contains("[.,]")).str.strip_chars()
        point, comma = (marked.str.contains(_PATTERNS[decimal]) for decimal in ".,")
        votes["."] += int((point & ~comma).sum())
        votes[","] += int((comma & ~point).sum())
        if are_plain and votes["."]:  # no comma is left to outvote it
            break
        # Without semicolons, 1.234 has only one everyday meaning.
        either = marked.filter(point & comma & (marked.str.contains(",") | (separator == ";")))
        if doubt is None and len(either):
            doubt = either
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubt is not None:
        raise InputError(
            f"column {quoted(doubt.name)}: {quoted(doubt[0])} could have a decimal mark or a "
            "thousands mark. Give --decimal . or --decimal ,"
        )
    return None


def is_plain(column: pl.Series) -> bool:
    """Whether every cell is a number as programs write them, or empty."""
    return column.cast(pl.Float64, strict=False).null_count() == column.null_count()


def plain_type(column: pl.Series) -> type[pl.DataType] | None:
    """The type that Polars could parse a column as. Whole numbers take half as long."""
    for kind in (pl.Int64, pl.Float64):
        if column.cast(kind, strict=False).null_count() == column.null_count():
            return kind
    return None


def parse(column: pl.Series, decimal: str | None) -> pl.Series:
    """Numbers from text, allowing thousands marks, currency signs and percentages."""
    text = column.str.strip_chars()
    unread = text.filter(text.cast(pl.Float64, strict=False).is_null())
    if decimal != "," and not unread.str.contains(r"\d").any():
        return to_numbers(column)
    fits = text.str.contains(_PATTERNS[decimal or "."])
    if decimal is None:  # a comma could be either mark
        fits &= ~text.str.contains(",")
    marks = "." if decimal == "," else ","
    plain = text.str.replace_all(rf"[{_SPACES}{_CURRENCY}{marks}%)]", "").str.replace(r"^[(−]", "-")  # noqa: RUF001
    # What does not fit is left to be refused, even if it is a number in the other style.
    unfit = text.str.replace(".", "?", literal=True) if decimal == "," else text
    numbers = to_numbers(column, plain.str.replace(",", ".").zip_with(fits.fill_null(False), unfit))
    return (numbers / 100).zip_with(text.str.ends_with("%").fill_null(False), numbers)
