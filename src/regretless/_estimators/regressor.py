"""``Regressor``: the supervised job for numbers."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from regretless._estimators.supervised import SupervisedEstimator
from regretless._features.dicts import Row
from regretless._ground.struct import Floats
from regretless._jobs.supervised import predicting, weights
from regretless._jobs.targets import row_weights


class Regressor(RegressorMixin, SupervisedEstimator):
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
    >>> import numpy as np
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
        rates = predicting.predict(model := self._fitted(), model.block_to_score(X), live)[:, 0]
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
        return predicting.interval(self._fitted(), block, coverage, live, exposure)

    def predict_one(self, x: Row) -> float:
        """The live prediction for one dict."""
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        return dicts.predict(x)[0]

    def predict_interval_one(self, x: Row, coverage: float = 0.9) -> tuple[float, float]:
        """The ends of the interval around ``predict_one``."""
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        return dicts.interval(x, coverage)

    @property
    def coef_(self) -> Floats:
        """The steady model's weights in the columns' own units, shaped (features,)."""
        return weights.coefficients(self._fitted())[0]

    @property
    def intercept_(self) -> float:
        """The steady model's score when every column is 0."""
        return float(weights.intercept(self._fitted())[0])
