"""What ``Classifier`` and ``Regressor`` share."""

import os
import warnings
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning, NotFittedError

from regretless._estimators.base import OnlineEstimator, feature_names
from regretless._features.columns import Block
from regretless._features.dicts import Row
from regretless._features.recipe import Recipe
from regretless._ground.struct import Floats
from regretless._jobs.convex.outcomes import Hindsight
from regretless._jobs.supervised import fitting, hindsight, weights
from regretless._jobs.supervised.explanation import explainer_of
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.one_by_one import OneByOne
from regretless._jobs.supervised.report import Report, report_on
from regretless._jobs.supervised.settings import Settings, Task
from regretless.domains import Domain
from regretless.losses import Loss
from regretless.rules import Rule


class SupervisedEstimator(OnlineEstimator):
    """The supervised job behind a constructor that only stores its arguments."""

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

    def _twin(self, model: Supervised) -> Self:
        """An estimator with these parameters, around another model."""
        twin: Self = clone(self)
        twin._dicts = OneByOne(model)
        return twin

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
        return "_dicts" in vars(self) and self._dicts.model.rows > 0

    def _fitted(self) -> Supervised:
        if not self.__sklearn_is_fitted__():
            advice = "Call learn, partial_fit or fit first."
            raise NotFittedError(f"This {type(self).__name__} has learnt no rows yet. {advice}")
        return self._dicts.model

    def _learn(
        self, X: Any, y: Any, classes: Any, weights: Any, exposure: Any, keep: bool = True
    ) -> Floats:
        model = self._started(exposure).model
        return model.learn(model.prepare(X, y, classes, weights, exposure), keep)

    def _block(self, X: Any) -> Block:
        return self._fitted().block(X)

    def _fit(self, X: Any, y: Any, weights: Any, exposure: Any) -> Self:
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()"
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        model = self._new_model(exposure)
        batch = fitting.admit(model, model.prepare(X, y, None, weights, exposure))
        fitting.fit(model, batch, np.random.default_rng(self.random_state))
        self._dicts = OneByOne(model)
        return self

    def explain(self, X: Any) -> Any:
        """A table of what each column adds to each row's steady score. Each row sums to its score.

        ``(base)`` is the score of a typical row, and the other shares are measured from it. With
        more than two classes, the score is that of the row's likeliest class. The table is pandas
        if ``X`` is, and otherwise Polars.
        """
        block, explainer = self._block(X), explainer_of(self._fitted())
        shares = explainer.shares(self._fitted(), block)
        if hasattr(X, "iloc"):
            return type(X)(shares.T, columns=explainer.names, index=X.index, copy=False)
        import polars as pl

        return pl.DataFrame(list(map(pl.Series, explainer.names, shares, strict=True)))

    def learn_one(self, x: Row, y: Any, sample_weight: Any = None, exposure: Any = None) -> None:
        """Learn from one dict of column to value. A key may be absent or new."""
        if exposure is not None:
            self._learn([x], [y], None, sample_weight, exposure, keep=False)
            return
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        dicts.learn(x, y, sample_weight)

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
        model.save(path)

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        columns = self._fitted().encoder.columns
        return columns.width if columns else 0

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The columns' names, if the model was learnt from tables or dicts."""
        columns = self._fitted().encoder.columns
        return feature_names(columns.names if columns else ())

    @property
    def coef_names_(self) -> list[str]:
        """What each of ``coef_`` multiplies: numeric columns, then each ``column=value``."""
        return weights.coefficient_names(self._fitted())
