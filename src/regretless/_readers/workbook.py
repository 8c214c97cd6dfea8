"""A spreadsheet as CSV text, so that its titles, header and types are found as in any table."""

import fastexcel
import polars as pl

from regretless._ground.errors import InputError, quoted
from regretless._readers.source import Source
from regretless._readers.text_blocks import Text, TextBlock


def read_sheet(source: Source, wanted: str | None) -> tuple[str, Text]:
    """The name and text of the sheet asked for, or of the only one that shows a table."""
    with source.unpacking():
        book = fastexcel.read_excel(source.file.read_bytes())
        name = _choose(book, wanted, source.name)
        texts, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
    cells = pl.DataFrame(list(map(_in_full, texts, numbers, strict=True)))
    data = cells.write_csv(include_header=False).encode() if cells.width else b""
    return name, Text(TextBlock(data, 1, True), iter(()), "utf-8", "")


def _choose(book: fastexcel.ExcelReader, wanted: str | None, file: str) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_place = {str(place): name for place, name in enumerate(names, 1)}
        known = by_place | {name.casefold(): name for name in names}
        if wanted.casefold() in known:
            return known[wanted.casefold()]
    elif len(names) > 1:
        sheets = (book.load_sheet(name, header_row=None, n_rows=1) for name in names)
        widths = {sheet.name: sheet.width for sheet in sheets if sheet.visible == "visible"}
        # A sheet with one column is notes, if another has more.
        least = 2 if max(widths.values(), default=0) > 1 else 1
        names = [name for name, width in widths.items() if width >= least]
    if wanted is not None or len(names) > 1:
        raise InputError(f"{file} has the sheets {', '.join(map(quoted, names))}. Give --sheet")
    return (names or book.sheet_names)[0]


def _in_full(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel rounds numbers, gives a plain date a time, and a plain time a date."""
    texts = texts.cast(pl.String).str.strip_prefix("1899-12-31 ")
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    if texts.str.contains(r"^\d{4}-\d\d-\d\d ").sum() == texts.str.ends_with(" 00:00:00").sum():
        texts = texts.str.strip_suffix(" 00:00:00")
    return numbers.cast(pl.String).zip_with(rounded, texts)
