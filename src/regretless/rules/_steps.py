"""Projected gradient descent with any rule's steps, and the one proof that covers them all."""

import math
from typing import Any

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.struct import Floats
from regretless.domains import Domain
from regretless.rules._player import Bound, Player, Premises

UNBOUNDED = Bound(None, "the domain is unbounded, and no radius limits the comparators")
_RISEN = Bound(None, "a step was larger than the one before, or was not positive")
_SLACK = 1 + 1e-12  # for rounding
_WIDEST_RATIO = 1e6  # between two coordinates' steps, where a projection couples them


class StepPlayer(Player):
    """``play <- project(play - step * gradient)``.

    Each round's regret is at most ``step * |gradient|**2 / 2`` plus a difference of distances to
    the comparator. Those telescope, at the price of every rise in ``1 / step``.
    """

    rounds: int
    largest: float
    squares: float
    paid: float  # the sum of step * |gradient|**2 / 2
    first_stiffness: float  # 1 / step in the first round that moved
    stiffness: float  # and in the latest
    #: The least strong convexity that pays for every rise in stiffness.
    needed_convexity: float
    has_risen: bool
    farthest: float  # the largest squared distance from the first play; on unbounded domains only
    first: Floats
    _rule: Any
    _domain: Domain
    _diameter: float

    def __init__(self, rule: Any, domain: Domain, first: Floats) -> None:
        super().__init__(first)
        self._rule, self._domain, self.first = rule, domain, self.play.copy()
        self._diameter = domain.diameter(len(first))

    def scale(self) -> float:
        """What the rule is told is a bounded domain's diameter."""
        return self._diameter

    def reach(self) -> float:
        """The domain's diameter. Without one: 1, or how far the play has come if further."""
        if self._domain.bounded:
            return self.scale()
        distance = 0.0
        for j in range(len(self.play)):
            distance += (self.play[j] - self.first[j]) ** 2
        self.farthest = max(self.farthest, distance)
        return math.sqrt(max(distance, 1.0))

    def update(self, gradient: Floats) -> None:
        play, squared = self.play, dot(gradient, gradient)
        self.rounds += 1
        self.largest, self.squares = max(self.largest, squared), self.squares + squared
        step = self._rule.step_size(self.rounds, self.reach(), self.largest, self.squares)
        for j in range(len(play)):
            play[j] -= step * gradient[j]
        self._domain.project(play)
        if step > 0:
            self.enter(1 / step)
            self.paid += step * squared / 2
        elif squared > 0 and self._diameter > 0:
            self.has_risen = True

    def enter(self, stiffness: float) -> None:
        if self.first_stiffness == 0:
            self.first_stiffness = stiffness
        self.has_risen |= stiffness * _SLACK < self.stiffness
        self.needed_convexity = max(self.needed_convexity, stiffness - self.stiffness)
        self.stiffness = stiffness

    def bound(self, premises: Premises) -> Bound:
        # Steps of 1 / (alpha t) differ by alpha only up to the rounding of alpha t.
        convexity = (premises.strong_convexity or 0.0) + 1e-15 * self.stiffness
        if self.has_risen:
            return _RISEN
        if 0 < self.needed_convexity <= convexity:
            return Bound(self.paid, "gradient descent on strongly convex losses")
        radius, diameter = self._domain.radius_from(self.first), self._diameter
        if not self._domain.bounded:
            radius, diameter = premises.radius, premises.radius + math.sqrt(self.farthest)
        if radius == math.inf:
            return UNBOUNDED
        rise = self.stiffness - self.first_stiffness
        distances = radius**2 * self.first_stiffness + diameter**2 * rise
        steps = "steps that never rise" if rise > 0 else "a fixed step"
        return Bound(distances / 2 + self.paid, f"gradient descent with {steps}")

    def tracking_bound(self, path_length: float) -> Bound:
        """The guarantee against any sequence of points that moves ``path_length`` in all."""
        if self.has_risen or not self._domain.bounded:
            return _RISEN if self.has_risen else Bound(None, "the domain is unbounded")
        distances = self._diameter * (self._diameter + 2 * path_length) * self.stiffness
        return Bound(distances / 2 + self.paid, "gradient descent against a moving comparator")


class CoordinatePlayer(Player):
    """The same with a step for each coordinate, projecting in the norm ``sum(v**2 / steps)``."""

    rounds: int
    squares: Floats
    steps: Floats  # 0 until a coordinate has one
    farthest: Floats  # from the first play; on unbounded domains only
    paid: float
    has_risen: bool
    first: Floats
    _rule: Any
    _domain: Domain
    _width: float
    _fresh: Floats

    def __init__(self, rule: Any, domain: Domain, first: Floats) -> None:
        super().__init__(first)
        self._rule, self._domain, self.first = rule, domain, self.play.copy()
        self.squares, self.steps, self.farthest, self._fresh = np.zeros((4, len(first)))
        self._width = domain.width(len(first)) if domain.bounded else 1.0

    def update(self, gradient: Floats) -> None:
        play, squares, steps, fresh = self.play, self.squares, self.steps, self._fresh
        self.rounds += 1
        for j in range(len(play)):
            squares[j] += gradient[j] * gradient[j]
            fresh[j] = self._rule.step_size(self.rounds, self._width, squares[j], squares[j])
        if not (self._domain.separable or self.tie_steps()):
            return
        paid, risen = 0.0, False
        for j in range(len(play)):
            risen |= (fresh[j] > steps[j] * _SLACK > 0) | (fresh[j] <= 0 < squares[j])
            steps[j] = fresh[j]
            if not self._domain.bounded:
                self.farthest[j] = max(self.farthest[j], abs(play[j] - self.first[j]))
            play[j] -= steps[j] * gradient[j]
            paid += steps[j] * gradient[j] * gradient[j] / 2
        self.paid += paid
        self.has_risen |= risen
        self._domain.project_scaled(play, steps)

    def tie_steps(self) -> bool:
        """Give coordinates with no gradient yet a large step, and not an infinite one."""
        fresh, least = self._fresh, math.inf
        for j in range(len(fresh)):
            least = min(least, fresh[j] if fresh[j] > 0 else math.inf)
        for j in range(len(fresh)):
            fresh[j] = min(fresh[j] if fresh[j] > 0 else math.inf, _WIDEST_RATIO * least)
        return least < math.inf

    def bound(self, premises: Premises) -> Bound:
        if self.has_risen:
            return _RISEN
        if not self._domain.bounded and premises.radius == math.inf:
            return UNBOUNDED
        moved = self.steps > 0
        widths = self._width if self._domain.bounded else premises.radius + self.farthest[moved]
        distances = float((widths**2 / self.steps[moved]).sum())
        return Bound(distances / 2 + self.paid, "gradient descent with a step for each coordinate")


def too_steep(largest: float, lipschitz: float | None) -> Bound | None:
    """Why a theorem is withheld, if a gradient's norm was larger than it was told."""
    if lipschitz is None or largest <= lipschitz * _SLACK:
        return None
    return Bound(None, f"a gradient's norm was {largest:.6g}, above lipschitz={lipschitz:g}")
