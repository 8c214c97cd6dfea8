"""The steady model's weights by name, and which columns matter."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from regretless._features.columns import FLAG
from regretless._ground.struct import Floats
from regretless._jobs.supervised.job import Supervised


@dataclass(frozen=True)
class Influence:
    """How much one column moves the steady model's score."""

    name: str
    #: The standard deviation of the column's share of the score, over the rows learnt.
    importance: float
    #: For a number and a single score: the change in score for one unit more. Otherwise None.
    weight: float | None


def coefficients(model: Supervised) -> Floats:
    """(outputs, features) weights in raw units, in the order of ``coefficient_names``."""
    learner, encoder = model.stream.learner, model.encoder
    slots = slice(None) if encoder.columns and encoder.columns.matrix_width else _listed(model)
    return np.concatenate([learner.head_model().dense_weights, learner.tail_weights(slots)]).T


def intercept(model: Supervised) -> Floats:
    """The scores of a row with no gap in which every column is 0."""
    encoder, learner = model.encoder, model.stream.learner
    numeric = encoder.columns.numeric if encoder.columns else ()
    on = {(name, FLAG) for name, began in zip(numeric, encoder.began_missing, strict=True) if began}
    flags = [slot for slot, feature in enumerate(encoder.features) if feature in on]
    return learner.head_model().intercept() + learner.tail_weights(np.array(flags, np.uint32)).sum(
        0
    )


def coefficient_names(model: Supervised) -> list[str]:
    """Numeric columns, then each named category as ``column=value``."""
    columns = model.encoder.columns
    if columns is None or columns.matrix_width:
        return [str(j) for j in range(columns.width if columns else 0)]
    names = list(columns.numeric)
    for name, label in (model.encoder.features[slot] for slot in _listed(model)):
        if isinstance(label, int):
            label = model.encoder.bins.describe(columns.numeric_places[name], label)
        names.append(name if label is None else f"{name}={label}")
    return names


def _listed(model: Supervised) -> np.ndarray:
    slots = [slot for slot, (_, text) in enumerate(model.encoder.features) if text != FLAG]
    return np.array(slots, np.uint32)


def influences(model: Supervised, most: int) -> list[Influence]:
    """The columns that matter most, the strongest first."""
    learner, columns = model.stream.learner, model.encoder.columns
    if columns is None or not model.stream.ledger.rows:
        return []
    dense = learner.head_model().dense_weights
    variances = (_relative(dense * learner.scaler.spreads()[:, None]) ** 2).mean(axis=1)
    found = dict(zip(columns.numeric, variances, strict=True))
    weights = dict(zip(columns.numeric, dense[:, 0], strict=True))
    for name, variance, weight in _tail_variances(model, most):
        found[name] = found.get(name, 0.0) + variance
        if weight is not None:
            weights[name] = weight
    ranked = sorted(
        (name for name in found if 0 < found[name] < np.inf), key=lambda name: -found[name]
    )
    signed = model.classes.outputs == 1
    return [
        Influence(
            name,
            float(found[name] ** 0.5),
            float(weights[name]) if signed and name in weights else None,
        )
        for name in ranked[:most]
    ]


def _relative(weights: Floats) -> Floats:
    """Adding one number to every class's score changes nothing, so take that part out."""
    return weights - weights.mean(axis=1, keepdims=True) if weights.shape[1] > 1 else weights


def _tail_variances(model: Supervised, most: int) -> list[tuple[str, float, float | None]]:
    evidence, encoder = model.stream.evidence, model.encoder
    is_matrix = encoder.columns and encoder.columns.matrix_width
    squares = evidence.census[: None if is_matrix else len(encoder.features), 1]
    slots = np.flatnonzero((squares > 0) & (squares < 1e280)).astype(np.uint32)
    means, squares = (evidence.census[slots] / evidence.surveyed).T
    weights = _relative(model.stream.learner.tail_weights(slots))
    alone = (weights**2).mean(axis=1) * np.maximum(squares - means**2, 0)
    if is_matrix:
        return [(str(slots[j]), alone[j], weights[j, 0]) for j in np.argsort(-alone)[:most]]
    found: list[tuple[str, float, float | None]] = []
    categories, words = defaultdict(list), encoder.columns.words if encoder.columns else ()
    for j, slot in enumerate(slots):
        name, text = encoder.features[slot]
        if text not in (None, FLAG) and name not in words:
            categories[name].append(j)
        else:
            found.append((name, alone[j], weights[j, 0] if text is None else None))
    hashing = encoder.vocabulary.capacity() > len(evidence.census)
    for name, own in categories.items():
        # Once values are hashed, a column's named ones stand for the rest.
        scale = 1 / means[own].sum() if hashing and (means[own] == squares[own]).all() else 1
        variance = (
            scale * squares[own] @ weights[own] ** 2 - (scale * means[own] @ weights[own]) ** 2
        )
        found.append((name, max(variance.mean(), 0.0), None))
    return found
