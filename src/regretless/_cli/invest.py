"""``regretless invest``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from regretless import rules
from regretless._cli import mixing
from regretless._cli.mixing import MOST_KEPT_CELLS, Outputs, Trace
from regretless._cli.plan import _part, find_columns
from regretless._cli.terminal import Progress, note
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._ground.threads import ahead
from regretless._jobs.numeric import read_numbers
from regretless._jobs.portfolio.portfolio import Portfolio
from regretless._jobs.portfolio.prices import counters
from regretless._plots.experts import plot_wealth
from regretless._readers import Kind, ReadOptions, Table, open_table
from regretless._readers.table import located


class Request(NamedTuple):
    """The options of ``invest``, as typed."""

    prices: bool
    ignore: Sequence[str]
    keep: Sequence[str]
    rule: str | None
    fee: float | None
    start: str | None
    check: bool


def run(file: str, options: ReadOptions, request: Request, outputs: Outputs) -> None:
    """Outputs are drafts until the whole file has been learnt, so a failure changes nothing."""
    resumed = outputs.resumed(file, "--allocations", Portfolio)
    portfolio = _portfolio(request, resumed)
    learn = portfolio.learn_prices if request.prices else portfolio.learn
    with outputs.drafts() as (model_draft, out), open_table(file, options) as table:
        assets, keep = _assets(table, request, portfolio), find_columns(table, request.keep)
        if not outputs.quiet:
            note(f"File:    {', '.join(table.notes)}")
            if resumed:
                note(f"Model:   resumed after {portfolio.report().rows:,} periods")
            note(f"Rule:    {portfolio.rule}")
            note("")
        trace, rereads, gaps = Trace(), not resumed, 0
        kept: list[pl.DataFrame] = []
        curve: list[Floats] = []
        with Progress(table, outputs.quiet) as progress:
            for chunk in ahead(table.chunks(keep)):
                with located(chunk.locate):
                    if request.check and not portfolio.assets_:
                        assets = _without_counters(chunk.frame, assets, portfolio.source["ignored"])
                    frame = mixing.select(chunk.frame, assets)
                    growths, weights = learn(frame, return_weights=True)
                if out:  # the first row of prices is no period
                    copied = [chunk.verbatim[name].tail(len(growths)) for name in keep]
                    held = mixing.weight_columns(portfolio.assets_, weights)
                    mixing.write_rows(out, [*copied, pl.Series("growth", growths), *held])
                if outputs.plot:
                    trace.add(weights)
                    curve.append(growths)
                gaps += sum(column.fill_nan(None).null_count() for column in frame.cast(pl.Float64))
                progress.advance(len(frame))
                rereads &= progress.rows * len(assets) <= MOST_KEPT_CELLS
                kept = [*kept, frame] if rereads else []
        if not (progress.rows and portfolio.report().rows):
            raise InputError("there is no period to invest in. Prices need two rows")
        if gaps:
            note(f"Gaps:    {gaps:,} blank cells were taken as a price that did not move.")
        rows = {"prices" if request.prices else "ratios": pl.concat(kept)} if kept else {}
        best = portfolio.hindsight(**rows) if rows else None
        if outputs.plot:
            _plot(
                outputs.plot, portfolio, np.concatenate(curve), trace, rows, best and best.weights
            )
        if model_draft:
            portfolio._write(model_draft)
    outputs.print(portfolio.report(best))


def _rule(typed: str | None) -> Any:
    """``eg`` and ``ons`` have the settings that the portfolio literature uses."""
    name, colon, settings = (typed or "").lower().partition(":")
    if name == "eg":
        return _part(f"hedge:{settings or 0.05}", rules)
    return (
        rules.ONS(gamma=1, epsilon=1, delta=0.125)
        if name == "ons" and not colon
        else _part(typed, rules)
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
    """The numeric columns, which the table is then told to expect."""
    ignored = list(
        dict.fromkeys(portfolio.source.get("ignored", []) + find_columns(table, request.ignore))
    )
    names = [name for name in table.names if name not in ignored]
    assets = mixing.numeric_columns(table, names, portfolio.assets_)
    if not assets:
        raise InputError("there is no column of numbers to invest in")
    if request.check:
        _require_oldest_first(table, [name for name in table.names if name not in assets])
    kinds: dict[str, Kind] = dict.fromkeys(assets, "number")
    table.expect(kinds)
    portfolio.source = {"prices": request.prices, "ignored": ignored}
    return assets


def _require_oldest_first(table: Table, others: Sequence[str]) -> None:
    """Many sources list the newest price first, and a run through those would go back in time."""
    for name in others:
        table.expect({name: "text"})
        texts = table.sample(name).cast(pl.String).drop_nulls()
        are_dates = len(texts) > 1 and texts.str.contains(r"^\d{4}[-/]\d\d[-/]\d\d").all()
        if are_dates and texts.is_sorted(descending=True) and texts[0] != texts[-1]:
            raise InputError(f"the dates in {quoted(name)} run backwards. Put the oldest row first")


def _without_counters(frame: pl.DataFrame, assets: list[str], ignored: list[str]) -> list[str]:
    for name in counters(read_numbers(mixing.select(frame, assets), (), "prices")):
        mixing.leave_out(name, "looks like a date or an ID. Give --no-check to invest in it")
        ignored.append(name)
    return [name for name in assets if name not in ignored]


def _plot(
    path: Path, portfolio: Portfolio, growths: Floats, trace: Trace, rows: dict[str, Any], best: Any
) -> None:
    beside = {}
    for kind, frame in rows.items():
        for name, other in (
            ("buy and hold", Portfolio(rules.BuyAndHold(), check=False)),
            ("best rebalanced", Portfolio(rules.Constant(), start=best, check=False)),
        ):
            beside[name] = other.learn_prices(frame) if kind == "prices" else other.learn(frame)
    plot_wealth(path, growths, trace.kept, portfolio.assets_, beside)
