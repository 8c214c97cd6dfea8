"""Which columns make a row odd, and what the model expected of them."""

import numpy as np

from regretless._engine.detect.components import GAUSSIAN, PCA
from regretless._engine.detect.coordinates import TEXT_WIDTH
from regretless._engine.detect.normality import AUTOENCODER, KMEANS, Normality
from regretless._ground.struct import Floats, Integers

MOST_BLAMED = 3
_WORTH_NAMING = 0.25  # of what the first column explains


def blame(normality: Normality, table: Floats) -> tuple[Integers, Floats]:
    """For each raw row, up to three columns (then -1) and their expected values or codes.

    Greedily, move the coordinate that brings the row nearest to normal. Where it ends up is what
    the model expects, given the row's other columns.
    """
    components, members = normality.components, normality._members
    points = normality.measure(table, points=True)[2]
    if members[KMEANS]:
        normal = normality.centres.nearest(points)
    elif members[AUTOENCODER]:
        normal = normality.network.reconstruct(points)
    else:
        normal = components.mean
    form = GAUSSIAN if members[GAUSSIAN] else PCA if members[PCA] else None
    diagonal = np.ones(points.shape[1]) if form is None else components.diagonal[form] + 1e-9
    offsets, rows, numbers = points - normal, np.arange(len(table)), normality.coordinates.centre
    owners, open_to_blame = normality.coordinates.owners(), ~normality.coordinates.gaps_in(table)
    blamed, moved, least = np.full((len(table), MOST_BLAMED), -1), [], np.zeros(len(table))

    def slopes() -> Floats:
        return offsets if form is None else components.slopes(form, offsets)

    for place in range(MOST_BLAMED):
        gains = np.where(open_to_blame, np.square(slopes()) / diagonal, -1.0)
        best = gains.argmax(axis=1)
        named = gains[rows, best] >= least
        least = least if place else np.maximum(_WORTH_NAMING * gains[rows, best], 1e-12)
        blamed[named, place] = owners[best[named]]
        open_to_blame &= (owners != owners[best, None]) & named[:, None]
        moved.append((best, named))
        for chosen, wanted in moved[::-1] + moved[1:]:
            offsets[rows, chosen] -= wanted * slopes()[rows, chosen] / diagonal[chosen]
    expected = normality.coordinates.numbers_at(normal + offsets)
    if table.shape[1] > len(numbers):
        expected = np.hstack([expected, _likeliest(normality, table, blamed)])
    return blamed, np.take_along_axis(expected, blamed, axis=1)


def _likeliest(normality: Normality, table: Floats, blamed: Integers) -> Floats:
    """For each text column, the code that the unblamed columns suggest, other than the row's."""
    coordinates = normality.coordinates
    first, texts = len(coordinates.centre), len(coordinates.codes)
    is_blamed = (blamed[:, :, None] == np.arange(table.shape[1])).any(axis=1)
    normal = normality.measure(np.where(is_blamed, np.nan, table), points=True)[2]
    likeliest = np.full((len(table), texts), np.nan)
    for column, flags in enumerate(coordinates.flag):
        if len(places := np.flatnonzero(flags)):
            codes = coordinates.codes[column, places]
            shares = normal[:, first + TEXT_WIDTH * column + flags[places].astype(int)]
            shares = np.where(codes == table[:, first + column, None], -np.inf, shares)
            likeliest[:, column] = codes[shares.argmax(axis=1)]
    return likeliest
