"""``Detector``: the detection job with scikit-learn's and River's names."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from regretless._estimators.base import OnlineEstimator, feature_names
from regretless._features.dicts import Row
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Mask
from regretless._jobs.detect import frozen
from regretless._jobs.detect.findings import Findings, Incident, Reason, Verdict
from regretless._jobs.detect.intake import Intake
from regretless._jobs.detect.job import Detection
from regretless._jobs.detect.one_by_one import OneByOne
from regretless._jobs.detect.report import DetectorReport, report_on
from regretless._jobs.detect.settings import Settings


class Detector(OutlierMixin, OnlineEstimator):
    """Anomaly detection without labels: few alarms, at a known rate, each with a reason.

    ``X`` is an array, a sparse matrix, a list of dicts, or a table with text columns and gaps.
    Scores from ``learn`` and ``score_one`` are high for odd rows, as in River. ``score_samples``,
    ``decision_function`` and ``predict`` are low for odd rows, as in scikit-learn.

    Parameters
    ----------
    rate
        The share of rows that may be alarms: by default 0.01, or 0.002 with ``time``. With
        ``time`` it may be a budget such as ``"2/day"`` or ``"1/week"``.
    model
        From ``regretless.anomaly``, or its name: ``gaussian``, ``pca``, ``kmeans``,
        ``autoencoder``, or ``scores`` for a column of ready scores. A list is pooled, and the
        default pools the first three. A scikit-learn or PyOD detector supplies the scores itself.
    time
        The column of timestamps, which makes the rows a time series.
    by
        A column of keys. Each key is watched on its own, with a budget of its own.
    trim
        The share of the rows that fitting may leave out as anomalies.
    accept_after
        The rows after which an open incident becomes the new normal: by default 2,000, or for a
        time series ten days' worth, from 200 to 2,000.
    random_state
        Seeds the split in ``fit`` and the models' starting points.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> X[400, 1] = 9
    >>> found = Detector().learn(X)
    >>> int(found.score[100:].argmax()) + 100, bool(found.alarm[400])
    (400, True)
    """

    _dicts: OneByOne  # set by the first call that needs a model
    _scorer: Any  # another library's fitted detector, or None

    def __init__(
        self,
        rate: float | str | None = None,
        model: Any = None,
        time: str | None = None,
        by: str | None = None,
        trim: float = 0.2,
        accept_after: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.rate = rate
        self.model = model
        self.time = time
        self.by = by
        self.trim = trim
        self.accept_after = accept_after
        self.random_state = random_state

    @classmethod
    def _around(cls, detection: Detection) -> Self:
        own = detection.settings
        model = list(own.members) if len(own.members) > 1 else own.members[0]
        detector = cls(own.budget, model, own.time, own.by, own.trim, own.accept_after, own.seed)
        detector._dicts, detector._scorer = OneByOne(detection), None
        return detector

    def _new(self) -> tuple[Detection, Any]:
        scorer = self.model if hasattr(self.model, "fit") else None
        if scorer is not None and (self.time or self.by):
            raise InputError("with a time or a key, put the scores in a column: model='scores'")
        seed: Any = self.random_state
        if isinstance(seed, np.random.RandomState | np.random.Generator):
            seed = np.random.default_rng(seed).integers(1 << 31)
        rest = (self.rate, self.time, self.by, self.trim, self.accept_after, seed)
        return Detection(
            Settings.resolve(self.model if scorer is None else "scores", *rest)
        ), scorer

    def _started(self) -> Detection:
        if "_dicts" not in vars(self):
            detection, self._scorer = self._new()
            self._dicts = OneByOne(detection)
        return self._dicts.detection

    def __sklearn_is_fitted__(self) -> bool:
        return "_dicts" in vars(self) and self._dicts.detection.rows > 0

    def _fitted(self) -> Detection:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Detector has seen no rows yet. Call learn or fit first.")
        return self._dicts.detection

    def _unkeyed(self) -> Detection:
        """For attributes: ``dir`` and notebooks read them all, and allow only AttributeError."""
        detection = self._fitted()
        if detection.settings.time or detection.settings.by:
            raise AttributeError("with a time or a key, rows are scored only in their stream")
        return detection

    def _asked(self, X: Any) -> tuple[Detection, Intake]:
        detection = self._fitted()
        frozen.monitor_of(detection)
        return detection, detection.prepare(scored(self._scorer, X), learning=False)

    def learn(self, X: Any) -> Findings:
        """Score each row, then learn from it, in order.

        Returns each row's ``score``, ``p_value`` and ``alarm``, and the ``incidents`` that ended.
        """
        detection = self._started()
        return detection.learn(detection.prepare(scored(self._scorer, X)))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """``learn``, returning the detector. ``y`` is ignored."""
        self.learn(X)
        return self

    def learn_one(self, x: Row) -> Verdict:
        """``learn`` for one dict. A key may be absent or new."""
        return self._for_dicts().learn(x)

    def score_one(self, x: Row) -> float:
        """The score that ``learn_one`` would give a dict now. High is odd. Nothing changes."""
        return self._for_dicts().score(x)

    def _for_dicts(self) -> OneByOne:
        if "_dicts" not in self.__dict__:
            self._started()
        if self._scorer is not None:
            raise InputError(f"a {type(self._scorer).__name__} takes batches, so use learn")
        return self._dicts

    def fit(self, X: Any, y: Any = None, calibration: Any = None) -> Self:
        """Start afresh: fit to some rows with trimming, and set the threshold on the others.

        Give rows known to be normal as ``calibration`` to set it on those. ``y`` is ignored.
        With ``time`` or ``by`` this is ``learn`` from a fresh start.
        """
        detection, scorer = self._new()
        if self.time or self.by:
            detection.learn(detection.prepare(X))
        else:
            if scorer is not None and not _is_fitted(scorer):
                if calibration is None:
                    parts = frozen.split(np.shape(X)[0], detection.settings)
                    X, calibration = (_safe_indexing(X, part) for part in parts)
                scorer = clone(scorer).fit(X)
            intake = detection.prepare(scored(scorer, X))
            detection.admit(intake)
            clean = None
            if calibration is not None:
                clean = detection.prepare(scored(scorer, calibration), learning=False)
            frozen.fit(detection, intake, clean)
        self._dicts, self._scorer = OneByOne(detection), scorer
        return self

    def score_samples(self, X: Any) -> Floats:
        """The negated score of each row, so low is odd. Nothing is learnt."""
        return -frozen.scores(*self._asked(X))

    def decision_function(self, X: Any) -> Floats:
        """``score_samples(X) - offset_``, which is negative for an alarm."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """-1 for each row whose p-value is at most the rate, and 1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def p_values(self, X: Any) -> Floats:
        """Conformal p-values: how often a normal row scores at least as high."""
        return frozen.p_values(*self._asked(X))

    def explain(self, X: Any) -> list[Reason]:
        """For each row, the columns that make it oddest, with the values seen and expected."""
        if self._fitted() and self._scorer is not None:
            raise InputError(f"a {type(self._scorer).__name__} gives scores, but no reasons")
        return frozen.reasons(*self._asked(X))

    def log_density(self, X: Any) -> Floats:
        """``ln p(x)`` in the columns' own units, for ``model="gaussian"``."""
        return frozen.log_density(*self._asked(X))

    def level_set(self, X: Any, tau: float) -> Mask:
        """Whether each row has ``p(x) <= tau``. ``tau`` is a density, so it depends on units."""
        if not tau > 0:
            raise InputError(f"tau must be above 0, not {tau!r}")
        return self.log_density(X) <= np.log(tau)

    def open_incidents(self) -> list[Incident]:
        """The incidents that have not ended, as they stand."""
        return self._started().open_incidents()

    def report(self) -> DetectorReport:
        """Rows, alarms and incidents so far, and whether the detector is still warming up."""
        return report_on(self._started())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to a file. ``regretless.load`` resumes from it exactly.

        The file holds rows of your data: for each key, the sample of up to 2,048 that the models
        are refitted to, and up to 512 of an open incident. Keep it as private as the data.
        """
        detection = self._started()
        if self._scorer is not None:
            cause = f"a model file holds no code, so it cannot hold a {type(self._scorer).__name__}"
            raise InputError(f"{cause}. Pickle this detector instead")
        detection.save(path)

    @property
    def offset_(self) -> float:
        """The ``score_samples`` below which a row is an alarm. Minus infinity while warming up."""
        return -frozen.threshold(self._unkeyed())

    @property
    def centres_(self) -> Floats:
        """The k-means centres' numeric columns, in their own units."""
        normality = frozen.monitor_of(self._unkeyed()).normality
        return normality.coordinates.numbers_at(normality.centres.positions())

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        detection = self._fitted()
        own = detection.columns.width + bool(detection.settings.time) + bool(detection.settings.by)
        return getattr(self._scorer, "n_features_in_", own)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The columns' names, the time and the key first, if they came from tables or dicts."""
        detection = self._fitted()
        if self._scorer is not None:
            return self._scorer.feature_names_in_
        settings = detection.settings
        return feature_names(
            [*filter(None, (settings.time, settings.by)), *detection.columns.names]
        )


def _is_fitted(scorer: Any) -> bool:
    if hasattr(scorer, "decision_scores_") or not hasattr(scorer, "__sklearn_tags__"):
        return hasattr(scorer, "decision_scores_")  # PyOD's mark of a fitted detector
    try:
        check_is_fitted(scorer)
    except NotFittedError:
        return False
    return True


def scored(scorer: Any, X: Any) -> Any:
    """``X``, or another library's scores of it, turned so that high is odd."""
    if scorer is None:
        return X
    if not np.shape(X)[0]:
        return np.empty(0)
    if hasattr(scorer, "decision_scores_"):
        return scorer.decision_function(X)
    if hasattr(scorer, "score_samples"):
        return -scorer.score_samples(X)
    if hasattr(scorer, "decision_function") and _is_fitted(scorer):
        return -scorer.decision_function(X)
    raise InputError(f"this {type(scorer).__name__} cannot score new rows. Is it fitted?")
