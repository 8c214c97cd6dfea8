"""``regretless show``, and the report that ``learn`` ends with."""

import json
from pathlib import Path

from regretless._cli import watch
from regretless._cli.terminal import describe_columns
from regretless._features.columns import Columns
from regretless._ground import archive
from regretless._ground.errors import printable
from regretless._jobs.detect.job import Detection
from regretless._jobs.report import report_on
from regretless._jobs.supervised import Supervised


def run(path: Path, as_json: bool) -> None:
    if archive.read(path, lambda facts, _: facts["kind"]) == Detection.kind:
        return watch.show(archive.read(path, Detection.from_archive), as_json)
    model = archive.read(path, Supervised.from_archive)
    if not as_json:
        columns, source = model.encoder.columns or Columns("table"), model.source
        known = {*columns.numeric, *columns.text}
        empty = [name for name in columns.names if name not in known]
        groups = (columns.numeric, columns.text, empty, source.get("ignored", []))
        for line in describe_columns(model, source.get("target", "y"), *groups):
            print(printable(line))
        print()
    return print_report(model, as_json)


def print_report(model: Supervised, as_json: bool) -> None:
    report = report_on(model)
    print(json.dumps(report.to_dict()) if as_json else report)
