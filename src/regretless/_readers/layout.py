"""Where a table starts in a text file, what separates its cells, and whether it has a header."""

import re
from collections import Counter
from statistics import median
from typing import NamedTuple

from regretless._features.numbers import NUMERIC_GAPS
from regretless._ground.errors import InputError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

_NUMBER = re.compile(r"[-+−($€£¥ ]*([.,]?\d[\d.,' \xa0\u202f]*(e[-+]?\d+)?|inf)[ %€)]*|true|false")  # noqa: RUF001
_DASHES = re.compile(r"[\[(]?[-\u2013\u2014]+[\])]?")


class Layout(NamedTuple):
    names: list[str]
    has_header: bool
    first_data_line: int | None  # None if no row follows the header
    skipped: int  # rows above the table
    has_units: bool  # in a row below the header


def guess_separator(sample: str) -> str:
    present = [separator for separator in SEPARATORS if separator in sample]
    if len(present) < 2:
        return present[0] if present else ","
    import clevercsv  # slow to import, so only when there is a choice

    # Its time is quadratic in the length of a cell.
    shortened = re.sub(r'([^,;\t|"\r\n]{40})[^,;\t|"\r\n]+', r"\1", sample)
    try:
        dialect = clevercsv.Sniffer().sniff(shortened.replace("\0", " "), delimiters=present)
    except clevercsv.Error:
        dialect = None
    if dialect is None or dialect.delimiter not in present:
        options = " or ".join(SEPARATORS[separator] for separator in present)
        raise InputError(f"cells could be separated by {options}. Give --separator")
    return str(dialect.delimiter)


def find_layout(rows: list[tuple[int, list[str]]], header: bool | None) -> Layout:
    """``rows`` are the file's first, each with its line number."""
    table = [[cell.strip() for cell in cells] for _, cells in rows]
    usual_width = Counter(map(len, reversed(table))).most_common(1)[0][0]
    usual_fill = median(sum(map(bool, cells)) for cells in table if len(cells) == usual_width)
    numeric = [j for j in range(usual_width) if _is_numeric(table, j, usual_width)]

    def is_data(cells: list[str]) -> bool:
        return bool(numeric) and all(_could_be_number(cells, j) for j in numeric)

    def is_full(cells: list[str]) -> bool:
        has_number = any(_NUMBER.fullmatch(cells[j].lower()) for j in numeric if j < len(cells))
        sparse_data = len(cells) == usual_width and has_number and is_data(cells)
        return sparse_data or sum(map(bool, cells)) > usual_fill / 2

    start = next(place for place, cells in enumerate(table) if is_full(cells))
    # A title with separators in it can look full. It gives way to a header of the right width.
    for place in range(start, min(start + 20, len(table) - 1)):
        if len(table[place]) == usual_width:
            start = place if numeric and not is_data(table[place]) else start
            break
    if header is None:
        header = not is_data(table[start])
    cells = table[start] if header else [""] * usual_width
    while len(cells) > usual_width and not cells[-1]:
        cells.pop()
    names = [name or str(place) for place, name in enumerate(cells, 1)]
    has_units = header and _starts_with_units(table[start + 1 :], numeric)
    following = rows[start + header + has_units :]
    return Layout(names, header, following[0][0] if following else None, start, has_units)


def _starts_with_units(table: list[list[str]], numeric: list[int]) -> bool:
    """Whether the first row holds only dashes and units, and not gaps as other rows spell them."""
    if not table or len(table[0]) < 2:
        return False
    filled = {j: cell for j, cell in enumerate(table[0]) if cell}
    units = [j for j, cell in filled.items() if not _DASHES.fullmatch(cell)]
    if units:  # one word alone is likelier a bad cell
        return len(filled) > 1 and all(
            j in numeric and not _could_be_number(table[0], j) for j in units
        )
    return not any(map(set(filled.values()).intersection, table[1:]))


def _could_be_number(cells: list[str], j: int) -> bool:
    return (
        j >= len(cells)
        or cells[j].lower() in NUMERIC_GAPS
        or bool(_NUMBER.fullmatch(cells[j].lower()))
    )


def _is_numeric(table: list[list[str]], j: int, width: int) -> bool:
    """Whether a column is mostly numbers, judged by the sample's last rows."""
    cells = [cells[j].lower() for cells in (table[1:] or table)[-20:] if len(cells) == width]
    present = [cell for cell in cells if cell not in NUMERIC_GAPS]
    return bool(present) and 2 * sum(bool(_NUMBER.fullmatch(c)) for c in present) >= len(present)
