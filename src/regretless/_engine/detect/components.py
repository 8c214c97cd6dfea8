"""Principal axes, which serve both the Gaussian and PCA."""

import math
from typing import NamedTuple

import numpy as np

from regretless._engine.detect.affine import Affine
from regretless._engine.detect.coordinates import Coordinates
from regretless._ground import lanes
from regretless._ground.jit import rare, sums_in_any_order
from regretless._ground.struct import Floats, Struct

GAUSSIAN, PCA = 0, 1
_MOST_AXES = 256  # the variance beyond them is taken to be the same in every direction
_EXPLAINED = 0.9
_SWEEPS = 4


class Spectrum(NamedTuple):
    """A covariance: variances along some axes, and one variance for all other directions."""

    mean: Floats
    axes: Floats
    variances: Floats  # as measured, largest first
    rest: float
    ridge: float  # to add to each
    varying: int  # coordinates

    def distances(self, points: Floats) -> Floats:
        """Mahalanobis distances, for fitting."""
        centred = points - self.mean
        along, rest = np.square(centred @ self.axes), 1 / (self.rest + self.ridge)
        squares = along @ (1 / (self.variances + self.ridge) - rest)
        return np.sqrt(np.maximum(squares + rest * np.einsum("ij,ij->i", centred, centred), 0))


def spectrum_of(points: Floats, shrinkage: float, blur: Floats | None = None) -> Spectrum:
    """The ridge is ``shrinkage`` times the mean variance, and more when rows are few."""
    (rows, width), mean = points.shape, np.full(len(points), 1 / len(points)) @ points
    centred = (points - mean) / math.sqrt(rows)
    if blur is not None and blur.any():  # as rows, each of which varies in one coordinate alone
        centred = np.vstack([centred, np.diag(np.sqrt(blur))])
    if width <= max(len(centred), 32):
        variances, axes = np.linalg.eigh(covariance := centred.T @ centred)
        spreads = covariance.diagonal()
    else:
        spreads = np.einsum("ij,ij->j", centred, centred)
        variances, mixes = np.linalg.eigh(centred @ centred.T)
        axes = centred.T @ (mixes * (variances > 1e-9) / np.sqrt(np.maximum(variances, 1e-9)))
    varying, total = max(int(np.count_nonzero(spreads > 1e-18)), 1), float(spreads.sum())
    variances, axes = np.maximum(variances[::-1][:_MOST_AXES], 0), axes[:, ::-1][:, :_MOST_AXES]
    rest = max(total - variances.sum(), 0) / max(width - len(variances), 1)
    ridge = (shrinkage + varying / (2 * rows)) * max(total / varying, 0.01)
    return Spectrum(mean, axes, variances, rest, ridge, varying)


class Components(Struct):
    """Two quadratic forms, ``GAUSSIAN`` and ``PCA``, of a point's offset from the mean.

    Each is ``rest * |offset|**2 + sum(extra * along**2)``, with ``along`` its place on each axis.
    """

    mean: Floats
    axes: Affine
    extra: Floats
    rest: Floats
    diagonal: Floats
    log_volume: float  # of the Gaussian: minus the logarithm of its density at the mean

    def __init__(self, width: int) -> None:
        self.mean, self.axes = np.zeros(width), Affine(width, min(width, _MOST_AXES))
        self.extra, self.rest = np.zeros((2, len(self.axes.bias))), np.zeros(2)
        self.diagonal = np.ones((2, width))

    def fit(self, spectrum: Spectrum, components: int | None) -> None:
        mean, axes, variances, rest, ridge, varying = spectrum
        others = len(mean) - len(variances)
        if components is None:
            wanted = _EXPLAINED * (variances.sum() + rest * others)
            components = int(np.searchsorted(variances.cumsum(), wanted)) + 1
        self.mean[:], self.rest[:], self.extra[:] = mean, (1 / (rest + ridge), 1.0), 0.0
        self.axes.assign(axes, -mean @ axes)
        self.extra[GAUSSIAN, : len(variances)] = 1 / (variances + ridge) - self.rest[GAUSSIAN]
        self.extra[PCA, : min(components, varying - 1)] = -1.0
        self.diagonal[:] = self.rest[:, None] + self.extra @ np.square(self.axes.weights).T
        logs = np.log(variances + ridge).sum() + others * math.log(rest + ridge)
        self.log_volume = (logs + len(mean) * math.log(2 * math.pi)) / 2

    def project(self, coordinates: Coordinates) -> None:
        """Place the point just read on the axes, after filling its gaps."""
        self.axes.apply(coordinates._point)
        if coordinates._gap_count:
            self.fill_gaps(coordinates)

    @rare
    @sums_in_any_order
    def fill_gaps(self, coordinates: Coordinates) -> None:
        """Move each gap to where the Gaussian expects it, so that it breaks no correlation."""
        point, along, axes = coordinates._point, self.axes._out, self.axes.weights
        for _ in range(_SWEEPS if coordinates._gap_count > 1 else 1):
            for gap in range(coordinates._gap_count):
                j = coordinates._gaps[gap]
                slope = self.rest[GAUSSIAN] * (point[j] - self.mean[j])
                for k in range(len(along)):
                    slope += self.extra[GAUSSIAN, k] * along[k] * axes[j, k]
                move = slope / self.diagonal[GAUSSIAN, j]
                point[j] -= move
                for k in range(len(along)):
                    along[k] -= move * axes[j, k]

    def distances(self, point: Floats) -> tuple[float, float]:
        """The roots of the two forms, for the point just projected."""
        offset = gaussian = pca = lanes.zeros_like(point)
        for j in range(0, len(point), lanes.WIDTH):
            count = len(point) - j
            away = lanes.load_some(point, (j,), count) - lanes.load_some(self.mean, (j,), count)
            offset += away * away
        for k in range(0, len(self.axes._out), lanes.WIDTH):
            along = lanes.load(self.axes._out, (k,))
            gaussian += lanes.load(self.extra, (GAUSSIAN, k)) * along * along
            pca += lanes.load(self.extra, (PCA, k)) * along * along
        gaussian, pca = gaussian + self.rest[GAUSSIAN] * offset, pca + self.rest[PCA] * offset
        return math.sqrt(max(lanes.total(gaussian), 0.0)), math.sqrt(max(lanes.total(pca), 0.0))

    def slopes(self, form: int, offsets: Floats) -> Floats:
        """Half the gradient of one form, at each of some offsets."""
        axes = self.axes.weights
        return self.rest[form] * offsets + (offsets @ axes * self.extra[form]) @ axes.T
