"""A first play and a table of rounds, from what the caller passed."""

from typing import Any

import numpy as np

from regretless import losses
from regretless._engine.convex.rounds import Rounds, ScoreRounds, VectorRounds
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.arguments import numbers, positive, refuse_rows, vector, whole
from regretless._jobs.parts import part_named
from regretless._jobs.targets import numeric_targets
from regretless.domains import Domain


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
        column = checked_targets(loss, targets, len(table))
        rounds = ScoreRounds(loss.for_classes(2), table, column, l2)
    else:
        rounds = VectorRounds(loss, table, np.empty(0), l2)
    if rounds.first_bad >= 0:
        column_number = int(np.abs(table[rounds.first_bad]).argmax())
        problem = f"{table[rounds.first_bad, column_number]} is too large, or is not a number"
        raise RowError(rounds.first_bad, str(column_number), problem)
    return rounds


def checked_targets(loss: losses.Loss, given: Any, rows: int) -> Floats:
    targets = numeric_targets(given, loss.lowest_target)
    if len(targets) != rows:
        raise InputError(f"there are {rows:,} rows and {len(targets):,} targets")
    if not loss.classifies:
        refuse_rows(np.isnan(targets), "y", targets, "the target must be a number, not {}")
        return targets
    is_positive, is_negative = targets == 1, targets == -1
    if (is_positive | is_negative).all():
        return targets
    wrong = ~(is_positive | is_negative) & (targets != 0)
    refuse_rows(wrong, "y", targets, "the target must be -1 or +1 (or 0 or 1), not {}")
    return 2.0 * is_positive - 1
