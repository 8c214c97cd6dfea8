"""The estimators as subclasses of River's bases too, so a dict passes through no wrapper."""

import os
import pickle
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from river import base
from river.utils.dataframe import into_frame, to_native_frame, to_native_series

from regretless import _loading
from regretless._estimators import classifier, detector, regressor
from regretless._estimators.supervised import SupervisedEstimator
from regretless._features.dicts import Row
from regretless._features.tables import to_frame
from regretless._features.values import is_gap
from regretless._ground.errors import InputError, quoted
from regretless._jobs.detect.findings import Verdict
from regretless._jobs.targets import as_column, factorise, row_weights


class _Sized:
    @property
    def _raw_memory_usage(self) -> int:
        """River would follow references, which lead from a kernel to the whole interpreter."""
        return len(pickle.dumps(self, pickle.HIGHEST_PROTOCOL))

    def __dir__(self) -> Any:
        """scikit-learn's reads every property, and so would pickle the model."""
        return object.__dir__(self)


class _Supervised(_Sized, SupervisedEstimator):
    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:  # type: ignore[override]
        """Learn from one dict, with the weight ``w``. A key may be absent or new."""
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        if dicts.model.encoder.columns is None and isinstance(x, Mapping):
            # The first row orders the columns, and so the rounding. Its own order must not count.
            x = {key: x[key] for key in sorted(x, key=str)}
        if w == 1.0:
            dicts.learn(x, y)
        else:
            super().learn_one(x, y, w)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """The same as ``learn_one`` on each row of a table. A column may be absent or new."""
        rows, model, cuts = self._rows(X), self._started().model, self._cuts(y)
        if not cuts:
            self._learn(rows, y, None, w, None, keep=False)
            return
        model.prepare(rows, y, None, w)  # a bad row stops every piece
        y, w = as_column(y)[0], None if w is None else row_weights(w, len(rows))
        for start, stop in pairwise([0, *cuts, len(rows)]):
            weights = None if w is None else w[start:stop]
            self._learn(rows[start:stop], y[start:stop], None, weights, None, keep=False)

    def _cuts(self, y: Any) -> list[int]:
        """The rows at which a mini-batch must be split."""
        return []

    def _rows(self, X: Any) -> Any:
        """A table as it is if it has just the model's columns, and otherwise as dicts."""
        frame, columns = to_frame(X), self._started().model.encoder.columns
        if columns is None:
            return frame[sorted(frame.columns)]
        if set(frame.columns) == set(columns.names):
            return frame
        return frame.to_dicts() or pl.DataFrame(schema=columns.names)


class Regressor(_Supervised, regressor.Regressor, base.Regressor):
    """``regretless.Regressor``, with the same parameters and methods, as a River regressor.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> error = evaluate.progressive_val_score(datasets.TrumpApproval(), Regressor(), metrics.MAE())
    >>> error.get() < 0.5
    True
    """

    def predict_many(self, X: Any) -> Any:
        """``predict_one`` for each row, as a series of the same library as ``X``."""
        if self.__sklearn_is_fitted__():
            predictions = self.predict(self._rows(X), live=True)
        else:
            predictions = np.full(len(X), self.predict_one({}))
        return to_native_series(predictions, name=None, like=into_frame(X))


class Classifier(_Supervised, classifier.Classifier, base.Classifier):
    """``regretless.Classifier``, with the same parameters and methods, as a River classifier."""

    _multiclass = True

    def predict_proba_many(self, X: Any) -> Any:
        """``predict_proba_one`` for each row, as a table of the same library as ``X``."""
        return to_native_frame(self._chances(X), like=into_frame(X))

    def predict_many(self, X: Any) -> Any:
        """``predict_one`` for each row, as a series of the same library as ``X``."""
        chances = self._chances(X) or {None: np.ones(len(X))}
        labels = np.array(list(chances))[np.argmax(list(chances.values()), axis=0)]
        return to_native_series(labels.tolist(), name=None, like=into_frame(X))

    def _chances(self, X: Any) -> dict[Any, Any]:
        labels = self._started().model.classes.labels
        if self.__sklearn_is_fitted__() and len(labels) > 1:
            return dict(zip(labels, self.predict_proba(self._rows(X), live=True).T, strict=True))
        each = [self.predict_proba_one(x) for x in to_frame(X).iter_rows(named=True)]
        return {label: [row[label] for row in each] for label in (each[0] if each else ())}

    def _cuts(self, y: Any) -> list[int]:
        """Where new labels come, since a batch would register them before its first row."""
        labelled, known = factorise(y), self._started().model.classes.targets
        new = [code for code, label in enumerate(labelled.distinct) if label not in known]
        return sorted({int((labelled.codes == code).argmax()) for code in new} - {0})


class Detector(_Sized, detector.Detector, base.AnomalyDetector):
    """``regretless.Detector``, with the same parameters and methods, as a River anomaly detector.

    ``score_one`` is high for odd rows. It is near 0 for a typical row, and may be negative.
    """

    def learn_one(self, x: Row) -> Verdict:
        """Score one dict, then learn from it. A key may be absent or new."""
        dicts = self._for_dicts()
        if not dicts.detection.rows and self._is_blank(x):
            return Verdict(0.0, 1.0, False)
        return dicts.learn(x)

    def score_one(self, x: Row) -> float:
        """The score that ``learn_one`` would give a dict now. Nothing changes."""
        dicts = self._for_dicts()
        return 0.0 if not dicts.detection.rows and self._is_blank(x) else dicts.score(x)

    def _is_blank(self, x: Row) -> bool:
        """Such a row is passed over at the start of a stream, when there is nothing to watch."""
        own = (self.time, self.by)
        return isinstance(x, Mapping) and all(key in own or is_gap(x[key]) for key in x)

    def learn_many(self, X: Any) -> None:
        """The same as ``learn_one`` on each row of a table. A column may be absent or new."""
        frame, columns = to_frame(X), self._started().encoder.columns
        names = set(frame.columns) - {self.time, self.by}
        if len(frame):
            self.learn(frame if not columns or names == set(columns.names) else frame.to_dicts())


def load(path: str | os.PathLike[str]) -> Any:
    """``regretless.load``, giving a River estimator."""
    plain = _loading.load(path)
    for kind in (Classifier, Regressor, Detector):
        if issubclass(kind, type(plain)):
            estimator: Any = kind()
            vars(estimator).update(vars(plain))
            return estimator
    name = quoted(os.fspath(path), 200)
    raise InputError(f"{name} holds a {type(plain).__name__}. Open it with regretless.load")
