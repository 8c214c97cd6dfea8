"""The options of ``blend`` and ``invest``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from click import UsageError

from regretless._cli.commands.declare import Option
from regretless._cli.commands.options import (
    MODEL,
    Files,
    Ignore,
    Json,
    Keep,
    Keeping,
    Model,
    Predictions,
    Quiet,
    Report,
    Target,
    with_shared_options,
)

if TYPE_CHECKING:
    from regretless._readers import ReadOptions

NoCheck = Annotated[
    bool, Option("--no-check", help="Use every numeric column, however implausible it looks.")
]


@with_shared_options
def blend(
    files: Files,
    target: Target = None,
    ignore: Ignore = None,
    model: Model = None,
    predictions: Predictions = None,
    keep: Keep = None,
    weights: Annotated[
        bool, Option("--weights", help="Add each expert's weight to --predictions.")
    ] = False,
    report: Report = None,
    json: Json = False,
    quiet: Quiet = False,
    loss: Annotated[
        str | None,
        Option(
            metavar="NAME", help="squared, absolute, percentage, pinball:LEVEL or log.", **MODEL
        ),
    ] = None,
    rule: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="mlpoly, boa, adahedge, hedge:STEP, fixedshare:STEP,SHARE, softbayes or "
            "aggregating:LOW,HIGH.",
            **MODEL,
        ),
    ] = None,
    gradient_trick: Annotated[
        bool | None,
        Option(help="Compete with the best mixture, and not only the best expert.", **MODEL),
    ] = None,
    delay: Annotated[
        int | None, Option(metavar="N", help="Learn each target only N rows later.", **MODEL)
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Separate weights for each value.", **MODEL)
    ] = None,
    no_check: NoCheck = False,
    *,
    reading: "ReadOptions",
    keeping: Keeping,
) -> None:
    """Combine the forecast columns of FILE into one, learning from each outcome."""
    if (keep or weights) and not predictions:
        raise UsageError("--keep and --weights add columns to --predictions, so give that too")
    from regretless._cli.blend import Request, run
    from regretless._cli.reported_run import Outputs

    request = Request(
        target, ignore or [], keep or [], weights, loss, rule, gradient_trick, delay, by,
        not no_check,
    )  # fmt: skip
    run(
        files,
        reading,
        request,
        Outputs(model, keeping, "--predictions", predictions, report, json, quiet),
    )


@with_shared_options
def invest(
    files: Files,
    prices: Annotated[bool, Option("--prices", help="The columns are prices.")] = False,
    ratios: Annotated[
        bool, Option("--ratios", help="The columns are each price over the one before.")
    ] = False,
    ignore: Ignore = None,
    model: Model = None,
    allocations: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write each period's growth and weights.")
    ] = None,
    keep: Keep = None,
    report: Report = None,
    json: Json = False,
    quiet: Quiet = False,
    rule: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="eg:STEP, ons, softbayes, universal, constant or buyandhold.",
            **MODEL,
        ),
    ] = None,
    fee: Annotated[
        float | None, Option(metavar="SHARE", help="Of each trade, such as 0.001.", **MODEL)
    ] = None,
    start: Annotated[
        str | None, Option(metavar="W,W", help="The first weights, in column order.", **MODEL)
    ] = None,
    no_check: NoCheck = False,
    *,
    reading: "ReadOptions",
    keeping: Keeping,
) -> None:
    """Rebalance a portfolio of FILE's columns, oldest row first, and give the next allocation."""
    if prices == ratios:
        raise UsageError("say what the columns are, with one of --prices and --ratios")
    if keep and not allocations:
        raise UsageError("--keep adds columns to --allocations, so give that too")
    from regretless._cli.invest import Request, run
    from regretless._cli.reported_run import Outputs

    request = Request(prices, ignore or [], keep or [], rule, fee, start, not no_check)
    run(
        files,
        reading,
        request,
        Outputs(model, keeping, "--allocations", allocations, report, json, quiet),
    )
