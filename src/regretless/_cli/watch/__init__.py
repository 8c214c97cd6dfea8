"""``regretless watch``."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regretless._cli.output import require_separate, write_csv
from regretless._cli.terminal import Progress, note
from regretless._cli.watch import plan as planning
from regretless._cli.watch.incidents import IncidentPrinter, fields
from regretless._cli.watch.plan import Plan, Request
from regretless._cli.watch.stopping import until_stopped
from regretless._features.tables import table_block
from regretless._ground import archive
from regretless._ground.errors import InputError, printable
from regretless._ground.files import replacing
from regretless._ground.struct import Floats, Mask
from regretless._jobs.detect.evaluation import Evaluation, check_labels, evaluate
from regretless._jobs.detect.findings import Findings, Incident
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection
from regretless._jobs.detect.report import report_on
from regretless._plots.canvas import check_plot
from regretless._plots.incidents import Sketch
from regretless._readers import Chunk, ReadOptions, open_table
from regretless._readers.table import located


class Outputs(NamedTuple):
    model: Path | None
    scores: Path | None
    plot: Path | None
    as_json: bool
    quiet: bool


def run(file: str, options: ReadOptions, request: Request, outputs: Outputs) -> None:
    """Files are drafts until the input ends, so a failure changes none of them."""
    model, scores, plot, as_json, quiet = outputs
    require_separate({"FILE": file, "--model": model, "--scores": scores, "--plot": plot})
    if plot:
        check_plot(plot)
    resumed = model and model.exists() and archive.read(model, Detection.from_archive)
    is_live = not Path("/dev/stdin" if file == "-" else file).is_file()
    with ExitStack() as stack:
        model_draft = model and stack.enter_context(replacing(model))
        scores_draft = scores and stack.enter_context(replacing(scores))
        table = stack.enter_context(open_table(file, options))
        if resumed:
            plan = planning.resume(table, request, resumed)
        else:
            plan = planning.start(table, request, options.date_order)
        for line in [] if quiet else [f"File:    {', '.join(table.notes)}", *plan.notes]:
            note(line)
        detection, sketch = plan.detection, Sketch()
        printer = stack.enter_context(IncidentPrinter(detection.settings, is_live))
        progress = stack.enter_context(Progress(table, quiet or is_live or sys.stdout.isatty()))
        chunks = stack.enter_context(closing(until_stopped(table.chunks()))) if is_live else None
        incidents: list[Incident] = []
        labelled: list[tuple[Floats, Floats, Mask]] = []
        warming_up = None
        for intake, found, labels in _watch(chunks or table.chunks(), plan):
            if not as_json:
                printer.tell(found.events)
            if scores_draft:
                write_csv(_score_frame(found), scores_draft, with_header=not progress.rows)
            if plot:
                sketch.add(detection, intake, found)
            incidents += found.incidents if as_json or plot else []
            labelled += [(labels, found.score, found.alarm)] if plan.labels else []
            progress.advance(len(found.score))
            if is_live and not quiet and warming_up is not False:
                warming_up = _note_warming_up(detection, warming_up)
        if not progress.rows:
            raise InputError("there is no row to watch")
        incidents += (still_open := detection.open_incidents())
        if not as_json:
            printer.finish(still_open)
        if plot:
            sketch.draw(plot, detection, incidents)
        if model_draft:
            detection.write(model_draft)
    evaluation = evaluate(*map(np.concatenate, zip(*labelled, strict=True))) if labelled else None
    _conclude(detection, incidents, evaluation, outputs)


def _watch(chunks: Iterator[Chunk], plan: Plan) -> Iterator[tuple[Intake, Findings, Any]]:
    for chunk in chunks:
        with located(chunk.locate):
            labels = None
            if plan.labels:
                labels = table_block(chunk.frame[[plan.labels]], None, learning=True).dense.ravel()
                check_labels(labels, plan.labels)
            intake = plan.detection.prepare(chunk.frame[plan.columns])
        yield intake, plan.detection.learn(intake), labels


def _score_frame(found: Findings) -> pl.DataFrame:
    alarms = found.alarm.astype(np.int8)
    return pl.DataFrame({"score": found.score, "p_value": found.p_value, "alarm": alarms})


def _note_warming_up(detection: Detection, was: bool | None) -> bool:
    report = report_on(detection)
    if report.warming_up != bool(was):
        note(report.status)
    return report.warming_up


def _conclude(
    detection: Detection, incidents: list[Incident], evaluation: Evaluation | None, outputs: Outputs
) -> None:
    report = report_on(detection)
    if outputs.as_json:
        found = [fields(one, detection.settings) | {"status": one.status} for one in incidents]
        extra = evaluation.to_dict() if evaluation else {}
        print(json.dumps(report.to_dict() | extra | {"found": found}))
        return
    brief = report.status if report.warming_up else ""
    for line in f"{brief if outputs.quiet else report}\n{evaluation or ''}".splitlines():
        if line:
            note(line)


def show(detection: Detection, as_json: bool) -> None:
    """``regretless show``, for a detector."""
    report, settings, columns = report_on(detection), detection.settings, detection.columns
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    names = columns.numeric + columns.text
    more = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
    facts = {"Watching:": ", ".join(names[:8]) + more, "Time:": settings.time, "By:": settings.by}
    for title, text in facts.items():
        if text:
            print(printable(f"{title:<10} {text}"))
    print(report)
