"""What every estimator has in common as a scikit-learn estimator."""

from typing import Any, Self

from sklearn.base import BaseEstimator


class OnlineEstimator(BaseEstimator):
    """An estimator that builds its model, kept in ``_dicts``, on the first call that needs one."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def set_params(self, **params: Any) -> Self:
        """Change settings. A model that has learnt rows keeps its own until the next ``fit``."""
        if not self.__sklearn_is_fitted__():
            self.__dict__.pop("_dicts", None)
        return super().set_params(**params)
