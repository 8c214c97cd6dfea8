"""Merging the records of losses, the certificate's sums and the intervals."""

from collections.abc import Sequence

import numpy as np

from regretless._engine.supervised.evidence import Evidence
from regretless._engine.supervised.intervals import Intervals
from regretless._engine.supervised.ledger import Ledger
from regretless._engine.supervised.merge.scaler import merge_scalers
from regretless._engine.supervised.merge.shard import Shard, add_up, average, inside
from regretless._engine.supervised.merge.translation import NOWHERE, as_matrix
from regretless._ground.struct import Floats


def merge_ledgers(into: Ledger, shards: Sequence[Shard[Ledger]]) -> None:
    add_up(into, shards, "weight", "observed", "right", "squared_error", "absolute_error")
    add_up(into, shards, "histogram", "rises", "falls")
    for shard in shards:
        into.rows += shard.rows
        into.sums[:] += [shard.share * shard.part.total(model) for model in range(3)]
    into.last_target = shards[-1].part.last_target


def merge_evidence(into: Evidence, shards: Sequence[Shard[Evidence]]) -> None:
    """The sums are those that one model would have kept, had it played the same scores."""
    add_up(into, shards, "played", "surveyed")
    for shard in reversed(shards):
        origin = shard.translation.widen(shard.part.origin, np.nan)
        into.origin[:] = np.where(np.isnan(origin), into.origin, origin)
    into.placed, into.target_origin = np.isfinite(into.origin).sum(), shards[0].part.target_origin
    for shard in shards:
        old, translation = shard.part, shard.translation
        # A column that a rule never saw was 0 to it.
        shift = np.nan_to_num(np.nan_to_num(translation.widen(old.origin)) - into.origin)
        _add_slopes(into, shard, shift)
        _add_census(into, shard)
        moves = (shift != 0) | (translation.flipped != NOWHERE)
        if old.tail[translation.flags[translation.flags_are_shared() & moves]].any():
            into.played = np.inf  # the sums at those gaps are lost, and the bound with them
        seats = int(np.append(translation.named, translation.flipped).max(initial=-1)) + 1
        into.too_wide |= old.too_wide or seats > into.gram._seats
        if not into.too_wide:
            _add_squares(into, shard, shift)


def _add_slopes(into: Evidence, shard: Shard[Evidence], shift: Floats) -> None:
    old, translation, head = shard.part, shard.translation, 1 + len(shift)
    new, source, factors = translation.terms(np.ones(len(shift)), shift, at_gaps=False)
    before = np.concatenate([old.slopes[None], old.dense.T, old.tail[: len(translation.named)]])
    sums, is_head = shard.share * factors[:, None] * before[source], new < head
    heads = np.zeros((head, len(old.slopes)))
    np.add.at(heads, new[is_head], sums[is_head])
    np.add.at(into.tail, new[~is_head] - head, sums[~is_head])
    into.slopes[:] += heads[0]
    into.dense[:] += heads[1:].T
    into.tail[translation.kept] += shard.share * old.tail[translation.kept]


def _add_census(into: Evidence, shard: Shard[Evidence]) -> None:
    """A flag is its own square, so both sums translate as the feature does."""
    old, translation, width = shard.part, shard.translation, len(shard.translation.always)
    new, source, factors = translation.terms(np.zeros(width), np.zeros(width), at_gaps=False)
    before = np.concatenate([np.full((1 + len(old.origin), 2), old.surveyed), old.census])
    slots = new - 1 - width
    named = (slots >= 0) & (slots < len(into.census))
    np.add.at(into.census, slots[named], (shard.share * factors[:, None] * before[source])[named])
    kept = old.census[translation.kept]
    into.census[translation.kept][: len(kept)] += shard.share * kept


def _add_squares(into: Evidence, shard: Shard[Evidence], shift: Floats) -> None:
    old, lift = shard.part, shard.part.target_origin - into.target_origin
    matrix, moment = shard.share * old.gram.symmetric(0), shard.share * old.gram.moment[0]
    terms = shard.translation.terms(np.ones(len(shift)), shift, at_gaps=False)
    change = as_matrix(terms, len(into.gram.moment[0]), len(moment))
    into.gram.include(0, change @ matrix @ change.T, change @ (moment + lift * matrix[0]))
    into.target_squares += shard.share * old.target_squares
    into.target_squares += lift * (2 * moment[0] + lift * matrix[0, 0])


def merge_intervals(into: Intervals, shards: Sequence[Shard[Intervals]]) -> None:
    """The sizes of errors are averaged. They say nothing of errors that merging itself adds."""
    merge_scalers(into.scaler, inside(shards, "scaler"))
    add_up(into, shards, "rows")
    average(into, shards, "level")
    average(into.quantiles, inside(shards, "quantiles"), "estimate")
    add_up(into.quantiles, inside(shards, "quantiles"), "seen", "exceeded")
    for shard in shards:
        old, translation = shard.part, shard.translation
        into.dense.T[translation.columns] += _by_squares(old.dense.T, shard.share)
        translation.add_slots(into.tail, _by_squares(old.tail, shard.share))
    for state in (into.dense.T, into.tail):
        state[:, :2] /= state[:, 2:] + np.float32(1e-30)


def _by_squares(state: np.ndarray, share: float) -> np.ndarray:
    """AdaGrad's weights times their squared gradients, beside those squares."""
    scaled = state * np.float32(share)
    scaled[:, :2] *= state[:, 2:]
    return scaled
