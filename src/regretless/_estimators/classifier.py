"""``Classifier``: the supervised job for labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from regretless._estimators.supervised import SupervisedEstimator
from regretless._features.dicts import Row
from regretless._ground.struct import Floats
from regretless._jobs.supervised import predicting, weights
from regretless._jobs.supervised.classes import Label


class Classifier(ClassifierMixin, SupervisedEstimator):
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
        return predicting.predict(
            model := self._fitted(), model.block_to_score(X), live, per_class=True
        )

    def decision_function(self, X: Any) -> Floats:
        """The steady model's scores: one for each class, or for two just the second's log-odds."""
        scores = predicting.scores(model := self._fitted(), model.block_to_score(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba_one(self, x: Row) -> dict[Label, float]:
        """The live probability of each class for one dict. Empty until a label has been seen."""
        try:
            dicts = self._dicts
        except AttributeError:
            dicts = self._started()
        chances, labels = dicts.predict(x), dicts.model.classes.labels
        if len(labels) == 2:
            (first, second), chance = labels, chances[0]
            return {first: 1.0 - chance, second: chance}
        if len(labels) > 2:
            return dict(zip(labels, chances, strict=True))
        if labels and isinstance(labels[0], bool):  # its opposite is known before it is seen
            return {labels[0]: 1 - chances[0], not labels[0]: chances[0]}
        return dict.fromkeys(labels, 1.0)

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
