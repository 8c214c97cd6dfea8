"""The Vovk-Azoury-Warmuth forecaster."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.algebra import Cholesky, dot
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats
from regretless._part import Part
from regretless.domains import Domain
from regretless.rules._base import VectorRule
from regretless.rules._player import Bound, Player, Premises
from regretless.rules._steps import UNBOUNDED


@dataclass
class VAW(VectorRule):
    """Ridge regression that counts the coming row, as if its target were 0, before predicting it.

    From Vovk (2001) and Azoury and Warmuth (2001), for squared loss on all of space. With
    ``A = ridge * I + sum(outer(x, x))``, the regret against any ``u`` is at most
    ``ridge * |u|**2 + max(y**2) * ln det(A / ridge)``. A round costs O(dim**2).

    Parameters
    ----------
    ridge
        The penalty on ``|u|**2``, against the sum of squared errors.
    """

    ridge: float = 1.0
    suits_linear_models = True
    projects = False
    second_order = True

    def check(self) -> None:
        self.require("ridge")

    def check_loss(self, loss: Part, l2: float) -> None:
        if not getattr(loss, "is_squared_error", False):
            raise self.refusal(loss, "it is for Squared loss")
        if l2:
            raise InputError("VAW takes its penalty as ridge, and not as l2")

    def start(self, domain: Domain, first: Floats) -> RidgePlayer:
        self.check_domain(domain)
        if first.any():
            raise InputError("VAW starts from zero")
        return RidgePlayer(self, first)


class RidgePlayer(Player):
    """``play`` is the ridge solution of past rows. Counting the coming row only damps its score."""

    factor: Cholesky
    paid: float
    _ridge: float
    _row: Floats
    _gain: Floats  # the row divided by the matrix of past rows
    _leverage: float
    looks_ahead = True

    def __init__(self, rule: VAW, first: Floats) -> None:
        super().__init__(first)
        self._ridge, self.factor = rule.ridge, Cholesky(len(first), rule.ridge)
        self._row, self._gain = np.zeros((2, len(first)))

    def damping(self, row: Floats) -> float:
        for j in range(len(row)):
            self._row[j] = self._gain[j] = row[j]
        self._leverage = self.factor.solve(self._gain, len(row))
        return 1 / (1 + self._leverage)

    def update(self, gradient: Floats) -> None:
        row, play, damping = self._row, self.play, 1 / (1 + self._leverage)
        length, score = dot(row, row), dot(row, play)
        if length == 0:
            return
        target = damping * score - dot(gradient, row) / (2 * length)
        self.paid += target * target * self._leverage * damping
        for j in range(len(play)):
            play[j] += (target - score) * damping * self._gain[j]
        self.factor.add(row, 1.0)

    def bound(self, premises: Premises) -> Bound:
        if premises.radius == math.inf:
            return UNBOUNDED
        return Bound(self._ridge * premises.radius**2 + self.paid, "Vovk, Azoury and Warmuth")
