"""The options of ``learn``, ``predict``, ``show`` and ``demo``."""

from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from regretless._cli.commands.declare import Argument, Option
from regretless._cli.commands.options import (
    MODEL,
    READING,
    Files,
    Ignore,
    Json,
    Keep,
    Keeping,
    Model,
    Names,
    Predictions,
    Quiet,
    Report,
    Scheduler,
    Spread,
    Target,
    Workers,
    with_shared_options,
)

if TYPE_CHECKING:
    from regretless._readers import ReadOptions


class TaskName(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class SampleName(StrEnum):
    CUSTOMERS = "customers"
    METRICS = "metrics"
    FORECASTS = "forecasts"
    PRICES = "prices"


_FEATURES: dict[str, Any] = {"panel": "Features"}
Interval = Annotated[
    float | None,
    Option(metavar="COVERAGE", help="Add the columns lower and upper, such as for 0.9."),
]


def _column(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="COL", help=help, **MODEL)


@with_shared_options
def learn(
    files: Files,
    target: Target = None,
    ignore: Ignore = None,
    model: Model = None,
    predictions: Predictions = None,
    report: Report = None,
    interval: Interval = None,
    hindsight: Annotated[
        bool, Option("--hindsight", help="Read FILE again, to bracket the exact regret.")
    ] = False,
    json: Json = False,
    quiet: Quiet = False,
    loss: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Any in regretless.losses, such as absolute, poisson or pinball:LEVEL.",
            **MODEL,
        ),
    ] = None,
    rule: Annotated[
        str | None,
        Option(metavar="NAME", help="Such as ogd:STEP or ons, in place of the pool.", **MODEL),
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="NAME", help="Such as ball:RADIUS or box:LOW,HIGH.", **MODEL)
    ] = None,
    l2: Annotated[
        float | None, Option("--l2", help="The penalty on squared weights.", **MODEL)
    ] = None,
    l1: Annotated[
        float | None, Option("--l1", help="The penalty that gives zeros.", **MODEL)
    ] = None,
    sample_weight: Annotated[
        str | None, _column("--sample-weight", "--weight", help="Row weights.")
    ] = None,
    exposure: Annotated[str | None, _column(help="How long each count was at risk.")] = None,
    by: Annotated[
        str | None, _column(help="Keys that get a model each, over a shared one.")
    ] = None,
    delay: Annotated[
        str | None, Option(metavar="N", help="Labels come N rows late, or such as 2h.", **MODEL)
    ] = None,
    time: Annotated[str | None, _column(help="The clock for --delay.")] = None,
    passes: Annotated[
        int, Option(metavar="N", min=1, help="Shuffled passes over FILE.", **MODEL)
    ] = 1,
    shuffle: Annotated[bool, Option("--shuffle", help="Learn in random order.", **MODEL)] = False,
    interact: Annotated[
        Names, Option(metavar="A:B", help="Pairs of columns to cross, or all.", **_FEATURES)
    ] = None,
    bins: Annotated[
        int | None, Option(metavar="N", help="Bins for each numeric column.", **_FEATURES)
    ] = None,
    text: Annotated[
        Names, Option(metavar="A,B", help="Columns to read as words.", **_FEATURES)
    ] = None,
    hash_bits: Annotated[
        int | None,
        Option(metavar="BITS", help="Rare categories share 2**BITS weights.", **_FEATURES),
    ] = None,
    task: Annotated[TaskName | None, Option(help="What the target is.", **READING)] = None,
    classes: Annotated[Names, Option(metavar="A,B", help="All the labels.", **READING)] = None,
    categorical: Annotated[
        Names, Option(metavar="A,B", help="Columns to read as categories.", **_FEATURES)
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    *,
    reading: "ReadOptions",
    keeping: Keeping,
) -> None:
    """Predict each row of FILE, then learn from it, and report how that went."""
    from regretless._cli.learn import Extras, run
    from regretless._cli.request import Request

    request = Request(
        target, ignore or [], categorical or [], classes or [], task and task.value,
        loss, rule, domain, l2, l1, text or [], interact or [], bins, by, delay, time, hash_bits,
        sample_weight, exposure, reading.date_order,
    )  # fmt: skip
    with _cluster(Spread(workers, scheduler), files) as cluster:
        shards = cluster.workers if cluster else 0
        extras = Extras(interval, passes, shuffle or passes > 1, hindsight, report, shards)
        run(files, reading, request, model, predictions, keeping, json, quiet, extras, cluster)


def _cluster(spread: Spread, files: list[str]) -> AbstractContextManager[Any]:
    if spread == Spread():
        return nullcontext()
    from regretless._cli.cluster import connected

    return connected(spread, files)


@with_shared_options
def predict(
    files: Files,
    model: Annotated[Path, Option(metavar="M", help="A saved model.")],
    keep: Keep = None,
    live: Annotated[
        bool, Option("--live", help="Use the mix that follows the last rows learnt.")
    ] = False,
    interval: Interval = None,
    explain: Annotated[
        bool, Option("--explain", help="Add each column's share of the score, as from_COLUMN.")
    ] = False,
    quiet: Quiet = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Print a CSV with one prediction for each row of FILE."""
    from regretless._cli.predict import Wanted, run

    with _cluster(Spread(workers, scheduler), files) as cluster:
        run(files, reading, model, keep or [], Wanted(live, interval, explain), quiet, cluster)


def show(
    model: Annotated[Path, Argument(metavar="M", help="A saved model.")], json: Json = False
) -> None:
    """Print a saved model's columns and report."""
    from regretless._cli.show import run

    run(model, as_json=json)


def demo(
    sample: Annotated[
        SampleName | None, Option(help="Instead, print a made-up CSV to try the commands on.")
    ] = None,
    json: Json = False,
) -> None:
    """Run learn on the breast cancer data that scikit-learn bundles."""
    if sample:
        from regretless._cli import samples

        print(samples.sample(sample), end="")
    else:
        from regretless._cli.demo import run

        run(as_json=json)
