"""``regretless blend``."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from regretless import losses, rules
from regretless._cli import mixing
from regretless._cli.mixing import MOST_KEPT_CELLS, Outputs, Trace
from regretless._cli.plan import _part, _target, find_columns
from regretless._cli.terminal import Progress, note
from regretless._ground.errors import InputError, quoted
from regretless._ground.threads import ahead
from regretless._jobs.blend.blender import Blender
from regretless._jobs.blend.lessons import implausible
from regretless._jobs.numeric import read_numbers
from regretless._jobs.targets import numeric_targets
from regretless._plots.experts import plot_weights
from regretless._readers import Kind, ReadOptions, Table, open_table
from regretless._readers.table import located


class Request(NamedTuple):
    """The options of ``blend``, as typed."""

    target: str | None
    ignore: Sequence[str]
    keep: Sequence[str]
    weights: bool
    loss: str | None
    rule: str | None
    gradient_trick: bool | None
    delay: int | None
    by: str | None
    check: bool


def run(file: str, options: ReadOptions, request: Request, outputs: Outputs) -> None:
    """Outputs are drafts until the whole file has been learnt, so a failure changes nothing."""
    resumed = outputs.resumed(file, "--predictions", Blender)
    with outputs.drafts() as (model_draft, out), open_table(file, options) as table:
        blender = _blender(table, request, resumed)
        target, experts = _columns(table, request, blender)
        keys, keep = _key_column(blender), find_columns(table, request.keep)
        if keys and outputs.plot:
            raise InputError("--plot draws one set of weights, so it cannot go with --by")
        trace, rereads = Trace(), not (resumed or blender.settings.loss.is_squared_error)
        kept: list[pl.DataFrame] = []
        with Progress(table, outputs.quiet) as progress:
            for chunk in ahead(table.chunks(keep)):
                frame, weighs = chunk.frame, bool(request.weights or outputs.plot)
                with located(chunk.locate):
                    if not progress.rows:
                        experts = _screen(frame, target, experts, blender, request.check)
                        _announce(table, blender, target, experts, outputs.quiet)
                    result = blender.learn(
                        mixing.select(frame, experts + keys), frame[target], None, weighs
                    )
                predictions, weights = result if weighs else (result, result[:0])
                if out:
                    columns = [
                        *(chunk.verbatim[n] for n in keep),
                        pl.Series("prediction", predictions),
                    ]
                    if request.weights:
                        columns += mixing.weight_columns(blender.experts_, weights)
                    mixing.write_rows(out, columns)
                if outputs.plot:
                    trace.add(weights)
                progress.advance(len(frame))
                rereads &= progress.rows * len(experts) <= MOST_KEPT_CELLS
                kept = [*kept, frame] if rereads else []
        whole = pl.concat(kept) if kept else None
        report = (
            blender.report()
            if whole is None
            else blender.hindsight(mixing.select(whole, experts + keys), whole[target])
        )
        if not (report.rows and progress.rows):
            raise InputError("there is no row with both a target and a forecast to learn from")
        if outputs.plot:
            plot_weights(outputs.plot, trace.kept, blender.experts_, trace.rows)
        if model_draft:
            blender._write(model_draft)
    outputs.print(report)


def _key_column(blender: Blender) -> list[str]:
    return [] if blender.settings.by is None else [blender.settings.by]


def _blender(table: Table, request: Request, resumed: Blender | None) -> Blender:
    loss = _part("logistic" if request.loss == "log" else request.loss, losses)
    rule, by = _part(request.rule, rules), find_columns(table, [request.by] if request.by else [])
    if len(by) > 1:
        raise InputError(f"--by takes one column, not {quoted(request.by)}")
    key, trick = by[0] if by else None, request.gradient_trick
    if resumed is None:
        # Columns are screened here, where one can be left out and not only refused.
        return Blender(
            loss, rule, gradient_trick=trick, delay=request.delay or 0, by=key, check=False
        )
    stored = resumed.settings
    mixing.require_same(
        {
            "--loss": (loss, stored.loss),
            "--rule": (rule, stored.rule),
            "--gradient-trick": (trick, stored.gradient_trick),
            "--delay": (request.delay, stored.delay),
            "--by": (key, stored.by),
        }
    )
    return resumed


def _columns(table: Table, request: Request, blender: Blender) -> tuple[str, list[str]]:
    """The target and the experts, which the table is then told to expect."""
    source, keys = blender.source, _key_column(blender)
    target = _target(table, request.target or source.get("target"))
    mixing.require_same({"--target": (source.get("target"), target)})
    if not table.has_header and len(table.names) != source.get("width", len(table.names)):
        raise InputError(f"the file has no header, and the model's had {source['width']} columns")
    for name in keys:
        if name == target or name not in table.names:
            raise InputError(f"--by needs the column {quoted(name)}, apart from the target")
    asked = find_columns(table, request.ignore)
    ignored = [name for name in source.get("ignored", []) + asked if name != target]
    names = [name for name in table.names if name not in (target, *keys, *ignored)]
    experts = mixing.numeric_columns(table, names, blender.experts_)
    if not experts:
        raise InputError("there is no column of forecasts, besides the target")
    kinds: dict[str, Kind] = dict.fromkeys([*experts, target], "number")
    table.expect(kinds | dict.fromkeys(keys, "text"))
    # An expert ignored now is only absent, and may come back.
    lasting = [name for name in dict.fromkeys(ignored) if name not in blender.experts_]
    blender.source = {"target": target, "ignored": lasting, "width": len(table.names)}
    return target, experts


def _screen(
    frame: pl.DataFrame, target: str, experts: list[str], blender: Blender, check: bool
) -> list[str]:
    """The experts, less any newcomer that looks like a date or an ID."""
    numbers = read_numbers(mixing.select(frame, experts), (), "forecasts")
    suspects = implausible(numbers, numeric_targets(frame[target], -float("inf"))) if check else {}
    for name, reason in suspects.items():
        if name not in blender.experts_:
            mixing.leave_out(name, f"{reason}. Give --no-check to blend it")
            blender.source["ignored"].append(name)
    return [name for name in experts if name not in blender.source["ignored"]]


def _announce(table: Table, blender: Blender, target: str, experts: list[str], quiet: bool) -> None:
    known = blender.experts_
    for name in experts if known else ():
        if name not in known:
            note(f"Joining: {quoted(name)} is a new expert.")
    for name in known:
        if name not in experts:
            note(f"Absent:  the expert {quoted(name)} is not in this run.")
    if not quiet:
        note(f"File:    {', '.join(table.notes)}")
        if known:
            note(f"Model:   resumed after {blender.report().rows:,} rows")
        note(f"Target:  {target} ({blender.settings.loss.name}, {blender.settings.rule})")
        note("")
