"""Single Python values, as dicts and columns of objects hold them."""

import math
from collections.abc import Callable, Collection
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from regretless._features.columns import not_finite
from regretless._features.hashing import GAP_SPELLINGS, NO_KEY, PADDING, column_key, value_key
from regretless._ground.errors import RowError, quoted

_MOST_REMEMBERED = 50_000


def is_gap(value: object) -> bool:
    if isinstance(value, str):
        return value.strip(PADDING) in GAP_SPELLINGS
    # pandas' NA refuses to be a truth value, so it is known by name.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_text(value: object) -> str:
    """A value of a text column, spelt as a table's column of that type would be."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value).strip(PADDING)


class Remembered(dict[Any, int]):
    """A function's results, kept so that asking again is a plain lookup."""

    def __init__(self, function: Callable[[Any], int]) -> None:
        self._function = function

    def __missing__(self, value: Any) -> int:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[value] = result = self._function(value)
        return result


class Keys(Remembered):
    """The keys of one text column's values."""

    def __init__(self, column: str) -> None:
        super().__init__(partial(key_of, column_key(column)))


def key_of(salt: int, value: Any) -> int:
    if isinstance(value, str):
        return value_key(value, salt)
    if isinstance(value, Collection):
        raise TypeError(value)
    return NO_KEY if is_gap(value) else value_key(as_text(value), salt)


def as_number(value: Any, column: str, row: int) -> float:
    """A value of a numeric column, with NaN for a gap."""
    try:
        number = math.nan if is_gap(value) else float(value)
    except (TypeError, ValueError, OverflowError):
        raise RowError(row, column, f"{quoted(value)} is not a number") from None
    if math.isinf(number):
        raise not_finite(row, column, value)
    return number
