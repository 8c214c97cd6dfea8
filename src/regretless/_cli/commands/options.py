"""Options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import click

from regretless._cli.commands.declare import Argument, Option

if TYPE_CHECKING:
    from regretless._readers import ReadOptions

READING: dict[str, Any] = {"panel": "Reading (all inferred unless given)"}
MODEL: dict[str, Any] = {"panel": "Model (no need to set any)"}
SAFETY: dict[str, Any] = {"panel": "Bad rows and long runs"}


class FormatName(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    LIBSVM = "libsvm"
    VW = "vw"


Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="CSV, Parquet, JSON Lines, Excel, LIBSVM or Vowpal Wabbit text, read in this order; "
        "- is standard input.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the report as one JSON object.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No progress bar, and no notes on the file.")]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="Between cells, or 'tab'.", **READING)
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Is the first row names?", **READING)
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Such as cp1252.", **READING)]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,", **READING)]
DateOrder = Annotated[
    str | None, Option(metavar="ORDER", help="For dates like 01/02/24: dmy, mdy or ymd.", **READING)
]
Names = list[str] | None
Ignore = Annotated[Names, Option(metavar="A,B", help="Columns to leave out.")]
Target = Annotated[
    str | None, Option(metavar="COL", help="The column to predict: a name, or a position from 1.")
]
Predictions = Annotated[
    Path | None,
    Option(metavar="OUT.csv", help="Write each row's prediction, made before learning it."),
]
Keep = Annotated[Names, Option(metavar="A,B", help="Columns to copy to the output CSV.")]
Model = Annotated[Path | None, Option(metavar="M", help="Save here. An existing model is resumed.")]
Report = Annotated[
    Path | None, Option(metavar="OUT.html", help="Write a page with the verdict and charts.")
]


def read_options(
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    day_numbers: Annotated[
        bool | None, Option(help="Are times like 45292.5 a spreadsheet's dates?", **READING)
    ] = None,
    format: Annotated[FormatName | None, Option(help="Of a text file.", **READING)] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="Of a workbook, or its position.", **READING)
    ] = None,
    skip_bad_rows: Annotated[
        bool, Option("--skip-bad-rows", help="Count them and go on, instead of stopping.", **SAFETY)
    ] = False,
    rejects: Annotated[
        str | None, Option(metavar="OUT.csv", help="Skip bad rows, and list them here.", **SAFETY)
    ] = None,
) -> "ReadOptions":
    from regretless._readers import ReadOptions

    separator = "\t" if separator in ("tab", "\\t") else separator
    if separator is not None and (
        len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n'
    ):
        raise click.BadParameter("give one mark, such as ; or tab", param_hint="--separator")
    if decimal not in (None, ".", ","):
        raise click.BadParameter("give . or ,", param_hint="--decimal")
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise click.BadParameter("give dmy, mdy or ymd", param_hint="--date-order")
    guesses = (separator, header, encoding, decimal, date_order, format and format.value, sheet)
    skips = skip_bad_rows or bool(rejects)
    return ReadOptions(*guesses, day_numbers, skips_bad_rows=skips, rejects=rejects)


class Spread(NamedTuple):
    workers: int | None = None
    scheduler: str | None = None


_CLUSTER: dict[str, Any] = {"panel": "Several processes or machines (Dask)"}
Workers = Annotated[
    int | None, Option(metavar="N", min=1, max=1024, help="Start N local workers.", **_CLUSTER)
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use this cluster's workers.", **_CLUSTER)
]


class Keeping(NamedTuple):
    """How a run looks after its ``--model``."""

    checkpoint: Annotated[
        float | None,
        Option(metavar="SECONDS", min=0, help="Save this often, and not every 10.", **SAFETY),
    ] = None
    restart: Annotated[
        bool, Option("--restart", help="Discard an unfinished run's checkpoint.", **SAFETY)
    ] = False
    again: Annotated[
        bool, Option("--again", help="Learn a file even if the model has learnt it.", **SAFETY)
    ] = False


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put a group of options in place of each keyword parameter ``reading`` and ``keeping``."""
    own = inspect.signature(command).parameters
    makers: dict[str, Callable[..., Any]] = {"reading": read_options, "keeping": Keeping}
    groups = {name: inspect.signature(makers[name]).parameters for name in makers if name in own}

    @wraps(command)
    def expanded(**given: Any) -> None:
        made = {
            name: makers[name](**{option: given.pop(option) for option in options})
            for name, options in groups.items()
        }
        command(**given, **made)

    parameters = [parameter for name, parameter in own.items() if name not in groups]
    shared = [option for options in groups.values() for option in options.values()]
    parameters += [option.replace(kind=option.KEYWORD_ONLY) for option in shared]
    expanded.__dict__["__signature__"] = inspect.Signature(parameters)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
