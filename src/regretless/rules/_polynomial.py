"""Weights in proportion to positive regret: ML-Poly, and a pool of them that forget."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.jit import rare, sums_in_any_order
from regretless._ground.struct import Floats, Struct
from regretless.domains import Domain
from regretless.rules._hedge import SimplexRule
from regretless.rules._player import Bound, Player, Premises

_NOTHING = 1e-200  # smaller sums count as 0, which keeps clear of slow subnormal numbers
_CLIP = 4.0  # times the widest span of losses so far
_TRIAL = 16  # rounds after which the first, which nothing could clip, is judged
_WILD = 1000.0  # times the other trial rounds' spans together


class Regrets(Struct):
    """One ML-Poly. ``awake`` holds 1 for an expert who plays this round, and else 0."""

    sums: Floats
    squares: Floats
    floor: float  # added to every sum of squares: the largest square so far, unless fixed
    #: A bound on ``sum(max(sums, 0)**2 / (floor + squares))``, if nothing is forgotten.
    potential: float
    _keep: float
    _adapts: bool
    _rates: Floats
    _weights: Floats

    def __init__(self, count: int, memory: float = math.inf, adapts: bool = True) -> None:
        self.sums, self.squares, self._rates, self._weights = np.zeros((4, count))
        self._keep, self._adapts, self.floor = 1 - 1 / memory, adapts, float(not adapts)

    @sums_in_any_order
    def weigh(self, awake: Floats) -> None:
        weights, floor, total = self._weights, max(self.floor, _NOTHING), 0.0
        for k in range(len(weights)):
            self._rates[k] = rate = 1 / (floor + self.squares[k])
            weights[k] = weight = awake[k] * rate * (self.sums[k] if self.sums[k] > 0 else 0.0)
            total += weight
        if total < _NOTHING:
            total = dot(awake, awake)
            for k in range(len(weights)):
                weights[k] = awake[k]
        for k in range(len(weights)):
            weights[k] /= total

    @sums_in_any_order
    def learn(self, losses: Floats, awake: Floats) -> float:
        """Follows ``weigh``. Returns the weighted loss."""
        mean, largest, rise = dot(self._weights, losses), 0.0, 0.0
        for k in range(len(losses)):
            regret, keep = awake[k] * (mean - losses[k]), 1 - awake[k] * (1 - self._keep)
            square = regret * regret
            self.sums[k] = keep * self.sums[k] + regret
            self.squares[k] = keep * keep * self.squares[k] + square
            largest, rise = max(largest, square), rise + self._rates[k] * square
        # With no floor yet the rates mean nothing, and each term of the potential is at most 1.
        self.potential += rise if self.floor > 0 else len(losses) * (largest > 0)
        if self._adapts:
            self.floor = max(self._keep * self._keep * self.floor, largest)
        return mean

    @rare
    def rescale(self, ratio: float) -> None:
        """Change units. The rates follow, since a round may lie between ``weigh`` and ``learn``."""
        self.floor *= ratio * ratio
        for k in range(len(self.sums)):
            self.sums[k] *= ratio
            self.squares[k] *= ratio * ratio
            self._rates[k] = 1 / (max(self.floor, _NOTHING) + self.squares[k])

    def bounds(self) -> Floats:
        """On the regret to each expert."""
        return np.sqrt(self.potential * (self.floor + self.squares))


class PolynomialWeights(Player):
    """Knows who is awake, so that an expert who has never played leaves no trace.

    A round is ``among`` and then ``learn``. Losses are divided by ``unit``, so that their squares
    neither overflow nor underflow.
    """

    unit: float
    _everyone: Floats
    _losses: Floats

    def __init__(self, count: int) -> None:
        super().__init__(np.full(count, 1 / count))
        self._everyone, self._losses = np.ones(count), np.zeros(count)

    @abstractmethod
    def among(self, awake: Floats, weights: Floats) -> None:
        """Fill in the weights of the awake experts, at least one."""

    @abstractmethod
    def learn(self, losses: Floats, span: float, awake: Floats) -> None:
        """Learn from losses whose largest and least are ``span`` apart. It leaves ``play``."""

    def update(self, gradient: Floats) -> None:
        low, high = math.inf, -math.inf
        for k in range(len(gradient)):
            low, high = min(low, gradient[k]), max(high, gradient[k])
        self.among(self._everyone, self.play)  # the scratch space is not saved
        self.learn(gradient, high - low, self._everyone)
        self.among(self._everyone, self.play)

    def take(self, losses: Floats, unit: float) -> None:
        for k in range(len(losses)):
            self._losses[k] = losses[k] * (1 / unit)


@dataclass
class MLPoly(SimplexRule):
    """ML-Poly (Gaillard, Stoltz and van Erven, 2014).

    With ``r`` a round's regret to an expert, its weight is in proportion to
    ``max(sum(r), 0) / (scale**2 + sum(r**2))``. If ``abs(r)`` stays within ``scale = 1``, the
    regret to it is at most ``sqrt(K * (1 + ln(1 + T)) * (1 + sum(r**2)))``.

    Parameters
    ----------
    scale
        The span of the losses. By default it is the largest ``abs(r)`` so far.
    """

    scale: float | None = None
    takes_a_prior = False

    def check(self) -> None:
        self.require_if_set("scale")

    def start(self, domain: Domain, first: Floats) -> MLPolyPlayer:
        self.check_prior(domain, first)
        return MLPolyPlayer(len(first), self.given(self.scale, 0.0))


class MLPolyPlayer(PolynomialWeights):
    regrets: Regrets

    def __init__(self, count: int, scale: float) -> None:
        super().__init__(count)
        self.unit, self.regrets = scale, Regrets(count, adapts=not scale)

    def among(self, awake: Floats, weights: Floats) -> None:
        self.regrets.weigh(awake)
        for k in range(len(weights)):
            weights[k] = self.regrets._weights[k]

    def learn(self, losses: Floats, span: float, awake: Floats) -> None:
        if span > 1e-300:
            if self.regrets._adapts and span > self.unit:
                self.regrets.rescale(self.unit / span)
                self.unit = span
            self.take(losses, self.unit)
            self.regrets.learn(self._losses, awake)

    def bound(self, premises: Premises) -> Bound:
        return Bound(self.unit * float(self.regrets.bounds().max()), "ML-Poly")


@dataclass
class MLPolyPool(SimplexRule):
    """Three ML-Polys, mixed by a fourth. It is the ``Blender``'s default, and has no settings.

    One remembers every round, and the others about the last 100 and the last 10, so the mix follows
    a changing leader when that pays. A round whose losses span over four times the widest so far
    is scaled down to that, so that one wild value does not freeze the weights. The regret is at
    most the first member's, plus the fourth's to it, plus what was clipped.
    """

    takes_a_prior = False

    def start(self, domain: Domain, first: Floats) -> PoolPlayer:
        self.check_prior(domain, first)
        return PoolPlayer(len(first))


class PoolPlayer(PolynomialWeights):
    lasting: Regrets
    slow: Regrets
    quick: Regrets
    top: Regrets
    clipped: float  # the sum of the spans cut off
    rounds: int
    first_span: float
    later_spans: float
    _members: Floats  # all awake
    _member_losses: Floats

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.lasting, self.slow, self.quick = (Regrets(count, n) for n in (math.inf, 100, 10))
        self.top, self._members, self._member_losses = Regrets(3), np.ones(3), np.zeros(3)

    def among(self, awake: Floats, weights: Floats) -> None:
        self.lasting.weigh(awake)
        self.slow.weigh(awake)
        self.quick.weigh(awake)
        self.top.weigh(self._members)
        mix = self.top._weights
        first, second, third = mix[0], mix[1], mix[2]
        for k in range(len(weights)):
            weights[k] = (
                first * self.lasting._weights[k]
                + second * self.slow._weights[k]
                + third * self.quick._weights[k]
            )

    def learn(self, losses: Floats, span: float, awake: Floats) -> None:
        if not span > 1e-300:
            return
        if span > self.unit:
            self.widen(span)
        self.take(losses, max(span, self.unit))
        first = self.lasting.learn(self._losses, awake)
        # As differences, with rounding dropped: a rule with no scale would take that for signal.
        for m, loss in enumerate(
            (self.slow.learn(self._losses, awake), self.quick.learn(self._losses, awake))
        ):
            differs = abs(loss - first) * self.unit > 1e-12 * span
            self._member_losses[m + 1] = loss - first if differs else 0.0
        self.top.learn(self._member_losses, self._members)
        if self.rounds < _TRIAL:
            self.judge_the_start(span)

    @rare
    def judge_the_start(self, span: float) -> None:
        """Start afresh if the first round proves to have been wild."""
        self.rounds += 1
        if self.rounds == 1:
            self.first_span, self.later_spans = span, 0.0
        else:
            self.later_spans += span
        if self.rounds == _TRIAL and self.first_span > _WILD * self.later_spans:
            self.rescale(0.0)
            self.clipped += self.first_span + self.later_spans
            self.unit, self.rounds = 0.0, 0

    @rare
    def widen(self, span: float) -> None:
        unit = min(span, _CLIP * self.unit) if self.unit > 0 else span
        self.rescale(self.unit / unit)
        self.unit, self.clipped = unit, self.clipped + (span - unit)

    @rare
    def rescale(self, ratio: float) -> None:
        self.lasting.rescale(ratio)
        self.slow.rescale(ratio)
        self.quick.rescale(ratio)
        self.top.rescale(ratio)

    def bound(self, premises: Premises) -> Bound:
        both = float(self.lasting.bounds().max() + self.top.bounds()[0])
        return Bound(self.unit * both + self.clipped, "ML-Poly, at both levels")
