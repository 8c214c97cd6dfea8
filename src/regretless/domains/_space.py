"""No constraint."""

import math
from dataclasses import dataclass

import numpy as np

from regretless._ground.struct import Floats
from regretless.domains._base import Domain
from regretless.domains._quadratic import Quadratic


@dataclass
class Space(Domain):
    """All of space. The default."""

    bounded = False
    separable = True
    widest_quadratic = 1500

    def projected(self, point: Floats) -> Floats:
        return point

    def diameter(self, dim: int) -> float:
        return math.inf

    def support(self, direction: Floats) -> float:
        return math.inf if direction.any() else 0.0

    def radius_from(self, point: Floats) -> float:
        return math.inf

    def centre(self, dim: int) -> Floats:
        return np.zeros(dim)

    def least_squares(self, matrix: Floats, target: Floats) -> Floats:
        lengths = np.linalg.norm(matrix, axis=0)
        lengths[lengths == 0] = 1  # equal column lengths, so that units do not decide the rank
        return np.asarray(np.linalg.lstsq(matrix / lengths, target, rcond=1e-12)[0] / lengths)

    def describe(self) -> str:
        return "of any size"

    def minimise(self, quadratic: Quadratic, point: Floats) -> None:
        quadratic.over_ball(point, math.inf)
