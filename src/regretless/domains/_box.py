"""The box."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.struct import Floats
from regretless.domains._base import Domain
from regretless.domains._quadratic import Quadratic


@dataclass
class Box(Domain):
    """Weights that each lie between ``low`` and ``high``."""

    low: float = -1.0
    high: float = 1.0
    separable = True

    def check(self) -> None:
        self.require("low", -math.inf)
        self.require("high", self.low)

    def diameter(self, dim: int) -> float:
        return (self.high - self.low) * math.sqrt(dim)

    def support(self, direction: Floats) -> float:
        return float(np.maximum(self.low * direction, self.high * direction).sum())

    def radius_from(self, point: Floats) -> float:
        return float(np.linalg.norm(np.maximum(point - self.low, self.high - point)))

    def centre(self, dim: int) -> Floats:
        return np.full(dim, float(self.clip(0.0)))

    def least_squares(self, matrix: Floats, target: Floats) -> Floats:
        from scipy.optimize import lsq_linear  # slow to import, and only this needs it

        return np.asarray(lsq_linear(matrix, target, (self.low, self.high), "bvls", tol=1e-14).x)

    def describe(self) -> str:
        return f"between {self.low:g} and {self.high:g}"

    def clip(self, weight: float) -> float:
        return min(max(weight, self.low), self.high)

    def minimise(self, quadratic: Quadratic, point: Floats) -> None:
        quadratic.over_polytope(point, self.low, self.high, math.inf)
