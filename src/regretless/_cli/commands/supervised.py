"""The options of ``learn``, ``predict``, ``show`` and ``demo``."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from regretless._cli.commands.options import (
    MODEL,
    READING,
    Files,
    Json,
    Keeping,
    Names,
    Quiet,
    with_shared_options,
)

if TYPE_CHECKING:
    from regretless._readers import ReadOptions


class TaskName(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


@with_shared_options
def learn(
    files: Files,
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
            **MODEL,
        ),
    ] = None,
    rule: Annotated[
        str | None,
        Option(metavar="NAME", help="ogd:STEP or adagrad:STEP, in place of the pool.", **MODEL),
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="NAME", help="ball:RADIUS or box:LOW,HIGH.", **MODEL)
    ] = None,
    l2: Annotated[
        float | None, Option("--l2", help="The penalty on squared weights.", **MODEL)
    ] = None,
    task: Annotated[TaskName | None, Option(help="What the target is.", **READING)] = None,
    classes: Annotated[Names, Option(metavar="A,B", help="All the labels.", **READING)] = None,
    categorical: Annotated[
        Names, Option(metavar="A,B", help="Columns to read as categories.", **READING)
    ] = None,
    *,
    reading: "ReadOptions",
    keeping: Keeping,
) -> None:
    """Predict each row of FILE, then learn from it, and report how that went."""
    from regretless._cli.learn import run
    from regretless._cli.plan import Request

    request = Request(
        target, ignore or [], categorical or [], classes or [], task and task.value,
        loss, rule, domain, l2,
    )  # fmt: skip
    run(files, reading, request, model, predictions, keeping, as_json=json, quiet=quiet)


@with_shared_options
def predict(
    files: Files,
    model: Annotated[Path, Option(metavar="M", help="A saved model.")],
    keep: Annotated[Names, Option(metavar="A,B", help="Columns to copy to the output.")] = None,
    live: Annotated[
        bool, Option("--live", help="Use the mix that follows the last rows learnt.")
    ] = False,
    quiet: Quiet = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Print a CSV with one prediction for each row of FILE."""
    from regretless._cli.predict import run

    run(files, reading, model, keep or [], live=live, quiet=quiet)


def show(
    model: Annotated[Path, Argument(metavar="M", help="A saved model.")], json: Json = False
) -> None:
    """Print a saved model's columns and report."""
    from regretless._cli.show import run

    run(model, as_json=json)


def demo(json: Json = False) -> None:
    """Run learn on the breast cancer data that scikit-learn bundles."""
    from regretless._cli.demo import run

    run(as_json=json)
