"""What losses, domains and rules have in common."""

import dataclasses
import math
from numbers import Real
from typing import Any, Self

from regretless._ground.errors import InputError


@dataclasses.dataclass
class Part:
    """A dataclass of numeric settings whose methods compile on demand.

    Inside a kernel each setting is a float, and ``None`` reads as NaN.
    """

    def __post_init__(self) -> None:
        self.check()

    def check(self) -> None:
        """Raise ``InputError`` if a setting is out of range."""

    def require(self, name: str, low: float = 0.0, high: float = math.inf) -> None:
        """Insist that the setting ``name`` lies strictly between ``low`` and ``high``."""
        value = getattr(self, name)
        if not (isinstance(value, Real) and low < float(value) < high):
            limits = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
            raise InputError(f"{type(self).__name__}: {name} must be {limits}, not {value!r}")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name, as scikit-learn's ``clone`` and searches ask for them."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings in place, after checking them."""
        if unknown := settings.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no setting {min(unknown)!r}")
        vars(self).update(vars(dataclasses.replace(self, **settings)))
        return self
