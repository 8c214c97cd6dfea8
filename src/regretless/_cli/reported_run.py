"""A run that ends in a report and perhaps a page: those of ``watch``, ``blend`` and ``invest``."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from regretless._cli.commands.options import Keeping
from regretless._cli.journal import Journal
from regretless._cli.page_file import check_page, save_page
from regretless._cli.request import Request, find_ignored
from regretless._cli.run import Run
from regretless._html.page import Page
from regretless._jobs.saved import Saved
from regretless._jobs.wording import Figures
from regretless._readers import ReadOptions, Table


class Outputs(NamedTuple):
    model: Path | None
    keeping: Keeping
    #: The option that names ``table``, a CSV with an answer for each row.
    option: str
    table: Path | None
    page: Path | None
    as_json: bool
    quiet: bool

    @property
    def takes_standard_output(self) -> bool:
        return str(self.table) in ("-", "/dev/stdout")

    def print(self, report: Figures) -> None:
        stream = sys.stderr if self.takes_standard_output else sys.stdout
        print(json.dumps(report.to_dict()) if self.as_json else report, file=stream)


class ReportedRun[Job: Saved](Run[Journal[Job]]):
    def __init__(
        self,
        job: type[Job],
        paths: Sequence[str],
        options: ReadOptions,
        request: object,
        outputs: Outputs,
    ) -> None:
        if outputs.page:
            others = {"--model": outputs.model, outputs.option: outputs.table}
            check_page(outputs.page, paths, others | {"--rejects": options.rejects})
        super().__init__(
            paths,
            options,
            model=outputs.model,
            load=partial(Journal.from_archive, job),
            keeping=outputs.keeping,
            outputs={outputs.option: outputs.table},
            settings=(request, bool(outputs.page)),
            quiet=outputs.quiet,
        )
        self._page = outputs.page
        #: A later file need not have a column that only the page would read.
        self.wants_dates = bool(outputs.page) and len(paths) == 1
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

    def save_page(self, page: Page, has_rows: bool, *facts: str) -> None:
        assert self._page
        save_page(page, self._page, self._paths, has_rows, *facts)


def ignored_columns(table: Table, typed: Sequence[str]) -> list[str]:
    """``--ignore``, read as ``learn`` reads it."""
    return find_ignored(table, Request(None, ignore=typed))
