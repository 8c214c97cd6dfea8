"""Running centres and spreads that one wild value cannot ruin."""

import math

import numpy as np

from regretless._ground import lanes
from regretless._ground.jit import rare
from regretless._ground.struct import Floats, Integers, Struct, zeros

#: A value is wild beyond this many times a column's range. It is clipped, and the range grows by
#: the same factor, so a lasting change is accepted after a few rows.
LEEWAY = 4.0
#: A column is young until it has changed value this often. Its range is then checked against the
#: median of those values, because the very first ones may be the wild ones.
SEEDS = 8
_YOUNG_LEEWAY = 16.0  # in median deviations
_COLLAPSE = 200.0  # a young range this many median deviations wide was set by a wild value
_WIDEST = 1e12  # in units; beyond it, squares would leave the range of float32


class Scaler(Struct):
    """Statistics of each column, in coordinates ``(x - origin) * inverse_unit``.

    The origin is a column's first value and the unit its first change, so nothing depends on the
    data's own units. ``read`` changes no state; ``absorb`` learns from the row just read.
    """

    origin: Floats
    inverse_unit: Floats
    count: Floats
    mean: Floats
    variance: Floats
    reach: Floats  # the largest deviation accepted; 0 while the column is constant
    gate: Floats  # deviations beyond this are clipped
    gain: Floats  # from a deviation to a standardised value
    seeds: Floats
    seeded: Integers
    _deviations: Floats
    _restarted: Integers  # 1 where ``absorb`` gave a column new coordinates
    _sorted: Floats
    _widest: float
    _unusual: bool  # ``absorb`` must see this row
    _clipped: int
    _any_restarted: bool

    def __init__(self, columns: int, widest: float = 8.0) -> None:
        """No value within a column's range is standardised to more than ``widest``."""
        self._widest = widest
        self.origin, self.inverse_unit = np.full(columns, np.nan), np.ones(columns)
        self.count, self.mean, self.variance, self.reach, self.gate, self.gain = zeros(6, columns)
        self.seeded, self._restarted = zeros(2, columns, np.int64)
        self.seeds, self._sorted = np.zeros((columns, SEEDS)), np.zeros(SEEDS)
        self._deviations = np.zeros(columns + lanes.WIDTH - 1)

    def deviation(self, j: int, value: float) -> float:
        return (value - self.origin[j]) * self.inverse_unit[j] - self.mean[j]

    def four(self, field: Floats, j: int) -> lanes.Lanes:
        """A field's values from column ``j`` on, and 0 beyond the last."""
        return lanes.load_some(field, (j,), len(self.reach) - j)

    def believed(self, table: Floats, i: int, j: int) -> tuple[lanes.Lanes, int]:
        """The deviations of four columns from their means, and a bit for each that is out of range.

        A gap's deviation is 0, and a wild value's is the edge of the range.
        """
        values, reach = (
            lanes.load_some(table, (i, j), len(self.reach) - j),
            self.four(self.reach, j),
        )
        scaled = (values - self.four(self.origin, j)) * self.four(self.inverse_unit, j)
        deviations = scaled - self.four(self.mean, j)
        sizes = lanes.with_sign(deviations, 1.0)
        # A NaN fails every test. It is a gap, unless it is the origin that is unknown.
        unknown = lanes.bits(values, -math.inf) & ~lanes.bits(sizes, -1.0)
        unusual = lanes.bits(sizes, reach) | unknown
        sizes = lanes.choose(sizes, self.four(self.gate, j), reach, lanes.larger(sizes, 0.0))
        return lanes.with_sign(sizes, deviations), unusual

    def read(self, table: Floats, i: int) -> None:
        """Put row ``i``'s believed deviations in ``_deviations``."""
        marks = 0
        for j in range(0, len(self.reach), lanes.WIDTH):
            deviations, unusual = self.believed(table, i, j)
            lanes.store(self._deviations, (j,), deviations)
            marks |= unusual
        self._unusual = marks != 0

    @rare
    def absorb(self, table: Floats, i: int, weight: float) -> None:
        """Learn from row ``i``, which stands for ``weight`` rows, and read it again."""
        self._clipped, self._any_restarted = 0, False
        for j in range(len(self.origin)):
            value, self._restarted[j] = table[i, j], 0
            if math.isnan(value):
                continue
            if self.seeded[j] < SEEDS:
                self.seed(j, value)
            if self.reach[j] > _WIDEST:
                self.restart(j, value, abs(value - self.origin[j]) + 1 / self.inverse_unit[j])
            deviation = self.deviation(j, value)
            if abs(deviation) > self.gate[j]:
                deviation = math.copysign(self.reach[j], deviation)
                self.reach[j] *= LEEWAY
                self._clipped += 1
            self.reach[j] = max(self.reach[j], abs(deviation))
            self.gate[j] = max(self.gate[j], LEEWAY * self.reach[j])
            self.count[j] += weight
            share = weight / self.count[j] if weight > 0 else 0.0
            self.mean[j] += share * deviation
            self.variance[j] = (1 - share) * (self.variance[j] + share * deviation * deviation)
            self._deviations[j] = (1 - share) * deviation
            # The floor keeps a rare extreme, such as a rare flag's 1, from swamping a row.
            spread = max(math.sqrt(self.variance[j]), self.reach[j] / self._widest)
            self.gain[j] = 1 / spread if spread > 0 else 0.0

    @rare
    def seed(self, j: int, value: float) -> None:
        """Set a young column's unit and gate from the median of its first values."""
        count = max(self.seeded[j], 0)
        if count == 0:
            self.origin[j] = value
        elif value == self.seeds[j, count - 1] and abs(self.deviation(j, value)) <= self.gate[j]:
            return
        self.seeds[j, count], self.seeded[j] = value, count + 1
        centre = self.median(j, math.nan)
        typical = min(max(self.median(j, centre), 1e-300), 1e300)
        if count == 0 or math.isnan(typical):
            return
        if self.reach[j] == 0:
            self.inverse_unit[j] = 1 / typical
        size = typical * self.inverse_unit[j]
        if self.reach[j] > _COLLAPSE * size or size > _WIDEST:
            self.restart(j, centre, typical)
            size = 1.0
        offset = abs(self.deviation(j, centre))
        self.gate[j] = max(LEEWAY * self.reach[j], offset + _YOUNG_LEEWAY * size)

    @rare
    def median(self, j: int, centre: float) -> float:
        """The lower median of the seeds or, given a centre, of their nonzero distances from it."""
        ordered, count = self._sorted, 0
        for seed in range(self.seeded[j]):
            value = self.seeds[j, seed]
            if value != centre:
                value, place = value if math.isnan(centre) else abs(value - centre), count
                while place > 0 and ordered[place - 1] > value:
                    ordered[place], place = ordered[place - 1], place - 1
                ordered[place], count = value, count + 1
        return ordered[(count - 1) // 2] if count else math.nan

    @rare
    def restart(self, j: int, origin: float, unit: float) -> None:
        self.origin[j], self.inverse_unit[j] = origin, 1 / unit
        self.count[j], self.mean[j], self.variance[j] = 1.0, 0.0, 1.0
        self.reach[j], self.gate[j] = 1.0, LEEWAY
        self._restarted[j], self._any_restarted = 1, True

    def centres(self) -> Floats:
        """Each column's mean in its own units, 0 if it has shown no value."""
        return np.where(np.isnan(self.origin), 0.0, self.origin + self.mean / self.inverse_unit)

    def spreads(self) -> Floats:
        """Each column's standard deviation in its own units."""
        return np.sqrt(self.variance) / self.inverse_unit
