"""Which rows to fit to, when some of them are anomalies."""

import numpy as np

from regretless._engine.detect.components import spectrum_of
from regretless._engine.detect.coordinates import Coordinates
from regretless._ground.struct import Floats, Mask

SHRINKAGE = 0.02
TOO_FEW_TO_CORRELATE = 32  # rows
_ROUNDS = 2
_SAMPLE, _NEIGHBOUR = 128, 8  # so a cluster needs about 6% of the rows to be taken back
_NEAR = 1.5  # interquartile ranges above the median, which few Gaussian rows pass
_FAR = 4.0


def trim(coordinates: Coordinates, table: Floats, share: float) -> Mask:
    """Fit the coordinates to the normal rows, and say which those are.

    Alternately fit a Gaussian and drop the farthest ``share`` of the rows, as in Rousseeuw's
    concentration steps. Then take back those that were merely the tail, or a cluster of their own.
    """
    distances = coordinates.fit_centres(table)
    coordinates.fit_texts(table)
    unbounded, kept = coordinates.unbounded(table, distances), np.ones(len(table), bool)
    if share and unbounded.any():
        chosen = slice(None) if unbounded.all() else unbounded
        ordinary = np.sort(distances)[:, int((1 - share) * (len(table) - 1))]
        coordinates.set_units(np.where(ordinary > 0, ordinary, distances.max(axis=1)))
        kept = _lowest(oddness := _lengths(coordinates.points(table)[:, chosen]), share)
        if len(table) > TOO_FEW_TO_CORRELATE:
            coordinates.set_units(_units(distances, kept))
            points = coordinates.points(table)[:, chosen]
            for _ in range(_ROUNDS):
                oddness = spectrum_of(points[kept], SHRINKAGE).distances(points)
                kept = _lowest(oddness, share)
            kept |= _in_a_cluster(points, kept | (_standardised(oddness) < _NEAR))
        kept |= _standardised(oddness) < _NEAR
    coordinates.set_units(_units(distances, kept))
    return kept


def quartiles(values: Floats) -> Floats:
    """The three quartiles along the last axis, at a fraction of ``np.quantile``'s cost."""
    last = values.shape[-1] - 1
    return np.sort(values).T[[last // 4, last // 2, -(-3 * last // 4)]]


def _standardised(values: Floats) -> Floats:
    low, middle, high = quartiles(values)
    return (values - middle) / max(high - low, 1e-9)


def _lowest(values: Floats, share: float) -> Mask:
    return values <= np.sort(values)[len(values) - 1 - int(share * len(values))]


def _lengths(points: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", points, points))


def _units(distances: Floats, kept: Mask) -> Floats:
    """Half the range of the kept rows. By the deviation, a column's rare values would rule."""
    reach = (distances * kept).max(axis=1)
    return np.where(reach > 0, reach, distances.max(axis=1)) / 2


def _in_a_cluster(points: Floats, kept: Mask) -> Mask:
    """Dropped rows that are not far out, and have neighbours as close as the kept rows do."""
    found = np.zeros(len(points), bool)
    dropped = np.flatnonzero(~kept & (_standardised(_lengths(points)) < _FAR))
    if len(points) >= _SAMPLE and len(dropped):
        chosen = np.arange(_SAMPLE) * 2_654_435_761 % len(points)  # a prime, so no row repeats
        sample, usual = points[chosen], chosen[kept[chosen]]
        asked = points[np.concatenate([dropped, usual])]
        squares = np.square(sample).sum(axis=1) - 2 * asked @ sample.T
        radii = np.sort(squares)[:, _NEIGHBOUR] + np.square(asked).sum(axis=1)
        found[dropped] = radii[: len(dropped)] <= quartiles(radii[len(dropped) :])[2]
    return found
