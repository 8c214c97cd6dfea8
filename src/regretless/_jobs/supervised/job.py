"""The state of one supervised model, and how it learns from a batch."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any

import numpy as np

from regretless._engine.supervised.batch import Batch
from regretless._engine.supervised.intervals import Intervals, calibrate, level_for
from regretless._engine.supervised.linear_loop import NumericStream, Stream, play, record
from regretless._engine.supervised.readout import Readout
from regretless._engine.supervised.whole import needs_whole_gradients
from regretless._features.blocks import to_block, unchecked_block
from regretless._features.columns import NO_COLUMNS, Block
from regretless._features.dicts import are_dicts
from regretless._features.encoder import Encoder
from regretless._ground.errors import InputError, RowError
from regretless._ground.struct import Floats, Mask
from regretless._ground.threads import Beside
from regretless._jobs.chunks import chunks, small_chunks, tapered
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
        #: It goes up whenever the columns or the stream may have been replaced.
        self.edition = 0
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
    def intervals(self) -> Intervals:
        assert isinstance(self.stream, NumericStream)
        return self.stream.intervals

    @property
    def classifies(self) -> bool:
        return self.settings.loss.classifies

    def block(self, data: Any) -> Block:
        """Check any kind of ``X`` to predict, changing nothing."""
        return to_block(data, self.encoder.columns, False, self.settings.recipe)

    def block_to_score(self, data: Any) -> Block:
        """For ``predicting.predict`` and ``scores``, which finish its checks as they go."""
        return unchecked_block(data, self.encoder.columns, False, self.settings.recipe, None)

    def prepare(
        self, data: Any, y: Any, classes: Any = None, weights: Any = None, exposures: Any = None
    ) -> Lesson:
        """Check a whole call, changing nothing."""
        targets, columns, recipe = self.read_targets(y), self.encoder.columns, self.settings.recipe
        if not are_dicts(data):
            block = to_block(data, columns, True, recipe)
            return self.lesson(block, targets, classes, weights, exposures)
        # Only dicts that teach may bring new keys, so their targets are checked first.
        blank = Block(NO_COLUMNS, np.empty((len(data), 0)))
        lesson = self.lesson(blank, targets, classes, weights, exposures)
        return self.with_block(lesson, to_block(data, columns, True, recipe, lesson.teaches()))

    def with_block(self, lesson: Lesson, block: Block) -> Lesson:
        if block.group_keys is not None:
            self.encoder.groups.require_room(block.group_keys)
        return lesson._replace(block=block)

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
        return self.with_block(lesson, block)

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

        def encode(part: slice) -> Batch:
            batch = Batch(self.encoder.encode(block, part, labelled[part]), targets[part], outputs)
            batch.weights = weights[part]
            if intervals:
                batch.ends, batch.level = intervals[1][part], level_for(intervals[0])
            return batch

        if self.waiting:
            for part in chunks(block):
                times = None if block.times is None else block.times[part]
                self._run_late(self.waiting, batch := encode(part), times, part.start)
                if keep:
                    predictions[part] = batch.predictions.T
        elif len(block):
            parts = tapered(list(small_chunks(block, outputs, 0, len(block))))
            self._run_all(parts, encode, predictions)
        if keep and lesson.exposures is not None:
            predictions *= lesson.exposures[:, None]
        return predictions

    def _run_all(
        self, parts: list[slice], encode: Callable[[slice], Batch], predictions: Floats
    ) -> None:
        """While one batch plays, a second thread records the last and encodes the next."""

        def tidy(played: tuple[Batch, slice] | None, following: slice | None) -> Batch | None:
            if played:
                batch, part = played
                self._record(batch)
                if len(predictions):
                    predictions[part] = batch.predictions.T
            return following and encode(following)

        batch: Any = encode(parts[0])
        played = None
        try:
            for part, following in zip_longest(parts, parts[1:]):
                self.grow()
                with Beside(partial(tidy, played, following), offered=len(parts) > 1) as beside:
                    played = batch, part
                    self._play(batch, part.start)
                    batch = beside.result()
        finally:
            tidy(played, None)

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
        top = int(labelled.argmax()) if len(labelled) else 0
        first = lesson.block.dense[top : top + 1][0] if len(labelled) and labelled[top] else None
        self.edition += lesson.block.columns is not self.encoder.columns
        self.encoder.adopt(lesson.block.columns, first)
        self.grow()
        return labelled

    def set_classes(self, classes: Classes) -> None:
        if classes is not self.classes:
            self.encoder.expect_outputs(classes.outputs)
            self._reshape(classes)

    def grow(self) -> None:
        """Make room for every column and slot that the encoder knows."""
        if self.encoder.shape(self.classes.outputs) != self._shape:
            self._reshape(self.classes)

    def _reshape(self, classes: Classes) -> None:
        shape = self.encoder.shape(classes.outputs)
        self.settings.require_room(shape)
        if shape == self._shape and classes.labels[:1] == self.classes.labels[:1]:
            self.classes = classes  # a second class, for which the one score was waiting
            return
        if "stream" in vars(self) and (self.stream.learner.rows or self.rows):
            stream = self.settings.stream(shape)
            if classes is not self.classes:
                self.stream.regroup(classes.regrouping(self.classes))
                if self.waiting:
                    self.waiting.regroup(classes, self.classes)
            stream.inherit(self.stream)
            self.stream = stream
        else:
            vars(self).pop("stream", None)
        self.classes, self._shape, self.edition = classes, shape, self.edition + 1

    def restart(self) -> None:
        """Forget all that was learnt, but keep the columns, vocabulary and classes."""
        vars(self).pop("stream", None)
        self.edition += 1
        self._reshape(self.classes)

    def run(self, batch: Batch, first_row: int = 0) -> None:
        """Play a batch, and record it unless it is ``repeated``."""
        self.grow()
        try:
            self._play(batch, first_row)
        finally:
            if not batch.repeated:
                self._record(batch)

    def _play(self, batch: Batch, first_row: int) -> None:
        """However it ends, the batch's order is left as the rows that were played."""
        learner, order = self.stream.learner, batch.order
        learner.reserve(batch.longest_tail)
        batch.order = order[: play(learner, batch)]
        batch.restore_issued()
        if len(batch.order) < len(order):
            raise RowError(first_row + int(order[len(batch.order)]), None, _OVERFLOW)

    def _record(self, batch: Batch) -> None:
        stream = self.stream
        record(stream.ledger, stream.evidence, batch)
        if isinstance(stream, NumericStream):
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
