"""The commands and their options. Each imports its work only when run, so --help is instant."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from regretless import __version__

if TYPE_CHECKING:
    from regretless._readers import ReadOptions

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)  # fmt: skip


class TaskName(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


_READING = {"rich_help_panel": "Reading (all inferred unless given)"}
_MODEL = {"rich_help_panel": "Model (no need to set any)"}

File = Annotated[
    str, Argument(metavar="FILE", help="CSV (plain or compressed) or Parquet; - is standard input.")
]
Json = Annotated[bool, Option("--json", help="Print the report as one JSON object.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No progress bar, and no notes on the file.")]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="Between cells, or 'tab'.", **_READING)
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Is the first row names?", **_READING)
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Such as cp1252.", **_READING)]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,", **_READING)]
Names = list[str] | None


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


@app.command()
def learn(
    file: File,
    target: Annotated[
        str | None,
        Option(metavar="COL", help="The column to predict: a name, or a position from 1."),
    ] = None,
    ignore: Annotated[Names, Option(metavar="A,B", help="Columns to leave out.")] = None,
    model: Annotated[
        Path | None, Option(metavar="M", help="Save here. An existing model is resumed.")
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(metavar="OUT.csv", help="Write each row's prediction, made before learning it."),
    ] = None,
    json: Json = False,
    quiet: Quiet = False,
    loss: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="squared, absolute, huber:THRESHOLD, pinball:LEVEL, poisson, logistic, softmax "
            "or hinge.",
            **_MODEL,
        ),
    ] = None,
    rule: Annotated[
        str | None,
        Option(metavar="NAME", help="ogd:STEP or adagrad:STEP, in place of the pool.", **_MODEL),
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="NAME", help="ball:RADIUS or box:LOW,HIGH.", **_MODEL)
    ] = None,
    l2: Annotated[
        float | None, Option("--l2", help="The penalty on squared weights.", **_MODEL)
    ] = None,
    task: Annotated[TaskName | None, Option(help="What the target is.", **_READING)] = None,
    classes: Annotated[Names, Option(metavar="A,B", help="All the labels.", **_READING)] = None,
    categorical: Annotated[
        Names, Option(metavar="A,B", help="Columns to read as categories.", **_READING)
    ] = None,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Predict each row of FILE, then learn from it, and report how that went."""
    from regretless._cli.learn import run
    from regretless._cli.plan import Request

    request = Request(
        target, ignore or [], categorical or [], classes or [], task and task.value,
        loss, rule, domain, l2,
    )  # fmt: skip
    options = _read_options(separator, header, encoding, decimal)
    run(file, options, request, model, predictions, as_json=json, quiet=quiet)


@app.command()
def predict(
    file: File,
    model: Annotated[Path, Option(metavar="M", help="A saved model.")],
    keep: Annotated[Names, Option(metavar="A,B", help="Columns to copy to the output.")] = None,
    live: Annotated[
        bool, Option("--live", help="Use the mix that follows the last rows learnt.")
    ] = False,
    quiet: Quiet = False,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Print a CSV with one prediction for each row of FILE."""
    from regretless._cli.predict import run

    options = _read_options(separator, header, encoding, decimal)
    run(file, options, model, keep or [], live=live, quiet=quiet)


@app.command()
def show(
    model: Annotated[Path, Argument(metavar="M", help="A saved model.")], json: Json = False
) -> None:
    """Print a saved model's columns and report."""
    from regretless._cli.show import run

    run(model, as_json=json)


@app.command()
def demo(json: Json = False) -> None:
    """Run learn on the breast cancer data that scikit-learn bundles."""
    from regretless._cli.demo import run

    run(as_json=json)


def _read_options(
    separator: str | None, header: bool | None, encoding: str | None, decimal: str | None
) -> "ReadOptions":
    from regretless._readers import ReadOptions

    separator = "\t" if separator in ("tab", "\\t") else separator
    if separator is not None and (
        len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n'
    ):
        raise typer.BadParameter("give one mark, such as ; or tab", param_hint="--separator")
    if decimal not in (None, ".", ","):
        raise typer.BadParameter("give . or ,", param_hint="--decimal")
    return ReadOptions(separator, header, encoding, decimal)
