"""A supervised model fed one dict at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from regretless._engine.supervised.batch import NO_WEIGHTS, Batch
from regretless._engine.supervised.intervals import calibrate, level_for, surround
from regretless._engine.supervised.linear_loop import play, record
from regretless._engine.supervised.whole import Whole
from regretless._features.dicts import Row, require_dict
from regretless._features.shortcut import TROUBLE
from regretless._features.standing import NAMED_MORE, StandingRow
from regretless._ground.jit import bind
from regretless._jobs.supervised import predicting
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.predicting import NO_EXPOSURES
from regretless._jobs.targets import LARGEST_TARGET

_FIRST_ROOM = 64  # for loose entries


class OneByOne:
    """Most dicts take a shortcut to the same kernels that batches use. The rest are a batch."""

    _target: Any  # views of the batch that holds it
    _surround: Callable[[int, bool], None] | None

    def __init__(self, model: Supervised) -> None:
        self.model = model
        self._lowest = max(model.settings.loss.lowest_target, -LARGEST_TARGET)
        self._classifies, self._room = model.classifies, _FIRST_ROOM
        self._standing: StandingRow | None = None
        self._prediction: Any = None
        self._coverage = math.nan
        self._edition = -1  # of the model that the shortcut was made for

    def learn(self, row: Row, y: Any, weight: Any = None) -> None:
        model = self.model
        try:
            if self._edition == model.edition or self._open():
                if self._classifies:
                    self._target[0] = model.classes.targets[y]
                else:
                    self._target[0] = y if self._lowest <= y <= LARGEST_TARGET else None
                if (weight is not None or self._is_weighted) and not self._weigh(weight):
                    raise ValueError
                made = self._fill(row, True)
            else:
                made = False
        except (KeyError, *TROUBLE):
            made = False  # a new class, a blank, or an error that the checks below will name
        if made == NAMED_MORE:
            self._grow(row)
        if made and self._play():
            self._record()
            if not self._classifies:
                self._calibrate()
        elif type(row) is not dict and isinstance(row, Mapping):
            self.learn(dict(row), y, weight)
        else:
            self._expect(row)
            model.learn(model.prepare([row], [y], None, weight), keep=False)

    def predict(self, row: Row) -> Sequence[float]:
        """The live prediction for each output. It is overwritten by the next call."""
        try:
            if (self._edition == self.model.edition or self._open()) and self._fill(row, False):
                self._predict()
                return self._prediction
        except TROUBLE:
            pass
        if type(row) is not dict and isinstance(row, Mapping):
            return self.predict(dict(row))
        self._expect(row)
        block = (model := self.model).block([row])
        if not model.rows:
            return [model.settings.loss.predict(0.0)] * model.classes.outputs
        return list(predicting.predict(model, block, live=True)[0].tolist())

    def interval(self, row: Row, coverage: float) -> tuple[float, float]:
        """The ends of the interval around the live prediction."""
        if coverage != self._coverage:
            self._level, self._coverage = level_for(coverage), coverage
        if self.predict(row) is self._prediction:
            (self._surround or self._bind_surround())(self._level, True)
            return self._ends[0], self._ends[1]
        if not (model := self.model).rows:
            return model.settings.loss.lowest_target, math.inf
        lower, upper = predicting.interval(model, model.block([row]), coverage, True, None)[0]
        return float(lower), float(upper)

    def __reduce__(self) -> Any:
        return type(self), (self.model,)

    def _expect(self, row: Row) -> None:
        """Before a dict goes the long way, which may be for its size."""
        require_dict(row)
        if len(row) > self._room:
            self._room, self._edition = 1 << len(row).bit_length(), -1

    def _open(self) -> bool:
        """Aim the shortcut at the model as it now is, if it can take one."""
        model, standing = self.model, self._standing
        if model.waiting or not StandingRow.suits(encoder := model.encoder):
            return False
        if not (standing and standing.serves(encoder, self._room)):
            standing = self._standing = StandingRow(encoder, self._room)
        self._fill, stream = standing.fill, model.stream
        self._batch = batch = Batch(standing.rows, np.zeros(1), model.classes.outputs)
        self._target, self._prediction = batch.targets.data, batch.predictions.ravel().data
        self._is_weighted = False
        stream.learner.reserve(len(batch.rows.slots))
        unlabelled = batch.alike()
        unlabelled.targets = np.full(1, np.nan)
        self._play, self._predict = (bind(play, stream.learner, own) for own in (batch, unlabelled))
        self._record = bind(record, stream.ledger, stream.evidence, batch)
        if not self._classifies:
            self._calibrate = bind(calibrate, model.intervals, batch)
            self._surround = None
        self._edition = model.edition
        return True

    def _bind_surround(self) -> Callable[[int, bool], None]:
        """It is compiled only for those who ask."""
        batch, ends = self._batch, np.empty((1, 2))
        self._ends: Any = ends[0].data
        given = self.model.intervals, batch.rows, batch.predictions, NO_EXPOSURES, ends
        self._surround = bind(surround, *given)
        return self._surround

    def _grow(self, row: Any) -> None:
        """Make room for the slots that the standing row has just named."""
        assert self._standing
        self._standing.name_news(row)
        self.model.grow()
        if self._edition != self.model.edition:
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
