"""The models of normality, pooled into one score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless._engine.detect import models
from regretless._engine.detect.autoencoder import Network
from regretless._engine.detect.components import GAUSSIAN, PCA, Components, spectrum_of
from regretless._engine.detect.coordinates import Coordinates
from regretless._engine.detect.kmeans import Centres
from regretless._engine.detect.trimming import SHRINKAGE, TOO_FEW_TO_CORRELATE, quartiles, trim
from regretless._ground.jit import kernel, rare
from regretless._ground.struct import Floats, Integers, Struct

KMEANS, AUTOENCODER, GIVEN = 2, 3, 4
KINDS = (models.Gaussian, models.PCA, models.KMeans, models.Autoencoder, models.Scores)
_SERIES_SPREAD = 0.5
_NOTHING = np.empty((0, 0))
_FILLINGS = 3
_LEAST_SPREAD = 0.05  # a member whose distances hardly vary must not outweigh the others


class Normality(Struct):
    """The score is the mean of the members' distances, each in its own interquartile ranges.

    It is 0 for the median row. The Gaussian is always fitted, because it fills the gaps.
    """

    coordinates: Coordinates
    components: Components
    centres: Centres
    network: Network
    medians: Floats
    weights: Floats
    _members: Integers  # 1 for each of ``KINDS`` in the pool
    _distances: Floats
    _blur: Floats  # variances added to coordinates, which only a series' channels have
    _leading: int  # PCA's components, or 0 to choose them

    def __init__(
        self, numbers: int, texts: int, members: Sequence[models.Model], blur: Floats | None
    ) -> None:
        chosen: list[Any] = [
            next((member for member in members if isinstance(member, kind)), None) for kind in KINDS
        ]
        self._members = np.array([member is not None for member in chosen], np.int64)
        self.coordinates = Coordinates(numbers, texts, self.is_only(GAUSSIAN), blur is not None)
        width = len(self.coordinates._point)
        self.components, self.network = Components(width), Network(width, chosen[AUTOENCODER])
        self.centres = Centres(width, chosen[KMEANS] and chosen[KMEANS].k, bool(chosen[KMEANS]))
        self._blur = np.zeros(width)
        self._blur[:numbers] = 0.0 if blur is None else blur
        self._leading = (chosen[PCA] and chosen[PCA].components) or 0
        self.medians, self.weights, self._distances = np.zeros((3, len(KINDS)))
        #: What scoring a row takes, in the units of ``in_halves``.
        self.work = 128 + width * min(width, 256) // 4
        self._frozen: Normality | None = None

    def frozen(self) -> Normality:
        """A copy, which later fits leave as it is. Callers share it until the next."""
        self._frozen = self._frozen or self.copy()
        return self._frozen

    def is_only(self, member: int) -> bool:
        return bool(self._members[member] and self._members.sum() == 1)

    @rare
    def score(self, table: Floats, i: int) -> float:
        coordinates, distances = self.coordinates, self._distances
        coordinates.read(table, i)
        self.components.project(coordinates)
        distances[GAUSSIAN], distances[PCA] = self.components.distances(coordinates._point)
        if self._members[KMEANS]:
            distances[KMEANS] = self.centres.distance(coordinates)
        if self._members[AUTOENCODER]:
            distances[AUTOENCODER] = self.network.distance(coordinates._point)
        distances[GIVEN], total = coordinates._point[0], 0.0
        for k in range(len(distances)):
            total += self.weights[k] * (distances[k] - self.medians[k])
        return total

    def measure(self, table: Floats, points: bool = False) -> tuple[Floats, Floats, Floats]:
        """Each raw row's score, the members' distances, and if asked its point with gaps filled."""
        scores, distances = np.empty(len(table)), np.empty((len(table), len(KINDS)))
        filled = np.empty((len(table), len(self.coordinates._point) * points))
        _measure(self, np.require(table, np.float64, ["C", "A", "W"]), scores, distances, filled)
        return scores, distances, filled

    def score_all(self, table: Floats, scores: Floats) -> None:
        _measure(self, table, scores, _NOTHING, _NOTHING)

    def fit(self, table: Floats, share: float, random: np.random.Generator) -> None:
        """Fit to raw rows, of which up to ``share`` may be anomalies."""
        normal, self._frozen = table[trim(self.coordinates, table, share)], None
        # A density that users will read must not be blurred.
        shrinkage = 1e-6 if self.is_only(GAUSSIAN) else SHRINKAGE
        points, gaps = self.coordinates.points(normal), self.coordinates.gaps_in(normal)
        rows, columns = gaps.nonzero()
        if len(rows):  # a column of nothing but gaps has nothing to draw from
            partial = np.bincount(columns)[columns] < len(points)
            rows, columns = rows[partial], columns[partial]
        counts = np.bincount(columns)
        for j in np.flatnonzero(counts):
            present = points[~gaps[:, j], j]
            points[gaps[:, j], j] = present[random.integers(len(present), size=counts[j])]
        self.components.fit(spectrum_of(points, shrinkage, self._blur), self._leading or None)
        # Stochastic EM. Gaps filled without noise would shrink their column's variance.
        # Each round cuts the error by about the share of a column that is missing.
        rounds = 1 if counts.max(initial=0) < len(points) / 10 else _FILLINGS
        for _ in range(rounds if len(rows) and len(table) > TOO_FEW_TO_CORRELATE else 0):
            chosen, places = np.unique(rows, return_inverse=True)
            filled = self.measure(normal[chosen], points=True)[2][places, columns]
            spreads = self.components.diagonal[GAUSSIAN, columns] ** -0.5
            points[rows, columns] = filled + random.normal(size=len(rows)) * spreads
            self.components.fit(spectrum_of(points, shrinkage, self._blur), self._leading or None)
        if self._members[KMEANS]:
            self.centres.fit(points, random)
        if self._members[AUTOENCODER]:
            self.network.fit(points, random)
        low, self.medians[:], high = quartiles(self.measure(table)[1].T)
        spreads = np.maximum(
            high - low, _SERIES_SPREAD if self.coordinates._scaled else _LEAST_SPREAD
        )
        self.weights[:] = self._members / (spreads * self._members.sum())


@kernel
def _measure(
    normality: Normality, table: Floats, scores: Floats, distances: Floats, points: Floats
) -> None:
    for i in range(len(table)):
        scores[i] = normality.score(table, i)
        for k in range(distances.shape[1]):
            distances[i, k] = normality._distances[k]
        for j in range(points.shape[1]):
            points[i, j] = normality.coordinates._point[j]
