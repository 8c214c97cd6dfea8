"""Checks on what the convex toolkit's callers pass."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from regretless import losses
from regretless._engine.vector_rounds import Rounds, ScoreRounds, VectorRounds
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.settings import part_named
from regretless._jobs.targets import numeric_targets
from regretless.domains import Domain


def whole(name: str, value: Any, least: int = 1) -> int:
    """A count."""
    if not (isinstance(value, Real) and float(value).is_integer() and float(value) >= least):
        raise InputError(f"{name} must be a whole number, {least} or more, not {quoted(value)}")
    return int(value) if isinstance(value, Integral) else int(float(value))


def positive(name: str, value: Any, below: float = math.inf, or_zero: bool = False) -> float:
    """A finite number above 0."""
    if not (isinstance(value, Real) and (0 < float(value) < below or (or_zero and value == 0))):
        limits = "0 or more" if or_zero else "above 0"
        limits += f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{name} must be a number {limits}, not {quoted(value)}")
    return float(value)


def numbers(name: str, value: Any) -> Floats:
    """A C-ordered array of floats, which may be the caller's own."""
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind != "c":
            return np.require(array, np.float64, ["C", "A"])
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must hold real numbers only, in rows of one length")


def vector(name: str, value: Any, dim: int) -> Floats:
    """A copy of ``dim`` finite numbers."""
    array = np.atleast_1d(numbers(name, value)).copy()
    if array.shape != (dim,):
        raise InputError(f"{name} must be a vector of {dim} numbers; its shape is {array.shape}")
    for j in np.flatnonzero(~np.isfinite(array))[:1]:
        raise InputError(f"{name} must be finite, and its entry {j} is {array[j]}")
    return array


def matrix(name: str, value: Any) -> Floats:
    """A table of finite numbers that is not empty."""
    array = numbers(name, value)
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must have rows and columns; its shape is {array.shape}")
    if not (finite := np.isfinite(array)).all():
        row, column = np.argwhere(~finite)[0]
        raise RowError(int(row), str(column), f"{array[row, column]} is not a finite number")
    return array


def first_play(domain: Domain, dim: Any, start: Any) -> Floats:
    """``start``, which must lie in the domain, or by default the point nearest the origin."""
    if start is None:
        if dim is None:
            raise InputError("give dim, the number of weights, or a start")
        return domain.centre(whole("dim", dim))
    given = vector("start", start, whole("dim", np.size(start) if dim is None else dim))
    nearest = domain.nearest(given)
    if np.linalg.norm(nearest - given) > 1e-9 * np.linalg.norm(nearest):
        raise InputError(f"start is not among the weights {domain.describe()}")
    return nearest


def rounds_of(loss: Any, rows: Any, targets: Any, l2: Any, dim: int) -> Rounds:
    """A checked table of rounds."""
    loss = part_named(loss, losses) if isinstance(loss, str) else loss
    if not isinstance(loss, losses.Loss | losses.VectorLoss):
        raise InputError(f"loss must be an instance from regretless.losses, not {quoted(loss)}")
    table, l2, name = numbers("rows", rows), positive("l2", l2, or_zero=True), type(loss).__name__
    table = table[:, None] if table.ndim == 1 and dim == 1 else table
    if table.ndim != 2 or table.shape[1] != dim:
        raise InputError(f"rows must be shaped (rounds, {dim}); their shape is {table.shape}")
    if isinstance(loss, losses.Loss) == (targets is None):
        raise InputError(f"the {name} loss {'needs' if targets is None else 'takes no'} targets")
    rounds: Rounds
    if isinstance(loss, losses.Loss):
        column = _targets(loss, targets, len(table))
        rounds = ScoreRounds(loss.for_classes(2), table, column, l2)
    else:
        rounds = VectorRounds(loss, table, np.empty(0), l2)
    if rounds.first_bad >= 0:
        column_number = int(np.abs(table[rounds.first_bad]).argmax())
        problem = f"{table[rounds.first_bad, column_number]} is too large, or is not a number"
        raise RowError(rounds.first_bad, str(column_number), problem)
    return rounds


def _targets(loss: losses.Loss, given: Any, rows: int) -> Floats:
    targets = numeric_targets(given, loss.lowest_target)
    if len(targets) != rows:
        raise InputError(f"there are {rows:,} rows and {len(targets):,} targets")
    wrong = np.isnan(targets)
    if loss.classifies:
        wrong = (np.abs(targets) != 1) & (targets != 0)
    for row in np.flatnonzero(wrong)[:1]:
        wanted = "-1 or +1 (or 0 or 1)" if loss.classifies else "a number"
        raise RowError(int(row), "y", f"the target must be {wanted}, not {targets[row]:g}")
    return np.where(targets > 0, 1.0, -1.0) if loss.classifies else targets
