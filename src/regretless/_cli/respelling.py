"""A file's categories as the model spells them, whatever their case."""

from collections import defaultdict

import numpy as np
import polars as pl

from regretless._features.columns import Block
from regretless._features.groups import UNSEEN, Groups
from regretless._features.hashing import NO_KEY, keys_of
from regretless._ground.struct import Integers
from regretless._jobs.supervised.job import Supervised


class Respelling:
    """Only a spelling that was never learnt, and that stands for just one that was, is changed."""

    def __init__(self, model: Supervised) -> None:
        learnt: dict[str, list[tuple[str, int]]] = defaultdict(list)
        columns = model.encoder.columns
        for slot, (name, text) in enumerate(model.encoder.features):
            if columns and name in columns.text and isinstance(text, str):
                learnt[name] += [(other, slot) for other in _other_spellings(text)]
        keys, slots = [np.empty(0, np.int64)], list[int]()
        for name, pairs in learnt.items():
            others = pl.Series([other for other, _ in pairs], dtype=pl.String)
            keys.append(keys_of([others], [name], len(others))[0])
            slots += [slot for _, slot in pairs]
        distinct, firsts, counts = np.unique(
            np.concatenate(keys), return_index=True, return_counts=True
        )
        kept = (counts == 1) & (distinct != NO_KEY) & ~_are_learnt(model, distinct)
        self._others = Groups(distinct[kept])
        self._meant = model.encoder.vocabulary.keys[np.array(slots, int)[firsts[kept]]]

    def apply(self, block: Block) -> None:
        for keys in block.keys if len(self._meant) else ():
            places = self._others.find(keys)
            rows = np.flatnonzero(places != UNSEEN)
            keys[rows] = self._meant[places[rows]]


def _other_spellings(text: str) -> set[str]:
    """Single letters keep their case, as classes do."""
    bare = text.rstrip(".")
    cases = {text.lower(), text.upper(), text.title(), text.capitalize()} if bare[1:] else set()
    return {*cases, bare, f"{bare}."} - {text}


def _are_learnt(model: Supervised, keys: Integers) -> np.ndarray:
    """A hashed value has no name, so go by whether any row has touched its slot."""
    vocabulary, stream = model.encoder.vocabulary, model.stream
    slots = vocabulary.find(keys)
    is_learnt = slots >= 0
    hashed = slots >= vocabulary.count
    own = slots[hashed].astype(np.uint32)
    traces = np.hstack([stream.evidence.tail[own], stream.learner.tail_weights(own)])
    is_learnt[hashed] = traces.any(axis=1)
    return is_learnt
