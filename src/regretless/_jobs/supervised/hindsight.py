"""The exact regret of a supervised model, bracketed by reading its rows again."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from regretless import domains
from regretless._engine.convex.linear import LinearObjective
from regretless._engine.convex.walker import Features, Stretch
from regretless._engine.supervised.certificate import Certificate, StandardBall, certify
from regretless._engine.supervised.ledger import BASELINE, LIVE, STEADY
from regretless._features.columns import FLAG
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Integers
from regretless._jobs.convex.course import search
from regretless._jobs.convex.outcomes import Hindsight
from regretless._jobs.parts import own_part
from regretless._jobs.supervised.classes import Classes
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson
from regretless._jobs.supervised.predicting import each_part
from regretless._jobs.supervised.report import in_words

KEPT_BYTES = 1 << 29  # of rows from a file; any more are read afresh in every pass

type Reader = Callable[[], Iterable[Stretch]]


def stretches(model: Supervised, lesson: Lesson) -> list[Stretch]:
    """A lesson encoded as for predicting, so the model is unchanged."""
    _require_known(model, lesson.classes)
    (targets, weights), made = lesson.weighted(), {}

    def keep(part: slice) -> None:
        rows = model.encoder.encode(lesson.block, part)
        own = targets[part], weights[part, 0].copy()
        if np.isnan(own[0]).any():  # rows with no target or no weight were never learnt
            kept = np.flatnonzero(~np.isnan(own[0]))
            rows, own = rows.take(kept), (own[0][kept], own[1][kept] if len(own[1]) else own[1])
        made[part.start] = Stretch(rows, *own)

    each_part(model, lesson.block, keep, are_kept=True)
    return [made[start] for start in sorted(made)]


def remembering(read: Reader) -> Reader:
    """The same rows, from memory if they fit."""
    kept, size = [], 0
    for stretch in read():
        kept.append(stretch)
        size += stretch.tails.dense.nbytes + 12 * len(stretch.tails.slots) + 24 * len(stretch)
        if size > KEPT_BYTES:
            return read
    return lambda: kept


def reader_of(model: Supervised, data: Any, y: Any, weights: Any, exposures: Any) -> Reader:
    """For any ``X`` that ``predict`` takes."""
    block = model.block(data)
    lesson = model.lesson(block, model.read_targets(y), None, weights, exposures)
    kept = stretches(model, lesson)
    return lambda: kept


def _require_known(model: Supervised, classes: Classes) -> None:
    if classes is not model.classes:
        raise InputError("hindsight needs the rows that were learnt, and these have a new class")


def hindsight(
    model: Supervised,
    read: Reader,
    domain: Any = None,
    tolerance: float | None = None,
    passes: int = 500,
) -> Hindsight:
    """Against the report's comparators, or against the raw weights in ``domain`` if given."""
    settings, ledger = model.settings, model.stream.ledger
    loss, total = settings.loss_for(model.classes.outputs), ledger.total(LIVE)
    if domain is None:
        certificate = certify(model.stream, loss, settings.domain, settings.fit_intercept)
    else:  # losses are never negative, so no regret is above the loss
        certificate = Certificate(total, False, own_part(domain, domains, domains.Domain))
    slots, weight = _census(model, read)
    frame = _Frame(model, certificate.comparators, slots)
    objective = LinearObjective(read, frame.features, weight, loss)
    found, width = search(objective, frame.domain, tolerance, passes, total / weight, frame.start())
    # An exact certificate adds nothing to the search but its own rounding.
    # With bins, it covers the edges as they were at each row, and the search the final ones.
    is_apart = certificate.exact or settings.recipe.bins
    least = found.least if is_apart else max(found.least, total - certificate.regret)
    gap = max(found.value - least, 0.0) / weight
    weights, intercept = frame.in_raw_units(found.point)
    return Hindsight(
        ledger.rows,
        total / weight,
        found.value / weight,
        gap,
        weights if model.classifies else weights[0],
        intercept if model.classifies else float(intercept[0]),
        in_words(certificate, settings, "the final bins"),
        found.passes,
        gap <= max(width, 1e-14 * found.value / weight),
    )


def _census(model: Supervised, read: Reader) -> tuple[Integers, float]:
    """The slots in use and the rows' total weight, after checking that they are the rows learnt."""
    ledger, used = model.stream.ledger, np.zeros(model.stream.learner._slots, bool)
    count, weight, observed, size = 0, 0.0, np.zeros(len(ledger.observed)), 0.0
    for stretch in read():
        rows, targets, weights = stretch.tails, stretch.targets, stretch.weights
        if not used.all():
            used[rows.slots[rows.starts[0] : rows.starts[-1]]] = True
        count, weight = (
            count + len(targets),
            weight + (weights.sum() if len(weights) else len(targets)),
        )
        scale = weights if len(weights) else 1.0
        size += float((scale * np.abs(targets)).sum())
        if len(observed) > 1:
            observed += np.bincount(
                targets.astype(int), weights if len(weights) else None, len(observed)
            )
        else:
            observed += (scale * (targets > 0 if model.classifies else targets)).sum()
    if count != ledger.rows:
        raise InputError(
            f"hindsight needs all {ledger.rows:,} rows that were learnt, not {count:,}"
        )
    if np.abs(observed - ledger.observed).max() > 1e-9 * (size + weight):
        raise InputError("hindsight needs the rows that were learnt, and these targets differ")
    return np.flatnonzero(used), float(weight)


class _Frame:
    """The coordinates of the search: an intercept, the dense columns, then the slots in use."""

    def __init__(
        self, model: Supervised, comparators: domains.Domain | StandardBall, slots: Integers
    ) -> None:
        # As in the certificate, a gap counts as the column's first value.
        self.model, filler = model, np.nan_to_num(model.stream.evidence.origin)
        lead = model.settings.fit_intercept or isinstance(comparators, StandardBall)
        self.features = features = Features(int(lead), filler, slots, model.classes.outputs)
        self.domain: domains.Domain
        if isinstance(comparators, StandardBall):
            features.anchor, features.centre, spread, radius = comparators
            features.gain = np.divide(1, spread, out=0 * spread, where=spread > 0)
            self.domain = domains.Ball(max(radius, 1e-100))
        else:
            self.domain = comparators
            if lead and isinstance(comparators, domains.Space):
                features.centre = model.stream.learner.scaler.centres()  # or offsets would cancel

    def start(self) -> Floats | None:
        """The steady model, which is usually near the best."""
        features, learner = self.features, self.model.stream.learner
        steady, gain = learner.head_model(), np.where(features.gain > 0, features.gain, np.inf)
        level = steady.at_centre + (features.centre - steady.centre) @ steady.dense_weights
        tail = learner.tail_weights(features.slots.astype(np.uint32))
        parts = [
            (level - features.anchor)[None][: features.lead],
            steady.dense_weights / gain[:, None],
        ]
        ledger = self.model.stream.ledger
        is_good = ledger.total(STEADY) < ledger.total(BASELINE)
        return np.concatenate([*parts, tail]).T.ravel() if is_good else None

    def in_raw_units(self, point: Floats) -> tuple[Floats, Floats]:
        """Weights in the order of ``coef_``, and the scores of a row of zeros."""
        own = self.features
        encoder, model = self.model.encoder, point.reshape(own.shape)
        dense = model[:, own.lead : own.head] * own.gain
        intercept = own.anchor + model[:, : own.lead].sum(axis=1) - dense @ own.centre
        tail = np.zeros((len(model), self.model.stream.learner._slots))
        tail[:, own.slots] = model[:, own.head :]
        if encoder.columns is None or encoder.columns.matrix_width:
            return np.hstack([dense, tail]), intercept
        began = dict(zip(encoder.columns.numeric, encoder.began_missing, strict=True))
        named = list(enumerate(encoder.features))
        present = [slot for slot, (name, text) in named if text == FLAG and began[name]]
        listed = [slot for slot, (_, text) in named if text != FLAG]
        return np.hstack([dense, tail[:, listed]]), intercept + tail[:, present].sum(axis=1)
