"""Rules that see the loss of only the arm that they chose."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Struct
from regretless.domains import Domain
from regretless.rules._base import VectorRule
from regretless.rules._hedge import ExponentialWeights
from regretless.rules._joining import welcome
from regretless.rules._player import Bound, Player


class Policy(Struct, ABC):
    """A bandit rule at work. Losses lie in [0, 1], and may come late or never."""

    #: For each arm: how often it was chosen, how many of its losses came, and their sum.
    pulls: Floats
    answers: Floats
    losses: Floats
    rounds: int

    def __init__(self, count: int) -> None:
        self.pulls, self.answers, self.losses = np.zeros((3, count))

    @abstractmethod
    def pick(self, draw: float) -> tuple[int, float]:
        """An arm and its chance, given a uniform ``draw`` from [0, 1). It changes nothing."""

    @abstractmethod
    def chances(self) -> Floats:
        """Of each arm being picked next. It is not compiled."""

    def learn(self, arm: int, chance: float, loss: float) -> None:
        """Take in the loss of an arm that was picked with this chance, beyond the counts."""

    def welcome(self, known: int) -> None:
        """Make room for the arms from ``known`` up, after ``inherit``. It is not compiled."""

    def bound(self, means: Floats | None = None) -> Bound:
        """On the pseudo-regret so far, if each loss came before the next choice.

        ``means`` are the arms' mean losses, where those are known and never change.
        """
        return Bound(None, f"{type(self).__name__} states no theorem")


class BanditRule(VectorRule):
    """A rule for ``Bandit``. Define ``policy``."""

    @abstractmethod
    def policy(self, count: int) -> Policy:
        """A policy for so many arms that has seen nothing."""

    def start(self, domain: Domain, first: Floats) -> Player:
        raise InputError(f"{type(self).__name__} sees one arm's loss a round, so it is for Bandit")


@dataclass
class EXP3(BanditRule):
    """Hedge on ``loss / chance`` for the arm chosen (Auer, Cesa-Bianchi, Freund, Schapire, 2002).

    It assumes nothing of the rewards. With ``K`` arms the pseudo-regret after ``T`` rounds is at
    most ``ln(K) / step + step * K * T / 2``.

    Parameters
    ----------
    step
        A fixed step.
    horizon
        The number of rounds, which sets the best fixed step, for ``sqrt(2 T K ln K)``. With
        neither, the step is ``sqrt(ln(K) / (K t))``, for at most ``2 sqrt(T K ln K)`` at any time.
    """

    step: float | None = None
    horizon: float | None = None
    #: Times the step, this is added to the chance that divides a loss.
    damping: ClassVar[float] = 0.0

    def check(self) -> None:
        self.require_if_set("horizon")
        if self.step is not None:
            self.require("step", 0, 1e6)

    def policy(self, count: int) -> Exp3Policy:
        tuned = math.sqrt(2 * math.log(count) / (count * self.given(self.horizon, math.inf)))
        return Exp3Policy(count, self.given(self.step, tuned), self.damping)


@dataclass
class EXP3IX(EXP3):
    """``EXP3`` that divides by ``chance + step / 2`` (Neu, 2015), so that single runs stray less.

    Given the ``horizon`` ``T``, with probability ``1 - delta`` the regret itself is at most
    ``2 sqrt(2 K T ln K) + (sqrt(2 K T / ln K) + 1) ln(2 / delta)``.
    """

    damping = 0.5


class ArmWeights(ExponentialWeights):
    def update(self, gradient: Floats) -> None:
        raise TypeError("a bandit has no whole gradient")


class Exp3Policy(Policy):
    weights: ArmWeights
    step: float  # the one that the weights reflect
    updates: int
    paid: float  # the sum of the steps that chose
    _fixed: bool
    _damping: float

    def __init__(self, count: int, step: float, damping: float) -> None:
        super().__init__(count)
        self.weights = ArmWeights(np.full(count, 1 / count))
        self._fixed, self._damping = step > 0, damping
        self.step = step or math.sqrt(math.log(count) / count)

    def pick(self, draw: float) -> tuple[int, float]:
        play, arm = self.weights.play, 0
        for k in range(len(play)):
            if play[k] > 0:  # so that rounding cannot land on an arm with no chance
                arm, draw = k, draw - play[k]
                if draw < 0:
                    break
        return arm, play[arm]

    def chances(self) -> Floats:
        return self.weights.play.copy()

    def learn(self, arm: int, chance: float, loss: float) -> None:
        weights, step, count = self.weights, self.step, len(self.pulls)
        self.updates += 1
        self.paid += step
        weights.log_weights[arm] -= step * loss / (chance + self._damping * step)
        if not self._fixed:
            self.step = math.sqrt(math.log(count) / (count * (self.updates + 1)))
            weights.temper(self.step / step if step > 0 else 1.0)
        weights.normalise()

    def inherit(self, old: Self) -> None:
        """The step for the new number of arms stands, unless the weights reflect the old one."""
        step = self.step
        super().inherit(old)
        if not (old.updates and old.step):  # one arm has a step of 0
            self.step = step

    def welcome(self, known: int) -> None:
        welcome(self.weights, known)

    def bound(self, means: Floats | None = None) -> Bound:
        count = len(self.pulls)
        if count == 1:
            return Bound(0.0, "there is one arm")
        # Damping lowers each round's estimates by at most count * damping * step in all.
        value = math.log(count) / self.step + count * self.paid * (0.5 + self._damping)
        return Bound(value, "EXP3-IX" if self._damping else "EXP3")


@dataclass
class UCB1(BanditRule):
    """Try each arm, then choose the highest ``mean + sqrt(2 ln(t) / pulls)``.

    From Auer, Cesa-Bianchi and Fischer (2002). If each arm's rewards are independent draws from one
    distribution, an arm worse by ``gap`` costs at most ``8 ln(T) / gap + (1 + pi**2 / 3) * gap``.
    Its choices have probability 1, so its log cannot evaluate other policies.
    """

    def policy(self, count: int) -> UcbPolicy:
        return UcbPolicy(count)


class UcbPolicy(Policy):
    _scores: Floats

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._scores = np.zeros(count)

    def pick(self, draw: float) -> tuple[int, float]:
        """A choice still waiting narrows the bonus, so that a burst of choices is spread out."""
        scores, reach, arm = self._scores, 2 * math.log(max(self.rounds, 1)), 0
        for k in range(len(scores)):
            bonus = math.sqrt(reach / max(self.pulls[k], 1.0)) if self.pulls[k] else math.inf
            scores[k] = bonus - self.losses[k] / max(self.answers[k], 1.0)
        best = scores[0]
        for k in range(len(scores)):
            if scores[k] > best:
                arm, best = k, scores[k]
        return arm, 1.0

    def chances(self) -> Floats:
        return (np.arange(len(self.pulls)) == self.pick(0.0)[0]).astype(float)

    def bound(self, means: Floats | None = None) -> Bound:
        if means is None:
            return Bound(None, "UCB1's theorem needs the arms' true means, and that they stay put")
        gaps = (means - means.min())[means > means.min()]
        costs = 8 * math.log(max(self.rounds, 1)) / gaps + (1 + math.pi**2 / 3) * gaps
        return Bound(float(costs.sum()), "UCB1")
