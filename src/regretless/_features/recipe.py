"""The features that a user asks for, beyond the columns themselves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from regretless._ground.errors import InputError, quoted

MOST_BINS = 256
MOST_PAIRS = 5000


@dataclass(frozen=True)
class Recipe:
    """Columns are named as the user gave them, until ``resolved`` matches them to a table's."""

    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    interact: tuple[tuple[str, str], ...] = ()
    all_pairs: bool = False
    bins: int = 0
    by: str | None = None
    time: str | None = None
    date_order: str | None = None

    @classmethod
    def of(
        cls,
        categorical: Any = None,
        text: Any = None,
        interact: Any = None,
        bins: Any = None,
        by: Any = None,
        time: Any = None,
        date_order: Any = None,
        all_pairs: bool = False,
    ) -> Recipe:
        """Check the options. An array's columns are named by their positions from 0."""
        all_pairs = bool(all_pairs) or interact is True or _is(interact, "all")
        pairs = [] if all_pairs or interact is None else [_names(pair) for pair in interact]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError(f'interact must be "all" or pairs of columns, not {quoted(interact)}')
        if bins and not (isinstance(bins, Integral) and 2 <= int(bins) <= MOST_BINS):
            raise InputError(f"bins must be a whole number from 2 to {MOST_BINS}")
        if date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"the date order must be dmy, mdy or ymd, not {quoted(date_order)}")
        if by is not None and len(_names(by)) != 1:
            raise InputError("by takes one column. Join several into one first")
        return cls(
            _names(categorical),
            _names(text),
            tuple((first, second) for first, second in pairs),
            all_pairs,
            int(bins or 0),
            None if by is None else _names(by)[0],
            None if time is None else str(time),
            date_order,
        )

    def resolved(self, matches: dict[str, str]) -> Recipe:
        def own(name: Any) -> Any:
            return matches.get(name, name)

        return replace(
            self,
            categorical=tuple(map(own, self.categorical)),
            text=tuple(map(own, self.text)),
            interact=tuple((own(first), own(second)) for first, second in self.interact),
            by=own(self.by),
            time=own(self.time),
        )

    def mentioned(self) -> list[str]:
        crossed = [name for pair in self.interact for name in pair]
        names = [*self.categorical, *self.text, *crossed, self.by, self.time]
        return [name for name in dict.fromkeys(names) if name is not None]

    def pairs(self, columns: Sequence[str]) -> list[tuple[str, str]]:
        """The pairs to cross, given the columns that "all" stands for."""
        if not self.all_pairs:
            return list({frozenset(pair): pair for pair in reversed(self.interact)}.values())[::-1]
        if (count := len(columns) * (len(columns) - 1) // 2) > MOST_PAIRS:
            raise InputError(f"all pairs would be {count:,}, and the limit is {MOST_PAIRS:,}")
        return [(first, second) for j, first in enumerate(columns) for second in columns[j + 1 :]]


def _is(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def _names(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return (str(given),) if is_one else tuple(map(str, given))
