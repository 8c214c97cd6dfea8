"""Online-to-batch: what a run says about the risk of its average play."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from regretless._engine.convex.books import Books, Sums
from regretless._ground.struct import Floats
from regretless._jobs.convex.outcomes import paragraphs
from regretless.domains import Domain

#: The bets of the empirical Bernstein bound, fixed beforehand. The best falls as 1 / sqrt(rounds).
_BETS = 0.75 * 0.5 ** np.arange(16)


@dataclass(frozen=True, repr=False)
class Risk:
    """Bounds on the expected loss of ``weights`` on a new row. One that does not hold is None.

    Each ``_at_most`` fails with probability at most ``delta``, on its own. Excess risk is counted
    from the best point of the domain.
    """

    #: The average play.
    weights: Floats = field(compare=False)
    delta: float
    #: The certificate, a round. Its mean over runs bounds the mean excess risk; one run's does not.
    expected_excess: float | None = None
    #: These two need the number of rounds to have been fixed beforehand (Azuma-Hoeffding).
    excess_at_most: float | None = None
    risk_at_most: float | None = None
    #: Holds at every round at once, so it may decide when to stop (empirical Bernstein).
    anytime_risk_at_most: float | None = None
    #: Why any are None.
    withheld: str = ""

    def __repr__(self) -> str:
        sure = f"With probability {1 - self.delta:g}"
        figures = {
            "On average over runs, excess risk": self.expected_excess,
            f"{sure}, excess risk": self.excess_at_most,
            f"{sure}, risk": self.risk_at_most,
            f"{sure} at any stopping time, risk": self.anytime_risk_at_most,
        }
        lines = [f"{name} is at most {v:.4g}" for name, v in figures.items() if v is not None]
        return paragraphs(
            "The average play", *lines, self.withheld and f"Withheld: {self.withheld}"
        )


def risk_of(
    shards: Sequence[Books], domain: Domain, ceiling: float | None, delta: float, objection: str
) -> Risk:
    """For independent rounds, each used once, unless there is an ``objection``."""
    sums = reduce(Sums.plus, (books.sums() for books in shards))
    rounds, weights = sums.rounds, sums.plays / sums.rounds
    if objection:
        return Risk(weights, delta, withheld=objection)
    regret = sums.regret_at_most(domain) / rounds
    expected = regret if regret < math.inf else None
    if problem := _range_objection(shards, ceiling):
        return Risk(weights, delta, expected, withheld=problem)
    assert ceiling is not None
    margin = ceiling * math.sqrt(math.log(1 / delta) / (2 * rounds))
    variance = sum(books.surprise for books in shards) / ceiling**2
    costs = (-np.log1p(-_BETS) - _BETS) * variance + math.log(len(_BETS) / delta)
    return Risk(
        weights,
        delta,
        expected,
        None if expected is None else expected + 2 * margin,
        sums.loss / rounds + margin,
        (sums.loss + ceiling * float((costs / _BETS).min())) / rounds,
        "excess risk needs a bounded domain or a radius" if expected is None else "",
    )


def _range_objection(shards: Sequence[Books], ceiling: float | None) -> str:
    if ceiling is None:
        return "bounds with high probability need loss_at_most, known beforehand"
    if any(books.valued < books.rounds for books in shards):
        return "bounds with high probability need every round's loss"
    for loss in (value for books in shards for value in (books.lowest, books.highest)):
        if math.isfinite(loss) and not 0 <= loss <= ceiling:
            return f"a loss was {loss:.6g}, which is not between 0 and loss_at_most={ceiling:g}"
    return ""
