"""Batch fitting: shuffled passes, as many as pay on held-out rows."""

import numpy as np

from regretless._engine.batch import Batch
from regretless._engine.readout import Readout
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Integers
from regretless._jobs.supervised import Lesson, Supervised
from regretless._rows import Rows

MOST_PASSES = 50
_WORTHWHILE = 0.998  # a pass must cut the held-out loss to this share
_PATIENCE = 2
_FEWEST_TO_SPLIT = 50  # with fewer rows, a held-out loss is mostly noise
_MOST_HELD_OUT = 20_000
_STRETCH = 1 << 16  # rows between chances for Ctrl-C


def admit(model: Supervised, lesson: Lesson) -> tuple[Rows, Floats]:
    """A whole lesson encoded at once, since passes revisit it."""
    labelled = model.admit(lesson)
    return model.encoder.encode(lesson.block, slice(0, len(labelled)), labelled), lesson.targets


def fit(model: Supervised, rows: Rows, targets: Floats, random: np.random.Generator) -> None:
    """Teach a new model. Only the first pass goes into its report."""
    order = random.permutation(np.flatnonzero(~np.isnan(targets)))
    if not len(order):
        raise InputError("fit needs at least one row with a target, and found 0 sample(s)")
    batch = Batch(rows, targets, model.classes.outputs)
    _make_pass(model, batch, order, repeated=False)
    if model.stream.learner.is_settled():
        return
    first_pass = model.stream
    model.passes, steady = _rehearse(model, batch, order, random)
    model.stream = first_pass
    for _ in range(model.passes - 1):
        _make_pass(model, batch, random.permutation(order), repeated=True)
    model.stream.learner.choose_steady(steady)


def _rehearse(
    model: Supervised, batch: Batch, order: Integers, random: np.random.Generator
) -> tuple[int, int]:
    """The number of passes, and the steady model, that do best on rows that a trial never sees."""
    count = min(len(order) // 5, _MOST_HELD_OUT) if len(order) >= _FEWEST_TO_SPLIT else 0
    held, taught = order[:count] if count else order, order[count:]
    rows, targets = batch.rows.take(held), batch.targets[held]
    scores, predictions = np.empty((2, len(held), model.classes.outputs))
    loss = model.settings.loss_for(model.classes.outputs)
    model.restart()
    learner = model.stream.learner
    least, best = np.inf, (1, learner.steady_options()[0])
    for passes in range(1, MOST_PASSES + 1):
        _make_pass(model, batch, random.permutation(taught), repeated=passes > 1)
        for option in learner.steady_options():
            learner.choose_steady(option)
            total = Readout(learner, loss).apply(rows, scores, predictions, targets)
            if total < _WORTHWHILE * least:
                least, best = total, (passes, option)
        if passes >= best[0] + _PATIENCE:
            break
    return best


def _make_pass(model: Supervised, batch: Batch, order: Integers, repeated: bool) -> None:
    batch.repeated = repeated
    for start in range(0, len(order), _STRETCH):
        batch.order, batch.ends_fit = (
            order[start : start + _STRETCH],
            start + _STRETCH >= len(order),
        )
        model.run(batch)
