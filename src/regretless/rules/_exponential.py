"""Relatives of Hedge: the Aggregating Algorithm, fixed share, AdaHedge and BOA."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.struct import Floats
from regretless.domains import Domain
from regretless.rules._hedge import ExponentialWeights, Hedge, HedgePlayer, SimplexRule
from regretless.rules._player import Bound, Premises


@dataclass
class FixedShare(Hedge):
    """``Hedge`` that keeps handing out a little weight, so as to follow a changing leader.

    With a fixed step, the regret against any sequence of ``K`` experts with ``m`` switches in ``T``
    rounds is at most ``((m + 1) ln K - m ln(share) - (T - 1 - m) ln(1 - share)) / step`` plus
    ``step * T / 8``, for losses in [0, 1]. The best ``share`` is ``m / (T - 1)``.
    """

    share: float = 0.01


@dataclass
class Aggregating(SimplexRule):
    """Vovk's Aggregating Algorithm (1990), whose regret does not grow with the rounds.

    In a ``Blender`` under log loss it is Bayes' rule, and pays at most ``ln(K)`` over the best of
    ``K`` experts. Under squared loss it pays at most ``(high - low)**2 * ln(K) / 2``, and its
    prediction is not the weighted mean.

    Parameters
    ----------
    low, high
        For squared loss: the range of every forecast and target.
    share
        As for ``Hedge``.
    """

    low: float | None = None
    high: float | None = None
    share: float = 0.0

    def check(self) -> None:
        if self.low is not None or self.high is not None:
            self.require("low", -1e100, 1e100)
            self.require("high", self.given(self.low, 0.0) + 1e-150, 1e100)
        self.hedge()

    def hedge(self) -> Hedge:
        """The same weights, at the largest step for which the loss is mixable."""
        if self.low is None or self.high is None:
            return Hedge(1.0, self.share)
        return Hedge(2 / (self.high - self.low) ** 2, self.share)

    def start(self, domain: Domain, first: Floats) -> HedgePlayer:
        self.check_prior(domain, first)
        return HedgePlayer(self.hedge(), first)


@dataclass
class AdaHedge(SimplexRule):
    """Hedge that sets its own step (de Rooij, van Erven, Grunwald and Koolen, 2014).

    The step is ``ln(K) / E``, where ``E`` sums each round's weighted loss less its mix loss. The
    regret is at most ``2 * E``, for losses of any size.
    """

    def start(self, domain: Domain, first: Floats) -> AdaHedgePlayer:
        self.check_prior(domain, first)
        return AdaHedgePlayer(first)


class AdaHedgePlayer(ExponentialWeights):
    gap: float  # E
    step: float  # 0 stands for infinity, until the experts first differ

    def update(self, gradient: Floats) -> None:
        low, high, heaviest, top = math.inf, -math.inf, 0.0, -math.inf
        for k in range(len(gradient)):
            low, high = min(low, gradient[k]), max(high, gradient[k])
            heaviest, top = max(heaviest, self.play[k]), max(top, self.log_weights[k])
        if not high - low > 1e-300:
            return
        mean, old, mix_loss = dot(self.play, gradient), self.step, low
        if old > 0:
            self.tilt(gradient, old)
            new_top, total = self.normalise()
            mix_loss = (top - new_top - math.log(total * heaviest)) / old
        self.gap += max(mean - mix_loss, 0.0 if old > 0 else 1e-16 * (high - low))
        self.step = math.log(len(gradient)) / self.gap
        if old > 0:
            self.temper(self.step / old)
        else:
            self.tilt(gradient, self.step)
        self.normalise()

    def bound(self, premises: Premises) -> Bound:
        surprise = float(-self._log_prior.min() / self.step) if self.step else 0.0
        return Bound(self.gap + surprise, "AdaHedge")


@dataclass
class BOA(SimplexRule):
    """Bernstein Online Aggregation (Wintenberger, 2017).

    With ``r`` a round's regret to an expert, its weight is multiplied by
    ``exp(step * r - (step * r)**2)``. While ``step * abs(r)`` stays within 1/2, the regret to each
    of ``K`` experts is at most ``ln(K) / step + step * sum(r**2)``.

    Parameters
    ----------
    step
        A fixed step. By default each expert has its own, ``sqrt(ln(K) / sum(r**2))`` but at most
        half the inverse of the largest ``abs(r)``. That needs no scale, and states no bound.
    """

    step: float | None = None

    def check(self) -> None:
        self.require_if_set("step")

    def start(self, domain: Domain, first: Floats) -> BernsteinPlayer:
        self.check_prior(domain, first)
        return BernsteinPlayer(self.given(self.step, 0.0), first)


class BernsteinPlayer(ExponentialWeights):
    """Sums are in units of ``largest``, so that squares neither overflow nor underflow."""

    largest: float  # regret of one round, in size
    regrets: Floats  # less the second-order term
    squares: Floats
    _step: float

    def __init__(self, step: float, first: Floats) -> None:
        super().__init__(first)
        self._step = step
        self.regrets, self.squares = np.zeros((2, len(first)))

    def update(self, gradient: Floats) -> None:
        mean, largest, log_count = dot(self.play, gradient), self.largest, math.log(len(gradient))
        for k in range(len(gradient)):
            largest = max(largest, abs(mean - gradient[k]))
        if largest == 0 or log_count == 0:
            return
        ratio, self.largest = self.largest / largest, largest
        for k in range(len(gradient)):
            regret = (mean - gradient[k]) / largest
            self.squares[k] = ratio * ratio * self.squares[k] + regret * regret
            step, log_prior = self._step * largest, self._log_prior[k]
            if step == 0:
                step = min(0.5, math.sqrt(log_count / self.squares[k]))
                log_prior += math.log(step)
            self.regrets[k] = ratio * self.regrets[k] + regret - step * regret * regret
            self.log_weights[k] = log_prior + step * self.regrets[k]
        self.normalise()

    def bound(self, premises: Premises) -> Bound:
        step, size = self._step, self._step * self.largest
        if not step:
            return Bound(None, "BOA's theorem is stated for a fixed step")
        if size > 0.5 * (1 + 1e-12):
            return Bound(None, f"step times a round's regret reached {size:.3g}, above 1/2")
        return Bound(float(max(size * self.largest * self.squares - self._log_prior / step)), "BOA")
