"""The kernels' Cholesky factor, against NumPy."""

import numpy as np
import pytest

from regretless._ground.algebra import Factoriser
from regretless._ground.jit import kernel


@kernel
def solve(factor, matrix, chosen, vector):
    factor.factorise(matrix, chosen, len(chosen), 0.5)
    factor.solve(vector, len(chosen))


def test_every_size_is_solved_whatever_the_factor_held_before():
    random, factor = np.random.default_rng(0), Factoriser(37)
    rows = random.normal(size=(30, 37))
    matrix = rows.T @ rows
    for count in random.permutation(38):
        chosen, vector = np.sort(random.permutation(37)[:count]), random.normal(size=count)
        expected = np.linalg.solve(matrix[np.ix_(chosen, chosen)] + np.eye(count) / 2, vector)
        solve(factor, matrix, chosen, vector)
        assert vector == pytest.approx(expected, abs=1e-10)
        factor.upper[:] = np.nan
