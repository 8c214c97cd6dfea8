"""Run the cells, and print a table for each job and a summary."""

import math
import re
import sys
import traceback
import warnings
from collections import Counter
from itertools import groupby
from statistics import geometric_mean

from benchmarks.matrix.cells import CELLS, CLI, DICTS, MEDIUM, SMALL
from benchmarks.matrix.contest import measure, spelt
from benchmarks.matrix.data import generate
from benchmarks.matrix.jobs import JOBS, contest_of
from benchmarks.timing import table

_GOAL = 2
_LEGEND = """
A ratio is the rival's time over ours. `~` marks a time scaled up from a prefix of the rows, and
the check is then of a shorter run. A rival in brackets is a baseline written for this benchmark.
The floor is `pl.read_csv` as a process, or one thread reading the rows' bytes. A finished model's
loss is on held-out rows; that of VW, of a command or of a loop over dicts is progressive."""


def run(scale, only=""):
    """Returns the cells that failed."""
    cells = [cell for cell in CELLS if only in str(cell) or re.search(only, str(cell))]
    if not cells:
        sys.exit(f"no cell matches {only!r}")
    print(_LEGEND + ("" if scale == 1 else f" Rows are {scale:g} of those named, or {SMALL}."))
    inputs, against_peers, against_baselines, failed = _Inputs(cells, scale), {}, {}, []
    for job, own in groupby(cells, lambda cell: cell.job):
        headings = "cell", "regretless", "fastest rival", "its time", "ratio", "floor"
        row = table(f"**{job}**", *headings, f"{JOBS[job].check}: ours, theirs")
        for cell in own:
            name = str(cell).removeprefix(f"{job} ")
            try:
                with warnings.catch_warnings(action="ignore"):  # of solvers that stop early
                    rival, ratio, figures = _run(cell, inputs.take(cell.shape))
            except Exception as error:
                traceback.print_exc()
                row(name, f"failed: {type(error).__name__}", *[""] * 5)
                failed.append(cell)
            else:
                (against_baselines if rival.is_baseline else against_peers)[cell] = ratio
                row(name, *figures)
    _summarise(against_peers, against_baselines, failed)
    return failed


class _Inputs:
    """Each input is made once, and let go after the last cell that needs it."""

    def __init__(self, cells, scale):
        self._uses, self._made, self._scale = Counter(cell.shape for cell in cells), {}, scale

    def take(self, shape):
        if shape not in self._made:
            rows = max(int(shape.rows * self._scale), SMALL)
            self._made[shape] = generate(shape._replace(rows=rows))
        self._uses[shape] -= 1
        return self._made[shape] if self._uses[shape] else self._made.pop(shape)


def _run(cell, data):
    patience = (0.3 if cell.shape.rows <= MEDIUM else 0.8) * (2 if cell.interface == CLI else 1)
    if (cell.job, cell.interface) == ("learn", DICTS):
        patience = 1.5  # a model's first rows cost more, so a short prefix would not scale
    ours, rival, floor = measure(contest_of(cell), data, patience)
    shared, side = data.head(min(ours.rows, rival.rows)), rival.side
    checks = [own.side.judge(own.result, shared) for own in (ours, rival)]
    if not all(map(math.isfinite, checks)):
        raise ArithmeticError(f"the checks of regretless and {side.name} are {checks}")
    name, ratio = f"({side.name})" if side.is_baseline else side.name, rival.seconds / ours.seconds
    both = ", ".join(f"{check:.4g}" for check in checks)
    return side, ratio, (_time(ours), name, _time(rival), _times(ratio), _time(floor), both)


def _time(trial):
    return "~" * trial.is_scaled + spelt(trial.seconds) if trial else ""


def _times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.3g}x"


def _summarise(against_peers, against_baselines, failed):
    peers, baselines = len(against_peers), len(against_baselines)
    print(
        f"\n{peers + baselines + len(failed)} cells: {peers} with a peer, "
        f"{baselines} with a baseline, {len(failed)} failed."
    )
    if against_peers:
        mean = geometric_mean(against_peers.values())
        print(f"Geometric mean over those with a peer: {_times(mean)}")
    for title, ratios in (("a peer", against_peers), ("a baseline", against_baselines)):
        slow = sorted((cell for cell in ratios if ratios[cell] < _GOAL), key=ratios.get)
        _list(f"Below {_GOAL}x of {title}", [f"{_times(ratios[cell])} {cell}" for cell in slow])
    _list("Failed", failed)


def _list(title, items):
    if items:
        print(f"\n{title} ({len(items)}):\n", *(f"- {item}" for item in items), sep="\n")
