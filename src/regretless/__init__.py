"""Online learning that needs no tuning, and says how far it is from the best fixed model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regretless import anomaly, domains, losses, rules
    from regretless._detector import Detector
    from regretless._estimators import Classifier, Regressor
    from regretless._ground.errors import InputError
    from regretless._jobs.bandit.bandit import Bandit, Choice
    from regretless._jobs.bandit.offline import evaluate_policy
    from regretless._jobs.blend.blender import Blender
    from regretless._jobs.portfolio.portfolio import Portfolio
    from regretless._jobs.report import Report
    from regretless._loading import load
    from regretless._plots.experts import plot_simulations, plot_wealth, plot_weights

__version__ = "0.1.0"
__all__ = [
    "Bandit",
    "Blender",
    "Choice",
    "Classifier",
    "Detector",
    "InputError",
    "Portfolio",
    "Regressor",
    "Report",
    "anomaly",
    "domains",
    "evaluate_policy",
    "load",
    "losses",
    "plot_simulations",
    "plot_wealth",
    "plot_weights",
    "rules",
]

# Names load on first use: scikit-learn takes a second to import, and --help needs no Numba.
_HOMES = {
    "Bandit": "_jobs.bandit.bandit",
    "Blender": "_jobs.blend.blender",
    "Choice": "_jobs.bandit.bandit",
    "Classifier": "_estimators",
    "Detector": "_detector",
    "InputError": "_ground.errors",
    "Portfolio": "_jobs.portfolio.portfolio",
    "Regressor": "_estimators",
    "Report": "_jobs.report",
    "evaluate_policy": "_jobs.bandit.offline",
    "load": "_loading",
    "plot_simulations": "_plots.experts",
    "plot_wealth": "_plots.experts",
    "plot_weights": "_plots.experts",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES.get(name, name)}")
    globals()[name] = value = getattr(module, name) if name in _HOMES else module
    return value


def __dir__() -> list[str]:
    return __all__
