"""Merging pools: Newton's sums add up, and the ladder's weights are averaged by confidence."""

from collections.abc import Sequence

import numpy as np

from regretless._engine.supervised.merge.ladder import add_ladder
from regretless._engine.supervised.merge.scaler import change_of_units, merge_scalers
from regretless._engine.supervised.merge.shard import Shard, add_up, average, inside
from regretless._engine.supervised.merge.translation import NOWHERE, as_matrix
from regretless._engine.supervised.pool import Pool
from regretless._engine.supervised.pool.trackers import LEVEL
from regretless._ground.jit import kernel
from regretless._ground.struct import Integers


def merge_pools(into: Pool, shards: Sequence[Shard[Pool]]) -> None:
    add_up(into, shards, "rows", "clips")
    average(into, shards, "mean_weight", "noise", "squared_slope", "stiffness")
    merge_scalers(into.scaler, inside(shards, "scaler"))
    if not into._loss.classifies:
        _merge_targets(into, shards)
    add_up(into.ladder, inside(shards, "ladder"), "rows", "averaged_from", "row_norms")
    add_up(into.newton, inside(shards, "newton"), "rows", "solved_at", "mass")
    for shard in shards:
        add_ladder(into, shard)
        _add_newton(into, shard)
    loans = inside(inside(shards, "newton"), "loan")
    add_up(into.newton.loan, loans, "agreement", "size")
    average(into.newton.loan, loans, "share")
    add_up(into.mixer, inside(shards, "mixer"), "rows")
    average(into.mixer, inside(shards, "mixer"), "weights", "recent_loss", "recent_pace")
    judges = inside(shards, "judge")
    add_up(into.judge, judges, "standings", "rows")
    average(into.judge, judges, "usual_lag", "lag_variance", "blocks", "newton_loss")
    into.judge.steady = judges[0].part.steady
    if into.judge.standings.any():
        into.judge.choose(not into.newton.overflowed)
    average(into.trackers, inside(shards, "trackers"), "fields")
    bases = np.average([s.part.target.base for s in shards], weights=[s.rows for s in shards])
    into.trackers.fields[:, LEVEL] += bases - into.target.base
    _refit(into)


def _merge_targets(into: Pool, shards: Sequence[Shard[Pool]]) -> None:
    alone = shards[0].translation._replace(columns=np.zeros(1, np.int64), always=np.ones(1, bool))
    scalers = [Shard(s.part.target.scaler, alone, s.rows, s.share) for s in shards]
    merge_scalers(into.target.scaler, scalers)
    into.target.doubted, into.target.base = True, shards[0].part.target.base
    into.target.follow_scaler()


def _add_newton(into: Pool, shard: Shard[Pool]) -> None:
    new, old, translation = into.newton, shard.part.newton, shard.translation
    seated = [*translation.named[: max(old.seated, 0)], *translation.flipped]
    seats = max(seated, default=NOWHERE) + 1
    new.overflowed |= old.overflowed or seats > new.gram._seats
    new.seated = max(new.seated, min(seats, new.gram._seats))
    units = change_of_units(into.scaler, shard.part.scaler, translation)
    news, olds, factors = translation.terms(*units, at_gaps=True)
    terms = _places(into, news), _places(shard.part, olds), factors
    change = as_matrix(terms, new.size(), old.size())
    lift = shard.part.target.base - into.target.base
    for k in range(len(old.weights)):
        matrix = shard.share * old.gram.symmetric(k)[: old.size(), : old.size()]
        moment = shard.share * old.gram.moment[k, : old.size()] + lift * matrix[0]
        new.gram.include(k, change @ matrix @ change.T, change @ moment)


def _places(pool: Pool, features: Integers) -> Integers:
    """Where features are in Newton's matrix. A column that it lacks lands beyond the end."""
    newton, first_slot = pool.newton, pool.ladder._head
    as_columns = np.where(features < newton._head, features, newton.size())
    return np.where(features < first_slot, as_columns, features - first_slot + newton._head)


@kernel
def _refit(pool: Pool) -> None:
    pool.refit()
