"""What a domain tells the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from regretless._ground.algebra import dot
from regretless._ground.errors import InputError
from regretless._ground.jit import bind, kernel
from regretless._ground.struct import Floats, Struct
from regretless._part import Part
from regretless.domains._quadratic import Quadratic


class Domain(Part, ABC):
    """A closed convex set of weights. Define ``project``, ``support`` and ``diameter``.

    The methods from ``clip`` down are compiled, and those that take a point change it in place.
    A domain that projects by ``clip`` and ``shrink`` alone costs a linear model O(nonzeros) a row.
    """

    bounded: ClassVar[bool] = True
    #: The set is a product of intervals, so projecting in any diagonal norm is ``clip``.
    separable: ClassVar[bool] = False
    #: Beyond this many weights ``minimise`` is too slow for a solver to call at every step.
    widest_quadratic: ClassVar[int] = 600

    @abstractmethod
    def diameter(self, dim: int) -> float:
        """The largest distance between two points."""

    @abstractmethod
    def support(self, direction: Floats) -> float:
        """The largest inner product of ``direction`` with a point."""

    def radius_from(self, point: Floats) -> float:
        """The largest distance from ``point`` to a point of the set, or a bound on it."""
        return self.diameter(len(point)) + float(np.linalg.norm(point - self.nearest(point)))

    def width(self, dim: int) -> float:
        """The largest distance along one coordinate, or a bound on it."""
        return self.diameter(1 if self.separable else dim)

    def centre(self, dim: int) -> Floats:
        """The point nearest the origin, where a run starts unless told otherwise."""
        return self.projected(np.zeros(dim))

    def describe(self) -> str:
        """The set in plain words, to follow "weights"."""
        return f"in {self!r}"

    @property
    def projects_lazily(self) -> bool:
        """Whether ``clip`` and ``shrink`` are the whole projection."""
        return type(self).project is Domain.project

    @property
    def projects_scaled(self) -> bool:
        """Whether ``project_scaled`` is right for this set."""
        return self.separable or type(self).project_scaled is not Domain.project_scaled

    def nearest(self, point: ArrayLike, metric: ArrayLike | None = None) -> Floats:
        """The point ``u`` of the set that minimises ``(u - point) @ metric @ (u - point)``.

        ``metric`` is a positive definite matrix or its diagonal. The default is the identity.
        """
        given = np.array(point, float)
        if given.ndim != 1 or not np.isfinite(given).all():
            raise InputError("the point must be a vector of finite numbers")
        if metric is None:
            return self.projected(given)
        job = _Projection(self, self.projected(given.copy()))
        matrix = np.array(metric, float)
        is_sound = matrix.shape in (given.shape, given.shape * 2) and np.isfinite(matrix).all()
        if not (
            is_sound and (matrix if matrix.ndim == 1 else np.linalg.eigvalsh(matrix)).min() > 0
        ):
            raise InputError("the metric must be positive definite, and as wide as the point")
        if matrix.ndim > 1 or not self.projects_scaled:
            square = np.diag(matrix) if matrix.ndim == 1 else matrix
            return self.newton_point(job.point, square @ (job.point - given), square)
        job.point = given
        _project_scaled(job, 1 / matrix)
        return job.point

    def projected(self, point: Floats) -> Floats:
        """``nearest``, for a vector that has been checked. It may be overwritten."""
        _project(_Projection(self, point))
        return point

    def newton_point(self, point: Floats, slope: Floats, matrix: Floats) -> Floats:
        """The minimiser over the set of the quadratic with this slope and Hessian at ``point``."""
        return self.newton_solver(len(point))(point, slope, matrix)

    def newton_solver(self, dim: int) -> Callable[[Floats, Floats, Floats], Floats]:
        """``newton_point``, with its workspace set up once."""
        job, quadratic = _Projection(self, np.empty(dim)), Quadratic(dim)
        minimise = bind(_minimise, job, quadratic)

        def solve(point: Floats, slope: Floats, matrix: Floats) -> Floats:
            job.point[:], quadratic.matrix[:], quadratic._slope[:] = point, matrix, slope
            minimise()
            return job.point.copy()

        return solve

    def least_squares(self, matrix: Floats, target: Floats) -> Floats:
        """A point ``u`` that minimises ``|matrix @ u - target|``."""
        gram, point = matrix.T @ matrix, self.centre(matrix.shape[1])
        gram += np.diag(1e-12 * gram.diagonal() + 1e-20 * gram.max() + 1e-200)
        for _ in range(4):  # the later rounds undo the ridge that keeps the matrix definite
            point = self.newton_point(point, matrix.T @ (matrix @ point - target), gram)
        return point

    def clip(self, weight: float) -> float:
        """The nearest value that a single weight may take."""
        return weight

    def shrink(self, squared_norm: float) -> float:
        """The factor that brings weights of this size into the set."""
        return 1.0

    def project(self, point: Floats) -> None:
        """Move ``point`` to the nearest point of the set."""
        for j in range(len(point)):
            point[j] = self.clip(point[j])
        factor = self.shrink(dot(point, point))
        for j in range(len(point) if factor != 1 else 0):
            point[j] *= factor

    def project_scaled(self, point: Floats, steps: Floats) -> None:
        """``project``, in the norm ``sum(v**2 / steps)``."""
        self.project(point)

    def minimise(self, quadratic: Quadratic, point: Floats) -> None:
        """Move a point of the set to where ``quadratic`` is least."""
        quadratic.by_descent(point, self)


class _Projection(Struct):
    domain: Domain
    point: Floats

    def __init__(self, domain: Domain, point: Floats) -> None:
        self.domain, self.point = domain, point


@kernel
def _project(job: _Projection) -> None:
    job.domain.project(job.point)


@kernel
def _project_scaled(job: _Projection, steps: Floats) -> None:
    job.domain.project_scaled(job.point, steps)


@kernel
def _minimise(job: _Projection, quadratic: Quadratic) -> None:
    job.domain.minimise(quadratic, job.point)
