"""The simplex and the l1 ball, whose projections both lower every size by one threshold."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.jit import helper
from regretless._ground.struct import Floats
from regretless.domains._base import Domain
from regretless.domains._quadratic import Quadratic


@helper
def _lower(point: Floats, steps: Floats, scaled: bool, total: float, signed: bool) -> None:
    """Take ``threshold * steps`` off each entry, or each size if ``signed``, to leave ``total``.

    Michelot's method (1986): drop the entries that fall below zero and solve again. It needs no
    sorting and no scratch space. Unless ``scaled``, every step is 1.
    """
    threshold, before = -math.inf, len(point) + 1
    while True:
        count, excess, rate = 0, -total, 0.0
        for j in range(len(point)):
            size, step = abs(point[j]) if signed else point[j], steps[j] if scaled else 1.0
            if size > threshold * step:
                count, excess, rate = count + 1, excess + size, rate + step
        if count == 0 or count >= before:
            break
        threshold, before = excess / rate, count
    if signed and threshold <= 0:
        return
    kept, top, highest = 0.0, 0, -math.inf
    for j in range(len(point)):
        size, step = abs(point[j]) if signed else point[j], steps[j] if scaled else 1.0
        if size / step > highest:
            top, highest = j, size / step
        size = max(size - threshold * step, 0.0)
        point[j], kept = math.copysign(size, point[j]) if signed else size, kept + size
    if kept == 0:  # entries so large that rounding swallowed the total
        point[top], kept = math.copysign(total, point[top]), total
    for j in range(len(point)):
        point[j] *= total / kept


@dataclass
class Simplex(Domain):
    """Weights that are not negative and add up to 1: mixtures, portfolios, mixed strategies."""

    def diameter(self, dim: int) -> float:
        return math.sqrt(2) if dim > 1 else 0.0

    def support(self, direction: Floats) -> float:
        return float(direction.max())

    def radius_from(self, point: Floats) -> float:
        return math.sqrt(max(float(point @ point + 1 - 2 * point.min()), 0.0))

    def width(self, dim: int) -> float:
        return 1.0

    def centre(self, dim: int) -> Floats:
        return np.full(dim, 1 / dim)

    def describe(self) -> str:
        return "that are not negative and add up to 1"

    def project(self, point: Floats) -> None:
        _lower(point, point, False, 1.0, False)

    def project_scaled(self, point: Floats, steps: Floats) -> None:
        _lower(point, steps, True, 1.0, False)

    def minimise(self, quadratic: Quadratic, point: Floats) -> None:
        quadratic.over_polytope(point, 0.0, math.inf, 1.0)
        total = 0.0
        for j in range(len(point)):
            total += point[j]
        for j in range(len(point)):
            point[j] /= total  # or rounding would build up over the rounds


@dataclass
class L1Ball(Domain):
    """Weights whose sizes add up to at most ``radius``. Projection makes them sparse."""

    radius: float = 1.0

    def check(self) -> None:
        self.require("radius")

    def diameter(self, dim: int) -> float:
        return 2.0 * self.radius

    def support(self, direction: Floats) -> float:
        return self.radius * float(np.abs(direction).max(initial=0))

    def radius_from(self, point: Floats) -> float:
        return math.sqrt(point @ point + self.radius**2 + 2 * self.support(point))

    def centre(self, dim: int) -> Floats:
        return np.zeros(dim)

    def describe(self) -> str:
        return f"whose sizes add up to at most {self.radius:g}"

    def project(self, point: Floats) -> None:
        _lower(point, point, False, self.radius, True)

    def project_scaled(self, point: Floats, steps: Floats) -> None:
        _lower(point, steps, True, self.radius, True)

    def minimise(self, quadratic: Quadratic, point: Floats) -> None:
        quadratic.over_polytope(point, -math.inf, math.inf, self.radius)
        self.project(point)  # or rounding would build up over the rounds
