"""Centres found by Lloyd's algorithm, and the distance to them."""

import math

import numpy as np

from regretless._engine.detect.affine import Affine
from regretless._engine.detect.coordinates import Coordinates
from regretless._ground import lanes
from regretless._ground.algebra import dot
from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Struct

_EVEN_CENTRES, _ROWS_PER_CENTRE = 32, 20
_ABSENT = 1e300
_CROWDED = 1.75  # times the mean size: such a cluster is worth two centres


class Centres(Struct):
    """``gaps`` maps a point to its squared distance from each centre, less its own square."""

    gaps: Affine
    #: 0 where a centre may count as both the nearest and the second nearest.
    alone: Floats
    _k: int  # 0 for centres that share the rows evenly
    _point: Floats

    def __init__(self, width: int, k: int | None, wanted: bool) -> None:
        self.gaps, self._k = Affine(width, (k or _EVEN_CENTRES) * wanted), k or 0
        self.alone, self._point = np.zeros(len(self.gaps.bias)), np.zeros(width)

    def distance(self, coordinates: Coordinates) -> float:
        """The root of the mean squared distance to the nearest two, over the columns present."""
        point, out = coordinates._point, self.gaps._out
        self.gaps.apply(point)
        square = dot(point, point)
        if coordinates._gap_count:
            self.leave_out_gaps(coordinates)
        firsts = seconds = lones = lanes.zeros_like(out) + _ABSENT
        for k in range(0, len(out), lanes.WIDTH):
            four = lanes.load(out, (k,))
            seconds = lanes.smaller(seconds, lanes.larger(firsts, four))
            firsts = lanes.smaller(firsts, four)
            lones = lanes.smaller(lones, four + lanes.load(self.alone, (k,)))
        first, second, lone = _ABSENT, _ABSENT, _ABSENT
        for lane in range(lanes.WIDTH):
            own = lanes.pick(firsts, lane)
            second = min(second, lanes.pick(seconds, lane), max(first, own))
            first, lone = min(first, own), min(lone, lanes.pick(lones, lane))
        return math.sqrt(max(square + (first + min(second, lone)) / 2, 0.0))

    @rare
    def leave_out_gaps(self, coordinates: Coordinates) -> None:
        for gap in range(coordinates._gap_count):
            j = coordinates._gaps[gap]
            for k in range(len(self.alone)):
                offset = coordinates._point[j] + self.gaps.weights[j, k] / 2
                self.gaps._out[k] -= offset * offset

    def positions(self) -> Floats:
        return self.gaps.weights.T[self.gaps.bias < _ABSENT] / -2

    def nearest(self, points: Floats) -> Floats:
        return self.gaps.weights.T[(points @ self.gaps.weights + self.gaps.bias).argmin(1)] / -2

    def fit(self, points: Floats, random: np.random.Generator) -> None:
        even = not self._k
        centres = _seed_evenly(points, random) if even else _seed_apart(points, self._k, random)
        labels = np.empty(len(points), np.int64)
        for remaining in reversed(range(5 if even else 20)):
            self._place(centres)
            sums = np.zeros(centres.shape)
            _assign(self, points, labels, sums)
            sizes = np.bincount(labels, minlength=len(centres))
            before = centres
            centres = np.where(sizes[:, None], sums / np.maximum(sizes, 1)[:, None], centres)
            if even and remaining > 1:
                _split_crowded(centres, sizes, points, labels)
            if len(centres) == 1 or np.array_equal(centres, before):
                break
        shares = sizes / sizes.mean()
        kept = shares > (1 / 3 if even else 0)
        self._place(centres[kept])
        self.alone[:] = 0.0
        if even and kept.sum() > 1:
            self.alone[: kept.sum()] = np.where(shares[kept] < _CROWDED, _ABSENT, 0.0)

    def _place(self, centres: Floats) -> None:
        self.gaps.assign(-2 * centres.T, np.einsum("ij,ij->i", centres, centres), _ABSENT)


def _seed_evenly(points: Floats, random: np.random.Generator) -> Floats:
    """Distinct points at random, so that each region gets centres in proportion to its rows."""
    count = min(max(len(points) // _ROWS_PER_CENTRE, 1), _EVEN_CENTRES)
    drawn = points[random.permutation(len(points))[: 8 * count]]
    _, firsts = np.unique((drawn * random.random(points.shape[1])).sum(1), return_index=True)
    return drawn[np.sort(firsts)[:count]]


def _seed_apart(points: Floats, k: int, random: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007). It never picks one place twice."""
    chosen = [int(random.integers(len(points)))]
    squares = np.square(points - points[chosen[0]]).sum(axis=1)
    while len(chosen) < k and squares.any():
        tries = random.choice(len(points), 4, p=squares / squares.sum())
        after = [np.minimum(squares, np.square(points - points[i]).sum(axis=1)) for i in tries]
        best = int(np.argmin(np.sum(after, axis=1)))
        chosen.append(int(tries[best]))
        squares = after[best]
    return points[chosen]


def _split_crowded(centres: Floats, sizes: Integers, points: Floats, labels: Integers) -> None:
    """Move the centres with the fewest rows into the clusters with the most."""
    order, mean = sizes.argsort(kind="stable").tolist(), len(points) / len(sizes)
    for small, large in zip(order, reversed(order), strict=True):
        if sizes[large] < _CROWDED * mean or sizes[small] > mean:
            return
        centres[small] = (centres[large] + points[(labels == large).argmax()]) / 2


@kernel
def _assign(centres: Centres, points: Floats, labels: Integers, sums: Floats) -> None:
    point, out = centres._point, centres.gaps._out
    for i in range(len(points)):
        for j in range(len(point)):
            point[j] = points[i, j]
        centres.gaps.apply(point)
        least = lanes.load(out, (0,))
        for k in range(lanes.WIDTH, len(out), lanes.WIDTH):
            least = lanes.smaller(least, lanes.load(out, (k,)))
        lowest = min(
            min(lanes.pick(least, 0), lanes.pick(least, 1)),
            min(lanes.pick(least, 2), lanes.pick(least, 3)),
        )
        best = 0
        for k in range(len(out) - lanes.WIDTH, -1, -lanes.WIDTH):  # backwards, so the first wins
            found = ~lanes.bits(lanes.load(out, (k,)), lowest) & 15
            best = k + lanes.trailing_zeros(found) if found else best
        best = min(best, len(sums) - 1)
        labels[i] = best
        for j in range(len(point)):
            sums[best, j] += point[j]
