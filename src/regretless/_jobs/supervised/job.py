"""The state of one supervised model, and how it learns from a batch."""

from functools import cached_property
from typing import Any

import numpy as np

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.intervals import calibrate, level_for
from regretless._engine.supervised.linear_loop import Stream, play, record
from regretless._engine.supervised.readout import Readout
from regretless._engine.supervised.whole import needs_whole_gradients
from regretless._features.blocks import to_block
from regretless._features.columns import Block, Columns
from regretless._features.dicts import are_dicts
from regretless._features.encoder import Encoder
from regretless._ground.errors import InputError, RowError
from regretless._ground.struct import Floats, Mask
from regretless._ground.threads import Background
from regretless._jobs.chunks import chunks
from regretless._jobs.saved import EstimatorJob, State
from regretless._jobs.supervised.classes import Classes
from regretless._jobs.supervised.delay import Waiting
from regretless._jobs.supervised.lesson import Lesson
from regretless._jobs.supervised.settings import Settings
from regretless._jobs.targets import (
    LARGEST_TARGET,
    Labelled,
    factorise,
    numeric_targets,
    row_weights,
)

_OVERFLOW = (
    "the numbers overflowed, so learning stopped before this row. Use a smaller step, scale the "
    "columns, or leave the rule unset: the default needs neither"
)


class Supervised(EstimatorJob):
    """Every check comes before any change, so bad input leaves the model as it was."""

    kind, settings_type = "supervised", Settings
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.encoder = Encoder(settings.rule is None, settings.hash_bits)
        self.waiting = Waiting(settings.delay) if settings.delay else None
        self.classes = Classes([])
        self.passes = 1
        self.source = {}
        self._shape = self.encoder.shape(1)
        self._readout: tuple[tuple[Stream, int], Readout] | None = None

    @cached_property
    def stream(self) -> Stream:
        """Made on first use, when its shape is likelier to be known."""
        return self.settings.stream(self._shape)

    @property
    def rows(self) -> int:
        return self.stream.ledger.rows if "stream" in vars(self) else 0

    @property
    def classifies(self) -> bool:
        return self.settings.loss.classifies

    def block(self, data: Any) -> Block:
        """Check any kind of ``X`` to predict, changing nothing."""
        return to_block(data, self.encoder.columns, False, self.settings.recipe)

    def prepare(
        self, data: Any, y: Any, classes: Any = None, weights: Any = None, exposures: Any = None
    ) -> Lesson:
        """Check a whole call, changing nothing."""
        targets, teaches = self.read_targets(y), None
        if are_dicts(data):
            blank = Block(Columns("dict"), np.empty((len(data), 0)))
            teaches = ~np.isnan(
                self.lesson(blank, targets, classes, weights, exposures).weighted()[0]
            )
        block = to_block(data, self.encoder.columns, True, self.settings.recipe, teaches)
        return self.lesson(block, targets, classes, weights, exposures)

    def lesson(
        self, block: Block, y: Labelled | Floats, classes: Any, weights: Any, exposures: Any
    ) -> Lesson:
        rule = self.settings.rule
        is_weighted = weights is not None or exposures is not None
        if is_weighted and rule and needs_whole_gradients(rule, self.settings.domain):
            pair = f"{type(rule).__name__} on a {type(self.settings.domain).__name__}"
            raise InputError(f"{pair} takes no sample weights or exposure")
        weights = None if weights is None else row_weights(weights, len(block))
        if isinstance(y, Labelled) and weights is not None and len(y.codes) == len(weights):
            y = y.only(weights > 0)
        if exposures is not None:
            if self.classifies:
                raise InputError("exposure is for counts, and this is a classifier")
            exposures = row_weights(exposures, len(block), "exposure")
        lesson = Lesson(block, *self.check_targets(y, len(block), classes), weights, exposures)
        if exposures is not None:
            for row in np.flatnonzero(np.abs(lesson.targets) > exposures * LARGEST_TARGET)[:1]:
                raise RowError(int(row), None, "a count above 0 needs an exposure above 0")
        if block.group_keys is not None:
            self.encoder.groups.require_room(block.group_keys)
        return lesson

    def read_targets(self, y: Any) -> Labelled | Floats:
        """The part of checking ``y`` that needs no state, so another thread may do it."""
        if self.classifies:
            return factorise(y)
        return numeric_targets(y, self.settings.loss.lowest_target)

    def check_targets(
        self, y: Labelled | Floats, rows: int, declared: Any = None
    ) -> tuple[Floats, Classes]:
        classes = self.classes
        if isinstance(y, Labelled):
            classes = classes.including(y, declared)
            self.settings.loss_for(classes.outputs)
            y = classes.encode(y)
        if len(y) != rows:
            raise InputError(f"X has {rows:,} rows, and y has {len(y):,}")
        return y, classes

    def learn(
        self, lesson: Lesson, keep: bool = True, intervals: tuple[float, Floats] | None = None
    ) -> Floats:
        """Predict each row, then learn it. Returns the predictions if asked to ``keep`` them.

        ``intervals`` is a coverage, and a (rows, 2) array to fill with each row's interval.
        """
        block, (targets, weights) = lesson.block, lesson.weighted()
        labelled, outputs = self.admit(lesson, targets), self.classes.outputs
        predictions = np.empty((len(block) * keep, outputs))
        batch = last = None
        with Background() as books:
            for part in chunks(block):
                rows = self.encoder.encode(block, part, labelled[part])
                # The books may still be reading the last batch, but not the one before it.
                batch, last = Batch(rows, targets[part], outputs, spent=last), batch
                batch.weights = weights[part]
                if intervals:
                    batch.ends, batch.level = intervals[1][part], level_for(intervals[0])
                if self.waiting:
                    times = None if block.times is None else block.times[part]
                    self._run_late(self.waiting, batch, times, part.start)
                else:
                    self.run(batch, part.start, books, is_last=part.stop == len(block))
                if keep:
                    predictions[part] = batch.predictions.T
        return (
            predictions * lesson.exposures[:, None]
            if keep and lesson.exposures is not None
            else predictions
        )

    def _run_late(self, waiting: Waiting, batch: Batch, times: Floats | None, first: int) -> None:
        before, filler = len(waiting.rows), np.nan if self.encoder.flags_gaps else 0.0
        both = waiting.schedule(batch, times, self.stream.learner.notes, filler)
        both.level = batch.level
        both.ends = np.empty((len(both.rows) if len(batch.ends) else 0, 2))
        try:
            self.run(both, first - before)
        finally:
            waiting.keep_unlabelled(both)
        batch.predictions[:] = both.predictions[:, before:]
        batch.ends[:] = both.ends[before:]

    def admit(self, lesson: Lesson, targets: Floats) -> Mask:
        """Take on a lesson's classes and columns. Returns which rows have a target."""
        self.set_classes(lesson.classes)
        labelled = ~np.isnan(targets)
        first = lesson.block.dense[labelled.argmax()] if labelled.any() else None
        self.encoder.adopt(lesson.block.columns, first)
        self.grow()
        return labelled

    def set_classes(self, classes: Classes) -> None:
        if classes is not self.classes:
            self.encoder.expect_outputs(classes.outputs)
            shape = self.encoder.shape(classes.outputs)
            if self.rows:
                stream = self.settings.stream(shape)
                self.stream.regroup(classes.regrouping(self.classes))
                stream.inherit(self.stream)
                if self.waiting:
                    self.waiting.regroup(classes, self.classes)
                self.classes, self._shape, self.stream = classes, shape, stream
            else:
                self.settings.require_room(shape)
                self.classes = classes
                self.restart()

    def restart(self) -> None:
        """Forget all that was learnt, but keep the columns, vocabulary and classes."""
        self._shape = self.encoder.shape(self.classes.outputs)
        vars(self).pop("stream", None)

    def grow(self) -> None:
        """Make room for every column and slot that the encoder knows."""
        shape = self.encoder.shape(self.classes.outputs)
        if shape != self._shape and self.rows:
            stream = self.settings.stream(shape)
            stream.inherit(self.stream)
            self._shape, self.stream = shape, stream
        elif shape != self._shape:
            self.settings.require_room(shape)
            self.restart()

    def run(
        self,
        batch: Batch,
        first_row: int = 0,
        books: Background | None = None,
        is_last: bool = True,
    ) -> None:
        """Play a batch and record it: in ``books``, while the next plays, if there is a next."""
        if books and self.encoder.shape(self.classes.outputs) != self._shape:
            books.wait()
        self.grow()
        stream, order = self.stream, batch.order
        stream.learner.reserve(batch.rows.longest_tail())
        batch.order = order[: play(stream.learner, batch)]
        batch.restore_issued()
        if books and not is_last:
            books.start(self._record, stream, batch)
        elif not batch.repeated:
            if books:
                books.wait()
            self._record(stream, batch)
        if len(batch.order) < len(order):
            raise RowError(first_row + int(order[len(batch.order)]), None, _OVERFLOW)

    def _record(self, stream: Stream, batch: Batch) -> None:
        record(stream.ledger, stream.evidence, batch)
        if not self.classifies:
            calibrate(stream.intervals, batch)

    def readout(self) -> Readout:
        moment = (self.stream, self.stream.learner.rows)
        if self._readout is None or self._readout[0] != moment:
            loss = self.settings.loss_for(self.classes.outputs)
            self._readout = moment, Readout(self.stream.learner, loss)
        return self._readout[1]

    def probabilities(self, predictions: Floats) -> Floats:
        """Predictions as one column for each class."""
        if len(self.classes.labels) == 2:
            return np.concatenate([1 - predictions, predictions], axis=1)
        if len(self.classes.labels) < 2:
            return np.ones((len(predictions), len(self.classes.labels)))
        return predictions

    def __getstate__(self) -> State:
        encoder, arrays = self.encoder.state()
        facts = {"classes": self.classes.labels, "passes": self.passes, "source": self.source}
        arrays |= self.waiting.state() if self.waiting else {}
        return facts | {"encoder": encoder}, arrays | self.stream.state("stream.")

    def __setstate__(self, state: State) -> None:
        facts, arrays = state
        self.classes, self.passes = Classes(facts["classes"]), int(facts["passes"])
        self.source = dict(facts["source"])
        self.encoder.restore(facts["encoder"], arrays)
        columns = self.encoder.columns
        if columns and (columns.recipe.by is None) != (self.settings.recipe.by is None):
            raise InputError("its columns and its settings disagree about by")
        self.restart()
        has_no_gram = self.stream.evidence.too_wide
        self.stream.restore(arrays, "stream.")
        self.stream.evidence.too_wide |= has_no_gram
        if not self.stream.ledger.is_sound():
            raise InputError("its record of losses is impossible")
        if self.waiting:
            labels = set(self.classes.targets.values()) if self.classifies else None
            self.waiting.restore(arrays, self._shape, labels)
