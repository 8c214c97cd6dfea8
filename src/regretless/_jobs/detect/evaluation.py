"""Trying a detector out: contaminated data, and error rates against labels."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats, Mask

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
    rows = np.array(X, float)
    if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
        raise InputError("X must be a table of finite numbers, with at least one row")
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


@dataclass(frozen=True)
class Evaluation:
    """Error rates against labels. A rate is NaN if no row of its class is labelled."""

    normal: int
    anomalies: int
    false_positive_rate: float
    false_negative_rate: float
    #: The chance that an anomaly scores above a normal row, with ties counting half.
    auc: float

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return {name: None if math.isnan(value) else value for name, value in asdict(self).items()}

    def __str__(self) -> str:
        def shown(value: float, style: str) -> str:
            return "unknown" if math.isnan(value) else format(value, style)

        return (
            f"Labels:    {self.anomalies:,} anomalies and {self.normal:,} normal rows\n"
            f"False-positive rate: {shown(self.false_positive_rate, '.2%')}\n"
            f"False-negative rate: {shown(self.false_negative_rate, '.2%')}\n"
            f"AUC:       {shown(self.auc, '.4f')}"
        )


def evaluate(labels: Any, scores: Any, alarms: Any) -> Evaluation:
    """Compare a detector's output with labels.

    Parameters
    ----------
    labels
        1 or True for an anomaly, 0 or False for a normal row, NaN for an unlabelled one.
    scores
        High is odd, as from ``learn``. Negate ``score_samples``.
    alarms
        Booleans, as from ``learn``, or ``predict(X) == -1``.

    Examples
    --------
    >>> evaluate([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9], [False, False, False, True]).auc
    0.75
    """
    labels, scores, alarms = (np.asarray(part, float).ravel() for part in (labels, scores, alarms))
    if not len(labels) == len(scores) == len(alarms):
        raise InputError("labels, scores and alarms must have the same length")
    check_labels(labels, "labels")
    for row in np.flatnonzero((alarms != 0) & (alarms != 1))[:1]:
        raise RowError(int(row), "alarms", f"{alarms[row]:g} is not true or false")
    for row in np.flatnonzero(np.isnan(scores))[:1]:
        raise RowError(int(row), "scores", "the score is missing")
    normal, odd = np.sort(scores[labels == 0]), scores[labels == 1]
    wins = sum(int(np.searchsorted(normal, odd, side).sum()) for side in ("left", "right")) / 2
    return Evaluation(
        len(normal),
        len(odd),
        _share(alarms[labels == 0].sum(), len(normal)),
        _share(len(odd) - alarms[labels == 1].sum(), len(odd)),
        _share(wins, len(normal) * len(odd)),
    )


def check_labels(labels: Floats, name: str) -> None:
    for row in np.flatnonzero((labels != 0) & (labels != 1) & ~np.isnan(labels))[:1]:
        raise RowError(int(row), name, f"{labels[row]:g} is not 1 for an anomaly or 0 for normal")


def _share(part: float, whole: int) -> float:
    return float(part / whole) if whole else math.nan
