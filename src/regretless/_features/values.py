"""Single Python values, as dicts and columns of objects hold them."""

import math
from collections.abc import Collection
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from regretless._features.columns import not_finite
from regretless._features.hashing import GAP_SPELLINGS, PADDING
from regretless._ground.errors import RowError, quoted

_MOST_REMEMBERED = 50_000


def is_gap(value: object) -> bool:
    if isinstance(value, str):
        return value.strip(PADDING) in GAP_SPELLINGS
    # pandas' NA refuses to be a truth value, so it is known by name.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_text(value: object) -> str:
    """A value of a text column, spelt as a table's column of that type would be."""
    if type(value) is str:
        return value.strip(PADDING)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value).removesuffix(".0") if value else "0"
    return str(value).strip(PADDING)


@lru_cache(_MOST_REMEMBERED, typed=True)  # or True would be taken for 1
def category_of(value: Any) -> str:
    """The text that a value of a text column stands for. It raises TypeError for a collection."""
    if isinstance(value, Collection) and not isinstance(value, str):
        raise TypeError(value)
    return "" if is_gap(value) else as_text(value)


def as_number(value: Any, column: str, row: int) -> float:
    """A value of a numeric column, with NaN for a gap."""
    try:
        number = math.nan if is_gap(value) else float(value)
    except TypeError, ValueError, OverflowError:
        raise RowError(row, column, f"{quoted(value)} is not a number") from None
    if math.isinf(number):
        raise not_finite(row, column, value)
    return number
