"""Our time for a unit of work as one size grows, so that a step or a steeper cost stands out."""

import math
import re
from typing import NamedTuple

import numpy as np

from benchmarks.matrix.cells import DICTS, NUMPY, POLARS, SMALL, SPARSE, Cell, Shape
from benchmarks.matrix.contest import Trial, spelt, take_turns
from benchmarks.matrix.data import generate
from benchmarks.matrix.jobs import contest_of
from benchmarks.timing import table

_JUMP = 1.3  # in the cost of a unit, from one size to the next


class Sweep(NamedTuple):
    name: str
    cell: Cell
    #: The field of the cell's shape that grows, and the values that it takes.
    axis: str
    sizes: tuple
    #: Whether the work of a row should grow with it.
    is_work: bool = True


# 32 rows seed the scaler. At 2^20 cells, a second chunk and a second thread begin.
_ROWS = 10, 31, 33, 100, 1000, 10_000, 100_000, 110_000, 300_000, 1_000_000, 3_000_000
# The second-order member takes the first 256 columns.
_COLUMNS = 3, 10, 30, 64, 65, 100, 200, 256, 257, 300, 1000, 3000


def _sweep(job, interface, axis, sizes, rows=20_000, name=None, is_work=True, **shape):
    cell = Cell(job, interface, Shape(rows, **shape))
    return Sweep(f"{job} {interface} by {name or axis}", cell, axis, sizes, is_work)


SWEEPS = [
    _sweep("learn", NUMPY, "rows", _ROWS),
    _sweep("learn", POLARS, "rows", _ROWS[:-1], text=4),
    _sweep("predict", NUMPY, "rows", _ROWS),
    # The detector refits at doubling intervals, up to 8,192 rows.
    _sweep("watch", NUMPY, "rows", (10, 100, 1000, 8000, 8500, 30_000, 100_000, 1_000_000)),
    _sweep("learn", NUMPY, "columns", _COLUMNS, 10_000),
    _sweep("learn", DICTS, "columns", _COLUMNS[:-1], 2000),
    _sweep("predict", NUMPY, "columns", (3, 10, 30, 100, 110, 300, 1000), 10_000),
    # Up to 32 sparse columns are treated as dense.
    _sweep("learn", SPARSE, "span", (30, 40, 1000, 10**4, 10**5, 10**6, 4 * 10**6), 100_000,
           "sparse width", is_work=False),
    _sweep("learn", NUMPY, "classes", (2, 3, 4, 5, 10, 20, 50, 100, 200)),
    _sweep("by key", POLARS, "keys", (10, 100, 1000, 4000, 5000, 10**4, 10**5, 10**6), 300_000,
           is_work=False),
    # The blender keeps the experts' products up to 256 of them.
    _sweep("blend", NUMPY, "columns", (3, 10, 30, 100, 200, 256, 257, 1000), name="experts",
           kind="forecasts"),
    _sweep("invest", NUMPY, "columns", (3, 10, 30, 100, 300, 1000), name="assets", kind="ratios"),
    _sweep("bandit", DICTS, "columns", (3, 10, 100, 1000, 10_000), name="arms", kind="pulls"),
    # The detector keeps up to 256 principal axes.
    _sweep("watch", NUMPY, "columns", (3, 10, 30, 100, 250, 260, 500), 10_000),
]  # fmt: skip


def run(scale, only=""):
    print(f"\n`!` marks a unit that costs over {_JUMP:g} times what it did at the size before.")
    for sweep in SWEEPS:
        if re.search(only, sweep.name):
            _run(sweep, scale)


def _run(sweep, scale):
    shape, by_rows = sweep.cell.shape, sweep.axis == "rows"
    sizes = [
        size for size in sweep.sizes if not by_rows or size <= max(sweep.sizes[-1] * scale, SMALL)
    ]
    shape = shape._replace(rows=max(int(shape.rows * scale), SMALL))
    unit = "a row" if by_rows or not sweep.is_work else "a row and unit of size"
    title = f"**{sweep.name}**" + ("" if by_rows else f", {shape.rows:,} rows")
    row, before = table(title, "size", "time", f"ns {unit}", "over the size before"), math.nan
    for size in sizes:
        cell = sweep.cell._replace(shape=shape._replace(**{sweep.axis: size}))
        data = generate(cell.shape)
        trial = Trial(contest_of(cell).ours._replace(whole=True), data, patience=0)
        take_turns([trial])
        cost = (
            1e9 * trial.seconds / cell.shape.rows / (size if sweep.is_work and not by_rows else 1)
        )
        change = (
            "" if math.isnan(before) else f"{cost / before:.2f}" + " !" * (cost > _JUMP * before)
        )
        seen = f" ({len(np.unique(data['key'])):,} seen)" if sweep.axis == "keys" else ""
        row(f"{size:,}{seen}", spelt(trial.seconds), f"{cost:,.1f}", change)
        before = cost
