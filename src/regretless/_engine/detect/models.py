"""The models of normality, as users choose them."""

from dataclasses import dataclass
from numbers import Integral

from regretless._ground.errors import InputError
from regretless._part import Part


class Model(Part):
    """A description of normal rows, and a distance from it."""

    def require_count(self, name: str, most: int) -> None:
        """Insist that the setting ``name`` is None or a whole number from 1 to ``most``."""
        value = getattr(self, name)
        if value is not None and not (isinstance(value, Integral) and 1 <= int(value) <= most):
            wanted = f"a whole number from 1 to {most}"
            raise InputError(f"{type(self).__name__}: {name} must be {wanted}, not {value!r}")


@dataclass
class Gaussian(Model):
    """The Mahalanobis distance under one Gaussian, which orders rows as its density does.

    Used alone, it gives ``Detector.log_density`` and ``Detector.level_set``.
    """


@dataclass
class PCA(Model):
    """The distance from a row to the span of the leading principal components.

    Parameters
    ----------
    components
        How many. By default, enough for 90% of the variance. At least one is always left out.
    """

    components: int | None = None

    def check(self) -> None:
        self.require_count("components", 256)


@dataclass
class KMeans(Model):
    """The distance from a row to the nearest centres.

    Parameters
    ----------
    k
        With ``k`` centres, the distance is to the nearest. By default there are up to 32, which
        share the rows about evenly, and the distance is to the nearest two, so that a small
        cluster of anomalies cannot vouch for itself.
    """

    k: int | None = None

    def check(self) -> None:
        self.require_count("k", 256)


@dataclass
class Autoencoder(Model):
    """The reconstruction error of a network with three hidden layers, trained by AdaGrad.

    Parameters
    ----------
    code
        The width of the middle layer. By default a third of the columns, from 1 to 8.
    hidden
        The width of the layers on either side of it.
    step
        AdaGrad's base step.
    """

    code: int | None = None
    hidden: int = 16
    step: float = 0.1

    def check(self) -> None:
        self.require_count("code", 256)
        self.require("hidden")
        self.require_count("hidden", 256)
        self.require("step")


@dataclass
class Scores(Model):
    """No model: the one column already holds scores, and high means odd."""
