"""Losses of the whole play, each round's given by one row."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from regretless._ground.algebra import dot
from regretless._ground.struct import Floats
from regretless._part import Part
from regretless.losses._constants import Constants


class VectorLoss(Part, ABC):
    """A convex function of a play, chosen by a row. Define ``evaluate``. It may be negative."""

    @abstractmethod
    def evaluate(self, play: Floats, row: Floats, gradient: Floats) -> float:
        """Fill in a subgradient at ``play``, and return the loss. It is compiled."""

    def constants(self, radius: float, norm: float) -> Constants:
        """What holds for plays no longer than ``radius`` and rows no longer than ``norm``."""
        return Constants()

    def hessian(self, play: Floats, rows: Floats) -> Floats | None:
        """The sum of these rows' Hessians at ``play``, if known. It speeds up ``hindsight``."""
        return None


@dataclass
class Linear(VectorLoss):
    """``play @ row``: the row is the gradient. On the simplex it holds each expert's loss."""

    def evaluate(self, play: Floats, row: Floats, gradient: Floats) -> float:
        for j in range(len(play)):
            gradient[j] = row[j]
        return dot(play, row)

    def constants(self, radius: float, norm: float) -> Constants:
        return Constants(norm, 0.0)

    def hessian(self, play: Floats, rows: Floats) -> Floats:
        return np.zeros((len(play), len(play)))


@dataclass
class Point(VectorLoss):
    """``|play - row|**2``, the squared distance to the row. The best fixed play is the mean."""

    def evaluate(self, play: Floats, row: Floats, gradient: Floats) -> float:
        for j in range(len(play)):
            gradient[j] = 2 * (play[j] - row[j])
        return dot(gradient, gradient) / 4

    def constants(self, radius: float, norm: float) -> Constants:
        return Constants(2 * (radius + norm), 2.0, 2.0, 0.5 / (radius + norm) / (radius + norm))

    def hessian(self, play: Floats, rows: Floats) -> Floats:
        return 2.0 * len(rows) * np.eye(len(play))


@dataclass
class LogWealth(VectorLoss):
    """``-ln(play @ row)``, for a portfolio on the simplex and a row of price ratios."""

    def evaluate(self, play: Floats, row: Floats, gradient: Floats) -> float:
        growth = dot(play, row)
        for j in range(len(play)):
            gradient[j] = -row[j] / growth
        return -math.log(growth)

    def constants(self, radius: float, norm: float, least: float = 0.0) -> Constants:
        """What holds on the simplex, for rows no longer than ``norm``, no entry below ``least``."""
        steepest = norm / least if least > 0 else math.inf
        return Constants(steepest, steepest * steepest, 0.0, 1.0)

    def hessian(self, play: Floats, rows: Floats) -> Floats:
        gradients = rows / (rows @ play)[:, None]
        return gradients.T @ gradients
