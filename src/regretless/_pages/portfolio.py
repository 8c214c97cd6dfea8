"""The page of a portfolio's run."""

import numpy as np
import polars as pl

from regretless._ground.struct import Floats
from regretless._html import charts, scales
from regretless._html.charts import Axis, Line
from regretless._html.page import Page
from regretless._jobs.portfolio.portfolio import Portfolio, Quotes
from regretless._jobs.portfolio.report import Hindsight, PortfolioReport
from regretless._pages.history import History, Regrets, weight_chart

_WEALTHS = 2  # the totals are two wealths, then each asset's summed weight


def trade(
    history: History, portfolio: Portfolio, quotes: Quotes, dates: pl.Series | None
) -> tuple[Floats, Floats]:
    """``Portfolio.learn``, returning the weights too."""
    periods, assets = quotes.ratios.shape
    growths, weights = np.empty(periods), np.empty((periods, assets))
    sums = history.latest(_WEALTHS, assets)

    def learn(part: slice) -> None:
        own = quotes._replace(ratios=quotes.ratios[part])
        growths[part], weights[part] = portfolio._trade(own, keep=True)
        sums[:] += weights[part].sum(axis=0)

    def totals() -> list[float]:
        report = portfolio.report()
        return [report.wealth, report.market_wealth, *sums.tolist()]

    if not history.rows:  # wealth is jagged, so it gets more points where they are cheap
        history.earlier, history.most = portfolio.report().rows, 512 if assets <= 200 else 128
    ends = None if dates is None else dates.tail(periods)  # the first prices end no period
    history.follow(periods, learn, totals, lambda: _regrets(portfolio.report()), ends)
    return growths, weights


def page(
    history: History, portfolio: Portfolio, best: Hindsight | None, ratios: Floats | None
) -> Page:
    """``best`` was found from ``ratios``, which are every period's."""
    report = portfolio.report(best)
    page = report.page()
    if not history.rows:
        return page
    across, edges, totals = history.curves("periods")
    drawn = [
        Line("this portfolio", edges, totals[:, 0]),
        Line("buy and hold", edges, totals[:, 1], charts.GREY, width=1.2),
    ]
    if best and ratios is not None:
        with np.errstate(over="ignore"):
            wealth = np.cumprod(np.append(1.0, ratios @ best.weights))
        own = wealth[[row for row, _, _ in history.shown()]]
        drawn.append(Line("best rebalanced, in hindsight", edges, own, charts.ORANGE, width=1.2))
    up = Axis("Wealth, from 1", scales.logarithmic([line.y for line in drawn]))
    page.sections["Wealth"].insert(0, charts.lines(across, up, drawn, height=260))
    page.sections["Allocation over time"] = [
        weight_chart(across, "Share of wealth", edges, totals[:, _WEALTHS:], portfolio.assets_)
    ]
    name = "Total regret, in log-wealth"
    page.sections["Regret"] += history.regret_chart(name, "periods", _regrets(report))
    page.verdict += history.scope("periods")
    return page


def _regrets(report: PortfolioReport) -> Regrets:
    return [report.rows, report.regret, report.regret_at_most, report.bound]
