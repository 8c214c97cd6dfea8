"""Projections, supports and sizes, against CVXPY and against enumeration."""

from dataclasses import dataclass
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from solvers import least

import regretless as rl
from regretless.domains import Ball, Box, L1Ball, Simplex, Space

BOUNDED = [Ball(1.5), Box(-0.5, 0.2), Box(0.1, 0.3), Simplex(), L1Ball(1.5)]


@pytest.mark.parametrize("domain", [*BOUNDED, Space()], ids=repr)
@pytest.mark.parametrize("norm", ["euclidean", "diagonal", "full"])
def test_projection_agrees_with_cvxpy_and_is_optimal(domain, norm):
    random = np.random.default_rng(0)
    for trial in range(60):
        point = random.normal(size=7) * random.choice([0.1, 1, 10])
        root = random.normal(size=(7, 7)) if norm == "full" else np.diag(random.lognormal(0, 1, 7))
        root = np.eye(7) if norm == "euclidean" else root
        matrix = root.T @ root
        metric = {"euclidean": None, "diagonal": matrix.diagonal(), "full": matrix}[norm]
        found = domain.nearest(point, metric)
        np.testing.assert_allclose(domain.nearest(found), found, atol=1e-12)
        pull = matrix @ (point - found)
        assert not domain.bounded or domain.support(pull) - pull @ found < 1e-8
        if trial < 3:
            expected, _ = least(lambda u, r=root, p=point: cp.sum_squares(r @ (u - p)), 7, domain)
            np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("domain", BOUNDED, ids=repr)
def test_support_agrees_with_cvxpy(domain):
    direction = np.random.default_rng(1).normal(size=6)
    assert domain.support(direction) == pytest.approx(
        -least(lambda u: -direction @ u, 6, domain)[1]
    )


@pytest.mark.parametrize(
    ("domain", "corners"),
    [
        (Box(-0.5, 0.2), list(product([-0.5, 0.2], repeat=3))),
        (Simplex(), np.eye(3)),
        (L1Ball(2), [*2 * np.eye(3), *-2 * np.eye(3)]),
    ],
)
def test_sizes_agree_with_the_corners(domain, corners):
    corners, point = np.array(corners), domain.nearest([0.3, -0.1, 0.15])
    assert domain.diameter(3) == pytest.approx(
        np.linalg.norm(corners - corners[:, None], axis=2).max()
    )
    assert domain.radius_from(point) == pytest.approx(np.linalg.norm(corners - point, axis=1).max())
    assert domain.width(3) == pytest.approx(np.ptp(corners[:, 0]))
    np.testing.assert_allclose(domain.centre(3), domain.nearest(np.zeros(3)))


def test_the_simplex_survives_huge_and_tied_entries():
    np.testing.assert_array_equal(Simplex().nearest([1e30, -1e30, 3]), [1, 0, 0])
    np.testing.assert_allclose(Simplex().nearest([5, 5, 5, -1]), [1 / 3] * 3 + [0])
    np.testing.assert_array_equal(L1Ball(2).nearest([0, -1e30]), [0, -2])
    np.testing.assert_array_equal(Simplex().nearest([-7]), [1])


@dataclass
class Wedge(rl.domains.Domain):
    """The part of the unit ball with no negative weight."""

    def project(self, point):
        length = 0.0
        for j in range(len(point)):
            point[j] = max(point[j], 0.0)
            length += point[j] ** 2
        for j in range(len(point)):
            point[j] /= max(length**0.5, 1.0)

    def support(self, direction):
        return float(np.linalg.norm(direction.clip(0)))

    def diameter(self, dim):
        return 2**0.5


def test_a_domain_of_ones_own_projects_in_any_norm():
    random = np.random.default_rng(2)
    root, point, u = random.normal(size=(4, 4)), 2 * random.normal(size=4), cp.Variable(4)
    cp.Problem(cp.Minimize(cp.sum_squares(root @ (u - point))), [u >= 0, cp.norm(u) <= 1]).solve()
    np.testing.assert_allclose(Wedge().nearest(point, root.T @ root), u.value, atol=1e-4)
    with pytest.raises(rl.InputError, match="AdaGrad cannot work with Wedge"):
        rl.Learner(Wedge(), 4, rl.rules.AdaGrad())


@pytest.mark.parametrize(("point", "metric"), [([np.nan], None), ([1, 2], [1]), ([1, 2], [1, -1])])
def test_a_bad_point_or_metric_is_refused(point, metric):
    with pytest.raises(rl.InputError, match="must be"):
        Ball().nearest(point, metric)
