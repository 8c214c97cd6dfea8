"""Pieces of a page. They are a tree, never joined strings, so no text can become markup."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from regretless._ground.errors import printable

_LONGEST_CELL = 200
_MOST_ROWS = 15


def tag(name: str, /, *children: Element | str | None, **attributes: object) -> Element:
    """An element with either text or children. ``class_`` is class, and ``a_b`` is a-b."""
    own = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, own)
    for child in children:
        if isinstance(child, str) and len(element):
            element[-1].tail = printable(child)
        elif isinstance(child, str):
            element.text = printable(child)
        elif child is not None:
            element.append(child)
    return element


def short(name: object, limit: int = 60) -> str:
    text = str(name)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def text(*sentences: str) -> Element:
    return tag("p", " ".join(filter(None, sentences)))


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], left_out: int = 0, prose: int = 0
) -> Element:
    """The first rows. Each is a name, then figures, then ``prose`` cells of running text."""

    def line(kind: str, cells: Sequence[str]) -> Element:
        styles = ["name", *["figure"] * (len(cells) - 1 - prose), *["prose"] * prose]
        pairs = zip(cells, styles, strict=True)
        return tag("tr", *(tag(kind, short(c, _LONGEST_CELL), class_=style) for c, style in pairs))

    body = tag("tbody", *(line("td", row) for row in rows[:_MOST_ROWS]))
    whole = tag("table", tag("thead", line("th", headings)), body)
    return tag("div", whole, _more(left_out + len(rows[_MOST_ROWS:])), class_="table")


def bars(rows: Sequence[tuple[str, float | None, str]], ours: int | None = None) -> Element:
    """A name, a length and its label for each bar. All but ``ours``, if it is given, are grey."""
    known = [(place, *row) for place, row in enumerate(rows) if row[1] is not None]
    top = max((size for _, _, size, _ in known if size and size < float("inf")), default=1.0)
    cells = []
    for place, name, size, label in known[:_MOST_ROWS]:
        style = f"width:{100 * min(max((size or 0) / top, 0), 1):.1f}%"
        bar = tag("i", style=style, class_="bar" if ours in (None, place) else "bar other")
        cells += [tag("span", short(name)), tag("span", bar), tag("span", label, class_="figure")]
    return tag("div", tag("div", *cells, class_="bars"), _more(len(known[_MOST_ROWS:])))


def _more(count: int) -> Element | None:
    return tag("p", f"and {count:,} more", class_="faint") if count else None
