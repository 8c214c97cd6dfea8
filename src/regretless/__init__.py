"""Online learning that needs no tuning, and says how far it is from the best fixed model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regretless import anomaly, domains, losses, rules
    from regretless._detector import Detector
    from regretless._estimators import Classifier, Regressor
    from regretless._ground.errors import InputError
    from regretless._jobs.report import Report
    from regretless._loading import load

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "Detector",
    "InputError",
    "Regressor",
    "Report",
    "anomaly",
    "domains",
    "load",
    "losses",
    "rules",
]

# Names load on first use: scikit-learn takes a second to import, and --help needs no Numba.
_HOMES = {
    "Classifier": "_estimators",
    "Detector": "_detector",
    "InputError": "_ground.errors",
    "Regressor": "_estimators",
    "Report": "_jobs.report",
    "load": "_loading",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES.get(name, name)}")
    globals()[name] = value = getattr(module, name) if name in _HOMES else module
    return value


def __dir__() -> list[str]:
    return __all__
