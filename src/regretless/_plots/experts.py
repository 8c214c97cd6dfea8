"""Weights over time, wealth, and bandits' regret curves."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._ground.errors import InputError
from regretless._plots.canvas import canvas, label

if TYPE_CHECKING:
    from regretless._jobs.bandit.simulation import Simulation

_BANDS = 9  # named ones; the lighter columns share one more
_POINTS = 400


def plot_weights(
    path: str | os.PathLike[str],
    weights: Any,
    names: Sequence[str] | None = None,
    rows: int | None = None,
) -> None:
    """Draw a blend's weights over time, into a .png, .svg or .pdf file.

    Parameters
    ----------
    weights
        Shape (rows, experts), as ``learn(..., return_weights=True)`` returns them.
    names
        The experts' names, such as ``blender.experts_``.
    rows
        The length of the run, if ``weights`` holds only evenly spaced rows of it.
    """
    with canvas(path) as figure:
        axes = figure.subplots()
        _stack(axes, weights, names, rows)
        axes.set(title="Weight of each expert", xlabel="row")


def plot_wealth(
    path: str | os.PathLike[str],
    growths: Any,
    weights: Any,
    names: Sequence[str] | None = None,
    beside: dict[str, Any] | None = None,
) -> None:
    """Draw a portfolio's wealth above its allocation, into a .png, .svg or .pdf file.

    Parameters
    ----------
    growths, weights
        As ``learn(..., return_weights=True)`` returns them.
    names
        The assets' names, such as ``portfolio.assets_``.
    beside
        Other portfolios' growths, by name.
    """
    with canvas(path, height=7) as figure:
        top, bottom = figure.subplots(2, sharex=True)
        for place, (name, own) in enumerate({"this portfolio": growths, **(beside or {})}.items()):
            with np.errstate(over="ignore"):
                wealth = np.cumprod(np.concatenate([[1.0], own])).clip(1e-100, 1e100)
            style = {} if place else {"color": "black", "zorder": 3}
            top.plot(wealth, label=label(name), linewidth=1.2, **style)
        low, high = top.dataLim.intervaly
        top.set(title="Wealth, from 1", yscale="log" if high > 100 * low else "linear")
        top.legend(loc="upper left", bbox_to_anchor=(1, 1))
        _stack(bottom, weights, names, len(growths))
        bottom.set(title="Allocation", xlabel="period")


def plot_simulations(path: str | os.PathLike[str], *simulations: "Simulation") -> None:
    """Draw the mean regret of each ``Bandit.simulate``, into a .png, .svg or .pdf file."""
    with canvas(path) as figure:
        axes = figure.subplots()
        for own in simulations:
            settings = [f"{k}={v:g}" for k, v in own.rule.get_params().items() if v is not None]
            name = " ".join([type(own.rule).__name__, *settings])
            bound = "" if own.bound is None else f" (bound {own.bound:,.0f})"
            (line,) = axes.plot(own.rounds, own.mean, label=label(name) + bound)
            band = np.quantile(own.regret, [0.05, 0.95], axis=0)
            axes.fill_between(own.rounds, *band, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set(title="Mean regret, with the middle 90% of runs", xlabel="round", ylabel="regret")
        axes.legend(loc="upper left")


def _stack(axes: Any, weights: Any, names: Sequence[str] | None, rows: int | None) -> None:
    weights = np.asarray(weights, float)
    if (
        weights.ndim != 2
        or not weights.size
        or (names is not None and len(names) != weights.shape[1])
    ):
        raise InputError("to plot, weights needs some rows, and a column for each name")
    edges = np.linspace(0, len(weights), min(len(weights), _POINTS) + 1).astype(int)
    means = np.add.reduceat(weights, edges[:-1]) / np.diff(edges)[:, None]
    order = np.argsort(-means.sum(axis=0), kind="stable")
    bands = [means[:, k] for k in order[:_BANDS]]
    labels = [label(k if names is None else names[k]) for k in order[:_BANDS]]
    colours = [f"C{k}" for k in (0, 1, 2, 3, 4, 5, 6, 8, 9)][: len(bands)]  # C7 is grey
    if len(rest := order[_BANDS:]):
        bands.append(means[:, rest].sum(axis=1))
        labels.append(f"{len(rest):,} more")
        colours.append("0.85")
    places = edges * (rows or len(weights)) / len(weights)
    steps = [np.append(band, band[-1]) for band in bands]
    axes.stackplot(places, steps, labels=labels, colors=colours, step="post", linewidth=0)
    axes.set(xlim=(0, places[-1]), ylim=(0, 1))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), reverse=True)
