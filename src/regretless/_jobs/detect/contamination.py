"""Data with known anomalies in it, to try a detector on."""

from typing import Any

import numpy as np

from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats, Mask
from regretless._jobs.arguments import matrix

_KINDS = ("far", "cluster", "uniform", "shuffle")


def contaminate(
    X: Any, share: float = 0.1, kind: Any = "far", distance: float = 10.0, seed: int | None = 0
) -> tuple[Floats, Mask]:
    """Huber's mixture ``(1 - share) P + share Q``, where the rows of ``X`` are draws from P.

    Parameters
    ----------
    X
        Numbers, shaped (rows, columns). It is not changed.
    share
        The chance that a row is replaced.
    kind
        Q. ``far`` is scattered in all directions, and ``cluster`` is one tight group. ``uniform``
        fills the columns' ranges. ``shuffle`` draws each column on its own, which keeps every
        column's distribution and breaks their relations. Or give a function of a NumPy random
        generator and a number of rows.
    distance
        How far out ``far`` and ``cluster`` lie, in standard deviations of a typical column.
    seed
        Seeds the choice of rows, and Q.

    Returns
    -------
    The new rows, and a mask of those replaced.

    Examples
    --------
    >>> X, replaced = contaminate(np.random.default_rng(0).normal(size=(1000, 3)), 0.1)
    >>> bool(abs(X[replaced]).max(axis=1).min() > abs(X[~replaced]).max())
    True
    """
    rows = matrix("X", X).copy()
    if not 0 <= share <= 1:
        raise InputError(f"share must be from 0 to 1, not {quoted(share)}")
    if not callable(kind) and kind not in _KINDS:
        raise InputError(f"{quoted(kind)} is not one of {', '.join(_KINDS)}")
    random = np.random.default_rng(seed)
    replaced = random.random(len(rows)) < share
    shape = int(replaced.sum()), rows.shape[1]
    if callable(kind):
        rows[replaced] = kind(random, shape[0])
    elif kind == "uniform":
        rows[replaced] = random.uniform(rows.min(axis=0), rows.max(axis=0), shape)
    elif kind == "shuffle":
        rows[replaced] = np.take_along_axis(rows, random.integers(len(rows), size=shape), axis=0)
    else:
        directions = random.normal(size=shape if kind == "far" else (1, shape[1]))
        directions /= np.sqrt(np.square(directions).mean(axis=1, keepdims=True))
        offsets = distance * directions + 0.1 * random.normal(size=shape)
        rows[replaced] = rows.mean(axis=0) + rows.std(axis=0) * offsets
    return rows, replaced
