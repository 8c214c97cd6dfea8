"""Four diagonal AdaGrad learners with a ladder of step sizes, one to a SIMD lane."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._engine.scaler import LEEWAY, Scaler
from regretless._engine.slotted import Slotted
from regretless._engine.supervised.regrouping import Regrouping
from regretless._ground import lanes
from regretless._ground.jit import rare, sums_in_any_order
from regretless._ground.struct import Floats, Integers, Singles, aligned_zeros, zeros
from regretless._rows import Rows, Shape

RUNGS = lanes.WIDTH
BASE_STEPS = (0.3, 2.0, 14.0, 100.0)
#: Numbers move more gently than categories: they are in every row, and often move together.
DENSE_SCALE = 0.25

# A cell is one cache line of 16 float32: three fields of four lanes, then a slot's gain and, under
# a penalty, its count of rows. The gain is negative while it rests on one value, which may be wild.
WEIGHT, SQUARES, LAG, GAIN, HITS = 0, 4, 8, 12, 13
_CELL = 16
TINY = 1e-30  # keeps the steps of a feature with no gradient yet within float32


class Ladder(Slotted):
    """AdaGrad on standardised features and a standardised target.

    Each step is damped by the loss's stiffness so that it cannot overshoot. Each rung also keeps
    its average over rows weighted by ``t**3``, lazily: that is ``weight - lag / mass(t)``, where
    ``lag`` sums every change times the mass of the rows before it.
    """

    feature_axes = {"cells": (0,)}  # noqa: RUF012
    cells: Singles  # (features, outputs, 16)
    rows: int
    averaged_from: int
    row_norms: float
    _places: Integers
    _values: Singles
    _count: int
    _upcoming: int
    _directions: Singles
    _slopes: Singles
    _stiffness: Singles
    _base_steps: Singles
    _unusual: bool

    def __init__(self, shape: Shape) -> None:
        self._head = 1 + shape.dense
        self.cells = aligned_zeros((self._head + shape.sparse, shape.outputs, _CELL), np.float32)
        self._slopes, self._stiffness = zeros(2, (shape.outputs, RUNGS), np.float32)
        self._base_steps = np.array(BASE_STEPS, np.float32)
        self.make_room(self._head)

    def make_room(self, entries: int) -> None:
        self._places, self._values = np.arange(entries), np.ones(entries, np.float32)
        self._directions = np.zeros((entries, RUNGS), np.float32)

    def mass(self) -> float:
        # Scaled so that float32 holds it for any length of stream.
        return ((self.rows - self.averaged_from) / 65536) ** 4

    def read_dense(self, scaler: Scaler) -> None:
        values, deviations, gain = self._values, scaler._deviations, scaler.gain
        for j in range(len(gain)):
            values[1 + j] = deviations[j] * gain[j] * DENSE_SCALE

    def read_tail(self, rows: Rows, i: int, upcoming: int) -> None:
        """Scale each entry by the largest size that its slot has shown."""
        cells, places, values, head = self.cells, self._places, self._values, self._head
        slots, raw, count, unusual = rows.slots, rows.values, head, False
        for e in rows.span(i):
            place = head + slots[e]
            value = raw[e] * abs(cells[place, 0, GAIN])
            unusual |= (abs(value) > 1.001) | (cells[place, 0, GAIN] <= 0)
            places[count], values[count] = place, value
            count += 1
        for e in range(head, count if unusual else 0):
            values[e] = min(max(values[e], -LEEWAY), LEEWAY)
        self._count, self._unusual = count, unusual
        self._upcoming = rows.starts[upcoming] - head

    @rare
    def adapt_tail(self, rows: Rows, i: int) -> int:
        """Let slots that are new or out of range change scale. Returns how many were clipped."""
        cells, raw, clipped = self.cells, rows.values, 0
        for entry in range(self._head, self._count):
            place, value = self._places[entry], raw[rows.starts[i] + entry - self._head]
            gain = cells[place, 0, GAIN]
            size = abs(value * gain)
            if value == 0 or (gain > 0 and size <= 1.001):
                continue
            if gain <= 0 and not 1e-4 < size < 1e4:
                gain = 1.0 if value == 1 else -min(max(1 / abs(value), 1e-37), 1e37)
            else:
                gain = abs(gain) / min(max(size, 1.0), LEEWAY)
                clipped += size > LEEWAY
            cells[place, 0, GAIN] = gain
            self._values[entry] = min(max(value * abs(gain), -1.0), 1.0)
        return clipped

    def score(self, k: int) -> tuple[lanes.Lanes, lanes.Lanes]:
        """Those of the rungs, and of their averages."""
        cells, places, values = self.cells, self._places, self._values
        score, lag = lanes.zeros_like(cells), lanes.zeros_like(cells)
        for e in range(self._count):
            score += lanes.load(cells, (places[e], k, WEIGHT)) * values[e]
            lag += lanes.load(cells, (places[e], k, LAG)) * values[e]
        return score, score - lag * (1 / max(self.mass(), TINY))

    def score_beyond(self, slots: int, k: int, rung: int) -> float:
        """The part of one average's score that is not due to the head or the first ``slots``."""
        cells, places, values = self.cells, self._places, self._values
        score = lag = lanes.zeros_like(cells)
        for e in range(self._head, self._count):
            value = values[e] * np.float32(places[e] >= self._head + slots)
            score += lanes.load(cells, (places[e], k, WEIGHT)) * value
            lag += lanes.load(cells, (places[e], k, LAG)) * value
        return lanes.pick(score - lag * (1 / max(self.mass(), TINY)), rung)

    def aim(self, k: int, slopes: lanes.Lanes, stiffnesses: lanes.Lanes) -> None:
        lanes.store(self._slopes, (k, 0), lanes.like(slopes, self._slopes))
        lanes.store(self._stiffness, (k, 0), lanes.like(stiffnesses, self._stiffness))

    @sums_in_any_order
    def row_norm(self) -> float:
        total = np.float32(0)
        for e in range(self._count):
            total += self._values[e] * self._values[e]
        return float(total)

    def update(self, rows: Rows, outputs: int, unit: float) -> None:
        """Step against the slopes given to ``aim``. ``unit`` is the size of a typical score."""
        cells, places, values, directions = self.cells, self._places, self._values, self._directions
        count, mass = self._count, self.mass()
        head, upcoming = self._head, self._upcoming
        self.rows += 1
        self.row_norms += self.row_norm()
        pace = unit * math.sqrt(self.rows / self.row_norms)
        for k in range(outputs):
            slope, effect = lanes.load(self._slopes, (k, 0)), lanes.zeros_like(cells)
            for e in range(count):
                at, gradient = (places[e], k, SQUARES), slope * values[e]
                squares = lanes.load(cells, at) + gradient * gradient
                direction = values[e] * lanes.rough_inverse_root(squares + TINY)
                lanes.store(cells, at, squares)
                lanes.store(directions, (e, 0), direction)
                effect += direction * values[e]
                if e >= head:  # spread through this loop, prefetches overlap its arithmetic
                    lanes.prefetch(cells, (head + rows.slot_near(upcoming + e), k, 0))
            step = lanes.load(self._base_steps, (0,)) * pace
            step = step * slope / (1 + lanes.load(self._stiffness, (k, 0)) * step * effect)
            for e in range(count):
                self.subtract(cells, places[e], k, lanes.load(directions, (e, 0)) * step, mass)

    def penalise(self, scaler: Scaler, outputs: int, strength: float, unit: float) -> None:
        """Shrink the row's weights by a proximal step on ``strength / 2 * |raw weights|**2``.

        A slot that few rows touch is shrunk harder, in place of the rows that it sits out.
        """
        cells, places, mass = self.cells, self._places, self.mass()
        pace = unit * math.sqrt(self.rows / self.row_norms)
        for e in range(1, self._count):
            place = places[e]
            if e < self._head:
                pull = (
                    strength * (DENSE_SCALE * scaler.gain[e - 1] * scaler.inverse_unit[e - 1]) ** 2
                )
            else:
                cells[place, 0, HITS] += 1
                pull = strength * cells[place, 0, GAIN] ** 2 * self.rows / cells[place, 0, HITS]
            for k in range(outputs):
                rates = lanes.rough_inverse_root(lanes.load(cells, (place, k, SQUARES)))
                shrink = lanes.load(self._base_steps, (0,)) * min(pace * pull, 1e15) * rates
                change = lanes.load(cells, (place, k, WEIGHT)) * (shrink / (1 + shrink))
                self.subtract(cells, place, k, change, mass)

    def subtract(self, cells: Singles, place: int, k: int, change: Any, mass: float) -> None:
        weight, lag = (place, k, WEIGHT), (place, k, LAG)
        lanes.store(cells, weight, lanes.load(cells, weight) - change)
        lanes.store(cells, lag, lanes.load(cells, lag) - change * mass)

    def restart_averages(self) -> None:
        self.averaged_from = self.rows
        self.erase(0, len(self.cells), LAG)

    def forget(self, first: int, last: int) -> None:
        self.erase(first, last, WEIGHT)

    @rare
    def erase(self, first: int, last: int, first_field: int) -> None:
        for place in range(first, last):
            for k in range(self.cells.shape[1]):
                for field in range(first_field, GAIN):
                    self.cells[place, k, field] = 0

    def gain(self, slot: int) -> float:
        return self.cells[self._head + slot, 0, GAIN]

    def trusts(self, slot: int, value: float) -> bool:
        """Whether a slot's value is known not to be wild."""
        gain = self.gain(slot)
        return abs(value) * gain <= LEEWAY if gain > 0 else value in (0.0, 1.0)

    def average(self, cells: NDArray[Any], rung: int) -> Floats:
        lag = cells[:, :, LAG + rung].astype(float) / max(self.mass(), TINY)
        return np.asarray(cells[:, :, WEIGHT + rung] - lag)

    def squares(self, cells: NDArray[Any], rung: int) -> Floats:
        return cells[:, :, SQUARES + rung].astype(float)

    def gains(self, cells: NDArray[Any]) -> Floats:
        return np.abs(cells[:, 0, GAIN], dtype=float)

    def regroup(self, outputs: Regrouping) -> None:
        cells = outputs.apply(self.cells, 1, signed=False)
        for field in (WEIGHT, LAG):
            cells[:, :, field : field + RUNGS] *= outputs.sign
        cells[:, 0, GAIN:] = self.cells[:, 0, GAIN:]
        self.cells = cells
