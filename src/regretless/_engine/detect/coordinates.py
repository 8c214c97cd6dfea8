"""From a raw row, with units, gaps and text, to a point that has none of those."""

import math

import numpy as np

from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Mask, Struct

#: A text column's coordinates: how rare its value is, then a flag for each of the commonest.
TEXT_WIDTH = 8
FLAG = 2.0  # as far from 0 as a numeric column's ordinary values reach
_KNOWN = 255  # values of a text column whose shares are kept
_KNEE = 4.0  # beyond it coordinates grow as logarithms, so that no column drowns the others
_LEAST_PRESENT = 16
_FARTHEST = 1e100


class Coordinates(Struct):
    """A raw row holds its numbers, then a code for each text value. NaN is a gap in either."""

    centre: Floats
    gain: Floats
    limit: Floats
    codes: Floats  # sorted, and ending in infinity, which stands for any other value
    rarity: Floats
    flag: Floats  # which of its column's coordinates a value turns on, or 0 for none
    _knee: float
    _scaled: bool  # the numbers already share a unit
    _point: Floats
    _gaps: Integers
    _gap_count: int

    def __init__(self, numbers: int, texts: int, linear: bool, scaled: bool) -> None:
        self.centre, self.gain, self.limit = np.zeros((3, numbers))
        self.codes = np.full((texts, _KNOWN + 1), np.inf)
        self.rarity, self.flag = np.zeros((2, texts, _KNOWN + 1))
        self._knee, self._scaled = _FARTHEST if linear else _KNEE, scaled
        self._point = np.zeros(numbers + TEXT_WIDTH * texts)
        self._gaps = np.zeros(len(self._point), np.int64)

    def read(self, table: Floats, i: int) -> None:
        """Put row ``i`` in ``_point``. Its gaps are 0 there, and listed in ``_gaps``."""
        point, unusual = self._point, len(self.codes) > 0
        for j in range(len(self.centre)):
            point[j] = (table[i, j] - self.centre[j]) * self.gain[j]
            unusual |= not abs(point[j]) <= _KNEE
        self._gap_count = 0
        if unusual:
            self.read_unusual(table, i)

    @rare
    def read_unusual(self, table: Floats, i: int) -> None:
        point, numbers = self._point, len(self.centre)
        for j in range(numbers):
            size = abs(point[j])
            if size > self._knee:
                size = self._knee * (1 + math.log(size / self._knee))
            point[j] = math.copysign(self.limit[j] if size > self.limit[j] else size, point[j])
        for column in range(len(self.codes)):
            code, place, stride = table[i, numbers + column], 0, (_KNOWN + 1) // 2
            while stride:
                place += stride * (self.codes[column, place + stride - 1] < code)
                stride >>= 1
            place = place if self.codes[column, place] == code else _KNOWN
            for k in range(TEXT_WIDTH):
                value = FLAG * (self.flag[column, place] == k) if k else self.rarity[column, place]
                point[numbers + TEXT_WIDTH * column + k] = math.nan if math.isnan(code) else value
        for j in range(len(point)):
            if math.isnan(point[j]):
                point[j], self._gaps[self._gap_count] = 0.0, j
                self._gap_count += 1

    def points(self, table: Floats) -> Floats:
        """Raw rows as points, with gaps at 0."""
        points = np.empty((len(table), len(self._point)))
        _read_all(self, table, points)
        return points

    def owners(self) -> Integers:
        """Each coordinate's column in a raw row."""
        numbers, texts = len(self.centre), len(self.codes)
        return np.repeat(np.arange(numbers + texts), [1] * numbers + [TEXT_WIDTH] * texts)

    def gaps_in(self, table: Floats) -> Mask:
        """Raw rows' gaps, by coordinate."""
        gaps = np.isnan(table)
        return gaps[:, self.owners()] if len(self.codes) else gaps

    def numbers_at(self, points: Floats) -> Floats:
        """The numeric columns of points, back in their own units."""
        part = points[:, : len(self.centre)]
        with np.errstate(all="ignore"):
            beyond = self._knee * np.exp(np.abs(part) / self._knee - 1)
            straight = np.where(np.abs(part) > self._knee, np.copysign(beyond, part), part)
            return self.centre + np.where(self.constant(), 0.0, straight / self.gain)

    def constant(self) -> Mask:
        return self.limit <= _KNEE

    def fit_centres(self, table: Floats) -> Floats:
        """Centre on the medians. Returns the (columns, rows) distances from them, 0 for a gap."""
        columns = np.ascontiguousarray(table[:, : len(self.centre)].T)
        ordered = np.sort(columns)
        present = len(table) - np.isnan(ordered).sum(axis=1)
        self.centre[:] = ordered[np.arange(len(ordered)), np.maximum(present - 1, 0) // 2]
        # A column that has hardly appeared yet is all gaps, or its every value would be odd.
        self.centre[present < min(_LEAST_PRESENT, len(table) / 2)] = np.nan
        with np.errstate(over="ignore"):
            return np.fmin(np.fmax(np.abs(columns - self.centre[:, None]), 0), 1e300)

    def set_units(self, units: Floats) -> None:
        """A column with no unit has been constant, so any change in it is equally odd."""
        units = np.ones(len(units)) if self._scaled else units
        self.gain[:] = 1 / np.maximum(units, 1e-300)
        self.limit[:] = np.where(units > 0, _FARTHEST, _KNEE)

    def fit_texts(self, table: Floats) -> None:
        """Rarity is on the scale of a normal deviate that is as unlikely, beside a usual value."""
        for column, cells in enumerate(table[:, len(self.centre) :].T):
            codes, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
            known = np.argsort(-counts, kind="stable")[: min(_KNOWN, (counts > 1).sum())]
            self.codes[column], self.rarity[column], self.flag[column] = np.inf, 0.0, 0.0
            if not len(known):
                continue
            # Where new values are common, as with identifiers, one more is no surprise.
            others = counts.sum() - counts[known].sum()
            sizes = np.append(counts[known], np.clip(others, 0.5, counts[known[-1]]))
            usual = sizes[np.searchsorted(counts[known].cumsum(), counts.sum() / 2)]
            rarity = np.sqrt(2 * np.log(np.maximum(usual / sizes, 1)))
            order = np.argsort(codes[known])
            self.codes[column, : len(known)] = codes[known][order]
            self.rarity[column, : len(known)] = rarity[order]
            self.rarity[column, _KNOWN] = rarity[-1]
            self.flag[column, : len(known)] = np.where(order + 1 < TEXT_WIDTH, order + 1, 0)

    def unbounded(self, table: Floats, distances: Floats) -> Mask:
        """The coordinates to trim by: not text or flags, nor where having any value is rare."""
        graded = ((distances > 0) & (distances < distances.max(axis=1)[:, None])).any(axis=1)
        gaps = np.isnan(table[:, : len(graded)]).nonzero()[1]
        graded &= np.bincount(gaps, minlength=len(graded)) < len(table) / 2
        return np.append(graded, np.zeros(TEXT_WIDTH * len(self.codes), bool))


@kernel
def _read_all(coordinates: Coordinates, table: Floats, points: Floats) -> None:
    for i in range(len(table)):
        coordinates.read(table, i)
        for j in range(points.shape[1]):
            points[i, j] = coordinates._point[j]
