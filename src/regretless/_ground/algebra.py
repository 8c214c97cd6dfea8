"""Small dense linear algebra for kernels, which cannot call BLAS."""

import math

import numpy as np

from regretless._ground.jit import helper, rare, sums_in_any_order
from regretless._ground.struct import Floats, Integers, Struct

_LEAST_PIVOT = 1e-14  # of the diagonal; below it a pivot is all rounding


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

    @rare
    def factorise(self, matrix: Floats, chosen: Integers, count: int, shift: float) -> None:
        """Hold ``shift * I`` plus the rows and columns ``chosen[:count]`` of ``matrix``."""
        for i in range(count):
            for j in range(i, count):
                self._spare[j] = matrix[chosen[i], chosen[j]]
            self._spare[i] += shift
            self.extend(i, count, _LEAST_PIVOT * self._spare[i] + 1e-300)

    def extend(self, i: int, count: int, least_pivot: float) -> None:
        """Work out row ``i`` of the factor from the matrix's, which is in ``_spare[i:count]``."""
        upper, row = self.upper, self._spare
        for k in range(0, i - 3, 4):  # four at once, or storing the row would be the slowest part
            a, b, c, d = upper[k, i], upper[k + 1, i], upper[k + 2, i], upper[k + 3, i]
            for j in range(i, count):
                pairs = (
                    a * upper[k, j] + b * upper[k + 1, j],
                    c * upper[k + 2, j] + d * upper[k + 3, j],
                )
                row[j] -= pairs[0] + pairs[1]
        for k in range(i - i % 4, i):
            above = upper[k, i]
            for j in range(i, count):
                row[j] -= above * upper[k, j]
        row[i] = max(row[i], least_pivot)
        scale = 1 / math.sqrt(row[i])
        for j in range(i, count):
            upper[i, j] = row[j] * scale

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
