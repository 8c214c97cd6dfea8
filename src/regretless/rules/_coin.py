"""Coin betting."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.struct import Floats
from regretless.domains import Domain
from regretless.rules._base import VectorRule
from regretless.rules._player import Bound, Player, Premises
from regretless.rules._steps import UNBOUNDED, too_steep


@dataclass
class CoinBetting(VectorRule):
    """Bets a share of its wealth against the mean gradient: no step size (Orabona and Pal, 2016).

    It plays on all of space. Against any point at distance ``D`` from the first play, the regret
    is at most ``G * (wealth + D * sqrt(T * ln(1 + 24 * (T * D / wealth)**2)))``.

    Parameters
    ----------
    lipschitz
        A bound ``G`` on the gradients' norms, which the theorem needs beforehand. Without it, or
        once it is passed, the largest norm so far keeps the wealth positive.
    wealth
        The initial wealth, in the weights' units.
    """

    lipschitz: float | None = None
    wealth: float = 1.0
    suits_linear_models = True
    projects = False

    def check(self) -> None:
        self.require_if_set("lipschitz")
        self.require("wealth")

    def start(self, domain: Domain, first: Floats) -> BettingPlayer:
        self.check_domain(domain)
        return BettingPlayer(self, first)


class BettingPlayer(Player):
    rounds: int
    wealth: float
    largest: float  # gradient norm
    outcomes: Floats  # the sum of the negated, scaled gradients
    first: Floats
    _rule: CoinBetting

    def __init__(self, rule: CoinBetting, first: Floats) -> None:
        super().__init__(first)
        self._rule, self.wealth = rule, rule.wealth
        self.first, self.outcomes = self.play.copy(), np.zeros(len(first))

    def update(self, gradient: Floats) -> None:
        outcomes = self.outcomes
        self.rounds += 1
        self.largest = max(self.largest, math.sqrt(dot(gradient, gradient)))
        steepest = max(self.largest, self._rule.given(self._rule.lipschitz, 1e-300))
        self.wealth *= 1 - dot(gradient, outcomes) / (steepest * self.rounds)
        stake = self.wealth / (self.rounds + 1)
        for j in range(len(outcomes)):
            outcomes[j] -= gradient[j] * (1 / steepest)
            self.play[j] = self.first[j] + stake * outcomes[j]

    def bound(self, premises: Premises) -> Bound:
        rule, radius = self._rule, premises.radius
        if rule.lipschitz is None:
            return Bound(None, "coin betting's theorem needs lipschitz beforehand")
        if withheld := too_steep(self.largest, rule.lipschitz):
            return withheld
        if radius == math.inf:
            return UNBOUNDED
        surprise = math.log1p(24 * (self.rounds * radius / rule.wealth) ** 2)
        value = rule.wealth + radius * math.sqrt(self.rounds * surprise)
        return Bound(rule.lipschitz * value, "Krichevsky-Trofimov coin betting")
