"""``regretless blend``."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regretless import losses, rules
from regretless._cli import mixing
from regretless._cli.as_typed import find_columns, find_target, parse_part
from regretless._cli.journal import Journal
from regretless._cli.mixing import Replay
from regretless._cli.reported_run import Outputs, ReportedRun, ignored_columns
from regretless._cli.terminal import note
from regretless._engine.blend.scoreboard import keeps_products
from regretless._ground.errors import InputError, quoted
from regretless._jobs.blend.blender import Blender
from regretless._jobs.blend.lessons import Lesson, implausible, prepare
from regretless._jobs.blend.report import BlendReport
from regretless._jobs.numeric import Numbers
from regretless._pages import blend as pages
from regretless._pages.history import History
from regretless._readers import Chunk, Kind, ReadOptions, Table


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


def run(files: Sequence[str], options: ReadOptions, request: Request, outputs: Outputs) -> None:
    with ReportedRun(Blender, files, options, request, outputs).opened() as run:
        table, resumed = run.table, run.resumed
        blender = _blender(table, request, resumed.job if resumed else None)
        keys, journal = _key_column(blender), resumed or Journal(blender)
        target, experts = _columns(table, request, blender)
        kinds: dict[str, Kind] = dict.fromkeys([*experts, target], "number")
        clock = mixing.expect(table, kinds | dict.fromkeys(keys, "text"), run.wants_dates)
        keep = find_columns(table, request.keep)
        _announce(table, blender, target, experts, outputs.quiet)
        history = journal.page(History())
        is_summed = keeps_products(blender.settings.loss, len(experts))
        replay = journal.page(Replay(not (resumed or is_summed)))
        known, weighs = blender.experts_, request.weights
        shown = list(dict.fromkeys([*known, *experts])) if request.weights else []

        def check(chunk: Chunk) -> Lesson:
            forecasts = mixing.select(chunk.frame, experts + keys)
            return prepare(blender.settings, known, forecasts, chunk.frame[target])

        for chunk, lesson in run.chunks(journal, check, verbatim=keep):
            predictions, weights = np.empty(0), np.empty((0, len(shown)))
            if lesson is not None:
                if outputs.page:
                    dates = chunk.frame[clock] if clock else None
                    predictions, weights = pages.learn(history, blender, lesson, dates)
                else:
                    result = blender._learn(lesson, weighs)
                    predictions, weights = result if weighs else (result, weights)
                if replay.is_whole:
                    replay.add(lesson.forecasts.values, lesson.targets, _places(blender, lesson))
            if outputs.table:
                rows = mixing.answer_rows(chunk, "prediction", predictions, shown, weights)
                run.write(outputs.option, rows)
        report = _report(blender, replay)
        if not (report.rows and (run.rows or run.passes_rows)):
            raise InputError("there is no row with both a target and a forecast to learn from")
        if outputs.page:
            page = pages.page(history, blender, report)
            run.save_page(page, history.rows > 0, f"predicting the column {target}")
        run.conclude = partial(outputs.print, report)


def _places(blender: Blender, lesson: Lesson) -> Any:
    """Of each row's key among the blender's."""
    if lesson.keys is None:
        return np.zeros(len(lesson.forecasts.values))
    places = {key: place for place, key in enumerate(blender.keys_)}
    return np.array([places[key] for key in lesson.keys.distinct])[lesson.keys.codes]


def _report(blender: Blender, replay: Replay) -> BlendReport:
    if (rows := replay.rows()) is None:
        return blender.report()
    columns = [pl.Series(name, rows[:, place]) for place, name in enumerate(blender.experts_)]
    for name in _key_column(blender):
        columns.append(pl.Series(name, blender.keys_).gather(rows[:, -1].astype(int)))
    return blender.hindsight(pl.DataFrame(columns), rows[:, -2])


def _key_column(blender: Blender) -> list[str]:
    return [] if blender.settings.by is None else [blender.settings.by]


def _blender(table: Table, request: Request, resumed: Blender | None) -> Blender:
    if resumed:
        own = [*resumed.experts_, *_key_column(resumed), resumed.source.get("target", "")]
        mixing.adopt_spellings(table, own + resumed.source.get("ignored", []))
    loss = parse_part("logistic" if request.loss == "log" else request.loss, losses)
    rule, by = (
        parse_part(request.rule, rules),
        find_columns(table, [request.by] if request.by else []),
    )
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
    """The target and the experts."""
    source, keys = blender.source, _key_column(blender)
    target = find_target(table, request.target or source.get("target"))
    mixing.require_same({"--target": (source.get("target"), target)})
    if not table.has_header and len(table.names) != source.get("width", len(table.names)):
        raise InputError(f"the file has no header, and the model's had {source['width']} columns")
    for name in keys:
        if name == target or name not in table.names:
            raise InputError(f"--by needs the column {quoted(name)}, apart from the target")
    asked = ignored_columns(table, request.ignore)
    ignored = [name for name in source.get("ignored", []) + asked if name != target]
    names = [name for name in table.names if name not in (target, *keys, *ignored)]
    experts = mixing.numeric_columns(table, names, blender.experts_)
    if not experts:
        raise InputError("there is no column of forecasts, besides the target")
    if request.check:
        suspects = _suspects(table, target, experts, blender)
        experts, ignored = [name for name in experts if name not in suspects], ignored + suspects
    # An expert ignored now is only absent, and may come back.
    lasting = [name for name in dict.fromkeys(ignored) if name not in blender.experts_]
    source.update(target=target, ignored=lasting, width=len(table.names))
    return target, experts


def _suspects(table: Table, target: str, experts: list[str], blender: Blender) -> list[str]:
    """The newcomers that look like dates or IDs."""
    values = mixing.first_rows(table, [*experts, target]).values
    reasons = implausible(Numbers(tuple(experts), values[:, :-1]), values[:, -1])
    suspects = [name for name in reasons if name not in blender.experts_]
    for name in suspects:
        mixing.leave_out(name, f"{reasons[name]}. Give --no-check to blend it")
    return suspects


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
