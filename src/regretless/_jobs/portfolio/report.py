"""How a portfolio went."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regretless._engine.portfolio import Account
from regretless._ground.struct import Floats
from regretless._html.markup import bars, text
from regretless._html.page import Page
from regretless._jobs.wording import Figures, caution, counted, grid, number, paragraph, section
from regretless.rules._player import Premises


class Hindsight(NamedTuple):
    """The best constant rebalanced portfolio, and a bracket on the regret in log-wealth to it."""

    weights: Floats
    wealth: float
    log_wealth: float
    regret_at_least: float | None
    regret_at_most: float | None


@dataclass(frozen=True, repr=False)
class PortfolioReport(Figures):
    """Wealth starts at 1. The portfolio pays fees, and those that it is compared with do not.

    Regrets are in log-wealth, summed over all periods.
    """

    rows: int
    wealth: float = 1.0
    log_wealth: float = 0.0
    #: From buying equal amounts and holding them.
    market_wealth: float = 1.0
    #: From rebalancing to equal weights.
    uniform_wealth: float = 1.0
    best_asset: str | None = None
    best_asset_wealth: float | None = None
    #: Of ``comparator``, once ``hindsight`` has found it.
    best_rebalanced_wealth: float | None = None
    regret: float | None = None
    #: Cover's certificate, from this run's own gradients. It holds for any rule.
    regret_at_most: float | None = None
    comparator: str = "the best constant rebalanced portfolio"
    #: What the rule's theorem promises, plus the fees; or None, and ``bound_reason`` says why.
    bound: float | None = None
    bound_reason: str = ""
    #: The deepest fall from a peak, as a share of the peak.
    drawdown: float = 0.0
    #: Purchases plus sales in a mean period, as a share of wealth.
    turnover: float = 0.0
    #: The share of final wealth that went in fees.
    lost_to_fees: float = 0.0
    #: The next allocation.
    weights: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [f"Portfolio: {self.rows:,} periods, {len(self.weights):,} assets"]
        if not self.rows:
            return lines
        return [
            *lines,
            *section("Wealth, from 1", self._wealths(12)),
            *section("Risk and cost", self._risks()),
            *paragraph("Regret in log-wealth", *self._regret()),
            *grid(("Next allocation", ""), [(name, share) for name, _, share in self._shares()]),
        ]

    def page(self) -> Page:
        if not self.rows:
            return Page("Portfolio", "No period has been traded yet.")
        verdict = (
            f"Over {counted(self.rows, 'period')}, a wealth of 1 became {number(self.wealth)} "
            f"{'after fees' if self.lost_to_fees else 'with no fees paid'}. Buying equal amounts "
            f"and holding them gave {number(self.market_wealth)}.{caution(self.rows, 'periods')}"
        )
        figures = {"periods": f"{self.rows:,}", "final wealth": number(self.wealth)}
        wealths = [(name, own, number(own)) for name, own in self._wealths(30).items()]
        others = "The others pay no fees, and the best ones can be known only afterwards."
        sections = {
            "Wealth": [bars(wealths, ours=0), text(others)],
            "Allocation over time": [],
            "Next allocation": [bars([own for own in self._shares() if own[1] >= 5e-5])],
            "Regret": [text("In log-wealth, over all periods:", *self._regret())],
        }
        return Page("Portfolio", verdict, {**figures, **self._risks()}, self.warnings, sections)

    def _wealths(self, longest_name: int) -> dict[str, float | None]:
        return {
            "this portfolio": self.wealth,
            "buy and hold": self.market_wealth,
            "rebalanced equally": self.uniform_wealth,
            f"best asset ({(self.best_asset or '')[:longest_name]})": self.best_asset_wealth,
            "best rebalanced": self.best_rebalanced_wealth,
        }

    def _risks(self) -> dict[str, str | None]:
        return {
            "largest drawdown": f"{self.drawdown:.1%}",
            "turnover a period": f"{self.turnover:.2%}",
            "wealth lost to fees": f"{self.lost_to_fees:.2%}" if self.lost_to_fees else None,
        }

    def _shares(self) -> list[tuple[str, float, str]]:
        ranked = sorted(self.weights.items(), key=lambda pair: -pair[1])
        return [(name, share, f"{share:.2%}") for name, share in ranked]

    def _regret(self) -> list[str]:
        most = number(self.regret_at_most)
        texts = [f"At most {most} against {self.comparator}."]
        if self.regret is not None:
            exact = f"{number(self.regret)} against {self.comparator}."
            texts = [exact, f"The certificate allows at most {most}."]
        if self.bound is None:
            return [*texts, f"No theorem applies: {self.bound_reason}."]
        return [*texts, f"The theorem allows {number(self.bound)} ({self.bound_reason})."]


def report_on(
    account: Account | None, assets: tuple[str, ...], best: Hindsight | None
) -> PortfolioReport:
    if account is None:
        return PortfolioReport(0)
    rows, weights = account.periods, dict(zip(assets, account.player.play.tolist(), strict=True))
    if not rows:
        return PortfolioReport(0, weights=weights)
    with np.errstate(divide="ignore"):
        logs = account.log_growths + np.log(account.growths)
    bound, reason = account.player.bound(Premises(0.0, 1.0))
    if ruined := account.log_wealth == -math.inf:
        certificate, bound, reason = math.inf, None, "the portfolio was wiped out"
    else:
        certificate = rows * math.log(account.relative_ratios.max() / rows) + account.log_fees
    return PortfolioReport(
        rows,
        wealth=_exp(account.log_wealth),
        log_wealth=account.log_wealth,
        market_wealth=_exp(np.logaddexp.reduce(logs) - math.log(len(assets))),
        uniform_wealth=_exp(account.log_uniform),
        best_asset=assets[logs.argmax()],
        best_asset_wealth=_exp(logs.max()),
        best_rebalanced_wealth=best.wealth if best else None,
        regret=best.regret_at_least if best else None,
        regret_at_most=certificate,
        bound=None if bound is None else bound + account.log_fees,
        bound_reason=reason,
        drawdown=-math.expm1(-account.deepest_fall),
        turnover=account.turnover / rows,
        lost_to_fees=-math.expm1(-account.log_fees),
        weights=weights,
        warnings=["in one period, every asset held fell to nothing."] if ruined else [],
    )


def _exp(log: float) -> float:
    return math.exp(log) if log < 709 else math.inf
