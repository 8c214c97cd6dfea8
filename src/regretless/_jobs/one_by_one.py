"""A supervised model fed one dict at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless._engine.batch import Batch
from regretless._engine.intervals import calibrate
from regretless._engine.linear_loop import Stream, play, record
from regretless._features.dicts import Record, Shortcut, encode_record, to_record
from regretless._ground.jit import bind
from regretless._jobs import records
from regretless._jobs.supervised import Supervised
from regretless._jobs.targets import LARGEST_TARGET

Row = Mapping[Any, Any]


class OneByOne:
    """Familiar dicts take a shortcut to the same kernel that batches use."""

    _shortcut: Shortcut
    _layout: tuple[Any, Any]  # the columns and the keys that it was made for
    _target: Any  # views of its batch
    _prediction: Any

    def __init__(self, model: Supervised) -> None:
        self.model = model
        self._lowest = max(model.settings.loss.lowest_target, -LARGEST_TARGET)
        self._classifies = model.classifies
        self._stream: Stream | None = None  # the one that the shortcut was made for

    def learn(self, row: Row, y: Any) -> None:
        model = self.model
        try:
            if self._stream is model.stream and self._fill(row):
                if self._classifies:
                    self._target[0] = model.classes.targets[y]
                else:
                    self._target[0] = y if self._lowest <= y <= LARGEST_TARGET else None
                if self._play():
                    self._record()
                    if not self._classifies:
                        self._calibrate()
                    return
        except (KeyError, TypeError, ValueError):
            pass  # a new class, a blank, or an error that the checks below will name
        if not records.are_plain(model, [row]) and isinstance(row, Mapping):
            model.learn(model.prepare(records.as_table(model, [row]), [y]), keep=False)
            return
        targets, classes = model.check_targets(model.read_targets([y]), 1)
        checked = to_record(row, model.encoder.columns)
        model.set_classes(classes)
        self._play_in_full(row, checked, float(targets[0]))

    def predict(self, row: Row) -> Sequence[float]:
        """The live prediction for each output. It is overwritten by the next call."""
        if self._stream is self.model.stream and self._fill(row):
            self._target[0] = math.nan
            if self._play():
                return self._prediction
        if not records.are_plain(self.model, [row]) and isinstance(row, Mapping):
            if not self.model.stream.ledger.rows:
                return [self.model.settings.loss.predict(0.0)] * self.model.classes.outputs
            block = self.model.block(records.as_table(self.model, [row]))
            return list(self.model.predict(block, live=True)[1][0].tolist())
        return self._play_in_full(row, to_record(row, self.model.encoder.columns), math.nan)

    def __reduce__(self) -> Any:
        return type(self), (self.model,)

    def _play_in_full(self, row: Row, checked: Record, target: float) -> Sequence[float]:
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
                self._fill, batch.unchecked = self._shortcut.fill, True
                self._target, self._prediction = batch.targets.data, batch.predictions.ravel().data
                self._stream = stream = model.stream
                self._play = bind(play, stream.learner, batch)
                self._record = bind(record, stream.ledger, stream.evidence, batch)
                if not self._classifies:
                    self._calibrate = bind(calibrate, stream.intervals, batch)
        return prediction
