"""Double descent: in closed form, and measured on data."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats, Integers
from regretless._jobs.arguments import matrix, numbers, positive, vector, whole


class ErrorCurve(NamedTuple):
    """The mean squared errors of least squares on ``rows`` rows, by the number of features."""

    features: Integers
    test_error: Floats
    train_error: Floats
    #: Of ``test_error``, over the repeats. It understates the noise within 3 features of the peak.
    standard_error: Floats
    rows: int


def _counts(features: Any, most: float) -> Integers:
    counts = np.array([whole("a number of features", p, 0) for p in np.ravel(features).tolist()])
    if not len(counts) or counts.max() > most:
        raise InputError(f"features must list at least one count, and none above {most}")
    return counts


def double_descent(
    rows: int, coefficients: ArrayLike, noise: float = 0.0, features: Sequence[int] | None = None
) -> ErrorCurve:
    """The expected errors of minimum-norm least squares on the first so many features.

    Features are independent standard normals (Belkin, Hsu and Xu, 2020). The test error includes
    the noise, and is infinite within one feature of ``rows``.

    Parameters
    ----------
    coefficients, noise
        The target is ``coefficients @ x`` plus noise of this variance.
    features
        The numbers of features to use. By default, all from 1 up.

    Examples
    --------
    >>> double_descent(20, np.full(100, 0.1), 0.04, features=[5, 20, 100]).test_error.round(2)
    array([1.34,  inf, 0.85])
    """
    rows, weights = whole("rows", rows), vector("coefficients", coefficients, np.size(coefficients))
    counts = _counts(range(1, len(weights) + 1) if features is None else features, len(weights))
    used = np.append(0, (weights**2).cumsum())[counts]
    unused = np.append((weights[::-1] ** 2).cumsum()[::-1], 0)[counts]
    unexplained, room = positive("noise", noise, or_zero=True) + unused, np.abs(counts - rows) - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        blowup = np.where(counts > 0, np.minimum(counts, rows) / room.clip(0), 0.0)
        variance = np.where(unexplained > 0, unexplained * (1 + blowup), 0.0)
    test = used * (1 - rows / counts.clip(rows)) + variance
    return ErrorCurve(counts, test, unexplained * (1 - counts / rows).clip(0), 0 * used, rows)


def double_descent_experiment(
    X: ArrayLike,
    y: ArrayLike,
    rows: int | None = None,
    features: Sequence[int] | None = None,
    kind: Literal["relu", "fourier", "columns"] = "relu",
    ridge: float = 0.0,
    repeats: int = 20,
    seed: int | None = 0,
) -> ErrorCurve:
    """Measure the same curve on your data. It need not descend twice.

    Each repeat draws new features and training rows, and tests on up to 2,000 of the other rows.

    Parameters
    ----------
    X, y
        Numeric columns, and a numeric target.
    rows
        The rows to train on. By default half of them, and at most 100.
    features
        The numbers of features to use. By default they run from a tenth of ``rows`` to ten times.
    kind
        Random "relu" or "fourier" features of the standardised columns, fitted to the centred
        target. Or the first so many "columns" as they are, which is the closed form's model.
    ridge
        A penalty on the weights' squared length, against the summed errors. It flattens the peak.
    """
    table = matrix("X", X)
    targets = vector("y", numbers("y", y).ravel(), len(table))
    rows = whole("rows", min(len(table) // 2, 100) if rows is None else rows)
    if rows >= len(table):
        raise InputError(f"rows must leave some of the {len(table):,} for testing")
    if kind not in ("relu", "fourier", "columns"):
        raise InputError(f"kind must be 'relu', 'fourier' or 'columns', not {quoted(kind)}")
    most = table.shape[1] if kind == "columns" else math.inf
    usual = np.unique((rows * np.geomspace(0.1, 10, 25)).round().clip(1, most))
    counts = _counts(usual if features is None else features, most)
    random = np.random.default_rng(seed)
    ridge = positive("ridge", ridge, or_zero=True)
    errors = np.empty((whole("repeats", repeats, 2), len(counts), 2))
    for own in errors:
        chosen = random.choice(len(table), min(rows + 2000, len(table)), replace=False)
        inputs, wanted = table[chosen], targets[chosen]
        if kind != "columns":
            inputs = _random_features(inputs, rows, int(counts.max()), kind, random)
            wanted = wanted - wanted[:rows].mean()
        for j, count in enumerate(counts):
            misses = (_fitted(inputs[:, :count], wanted[:rows], ridge) - wanted) ** 2
            own[j] = misses[rows:].mean(), misses[:rows].mean()
    spread = errors[:, :, 0].std(axis=0, ddof=1) / math.sqrt(len(errors))
    test, train = errors.mean(axis=0).T
    return ErrorCurve(counts, test, train, spread, rows)


def _random_features(
    inputs: Floats, rows: int, count: int, kind: str, random: np.random.Generator
) -> Floats:
    """Standardised by the first ``rows`` alone, so that no test row leaks into the fit."""
    varies = np.ptp(inputs[:rows], axis=0) > 0
    standard = (inputs - inputs[:rows].mean(axis=0))[:, varies] / inputs[:rows].std(axis=0)[varies]
    scores = standard @ random.normal(size=(varies.sum(), count)) / math.sqrt(varies.sum() or 1)
    if kind == "relu":
        return np.maximum(scores + random.normal(size=count), 0)
    return math.sqrt(2) * np.cos(scores + random.uniform(0, 2 * math.pi, count))


def _fitted(inputs: Floats, targets: Floats, ridge: float) -> Floats:
    """Predictions for all of ``inputs``, from the shortest best fit to their first rows."""
    left, singular, right = np.linalg.svd(inputs[: len(targets)], full_matrices=False)
    kept = singular > 1e-12 * singular.max(initial=0)
    gains = singular[kept] / (singular[kept] ** 2 + ridge)
    return inputs @ (right[kept].T @ (gains * (targets @ left[:, kept])))
