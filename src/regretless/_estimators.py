"""``Classifier`` and ``Regressor``: the supervised job with scikit-learn's and River's names."""

import os
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from regretless._features.blocks import to_block
from regretless._ground.files import replacing
from regretless._ground.struct import Floats
from regretless._jobs import fitting, records, weights
from regretless._jobs.one_by_one import OneByOne, Row
from regretless._jobs.report import Report, report_on
from regretless._jobs.settings import Settings, Task
from regretless._jobs.supervised import Supervised
from regretless._jobs.targets import Label
from regretless.domains import Domain
from regretless.losses import Loss
from regretless.rules import Rule


class _Estimator(BaseEstimator):
    _task: ClassVar[Task]
    _dicts: OneByOne  # set by the first call that needs a model

    def __init__(
        self,
        loss: Loss | str | None = None,
        rule: Rule | str | None = None,
        domain: Domain | None = None,
        l2: float = 0.0,
        fit_intercept: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.loss = loss
        self.rule = rule
        self.domain = domain
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    @classmethod
    def _around(cls, model: Supervised) -> Self:
        settings = dict(vars(model.settings))
        del settings["task"]
        estimator = cls(**settings, random_state=model.source.get("random_state", 0))
        estimator._dicts = OneByOne(model)
        return estimator

    def _new_model(self) -> Supervised:
        parts = (self.loss, self.rule, self.domain, self.l2, self.fit_intercept)
        return Supervised(Settings.resolve(self._task, *parts))

    def _started(self) -> OneByOne:
        if "_dicts" not in vars(self):
            self._dicts = OneByOne(self._new_model())
        return self._dicts

    def __sklearn_is_fitted__(self) -> bool:
        return "_dicts" in vars(self) and self._dicts.model.stream.ledger.rows > 0

    def _fitted(self) -> Supervised:
        if not self.__sklearn_is_fitted__():
            advice = "Call learn, partial_fit or fit first."
            raise NotFittedError(f"This {type(self).__name__} has learnt no rows yet. {advice}")
        return self._dicts.model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def set_params(self, **params: Any) -> Self:
        """Change settings. A model that has learnt rows keeps its own until the next ``fit``."""
        if not self.__sklearn_is_fitted__():
            self.__dict__.pop("_dicts", None)
        return super().set_params(**params)

    def _learn(self, X: Any, y: Any, classes: Any = None, keep: bool = True) -> Floats:
        model = self._started().model
        if records.are_dicts(X):
            return model.learn_rows(*records.admit(model, X, y, classes))
        return model.learn(model.prepare(X, y, classes), keep)

    def _predict(self, X: Any, live: bool) -> tuple[Floats, Floats]:
        model = self._fitted()
        if records.are_dicts(X):
            return model.predict_rows(records.encode(model, X), live)
        return model.predict(to_block(X, model.encoder.columns, learning=False), live)

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh and make shuffled passes, as many as pay on held-out rows.

        The report covers the first pass alone, as later ones predict rows already seen.
        """
        model, random = self._new_model(), np.random.default_rng(self.random_state)
        if records.are_dicts(X):
            rows, targets = records.admit(model, X, y)
        else:
            rows, targets = fitting.admit(model, model.prepare(X, y))
        fitting.fit(model, rows, targets, random)
        self._dicts = OneByOne(model)
        return self

    def learn_one(self, x: Row, y: Any) -> None:
        """Learn from one dict of column to value. A key may be absent or new."""
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        dicts.learn(x, y)

    def report(self) -> Report:
        """How the predictions have fared so far, with the regret certificate."""
        return report_on(self._started().model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to a file. ``regretless.load`` resumes from it exactly."""
        model = self._started().model
        if isinstance(self.random_state, int | None):
            model.source["random_state"] = self.random_state
        with replacing(path) as file:
            model.write(file)

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        columns = self._fitted().encoder.columns
        return columns.width if columns else 0

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The columns' names, if the model was learnt from tables or dicts."""
        columns = self._fitted().encoder.columns
        if columns is None or columns.source in ("array", "matrix"):
            raise AttributeError("this model was learnt from columns that have no names")
        return np.array(columns.names, object)

    @property
    def coef_names_(self) -> list[str]:
        """What each of ``coef_`` multiplies: numeric columns, then each ``column=value``."""
        return weights.coefficient_names(self._fitted())


class Regressor(RegressorMixin, _Estimator):
    """Online linear regression that needs no tuning or scaling.

    ``X`` is an array, a sparse matrix, a list of dicts, or a pandas, Polars or Arrow table with
    text columns and gaps. A row whose target is blank is predicted and not learnt.

    Parameters
    ----------
    loss
        From ``regretless.losses``. The default is ``Squared()``.
    rule
        From ``regretless.rules``: one textbook rule on the raw columns. The default is a pool of
        self-scaling learners, unless ``domain`` or ``fit_intercept`` calls for a rule.
    domain
        From ``regretless.domains``: where the weights, the intercept among them, must stay.
    l2
        Adds ``l2 / 2 * |weights|**2`` to each row's loss while learning.
    fit_intercept
        Whether the model has an intercept.
    random_state
        Seeds the shuffling in ``fit``. Nothing else is random.

    Examples
    --------
    >>> model = Regressor()
    >>> x = np.arange(100.0)[:, None] % 7
    >>> predictions = model.learn(x, 3 * x[:, 0] + 1)
    >>> model.predict([[10]]).round(2)
    array([31.])
    """

    _task = "regression"

    def learn(self, X: Any, y: Any) -> Floats:
        """Predict each row, then learn from it, in order. Returns those predictions."""
        return self._learn(X, y)[:, 0]

    def partial_fit(self, X: Any, y: Any) -> Self:
        """``learn``, returning the model."""
        self._learn(X, y, keep=False)
        return self

    def predict(self, X: Any, live: bool = False) -> Floats:
        """Predict with the steady model, or with the live mix that ``learn`` would use next."""
        return self._predict(X, live)[1][:, 0]

    def predict_one(self, x: Row) -> float:
        """The live prediction for one dict."""
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        return dicts.predict(x)[0]

    @property
    def coef_(self) -> Floats:
        """The steady model's weights in the columns' own units, shaped (features,)."""
        return weights.coefficients(self._fitted())[0]

    @property
    def intercept_(self) -> float:
        """The steady model's score when every column is 0."""
        return float(weights.intercept(self._fitted())[0])


class Classifier(ClassifierMixin, _Estimator):
    """Online linear classification, for two classes or many, that needs no tuning or scaling.

    It takes the same ``X`` and parameters as ``Regressor``; the default loss is ``Logistic()``.
    Labels are text, whole numbers or booleans, and a new one adds a class.

    Examples
    --------
    >>> model = Classifier()
    >>> for _ in range(20):
    ...     model.learn_one({"sky": "grey", "wind": 30}, "rain")
    ...     model.learn_one({"sky": "blue", "wind": 5}, "dry")
    >>> model.predict_one({"sky": "grey", "wind": 25})
    'rain'
    """

    _task = "classification"

    def learn(self, X: Any, y: Any, classes: Any = None) -> Floats:
        """Predict each row, then learn from it, in order.

        Returns those probabilities, a column for each of ``classes_``. The labels in ``y`` and
        ``classes`` are registered before the first row.
        """
        predictions = self._learn(X, y, classes)
        return self._dicts.model.probabilities(predictions)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """``learn``, returning the model."""
        self._learn(X, y, classes, keep=False)
        return self

    def predict(self, X: Any, live: bool = False) -> NDArray[Any]:
        """The likeliest label of each row."""
        return self.classes_[self.predict_proba(X, live).argmax(axis=1)]

    def predict_proba(self, X: Any, live: bool = False) -> Floats:
        """Probabilities from the steady model, or from the live mix that ``learn`` uses."""
        return self._fitted().probabilities(self._predict(X, live)[1])

    def decision_function(self, X: Any) -> Floats:
        """The steady model's scores: one for each class, or for two just the second's log-odds."""
        scores = self._predict(X, live=False)[0]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba_one(self, x: Row) -> dict[Label, float]:
        """The live probability of each class for one dict. Empty until a label has been seen."""
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        chances, labels = dicts.predict(x), dicts.model.classes.labels
        if len(labels) == 2:
            return {labels[0]: 1 - chances[0], labels[1]: chances[0]}
        return (
            dict(zip(labels, chances, strict=True))
            if len(labels) > 2
            else dict.fromkeys(labels, 1.0)
        )

    def predict_one(self, x: Row) -> Label | None:
        """The likeliest label for one dict, or None until a label has been seen."""
        chances = self.predict_proba_one(x)
        return max(chances, key=chances.__getitem__, default=None)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        declared = "_dicts" in vars(self) and self._dicts.model.classes.labels
        return np.array(declared or self._fitted().classes.labels)

    @property
    def coef_(self) -> Floats:
        """The steady model's weights in the columns' own units, shaped (scores, features)."""
        return weights.coefficients(self._fitted())

    @property
    def intercept_(self) -> Floats:
        """The steady model's scores when every column is 0."""
        return weights.intercept(self._fitted())


def estimator_for(model: Supervised) -> Classifier | Regressor:
    return (Classifier if model.classifies else Regressor)._around(model)
