"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from regretless._readers import ReadOptions

READING: dict[str, Any] = {"rich_help_panel": "Reading (all inferred unless given)"}
MODEL: dict[str, Any] = {"rich_help_panel": "Model (no need to set any)"}

File = Annotated[
    str, Argument(metavar="FILE", help="CSV (plain or compressed) or Parquet; - is standard input.")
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


def read_options(
    separator: str | None,
    header: bool | None,
    encoding: str | None,
    decimal: str | None,
    date_order: str | None = None,
) -> "ReadOptions":
    from regretless._readers import ReadOptions

    separator = "\t" if separator in ("tab", "\\t") else separator
    if separator is not None and (
        len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n'
    ):
        raise typer.BadParameter("give one mark, such as ; or tab", param_hint="--separator")
    if decimal not in (None, ".", ","):
        raise typer.BadParameter("give . or ,", param_hint="--decimal")
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise typer.BadParameter("give dmy, mdy or ymd", param_hint="--date-order")
    return ReadOptions(separator, header, encoding, decimal, date_order)
