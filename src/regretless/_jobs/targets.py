"""What callers pass as ``y``, numbers or labels of any kind, and as the weights of rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._features.values import as_number
from regretless._ground.errors import InputError, RowError
from regretless._ground.struct import Floats, Mask

LARGEST_TARGET = 1e100  # sums of squares stay finite
_FEW_LABELS = 24


class Labelled(NamedTuple):
    """A column of labels as its distinct values and each row's place among them."""

    distinct: list[Any]
    codes: NDArray[Any]
    name: str = "y"

    def only(self, rows: Mask) -> Labelled:
        """With a blank for each label that none of these rows has."""
        present = np.bincount(self.codes[rows], minlength=len(self.distinct)) > 0
        return self._replace(
            distinct=[v if p else None for v, p in zip(self.distinct, present, strict=True)]
        )


def as_column(y: Any) -> tuple[Any, str]:
    """``y`` as a one-dimensional NumPy array, or a Polars series of text, and its name."""
    name = str(getattr(y, "name", None) or "y")
    if type(y).__module__.startswith("polars") and str(getattr(y, "dtype", "")) == "String":
        return y, name
    if getattr(y, "dtype", None) == "boolean" or getattr(y, "hasnans", False):
        y = y.astype(object)  # pandas would turn whole numbers with gaps into floats
    column = np.asarray(y)
    if column.dtype.kind in "US" and not isinstance(y, np.ndarray):
        column = np.asarray(y, object)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise InputError(f"y should be a 1d array, one target a row; its shape is {column.shape}")
    if column.dtype.kind == "c":
        raise InputError("Complex data not supported")
    return column, name


def numeric_targets(y: Any, lowest: float) -> Floats:
    """Targets as floats, with NaN for a blank."""
    column, name = as_column(y)
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        column = [as_number(value, name, row) for row, value in enumerate(column)]
    targets = np.require(column, np.float64, ["C", "A"])
    wrong = (targets > LARGEST_TARGET) | (targets < max(lowest, -LARGEST_TARGET))
    for row in np.flatnonzero(wrong)[:1]:
        problem = f"is below {lowest:g}, which this loss forbids"
        if abs(targets[row]) > LARGEST_TARGET:
            problem = f"is not a finite number within {LARGEST_TARGET:g} of zero"
        raise RowError(int(row), name, f"{targets[row]:g} {problem}")
    return targets


def row_weights(values: Any, rows: int, name: str = "sample_weight") -> Floats:
    """Weights or exposures: one number for each row, none of them negative or blank."""
    column, own = as_column(np.full(rows, values) if np.isscalar(values) else values)
    name = name if own == "y" else own
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        column = [as_number(value, name, row) for row, value in enumerate(column)]
    weights = np.require(column, np.float64, ["C", "A"])
    if len(weights) != rows:
        raise InputError(f"X has {rows:,} rows, and {name} has {len(weights):,}")
    for row in np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_TARGET)))[:1]:
        raise RowError(int(row), name, f"{weights[row]:g} is not a finite number, 0 or more")
    return weights


def factorise(y: Any) -> Labelled:
    column, name = as_column(y)
    if not isinstance(column, np.ndarray):
        distinct = column.unique(maintain_order=True)
        codes = column.replace_strict(distinct, np.arange(len(distinct)))
        return Labelled(distinct.to_list(), codes.to_numpy(), name)
    if column.dtype.kind == "O" or len(column) <= 256:
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(own, len(places)) for own in column.tolist()], np.intp)
        return Labelled(list(places), codes, name)
    # Sorting every label would cost more than learning from it, so first try those at the top.
    top = np.sort(column[:2000])
    distinct = top[np.append(True, top[1:] != top[:-1])[: len(top)]]
    if 0 < len(distinct) <= _FEW_LABELS:
        matches = [column == label for label in distinct]
        if sum(map(np.count_nonzero, matches)) == len(column):
            codes = np.zeros(len(column), np.uint8)
            for code, match in enumerate(matches[1:], 1):
                codes += match.view(np.uint8) * np.uint8(code)
            return Labelled(distinct.tolist(), codes, name)
    distinct, codes = np.unique(column, return_inverse=True)
    return Labelled(distinct.tolist(), codes, name)
