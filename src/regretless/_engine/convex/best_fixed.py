"""Brackets the least total loss over a domain, by passes over the data.

Any point of the domain bounds it from above. Any plane that lies below the total bounds it from
below. So the bracket is valid after every pass, however the search is going.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless._engine.convex.books import floor_under
from regretless._ground.struct import Floats
from regretless.domains import Domain

_SHARPENING = 0.25
# A step's gain over the last one's: the Hessian serves below the first, a sample below the second.
_FAST, _STUCK = 0.05, 0.6


class Pass(NamedTuple):
    """What one pass over the data says of a point."""

    value: float
    #: The height here, and the slope, of a plane below the total loss.
    height: float
    slope: Floats
    #: A typical distance, in scores, between the point and the losses' corners.
    scale: float = 0.0


class Objective(ABC):
    """A convex total loss over ``rows`` rows."""

    dim: int
    rows: float
    strong_convexity: float = 0.0
    is_sharp: bool = False
    is_smooth: bool = True
    is_quadratic: bool = False

    @abstractmethod
    def measure(self, point: Floats, blur: float) -> Pass:
        """One pass. A sharp loss rounds its corners over ``blur``."""

    def curvature(self, point: Floats, blur: float, roughly: bool) -> Floats | None:
        """The Hessian, if there is one to be had. A sample of the rows will do ``roughly``."""
        return None

    def scales(self) -> Floats:
        """Positive numbers, roughly in proportion to the Hessian's diagonal."""
        return np.ones(self.dim)


class Bracket(NamedTuple):
    point: Floats
    value: float
    least: float  # no point of the domain has a lower value
    passes: int


def bracket(
    objective: Objective, domain: Domain, tolerance: float, passes: int, start: Floats | None = None
) -> Bracket:
    """Search until the bracket is narrower than ``tolerance`` a row, or the passes are spent."""
    with np.errstate(all="ignore"):  # a trial point may overflow, and is then turned down
        return _Search(objective, domain, tolerance * objective.rows, passes).run(start)


class _Search:
    """Projected Newton, or spectral projected gradient where there is no Hessian.

    A sharp loss is rounded off, less and less. The rounded slopes serve as dual variables: with
    plain subgradients the bracket would never close. A smooth loss keeps its Hessian, with BFGS
    corrections, for as long as the steps gain fast.
    """

    def __init__(self, objective: Objective, domain: Domain, width: float, passes: int) -> None:
        self.objective, self.domain, self.width, self.most_passes = objective, domain, width, passes
        self.best = Bracket(domain.centre(objective.dim), math.inf, -math.inf, 0)
        self.blur, self.stiffness = 0.0, 0.0
        self.hessian: Floats | None = None
        self.age = 0  # steps since it was worked out
        self.recent: deque[float] = deque(maxlen=10)

    @cached_property
    def scales(self) -> Floats:
        """Steps for a search with no Hessian are divided by these, or rare features would crawl."""
        if not self.domain.projects_scaled:
            return np.ones(self.objective.dim)
        scales = self.objective.scales()
        return scales / scales.mean()

    @cached_property
    def newton_point(self) -> Callable[[Floats, Floats, Floats], Floats]:
        return self.domain.newton_solver(self.objective.dim)

    def visit(self, point: Floats) -> Pass:
        found, best = self.objective.measure(point, self.blur), self.best
        least = best.least
        if math.isfinite(found.height + found.slope.dot(found.slope)):
            convexity = self.objective.strong_convexity
            least = max(
                least, floor_under(self.domain, point, found.height, found.slope, convexity)
            )
        # Values this close differ by rounding, and the later point has the smaller slope.
        if found.value <= best.value + 1e-15 * abs(best.value):
            best = Bracket(point, found.value, least, best.passes)
        self.best = Bracket(best.point, best.value, least, best.passes + 1)
        return found

    def is_done(self) -> bool:
        best = self.best
        return best.passes >= self.most_passes or best.value - best.least <= self.width

    def bend(self, point: Floats, roughly: bool) -> None:
        if self.objective.dim <= self.domain.widest_quadratic:
            self.hessian, self.age = self.objective.curvature(point, self.blur, roughly), 0

    def direction(self, point: Floats, here: Pass, last_gain: float) -> tuple[Floats, float]:
        """The move to make, and what the slope says that it will gain."""
        objective = self.objective
        if objective.is_sharp or last_gain == math.inf:
            self.bend(point, not (objective.is_sharp or objective.is_quadratic))
        move = self.aim(point, here) - point
        gain = -float(here.slope.dot(move))
        if (
            self.age
            and self.hessian is not None
            and not objective.is_quadratic
            and gain > _FAST * last_gain
        ):
            self.bend(point, roughly=gain < _STUCK * last_gain)
            return self.direction(point, here, last_gain)
        return move, gain

    def run(self, start: Floats | None) -> Bracket:
        point = self.best.point if start is None else self.domain.nearest(start, None)
        here, stalls, gain = self.visit(point), 0, math.inf
        if self.objective.is_sharp and not self.is_done():
            self.blur = here.scale
            here = self.visit(point)
        while not self.is_done() and stalls < 4 and math.isfinite(here.slope.dot(here.slope)):
            (move, gain), rounding = self.direction(point, here, gain), here.value - here.height
            if self.objective.is_quadratic and not self.domain.bounded and self.hessian is not None:
                self.best = self.best._replace(least=here.value - max(gain, 0.0) / 2)
                if self.is_done():
                    break
            if rounding > self.width / 2 and self.is_centred(point, here, gain, rounding):
                self.blur *= _SHARPENING
                self.recent.clear()
                here = self.visit(point)
                continue
            stalls = 0 if gain > 1e-16 * abs(here.value) else stalls + 1
            if self.best.least == -math.inf and gain < 1e-3 * self.width:
                break  # with no bound from below, only the point can improve
            point, here = self.follow(point, here, move, gain)
        return self.best._replace(least=min(self.best.least, self.best.value))

    def is_centred(self, point: Floats, here: Pass, gain: float, rounding: float) -> bool:
        """Whether the rounding, and not the search, is now what keeps the bracket open."""
        if self.hessian is not None:
            return gain < 0.1 * rounding
        return float(here.slope.dot(point)) + self.domain.support(-here.slope) < 2 * rounding

    def aim(self, point: Floats, here: Pass) -> Floats:
        size = self.domain.diameter(len(point)) if self.domain.bounded else 1.0
        steepness = math.sqrt(here.slope.dot(here.slope)) / (size or 1.0) + 1e-200
        if self.hessian is None:
            stiffness = max(self.stiffness or steepness, 1e-6 * steepness) * self.scales
            metric = self.scales if self.domain.projects_scaled else None
            return self.domain.nearest(point - here.slope / stiffness, metric)
        # Duplicated columns and flat losses leave the Hessian singular.
        diagonal = self.hessian.diagonal()
        floor = 1e-6 * steepness if self.domain.bounded else 1e-12 * steepness * (diagonal == 0)
        definite = self.hessian.copy()
        definite.flat[:: len(point) + 1] += 1e-12 * diagonal + floor
        return self.newton_point(point, here.slope, definite)

    def follow(self, point: Floats, here: Pass, move: Floats, gain: float) -> tuple[Floats, Pass]:
        """Step along ``move``, backing off until the step has not overshot by much."""
        self.recent.append(2 * here.value - here.height + 1e-14 * abs(here.value))
        curved, share = self.hessian is not None, 1.0
        # Spectral steps are fast only if they may rise above the last few values.
        allowed = self.recent[-1] if curved else max(self.recent)
        while True:
            there = self.visit(moved := point + share * move)
            rise = float(there.slope.dot(move))
            falls = math.isfinite(there.value) and rise <= 0
            fair = there.value <= allowed and (not curved or rise <= abs(gain) / 2 + 1e-300)
            if falls or fair or self.is_done() or share < 1e-30:
                break
            secant = gain / (gain + rise) if math.isfinite(rise) and gain > 0 else 0.0
            share *= min(max(secant, 0.1), 0.5)
        if not curved:
            length = share * float(move @ (self.scales * move)) + 1e-300
            self.stiffness = max((rise + gain) / length, 0.0)
        elif not (self.objective.is_sharp or self.objective.is_quadratic or self.is_done()):
            self.correct(share * move, there.slope - here.slope)
        return moved, there

    def correct(self, step: Floats, change: Floats) -> None:
        """Make the Hessian agree with how the slope changed over a step."""
        assert self.hessian is not None
        expected, self.age = self.hessian.dot(step), self.age + 1
        seen, said = float(change.dot(step)), float(expected.dot(step))
        if 0.1 * said < seen < 10 * said:  # otherwise it is rounding, or the Hessian is far out
            self.hessian += np.outer(change / seen, change) - np.outer(expected / said, expected)
