"""Notes and progress on standard error."""

import sys
from collections.abc import Sequence
from typing import Any, Self

from regretless._ground.errors import printable
from regretless._jobs.supervised.job import Supervised
from regretless._readers import Table

_LIST_WIDTH = 64


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def describe_columns(model: Supervised, target: str, *groups: Sequence[str]) -> list[str]:
    """``groups`` are the numeric, text, empty and ignored columns."""
    settings = model.settings
    parts = [
        settings.task,
        settings.loss_for(model.classes.outputs).name,
        settings.rule,
        settings.domain.bounded and settings.domain,
    ]
    lines = [f"Target:  {target} ({', '.join(str(part) for part in parts if part)})"]
    for title, names in zip(("Numbers:", "Text:", "Empty:", "Ignored:"), groups, strict=True):
        shown = list(names[:1])
        while len(shown) < len(names) and len(", ".join(names[: len(shown) + 1])) < _LIST_WIDTH:
            shown.append(names[len(shown)])
        more = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
        lines += [f"{title:<8} {', '.join(shown)}{more}"] if names else []
    recipe = settings.recipe
    options = {
        "crossed": "all pairs" if recipe.all_pairs else " ".join(map("*".join, recipe.interact)),
        "bins": recipe.bins,
        "by": recipe.by,
        "delay": settings.delay and f"{settings.delay:g}",
        "time": recipe.time,
        **model.source.get("roles", {}),
    }
    given = [f"{name} {value}" for name, value in options.items() if value]
    return lines + [f"Options: {', '.join(given)}"] * bool(given)


class Progress:
    """Counts rows, and on a terminal draws a bar."""

    def __init__(self, table: Table, quiet: bool) -> None:
        self.rows, self._table = 0, table
        self._bar: Any = None
        self._wanted = not quiet and sys.stderr.isatty()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, rows: int) -> None:
        self.rows += rows
        share = self._table.progress()
        if self._wanted and self._bar is None and share != 1:  # a small file is done already
            self._bar = _start_bar(total=None if share is None else 1)
        if self._bar:
            self._bar.update(0, completed=share, rows=self.rows)


def _start_bar(total: int | None) -> Any:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        "{task.fields[rows]:,} rows",
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=total, rows=0)
    bar.start()
    return bar
