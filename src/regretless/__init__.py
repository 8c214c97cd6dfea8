"""Online learning that needs no tuning, and says how far it is from the best fixed model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regretless import anomaly, domains, losses, plots, rules, theory
    from regretless._estimators.classifier import Classifier
    from regretless._estimators.detector import Detector
    from regretless._estimators.merging import fork, merge
    from regretless._estimators.regressor import Regressor
    from regretless._ground.errors import InputError
    from regretless._jobs.bandit.bandit import Bandit, Choice
    from regretless._jobs.bandit.offline import evaluate_policy
    from regretless._jobs.blend.blender import Blender
    from regretless._jobs.convex.checker import check_function
    from regretless._jobs.convex.game import solve_game
    from regretless._jobs.convex.learner import Learner
    from regretless._jobs.convex.minimize import minimize
    from regretless._jobs.portfolio.portfolio import Portfolio
    from regretless._jobs.supervised.report import Report
    from regretless._loading import load
    from regretless._pages.learning import learn_with_report

__version__ = "0.1.0"
__all__ = [
    "Bandit",
    "Blender",
    "Choice",
    "Classifier",
    "Detector",
    "InputError",
    "Learner",
    "Portfolio",
    "Regressor",
    "Report",
    "anomaly",
    "check_function",
    "domains",
    "evaluate_policy",
    "fork",
    "learn_with_report",
    "load",
    "losses",
    "merge",
    "minimize",
    "plots",
    "rules",
    "solve_game",
    "theory",
]

# Names load on first use: scikit-learn takes a second to import, and --help needs no Numba.
_HOMES = {
    "Bandit": "_jobs.bandit.bandit",
    "Blender": "_jobs.blend.blender",
    "Choice": "_jobs.bandit.bandit",
    "Classifier": "_estimators.classifier",
    "Detector": "_estimators.detector",
    "InputError": "_ground.errors",
    "Learner": "_jobs.convex.learner",
    "Portfolio": "_jobs.portfolio.portfolio",
    "Regressor": "_estimators.regressor",
    "Report": "_jobs.supervised.report",
    "check_function": "_jobs.convex.checker",
    "evaluate_policy": "_jobs.bandit.offline",
    "learn_with_report": "_pages.learning",
    "fork": "_estimators.merging",
    "load": "_loading",
    "merge": "_estimators.merging",
    "minimize": "_jobs.convex.minimize",
    "solve_game": "_jobs.convex.game",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES.get(name, name)}")
    globals()[name] = value = getattr(module, name) if name in _HOMES else module
    return value


def __dir__() -> list[str]:
    return __all__
