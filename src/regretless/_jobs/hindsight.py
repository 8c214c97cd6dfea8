"""The exact regret of a supervised model, bracketed by reading its rows again."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regretless import domains
from regretless._engine.batch import in_full
from regretless._engine.certificate import Certificate, StandardBall, certify
from regretless._engine.convex.objectives import Design, LinearObjective
from regretless._engine.ledger import LIVE
from regretless._features.columns import FLAG
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Integers
from regretless._jobs.convex.course import search
from regretless._jobs.convex.outcomes import Hindsight
from regretless._jobs.report import in_words
from regretless._jobs.settings import own_part
from regretless._jobs.supervised import Lesson, Supervised, chunks
from regretless._jobs.targets import Classes
from regretless._rows import Rows

_KEPT_BYTES = 1 << 28  # of prepared blocks; any more data is read afresh in every pass
_DENSE_SLOTS = 160  # up to here, BLAS on a dense block beats sparse products


class Stretch(NamedTuple):
    """Encoded rows. Those with no target or no weight were never learnt."""

    rows: Rows
    targets: Floats
    weights: Floats


Reader = Callable[[], Iterable[Stretch]]


def stretches(model: Supervised, lesson: Lesson) -> Iterator[Stretch]:
    """A lesson encoded as for predicting, so the model is unchanged."""
    _require_known(model, lesson.classes)
    targets, weights = lesson.weighted()
    weights = in_full(weights, len(targets))[:, 0]
    for part in chunks(lesson.block):
        rows = model.encoder.encode(lesson.block, part)
        yield Stretch(rows, targets[part], weights[part])


def reader_of(model: Supervised, data: Any, y: Any, weights: Any, exposures: Any) -> Reader:
    """For any ``X`` that ``predict`` takes."""
    block = model.block(data)
    lesson = model.lesson(block, model.read_targets(y), None, weights, exposures)
    return lambda: stretches(model, lesson)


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
    objective = LinearObjective(frame.designs(read), frame.shape, weight, loss)
    found, width = search(objective, frame.domain, tolerance, passes, total / weight)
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
        in_words(certificate, settings.fit_intercept, settings.recipe.by is not None),
        found.passes,
        gap <= max(width, 1e-14 * found.value / weight),
    )


def _learnt(stretch: Stretch) -> Stretch:
    kept = np.flatnonzero(~np.isnan(stretch.targets) & (stretch.weights > 0))
    if len(kept) == len(stretch.targets):
        return stretch
    return Stretch(stretch.rows.take(kept), stretch.targets[kept], stretch.weights[kept])


def _census(model: Supervised, read: Reader) -> tuple[Integers, float]:
    """The slots in use and the rows' total weight, after checking that they are the rows learnt."""
    ledger, used = model.stream.ledger, np.zeros(model.stream.learner._slots, bool)
    count, weight, observed, size = 0, 0.0, np.zeros(len(ledger.observed)), 0.0
    for rows, targets, weights in map(_learnt, read()):
        used[rows.slots[rows.starts[0] : rows.starts[-1]]] = True
        count, weight = count + len(targets), weight + float(weights.sum())
        size += float(weights @ (1 + np.abs(targets)))
        if len(observed) > 1:
            observed += np.bincount(targets.astype(int), weights, len(observed))
        else:
            observed += weights @ (targets > 0 if model.classifies else targets)
    if count != ledger.rows:
        raise InputError(
            f"hindsight needs all {ledger.rows:,} rows that were learnt, not {count:,}"
        )
    if np.abs(observed - ledger.observed).max() > 1e-9 * size:
        raise InputError("hindsight needs the rows that were learnt, and these targets differ")
    return np.flatnonzero(used), weight


class _Frame:
    """The coordinates of the search: an intercept, the dense columns, then the slots in use."""

    def __init__(
        self, model: Supervised, comparators: domains.Domain | StandardBall, slots: Integers
    ) -> None:
        self.model, self.slots = model, slots
        # As in the certificate, a gap counts as the column's first value.
        self.filler = np.nan_to_num(model.stream.evidence.origin)
        self.lead, outputs = int(model.settings.fit_intercept), model.classes.outputs
        self.anchor, self.gain = np.zeros(outputs), np.ones(len(self.filler))
        self.centre = np.zeros(len(self.filler))
        self.domain: domains.Domain
        if isinstance(comparators, StandardBall):
            self.anchor, self.centre, spread, radius = comparators
            self.gain = np.divide(1, spread, out=0 * spread, where=spread > 0)
            self.domain, self.lead = domains.Ball(max(radius, 1e-100)), 1
        else:
            self.domain = comparators
            if self.lead and isinstance(comparators, domains.Space):
                self.centre = model.stream.learner.scaler.centres()  # or large offsets would cancel
        self.head = self.lead + len(self.filler)
        self.shape = (outputs, self.head + len(slots))

    def design(self, stretch: Stretch) -> Design:
        rows, targets, weights = _learnt(stretch)
        is_dense = len(self.slots) <= _DENSE_SLOTS
        features = np.zeros((len(rows), self.shape[1] if is_dense else self.head))
        features[:, : self.lead], dense = 1.0, features[:, self.lead : self.head]
        np.subtract(rows.dense, self.centre, out=dense)
        np.copyto(dense, self.filler - self.centre, where=np.isnan(dense))
        dense *= self.gain
        if len(self.slots):
            entries = slice(rows.starts[0], rows.starts[-1])
            parts = (rows.values[entries], self.slots.searchsorted(rows.slots[entries]))
            shape = (len(rows), len(self.slots))
            tail = sparse.csr_array((*parts, rows.starts - rows.starts[0]), shape, copy=True)
            if is_dense:
                features[:, self.head :] = tail.toarray()
            else:
                features = sparse.hstack([sparse.csr_array(features), tail], "csr")
        offsets = np.broadcast_to(self.anchor, (len(rows), len(self.anchor)))
        return Design(features, targets, offsets, weights)

    def designs(self, read: Reader) -> Callable[[], Iterable[Design]]:
        kept, size = [], 0
        for design in map(self.design, read()):
            kept.append(design)
            size += 12 * design.features.size + 16 * len(design.targets)
            if size > _KEPT_BYTES:
                return lambda: map(self.design, read())
        return lambda: kept

    def in_raw_units(self, point: Floats) -> tuple[Floats, Floats]:
        """Weights in the order of ``coef_``, and the scores of a row of zeros."""
        encoder, model = self.model.encoder, point.reshape(self.shape)
        dense = model[:, self.lead : self.head] * self.gain
        intercept = self.anchor + model[:, : self.lead].sum(axis=1) - dense @ self.centre
        tail = np.zeros((len(model), self.model.stream.learner._slots))
        tail[:, self.slots] = model[:, self.head :]
        if encoder.columns is None or encoder.columns.matrix_width:
            return np.hstack([dense, tail]), intercept
        began = dict(zip(encoder.columns.numeric, encoder.began_missing, strict=True))
        named = list(enumerate(encoder.features))
        present = [slot for slot, (name, text) in named if text == FLAG and began[name]]
        listed = [slot for slot, (_, text) in named if text != FLAG]
        return np.hstack([dense, tail[:, listed]]), intercept + tail[:, present].sum(axis=1)
