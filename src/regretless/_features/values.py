"""Single Python values, as dicts and columns of objects hold them."""

import math
from numbers import Real
from typing import Any

from regretless._features.columns import not_finite
from regretless._features.hashing import GAP_SPELLINGS, PADDING
from regretless._ground.errors import RowError, quoted


def is_gap(value: object) -> bool:
    if isinstance(value, str):
        return value.strip(PADDING) in GAP_SPELLINGS
    # pandas' NA refuses to be a truth value, so it is known by name.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_text(value: object) -> str:
    """A value of a text column, spelt as a table's column of that type would be."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value).strip(PADDING)


def as_number(value: Any, column: str, row: int) -> float:
    """A value of a numeric column, with NaN for a gap."""
    try:
        number = math.nan if is_gap(value) else float(value)
    except (TypeError, ValueError, OverflowError):
        raise RowError(row, column, f"{quoted(value)} is not a number") from None
    if math.isinf(number):
        raise not_finite(row, column, value)
    return number
