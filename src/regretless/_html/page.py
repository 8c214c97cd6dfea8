"""A report as one HTML file, or as the output of a notebook's cell."""

import os
from dataclasses import dataclass, field
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from regretless._ground.files import replacing
from regretless._html.markup import tag, text

# The page needs no script and no request, so the browser is told to allow none.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_BODY = "margin:0 auto;padding:24px 16px;max-width:900px;color:#1c2430;background:#fff"


@dataclass(repr=False)
class Page:
    """A verdict, headline figures, and sections of charts and tables. A notebook displays it."""

    title: str
    verdict: str
    #: Each figure's text by its name. Those that are None are left out.
    figures: dict[str, str | None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: The contents by heading. An empty section is left out.
    sections: dict[str, list[Element]] = field(default_factory=dict)
    #: What the page is about, such as the files read.
    subject: str = ""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML file."""
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("link", rel="icon", href="data:,"),  # or a browser would ask the server for one
            tag("title", " · ".join(filter(None, [self.title, self.subject]))),
        )
        whole = tag("html", head, tag("body", self._article(), style=_BODY), lang="en")
        with replacing(path) as file:
            file.write(b"<!doctype html>\n" + tostring(whole, "utf-8", "html") + b"\n")

    def __repr__(self) -> str:
        return f"<Page {self.title!r}>"

    def _repr_html_(self) -> str:
        return tostring(self._article(), "unicode", "html")

    def _article(self) -> Element:
        style = Element("style")
        style.text = files(__package__).joinpath("style.css").read_text("utf-8")
        tiles = [
            tag("div", tag("dt", name), tag("dd", value))
            for name, value in self.figures.items()
            if value
        ]
        sections = [
            tag("section", tag("h2", heading), *contents)
            for heading, contents in self.sections.items()
            if contents
        ]
        return tag(
            "div",
            style,
            tag("h1", self.title),
            tag("p", self.subject, class_="faint") if self.subject else None,
            tag("p", self.verdict, class_="verdict"),
            tag("dl", *tiles) if tiles else None,
            *(tag("div", text(w[:1].upper() + w[1:]), class_="warning") for w in self.warnings),
            *sections,
            # A notebook would read a column called $x$ as a formula.
            class_="regretless tex2jax_ignore mathjax_ignore",
        )
