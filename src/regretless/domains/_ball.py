"""The Euclidean ball."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.struct import Floats
from regretless.domains._base import Domain
from regretless.domains._quadratic import Quadratic


@dataclass
class Ball(Domain):
    """Weights whose Euclidean length is at most ``radius``."""

    radius: float = 1.0
    widest_quadratic = 1500

    def check(self) -> None:
        self.require("radius")

    def diameter(self, dim: int) -> float:
        return 2.0 * self.radius

    def support(self, direction: Floats) -> float:
        return self.radius * float(np.linalg.norm(direction))

    def radius_from(self, point: Floats) -> float:
        return self.radius + float(np.linalg.norm(point))

    def centre(self, dim: int) -> Floats:
        return np.zeros(dim)

    def least_squares(self, matrix: Floats, target: Floats) -> Floats:
        left, singular, right = np.linalg.svd(matrix, full_matrices=False)
        pull = singular * (left.T @ target)
        # Bisect for the least ridge penalty whose solution fits in the ball.
        low, high = 1e-300, float(np.linalg.norm(pull)) / self.radius + 1e-300
        with np.errstate(over="ignore"):
            for _ in range(70):
                ridge = math.sqrt(low) * math.sqrt(high)
                fits = np.linalg.norm(pull / (singular**2 + ridge)) <= self.radius
                low, high = (low, ridge) if fits else (ridge, high)
        return np.asarray(right.T @ (pull / (singular**2 + high)))

    def describe(self) -> str:
        return f"of length at most {self.radius:g}"

    def shrink(self, squared_norm: float) -> float:
        return self.radius / math.sqrt(squared_norm) if squared_norm > self.radius**2 else 1.0

    def project_scaled(self, point: Floats, steps: Floats) -> None:
        # Newton's method on the multiplier, as in ``Quadratic.over_ball``.
        multiplier = 0.0
        for _ in range(100):
            squared, falling = 0.0, 0.0
            for j in range(len(point)):
                keep = 1 / (1 + multiplier * steps[j])
                squared += (point[j] * keep) ** 2
                falling += (point[j] * keep) ** 2 * keep * steps[j]
            excess = math.sqrt(squared) / self.radius - 1
            if excess <= 1e-12:
                break
            multiplier += squared / falling * excess
        for j in range(len(point)):
            point[j] *= self.shrink(squared) / (1 + multiplier * steps[j])

    def minimise(self, quadratic: Quadratic, point: Floats) -> None:
        quadratic.over_ball(point, self.radius)
