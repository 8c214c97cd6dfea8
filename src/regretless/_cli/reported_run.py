"""A run that ends in a report and perhaps a plot: those of ``watch``, ``blend`` and ``invest``."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from regretless._cli.commands.options import Keeping
from regretless._cli.journal import Job, Journal
from regretless._cli.output import require_separate
from regretless._cli.plan import Request, find_ignored
from regretless._cli.run import Run
from regretless._ground.errors import InputError
from regretless._jobs.wording import Figures
from regretless._plots.canvas import check_plot
from regretless._readers import ReadOptions, Table


class Outputs(NamedTuple):
    model: Path | None
    keeping: Keeping
    #: The option that names ``table``, a CSV with an answer for each row.
    option: str
    table: Path | None
    plot: Path | None
    as_json: bool
    quiet: bool

    @property
    def takes_standard_output(self) -> bool:
        return str(self.table) in ("-", "/dev/stdout")

    def print(self, report: Figures) -> None:
        stream = sys.stderr if self.takes_standard_output else sys.stdout
        print(json.dumps(report.to_dict()) if self.as_json else report, file=stream)


class ReportedRun(Run[Journal[Job]]):
    def __init__(
        self,
        job: type[Job],
        paths: Sequence[str],
        options: ReadOptions,
        request: object,
        outputs: Outputs,
    ) -> None:
        written = {"--model": outputs.model, outputs.option: outputs.table, "--plot": outputs.plot}
        written |= {"--rejects": Path(options.rejects)} if options.rejects else {}
        for path in paths:
            require_separate({"FILE": path, **written})
        if outputs.plot:
            check_plot(outputs.plot)
        super().__init__(
            paths,
            options,
            model=outputs.model,
            load=partial(Journal.from_archive, job),
            keeping=outputs.keeping,
            outputs={outputs.option: outputs.table},
            settings=(request, bool(outputs.plot)),
            quiet=outputs.quiet,
        )
        self._plot = outputs.plot
        #: Set last in the block, and called once everything is saved.
        self.conclude: Callable[[], None] = lambda: None

    @contextmanager
    def opened(self) -> Iterator[Self]:
        try:
            with super().opened():
                yield self
        except SystemExit:  # a signal is how an endless pipe ends, so that gets its report too
            self.conclude()
            raise
        self.conclude()

    def plot_path(self, has_rows: bool) -> Path | None:
        """Where to draw, if anywhere. A run with no new row leaves an earlier plot alone."""
        if self._plot and not has_rows and not self._plot.exists():
            raise InputError("there is no new row for --plot")
        return self._plot if has_rows else None


def ignored_columns(table: Table, typed: Sequence[str]) -> list[str]:
    """``--ignore``, read as ``learn`` reads it."""
    return find_ignored(table, Request(None, ignore=typed))
