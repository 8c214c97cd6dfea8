"""Supervised models that learn apart: forking one into several, and merging them again."""

import copy
from collections.abc import Sequence

import numpy as np

from regretless._engine.supervised.merge import Shard, merge_streams
from regretless._engine.supervised.whole import Whole
from regretless._features.groups import owners
from regretless._ground.errors import InputError
from regretless._jobs.supervised.classes import Classes
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.union import translation, union
from regretless._jobs.targets import factorise


def require_mergeable(model: Supervised) -> None:
    if model.waiting:
        raise InputError("a model with a delay learns its rows in one order, so it cannot be split")
    if isinstance(model.stream.learner, Whole):
        pair = f"{type(model.settings.rule).__name__} on a {type(model.settings.domain).__name__}"
        raise InputError(f"{pair} cannot be merged. The default learner, OGD and AdaGrad can")


def merge(models: Sequence[Supervised]) -> Supervised:
    """A model that has learnt the rows of all these, which are left as they are."""
    first, classes = models[0], Classes([])
    for model in models:
        require_mergeable(model)
        for name, value in vars(model.settings).items():
            if value != getattr(first.settings, name):
                raise InputError(f"models with different settings cannot merge, and {name} differs")
        if model.classes.labels:
            classes = classes.including(factorise(np.array(model.classes.labels, object)))
    taught = [_with_classes(model, classes) for model in models if model.stream.ledger.rows]
    if not taught:
        return copy.deepcopy(first)
    merged = _combine(taught, [model.stream.ledger.rows for model in taught])
    files = {tuple(file): file for model in models for file in model.source.get("files", [])}
    merged.source |= {"files": list(files.values())} if files else {}
    return merged


def fork(model: Supervised, number: int, forks: int) -> Supervised:
    """One of several models that merge back into this one.

    Each is as if it had learnt only its share of the rows, and of the keys.
    """
    require_mergeable(model)
    rows = (model.stream.ledger.rows + number) // forks
    if not rows:
        blank = copy.deepcopy(model)
        blank.restart()
        blank.encoder.is_fork = model.rows > 0
        return blank
    keys = model.encoder.groups.keys
    part = _combine([model], [rows], keys[owners(keys, forks) == number])
    part.encoder.is_fork = True
    return part


def _with_classes(model: Supervised, classes: Classes) -> Supervised:
    if model.classes.labels != classes.labels:
        model = copy.deepcopy(model)
        model.set_classes(classes)
    return model


def _combine(
    models: list[Supervised], rows: list[int], keys: np.ndarray | None = None
) -> Supervised:
    first, merged = models[0], Supervised(models[0].settings)
    merged.encoder = union([model.encoder for model in models], keys)
    merged.classes, merged.source = first.classes, copy.deepcopy(first.source)
    merged.passes = max(model.passes for model in models)
    merged.restart()
    shards = [
        Shard(m.stream, translation(m.encoder, merged.encoder), own, own / m.stream.ledger.rows)
        for m, own in zip(models, rows, strict=True)
    ]
    merge_streams(merged.stream, shards)
    return merged
