"""What the reports have in common."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from regretless._ground.errors import printable
from regretless._html.page import Page

_WIDTH = 80


class Displayed(ABC):
    """A report that a notebook shows as a page."""

    @abstractmethod
    def page(self) -> Page:
        """The report as a page, whose ``save(path)`` writes HTML."""

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()


class Figures(Displayed):
    """A dataclass of results that prints well."""

    warnings: list[str]

    @abstractmethod
    def lines(self) -> list[str]:
        """A title, then the rest."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON. A number that is not finite becomes None."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def __repr__(self) -> str:
        title, *rest = self.lines()
        warnings = [line for text in self.warnings for line in wrap(f"Warning: {text}")]
        return "\n".join(map(printable, [title, *warnings, *rest]))


def _plain(value: Any) -> Any:
    if isinstance(value, Figures):
        return value.to_dict()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def wrap(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=indent, subsequent_indent="  ")


def figure(value: float | None) -> str | None:
    if value is None:
        return None
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"


def number(value: float | str | None) -> str:
    """A figure to four digits, or text as it is."""
    return value if isinstance(value, str) else figure(value) or ""


def measure_of(loss_name: str) -> str:
    """What a page calls ``readable`` losses."""
    return "RMSE" if loss_name == "squared error" else loss_name


def readable(loss_name: str, mean: Any) -> Any:
    """Mean losses, with squared errors put in the target's units."""
    return mean**0.5 if loss_name == "squared error" else mean


def compared(loss: float, other: float) -> str:
    """Words that go between two losses, such as ``12% lower than``."""
    if loss == other or abs(loss - other) < 0.005 * other:
        return "about the same as"
    if loss < other:
        share = 1 - loss / other
        return f"{share:.0%} lower than" if share < 0.995 else "over 99% lower than"
    return f"{loss / other - 1:.0%} higher than" if loss < 10 * other else "far higher than"


def caution(count: int, unit: str) -> str:
    """A sentence to end a verdict with, if the run was short."""
    return f" That is too few {unit} to judge by." * (count < 30)


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'s' * (count != 1)}"


def section(title: str, figures: Mapping[str, float | str | None]) -> list[str]:
    """A line for each figure that is not None."""
    shown = {name: value for name, value in figures.items() if value is not None}
    return ["", title, *(f"  {name:<26}{number(value)}" for name, value in shown.items())]


def paragraph(title: str, *sentences: str) -> list[str]:
    """Wrapped text, with each sentence starting a line."""
    return ["", title, *(line for text in sentences for line in wrap(text, "  "))]


def grid(headings: Sequence[str], rows: Sequence[Sequence[Any]], most: int = 12) -> list[str]:
    """A table of the first rows, each a name followed by figures."""
    names = [headings[0], *(f"  {printable(str(row[0]))[:32]}" for row in rows[:most])]
    cells = [headings[1:], *([number(cell) for cell in row[1:]] for row in rows[:most])]
    width = max(map(len, names))
    lines = [
        f"{name:<{width}}" + "".join(f"{cell:>12}" for cell in own).rstrip()
        for name, own in zip(names, cells, strict=True)
    ]
    return ["", *lines, *([f"  and {len(rows) - most:,} more"] if len(rows) > most else [])]
