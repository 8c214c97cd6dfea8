"""Small dense linear algebra for kernels, which cannot call BLAS."""

import math

import numpy as np

from regretless._ground import lanes
from regretless._ground.jit import helper, rare, sums_in_any_order
from regretless._ground.struct import Floats, Integers, Struct

_LEAST_PIVOT = 1e-14  # of the diagonal; below it a pivot is all rounding
_TALL, _WIDE = 4, 2 * lanes.WIDTH  # a tile


@sums_in_any_order
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


#: The inner product of two vectors. For kernels only.
dot = helper(_dot)


class Cholesky(Struct):
    """A positive definite matrix, held as ``upper.T @ upper``.

    Unlike an inverse kept by Sherman and Morrison's formula, rounding cannot make it indefinite.
    """

    upper: Floats
    _spare: Floats

    def __init__(self, dim: int, diagonal: float = 1.0) -> None:
        self.upper, self._spare = np.zeros((dim, dim)), np.zeros(dim)
        self.upper.flat[:: dim + 1] = math.sqrt(diagonal)

    def add(self, vector: Floats, weight: float) -> None:
        """Add ``weight`` times the outer product of ``vector``, by rotations, in O(dim**2)."""
        upper, rest, root = self.upper, self._spare, math.sqrt(weight)
        for j in range(len(rest)):
            rest[j] = root * vector[j]
        for i in range(len(rest)):
            if rest[i] != 0:
                inverse = 1 / math.sqrt(upper[i, i] * upper[i, i] + rest[i] * rest[i])
                cosine, sine = upper[i, i] * inverse, rest[i] * inverse
                for j in range(i, len(rest)):
                    old = upper[i, j]
                    upper[i, j] = cosine * old + sine * rest[j]
                    rest[j] = cosine * rest[j] - sine * old

    def whiten(self, vector: Floats, count: int) -> float:
        """Divide ``vector`` by ``upper.T``. Returns its squared norm under the inverse matrix."""
        upper, total = self.upper, 0.0
        for i in range(count):
            value = vector[i] = vector[i] / upper[i, i]
            total += value * value
            for j in range(i + 1, count):
                vector[j] -= value * upper[i, j]
        return total

    @rare
    @sums_in_any_order
    def solve(self, vector: Floats, count: int) -> float:
        """Divide ``vector`` by the matrix. Returns the same as ``whiten``."""
        upper, total = self.upper, self.whiten(vector, count)
        for i in range(count - 1, -1, -1):
            rest = 0.0
            for j in range(i + 1, count):
                rest += upper[i, j] * vector[j]
            vector[i] = (vector[i] - rest) / upper[i, i]
        return total


class Factoriser(Cholesky):
    """A factor that is worked out afresh, by tiles. What lies outside its triangle is scratch."""

    def __init__(self, dim: int) -> None:
        self.upper, self._spare = np.zeros((dim + _TALL, dim + _WIDE)), np.zeros(dim)

    def factorise(self, matrix: Floats, chosen: Integers, count: int, shift: float) -> None:
        """Hold ``shift * I`` plus the rows and columns ``chosen[:count]`` of ``matrix``."""
        for i in range(count):
            for j in range(i, count):
                self.upper[i, j] = matrix[chosen[i], chosen[j]]
            self.upper[i, i] += shift
            self._spare[i] = _LEAST_PIVOT * self.upper[i, i] + 1e-300
        self.decompose(count)

    @rare
    def decompose(self, count: int) -> None:
        """Turn a matrix in ``upper`` into its factor. ``_spare`` holds each row's least pivot."""
        upper = self.upper
        for top in range(0, count, _TALL):
            for left in range(top, count, _WIDE):
                self.reduce_tile(top, left)
            for i in range(top, min(top + _TALL, count)):
                pivot = upper[i, i]
                for k in range(top, i):
                    pivot -= upper[k, i] * upper[k, i]
                root = math.sqrt(max(pivot, self._spare[i]))
                for j in range(top, count, lanes.WIDTH):
                    four = lanes.load(upper, (i, j))
                    for k in range(top, i):
                        four -= upper[k, i] * lanes.load(upper, (k, j))
                    lanes.store(upper, (i, j), four * (1 / root))
                upper[i, i] = root

    def reduce_tile(self, top: int, left: int) -> None:
        """Take the rows above from a tile, whose sums stay in registers meanwhile."""
        upper, right = self.upper, left + lanes.WIDTH
        a = b = c = d = e = f = g = h = lanes.zeros_like(upper)
        for k in range(top):
            near, far = lanes.load(upper, (k, left)), lanes.load(upper, (k, right))
            a, e = a + upper[k, top] * near, e + upper[k, top] * far
            b, f = b + upper[k, top + 1] * near, f + upper[k, top + 1] * far
            c, g = c + upper[k, top + 2] * near, g + upper[k, top + 2] * far
            d, h = d + upper[k, top + 3] * near, h + upper[k, top + 3] * far
        for j, sums in ((left, (a, b, c, d)), (right, (e, f, g, h))):
            for row in range(_TALL):
                lanes.store(upper, (top + row, j), lanes.load(upper, (top + row, j)) - sums[row])
