"""Adds up models that learnt from different rows.

Each is first restated in the merged model's features and units. Sums then add exactly, and weights
are averaged. A fork is the same operation on a share of one model, so forks add up to their parent.
"""

from collections.abc import Sequence

from regretless._engine.supervised.descent import Descent
from regretless._engine.supervised.linear_loop import NumericStream, Stream
from regretless._engine.supervised.merge.books import merge_evidence, merge_intervals, merge_ledgers
from regretless._engine.supervised.merge.descent import merge_descents
from regretless._engine.supervised.merge.keyed import merge_keyed
from regretless._engine.supervised.merge.pool import merge_pools
from regretless._engine.supervised.merge.shard import Shard, inside
from regretless._engine.supervised.pool import Pool
from regretless._engine.supervised.pool.keyed import Keyed

__all__ = ["Shard", "merge_streams"]


def merge_streams(into: Stream, shards: Sequence[Shard[Stream]]) -> None:
    """Fill a new stream. The shards are left as they are."""
    merge_ledgers(into.ledger, inside(shards, "ledger"))
    merge_evidence(into.evidence, inside(shards, "evidence"))
    if isinstance(into, NumericStream):
        merge_intervals(into.intervals, inside(shards, "intervals"))
    if isinstance(into.learner, Keyed):
        merge_keyed(into.learner, inside(shards, "learner"), into.evidence)
    elif isinstance(into.learner, Pool):
        merge_pools(into.learner, inside(shards, "learner"))
    else:
        assert isinstance(into.learner, Descent)
        merge_descents(into.learner, inside(shards, "learner"))
