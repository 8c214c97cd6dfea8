"""Online Newton Step."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from regretless._ground.algebra import Cholesky, dot
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Integers
from regretless.domains import Domain, Quadratic
from regretless.rules._base import VectorRule
from regretless.rules._player import Bound, Player, Premises
from regretless.rules._steps import too_steep


@dataclass
class ONS(VectorRule):
    """Online Newton Step, for exp-concave losses (Hazan, Agarwal and Kale, 2007).

    With ``A = epsilon * I + sum(outer(g, g))``, it projects ``w - solve(A, g) / gamma`` in the norm
    of ``A``. The regret is at most ``(1 + ln det(A / epsilon)) / (2 * gamma)``, which grows like
    ``dim * ln(rounds)``. A round costs O(dim**2), or O(dim**3) if it has to project.

    Parameters
    ----------
    exp_concavity
        ``exp(-exp_concavity * loss)`` must be concave. The default suits ``LogWealth``; for other
        losses see their ``constants``.
    lipschitz
        A bound ``G`` on the gradients' norms. By default it is the largest so far.
    gamma, epsilon
        Hand-set values, which void the bound. By default ``gamma`` is
        ``min(exp_concavity, 1 / (G * diameter)) / 2`` and ``epsilon`` is
        ``1 / (gamma * diameter)**2``, with 1 for the diameter of an unbounded domain.
    delta
        Project ``delta`` times the minimiser of all rounds' quadratic models instead, as Agarwal,
        Hazan, Kale and Schapire (2006) did for portfolios with ``gamma=1, epsilon=1,
        delta=0.125``. It voids the bound.
    """

    exp_concavity: float = 1.0
    lipschitz: float | None = None
    gamma: float | None = None
    epsilon: float | None = None
    delta: float | None = None
    suits_linear_models = True
    second_order = True

    def check(self) -> None:
        self.require("exp_concavity")
        self.require_if_set("lipschitz", "gamma", "epsilon", "delta")

    def start(self, domain: Domain, first: Floats) -> NewtonPlayer:
        return NewtonPlayer(self, domain, first)


class NewtonPlayer(Player):
    """Keeps ``gamma * A``, so that each round's outer product may carry its own ``gamma``."""

    quadratic: Quadratic
    factor: Cholesky  # of the quadratic's matrix
    pull: Floats  # for ``delta``: the matrix times the minimiser of all rounds' models
    ridge: float  # gamma * epsilon; 0 until a gradient has set the scale
    largest: float  # gradient norm
    paid: float
    _rule: ONS
    _domain: Domain
    _diameter: float
    _radius: float
    _aim: Floats
    _landing: Floats

    def __init__(self, rule: ONS, domain: Domain, first: Floats) -> None:
        super().__init__(first)
        dim = len(first)
        self._rule, self._domain, self._radius = rule, domain, domain.radius_from(self.play)
        self._diameter = (domain.diameter(dim) if domain.bounded else 0.0) or 1.0
        self.quadratic, self.factor = Quadratic(dim), Cholesky(dim)
        self.pull, self._aim, self._landing = np.zeros((3, dim))

    def update(self, gradient: Floats) -> None:
        rule, play, aim, matrix = self._rule, self.play, self._aim, self.quadratic.matrix
        norm, dim = math.sqrt(dot(gradient, gradient)), len(play)
        if norm == 0:
            return
        self.largest = max(self.largest, norm)
        steepest = rule.given(rule.lipschitz, self.largest) * self._diameter
        gamma = rule.given(rule.gamma, min(rule.exp_concavity, 1 / steepest) / 2)
        if self.ridge == 0:
            self.set_ridge(gamma * rule.given(rule.epsilon, 1 / (gamma * self._diameter) ** 2))
        self.factor.add(gradient, gamma)
        for j in range(dim):
            aim[j] = self.quadratic._slope[j] = gradient[j]
            for k in range(dim):
                matrix[j, k] += gamma * gradient[j] * gradient[k]
        if rule.given(rule.delta, 0.0) > 0:
            self.aim_at_leader(gradient, gamma)
        self.paid += self.factor.solve(aim, dim) / 2
        for j in range(dim):
            aim[j] = self._landing[j] = play[j] - aim[j]
        self._domain.project(self._landing)
        for j in range(dim):
            if self._landing[j] != aim[j]:
                self._domain.minimise(self.quadratic, play)
                return
        for j in range(dim):
            play[j] = aim[j]

    @rare
    def set_ridge(self, ridge: float) -> None:
        self.ridge = ridge
        for j in range(len(self.play)):
            self.quadratic.matrix[j, j], self.factor.upper[j, j] = ridge, math.sqrt(ridge)

    def adopt(self, old: Self, places: Integers) -> None:
        self.set_ridge(old.ridge)
        super().adopt(old, places)

    def aim_at_leader(self, gradient: Floats, gamma: float) -> None:
        play, weight = self.play, gamma * dot(gradient, self.play) - 1
        for j in range(len(play)):
            self.pull[j] += weight * gradient[j]
            slope = -self._rule.given(self._rule.delta, 0.0) * self.pull[j]
            for k in range(len(play)):
                slope += self.quadratic.matrix[j, k] * play[k]
            self._aim[j] = self.quadratic._slope[j] = slope

    def bound(self, premises: Premises) -> Bound:
        rule, known = self._rule, premises.exp_concavity
        if (rule.gamma, rule.epsilon, rule.delta) != (None, None, None):
            return Bound(None, "gamma, epsilon or delta was set by hand")
        if not self._domain.bounded:
            return Bound(None, "Online Newton Step's theorem needs a bounded domain")
        if withheld := too_steep(self.largest, rule.lipschitz):
            return withheld
        if known is not None and known * (1 + 1e-12) < rule.exp_concavity:
            return Bound(None, f"the losses are known to be only {known:.6g}-exp-concave")
        if self.quadratic.unsettled:
            return Bound(None, "a projection did not converge")
        trust = f", if every loss is {rule.exp_concavity:g}-exp-concave" if known is None else ""
        return Bound(self.ridge * self._radius**2 / 2 + self.paid, f"Online Newton Step{trust}")
