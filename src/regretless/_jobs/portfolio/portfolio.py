"""Choosing how to spread wealth over assets, one period at a time."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regretless import rules
from regretless._engine.convex.mixtures import best_mixture
from regretless._engine.portfolio import Account, Periods, trade_periods
from regretless._features.columns import require_distinct
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.arguments import positive
from regretless._jobs.numeric import LARGEST, Numbers, OneRow, read_numbers
from regretless._jobs.parts import own_part
from regretless._jobs.portfolio.prices import checked_ratios, require_plausible, to_ratios
from regretless._jobs.portfolio.report import Hindsight, PortfolioReport, report_on
from regretless._jobs.saved import Saved, State
from regretless.domains import Simplex
from regretless.losses._probability import ProbabilityLoss

_CHUNK = 4096  # periods; bounds the wait after Ctrl-C


class Quotes(NamedTuple):
    """Rows that have passed every check."""

    given: Numbers
    ratios: Floats
    #: The latest prices, if the last rows were prices.
    prices: Floats | None


class Portfolio(Saved):
    """A long-only portfolio that is rebalanced before each period, by a rule on the simplex.

    Data is an array, a table or a list of dicts, with a column for each asset and a row for each
    period. For cash, add a column of ones.

    Parameters
    ----------
    rule
        ``Hedge(step)`` is EG; others are ``ONS``, ``SoftBayes``, ``Universal``, ``Constant`` and
        ``BuyAndHold``. The default is ``Hedge(step=0.05)``, which trades little.
    fee
        The share of each purchase and each sale that is lost, such as 0.001. The run starts
        already holding its first allocation.
    start
        The first allocation, as a sequence or a dict by asset. By default it is equal.
    check
        Refuse prices that look like ratios, ratios that look like prices, and dates.

    Examples
    --------
    >>> portfolio = Portfolio(rule=rules.Constant())
    >>> portfolio.learn([[1, 2], [1, 0.5]]).tolist()
    [1.5, 0.75]
    """

    kind = "portfolio"

    def __init__(
        self, rule: Any = None, *, fee: float = 0.0, start: Any = None, check: bool = True
    ) -> None:
        self.rule: rules.Rule = own_part(rule or rules.Hedge(step=0.05), rules, rules.Rule)
        if self.rule.start(Simplex(), np.full(2, 0.5)).looks_ahead:
            raise InputError(f"{type(self.rule).__name__} would look at the period that it trades")
        self.fee: float = positive("fee", fee, below=0.5, or_zero=True)
        self.check: bool = bool(check)
        self.start: dict[str, float] | list[float] | None = _checked_start(start)
        #: The assets' names, or their positions as text.
        self.assets_: tuple[str, ...] = ()
        self.source = {}
        self._account: Account | None = None
        self._prices: Floats | None = None  # the latest, if the last rows were prices

    @property
    def weights_(self) -> Floats:
        """The allocation for the next period."""
        if self._account is None:
            raise AttributeError("there are no weights until the portfolio has seen its assets")
        return self._account.player.play.copy()

    def learn(self, ratios: Any, return_weights: bool = False) -> Any:
        """Hold the present allocation through each period, then learn from it.

        Parameters
        ----------
        ratios
            Shape (periods, assets): each closing price over the one before. NaN counts as 1.
        return_weights
            Also return the weights held during each period.

        Returns
        -------
        The factor by which wealth grew in each period, after fees.
        """
        return self._trade(self._quotes(ratios, are_prices=False), return_weights)

    def learn_prices(self, prices: Any, return_weights: bool = False) -> Any:
        """``learn``, from prices. The first row ever given only sets the starting prices."""
        return self._trade(self._quotes(prices, are_prices=True), return_weights)

    def learn_one(self, ratios: Any) -> float:
        """``learn`` for one period, given as a dict or a sequence."""
        if self._account:
            row, period = self._one_period
            # The sum is not above 0 if there is a gap, or nothing is left: both need every check.
            if row.fill(ratios) and row.values.sum() > 0 and trade_periods(self._account, period):
                self._prices = None
                return float(period.growths[0])
        return float(self.learn([ratios])[0])

    @cached_property
    def _one_period(self) -> tuple[OneRow, Periods]:
        row = OneRow(self.assets_, 0.0, LARGEST)
        return row, Periods(row.values)

    def report(self, hindsight: Hindsight | None = None) -> PortfolioReport:
        """Wealth, risk, regret and the next allocation. ``hindsight`` makes the regret exact."""
        return report_on(self._account, self.assets_, hindsight)

    def hindsight(self, ratios: Any = None, *, prices: Any = None) -> Hindsight:
        """The best constant rebalanced portfolio, without fees, for all the periods learnt.

        Before any are learnt it solves for the rows given, and leaves the regret as None.
        """
        if (ratios is None) == (prices is None):
            raise InputError("give hindsight either ratios or prices")
        numbers = self._read(prices if ratios is None else ratios, are_prices=ratios is None)
        values = to_ratios(numbers, None)[0] if ratios is None else checked_ratios(numbers)
        account = self._account if self._account and self._account.periods else None
        if not len(values) or (account and account.periods != len(values)):
            learnt = f"{account.periods:,} were learnt" if account else "it needs one"
            raise InputError(f"hindsight was given {len(values):,} periods, and {learnt}")
        log_uniform = float(np.log(values.mean(axis=1)).sum())
        if account and abs(log_uniform - account.log_uniform) > 1e-9 * len(values):
            raise InputError("hindsight needs the periods that were learnt, and these differ")
        # Log-wealth is minus the log loss of an event that always happens.
        shares = values / values.max(axis=1, keepdims=True)
        weights, _ = best_mixture(shares, np.ones(len(shares)), ProbabilityLoss())
        growths = values @ weights
        log_wealth = float(np.log(growths).sum())
        gap = len(values) * max(math.log(((1 / growths) @ values).max() / len(values)), 0.0)
        regret = log_wealth - account.log_wealth if account else None
        with np.errstate(over="ignore"):
            wealth = float(np.exp(log_wealth))
        return Hindsight(
            weights, wealth, log_wealth, regret, None if regret is None else regret + gap
        )

    def _quotes(self, data: Any, are_prices: bool) -> Quotes:
        numbers = self._read(data, are_prices)
        if are_prices:
            return Quotes(numbers, *to_ratios(numbers, self._prices))
        ratios = checked_ratios(numbers)
        return Quotes(numbers, ratios, None if len(ratios) else self._prices)

    def _read(self, data: Any, are_prices: bool) -> Numbers:
        numbers = read_numbers(data, self.assets_, "prices" if are_prices else "ratios")
        if not numbers.names:
            raise InputError("there is no asset")
        if self.assets_:
            for name in sorted(set(numbers.names) ^ set(self.assets_))[:1]:
                problem = "is missing" if name in self.assets_ else "is not in this portfolio"
                raise InputError(f"the asset {quoted(name)} {problem}")
        if self.check:
            require_plausible(numbers, are_prices, is_first=not self.assets_)
        return numbers.arranged(self.assets_ or numbers.names)

    def _open(self, assets: tuple[str, ...]) -> Account:
        start = self.start or [1 / len(assets)] * len(assets)
        if isinstance(start, dict):
            for name in sorted(start.keys() - set(assets))[:1]:
                raise InputError(f"start names {quoted(name)}, which is not an asset")
            start = [start.get(name, 0.0) for name in assets]
        if len(start) != len(assets):
            raise InputError(f"start has {len(start)} weights, for {len(assets)} assets")
        return Account(self.rule.start(Simplex(), np.array(start) / math.fsum(start)), self.fee)

    def _trade(self, quotes: Quotes, keep: bool) -> Any:
        (assets, _), ratios, prices = quotes
        account = self._account = self._account or self._open(assets)
        self.assets_, self._prices = assets, prices
        growths, weights = np.empty(len(ratios)), np.empty((len(ratios) * keep, len(assets)))
        for start in range(0, len(ratios), _CHUNK):
            part = slice(start, start + _CHUNK)
            periods = Periods(ratios[part], keep)
            if (done := trade_periods(account, periods)) < len(periods.growths):
                raise RowError(start + done, None, "the weights overflowed. Use a smaller step")
            growths[part], weights[part] = periods.growths, periods.weights
        return (growths, weights) if keep else growths

    def _settings(self) -> dict[str, Any]:
        return {"rule": self.rule, "fee": self.fee, "start": self.start, "check": self.check}

    def __getstate__(self) -> State:
        arrays = self._account.state("account.") if self._account else {}
        arrays |= {} if self._prices is None else {"prices": self._prices}
        return {"assets": self.assets_, "source": self.source}, arrays

    def __setstate__(self, state: State) -> None:
        facts, arrays = state
        self.assets_, self.source = tuple(map(str, facts["assets"])), dict(facts["source"])
        require_distinct(self.assets_)
        if self.assets_:
            self._account = self._open(self.assets_)
            self._account.restore(arrays, "account.")
        if "prices" in arrays:
            self._prices = np.array(arrays["prices"], float).reshape(len(self.assets_))


def _checked_start(start: Any) -> dict[str, float] | list[float] | None:
    if start is None:
        return None
    names, values = read_numbers([start], (), "weights")
    if not ((values >= 0).all() and abs(values.sum() - 1) < 1e-6):
        raise InputError("the weights in start must be 0 or more, and sum to 1")
    weights: list[float] = values[0].tolist()
    return dict(zip(names, weights, strict=True)) if hasattr(start, "keys") else weights
