"""The features of a merged model, and where each of the old models' features goes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._engine.supervised.merge.translation import NOWHERE, Translation
from regretless._features.columns import FLAG, Columns
from regretless._features.encoder import Encoder
from regretless._features.groups import Groups
from regretless._features.hashing import column_key
from regretless._features.vocabulary import NAMED, Vocabulary
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Integers

_ADVICE = "Let one model learn some rows first, and merge forks of that"


def union(encoders: Sequence[Encoder], keys: Integers | None = None) -> Encoder:
    """An encoder of all their columns, features and keys, or of only these ``keys``."""
    first = encoders[0]
    merged = Encoder(first.flags_gaps, first._hash_bits)
    merged.columns, merged.has_learnt = _all_columns([_columns(e) for e in encoders]), True
    starts = [dict(zip(_columns(e).numeric, e.began_missing, strict=False)) for e in encoders]
    merged.began_missing = [all(s.get(n, True) for s in starts) for n in merged.columns.numeric]
    if merged.columns.recipe.bins:
        everywhere = set(merged.columns.numeric).intersection(*starts)
        for name in sorted(set(merged.columns.numeric) - everywhere)[:1]:
            raise InputError(
                f"{quoted(name)} has bins in only some shards, as the others saw only its gaps. "
                "Put rows that have it first, or leave out bins"
            )
        edges = [(_columns(e).numeric, e.bins.edges.tolist()) for e in encoders]
        if edges.count(edges[0]) < len(edges):
            raise InputError(f"these models have learnt different bins. {_ADVICE}")
        merged.adopt(merged.columns, None)
        merged.bins.inherit(first.bins)
    _gather_names(merged, encoders)
    for name, began in zip(merged.columns.numeric, merged.began_missing, strict=True):
        if merged.flags_gaps and not began and any(start.get(name, True) for start in starts):
            merged.vocabulary.find(np.array([column_key(name)]), adds=True)
            merged.features += [(name, FLAG)] * (merged.vocabulary.count - len(merged.features))
    if merged.columns.recipe.by is not None:
        keys = np.concatenate([e.groups.keys for e in encoders]) if keys is None else keys
        merged.groups.require_room(keys)
        merged.groups = Groups(keys[np.sort(np.unique(keys, return_index=True)[1])])
    return merged


def _columns(encoder: Encoder) -> Columns:
    return encoder.columns or Columns("dict")


def _all_columns(every: list[Columns]) -> Columns:
    merged = every[0]
    for columns in every[1:]:
        if bool(columns.matrix_width) != bool(merged.matrix_width):
            raise InputError("a model of a sparse matrix cannot merge with one of columns")
        if "dict" not in (columns.source, merged.source):
            for name in sorted(set(columns.names) ^ set(merged.names))[:1]:
                raise InputError(f"only some of these models have the column {quoted(name)}")
        elif (columns.overflows or merged.overflows) and columns.numeric != merged.numeric:
            raise InputError(f"these models began with different keys, and have many. {_ADVICE}")
        kinds = _kinds(merged)
        for name, kind in _kinds(columns).items():
            if kinds.get(name, kind) != kind:
                raise InputError(
                    f"{quoted(name)} is {kind} in one model and {kinds[name]} in another"
                )
        fields: dict[str, Any] = {
            field: tuple(dict.fromkeys(getattr(merged, field) + getattr(columns, field)))
            for field in ("names", "numeric", "text", "dates", "words")
        }
        width = max(merged.matrix_width, columns.matrix_width)
        merged = replace(
            merged, matrix_width=width, overflows=merged.overflows or columns.overflows, **fields
        )
    return merged


def _kinds(columns: Columns) -> dict[str, str]:
    kinds = dict.fromkeys(columns.numeric, "a number") | dict.fromkeys(columns.text, "a category")
    kinds |= {name: f"a date ({form})" for name, form in columns.dates}
    return kinds | dict.fromkeys(columns.words, "free text")


def _gather_names(merged: Encoder, encoders: Sequence[Encoder]) -> None:
    """A feature that any model may have hashed stays hashed, since its sums cannot be parted."""
    full = [encoder.vocabulary for encoder in encoders if encoder.vocabulary.is_full]
    if len({vocabulary.hashed for vocabulary in full}) > 1:
        raise InputError("these models' hash tables differ in size. Give them the same hash_bits")
    features = {
        key: feature
        for encoder in encoders
        for key, feature in zip(encoder.vocabulary.keys.tolist(), encoder.features, strict=False)
    }
    keys = np.array(list(features), np.int64)
    for vocabulary in full:
        keys = keys[np.isin(keys, vocabulary.keys[: vocabulary.count])]
    keys = keys[:NAMED]
    merged.vocabulary = Vocabulary((full or [encoders[0].vocabulary])[0].hashed)
    merged.vocabulary.room = len(keys) if full else NAMED
    merged.vocabulary.find(keys, adds=True)
    merged.features = [features[key] for key in keys.tolist()]


def translation(old: Encoder, new: Encoder) -> Translation:
    was, now, vocabulary = _columns(old), _columns(new), old.vocabulary
    columns = np.array([now.numeric_places[name] for name in was.numeric], np.int64)
    named = new.vocabulary.find(vocabulary.keys[: vocabulary.count])
    kept = slice(NAMED, max(old.shape(1).sparse, NAMED))
    if was.matrix_width:
        named = np.arange(min(was.matrix_width, NAMED))
    always, flags = (
        np.full(len(now.numeric), not old.flags_gaps),
        np.full(len(now.numeric), NOWHERE),
    )
    flipped = flags.copy()
    if old.flags_gaps:
        always[columns] = ~np.array(old.began_missing, bool)
        keys = np.array([column_key(name) for name in now.numeric], np.int64)
        flags[columns] = vocabulary.find(keys[columns])
        flips = ~always & ~np.array(new.began_missing, bool)
        flipped[flips] = new.vocabulary.find(keys[flips])
    groups = new.groups.find(old.groups.keys) if len(old.groups.keys) else old.groups.keys
    return Translation(columns, named, kept, always, flags, flipped, groups)
