"""What ``blend`` and ``invest`` share: their columns, and their memory of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from regretless._cli.terminal import note
from regretless._features.columns import require_distinct
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.numeric import Numbers
from regretless._readers import Chunk, Kind, Table

#: The most that a run keeps in memory, to find the best fixed weights afterwards.
_MOST_KEPT_CELLS = 10_000_000


def require_same(options: Mapping[str, tuple[Any, Any]]) -> None:
    """Each option as given, or None, and as the model has it."""
    for option, (given, stored) in options.items():
        if given is not None and given != stored:
            advice = "Leave it out to resume that model, or choose a new --model path"
            raise InputError(f"the model was started with another {option}. {advice}")


def adopt_spellings(table: Table, known: Sequence[str]) -> None:
    """Give the model's name to a column that has it in another letter case."""
    present, own = set(table.names), set(known)
    lacking = {name.casefold(): name for name in known if name not in present}
    names = [name if name in own else lacking.pop(name.casefold(), name) for name in table.names]
    if names != table.names:
        table.names = names


def first_rows(table: Table, names: Sequence[str]) -> Numbers:
    """Of numeric columns, to judge what they hold. A bad cell is left for the run to report."""
    table.expect(dict.fromkeys(names, "number"))
    columns = [table.sample(name).cast(pl.Float64).to_numpy() for name in names]
    rows = min(map(len, columns))  # each has lost its own skipped cells
    values = np.column_stack([column[:rows] for column in columns])
    return Numbers(tuple(names), np.where(np.isfinite(values), values, np.nan))


def numeric_columns(table: Table, names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Those of ``names`` that hold numbers. A ``known`` column must, so it is not asked."""
    kinds = table.kinds([name for name in names if name not in known])
    for name in (name for name, kind in kinds.items() if kind == "text"):
        leave_out(name, "holds text or dates")
    # A separator at the end of each line makes a column with neither a name nor values.
    last = str(len(table.names))
    is_spurious = table.names[-1] == last and kinds.get(last) == "unknown" and table.has_header
    return [n for n in names if kinds.get(n) != "text" and not (is_spurious and n == last)]


def expect(table: Table, kinds: Mapping[str, Kind], wants_dates: bool) -> str | None:
    """Have ``kinds`` read. If wanted, add the first other column of dates, and return its name."""
    others = table.kinds([name for name in table.names if wants_dates and name not in kinds])
    for name in (name for name, kind in others.items() if kind == "text"):
        table.dates[name] = None  # so that they come year first, however they are written
        table.expect({**kinds, name: "text"})
        if table.dates[name]:
            return name
        del table.dates[name]
    table.expect(kinds)
    return None


def select(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame([frame[name] for name in names])  # Polars' own reads ^a$ as a pattern


def leave_out(name: str, reason: str) -> None:
    note(f"Left out: column {quoted(name)} {reason}.")


def answer_rows(
    chunk: Chunk, title: str, answers: Floats, names: Sequence[str], weights: Floats
) -> pl.DataFrame:
    """A line for each of the chunk's rows, with a weight for each name and a blank for NaN."""
    columns = [pl.Series(title, answers)]
    columns += [pl.Series(f"w_{name}", weights[:, place]) for place, name in enumerate(names)]
    require_distinct([*chunk.verbatim.columns, *(column.name for column in columns)])
    return chunk.spread(pl.DataFrame(columns).fill_nan(None))


@dataclass
class Replay:
    """Every row that a new model has had, unless they are too many."""

    is_whole: bool
    parts: list[Floats] = field(default_factory=list)
    cells: int = 0

    def add(self, values: Floats, *beside: Any) -> None:
        """The columns ``beside`` are kept too, and do not count towards the limit."""
        self.cells += values.size
        self.is_whole &= self.cells <= _MOST_KEPT_CELLS
        if self.is_whole:
            self.parts.append(np.column_stack([values, *beside]))
        else:
            self.parts.clear()

    def rows(self) -> Floats | None:
        return np.concatenate(self.parts) if self.parts else None
