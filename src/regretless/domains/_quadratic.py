"""Minimising a convex quadratic over a domain, which is projection in a matrix's norm."""

import math
from typing import Any

import numpy as np

from regretless._ground.algebra import Factoriser, dot
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Integers, Struct

_NONE, _CAP = -1, -2  # what stops a step, when it is not a coordinate
_MOST_DESCENTS = 100_000


class Quadratic(Struct):
    """``_slope @ move + move @ matrix @ move / 2``, for a move away from a point of the domain.

    Each solver moves that point to the minimiser, and uses up ``_slope``.
    """

    matrix: Floats
    #: Solves that ran out of iterations. Their points are in the domain, but not the minimiser.
    unsettled: int
    _slope: Floats
    _factor: Factoriser
    _free: Integers
    _signs: Floats  # 0 for a coordinate that is held on a face
    _move: Floats
    _other: Floats

    def __init__(self, dim: int) -> None:
        self.matrix, self._factor = np.zeros((dim, dim)), Factoriser(dim)
        self._free = np.arange(dim)
        self._slope, self._signs, self._move, self._other = np.zeros((4, dim))

    @rare
    def over_ball(self, point: Floats, radius: float) -> None:
        """Newton's method on the multiplier, which rises to its root (More and Sorensen, 1983)."""
        dim, move, moved, multiplier = len(point), self._move, self._other, 0.0
        for j in range(dim):
            self._free[j] = j
        for _ in range(100):
            self._factor.factorise(self.matrix, self._free, dim, multiplier)
            for j in range(dim):
                move[j] = -self._slope[j] - multiplier * point[j]
            self._factor.solve(move, dim)
            for j in range(dim):
                move[j] = moved[j] = point[j] + move[j]
            length = math.sqrt(dot(moved, moved))
            if length <= radius * (1 + 1e-12):
                break
            multiplier += length * length / self._factor.solve(move, dim) * (length / radius - 1)
        self.unsettled += length > radius * (1 + 1e-8)
        for j in range(dim):
            point[j] = moved[j] * (radius / length if length > radius else 1.0)

    @rare
    def over_polytope(self, point: Floats, low: float, high: float, cap: float) -> None:
        """An active-set method, started from the face that ``point`` is on.

        Each coordinate lies between ``low`` and ``high``. The sizes of all add up to at most
        ``cap``, or to exactly a finite ``cap`` if ``low`` is 0.
        """
        signs, slope, capped = self._signs, self._slope, cap < math.inf
        on_cap, tolerance = capped and low == 0, 0.0
        for j in range(len(point)):
            inside = low < point[j] < high and not (capped and point[j] == 0)
            signs[j] = math.copysign(1.0, point[j]) if inside else 0.0
            tolerance = max(tolerance, 1e-13 * abs(slope[j]))
        for _ in range(20 * len(point) + 50):
            count, price = self.aim_along_face(on_cap)
            stop = self.advance(point, count, low, high, cap, on_cap)
            if stop != _NONE:
                on_cap |= stop == _CAP
            elif price < 0 and low < 0:
                on_cap = False
            elif not self.release(point, low, high, price, tolerance):
                return
        self.unsettled += 1

    def aim_along_face(self, on_cap: bool) -> tuple[int, float]:
        """Put the best move of the free coordinates in ``_move``.

        Returns their number, and the cap's multiplier.
        """
        free, move, count = self._free, self._move, 0
        for j in range(len(free)):
            if self._signs[j] != 0:
                free[count], move[count], count = j, self._signs[j], count + 1
        self._factor.factorise(self.matrix, free, count, 0.0)
        price = 0.0
        if on_cap and count:
            size = self._factor.solve(move, count)
            for f in range(count):
                price -= move[f] * self._slope[free[f]] / size
        for f in range(count):
            move[f] = -self._slope[free[f]] - price * self._signs[free[f]]
        self._factor.solve(move, count)
        return count, price

    def advance(
        self, point: Floats, count: int, low: float, high: float, cap: float, on_cap: bool
    ) -> int:
        """Follow ``_move`` until its end or a constraint, and say which."""
        free, move, signs, capped = self._free, self._move, self._signs, cap < math.inf
        share, stop, landing, used, growth = 1.0, _NONE, 0.0, 0.0, 0.0
        for f in range(count):
            j = free[f]
            wall = 0.0 if capped and signs[j] * move[f] < 0 else (high if move[f] > 0 else low)
            if abs(wall - point[j]) < share * abs(move[f]):
                share, stop, landing = abs((wall - point[j]) / move[f]), j, wall
            used, growth = used + abs(point[j]), growth + signs[j] * move[f]
        if not on_cap and growth > 0 and cap - used < share * growth:
            share, stop = max(cap - used, 0.0) / growth, _CAP
        for f in range(count):
            j, change = free[f], share * move[f]
            point[j] = min(max(point[j] + change, low), high)
            for k in range(len(point)):
                self._slope[k] += change * self.matrix[j, k]
        if stop >= 0:
            point[stop], signs[stop] = landing, 0.0
        return stop

    def release(self, point: Floats, low: float, high: float, price: float, least: float) -> bool:
        """Free the held coordinate that gains most by moving, if one gains more than ``least``."""
        best = _NONE
        for j in range(len(point)):
            up = -self._slope[j] if point[j] < high else -math.inf
            down = self._slope[j] if point[j] > low else -math.inf
            if self._signs[j] == 0 and max(up, down) - price > least:
                best, least = j, max(up, down) - price
        if best != _NONE:
            self._signs[best] = -1.0 if point[best] > low and self._slope[best] > 0 else 1.0
        return best != _NONE

    @rare
    def by_descent(self, point: Floats, domain: Any) -> None:
        """Accelerated projected gradient with restarts, for a domain that can only ``project``."""
        dim, slope, ahead, landed = len(point), self._slope, self._other, self._move
        smoothness, streak = 1e-300, 0
        for j in range(dim):
            ahead[j] = point[j]
            smoothness += self.matrix[j, j]
        for _ in range(_MOST_DESCENTS):
            for j in range(dim):
                landed[j] = ahead[j] - slope[j] / smoothness
            domain.project(landed)
            uphill, change = 0.0, 0.0
            for j in range(dim):
                uphill += (ahead[j] - landed[j]) * (landed[j] - point[j])
                change += (ahead[j] - landed[j]) ** 2
            streak = 0 if uphill > 0 else streak + 1
            for j in range(dim):
                shift = landed[j] + streak / (streak + 3) * (landed[j] - point[j]) - ahead[j]
                ahead[j], point[j] = ahead[j] + shift, landed[j]
                for k in range(dim):
                    slope[k] += shift * self.matrix[j, k]
            if change <= 1e-28 * dot(landed, landed):
                return
        self.unsettled += 1
