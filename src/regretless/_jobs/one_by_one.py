"""A supervised model fed one dict at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless._engine.batch import Batch
from regretless._engine.linear_loop import Stream, play, record
from regretless._features.dicts import Record, Shortcut, encode_record, to_record
from regretless._ground.jit import entry_point
from regretless._jobs.supervised import Overflow, Supervised
from regretless._jobs.targets import LARGEST_TARGET, Classes, numeric_target

Row = Mapping[Any, Any]


class OneByOne:
    """Familiar dicts take a shortcut to the same kernel that batches use."""

    def __init__(self, model: Supervised) -> None:
        self.model = model
        self._lowest = max(model.settings.loss.lowest_target, -LARGEST_TARGET)
        self._classifies = model.classifies
        self._stream: Stream | None = None  # the one that the shortcut was made for

    def learn(self, row: Row, y: Any) -> None:
        model, classes = self.model, self.model.classes
        try:
            if self._classifies:
                target = classes.targets[y]
            else:
                target = y if self._lowest <= y <= LARGEST_TARGET else None
        except (KeyError, TypeError, ValueError):
            target = None
        if type(target) is not float:
            target, classes = self._check_target(y)
        if classes is not model.classes or self._take_shortcut(row, target) is None:
            checked = to_record(row, model.encoder.columns)
            model.set_classes(classes)
            self._play(row, checked, target)

    def predict(self, row: Row) -> Sequence[float]:
        """The live prediction for each output. It is overwritten by the next call."""
        return self._take_shortcut(row, math.nan) or self._play(
            row, to_record(row, self.model.encoder.columns), math.nan
        )

    def __reduce__(self) -> Any:
        return type(self), (self.model,)

    def _check_target(self, y: Any) -> tuple[float, Classes]:
        model = self.model
        if not self._classifies:
            return numeric_target(y, model.settings.loss.lowest_target), model.classes
        targets, classes = model.check_targets(model.read_targets([y]), 1)
        return float(targets[0]), classes

    def _take_shortcut(self, row: Row, target: float) -> Sequence[float] | None:
        stream = self._stream
        if stream is not self.model.stream or not self._fill(row):
            return None
        self._target[0] = target
        if not self._run(stream.learner, self._batch):
            raise Overflow(0)
        if target == target:
            self._record(stream.ledger, stream.evidence, self._batch)
        return self._prediction

    def _play(self, row: Row, checked: Record, target: float) -> Sequence[float]:
        model, encoder = self.model, self.model.encoder
        rows = encode_record(checked, not math.isnan(target), encoder)
        batch = Batch(rows, np.array([target]), model.classes.outputs)
        model.run(batch)
        prediction: list[float] = batch.predictions[:, 0].tolist()
        if encoder.has_learnt and Shortcut.suits(row, checked, encoder, rows):
            if self._stream is model.stream and self._layout == (encoder.columns, row.keys()):
                self._shortcut.remember(row, rows)
            else:
                self._shortcut = Shortcut(row, encoder, rows)
                self._layout = (encoder.columns, set(row))
                self._fill, self._batch = self._shortcut.fill, batch
                self._target, self._prediction = batch.targets.data, batch.predictions.ravel().data
                self._stream = stream = model.stream
                self._run = entry_point(play, stream.learner, batch)
                self._record = entry_point(record, stream.ledger, stream.evidence, batch)
        return prediction
