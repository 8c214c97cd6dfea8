"""Exponential weights on the simplex."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from regretless._ground.errors import InputError
from regretless._ground.maths import exp
from regretless._ground.struct import Floats, Mask
from regretless.domains import Domain, Simplex
from regretless.rules._base import VectorRule
from regretless.rules._player import Bound, Player, Premises
from regretless.rules._share import fixed_share


class SimplexRule(VectorRule):
    """A rule that mixes experts. A gradient is their losses, and the first play is the prior."""

    #: It can start from weights that are not equal.
    takes_a_prior: ClassVar[bool] = True

    def check_domain(self, domain: Domain) -> None:
        if not isinstance(domain, Simplex):
            raise self.refusal(domain, "it plays on the Simplex")

    def check_prior(self, domain: Domain, first: Floats) -> None:
        """Refuse any other domain, and a prior that rules an expert out for good."""
        self.check_domain(domain)
        if not (first > 0).all():
            raise InputError(f"{type(self).__name__} needs a start whose weights are all positive")
        if not self.takes_a_prior and np.ptp(first) > 1e-12:
            raise self.refusal(domain, "it has no prior, so it starts from equal weights")


class ExponentialWeights(Player):
    """Weights kept as logarithms, so that an expert who falls far behind can still come back.

    A rule's ``update`` changes ``log_weights``, mostly by ``tilt``, and ends with ``normalise``.
    """

    log_weights: Floats
    _log_prior: Floats

    def __init__(self, first: Floats) -> None:
        super().__init__(first)
        self._log_prior = np.log(self.play)
        self.log_weights = self._log_prior.copy()

    def tilt(self, losses: Floats, step: float) -> None:
        """Multiply each weight by ``exp(-step * loss)``."""
        for k in range(len(self.log_weights)):
            self.log_weights[k] -= step * losses[k]

    def temper(self, ratio: float) -> None:
        """Make the weights what a step ``ratio`` times as large would have given."""
        logs, prior = self.log_weights, self._log_prior
        for k in range(len(logs)):
            logs[k] = prior[k] + ratio * (logs[k] - prior[k])

    def exponentiate(self, logs: Floats, weights: Floats) -> tuple[float, float]:
        """Fill ``weights`` in proportion to ``exp(logs)``. The two may be the same array.

        Returns the largest log, and the sum of ``exp(logs - largest)``.
        """
        top, total = -math.inf, 0.0
        for k in range(len(logs)):
            top = max(top, logs[k])
        for k in range(len(logs)):
            # Far below the top is exactly 0: subnormal numbers would slow all that follows.
            weights[k] = exp(logs[k] - top) if logs[k] - top > -600 else 0.0
        for k in range(len(logs)):
            total += weights[k]
        for k in range(len(logs)):
            weights[k] *= 1 / total
        return top, total

    def normalise(self) -> tuple[float, float]:
        """Set ``play`` from ``log_weights``, and shift their largest to 0.

        Returns the same as ``exponentiate``, from which a mix loss follows.
        """
        top, total = self.exponentiate(self.log_weights, self.play)
        for k in range(len(self.log_weights)):
            self.log_weights[k] -= top
        return top, total

    def share_out(self, share: float) -> None:
        """After ``normalise``, hand a fraction of the weight out equally: fixed share."""
        fixed_share(self.play, len(self.play), share)
        for k in range(len(self.play)):
            self.log_weights[k] = math.log(self.play[k])

    def among(self, awake: Mask, weights: Floats) -> None:
        """Fill ``weights`` with the play renormalised over the awake experts, at least one.

        Charge the sleepers that mixture's loss, and a bound holds over each expert's awake rounds.
        """
        for k in range(len(weights)):
            weights[k] = self.log_weights[k] if awake[k] else -math.inf
        self.exponentiate(weights, weights)


@dataclass
class Hedge(SimplexRule):
    """Weights in proportion to ``exp(-step * total loss)`` (Freund and Schapire, 1997).

    On log-wealth gradients it is the EG portfolio. With ``K`` experts, a uniform start and losses
    that span ``s`` in a round, the regret is at most ``ln(K) / step + step * sum(s**2) / 8``.

    Parameters
    ----------
    step
        A fixed step. By default it is ``2 * sqrt(ln(K) / sum(s**2))``, which needs no scale.
    share
        After each round this fraction of the weight is shared out equally, to follow a changing
        leader (Herbster and Warmuth, 1998).
    optimism
        The latest losses count this many times more, as a guess at the next. Games use 1.
    """

    step: float | None = None
    share: float = 0.0
    optimism: float = 0.0

    def check(self) -> None:
        self.require_if_set("step")
        for name, high in (("share", 1.0), ("optimism", math.inf)):
            if not (isinstance(value := getattr(self, name), Real) and value == 0):
                self.require(name, 0, high)

    def start(self, domain: Domain, first: Floats) -> HedgePlayer:
        self.check_prior(domain, first)
        return HedgePlayer(self, first)


class HedgePlayer(ExponentialWeights):
    rounds: int
    step: float  # the next round's; 0 while the default has seen no difference between experts
    squares: float  # of each round's span of losses, less their guesses
    paid: float  # Hoeffding's bound on each round's loss beyond its mix loss
    guess: Floats
    _rule: Hedge

    def __init__(self, rule: Hedge, first: Floats) -> None:
        super().__init__(first)
        self._rule, self.step, self.guess = rule, rule.given(rule.step, 0.0), np.zeros(len(first))

    def update(self, gradient: Floats) -> None:
        rule, guess, low, high = self._rule, self.guess, math.inf, -math.inf
        for k in range(len(guess)):
            low, high = min(low, gradient[k] - guess[k]), max(high, gradient[k] - guess[k])
        span, old = high - low, self.step
        self.rounds += 1
        self.squares += span * span
        self.paid += min(span, old * span * span / 8) if old > 0 else span
        if rule.given(rule.step, 0.0) == 0 and span * span > 0:
            self.step = 2 * math.sqrt(math.log(len(guess)) / self.squares)
            self.temper(self.step / old if old > 0 else 1.0)
        self.tilt(gradient, self.step)
        self.normalise()
        if rule.share > 0:
            self.share_out(rule.share)
        if rule.optimism > 0:
            for k in range(len(guess)):
                guess[k] = rule.optimism * gradient[k]
                self.play[k] = self.log_weights[k] - self.step * guess[k]
            self.exponentiate(self.play, self.play)

    def bound(self, premises: Premises) -> Bound:
        rule = self._rule
        if rule.share > 0 and (rule.step is None or rule.optimism > 0):
            return Bound(None, "the theorem for fixed share needs a fixed step and no optimism")
        if rule.step is None and rule.optimism > 0:
            return Bound(None, "the theorem for optimistic Hedge needs a fixed step")
        surprise = -self._log_prior.min() - max(self.rounds - 1, 0) * math.log1p(-rule.share)
        value = float(surprise / self.step if self.step > 0 else 0.0) + self.paid
        return Bound(value, "exponential weights")
