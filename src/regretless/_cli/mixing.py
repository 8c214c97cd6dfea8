"""What ``blend`` and ``invest`` share: their files, their columns and their memory of a run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from regretless._cli.output import require_separate, write_csv
from regretless._cli.terminal import note
from regretless._features.columns import require_distinct
from regretless._ground import archive
from regretless._ground.errors import InputError, quoted
from regretless._ground.files import replacing
from regretless._ground.struct import Floats
from regretless._jobs.saved import Saved
from regretless._jobs.wording import Figures
from regretless._plots.canvas import check_plot
from regretless._readers import Table

Job = TypeVar("Job", bound=Saved)

#: The most that a run keeps in memory, to find the best fixed weights afterwards.
MOST_KEPT_CELLS = 10_000_000
_MOST_PLOTTED_ROWS = 8000


class Outputs(NamedTuple):
    model: Path | None
    table: Path | None
    plot: Path | None
    as_json: bool
    quiet: bool

    def resumed(self, file: str, table_option: str, job: type[Job]) -> Job | None:
        """Check the paths, and open the model if it exists."""
        paths = {"--model": self.model, table_option: self.table, "--plot": self.plot}
        require_separate({"FILE": file, **paths})
        if self.plot:
            check_plot(self.plot)
        return (
            archive.read(self.model, job.from_archive)
            if self.model and self.model.exists()
            else None
        )

    @contextmanager
    def drafts(self) -> Iterator[list[IO[bytes] | None]]:
        """Of the model and the table. They replace their files only if the block succeeds."""
        with ExitStack() as stack:
            yield [
                stack.enter_context(replacing(p)) if p else None for p in (self.model, self.table)
            ]

    def print(self, report: Figures) -> None:
        print(json.dumps(report.to_dict()) if self.as_json else report)


def require_same(options: Mapping[str, tuple[Any, Any]]) -> None:
    """Each option as given, or None, and as the model has it."""
    for option, (given, stored) in options.items():
        if given is not None and given != stored:
            advice = "Leave it out to resume that model, or choose a new --model path"
            raise InputError(f"the model was started with another {option}. {advice}")


def numeric_columns(table: Table, names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Those of ``names`` that hold numbers. A ``known`` column must, so it is not asked."""
    kinds = table.kinds([name for name in names if name not in known])
    for name in (name for name, kind in kinds.items() if kind == "text"):
        leave_out(name, "holds text or dates")
    return [name for name in names if kinds.get(name) != "text"]


def select(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame([frame[name] for name in names])  # Polars' own reads ^a$ as a pattern


def leave_out(name: str, reason: str) -> None:
    note(f"Left out: column {quoted(name)} {reason}.")


def write_rows(file: IO[bytes], columns: Sequence[pl.Series]) -> None:
    """Append rows to a CSV, with a blank for NaN."""
    require_distinct(column.name for column in columns)
    write_csv(pl.DataFrame(columns).fill_nan(None), file, with_header=not file.tell())


def weight_columns(names: Sequence[str], weights: Floats) -> list[pl.Series]:
    return [pl.Series(f"w_{name}", own) for name, own in zip(names, weights.T, strict=True)]


class Trace:
    """Evenly spaced rows of a run, few enough to plot."""

    def __init__(self) -> None:
        self.rows, self._stride = 0, 1
        self.kept: Floats = np.empty((0, 0))

    def add(self, rows: Floats) -> None:
        fresh = rows[-self.rows % self._stride :: self._stride]
        self.kept = np.concatenate([self.kept, fresh]) if self.rows else fresh
        self.rows += len(rows)
        while len(self.kept) > _MOST_PLOTTED_ROWS:
            self.kept, self._stride = self.kept[::2], 2 * self._stride
