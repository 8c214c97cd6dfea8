"""Merging the models of each key. A key that one shard had to itself loses nothing."""

from collections.abc import Sequence

import numpy as np

from regretless._engine.supervised.evidence import Evidence
from regretless._engine.supervised.merge.pool import merge_pools
from regretless._engine.supervised.merge.scaler import change_of_standard
from regretless._engine.supervised.merge.shard import Shard, add_up, average, inside
from regretless._engine.supervised.merge.translation import NOWHERE
from regretless._engine.supervised.pool.corrections import GUESSES, Corrections
from regretless._engine.supervised.pool.keyed import Keyed
from regretless._ground.struct import Floats, Singles

_KEYS_AT_ONCE = 4096


def merge_keyed(into: Keyed, shards: Sequence[Shard[Keyed]], evidence: Evidence) -> None:
    """Shards that share a key are averaged, by how sure each is of its intercept."""
    merge_pools(into.shared, inside(shards, "shared"))
    into.rows, into.clips = into.shared.rows, into.shared.clips
    add_up(into, shards, "standings")
    add_up(into.mixer, inside(shards, "mixer"), "rows")
    average(into.mixer, inside(shards, "mixer"), "weights", "recent_loss", "recent_pace")
    merged = into.corrections
    slopes, (weights, explained) = slice(len(merged.gains)), merged.by_guess()
    merged.centres[:], merged.gains[:] = into.scaler.mean[slopes], into.scaler.gain[slopes]
    sureness = np.zeros((*weights.shape[:2], 1, GUESSES))
    for shard in shards:
        change, drift = _change(into, shard), _drift(into, shard, evidence)
        owned = np.flatnonzero(shard.translation.groups != NOWHERE)
        for keys in np.array_split(owned, len(owned) // _KEYS_AT_ONCE + 1):
            own, known = _restated(merged, shard.part.corrections, keys, change, drift)
            places = shard.translation.groups[keys]
            sure = known[:, :, :1] / np.maximum(merged._priors[0] - known[:, :, :1], 1e-9) + 1e-12
            sureness[places] += sure
            share = sure / sureness[places]
            weights[places] += share * (own - weights[places])
            explained[places] += share * (known - explained[places])


def _change(into: Keyed, shard: Shard[Keyed]) -> Floats:
    """The matrix from a key's old weights to its new ones, which predict the same."""
    old, translation = shard.part, shard.translation
    ratios, offsets = change_of_standard(into.scaler, old.scaler, translation)
    size, old_size = into.corrections._features, old.corrections._features
    change = np.zeros((size, old_size))
    change[0] = [1, *offsets[: old_size - 1]]
    for j, column in enumerate(translation.columns[: old_size - 1]):
        if 1 + column < size:
            change[1 + column, 1 + j] = ratios[j]
    return change @ _to_present(old) * old.shared.target.unit / into.shared.target.unit


def _to_present(keyed: Keyed) -> Floats:
    """The matrix from a key's weights to those on the columns as its scaler now has them."""
    own, scaler, slopes = keyed.corrections, keyed.scaler, slice(len(keyed.corrections.gains))
    change = np.diag([1, *(own.gains / np.where(scaler.gain > 0, scaler.gain, np.inf)[slopes])])
    change[0, 1:] = (scaler.mean[slopes] - own.centres) * own.gains
    return change


def _drift(into: Keyed, shard: Shard[Keyed], evidence: Evidence) -> Floats:
    """The old shared model less the new, as a key's weights: (outputs, features)."""
    scaler, translation = into.scaler, shard.translation
    new, old = into.head_model(), shard.part.head_model()
    named = np.flatnonzero(translation.named < len(evidence.census))
    means = evidence.census[:, 0] / max(evidence.surveyed, 1)
    level = old.at_centre + (new.centre[translation.columns] - old.centre) @ old.dense_weights
    level += means[translation.named[named]] @ shard.part.tail_weights(named.astype(np.uint32))
    level -= new.at_centre + means @ into.tail_weights(slice(len(means)))
    gains = scaler.gain * scaler.inverse_unit
    slopes = translation.widen(old.dense_weights) - new.dense_weights
    slopes /= np.where(gains > 0, gains, np.inf)[:, None]
    return np.vstack([level, slopes])[: into.corrections._features].T / into.shared.target.unit


def _restated(
    into: Corrections, old: Corrections, keys: np.ndarray, change: Floats, drift: Floats
) -> tuple[Floats, Singles]:
    """Some keys' weights and explained covariances.

    A key had been correcting its own shard's shared model. It takes over the difference from the
    merged one as far as its rows outweigh the prior.
    """
    rows, columns = np.tril_indices(size := old._features)
    weights, explained = (own[keys] for own in old.by_guess())
    known = np.zeros((len(keys), len(drift), size, size, GUESSES), np.float32)
    known[:, :, rows, columns] = known[:, :, columns, rows] = explained
    sources = np.abs(change).argmax(axis=1)
    sources[0], seen = 0, change.any(axis=1)
    known = known[:, :, sources][:, :, :, sources] * np.outer(seen, seen)[:, :, None]
    moved = np.einsum("ab,nkbg->nkag", change, weights)
    moved += np.einsum("nkabg,kbg->nkag", known, drift[:, :, None] / into._priors[: len(change)])
    return moved, known[(slice(None), slice(None), *np.tril_indices(into._features))]
