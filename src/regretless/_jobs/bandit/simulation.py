"""Regret curves, from many simulated runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._engine.bandit import Gambler, simulate
from regretless._ground.errors import InputError
from regretless._ground.struct import Floats, Integers
from regretless._jobs.arguments import whole
from regretless._jobs.numeric import read_numbers
from regretless._jobs.wording import number
from regretless.rules._bandit import BanditRule

_POINTS = 200


@dataclass(frozen=True, repr=False)
class Simulation:
    """Regret is the best single arm's summed mean reward so far, less that of the arms chosen."""

    rule: BanditRule
    #: The points of the curves, up to 200 of them.
    rounds: Integers
    #: Shape (runs, points).
    regret: Floats
    #: The theorem's bound on the last point of ``mean``, or None if it does not apply.
    bound: float | None

    @property
    def mean(self) -> Floats:
        """The curve averaged over runs."""
        return self.regret.mean(axis=0)

    def __repr__(self) -> str:
        low, high = np.quantile(self.regret[:, -1], [0.05, 0.95])
        bound = "" if self.bound is None else f"; the theorem allows a mean of {number(self.bound)}"
        return (
            f"{type(self.rule).__name__}, {len(self.regret):,} runs of {self.rounds[-1]:,} rounds: "
            f"mean regret {number(self.mean[-1])}, 90% from {number(low)} to {number(high)}{bound}"
        )


def simulate_runs(
    rule: BanditRule,
    count: int,
    reward_range: tuple[float, float],
    seed: int,
    means: Any,
    rounds: int | None,
    runs: int,
) -> Simulation:
    low, high = reward_range
    table = read_numbers([means] if np.ndim(means) == 1 else means, (), "mean rewards")
    table.require_within(low, high, f"is not in reward_range, {low:g} to {high:g}")
    losses = (high - table.values) / (high - low)
    if losses.shape[1] != count or not len(losses) or np.isnan(losses).any():
        raise InputError(f"means needs a number for each of the {count:,} arms")
    length = whole("rounds", len(losses) if rounds is None and len(losses) > 1 else rounds)
    runs = whole("runs", runs)
    stops = np.unique(np.ceil(np.arange(1, _POINTS + 1) * length / _POINTS)).astype(np.int64)
    incurred = np.empty((runs, len(stops)))
    seeds = np.random.SeedSequence([seed % 2**64, 1]).generate_state(runs, np.uint64)
    for own, curve in zip(seeds, incurred, strict=True):
        gambler = Gambler(rule.policy(count), int(own) >> 1)
        simulate(gambler, losses, stops, curve)
    sums = np.vstack([np.zeros(count), losses.cumsum(axis=0)])
    cycles, rest = np.divmod(stops, len(losses))
    least = (cycles[:, None] * sums[-1] + sums[rest]).min(axis=1)
    bound = gambler.policy.bound(losses[0] if (losses == losses[0]).all() else None).value
    scale = high - low
    return Simulation(rule, stops, scale * (incurred - least), bound and scale * bound)
