"""``Classifier`` and ``Regressor``: the supervised job with scikit-learn's and River's names."""

import os
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from regretless._base import OnlineEstimator
from regretless._engine.batch import Batch
from regretless._features.columns import Block
from regretless._features.recipe import Recipe
from regretless._ground.files import replacing
from regretless._ground.struct import Floats
from regretless._jobs import fitting, hindsight, records, weights
from regretless._jobs.explanation import explain
from regretless._jobs.one_by_one import OneByOne, Row
from regretless._jobs.outcomes import Hindsight
from regretless._jobs.report import Report, report_on
from regretless._jobs.settings import Settings, Task
from regretless._jobs.supervised import Supervised
from regretless._jobs.targets import Label, row_weights
from regretless.domains import Domain
from regretless.losses import Loss
from regretless.rules import Rule


class _Estimator(OnlineEstimator):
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
        *,
        l1: float = 0.0,
        categorical: Sequence[str | int] | None = None,
        text: Sequence[str | int] | None = None,
        interact: Sequence[tuple[str | int, str | int]] | Literal["all"] | None = None,
        bins: int | None = None,
        by: str | int | None = None,
        delay: float | str | timedelta = 0,
        time: str | int | None = None,
        date_order: str | None = None,
        hash_bits: int | None = None,
    ) -> None:
        self.loss = loss
        self.rule = rule
        self.domain = domain
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.l1 = l1
        self.categorical = categorical
        self.text = text
        self.interact = interact
        self.bins = bins
        self.by = by
        self.delay = delay
        self.time = time
        self.date_order = date_order
        self.hash_bits = hash_bits

    @classmethod
    def _around(cls, model: Supervised) -> Self:
        settings = dict(vars(model.settings))
        del settings["task"]
        recipe = dict(vars(settings.pop("recipe")))
        if recipe.pop("all_pairs"):
            recipe["interact"] = "all"
        settings |= {
            name: list(v) if isinstance(v, tuple) else v for name, v in recipe.items() if v
        }
        estimator = cls(**settings, random_state=model.source.get("random_state", 0))
        estimator._dicts = OneByOne(model)
        return estimator

    def _new_model(self, exposure: Any = None) -> Supervised:
        loss = "poisson" if self.loss is None and exposure is not None else self.loss
        recipe = Recipe.of(
            self.categorical,
            self.text,
            self.interact,
            self.bins,
            self.by,
            self.time,
            self.date_order,
        )
        parts = (loss, self.rule, self.domain, self.l2, self.fit_intercept, self.l1)
        return Supervised(Settings.resolve(self._task, *parts, recipe, self.delay, self.hash_bits))

    def _started(self, exposure: Any = None) -> OneByOne:
        if "_dicts" not in vars(self) or (
            exposure is not None and not self.__sklearn_is_fitted__()
        ):
            self._dicts = OneByOne(self._new_model(exposure))
        return self._dicts

    def __sklearn_is_fitted__(self) -> bool:
        return "_dicts" in vars(self) and self._dicts.model.stream.ledger.rows > 0

    def _fitted(self) -> Supervised:
        if not self.__sklearn_is_fitted__():
            advice = "Call learn, partial_fit or fit first."
            raise NotFittedError(f"This {type(self).__name__} has learnt no rows yet. {advice}")
        return self._dicts.model

    def _learn(
        self, X: Any, y: Any, classes: Any, weights: Any, exposure: Any, keep: bool = True
    ) -> Floats:
        model = self._started(exposure).model
        if weights is None and exposure is None and records.are_plain(model, X):
            return model.learn_rows(*records.admit(model, X, y, classes))
        lesson = model.prepare(records.as_table(model, X), y, classes, weights, exposure)
        return model.learn(lesson, keep)

    def _block(self, X: Any) -> Block:
        return self._fitted().block(records.as_table(self._fitted(), X))

    def _predict(self, X: Any, live: bool) -> tuple[Floats, Floats]:
        model = self._fitted()
        if records.are_plain(model, X):
            return model.predict_rows(records.encode(model, X), live)
        return model.predict(self._block(X), live)

    def _fit(self, X: Any, y: Any, weights: Any, exposure: Any) -> Self:
        model = self._new_model(exposure)
        if weights is None and exposure is None and records.are_plain(model, X):
            batch = Batch(*records.admit(model, X, y), model.classes.outputs)
        else:
            lesson = model.prepare(records.as_table(model, X), y, None, weights, exposure)
            batch = fitting.admit(model, lesson)
        fitting.fit(model, batch, np.random.default_rng(self.random_state))
        self._dicts = OneByOne(model)
        return self

    def explain(self, X: Any) -> Any:
        """A table of what each column adds to each row's steady score. Each row sums to its score.

        ``(base)`` is the score of a typical row, and the other shares are measured from it. With
        more than two classes, the score is that of the row's likeliest class. The table is pandas
        if ``X`` is, and otherwise Polars.
        """
        import polars as pl

        model, block = self._fitted(), self._block(X)
        names, shares = explain(model, block, model.predict(block)[0].argmax(axis=1))
        if hasattr(X, "iloc"):
            return type(X)(shares, columns=names, index=X.index)
        return pl.DataFrame(shares, names, orient="row")

    def learn_one(self, x: Row, y: Any, sample_weight: Any = None, exposure: Any = None) -> None:
        """Learn from one dict of column to value. A key may be absent or new."""
        if sample_weight is not None or exposure is not None:
            self._learn([x], [y], None, sample_weight, exposure, keep=False)
            return
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        dicts.learn(x, y)

    def report(self) -> Report:
        """How the predictions have fared so far, with the regret certificate."""
        return report_on(self._started().model)

    def hindsight(
        self,
        X: Any,
        y: Any,
        domain: Domain | None = None,
        tolerance: float | None = None,
        passes: int = 500,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Hindsight:
        """Bracket the exact regret, given again all the rows learnt, in any order.

        The comparators are the report's, unless ``domain`` gives a set of raw weights. The search
        stops when the bracket is ``tolerance`` wide, a row, or after ``passes`` over the rows.
        """
        read = hindsight.reader_of(self._fitted(), X, y, sample_weight, exposure)
        return hindsight.hindsight(self._fitted(), read, domain, tolerance, passes)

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
    l1
        Adds ``l1 * sum(|weights|)``, which makes useless weights exactly 0.
    categorical, text
        Columns to read as categories, or as words. Dates and prose are recognised unaided.
    interact
        Pairs of columns to cross, or ``"all"``.
    bins
        Gives each numeric column up to this many bins, with edges learnt from the stream.
    by
        A column of keys. Each key gets its own model on top of the shared one.
    delay, time
        Each label arrives this many rows late or, given a ``time`` column, this long after.
    date_order
        ``"dmy"`` or ``"mdy"``, for dates that could be either.
    hash_bits
        Categories after the first 4,096 share ``2**hash_bits`` weights. The default is 20.

    Examples
    --------
    >>> model = Regressor()
    >>> x = np.arange(100.0)[:, None] % 7
    >>> predictions = model.learn(x, 3 * x[:, 0] + 1)
    >>> model.predict([[10]]).round(2)
    array([31.])
    """

    _task = "regression"

    def learn(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Floats:
        """Predict each row, then learn from it, in order. Returns those predictions.

        ``exposure`` is how long each count was at risk. The model then learns a rate, by default
        with the Poisson loss, and its predictions are that rate times the exposure.
        """
        return self._learn(X, y, None, sample_weight, exposure)[:, 0]

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """``learn``, returning the model."""
        self._learn(X, y, None, sample_weight, exposure, keep=False)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Start afresh and make shuffled passes, as many as pay. The report covers the first."""
        return self._fit(X, y, sample_weight, exposure)

    def predict(self, X: Any, live: bool = False, exposure: Any = None) -> Floats:
        """Predict with the steady model, or with the live mix that ``learn`` would use next."""
        rates = self._predict(X, live)[1][:, 0]
        return rates if exposure is None else rates * row_weights(exposure, len(rates), "exposure")

    def predict_interval(
        self, X: Any, coverage: float = 0.9, live: bool = False, exposure: Any = None
    ) -> Floats:
        """The (rows, 2) ends of intervals around ``predict``, wider where errors have been larger.

        In the long run they hold the target for a share ``coverage`` of the rows. They are infinite
        until ``1 / (1 - coverage)`` rows have been learnt.
        """
        block = self._block(X)
        exposure = None if exposure is None else row_weights(exposure, len(block), "exposure")
        return self._fitted().interval(block, coverage, live, exposure)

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

    def learn(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Floats:
        """Predict each row, then learn from it, in order.

        Returns those probabilities, a column for each of ``classes_``. The labels in ``y`` and
        ``classes`` are registered before the first row.
        """
        predictions = self._learn(X, y, classes, sample_weight, None)
        return self._dicts.model.probabilities(predictions)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """``learn``, returning the model."""
        self._learn(X, y, classes, sample_weight, None, keep=False)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh and make shuffled passes, as many as pay. The report covers the first."""
        return self._fit(X, y, sample_weight, None)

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
