"""A Matplotlib figure that needs no screen, keeps users' text literal and is saved in one step."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regretless._extras import require
from regretless._ground.errors import InputError, printable, quoted
from regretless._ground.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")
_STYLE: Any = {
    "text.parse_math": False,  # a column called "$x$" is not a formula
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.hashsalt": "regretless",  # with _UNDATED, the same figure is always the same bytes
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def check_plot(path: str | os.PathLike[str]) -> str:
    """The format that ``path`` asks for. Call it before long work, so that a mistake costs none."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise InputError(f"the plot {quoted(os.fspath(path), 200)} must end in .png, .svg or .pdf")
    require("matplotlib", extra="plot")
    return kind


@contextmanager
def canvas(path: str | os.PathLike[str], width: float = 9, height: float = 5) -> Iterator["Figure"]:
    """A figure, sized in inches, that is saved to ``path`` only if the block succeeds."""
    kind = check_plot(path)
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        _spell_out_ticks(figure)
        with replacing(path) as file:
            figure.savefig(file, format=kind, metadata=_UNDATED.get(kind))


def _spell_out_ticks(figure: "Figure") -> None:
    """The usual ticks of a log scale are formulas, which would be drawn as their source."""
    for axes in figure.axes:
        for axis, scale in ((axes.xaxis, axes.get_xscale()), (axes.yaxis, axes.get_yscale())):
            if scale in ("log", "symlog"):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter("")


def label(text: object, limit: int = 40) -> str:
    """Users' text for a title or legend: short, with control characters escaped."""
    shown = printable(str(text))
    shown = shown if len(shown) <= limit else shown[: limit - 3] + "..."
    return " " + shown if shown.startswith("_") else shown  # legends hide names that start with _
