"""``regretless learn``."""

import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regretless._cli import plan as planning
from regretless._cli.commands.options import Keeping
from regretless._cli.lessons import lessons
from regretless._cli.output import prediction_frame, require_interval, with_interval
from regretless._cli.page_file import check_page, save_page
from regretless._cli.plan import Plan
from regretless._cli.request import Request
from regretless._cli.run import Run
from regretless._cli.show import print_report
from regretless._cli.terminal import describe_columns, note
from regretless._ground.errors import InputError
from regretless._jobs.supervised.job import Supervised
from regretless._readers import ReadOptions, Table
from regretless._readers.source import is_pipe

if TYPE_CHECKING:
    from regretless._cli.cluster import Cluster
    from regretless._cli.look_back import LookBack
    from regretless._pages.supervised import SupervisedDiary

# Seconds for which a pipe's first rows are gathered. The more there are, the surer the types.
_PATIENCE, _PATIENCE_IF_ANSWERING = 10.0, 1.0
_DIARY = "diary"  # in the source of a checkpoint, and never of a model


class Extras(NamedTuple):
    """Options of one run, which the model does not keep."""

    interval: float | None = None
    passes: int = 1
    shuffle: bool = False
    hindsight: bool = False
    report: Path | None = None
    #: The forks that learn at once on a cluster, or 0 without one.
    shards: int = 0


def run(
    files: Sequence[str],
    options: ReadOptions,
    request: Request,
    model_path: Path | None = None,
    predictions_path: Path | None = None,
    keeping: Keeping | None = None,
    as_json: bool = False,
    quiet: bool = False,
    extras: Extras = Extras(),  # noqa: B008
    cluster: Cluster | None = None,
) -> None:
    if extras.hindsight and any(map(is_pipe, files)):
        raise InputError("--hindsight reads the rows again, so it needs a file and not a pipe")
    if extras.report:
        others = {"--model": model_path, "--predictions": predictions_path}
        check_page(extras.report, files, others | {"--rejects": options.rejects})
    apart = keeping.checkpoint if keeping and keeping.checkpoint is not None else math.inf
    patience = min(_PATIENCE_IF_ANSWERING if predictions_path else _PATIENCE, max(apart, 0.2))
    options = replace(options, takes_sparse=True, patience=patience)
    with Run(
        files,
        options,
        model=model_path,
        load=Supervised.from_archive,
        keeping=keeping,
        outputs={"--predictions": predictions_path},
        settings=(request, extras),
        quiet=quiet,
    ).opened() as run:
        table, resumed = run.table, run.resumed
        plan = (
            planning.resume(table, request, resumed) if resumed else planning.start(table, request)
        )
        model, before = plan.model, plan.model.stream.ledger.rows
        _check_extras(extras, run, plan, bool(predictions_path))
        if not quiet:
            _announce(table, plan, before)
        diary = _diary(model) if extras.report else None
        back = None
        if extras.hindsight:
            from regretless._cli.look_back import LookBack

            back = LookBack(files, options, request)
        if cluster:
            from regretless._cli.learn_apart import learn_apart

            model = learn_apart(cluster, run, model, files, options, request)
        elif extras.shuffle:
            _learn_shuffled(run, plan, extras.passes, diary)
        else:
            _learn_in_order(run, plan, bool(predictions_path), extras.interval, diary, back)
        model.source.pop(_DIARY, None)
        learnt = model.stream.ledger.rows - before
        if not learnt and not run.passes_rows:
            raise InputError("there is no row with a target to learn from")
        if learnt < run.rows:
            note(f"Predicted but not learnt, for lack of a target: {run.rows - learnt:,} rows")
        found = back.hindsight(model) if back else None
        if diary and extras.report:
            page, about = diary.page(model, found), f"predicting the column {plan.target}"
            save_page(page, extras.report, files, diary.history.rows > 0 or learnt > 0, about)
    with redirect_stdout(sys.stderr if str(predictions_path) == "-" else sys.stdout):
        print_report(model, as_json, found)


def _check_extras(extras: Extras, run: Run[Supervised], plan: Plan, predicts: bool) -> None:
    """Refuse before learning, and not after."""
    if extras.interval is not None:
        require_interval(plan.model, extras.interval)
        if not predicts:
            raise InputError("--interval adds columns to --predictions, so give that too")
    if extras.shuffle and (predicts or plan.model.waiting):
        raise InputError("--predictions and --delay need the file's own order, so not --shuffle")
    if extras.shards and (predicts or extras.shuffle):
        raise InputError("--predictions, --shuffle and --passes need one process, so not workers")
    if extras.passes > 1 and plan.model.settings.recipe.by is not None:
        raise InputError("--by takes one pass: a second would count each key's rows twice")
    if extras.hindsight and run.resumed:
        raise InputError("--hindsight reads every row again, so it needs a new --model")


def _diary(model: Supervised) -> SupervisedDiary:
    """A new one, or the one that a checkpoint holds."""
    from regretless._pages.supervised import SupervisedDiary

    stored = model.source.get(_DIARY)
    try:
        return SupervisedDiary.from_json(stored) if stored else SupervisedDiary()
    except TypeError, ValueError, KeyError:
        raise InputError("this is not a valid model: its record for --report is damaged") from None


def _learn_in_order(
    run: Run[Supervised],
    plan: Plan,
    predicts: bool,
    coverage: float | None,
    diary: SupervisedDiary | None,
    back: LookBack | None,
) -> None:
    model = plan.model
    clock = next((name for name in plan.features if run.table.dates.get(name)), None)
    for chunk, lesson in lessons(plan, partial(run.chunks, model)):
        predictions = np.empty((0, model.classes.outputs))
        ends = np.empty((len(lesson.targets) if lesson else 0, 2))
        intervals = (coverage, ends) if coverage else None
        if lesson is not None and diary:
            dates = chunk.frame[clock] if clock else None
            predictions = diary.learn(model, lesson, intervals, dates)
            if not run.is_piped:  # whose checkpoints are the model itself
                model.source[_DIARY] = diary.to_json()
        elif lesson is not None:
            predictions = model.learn(lesson, predicts, intervals)
        if lesson is not None and back:
            back.hold(lesson)
        if predicts:
            frame = prediction_frame(model, predictions)
            run.write(
                "--predictions", chunk.spread(with_interval(frame, ends) if coverage else frame)
            )


def _learn_shuffled(
    run: Run[Supervised], plan: Plan, passes: int, diary: SupervisedDiary | None
) -> None:
    """Nothing is learnt until all has been read, so there is no place for a checkpoint."""
    from regretless._jobs.supervised.passes import Shuffler

    with Shuffler(plan.model) as shuffler:
        for _, lesson in lessons(plan, partial(run.chunks, None)):
            if lesson is not None:
                shuffler.add(lesson)
        for _ in shuffler.learn(passes, diary.run if diary else Supervised.run):
            run.stop_if_asked()
    run.keep(plan.model)


def _announce(table: Table, plan: Plan, rows_learnt: int) -> None:
    note(f"File:    {', '.join(table.notes)}")
    if rows_learnt:
        note(f"Model:   resumed after {rows_learnt:,} rows")
    by_kind = {
        kind: [name for name, own in plan.features.items() if own == kind]
        for kind in ("number", "text", "unknown")
    }
    for line in describe_columns(plan.model, plan.target, *by_kind.values(), plan.ignored):
        note(line)
    note("")
