"""The commands. Each imports its work only when run, so --help is instant."""

from typing import Annotated

import typer
from typer import Option

from regretless import __version__
from regretless._cli.commands import experts, supervised, watch

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    *(supervised.learn, supervised.predict, watch.watch, experts.blend, experts.invest),
    *(supervised.show, supervised.demo),
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"regretless {__version__}")
        raise typer.Exit


@app.callback()
def regretless(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Learn from a table one row at a time, with no tuning or scaling."""
