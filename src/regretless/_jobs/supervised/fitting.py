"""Batch fitting: shuffled passes, as many as pay on held-out rows."""

import numpy as np

from regretless._engine.supervised.batch import Batch, in_full
from regretless._engine.supervised.readout import Readout
from regretless._ground.errors import InputError
from regretless._ground.struct import Integers
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson

MOST_PASSES = 50
_WORTHWHILE = 0.998  # a pass must cut the held-out loss to this share
_PATIENCE = 2
_FEWEST_TO_SPLIT = 50  # with fewer rows, a held-out loss is mostly noise
_MOST_HELD_OUT = 20_000
_STRETCH = 1 << 16  # rows between chances for Ctrl-C


def admit(model: Supervised, lesson: Lesson, shuffles: bool = True) -> Batch:
    """A whole lesson encoded at once, since passes revisit it."""
    targets, weights = lesson.weighted()
    labelled, whole = model.admit(lesson, targets), slice(0, len(targets))
    encoder, block = model.encoder, lesson.block
    if (
        shuffles and block.columns.recipe.bins
    ):  # edges from a fair sample, and then the same for every row
        sample = np.random.default_rng(0).permutation(np.flatnonzero(labelled))
        encoder.bins.learn(block.dense[sample])
    batch = Batch(encoder.encode(block, whole, labelled), targets, model.classes.outputs)
    batch.weights = weights
    return batch


def fit(model: Supervised, batch: Batch, random: np.random.Generator) -> None:
    """Teach a new model. Only the first pass goes into its report."""
    order = random.permutation(np.flatnonzero(~np.isnan(batch.targets)))
    if not len(order):
        raise InputError("fit found 0 sample(s) with a target and a weight that is not zero")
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
    trial = Batch(batch.rows.take(held), batch.targets[held], model.classes.outputs)
    trial.weights = in_full(batch.weights, len(batch.rows))[held]
    model.restart()
    least, best = np.inf, (1, model.stream.learner.steady_options()[0])
    for passes in range(1, MOST_PASSES + 1):
        _make_pass(model, batch, random.permutation(taught), repeated=passes > 1)
        total, option = _best_steady(model, trial)
        if total < _WORTHWHILE * least:
            least, best = total, (passes, option)
        if passes >= best[0] + _PATIENCE:
            break
    return best


def review(model: Supervised, lesson: Lesson) -> None:
    """Learn a lesson, and keep the steady model that predicted it best beforehand."""
    batch = admit(model, lesson, shuffles=False)
    model.grow()
    option = _best_steady(model, batch)[1]
    model.run(batch)
    model.stream.learner.choose_steady(option)


def _best_steady(model: Supervised, batch: Batch) -> tuple[float, int]:
    """The least loss on these rows, and the option that has it. Near ties go to the trusted."""
    learner, loss = model.stream.learner, model.settings.loss_for(model.classes.outputs)
    labelled = ~np.isnan(batch.targets)
    weights = in_full(batch.weights, len(batch.rows))[labelled, 0]
    scores = np.empty((len(batch.rows), model.classes.outputs))
    least, best = np.inf, learner.steady_options()[0]
    for option in learner.steady_options():
        learner.choose_steady(option)
        losses = np.nan_to_num(batch.targets)
        Readout(learner, loss).apply(batch.rows, scores, True, losses)
        if (total := float(weights @ losses[labelled])) < _WORTHWHILE * least:
            least, best = total, option
    return least, best


def _make_pass(model: Supervised, batch: Batch, order: Integers, repeated: bool) -> None:
    batch.repeated = repeated
    for start in range(0, len(order), _STRETCH):
        batch.order, batch.ends_fit = (
            order[start : start + _STRETCH],
            start + _STRETCH >= len(order),
        )
        model.run(batch)
