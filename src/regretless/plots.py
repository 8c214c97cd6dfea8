"""Pictures of convex and bandit results. They need Matplotlib: the extra ``plot``."""

from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._extras import require

if TYPE_CHECKING:
    from regretless._jobs.bandit.simulation import Simulation
    from regretless._jobs.convex.game import Equilibrium
    from regretless._jobs.convex.outcomes import RegretCurve
    from regretless._jobs.convex.tally import Solution
    from regretless.theory import ErrorCurve

__all__ = ["convergence", "double_descent", "regret", "simulations"]


def _axes(axes: Any, across: str, up: str) -> Any:
    if axes is None:
        require("matplotlib", extra="plot")
        from matplotlib import pyplot

        axes = pyplot.subplots(layout="constrained")[1]
    axes.set(xlabel=across, ylabel=up, xscale="log")
    axes.grid(alpha=0.3)
    return axes


def regret(curve: "RegretCurve", axes: Any = None) -> Any:
    """Measured regret beside its bounds, from ``Learner.trace``. Returns the Matplotlib axes."""
    axes = _axes(axes, "rounds", "total regret")
    lines = {
        "the rule's theorem": (curve.bound, ":"),
        "certificate": (curve.certificate, "--"),
        "measured": (curve.regret, "-"),
    }
    for label, (values, style) in lines.items():
        if np.isfinite(values).any():
            axes.plot(curve.rounds, values, style, label=label)
    if curve.regret.min() > 0:
        axes.set_yscale("log")
    else:  # a learner that follows drift has negative regret
        axes.set_yscale("symlog", linthresh=np.abs(curve.regret).max() / 100 or 1.0)
    axes.legend()
    return axes


def convergence(
    result: "Solution | Equilibrium", label: str | None = None, axes: Any = None
) -> Any:
    """The certified gap of ``minimize`` or ``solve_game``, or the value if there is no gap.

    Returns the Matplotlib axes. Pass them in again to compare runs.
    """
    steps, gaps = result.history[:, 0], result.history[:, -1]
    has_gap = not np.isnan(gaps).all()
    values = gaps if has_gap else result.history[:, 1]
    axes = _axes(axes, "steps", "certified gap" if has_gap else "value")
    axes.plot(steps, values, label=label)
    if has_gap and (gaps > 0).any():
        axes.set_yscale("log")
    if label:
        axes.legend()
    return axes


def double_descent(
    curve: "ErrorCurve", expected: "ErrorCurve | None" = None, axes: Any = None
) -> Any:
    """Test and training error by the number of features, optionally over the closed form.

    Returns the Matplotlib axes.
    """
    axes = _axes(axes, "features", "mean squared error")
    if expected is not None:
        axes.plot(expected.features, expected.test_error, "k", linewidth=1, label="closed form")
    errors, spread = curve.test_error, curve.standard_error
    (line,) = axes.plot(curve.features, errors, ".-" if spread.any() else "-", label="test")
    band = (np.maximum(errors - 2 * spread, errors / 3), errors + 2 * spread)
    axes.fill_between(curve.features, *band, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.plot(curve.features, curve.train_error, "--", label="training")
    axes.axvline(curve.rows, color="grey", linestyle=":", label="features = rows")
    axes.set_yscale("log")
    # The training error falls to zero, and would stretch the axis over thirty decades.
    if (shown := errors[np.isfinite(errors) & (errors > 0)]).size:
        axes.set_ylim(shown.min() / 10, shown.max() * 3)
    axes.legend()
    return axes


def simulations(*results: "Simulation", axes: Any = None) -> Any:
    """The mean regret of each ``Bandit.simulate``, in a band that holds 90% of its runs.

    Returns the Matplotlib axes.
    """
    axes = _axes(axes, "rounds", "total regret")
    axes.set_xscale("linear")
    for own in results:
        settings = [f"{k}={v:g}" for k, v in own.rule.get_params().items() if v is not None]
        bound = [] if own.bound is None else [f"(bound {own.bound:,.0f})"]
        name = " ".join([type(own.rule).__name__, *settings, *bound])
        (line,) = axes.plot(own.rounds, own.mean, label=name)
        band = np.quantile(own.regret, [0.05, 0.95], axis=0)
        axes.fill_between(own.rounds, *band, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.legend()
    return axes
