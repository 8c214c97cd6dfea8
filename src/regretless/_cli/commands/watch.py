"""The options of ``watch``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from regretless._cli.commands.declare import Option
from regretless._cli.commands.options import (
    MODEL,
    READING,
    Files,
    Ignore,
    Json,
    Keeping,
    Model,
    Names,
    Quiet,
    Report,
    with_shared_options,
)

if TYPE_CHECKING:
    from regretless._readers import ReadOptions


@with_shared_options
def watch(
    files: Files,
    time: Annotated[
        str | None, Option(metavar="COL", help="The timestamps, which make it a time series.")
    ] = None,
    rate: Annotated[
        str | None,
        Option(
            metavar="R",
            help="The share of rows that may be alarms (0.01, or 0.002 with --time), or with "
            "--time a budget such as 2/day or 1/week.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Watch each value of this column on its own.")
    ] = None,
    ignore: Ignore = None,
    labels: Annotated[
        str | None,
        Option(metavar="COL", help="Report error rates against this column: 1 odd, 0 normal."),
    ] = None,
    model: Model = None,
    scores: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write each row's score, p_value and alarm.")
    ] = None,
    report: Report = None,
    json: Json = False,
    quiet: Quiet = False,
    normality: Annotated[
        Names,
        Option(
            metavar="NAME",
            help="gaussian, pca, kmeans or autoencoder, or several to pool; or scores, if the "
            "one column holds scores already.",
            **MODEL,
        ),
    ] = None,
    accept_after: Annotated[
        int | None,
        Option(metavar="ROWS", help="When an open incident becomes the new normal.", **MODEL),
    ] = None,
    categorical: Annotated[
        Names, Option(metavar="A,B", help="Columns to read as categories.", **READING)
    ] = None,
    *,
    reading: "ReadOptions",
    keeping: Keeping,
) -> None:
    """Find anomalies in FILE without labels, and print a CSV of incidents with their reasons."""
    from regretless._cli.reported_run import Outputs
    from regretless._cli.watch import run
    from regretless._cli.watch.plan import Request

    models = ",".join(normality) if normality else None
    request = Request(time, by, labels, ignore or [], categorical or [], rate, models, accept_after)
    run(files, reading, request, Outputs(model, keeping, "--scores", scores, report, json, quiet))
