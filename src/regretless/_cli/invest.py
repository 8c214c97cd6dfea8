"""``regretless invest``."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regretless import rules
from regretless._cli import mixing
from regretless._cli.as_typed import find_columns, parse_part
from regretless._cli.journal import Journal
from regretless._cli.mixing import Replay
from regretless._cli.reported_run import Outputs, ReportedRun, ignored_columns
from regretless._cli.terminal import note
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.numeric import Numbers
from regretless._jobs.portfolio.portfolio import Portfolio, Quotes
from regretless._jobs.portfolio.prices import checked_ratios, counters, to_ratios
from regretless._pages import portfolio as pages
from regretless._pages.history import History
from regretless._readers import Chunk, ReadOptions, Table


class Request(NamedTuple):
    """The options of ``invest``, as typed."""

    prices: bool
    ignore: Sequence[str]
    keep: Sequence[str]
    rule: str | None
    fee: float | None
    start: str | None
    check: bool


@dataclass
class _Tally:
    gaps: int = 0


def run(files: Sequence[str], options: ReadOptions, request: Request, outputs: Outputs) -> None:
    with ReportedRun(Portfolio, files, options, request, outputs).opened() as run:
        table, resumed = run.table, run.resumed
        portfolio = _portfolio(request, resumed.job if resumed else None)
        assets, keep = _assets(table, request, portfolio), find_columns(table, request.keep)
        clock = mixing.expect(table, dict.fromkeys(assets, "number"), run.wants_dates)
        if not outputs.quiet:
            note(f"File:    {', '.join(table.notes)}")
            if resumed:
                note(f"Model:   resumed after {portfolio.report().rows:,} periods")
            note(f"Rule:    {portfolio.rule}")
            note("")
        journal, names = resumed or Journal(portfolio), portfolio.assets_ or assets
        history, tally = journal.page(History()), journal.page(_Tally())
        replay = journal.page(Replay(not resumed))

        def check(_chunk: Chunk, frame: pl.DataFrame) -> Quotes:
            return portfolio._quotes(frame, request.prices)

        for chunk, quotes in run.chunks(
            journal, lambda chunk: mixing.select(chunk.frame, assets), check, keep
        ):
            growths, weights = np.empty(0), np.empty((0, len(names)))
            if quotes is not None:
                if outputs.page:
                    dates = chunk.frame[clock] if clock else None
                    growths, weights = pages.trade(history, portfolio, quotes, dates)
                else:
                    growths, weights = portfolio._trade(quotes, keep=True)
                tally.gaps += int(np.isnan(quotes.given.values).sum())
                replay.add(quotes.given.values)
            if outputs.table:
                run.write(outputs.option, _allocations(chunk, growths, names, weights))
        if not (portfolio.report().rows and (run.rows or run.passes_rows)):
            raise InputError("there is no period to invest in. Prices need two rows")
        if tally.gaps:
            note(f"Gaps:    {tally.gaps:,} blank cells were taken as a price that did not move.")
        whole = replay.rows()
        rows = {} if whole is None else {"prices" if request.prices else "ratios": whole}
        best = portfolio.hindsight(**rows) if rows else None
        if outputs.page:
            ratios = None if whole is None else _ratios(portfolio, whole, request.prices)
            page = pages.page(history, portfolio, best, ratios)
            run.save_page(page, history.rows > 0, f"rebalanced by {type(portfolio.rule).__name__}")
        run.conclude = partial(outputs.print, portfolio.report(best))


def _ratios(portfolio: Portfolio, given: Floats, are_prices: bool) -> Floats:
    numbers = Numbers(portfolio.assets_, given)
    return to_ratios(numbers, None)[0] if are_prices else checked_ratios(numbers)


def _allocations(
    chunk: Chunk, growths: Floats, names: Sequence[str], weights: Floats
) -> pl.DataFrame:
    """The first row of prices is no period, and so has no line."""
    if len(growths) == len(chunk.frame):
        return mixing.answer_rows(chunk, "growth", growths, names, weights)
    growths, weights = (np.insert(own, 0, np.nan, axis=0) for own in (growths, weights))
    lines = mixing.answer_rows(chunk, "growth", growths, names, weights)
    first = int(chunk.sifted.kept[0]) if chunk.sifted else 0
    return pl.concat([lines[:first], lines[first + 1 :]])


def _rule(typed: str | None) -> Any:
    """``eg`` and ``ons`` have the settings that the portfolio literature uses."""
    name, colon, settings = (typed or "").lower().partition(":")
    if name == "eg":
        return parse_part(f"hedge:{settings or 0.05}", rules)
    return (
        rules.ONS(gamma=1, epsilon=1, delta=0.125)
        if name == "ons" and not colon
        else parse_part(typed, rules)
    )


def _portfolio(request: Request, resumed: Portfolio | None) -> Portfolio:
    try:
        start = None if request.start is None else [float(w) for w in request.start.split(",")]
    except ValueError:
        raise InputError(f"--start takes numbers, not {quoted(request.start)}") from None
    rule = _rule(request.rule)
    if resumed is None:
        return Portfolio(rule, fee=request.fee or 0.0, start=start, check=request.check)
    mixing.require_same(
        {
            "--rule": (rule, resumed.rule),
            "--fee": (request.fee, resumed.fee),
            "--start": (start, resumed.start),
            "--prices or --ratios": (resumed.source.get("prices"), request.prices),
        }
    )
    resumed.check &= request.check
    return resumed


def _assets(table: Table, request: Request, portfolio: Portfolio) -> list[str]:
    """The numeric columns."""
    earlier = portfolio.source.get("ignored", [])
    mixing.adopt_spellings(table, [*portfolio.assets_, *earlier])
    ignored = list(dict.fromkeys(earlier + ignored_columns(table, request.ignore)))
    names = [name for name in table.names if name not in ignored]
    assets = mixing.numeric_columns(table, names, portfolio.assets_)
    if request.check and assets and not portfolio.assets_:
        for name in counters(mixing.first_rows(table, assets)):
            mixing.leave_out(name, "looks like a date or an ID. Give --no-check to invest in it")
            ignored.append(name)
            assets.remove(name)
    if not assets:
        raise InputError("there is no column of numbers to invest in")
    if request.check:
        _require_oldest_first(table, [name for name in table.names if name not in assets])
    portfolio.source.update(prices=request.prices, ignored=ignored)
    return assets


def _require_oldest_first(table: Table, others: Sequence[str]) -> None:
    """Many sources list the newest price first, and a run through those would go back in time."""
    for name in others:
        table.dates[name] = None  # so that they come year first, however they are written
        table.expect({name: "text"})
        texts = table.sample(name).cast(pl.String).drop_nulls()
        del table.dates[name]
        are_dates = len(texts) > 1 and texts.str.contains(r"^\d{4}[-/]\d\d[-/]\d\d").all()
        if are_dates and texts.is_sorted(descending=True) and texts[0] != texts[-1]:
            raise InputError(f"the dates in {quoted(name)} run backwards. Put the oldest row first")
