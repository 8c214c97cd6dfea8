"""What users pass as ``y``: numbers for regression, and labels of any kind for classes."""

from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._engine.supervised.growth import Regrouping
from regretless._features.values import as_number, is_gap
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Floats, Mask

Label = str | int | float | bool

MOST_CLASSES = 1000
LARGEST_TARGET = 1e100  # sums of squares stay finite


class Labelled(NamedTuple):
    """A column of labels as its distinct values and each row's place among them."""

    distinct: list[Any]
    codes: NDArray[Any]
    name: str = "y"

    def only(self, rows: Mask) -> "Labelled":
        """With a blank for each label that none of these rows has."""
        present = np.bincount(self.codes[rows], minlength=len(self.distinct)) > 0
        return self._replace(
            distinct=[v if p else None for v, p in zip(self.distinct, present, strict=True)]
        )


def as_column(y: Any) -> tuple[Any, str]:
    """``y`` as a one-dimensional NumPy array, or a Polars series of text, and its name."""
    name = str(getattr(y, "name", None) or "y")
    if type(y).__module__.startswith("polars") and str(getattr(y, "dtype", "")) == "String":
        return y, name
    if getattr(y, "dtype", None) == "boolean" or getattr(y, "hasnans", False):
        y = y.astype(object)  # pandas would turn whole numbers with gaps into floats
    column = np.asarray(y)
    if column.dtype.kind in "US" and not isinstance(y, np.ndarray):
        column = np.asarray(y, object)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise InputError(f"y should be a 1d array, one target a row; its shape is {column.shape}")
    if column.dtype.kind == "c":
        raise InputError("Complex data not supported")
    return column, name


def numeric_targets(y: Any, lowest: float) -> Floats:
    """Targets as floats, with NaN for a blank."""
    column, name = as_column(y)
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        column = [as_number(value, name, row) for row, value in enumerate(column)]
    targets = np.require(column, np.float64, ["C", "A"])
    for row in np.flatnonzero((np.abs(targets) > LARGEST_TARGET) | (targets < lowest))[:1]:
        problem = f"is below {lowest:g}, which this loss forbids"
        if abs(targets[row]) > LARGEST_TARGET:
            problem = f"is not a finite number within {LARGEST_TARGET:g} of zero"
        raise RowError(int(row), name, f"{targets[row]:g} {problem}")
    return targets


def row_weights(values: Any, rows: int, name: str = "sample_weight") -> Floats:
    """Weights or exposures: one number for each row, none of them negative or blank."""
    column, own = as_column(np.full(rows, values) if np.isscalar(values) else values)
    name = name if own == "y" else own
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        column = [as_number(value, name, row) for row, value in enumerate(column)]
    weights = np.require(column, np.float64, ["C", "A"])
    if len(weights) != rows:
        raise InputError(f"X has {rows:,} rows, and {name} has {len(weights):,}")
    for row in np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_TARGET)))[:1]:
        raise RowError(int(row), name, f"{weights[row]:g} is not a finite number, 0 or more")
    return weights


def factorise(y: Any) -> Labelled:
    column, name = as_column(y)
    if not isinstance(column, np.ndarray):
        distinct = column.unique(maintain_order=True)
        codes = column.replace_strict(distinct, np.arange(len(distinct)))
        return Labelled(distinct.to_list(), codes.to_numpy(), name)
    if column.dtype.kind == "O":
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(label, len(places)) for label in column], np.intp)
        return Labelled(list(places), codes, name)
    # Sorting every label would cost more than learning from it, so first try those at the top.
    distinct = np.unique(column[:1000])
    matches = [column == label for label in distinct] if len(distinct) <= 8 else []
    if matches and sum(map(np.count_nonzero, matches)) == len(column):
        codes = sum(match.view(np.uint8) * np.uint8(code) for code, match in enumerate(matches))
    else:
        distinct, codes = np.unique(column, return_inverse=True)
    return Labelled(distinct.tolist(), codes, name)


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

    def including(self, labelled: Labelled, declared: Any = None) -> "Classes":
        """These classes and any new ones. A new label that looks like a slip is an error."""
        labels = dict.fromkeys(self.labels)
        if declared is not None:
            labels |= dict.fromkeys(map(_plain, factorise(declared).distinct))
        spellings = {_bare(label): label for label in labels}
        for code, value in enumerate(labelled.distinct):
            if (label := _plain(value)) in labels or is_gap(label):
                continue
            if problem := _objection(label, spellings, declared is not None):
                row = int((labelled.codes == code).argmax())
                raise RowError(row, labelled.name, f"{quoted(label)} {problem}")
            labels[label], spellings[_bare(label)] = None, label
        if len(labels) > MOST_CLASSES or len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(f"classes must be all text or all numbers, {MOST_CLASSES:,} at most")
        return self if len(labels) == len(self.labels) else Classes(list(labels))

    def encode(self, labelled: Labelled) -> Floats:
        targets = [self.targets.get(_plain(value), np.nan) for value in labelled.distinct]
        if len(targets) == 2 and not np.isnan(targets).any():  # twice as fast as looking up
            encoded = labelled.codes * (targets[1] - targets[0])
            return np.add(encoded, targets[0], out=encoded)
        return np.array(targets, float).take(labelled.codes)

    def translate(self, targets: Floats, old: "Classes") -> Floats:
        """Targets that were encoded for the ``old`` classes."""
        if old is self:
            return targets
        own = np.array([self.targets[label] for label in old.labels])
        return own[np.searchsorted(list(old.targets.values()), targets)]

    def regrouping(self, old: "Classes") -> Regrouping:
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


def _bare(label: Any) -> Label:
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
    if (near := spellings.get(_bare(label))) is not None:
        return f"is nearly the class {quoted(near)}. Correct it, or give both as classes"
    for known in islice(spellings.values(), 1):
        if isinstance(known, str) != isinstance(label, str):
            return f"is not of the same kind as the class {quoted(known)}"
    if len(spellings) >= MOST_CLASSES:
        return (
            f"would pass the limit of {MOST_CLASSES:,} classes. Is this target a number or an ID?"
        )
    return None
