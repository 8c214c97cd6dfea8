"""``regretless watch``."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from regretless._cli.journal import Journal
from regretless._cli.reported_run import Outputs, ReportedRun
from regretless._cli.terminal import note
from regretless._cli.watch import plan as planning
from regretless._cli.watch.incidents import IncidentPrinter, fields
from regretless._cli.watch.plan import Plan, Request
from regretless._features.tables import table_block
from regretless._ground.errors import InputError, printable
from regretless._ground.struct import Floats
from regretless._jobs.detect.evaluation import Evaluation, check_labels, evaluate
from regretless._jobs.detect.findings import Findings, Incident
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection
from regretless._jobs.detect.report import report_on
from regretless._pages.incidents import Sketch
from regretless._readers import Chunk, ReadOptions


@dataclass
class _Record:
    #: The incidents so far, as ``--json`` gives them.
    found: list[dict[str, Any]] = field(default_factory=list)
    #: Labels, scores and alarms, each as a row.
    labelled: list[Floats] = field(default_factory=list)

    def add(self, detection: Detection, incidents: list[Incident]) -> None:
        self.found += [
            fields(one, detection.settings) | {"status": one.status} for one in incidents
        ]

    def evaluation(self) -> Evaluation | None:
        if not self.labelled:
            return None
        labels, scores, alarms = np.hstack(self.labelled)
        return evaluate(labels, scores, alarms.astype(bool))


def run(files: Sequence[str], options: ReadOptions, request: Request, outputs: Outputs) -> None:
    if outputs.takes_standard_output:
        raise InputError("the incidents go to standard output, so --scores needs a file")
    is_live = not all(Path("/dev/stdin" if file == "-" else file).is_file() for file in files)
    without_bar = outputs._replace(quiet=outputs.quiet or is_live or sys.stdout.isatty())
    with ReportedRun(Detection, files, options, request, without_bar).opened() as run:
        resumed = run.resumed
        if resumed and resumed.source and not resumed.job.rows:  # it has only skipped rows so far
            resumed = None
        if resumed:
            plan = planning.resume(run.table, request, resumed.job)
        else:
            plan = planning.start(run.table, request, options.date_order)
        for line in (
            [] if outputs.quiet else [f"File:    {', '.join(run.table.notes)}", *plan.notes]
        ):
            note(line)
        journal = resumed or Journal(plan.detection)
        record, sketch = journal.page(_Record()), journal.page(Sketch())
        detection, warming_up = plan.detection, None
        # A run that continues this one prints them again, so that its output is whole.
        records = outputs.as_json or (outputs.model and not run.is_piped)
        with IncidentPrinter(detection.settings, is_live) as printer:
            if not outputs.as_json:
                printer.repeat(record.found)
            for chunk, checked in run.chunks(
                journal, partial(_labels, plan), partial(_check, plan)
            ):
                found = Findings(np.empty(0), np.empty(0), np.empty(0, bool), [])
                if checked is not None:
                    intake, labels = checked
                    found = detection.learn(intake)
                    if outputs.page:
                        sketch.add(detection, intake, found)
                    if plan.labels:
                        record.labelled.append(np.stack([labels, found.score, found.alarm]))
                if outputs.table:
                    run.write(outputs.option, chunk.spread(_score_frame(found)))
                if not outputs.as_json:
                    printer.tell(found.events if is_live else found.incidents)
                if records:
                    record.add(detection, found.incidents)
                if is_live and not outputs.quiet and warming_up is not False:
                    warming_up = _note_warming_up(detection, warming_up)
            if not (detection.rows and (run.rows or run.passes_rows)):
                raise InputError("there is no row to watch")
            record.add(detection, still_open := detection.open_incidents())
            if outputs.page:
                run.save_page(sketch.page(detection, record.evaluation()), sketch.rows > 0)
            if not outputs.as_json:
                printer.finish(still_open)
        run.conclude = partial(_conclude, detection, record, outputs)


def _labels(plan: Plan, chunk: Chunk) -> Floats | None:
    if not plan.labels:
        return None
    labels = table_block(chunk.frame[[plan.labels]], None, learning=True).dense[:].ravel()
    check_labels(labels, plan.labels)
    return labels


def _check(plan: Plan, chunk: Chunk, labels: Floats | None) -> tuple[Intake, Floats | None]:
    return plan.detection.prepare(chunk.frame[plan.columns]), labels


def _score_frame(found: Findings) -> pl.DataFrame:
    alarms = found.alarm.astype(np.int8)
    return pl.DataFrame({"score": found.score, "p_value": found.p_value, "alarm": alarms})


def _note_warming_up(detection: Detection, was: bool | None) -> bool:
    report = report_on(detection)
    if report.warming_up != bool(was):
        note(report.status)
    return report.warming_up


def _conclude(detection: Detection, record: _Record, outputs: Outputs) -> None:
    report, evaluation = report_on(detection), record.evaluation()
    if outputs.as_json:
        extra = evaluation.to_dict() if evaluation else {}
        print(json.dumps(report.to_dict() | extra | {"found": record.found}))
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
