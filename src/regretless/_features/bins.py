"""Bins for numeric columns, with edges learnt from the stream."""

import math

import numpy as np

from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Struct

_SAMPLE = 32  # values that a bin collects before it splits
NO_BIN = -1


class Bins(Struct):
    """Each column starts as one bin. A bin that fills up splits near its median.

    The fullest bins split first, so bins end up about equally common. A value that dominates, such
    as zero, gets a bin to itself and then uses up no more. A bin keeps its number for its lower
    half, so nothing that a model has learnt moves.
    """

    splits: Integers
    edges: Floats  # (columns, bins), rising; a bin holds values up to and including its edge
    numbers: Integers  # of the bins, in the same order
    samples: Floats  # (columns, bins by number, _SAMPLE), each in rising order
    filled: Integers

    def __init__(self, columns: int, bins: int) -> None:
        self.splits, self.edges = np.zeros(columns, np.int64), np.full((columns, bins), np.inf)
        self.numbers, self.filled = np.zeros((2, columns, bins), np.int64)
        self.samples = np.zeros((columns, bins, _SAMPLE))

    def number(self, j: int, value: float, teaches: bool) -> int:
        """A value's bin, given before that value can move an edge."""
        if math.isnan(value):
            return NO_BIN
        place = 0
        for edge in range(self.splits[j]):
            place += value > self.edges[j, edge]
        number = self.numbers[j, place]
        if teaches and self.splits[j] < self.edges.shape[1] - 1:
            self.collect(j, place, value)
        return number

    def learn(self, dense: Floats) -> None:
        _learn(self, np.require(dense, np.float64, ["C", "A"]))

    def is_sound(self) -> bool:
        bins = self.edges.shape[1]
        limits = ((self.splits, bins), (self.numbers, bins), (self.filled, _SAMPLE))
        return all(((values >= 0) & (values < limit)).all() for values, limit in limits)

    def describe(self, j: int, number: int) -> str:
        place = int((self.numbers[j] == number).argmax())
        return f"({self.edges[j, place - 1] if place else -math.inf:g}, {self.edges[j, place]:g}]"

    @rare
    def collect(self, j: int, place: int, value: float) -> None:
        samples, number = self.samples, self.numbers[j, place]
        at = self.filled[j, number]
        while at > 0 and samples[j, number, at - 1] > value:
            samples[j, number, at], at = samples[j, number, at - 1], at - 1
        samples[j, number, at] = value
        self.filled[j, number] = (self.filled[j, number] + 1) % _SAMPLE
        if self.filled[j, number]:
            return
        cut, middle = 0, _SAMPLE // 2
        for at in range(1, _SAMPLE):
            is_step = samples[j, number, at - 1] < samples[j, number, at]
            cut = at if is_step and abs(at - middle) < abs(cut - middle) else cut
        if cut:
            self.splits[j] += 1
            for at in range(self.splits[j], place, -1):
                self.edges[j, at] = self.edges[j, at - 1]
                self.numbers[j, at] = self.numbers[j, at - 1]
            self.edges[j, place] = samples[j, number, cut - 1]
            self.numbers[j, place + 1] = self.splits[j]


@kernel
def _learn(bins: Bins, dense: Floats) -> None:
    for i in range(len(dense)):
        for j in range(len(bins.edges)):
            bins.number(j, dense[i, j], True)
