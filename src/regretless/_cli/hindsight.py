"""``regretless learn --hindsight``."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from regretless._cli import plan as planning
from regretless._cli.plan import Plan, Request
from regretless._features.columns import Block
from regretless._ground.errors import InputError
from regretless._jobs.hindsight import Stretch, hindsight, stretches
from regretless._jobs.outcomes import Hindsight
from regretless._jobs.report import report_on
from regretless._jobs.supervised import Supervised
from regretless._readers import Chunk, ReadOptions, Table, open_table

Prepare = Callable[[Table, Plan], Iterator[tuple[Chunk, Block, Any]]]


def require_rereadable(file: str, resumed: bool) -> None:
    """Refuse before learning, and not after."""
    if file == "-" or (Path(file).exists() and not Path(file).is_file()):
        raise InputError("--hindsight reads the rows again, so it needs a file and not a pipe")
    if resumed:
        raise InputError("--hindsight needs every row learnt, so it cannot resume a --model")


def look_back(
    file: str, options: ReadOptions, request: Request, model: Supervised, prepare: Prepare
) -> Hindsight:
    def read() -> Iterator[Stretch]:
        with open_table(file, options) as table:
            for _, block, y in prepare(table, planning.resume(table, request, model)):
                yield from stretches(model, block, y)

    return hindsight(model, read)


def print_both(model: Supervised, found: Hindsight, as_json: bool) -> None:
    report = report_on(model)
    if as_json:
        print(json.dumps(report.to_dict() | {"hindsight": found.to_dict()}))
    else:
        print(report, found, sep="\n\n")
