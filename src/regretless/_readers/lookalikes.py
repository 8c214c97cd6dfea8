"""Text that looks the same as other text: no-break spaces, and accents apart from their letters."""

import re

import polars as pl

_SPACES = "[\xa0\u202f]"
_LOOKALIKE = f"{_SPACES}|[\u0300-\u033f]"
_IN_UTF8 = (b"\xc2\xa0", b"\xe2\x80\xaf", b"\xcc")
_IN_JSON = re.compile(rb"\\u(?:00[aA]0|202[fF]|03[0-3])")


def in_block(data: bytes) -> bool:
    """Whether some cell may hold one. A search for a single byte is many times the fastest."""
    if any(mark[:1] in data and mark in data for mark in _IN_UTF8):
        return True
    return b"\\" in data and _IN_JSON.search(data) is not None


def in_frame(frame: pl.DataFrame) -> bool:
    texts = (
        column.cast(pl.String) for column in frame if column.dtype in (pl.String, pl.Categorical)
    )
    return any(column.str.contains(_LOOKALIKE).any() for column in texts)


def replaced(column: pl.Series) -> pl.Series:
    """With plain spaces, and each accent joined to its letter."""
    rows = column.str.contains(_LOOKALIKE).arg_true()
    if rows.is_empty():
        return column
    plain = column.gather(rows).str.replace_all(_SPACES, " ").str.normalize("NFC")
    return column.clone().scatter(rows, plain)
