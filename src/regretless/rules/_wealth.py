"""Rules for log-wealth and log loss, which multiply each weight by what it earned."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.errors import InputError
from regretless._ground.jit import sums_in_any_order
from regretless._ground.struct import Floats
from regretless.domains import Domain
from regretless.rules._base import VectorRule
from regretless.rules._hedge import SimplexRule
from regretless.rules._player import Bound, Player, Premises
from regretless.rules._share import LEAST_SHARE, fixed_share

_MOST_CELLS = 1 << 27


class WealthRule(SimplexRule):
    """A rule that reads a gradient as each asset's growth over the portfolio's."""


class WealthPlayer(Player):
    #: A gradient has come that no log-wealth or log loss could give.
    misread: bool
    _ratios: Floats

    def __init__(self, first: Floats) -> None:
        super().__init__(first)
        self._ratios = np.zeros(len(first))

    def read(self, gradient: Floats) -> None:
        """Fill ``_ratios``. A constant added to the gradient changes nothing."""
        level, least = 1 + dot(self.play, gradient), 0.0
        for k in range(len(gradient)):
            self._ratios[k] = max(level - gradient[k], 0.0)
            least = min(least, level - gradient[k])
        self.misread |= least < -1e-9

    def grow(self, gradient: Floats, step: float, share: float) -> None:
        self.read(gradient)
        for k in range(len(gradient)):
            self.play[k] *= 1 - step + step * self._ratios[k]
        fixed_share(self.play, len(gradient), share)


@dataclass
class SoftBayes(WealthRule):
    """``w <- w * (1 - step + step * ratio / growth)`` (Orseau, Lattimore and Legg, 2017).

    With ``odds = step / (1 - step)``, the regret in log-wealth over ``T`` periods of ``d`` assets
    is at most ``ln(d) / odds + odds * d * T + ln(d)``, however far a price falls.

    Parameters
    ----------
    step
        A fixed step, below 1.
    horizon
        The number of periods, which sets the best fixed step. With neither, the step falls as
        ``sqrt(ln(d) / (2 * d * t))``, each fall is shared out equally, and no bound is stated.
    """

    step: float | None = None
    horizon: float | None = None

    def check(self) -> None:
        self.require_if_set("horizon")
        if self.step is not None:
            self.require("step", 0, 1)

    def start(self, domain: Domain, first: Floats) -> SoftBayesPlayer:
        self.check_prior(domain, first)
        odds = math.sqrt(math.log(len(first)) / (len(first) * self.given(self.horizon, math.inf)))
        return SoftBayesPlayer(self.given(self.step, odds / (1 + odds)), first)


class SoftBayesPlayer(WealthPlayer):
    rounds: int
    _step: float  # 0 for the falling one
    _surprise: float

    def __init__(self, step: float, first: Floats) -> None:
        super().__init__(first)
        self._step, self._surprise = step, -math.log(first.min())

    def update(self, gradient: Floats) -> None:
        self.rounds += 1
        step, share, count = self._step, LEAST_SHARE, len(gradient)
        if step == 0:
            step = math.sqrt(math.log(count) / (2 * count * self.rounds))
            share = 1 - math.sqrt(self.rounds / (self.rounds + 1))
        self.grow(gradient, step, share)

    def bound(self, premises: Premises) -> Bound:
        known = premises.exp_concavity
        if not self._step:
            return Bound(None, "Soft-Bayes's theorem is stated for a fixed step or horizon")
        if self.misread or (known is not None and known < 1):
            return Bound(None, "Soft-Bayes's theorem needs 1-exp-concave losses, as log-wealth is")
        odds = self._step / (1 - self._step)
        trust = ", if every loss is 1-exp-concave" if known is None else ""
        paid = odds * len(self.play) * self.rounds
        return Bound(self._surprise / self._step + paid, f"Soft-Bayes{trust}")


@dataclass
class BuyAndHold(WealthRule):
    """Never trade, so that the weights drift with the prices."""

    def start(self, domain: Domain, first: Floats) -> Holder:
        self.check_domain(domain)
        return Holder(first)


class Holder(WealthPlayer):
    def update(self, gradient: Floats) -> None:
        self.grow(gradient, 1.0, 0.0)


@dataclass
class Constant(VectorRule):
    """Always play the first point. As a portfolio, rebalance to the same weights every period."""

    def start(self, domain: Domain, first: Floats) -> Stayer:
        return Stayer(first)


class Stayer(Player):
    def update(self, gradient: Floats) -> None:
        pass


@dataclass
class Universal(WealthRule):
    """Cover's universal portfolio (1991): a stake in every constant rebalanced portfolio.

    The integral is taken over a fixed sample, so a period costs O(samples * assets). The wealth is
    the mean of theirs, and Cover's bound for the exact integral is not claimed.

    Parameters
    ----------
    samples
        About how many portfolios to hold.
    prior
        The parameter of the Dirichlet distribution that they are drawn from. Cover's was 1; Cover
        and Ordentlich (1996) showed that 1/2 is better in the worst case.
    """

    samples: float = 4096
    prior: float = 0.5
    takes_a_prior = False

    def check(self) -> None:
        self.require("samples")
        self.require("prior", 0.01, 1e6)

    def start(self, domain: Domain, first: Floats) -> UniversalPlayer:
        self.check_prior(domain, first)
        dim, draws = len(first), math.ceil(self.samples / len(first))
        if draws * dim * dim > _MOST_CELLS:
            raise InputError(f"Universal: so many samples of {dim:,} assets need over 1 GB")
        if dim == 2:  # evenly spaced quantiles, which are far more exact than random draws
            from scipy.special import betaincinv

            shares = betaincinv(self.prior, self.prior, (np.arange(draws) + 0.5) / (2 * draws))
            drawn = np.column_stack([shares, 1 - shares])
        else:
            drawn = np.random.default_rng(0).dirichlet(np.full(dim, self.prior), draws)
        # Every rotation of each draw, so that no asset is favoured.
        return UniversalPlayer(np.concatenate([np.roll(drawn, k, axis=1) for k in range(dim)]))


class UniversalPlayer(WealthPlayer):
    portfolios: Floats  # (assets, samples); saved, since NumPy's draws may change between versions
    stakes: Floats
    _growths: Floats

    def __init__(self, portfolios: Floats) -> None:
        count, dim = portfolios.shape
        super().__init__(np.full(dim, 1 / dim))
        self.portfolios = np.ascontiguousarray(portfolios.T)
        self.stakes, self._growths = np.full(count, 1 / count), np.zeros(count)

    @sums_in_any_order
    def update(self, gradient: Floats) -> None:
        portfolios, stakes, growths = self.portfolios, self.stakes, self._growths
        self.read(gradient)
        for k in range(len(gradient)):
            for n in range(len(stakes)):
                growths[n] += self._ratios[k] * portfolios[k, n]
        for n in range(len(stakes)):
            stakes[n], growths[n] = stakes[n] * growths[n], 0.0
        fixed_share(stakes, len(stakes), LEAST_SHARE)
        for k in range(len(gradient)):
            weight = 0.0
            for n in range(len(stakes)):
                weight += stakes[n] * portfolios[k, n]
            self.play[k] = weight
