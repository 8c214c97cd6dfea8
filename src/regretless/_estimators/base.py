"""What every estimator has in common as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from regretless._features.arrays import positions
from regretless._ground.errors import InputError, quoted

_EXAMPLE_PARTS = {
    "loss": "losses.Huber()",
    "rule": "rules.OGD()",
    "domain": "domains.Ball()",
    "model": "anomaly.KMeans()",
}


class OnlineEstimator(BaseEstimator):
    """An estimator that builds its model, kept in ``_dicts``, on the first call that needs one."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def set_params(self, **params: Any) -> Self:
        """Change settings. A model that has learnt rows keeps its own until the next ``fit``."""
        settings = self.get_params(deep=False) | params
        for key in params:
            name, is_nested, _ = key.partition("__")
            if is_nested and name in settings and name in _EXAMPLE_PARTS:
                _require_part(key, name, settings[name])
        if not self.__sklearn_is_fitted__():
            self.__dict__.pop("_dicts", None)
        return super().set_params(**params)


def _require_part(key: str, name: str, part: Any) -> None:
    if not hasattr(part, "set_params"):
        advice = f"Give one first, such as {name}=regretless.{_EXAMPLE_PARTS[name]}"
        raise InputError(f"{key} needs a {name} object, and {name} is {quoted(part)}. {advice}")


def feature_names(names: Sequence[str]) -> NDArray[Any]:
    """``feature_names_in_``, which scikit-learn wants absent where columns have only positions."""
    if tuple(names) == positions(len(names)):
        raise AttributeError("this model was learnt from columns that have no names")
    return np.array(names, object)
