"""``regretless show``, and the report that ``learn`` ends with."""

import json
from pathlib import Path
from typing import Any

from regretless._cli.model_columns import require_sound
from regretless._cli.terminal import describe_columns
from regretless._features.columns import Columns
from regretless._ground import archive
from regretless._ground.errors import printable
from regretless._jobs.kinds import job_from_archive
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.report import report_on


def run(path: Path, as_json: bool) -> None:
    model = archive.read(path, job_from_archive)
    if model.kind == "detector":
        from regretless._cli import watch  # slow to import

        watch.show(model, as_json)
        return
    if not isinstance(model, Supervised):
        print(json.dumps(model.report().to_dict()) if as_json else model.report())
        return
    if not as_json:
        require_sound(model.source)
        columns, source = model.encoder.columns or Columns("table"), model.source
        empty = [name for name in columns.names if name not in columns.required]
        text = [name for name in columns.required if name not in columns.numeric]
        groups = (columns.numeric, text, empty, source.get("ignored", []))
        for line in describe_columns(model, source.get("target", "y"), *groups):
            print(printable(line))
        print()
    print_report(model, as_json)


def print_report(model: Supervised, as_json: bool, hindsight: Any = None) -> None:
    report = report_on(model)
    if as_json:
        print(
            json.dumps(report.to_dict() | ({"hindsight": hindsight.to_dict()} if hindsight else {}))
        )
    else:
        print(*filter(None, (report, hindsight)), sep="\n\n")
