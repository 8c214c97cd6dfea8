"""What a detector hands back: verdicts on rows, incidents, and reasons."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from regretless._ground.errors import printable, quoted
from regretless._ground.struct import Floats, Mask


class Deviation(NamedTuple):
    """One column of a row: the value seen, and the one expected given the rest."""

    column: str
    seen: float | str | None
    expected: float | str | None
    #: For a time series, what was odd about the rows leading up to this one.
    note: str = ""

    def __str__(self) -> str:
        seen, expected = _shown(self.seen, self), _shown(self.expected, self)
        name = "column " * self.column.isdecimal() + printable(self.column)
        if self.seen is None:
            return f"{name} has a rare value"
        remarks = [f"expected {expected}"] * (self.expected not in (None, self.seen))
        remarks += [self.note] * bool(self.note)
        return f"{name} = {seen}" + f" ({', '.join(remarks)})" * bool(remarks)


def _shown(value: float | str | None, pair: Deviation) -> str:
    """A number with enough digits to show how the pair differs."""
    if not isinstance(value, float):
        return quoted(value)
    digits = 4
    if isinstance(pair.seen, float) and isinstance(pair.expected, float):
        share = abs(pair.seen - pair.expected) / max(abs(value), 1e-300)
        digits = min(2 - math.floor(math.log10(share)), 15) if 0 < share < 0.01 else digits
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


class Reason(tuple[Deviation, ...]):
    """The columns that make a row odd, the most telling first. It prints as one line."""

    def __str__(self) -> str:
        return "; ".join(map(str, self))


class Incident(NamedTuple):
    """A run of odd rows. ``start``, ``end`` and ``peak`` are times, or else row numbers from 0."""

    start: Any
    end: Any
    peak: Any
    p_value: float
    reason: Reason
    #: ``accepted`` means that it lasted so long that it became the new normal.
    status: Literal["open", "closed", "accepted"]
    #: The rows from its start to its end, counted from the first that the detector learnt.
    rows: range
    score: float
    key: str | None


class Verdict(NamedTuple):
    """One row's score (high is odd), its p-value, and whether it is an alarm."""

    score: float
    p_value: float
    alarm: bool


#: Yields incidents, with the number of the row that brought each. False leaves out open ones.
type News = Callable[[bool], Iterator[tuple[float, Incident]]]


@dataclass
class Findings:
    """What ``learn`` found: for each row a ``score`` (high is odd), ``p_value`` and ``alarm``."""

    score: Floats
    p_value: Floats
    alarm: Mask
    _news: list[News] = field(repr=False)

    @cached_property
    def events(self) -> list[Incident]:
        """Each incident as it stood when it opened, and again when it ended, in order."""
        return self._in_order(with_open=True)

    @cached_property
    def incidents(self) -> list[Incident]:
        """The incidents that ended in these rows. ``Detector.open_incidents`` has the others."""
        return self._in_order(with_open=False)

    def _in_order(self, with_open: bool) -> list[Incident]:
        news = [item for source in self._news for item in source(with_open)]
        return [incident for _, incident in sorted(news, key=itemgetter(0))]
