"""A supervised model fed one dict at a time."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regretless._engine.supervised.batch import NO_WEIGHTS, Batch
from regretless._engine.supervised.intervals import calibrate, level_for, surround
from regretless._engine.supervised.linear_loop import Stream, play, record
from regretless._engine.supervised.whole import Whole
from regretless._features.dicts import Row, require_dict
from regretless._features.standing import NAMED_MORE, StandingRow
from regretless._ground.jit import bind
from regretless._jobs.supervised import predicting
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.predicting import NO_EXPOSURES
from regretless._jobs.targets import LARGEST_TARGET


class OneByOne:
    """Most dicts take a shortcut to the same kernels that batches use. The rest are a batch."""

    _standing: StandingRow
    _target: Any  # views of the batch that holds it
    _prediction: Any

    def __init__(self, model: Supervised) -> None:
        self.model = model
        self._lowest = max(model.settings.loss.lowest_target, -LARGEST_TARGET)
        self._classifies = model.classifies
        self._stream: Stream | None = None  # the one that the shortcut was made for

    def learn(self, row: Row, y: Any, weight: Any = None) -> None:
        model = self.model
        try:
            if (self._stream and self._stream is model.stream) or self._open():
                if self._classifies:
                    self._target[0] = model.classes.targets[y]
                else:
                    self._target[0] = y if self._lowest <= y <= LARGEST_TARGET else None
                if (weight is not None or self._is_weighted) and not self._weigh(weight):
                    raise ValueError
                made = self._fill(row, True)
                if made == NAMED_MORE:
                    self._grow()
                if made and self._play():
                    self._record()
                    if not self._classifies:
                        self._calibrate()
                    return
        except (KeyError, TypeError, ValueError):
            pass  # a new class, a blank, or an error that the checks below will name
        require_dict(row)
        model.learn(model.prepare([row], [y], None, weight), keep=False)
        self._spell(row)

    def predict(self, row: Row) -> Sequence[float]:
        """The live prediction for each output. It is overwritten by the next call."""
        model = self.model
        is_open = (self._stream and self._stream is model.stream) or self._open()
        if is_open and self._fill(row, False):
            self._target[0] = math.nan
            self._play()
            return self._prediction
        require_dict(row)
        block = model.block([row])
        if not model.rows:
            return [model.settings.loss.predict(0.0)] * model.classes.outputs
        self._spell(row)
        return list(predicting.predict(model, block, live=True)[0].tolist())

    def interval(self, row: Row, coverage: float) -> tuple[float, float]:
        """The ends of the interval around the live prediction."""
        model, level = self.model, level_for(coverage)
        if self.predict(row) is not getattr(self, "_prediction", None):  # it went the long way
            if not model.rows:
                return model.settings.loss.lowest_target, math.inf
            block = model.block([row])
            lower, upper = predicting.interval(model, block, coverage, True, None)[0].tolist()
            return lower, upper
        self._surround(level, True)
        return self._ends.item(0), self._ends.item(1)

    def __reduce__(self) -> Any:
        return type(self), (self.model,)

    def _open(self) -> bool:
        """Aim the shortcut at the model as it now is, if it can take one."""
        model = self.model
        if model.waiting or not StandingRow.suits(model.encoder):
            return False
        if not hasattr(self, "_standing") or self._standing.encoder is not model.encoder:
            self._standing = StandingRow(model.encoder)
        self._standing.lay_out()
        self._fill, self._stream = self._standing.fill, (stream := model.stream)
        self._batch = batch = Batch(self._standing.rows, np.zeros(1), model.classes.outputs)
        self._target, self._prediction = batch.targets.data, batch.predictions.ravel().data
        self._is_weighted = False
        stream.learner.reserve(len(batch.rows.slots))
        self._play = bind(play, stream.learner, batch)
        self._record = bind(record, stream.ledger, stream.evidence, batch)
        if not self._classifies:
            self._calibrate = bind(calibrate, stream.intervals, batch)
            self._given, self._ends = (
                (stream.intervals, batch.rows, batch.predictions),
                np.empty((1, 2)),
            )
            vars(self).pop("_surround", None)
        return True

    @cached_property
    def _surround(self) -> Callable[..., None]:
        """Compiled only for those who ask."""
        return bind(surround, *self._given, NO_EXPOSURES, self._ends)

    def _spell(self, row: Row) -> None:
        """After a dict has gone the long way, which may have changed the columns."""
        if hasattr(self, "_standing") and self._standing.spell(row):
            self._stream = None

    def _grow(self) -> None:
        """Make room for the slots that the standing row has just named."""
        self.model.grow()
        if self._stream is not self.model.stream:
            target, weights = self._target[0], self._batch.weights
            self._open()
            self._target[0], self._batch.weights, self._is_weighted = target, weights, True

    def _weigh(self, weight: Any) -> bool:
        if weight is None:
            self._batch.weights, self._is_weighted = NO_WEIGHTS, False
        elif 0 < weight <= LARGEST_TARGET and not isinstance(self.model.stream.learner, Whole):
            self._batch.weights, self._is_weighted = np.array([[weight, 1]], float), True
        else:
            return False
        return True
