"""Which cells are run: each job and interface at three sizes, and other shapes around those."""

from typing import NamedTuple

SMALL, MEDIUM, LARGE = SIZES = 100, 100_000, 3_000_000
CLI, NUMPY, SPARSE, PANDAS, POLARS, DICTS = INTERFACES = (
    "cli", "numpy", "sparse", "pandas", "polars", "dicts",
)  # fmt: skip
WIDE = 300


class Shape(NamedTuple):
    rows: int
    #: Numbers in a row: features, nonzeros, experts or assets. For a bandit, its arms.
    columns: int = 10
    classes: int = 2
    text: int = 0
    #: For ``by``. They are drawn by Zipf's law, so not all of them turn up.
    keys: int = 0
    #: The width of a sparse matrix, or how many keys the dicts choose theirs from.
    span: int = 0
    gaps: bool = True
    #: The classes' shares rise and fall, so every member of the pool stays at work.
    drifts: bool = False
    kind: str = "table"

    def __str__(self):
        rows = f"{self.rows / 1e6:g}M" if self.rows >= 1e6 else f"{self.rows / 1e3:g}k"
        parts = {
            f"{self.rows if self.rows < 1000 else rows} x {self.columns}": True,
            f"of {self.span:,}": self.span,
            f"+ {self.text} text": self.text,
            f"{self.classes} classes": self.classes > 2,
            f"{self.keys:,} keys": self.keys,
            "no gaps": not self.gaps,
            "drifting": self.drifts,
        }
        return " ".join(part for part, applies in parts.items() if applies)


class Cell(NamedTuple):
    job: str
    interface: str
    shape: Shape
    variant: str = ""

    def __str__(self):
        return f"{self.job} {self.interface} {self.shape} {self.variant}".rstrip()


def _grid(job, interfaces, variant="", span=10_000, **shape):
    """A loop over dicts is timed on a prefix, so only ``learn`` repeats it at the large size."""
    for interface in interfaces:
        own = shape | {"span": span} if interface == SPARSE else shape
        for rows in SIZES[:2] if interface == DICTS and job != "learn" else SIZES:
            yield Cell(job, interface, Shape(rows, **own), variant)


def _each(job, interfaces, rows=MEDIUM, variant="", **shape):
    return [Cell(job, interface, Shape(rows, **shape), variant) for interface in interfaces]


_DENSE = CLI, NUMPY, PANDAS, POLARS, DICTS
_NARROW_SPAN = 60  # for jobs whose work or output is as wide as the matrix

CELLS = [
    *_grid("learn", INTERFACES),
    *_each("learn", [CLI, NUMPY, DICTS], columns=WIDE),
    *_each("learn", [PANDAS], columns=100),
    *_each("learn", [NUMPY], 2_000_000, columns=100, gaps=False),
    *_each("learn", [SPARSE], columns=40, span=1_000_000),
    *_each("learn", [SPARSE], span=10_000, classes=10),
    *_each("learn", [DICTS], span=10_000),
    *_each("learn", [CLI, PANDAS, POLARS, DICTS], text=8),
    *_each("learn", [NUMPY], LARGE, drifts=True),
    *_each("learn", [NUMPY], LARGE, classes=10),
    *_each("learn", [DICTS], classes=10),
    *_each("learn", [CLI, NUMPY], classes=100),
    *_each("learn", [NUMPY], variant="regression"),
    *_each("learn", [NUMPY], LARGE, "OGD"),
    *_each("learn", [NUMPY], variant="OGD", columns=WIDE),
    *_each("learn", [SPARSE], variant="OGD", columns=40, span=1_000_000),
    *_grid("predict", INTERFACES),
    *_each("predict", [NUMPY], columns=WIDE),
    *_each("predict", [NUMPY], classes=100),
    *_each("predict", [CLI], classes=10),
    *_each("predict", [PANDAS], text=8),
    *_grid("explain", INTERFACES, span=_NARROW_SPAN),
    *_grid("intervals", INTERFACES),
    *_grid("by key", _DENSE, keys=1000),
    *_each("by key", [POLARS], keys=100_000),
    *_grid("watch", INTERFACES, span=_NARROW_SPAN),
    *_each("watch", [NUMPY], columns=100),
    *_grid("blend", _DENSE, kind="forecasts"),
    *_each("blend", [NUMPY], columns=WIDE, kind="forecasts"),
    *_grid("invest", _DENSE, kind="ratios"),
    *_each("invest", [NUMPY], columns=WIDE, kind="ratios"),
    *_grid("bandit", [DICTS], kind="pulls"),
    *_each("bandit", [DICTS], variant="UCB1", columns=WIDE, kind="pulls"),
    *_each("bandit", [NUMPY], LARGE, "simulate", kind="pulls"),
    *_grid("bandit", [NUMPY, PANDAS, POLARS], "evaluate", kind="pulls"),
    *_grid("minimize", [NUMPY, SPARSE, PANDAS, POLARS], span=_NARROW_SPAN),
    *_each("minimize", [NUMPY], variant="function"),
    *_grid("hindsight", INTERFACES[:-1], span=_NARROW_SPAN),
    *_each("hindsight", [NUMPY], columns=100),
    *_each("hindsight", [NUMPY], classes=10),
    # A model's size follows its features, and not its rows.
    *_each("save and load", [CLI, NUMPY], SMALL),
    *_each("save and load", [NUMPY], classes=100),
    *_each("save and load", [CLI, PANDAS, POLARS], text=8),
    *_each("save and load", [SPARSE], columns=40, span=1_000_000),
    *_each("save and load", [DICTS], span=10_000),
]
