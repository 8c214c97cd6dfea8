"""A classifier's labels, and the targets that stand for them in the engine."""

from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from regretless._engine.supervised.regrouping import Regrouping
from regretless._features.values import is_gap
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.targets import (
    Labelled,
    factorise,
)

type Label = str | int | float | bool

MOST_CLASSES = 1000


class Classes:
    """The sorted labels of a classifier. Instances never change."""

    def __init__(self, labels: list[Label]) -> None:
        self.labels = sorted(labels)
        many = len(labels) > 2
        self.outputs = len(labels) if many else 1
        #: What the engine is given for each label.
        self.targets = {
            label: float(place if many else 2 * place - 1)
            for place, label in enumerate(self.labels)
        }

    def including(self, labelled: Labelled, declared: Any = None) -> Classes:
        """These classes and any new ones. A new label that looks like a slip is an error."""
        labels = dict.fromkeys(self.labels)
        if declared is not None:
            labels |= dict.fromkeys(map(_plain, factorise(declared).distinct))
        spellings = {bare(label): label for label in labels}
        for code, value in enumerate(labelled.distinct):
            if (label := _plain(value)) in labels or is_gap(label):
                continue
            if problem := _objection(label, spellings, declared is not None):
                row = int((labelled.codes == code).argmax())
                raise RowError(row, labelled.name, f"{quoted(label)} {problem}")
            labels[label], spellings[bare(label)] = None, label
        if len(labels) > MOST_CLASSES or len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(f"classes must be all text or all numbers, {MOST_CLASSES:,} at most")
        return self if len(labels) == len(self.labels) else Classes(list(labels))

    def encode(self, labelled: Labelled) -> Floats:
        targets = [self.targets.get(_plain(value), np.nan) for value in labelled.distinct]
        if len(targets) == 2 and not np.isnan(targets).any():  # twice as fast as looking up
            encoded = labelled.codes * (targets[1] - targets[0])
            return np.add(encoded, targets[0], out=encoded)
        return np.array(targets, float).take(labelled.codes)

    def translate(self, targets: Floats, old: Classes) -> Floats:
        """Targets that were encoded for the ``old`` classes."""
        if old is self:
            return targets
        own = np.array([self.targets[label] for label in old.labels])
        return own[np.searchsorted(list(old.targets.values()), targets)]

    def regrouping(self, old: Classes) -> Regrouping:
        """How a model of the ``old`` classes becomes one of these."""
        places = [self.labels.index(label) for label in old.labels]
        if self.outputs == 1:
            return Regrouping(np.zeros(1, np.int64), sign=-1 if places == [1] else 1)
        sources = np.full(self.outputs, -1)
        if old.outputs > 1:
            sources[places] = range(old.outputs)
            return Regrouping(sources)
        # The one score belonged to the second class, even if that had not yet appeared.
        first, second, *_ = places + [k for k in range(self.outputs) if k not in places]
        sources[second] = 0
        return Regrouping(sources, reference=first)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def bare(label: Any) -> Label:
    """A label without the differences that are usually slips. Single letters keep their case."""
    if not isinstance(label, str):
        return label
    text = label.strip().rstrip(".")
    return text.casefold() if len(text) > 1 else text


def _objection(label: Any, spellings: dict[Label, Label], declared: bool) -> str | None:
    if not isinstance(label, str | Real):
        return "cannot be a class. Unknown label type: a label is text, a whole number or a boolean"
    if declared:
        return "is not among the classes given"
    if isinstance(label, float) and not label.is_integer():
        return "is not a whole number. Unknown label type: a continuous target needs regression"
    if (near := spellings.get(bare(label))) is not None:
        return f"is nearly the class {quoted(near)}. Correct it, or give both as classes"
    for known in islice(spellings.values(), 1):
        if isinstance(known, str) != isinstance(label, str):
            return f"is not of the same kind as the class {quoted(known)}"
    if len(spellings) >= MOST_CLASSES:
        return (
            f"would pass the limit of {MOST_CLASSES:,} classes. Is this target a number or an ID?"
        )
    return None
