"""Charts that fit any width. Shapes stretch, while text is placed by percent and keeps its size."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from regretless._ground.struct import Floats
from regretless._html import scales
from regretless._html.markup import short, tag
from regretless._html.scales import Scale

# Okabe and Ito's colours, which stay apart for the colour-blind. Dashes keep lines apart in print.
BLUE, ORANGE, GREEN, PINK, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#888"
DASHED, DOTTED = "7 4", "2 3"
_BANDS = (BLUE, ORANGE, GREEN, PINK, "#56b4e9", RED, "#f0e442", "#6a51a3")
_SIZE = 2000


class Axis(NamedTuple):
    name: str
    scale: Scale


class Line(NamedTuple):
    """A point that is not finite leaves a gap. A line with no name is left out of the legend."""

    name: str
    x: Any
    y: Any
    colour: str = BLUE
    dashes: str = "none"
    width: float = 2
    dots: bool = False


def lines(
    across: Axis, up: Axis, drawn: Sequence[Line], spans: Any = (), height: int = 220
) -> Element:
    """The first line is on top. ``spans`` are pairs of x, shaded."""
    shapes, dots, keys = [], [], list[Element]()
    for start, end in across.scale.share(np.reshape(spans, (-1, 2))).clip(0, 1):
        outline = _path(np.array([start, start, end, end]), np.array([0, 1, 1, 0]))
        # The stroke keeps a span of one row visible.
        style = {"fill": RED, "stroke": RED, "stroke_width": 2, "opacity": 0.35}
        shapes.append(tag("path", d=outline + "Z", class_="span", **style))
    for line in reversed(drawn):
        x, y = across.scale.share(line.x), up.scale.share(line.y)
        is_known = np.isfinite(x + y)
        stroke = {"stroke": line.colour, "stroke_dasharray": line.dashes, "fill": "none"}
        shapes.append(tag("path", d=_path(x, y), stroke_width=line.width, **stroke))
        beside = np.pad(is_known, 1)
        is_dot = is_known & (line.dots | ~(beside[:-2] | beside[2:]))  # no line shows a lone point
        for i in np.flatnonzero(is_dot):
            dots.append(
                tag("circle", cx=f"{x[i]:.2%}", cy=f"{1 - y[i]:.2%}", r=4, fill=line.colour)
            )
        if line.name and is_known.any():
            dash = tag("path", d="M0 5H22", stroke_width=2, **stroke)
            dot = tag("circle", cx=11, cy=5, r=4, fill=line.colour)
            keys.insert(0, _key(line.name, dot if (is_dot == is_known).all() else dash))
    return _figure(across, up, shapes, dots, keys, height)


def stack(across: Axis, name: str, edges: Floats, shares: Floats, names: Sequence[str]) -> Element:
    """``shares`` has a row for each stretch between ``edges``, and a column for each name."""
    order = np.argsort(-shares.sum(axis=0), kind="stable")
    bands = [(names[k], shares[:, k], colour) for k, colour in zip(order, _BANDS, strict=False)]
    if len(rest := order[len(_BANDS) :]):
        others = f"{len(rest):,} others" if len(rest) > 1 else names[rest[0]]
        bands.append((others, shares[:, rest].sum(axis=1), "#ccc"))
    x = across.scale.share(edges).repeat(2)
    tops = np.cumsum([band for _, band, _ in bands], axis=0).repeat(2, axis=1)
    shapes = [
        tag("path", d=_path(x, np.pad(top, 1)) + "Z", fill=colour)
        for top, (_, _, colour) in zip(tops, bands, strict=True)
    ]
    keys = [_key(own, tag("rect", width=22, height=10, fill=colour)) for own, _, colour in bands]
    up = Axis(name, scales.linear([0, 1], percent=True))
    return _figure(across, up, shapes[::-1], [], keys, 240)


def _path(x: Floats, y: Floats) -> str:
    steps, move = [], "M"
    for right, down in zip(x * _SIZE, (1 - y) * _SIZE, strict=True):
        is_known = np.isfinite(right + down)
        steps += [f"{move}{right:.0f} {down:.0f}"] * int(is_known)
        move = "L" if is_known else "M"
    return "".join(steps)


def _key(name: str, sample: Element) -> Element:
    return tag("span", tag("svg", sample, width=22, height=10), short(name, 40))


def _figure(
    across: Axis,
    up: Axis,
    shapes: list[Element],
    dots: list[Element],
    keys: list[Element],
    height: int,
) -> Element:
    frame = [tag("line", x1=0, x2="100%", y1="100%", y2="100%", stroke=GREY)]
    for value, label in up.scale.ticks.items():
        y, colour = f"{1 - up.scale.share(value):.2%}", "#8883" if value else GREY
        frame.append(tag("line", x1=0, x2="100%", y1=y, y2=y, stroke=colour))
        frame.append(tag("text", label, x=-6, y=y, dy=4, text_anchor="end"))
    for value, label in across.scale.ticks.items():
        x = f"{across.scale.share(value):.2%}"
        frame.append(tag("line", x1=x, x2=x, y1=height, y2=height + 4, stroke=GREY))
        frame.append(tag("text", label, x=x, y=height + 17, text_anchor="middle"))
    stretched = tag("svg", *shapes, viewBox=f"0 0 {_SIZE} {_SIZE}", preserveAspectRatio="none")
    summary = f"{up.name}, by {across.name}"
    drawing = tag("svg", *frame, stretched, *dots, height=height, role="img", aria_label=summary)
    return tag(
        "figure",
        tag("figcaption", short(up.name, 100) + up.scale.remark),
        tag("div", *keys, class_="legend"),
        tag("div", drawing, class_="plot", style=f"height:{height}px;box-sizing:content-box"),
        tag("div", short(across.name) + across.scale.remark, class_="axis"),
    )
