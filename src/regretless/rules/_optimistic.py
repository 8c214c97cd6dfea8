"""Optimistic online gradient descent."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.struct import Floats
from regretless.domains import Domain
from regretless.rules._base import VectorRule
from regretless.rules._player import Bound, Premises
from regretless.rules._steps import StepPlayer


@dataclass
class OptimisticOGD(VectorRule):
    """Gradient descent that plays one step ahead, on a hint (Rakhlin and Sridharan, 2013).

    It plays ``project(z - step * hint)``, then moves ``z`` to ``project(z - step * gradient)``.
    The hint is the last gradient, unless ``Learner.play`` is given one. The regret is at most
    ``D**2 / (2 step) + step * sum(|gradient - hint|**2) / 2``, so slow change costs little.

    Parameters
    ----------
    step
        A fixed step. By default it is ``diameter / sqrt(2 * sum(|gradient - hint|**2))``.
    """

    step: float | None = None
    suits_linear_models = True

    def check(self) -> None:
        self.require_if_set("step")

    def start(self, domain: Domain, first: Floats) -> OptimisticPlayer:
        return OptimisticPlayer(self, domain, first)


class OptimisticPlayer(StepPlayer):
    anchor: Floats  # z
    hint: Floats
    step: float  # 0 until the default has a scale

    def __init__(self, rule: OptimisticOGD, domain: Domain, first: Floats) -> None:
        super().__init__(rule, domain, first)
        self.anchor, self.hint = self.play.copy(), np.zeros(len(first))
        self.step = rule.given(rule.step, 0.0)

    def lean(self, hint: Floats) -> None:
        """Play on this guess at the next gradient."""
        for j in range(len(hint)):
            self.hint[j] = hint[j] if self.step > 0 else 0.0
            self.play[j] = self.anchor[j] - self.step * hint[j]
        self._domain.project(self.play)

    def update(self, gradient: Floats) -> None:
        anchor, miss = self.anchor, 0.0
        for j in range(len(anchor)):
            miss += (gradient[j] - self.hint[j]) ** 2
        self.rounds += 1
        self.squares += miss
        if self.squares == 0 and self.step == 0:
            return
        # The proof needs one step for a round's play and its move, and steps that never rise.
        fresh = self._rule.given(self._rule.step, self.reach() / math.sqrt(2 * self.squares))
        step = self.step or fresh
        for j in range(len(anchor)):
            anchor[j] -= step * gradient[j]
        self._domain.project(anchor)
        if step > 0:
            self.enter(1 / step)
            self.paid += step * miss / 2
        self.step = min(step, fresh)
        self.lean(gradient)

    def tracking_bound(self, path_length: float) -> Bound:
        value, reason = super().tracking_bound(path_length)
        return Bound(value, reason if value is None else f"optimistic {reason}")

    def bound(self, premises: Premises) -> Bound:
        if self._rule.step is None and not self._domain.bounded:
            return Bound(None, "on an unbounded domain the theorem needs a fixed step")
        # Strong convexity is about the plays, and these distances are from the anchors.
        value, reason = super().bound(premises._replace(strong_convexity=0.0))
        return Bound(value, reason if value is None else f"optimistic {reason}")
