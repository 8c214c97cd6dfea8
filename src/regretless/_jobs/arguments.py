"""Checks on the counts, numbers and arrays that callers pass."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.layout import by_rows
from regretless._ground.struct import Floats, Mask


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """A count."""
    is_whole = isinstance(value, Integral) or (
        isinstance(value, Real) and float(value).is_integer()
    )
    if not (is_whole and least <= value <= most):
        limits = f"{least} or more" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number, {limits}, not {quoted(value)}")
    return int(value)


def positive(name: str, value: Any, below: float = math.inf, or_zero: bool = False) -> float:
    """A finite number above 0."""
    if not (isinstance(value, Real) and (0 < float(value) < below or (or_zero and value == 0))):
        limits = "0 or more" if or_zero else "above 0"
        limits += f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{name} must be a number {limits}, not {quoted(value)}")
    return float(value)


def numbers(name: str, value: Any) -> Floats:
    """A C-ordered array of floats, which may be the caller's own."""
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind != "c":
            is_table = array.ndim == 2
            return by_rows(array) if is_table else np.require(array, np.float64, ["C", "A"])
    except TypeError, ValueError:
        pass
    raise InputError(f"{name} must hold real numbers only, in rows of one length")


def vector(name: str, value: Any, dim: int) -> Floats:
    """A copy of ``dim`` finite numbers."""
    array = np.atleast_1d(numbers(name, value)).copy()
    if array.shape != (dim,):
        raise InputError(f"{name} must be a vector of {dim} numbers; its shape is {array.shape}")
    for j in np.flatnonzero(~np.isfinite(array))[:1]:
        raise InputError(f"{name} must be finite, and its entry {j} is {array[j]}")
    return array


def matrix(name: str, value: Any) -> Floats:
    """A table of finite numbers that is not empty."""
    array = numbers(name, value)
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must have rows and columns; its shape is {array.shape}")
    if not (finite := np.isfinite(array)).all():
        row, column = np.argwhere(~finite)[0]
        raise RowError(int(row), str(column), f"{array[row, column]} is not a finite number")
    return array


def refuse_rows(wrong: Mask, column: str | None, values: Floats, problem: str) -> None:
    """Name the first row that is ``wrong``. In ``problem``, ``{}`` stands for its value."""
    for row in np.flatnonzero(wrong)[:1]:
        raise RowError(int(row), column, problem.format(f"{values[row]:g}"))
