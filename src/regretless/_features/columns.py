"""Which columns a model has, and a batch of rows checked against them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Integers
from regretless._ground.threads import in_halves
from regretless._rows import Rows

if TYPE_CHECKING:
    import polars as pl

MOST_COLUMNS = 100_000
MOST_SPARSE_COLUMNS = 1 << 26


@dataclass(frozen=True)
class Columns:
    """A column of ``names`` that is neither numeric nor text has shown only gaps so far."""

    #: What the model first saw. Arrays and matrices have positions; dicts may bring new keys.
    source: Literal["array", "matrix", "table", "dict"]
    names: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    matrix_width: int = 0

    def __post_init__(self) -> None:
        if len(self.names) > MOST_COLUMNS or self.matrix_width > MOST_SPARSE_COLUMNS:
            limit = MOST_SPARSE_COLUMNS if self.matrix_width else MOST_COLUMNS
            raise InputError(f"there are {self.width:,} columns, and the limit is {limit:,}")
        require_distinct(self.names)
        require_distinct(self.numeric + self.text)

    @property
    def width(self) -> int:
        return self.matrix_width or len(self.names)

    @cached_property
    def numeric_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.numeric)}

    @cached_property
    def text_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.text)}

    def adding(self, numeric: Sequence[str], text: Sequence[str]) -> "Columns":
        """These columns and some more, or with the kinds of some settled."""
        if not numeric and not text:
            return self
        names = tuple(dict.fromkeys((*self.names, *numeric, *text)))
        return replace(
            self, names=names, numeric=(*self.numeric, *numeric), text=(*self.text, *text)
        )


@dataclass
class Block:
    """Rows that have passed every check. Making one changes no model, so any thread may do it."""

    columns: Columns
    dense: NDArray[Any]  # of any real type; one column for each of ``columns.numeric``
    has_gaps: bool = False
    keys: Integers = field(default_factory=lambda: np.zeros((0, 0), np.int64))  # (text, rows)
    texts: "list[pl.Series]" = field(default_factory=list)
    matrix: Rows | None = None

    def __len__(self) -> int:
        return len(self.dense)


def find_gaps(dense: NDArray[Any], names: Sequence[str]) -> bool:
    """Whether any number is missing. An infinite one is an error."""

    def is_finite(start: int, stop: int) -> bool:
        with np.errstate(all="ignore"):
            return bool(np.isfinite(dense[start:stop].sum()))

    if dense.dtype.kind != "f" or all(in_halves(is_finite, len(dense), dense.size)):
        return False
    infinite = np.isinf(dense)
    if infinite.any():
        row, column = divmod(int(infinite.argmax()), dense.shape[1])
        raise not_finite(row, names[column], dense[row, column])
    return True


def not_finite(row: int, column: str, value: object) -> RowError:
    return RowError(row, column, f"{quoted(value)} is not a finite number")


def require_distinct(names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"two columns are named {quoted(name)}")
        seen.add(name)


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """For each wanted name the present one: the same, or else the same but for case and padding."""
    exact = set(present)
    loose: dict[str, list[str]] = {}
    for name in present:
        loose.setdefault(name.strip().casefold(), []).append(name)
    matches = {}
    for name in wanted:
        candidates = [name] if name in exact else loose.get(name.strip().casefold(), [])
        if len(candidates) != 1:
            raise InputError(f"there is no column {quoted(name)}; {_offer(name, present)}")
        matches[name] = candidates[0]
    return matches


def _offer(name: str, present: Sequence[str]) -> str:
    import difflib

    if close := difflib.get_close_matches(name, present, 1):
        return f"did you mean {quoted(close[0])}?"
    more = f" and {len(present) - 12:,} more" if len(present) > 12 else ""
    return f"the columns are {', '.join(map(quoted, present[:12]))}{more}"
